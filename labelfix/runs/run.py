"""A finished run. docs/formats.md describes each file."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labelfix.data.cells import read_columns
from labelfix.errors import InputError
from labelfix.versions import require_known

if TYPE_CHECKING:
    import numpy as np

FORMAT = 1
SUMMARY = "summary.json"
LABELS = "labels.csv"
SETTINGS = "settings.yaml"
PROBABILITIES = "probabilities.npz"
SIMILAR = "similar.npy"
EPOCHS = "epochs.jsonl"
REPORT = "report.html"
FLAGS = ("duplicate", "conflict", "leak", "outlier", "unreadable")
COLUMNS = (
    "path", "label", "given_label", "verdict", "suggested_label", "error_probability",
    "flags", "reason", "split", "sha256", "duplicate_of", "confidence", "decision", "file",
)  # fmt: skip


@dataclass(frozen=True)
class Run:
    folder: Path
    summary: dict[str, Any]

    @cached_property
    def rows(self) -> dict[str, list[str]]:
        """The columns of labels.csv, as text."""
        rows = read_columns(self.folder / LABELS)
        if missing := [name for name in COLUMNS if name not in rows]:
            raise InputError(f"{self.folder / LABELS} has lost its {missing[0]} column. Run again.")
        if len(rows["path"]) != self.summary["rows"]:
            raise InputError(f"{self.folder / LABELS} has gained or lost rows. Run again.")
        if "alternative_label" not in rows:  # written by 0.1
            pairs = zip(rows["suggested_label"], rows["given_label"], strict=True)
            rows["alternative_label"] = [new if new != given else "" for new, given in pairs]
        return rows

    @cached_property
    def files(self) -> list[str]:
        """Where each row's image was, absolute."""
        return [os.path.normpath(os.path.join(self.summary["root"], f)) for f in self.rows["file"]]

    @cached_property
    def settings(self) -> dict[str, Any]:
        import yaml

        return dict(yaml.safe_load((self.folder / SETTINGS).read_bytes()))

    @cached_property
    def similar(self) -> "np.ndarray | None":
        """(rows, k) numbers of each row's most similar rows, nearest first; -1 pads."""
        import numpy as np

        return np.load(self.folder / SIMILAR) if (self.folder / SIMILAR).exists() else None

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
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / SUMMARY} is damaged or not labelfix's. Run again.") from error
    return Run(folder, summary)
