"""The list of changes that each apply leaves behind. docs/applying.md has the columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from labelfix.data.cells import read_columns, relative_paths, write_columns
from labelfix.errors import InputError
from labelfix.runs.versions import require_known

FORMAT = 1
CHANGES = "labelfix-changes.csv"


@dataclass(frozen=True)
class Change:
    path: str
    """Where the image is after the change: absolute here, and relative to the list in it."""
    label: str
    action: str
    """label or drop."""
    sha256: str
    old_path: str
    old_label: str
    chosen_by: str
    """person or labelfix."""
    reason: str


_COLUMNS = [field.name for field in fields(Change)]


def write_changes(folder: Path, changes: Sequence[Change], final: Path) -> None:
    """Write the list in `folder`, which is about to be renamed `final`."""
    paths = relative_paths([change.path for change in changes], final / CHANGES)
    rows = [replace(change, path=path) for change, path in zip(changes, paths, strict=True)]
    columns = {name: [getattr(row, name) for row in rows] for name in _COLUMNS}
    write_columns(folder / CHANGES, columns | {"format": [str(FORMAT)] * len(rows)})


def read_changes(folder: Path) -> list[Change]:
    """Return the folder's list, or nothing where it has none."""
    file = folder / CHANGES
    if not file.is_file():
        return []
    columns = read_columns(file)
    for version in set(columns.get("format", [])):
        require_known(int(version) if version.isdecimal() else version, FORMAT, file)
    if missing := [name for name in _COLUMNS if name not in columns]:
        raise InputError(f"{file} has lost its {missing[0]} column. Restore it or move it away.")
    return [Change(*row) for row in zip(*(columns[name] for name in _COLUMNS), strict=True)]
