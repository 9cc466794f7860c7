"""Finding the rows that decisions speak of, and which decision stands for each."""

import operator
import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from labelfix.data.dataset import Dataset
from labelfix.data.names import as_label
from labelfix.errors import InputError
from labelfix.issues.decisions import Decision, Decisions
from labelfix.runs.changes import earlier_drops
from labelfix.runs.decisions import occurrences, read_decisions, timestamp
from labelfix.runs.review_log import LOG, logged_decisions, read_steps
from labelfix.runs.run import Run


@dataclass(frozen=True)
class Stated:
    decision: Decision
    file: Path

    @property
    def logged(self) -> bool:
        return self.file.suffix == Path(LOG).suffix


def run_decisions(run: Run, files: Sequence[Path] = ()) -> Decisions:
    """Return what stands for a run's rows: its own decisions, then `files`, then its review."""
    return match_decisions([*files, *log_of(run.folder)], run.dataset, given_decisions(run))


def log_of(folder: Path) -> list[Path]:
    """Return the review log in a run's folder, if it has one."""
    return [folder / LOG] if (folder / LOG).is_file() else []


def given_decisions(run: Run) -> Decisions:
    """Return the decisions that the run was made with."""
    rows, unmatched = run.rows, run.summary.get("unmatched_decisions", [])
    decisions = Decisions(unmatched=[Decision(**decision) for decision in unmatched])
    for row, action in enumerate(rows["decision"]):
        if action:
            label = rows["suggested_label"][row] if action == "label" else ""
            time = rows["decided_at"][row] if "decided_at" in rows else ""
            decisions.record(row, run.decision(row, action, label, time))
    return decisions


def match_decisions(
    files: Sequence[Path], dataset: Dataset, earlier: Decisions | None = None
) -> Decisions:
    """Add the decisions of CSV files and review logs to `earlier`, and return them all.

    A later one wins, unless its time says that it is older. A row of a file that carries no time
    is as old as the file, but only a review's decision is held against that.
    """
    stated = [Stated(d, Path(file)) for file in files for d in _read(Path(file), dataset)]
    result, undated = earlier or Decisions(), set()
    if not stated:
        return result
    written = {Path(file): timestamp(os.path.getmtime(file)) for file in files}
    matcher, lost = _Matcher(dataset), dict[tuple[str, str], Decision]()
    for entry, rows in zip(stated, matcher.match(stated), strict=True):
        decision = entry.decision
        if not rows and entry.logged:
            lost[decision.path, decision.sha256] = decision
        elif not rows and decision.action != "clear":
            result.unmatched.append(decision)
        for row in rows:
            if not (decision.time or entry.logged):
                result.record(row, replace(decision, time=written[entry.file]))
                undated.add(row)
            elif (
                row not in result.latest
                or decision.time >= result.latest[row].time
                or (row in undated and not entry.logged)
            ):
                result.record(row, decision)
                undated.discard(row)
    # A review outlives the images that it dropped, and those need no remark.
    result.unmatched[:] = dict.fromkeys(
        result.unmatched + [decision for decision in lost.values() if decision.action == "label"]
    )
    return result


def _read(file: Path, dataset: Dataset) -> list[Decision]:
    if file.suffix != Path(LOG).suffix:
        return read_decisions(file)
    if not (steps := read_steps(file)) and not file.exists():
        raise InputError(f"There is no review log {file}. Restore it, or leave it out.")
    return logged_decisions(steps, dataset)


class _Matcher:
    """Matches by hash, then by path. A path may also be relative to the decisions file."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.hashes = dataset, dataset.hashes
        self.paths = list(map(_plain, dataset.paths))
        self.by_hash, self.by_path = _rows_by(dataset.hashes), _rows_by(self.paths)
        self.occurrences = occurrences(dataset.paths)

    @cached_property
    def by_file(self) -> dict[str, list[int]]:
        return _rows_by(self.dataset.files)

    def match(self, stated: Sequence[Stated]) -> list[list[int]]:
        named = list(map(self._named, stated))
        lost = [entry.decision for entry, rows in zip(stated, named, strict=True) if not rows]
        moved = self._moved(lost, taken={row for rows in named for row in rows})

        def rows_of(decision: Decision, rows: list[int]) -> list[int]:
            key = decision.sha256, _plain(decision.path)
            if rows:
                return self._occurrence(decision, rows)
            if key in moved:
                return self._occurrence(decision, [moved[key]])
            alike = self.by_hash.get(decision.sha256, [])
            # Decided again after a move: the later word stands.
            return alike if decision.action != "drop" and len(alike) == 1 else []

        return [rows_of(entry.decision, rows) for entry, rows in zip(stated, named, strict=True)]

    def _named(self, entry: Stated) -> list[int]:
        decision, path = entry.decision, _plain(entry.decision.path)
        rows = self.by_path.get(path) or self.by_file.get(
            os.path.abspath(entry.file.parent / path), []
        )
        if decision.sha256 in self.by_hash:
            return [row for row in rows if self.hashes[row] == decision.sha256]
        if decision.sha256 and (decision.action == "drop" or entry.logged):
            return [row for row in rows if not self.hashes[row]]  # another image has its name now
        return rows

    def _occurrence(self, decision: Decision, rows: list[int]) -> list[int]:
        """Once a table has lost the repeat that was dropped, the drop must spare the other."""
        if not decision.occurrence:
            return rows
        same = [row for row in rows if self.occurrences.get(row) == decision.occurrence]
        return same or (rows if decision.action == "label" else [])

    def _moved(self, lost: Sequence[Decision], taken: set[int]) -> dict[tuple[str, str], int]:
        """Copies share a hash, and one may be kept while another is dropped.

        So a decision whose file has moved takes only the copy that its path fits best, among
        those that no other decision names.
        """
        if not lost:
            return {}
        # A drop that has been carried out must not move on to the copy that was meant to stay.
        gone = {change.sha256 for change in earlier_drops(self.dataset.source)}
        spent = {
            (d.sha256, _plain(d.path)) for d in lost if d.action == "drop" and d.sha256 in gone
        }
        keys = dict.fromkeys((decision.sha256, _plain(decision.path)) for decision in lost)
        fits = [
            (-_shared_ending(path, self.paths[row]), -order, row, (sha256, path))
            for order, (sha256, path) in enumerate(keys)
            if (sha256, path) not in spent
            for row in self.by_hash.get(sha256, [])
        ]
        moved: dict[tuple[str, str], int] = {}
        for _, _, row, key in sorted(fits):
            if row not in taken and key not in moved:
                moved[key] = row
                taken.add(row)
        return moved


def _plain(path: str) -> str:
    return path and posixpath.normpath(as_label(path).replace("\\", "/"))


def _shared_ending(one: str, other: str) -> int:
    """Count the last parts that two paths have in common."""
    return sum(takewhile(bool, map(operator.eq, one.split("/")[::-1], other.split("/")[::-1])))


def _rows_by(keys: Sequence[str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        if key:
            rows[key].append(row)
    return rows
