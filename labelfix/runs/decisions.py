"""Decisions files, and finding the rows that they speak of. docs/applying.md has the format."""

import operator
import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from labelfix.data.columns import PATH_KEYS
from labelfix.data.names import as_label
from labelfix.data.sheets import read_sheet
from labelfix.errors import InputError
from labelfix.issues.decisions import Decision, Decisions
from labelfix.runs.changes import earlier_drops
from labelfix.versions import require_known

FORMAT = 1
COLUMNS = ("path", "label", "action", "sha256", "format")


def read_decisions(file: Path) -> list[Decision]:
    sheet = read_sheet(file, {*COLUMNS, *PATH_KEYS})
    found = [sheet.find(PATH_KEYS), *(sheet.find([name]) for name in COLUMNS[1:])]
    columns = [indices[0] if indices else None for indices in found]
    if not sheet.header and sheet.width == 2:
        columns[:2] = 0, 1
    if not (found[1] or found[2] or columns[1]) or (columns[0] is None and columns[3] is None):
        raise InputError(f"{file} needs the columns path and label. {sheet.seen()}")
    decisions = []
    for row, cells in enumerate(zip(*map(sheet.column, columns), strict=True)):
        path, label, action, sha256, version = cells
        require_known(int(version) if version.isdecimal() else version or FORMAT, FORMAT, file)
        action = action.lower()
        if action not in ("", "label", "drop"):
            raise InputError(f'{sheet.where(row)}: the action is "{action}", not label or drop.')
        if action == "label" and not label:
            raise InputError(f"{sheet.where(row)}: give a label, or make the action drop.")
        if action or label:  # a row with neither is one that nobody has filled in yet
            decisions.append(Decision(path, as_label(label), action or "label", sha256.lower()))
    return decisions


def match_decisions(
    files: Sequence[Path],
    paths: Sequence[str],
    hashes: Sequence[str],
    images: Sequence[str] = (),
    dataset: Path | None = None,
) -> Decisions:
    """Match by hash, then by path. Later decisions win.

    `images`, the rows' absolute files, lets a path be relative to the decisions file as well.
    `dataset` is the folder or table, whose earlier applies tell a dropped file from a moved one.
    """
    stated = [(decision, file) for file in files for decision in read_decisions(Path(file))]
    if not stated:
        return Decisions()
    spelled = list(map(_plain, paths))
    by_hash, by_path, by_image = _rows_by(hashes), _rows_by(spelled), _rows_by(images)

    def named(decision: Decision, file: Path) -> list[int]:
        path = _plain(decision.path)
        beside = os.path.abspath(os.path.join(os.path.dirname(file), path))
        rows = by_path.get(path) or by_image.get(beside, [])
        if decision.sha256 in by_hash:
            return [row for row in rows if hashes[row] == decision.sha256]
        if decision.sha256 and decision.action == "drop":  # another image may have its name now
            return [row for row in rows if not hashes[row]]
        return rows

    matched = [named(decision, file) for decision, file in stated]
    # Copies share a hash, and one may be kept while another is dropped. So a decision whose file
    # has moved takes only the copy that its path fits best, among those no other decision names.
    taken = {row for rows in matched for row in rows}
    # A drop that has been carried out must not move on to the copy that was meant to stay.
    gone = {change.sha256 for change in earlier_drops(dataset)} if dataset else set()
    spent = {
        (d.sha256, _plain(d.path)) for d, _ in stated if d.action == "drop" and d.sha256 in gone
    }
    lost = dict.fromkeys(
        (decision.sha256, _plain(decision.path))
        for (decision, _), rows in zip(stated, matched, strict=True)
        if not rows
    )
    fits = [
        (-_shared_ending(path, spelled[row]), -order, row, (sha256, path))
        for order, (sha256, path) in enumerate(lost)
        if (sha256, path) not in spent
        for row in by_hash.get(sha256, [])
    ]
    moved: dict[tuple[str, str], int] = {}
    for _, _, row, key in sorted(fits):
        if row not in taken and key not in moved:
            moved[key] = row
            taken.add(row)

    result = Decisions()
    for (decision, _), rows in zip(stated, matched, strict=True):
        key = decision.sha256, _plain(decision.path)
        if not rows and key in moved:
            rows = [moved[key]]
        elif not rows and decision.action == "label" and len(by_hash.get(key[0], [])) == 1:
            rows = by_hash[key[0]]  # decided again after a move: the later word stands
        if not rows:
            result.unmatched.append(decision)
        for row in rows:
            result.labels.pop(row, None)
            result.dropped.discard(row)
            if decision.action == "drop":
                result.dropped.add(row)
            else:
                result.labels[row] = decision.label
    return result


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
