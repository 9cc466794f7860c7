"""Vary each of labelfix's tuned constants in turn, on datasets whose truth you know.

    python examples/benchmarks/ablation.py CASE.npz ... [--only NAME ...]

Each file holds `features` (rows, dimensions), and `given` and `true` class numbers. With `second`
(rows, dimensions) and `texts` (classes, dimensions) from an image-text model, scaled as
ImageTextModel gives them, the second look is taken too.
"""

import argparse
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labelfix import tuning
from labelfix.data.dataset import Dataset
from labelfix.features.vectors import Features
from labelfix.issues.decisions import Decisions
from labelfix.issues.looks import Looks, examine
from labelfix.issues.prepared import PreparedDataset, prepare_dataset
from labelfix.settings.common import BackboneSettings

OFF = {
    "TURNS": 1, "ROUNDS": 1, "LUCK": -9, "CLARITY_PENALTY": 1e6, "BLUR": 1e9,
    "CONFUSION_THRESHOLD": 500, "UNCERTAINTY_IF_FLIPS": 9,
    "UNCERTAINTY_IF_CONFUSIONS": 1.2, "NAMES_ROWS": 1e-9,
    "IDENTIFIABLE_ROWS": 1, "LEAST_STRANGERS": 1, "SURE": 0.5, "OUTLIER": 2.5, "LANDMARKS": 100,
    "KERNEL_SHARPNESS": 0.2, "RIDGE": 0.05, "FEW_ROWS": 1, "NAMES_SHARE": 1e-9,
}  # fmt: skip
"""The value that takes a constant's effect away, where that is not zero."""
PROBE = ("LANDMARKS", "KERNEL_SHARPNESS", "RIDGE", "VOTE_SHARPNESS")
COLUMNS = ["left", "missed", "auto", "bad changes", "estimate off", "held", "clean flagged"]


class Case:
    """A dataset, which also plays the second model from its stored vectors."""

    name = "stored"

    def __init__(self, file: Path) -> None:
        self.arrays = dict(np.load(file))
        self.given, self.true = self.arrays["given"], self.arrays["true"]
        self.prepared = self.prepare()

    def prepare(self) -> PreparedDataset:
        rows, none = list(map(str, range(len(self.given)))), [""] * len(self.given)
        labels, classes = list(map(str, self.given)), list(map(str, range(self.given.max() + 1)))
        dataset = Dataset(Path("case"), Path(), rows, rows, labels, none, none, none, classes)
        features, settings = Features(self.arrays["features"]), BackboneSettings(device="cpu")
        prepared = prepare_dataset(dataset, features, Decisions(), settings, seed=0)
        hashes = [hashlib.sha256(row.encode()).hexdigest() for row in rows]
        return replace(prepared, dataset=replace(dataset, hashes=hashes))

    def embed_images(self, files: Mapping[str, str]) -> dict[str, np.ndarray]:
        return {key: self.arrays["second"][int(row)] for key, row in files.items()}

    def embed_names(self, words: Sequence[str]) -> np.ndarray:
        return self.arrays["texts"]

    def measure(self, anew: bool) -> list[float]:
        second: Any = self if "second" in self.arrays else None
        found = examine(self.prepare() if anew else self.prepared, Looks(second=second))
        wrong, changed = self.given != self.true, found.verdicts == "relabel"
        flagged, bad = changed | (found.verdicts == "review"), found.suggested != self.true
        if not wrong.any():
            return [np.nan] * 3 + [np.mean(changed), np.nan, np.nan, flagged.mean()]
        first = np.argsort(-found.error_probability)[: wrong.sum()]
        return [
            np.where(flagged, bad, wrong).mean(),
            1 - wrong[first].mean(),
            np.where(changed, bad, wrong).mean(),
            np.mean(changed & bad),
            abs(found.error_rate / wrong.mean() - 1),
            found.interval[0] <= wrong.mean() <= found.interval[1],
            np.nan,
        ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--only", nargs="+", default=list(filter(str.isupper, vars(tuning))))
    options = parser.parse_args()
    cases = list(map(Case, options.cases))

    def show(title: str, anew: bool = False) -> None:
        means = 100 * np.nanmean([case.measure(anew) for case in cases], axis=0)
        print(f"{title:<28}" + "".join(f"{mean:>14.2f}" for mean in means), flush=True)

    print(f"{'Means, %':<28}" + "".join(f"{column:>14}" for column in COLUMNS))
    show("as it is")
    for name in options.only:
        usual = getattr(tuning, name)
        setattr(tuning, name, OFF.get(name, 0))
        show(f"{name} = {OFF.get(name, 0):g}", anew=name in PROBE)
        setattr(tuning, name, usual)


if __name__ == "__main__":
    main()
