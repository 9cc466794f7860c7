"""Keeping tables of captions true: a row follows its image, and goes when that does."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from labelfix.data.cells import relative_paths
from labelfix.data.columns import Table
from labelfix.data.locating import locate
from labelfix.data.tabular import Edits, Sheet


def following_moves(
    top: Path, tables: Sequence[Table], moves: Mapping[str, str | None]
) -> dict[Path, tuple[Sheet, Edits]]:
    """Return each table's edits by its file, which may be a new one.

    Hugging Face refuses a path that leaves its table's folder. So where each class has a table,
    a row moves to that of its new class.
    """
    edited = {table.sheet.file: (table.sheet, Edits()) for table in tables}
    for table in tables if moves else ():
        sheet, edits = edited[table.sheet.file]
        cells = sheet.column(table.file)
        files, found = locate(cells, str(sheet.file.parent), None)
        if from_top := not any(found):
            files, _ = locate(cells, str(top), None)
        leaving: dict[Path, Edits] = {}
        for number, cell, file in zip(sheet.numbers, cells, files, strict=True):
            if file not in moves:
                continue
            if (place := moves[file]) is None:
                edits.dropped.add(number)
                continue
            home = sheet.file if from_top else _home(sheet, Path(file), Path(place), edited)
            start = top / home.name if from_top else home
            path = place if os.path.isabs(cell) else relative_paths([place], start)[0]
            path = path.replace("/", "\\") if "\\" in cell else path
            if home == sheet.file:
                edits.put(number, table.file, path)
            else:
                edits.dropped.add(number)
                leaving.setdefault(home, Edits()).put(number, table.file, path)
        for home, rows in leaving.items():
            empty = sheet, Edits(dropped=set(sheet.numbers))
            edited.setdefault(home, empty)[1].added.append((sheet, rows))
    return edited


def _home(sheet: Sheet, old: Path, new: Path, edited: Mapping[Path, tuple[Sheet, Edits]]) -> Path:
    """Return the table that is to list an image once it has moved from `old` to `new`."""
    folder = sheet.file.parent
    if new.is_relative_to(folder) or not old.is_relative_to(folder):
        return sheet.file
    home = new.parents[len(old.relative_to(folder).parts) - 1] / sheet.file.name
    fits = sheet.fits(edited[home][0]) if home in edited else not os.path.lexists(home)
    return home if fits else sheet.file
