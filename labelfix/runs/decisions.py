"""Decisions files. docs/applying.md has the format."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from labelfix.data.columns import PATH_KEYS
from labelfix.data.names import as_label
from labelfix.data.sheets import read_sheet
from labelfix.errors import InputError
from labelfix.issues.decisions import Decision
from labelfix.versions import require_known

FORMAT = 2
COLUMNS = ("path", "label", "action", "sha256", "occurrence", "time", "format")


def timestamp(seconds: float) -> str:
    """Spell a time as a decision carries it, which is how browsers do."""
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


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
        path, label, action, sha256, occurrence, time, version = cells
        require_known(int(version) if version.isdecimal() else version or FORMAT, FORMAT, file)
        action = action.lower()
        if action not in ("", "label", "drop", "clear"):
            raise InputError(
                f'{sheet.where(row)}: the action is "{action}", not label or drop or clear.'
            )
        if action == "label" and not label:
            raise InputError(f"{sheet.where(row)}: give a label, or make the action drop.")
        # A person's own table may have columns of these names, which mean something else.
        occurrence = _matching(r"\d+ of \d+", occurrence.lower())
        time = _matching(r"\d{4}-\d\d-\d\dT[\d:.]{12}Z", time.upper())
        if action or label:  # a row with neither is one that nobody has filled in yet
            fields = (as_label(label), action or "label", sha256.lower(), occurrence, time)
            decisions.append(Decision(path, *fields))
    return decisions


def _matching(pattern: str, cell: str) -> str:
    return cell if re.fullmatch(pattern, cell) else ""


def occurrences(paths: Sequence[str]) -> dict[int, str]:
    """Return "1 of 2" and the like, for each row whose path another row lists too."""
    if len(set(paths)) == len(paths):
        return {}
    listing: dict[str, list[int]] = {}
    for row, path in enumerate(paths):
        listing.setdefault(path, []).append(row)
    repeated = (rows for rows in listing.values() if len(rows) > 1)
    return {row: f"{n} of {len(rows)}" for rows in repeated for n, row in enumerate(rows, 1)}
