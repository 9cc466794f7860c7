"""A run's rows and stored features as arrays."""

from functools import cached_property

import numpy as np

from labelfix.data.grouping import first_with_key, merge_groups
from labelfix.errors import InputError
from labelfix.runs.run import EMBEDDING, SIMILAR, Run


class RunArrays:
    def __init__(self, run: Run) -> None:
        self.folder, self.summary, self.rows = run.folder, run.summary, run.rows

    @cached_property
    def error_probability(self) -> np.ndarray:
        """(rows,), NaN where unchecked."""
        return np.array([float(cell or "nan") for cell in self.rows["error_probability"]])

    def flagged(self, *flags: str) -> np.ndarray:
        """Mark the rows that have any of these flags."""
        cells, rows = self._flag_cells
        return np.array([not set(flags).isdisjoint(cell.split(";")) for cell in cells])[rows]

    @cached_property
    def _flag_cells(self) -> tuple[list[str], np.ndarray]:
        cells: dict[str, int] = {}
        rows = [cells.setdefault(cell, len(cells)) for cell in self.rows["flags"]]
        return list(cells), np.array(rows)

    @cached_property
    def failing(self) -> np.ndarray:
        """(rows,): those that count against a check that failed."""
        checks = self.summary.get("gate", {}).get("checks", [])
        paths = {f["path"] for c in checks if c["status"] == "failed" for f in c["findings"]}
        return np.array([path in paths for path in self.rows["path"]])

    @cached_property
    def copy_groups(self) -> np.ndarray:
        """(rows,): the first row among a row's copies and its leaking group, or -1 for none."""
        rows, paths = self.rows, self.rows["path"]
        named = [rows[name] for name in ("duplicate_of", "variant_of") if any(rows.get(name, ()))]
        index = {path: row for row, path in reversed(list(enumerate(paths)))} if named else {}
        links = [np.array([index.get(p, row) for row, p in enumerate(of)]) for of in named]
        if "group" in rows:
            leaking = np.where(self.flagged("leak"), np.array(rows["group"], object), "")
            links.append(first_with_key(leaking.tolist()))
        first = merge_groups(np.arange(len(paths)), *links)
        return np.where(np.bincount(first)[first] > 1, first, -1)

    @cached_property
    def similar(self) -> np.ndarray | None:
        """(rows, k) numbers of each row's most similar rows, nearest first; -1 pads."""
        return self._array(SIMILAR)

    @cached_property
    def embedding(self) -> np.ndarray | None:
        """(rows, dimensions) int8: the features, reduced."""
        return self._array(EMBEDDING)

    def _array(self, name: str) -> np.ndarray | None:
        try:
            return np.load(self.folder / name) if (self.folder / name).exists() else None
        except (ValueError, EOFError) as error:
            raise InputError(f"{self.folder / name} is damaged. Make the run again.") from error
