"""The list of changes that each apply leaves behind. docs/applying.md has the columns."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from labelfix.data.cells import read_columns, relative_paths, write_columns
from labelfix.errors import InputError
from labelfix.own_files import CHANGES, EARLIER_DROPS
from labelfix.runs.journal import read_journals
from labelfix.versions import require_known

FORMAT = 1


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


def write_changes(file: Path, changes: Sequence[Change], final: Path) -> None:
    """Write a list whose folder is about to be renamed `final`."""
    paths = relative_paths([change.path for change in changes], final / file.name)
    rows = [replace(change, path=path) for change, path in zip(changes, paths, strict=True)]
    columns = {name: [getattr(row, name) for row in rows] for name in _COLUMNS}
    write_columns(file, columns | {"format": [str(FORMAT)] * len(rows)})


def read_changes(file: Path) -> list[Change]:
    """Return the list, or nothing where there is none."""
    if not file.is_file():
        return []
    columns = read_columns(file)
    for version in set(columns.get("format", [])):
        require_known(int(version) if version.isdecimal() else version, FORMAT, file)
    if missing := [name for name in _COLUMNS if name not in columns]:
        raise InputError(f"{file} has lost its {missing[0]} column. Restore it or move it away.")
    columns["path"] = [os.path.abspath(os.path.join(file.parent, p)) for p in columns["path"]]
    return [Change(*row) for row in zip(*(columns[name] for name in _COLUMNS), strict=True)]


def earlier_changes(dataset: Path) -> list[Change]:
    """Return what applies have changed: on the way to `dataset` as a copy, then in it."""
    home = dataset if dataset.is_dir() else dataset.parent
    files = [home / EARLIER_DROPS, home / CHANGES]
    files += [journal.folder / CHANGES for journal in read_journals(dataset)]
    return [change for file in files for change in read_changes(file)]


def earlier_drops(dataset: Path) -> list[Change]:
    return [change for change in earlier_changes(dataset) if change.action == "drop"]
