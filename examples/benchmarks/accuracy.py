"""Measure labelfix on any dataset whose labels you trust, by spoiling them first.

    python examples/benchmarks/accuracy.py DATA [--features F.npy] [--labels NOISY.csv ...]

Each NOISY.csv holds the same rows in the same order, with labels of your own, such as CIFAR-N's.
With cleanlab installed, its usual recipe runs beside labelfix on the same features.
"""

import argparse
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import peer
from sklearn.metrics import f1_score

import labelfix
from labelfix.data.reading import read_dataset

NOISE = [
    ("symmetric", 0.02), ("symmetric", 0.2), ("symmetric", 0.5),
    ("asymmetric", 0.2), ("instance", 0.2), ("instance", 0.4),
]  # fmt: skip
COLUMNS = ["given", "left", "auto", "F1", "estimate", "low", "high", "cleanlab"]


def measure(table: Path, features: Path, true: np.ndarray, out: Path) -> list[float]:
    run = labelfix.clean(table, features=features, out=out)
    rows = {name: np.array(cells) for name, cells in run.rows.items()}
    given, flagged = rows["given_label"], np.isin(rows["verdict"], ["relabel", "review"])
    theirs = np.nan
    if find_spec("cleanlab"):
        names, numbers = np.unique(given, return_inverse=True)
        theirs = np.mean(names[peer.corrected(np.load(features).astype("f"), numbers)] != true)
    return [
        np.mean(given != true),
        np.mean(np.where(flagged, rows["suggested_label"], given) != true),
        np.mean(rows["label"] != true),
        f1_score(given != true, flagged, zero_division=np.nan),
        run.summary["estimated_error_rate"],
        *run.summary["estimated_error_interval"],
        theirs,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--features", type=Path)
    parser.add_argument("--labels", type=Path, nargs="*", default=[])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    true = np.array(read_dataset(options.data, images_required=not options.features).labels)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        features = options.features or work / "features.npy"
        if not options.features:
            labelfix.extract_features(options.data, out=features)
        cases = {"as given": options.data} | {file.stem: file for file in options.labels}
        for kind, rate in NOISE:
            out = cases[f"{kind} {rate:.0%}"] = work / f"{kind}-{rate}.csv"
            extra = {"features": features} if kind == "instance" else {}
            labelfix.inject_noise(
                options.data, kind=kind, rate=rate, seed=options.seed, out=out, **extra
            )
        print(f"{'Wrong labels, %':<20}" + "".join(f"{column:>10}" for column in COLUMNS))
        for case, table in cases.items():
            figures = measure(table, features, true, work / "run")
            print(f"{case:<20}" + "".join(f"{100 * x:>10.2f}" for x in figures), flush=True)


if __name__ == "__main__":
    main()
