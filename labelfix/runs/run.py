"""A finished run. docs/formats.md describes each file."""

import json
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labelfix.data.cells import read_columns
from labelfix.data.dataset import Dataset
from labelfix.data.names import natural_order
from labelfix.data.travelling import FROM_RUN, Whereabouts, find_dataset, ways_from
from labelfix.errors import InputError
from labelfix.issues.decisions import Decision
from labelfix.jupyter import Drawn, data_frame
from labelfix.own_files import LABELS, SETTINGS, SUMMARY
from labelfix.runs.decisions import occurrences
from labelfix.versions import require_known

if TYPE_CHECKING:
    import pandas

    from labelfix.runs.arrays import RunArrays

FORMAT = 1
PROBABILITIES = "probabilities.npz"
SIMILAR = "similar.npy"
EMBEDDING = "embedding.npy"
EPOCHS = "epochs.jsonl"
REPORT = "report.html"
COLUMNS = (
    "path", "label", "given_label", "verdict", "suggested_label", "error_probability",
    "flags", "reason", "split", "sha256", "duplicate_of", "confidence", "decision", "file",
)  # fmt: skip


@dataclass(frozen=True)
class Run(Drawn):
    folder: Path
    summary: dict[str, Any] = field(repr=False)
    stamp: str = field(default="", repr=False)
    """Tells this run from a later one in the same folder."""
    whereabouts: Whereabouts = field(default=Whereabouts("", ""), repr=False)
    """What became of the dataset, if the run was moved or copied. The summary follows it."""

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def replaced(self) -> bool:
        return self.stamp != _stamp(self.folder)

    @cached_property
    def rows(self) -> dict[str, list[str]]:
        """The columns of labels.csv, as text."""
        rows = read_columns(self.folder / LABELS)
        if missing := [name for name in COLUMNS if name not in rows]:
            raise InputError(
                f"{self.folder / LABELS} has lost its {missing[0]} column. Make the run again."
            )
        if len(rows["path"]) != self.summary["rows"]:
            raise InputError(f"{self.folder / LABELS} has gained or lost rows. Make the run again.")
        if "alternative_label" not in rows:  # written by 0.1
            pairs = zip(rows["suggested_label"], rows["given_label"], strict=True)
            rows["alternative_label"] = [new if new != given else "" for new, given in pairs]
        return rows

    def to_pandas(self) -> "pandas.DataFrame":
        """Return labels.csv. Labels stay text, such as NA or 007, and empty cells are missing."""
        kept = ("flags", "reason")
        frame = data_frame(
            {k: v if k in kept else [cell or None for cell in v] for k, v in self.rows.items()}
        )
        figures = {"error_probability", "confidence", "alpha"} & self.rows.keys()
        return frame.astype(dict.fromkeys(figures, float))

    @cached_property
    def files(self) -> list[str]:
        """Where each row's image was, absolute."""
        files = self.whereabouts.carried(self.rows["file"])
        return [os.path.normpath(os.path.join(self.summary["root"], file)) for file in files]

    @cached_property
    def settings(self) -> dict[str, Any]:
        import yaml

        saved = dict(yaml.safe_load((self.folder / SETTINGS).read_bytes()))
        paths = {k: v for k, v in saved.items() if isinstance(v, str) and os.path.isabs(v)}
        followed = zip(paths, self.whereabouts.carried(list(paths.values())), strict=True)
        return saved | {key: path for key, path in followed if os.path.exists(path)}

    @cached_property
    def dataset(self) -> Dataset:
        """The dataset as it was when the run read it."""
        rows, labels = self.rows, self.rows["given_label"]
        places = Path(self.summary["data"]), Path(self.summary["root"])
        columns = (rows["split"], rows["sha256"], rows.get("group") or [""] * len(labels))
        return Dataset(*places, rows["path"], self.files, labels, *columns, natural_order(labels))

    @cached_property
    def arrays(self) -> "RunArrays":
        from labelfix.runs.arrays import RunArrays  # apply and undo start faster without numpy

        return RunArrays(self)

    def decision(self, row: int, action: str, label: str = "", time: str = "") -> Decision:
        """Return a decision that names this row and no other."""
        path, digest = self.rows["path"][row], self.rows["sha256"][row]
        return Decision(path, label, action, digest, self._occurrences.get(row, ""), time)

    @cached_property
    def _occurrences(self) -> dict[int, str]:
        return occurrences(self.rows["path"])

    @cached_property
    def epochs(self) -> list[dict[str, Any]]:
        """The training log, one entry for each epoch. Empty where nothing was trained."""
        file = self.folder / EPOCHS
        return list(map(json.loads, file.read_bytes().splitlines())) if file.exists() else []


def is_run(folder: Path) -> bool:
    return (folder / SUMMARY).is_file() and (folder / LABELS).is_file()


def read_run(folder: Path) -> Run:
    if not is_run(folder):
        raise InputError(f"{folder} is not a run. Make one with: labelfix clean DATA --out RUN")
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        require_known(summary["format"], FORMAT, folder / SUMMARY)
        found = find_dataset(folder, summary)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder / SUMMARY} is damaged or not labelfix's. Make the run again."
        ) from error
    if found.journey and not found.rival:
        summary |= {"run": found.journey[1], "data": found.data, "root": found.root}
        summary[FROM_RUN] = ways_from(folder, found.data, found.root)
    elif found.journey:  # either will do for looking, and nothing is changed through such a run
        summary |= {"data": found.data, "root": found.root}
    return Run(folder, summary, _stamp(folder), found)


def _stamp(folder: Path) -> str:
    return str((folder / LABELS).stat().st_mtime_ns) if (folder / LABELS).exists() else ""
