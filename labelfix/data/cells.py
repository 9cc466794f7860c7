"""The CSV files that labelfix writes: plain UTF-8 that a spreadsheet opens without running it."""

import csv
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from labelfix.atomic import replacing
from labelfix.errors import InputError

# Apostrophes already in front count too, or a cell that starts with one could not come back.
_FORMULA = re.compile(r"'*(?![+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\Z)[=+\-@\s]", re.ASCII)
# A byte of a file name that is not UTF-8 is spelled \udcXX, and real backslashes before it double.
_STRAY_BYTE = re.compile(r"(\\*)([\udc80-\udcff])|(\\+)(?=udc[89a-f][0-9a-f])")
_SPELLED_BYTE = re.compile(r"(\\+)u(dc[89a-f][0-9a-f])")

_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_MARKS = [*'\\",;\t\r\n', *(f"\0{first}" for first in "'=+-@ \v\f")]
"""One of these is in any ASCII cell that is not written as it is. A zero marks its start."""


def protect(text: str) -> str:
    """Return the cell that holds `text`, with an apostrophe in front of a would-be formula."""
    if "\\" in text or not text.isascii():
        text = _STRAY_BYTE.sub(_spell, text)
    return "'" + text if _FORMULA.match(text) else text


def restore(cell: str) -> str:
    """The inverse of `protect`."""
    if "\\udc" in cell:
        cell = _SPELLED_BYTE.sub(_unspell, cell)
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def restore_all(cells: Iterable[str]) -> list[str]:
    return [restore(cell) if "'" in cell or "\\" in cell else cell for cell in cells]


def _spell(match: re.Match[str]) -> str:
    return 2 * match[3] if match[3] else f"{2 * match[1]}\\u{ord(match[2]):x}"


def _unspell(match: re.Match[str]) -> str:
    pairs, odd = divmod(len(match[1]), 2)
    return "\\" * pairs + (chr(int(match[2], 16)) if odd else "u" + match[2])


def join_cells(cells: Iterable[str], delimiter: str = ",") -> str:
    """Return one record, without its line end.

    Semicolons and tabs are quoted whatever the delimiter: a spreadsheet that splits on them
    would otherwise find a new cell, and perhaps a formula, in the middle of a name.
    """
    return delimiter.join(map(_quoted, cells)) or '""'


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def write_columns(file: Path, columns: Mapping[str, Sequence[str]]) -> None:
    """Write a CSV that is either whole or absent."""
    records = zip(*map(_written, columns.values()), strict=True)
    with replacing(file) as temporary, temporary.open("w", encoding="utf-8", newline="") as table:
        table.write(join_cells(map(protect, columns)) + "\n")
        table.writelines((",".join(record) or '""') + "\n" for record in records)


def _written(column: Sequence[str]) -> Iterable[str]:
    """Most columns have no cell to protect or quote, which one search can tell."""
    text = "\0" + "\0".join(column)
    if text.isascii() and not any(mark in text for mark in _MARKS):
        return column
    return (_quoted(protect(cell)) for cell in column)


def require_own_table(out: Path, data: Path, command: str, headers: Sequence[bytes]) -> None:
    """Let `command` replace only a table that it wrote, known by one of its `headers`."""
    if not out.exists():
        return
    if data.exists() and out.samefile(data):
        raise InputError(f"--out {out} is the dataset itself. Choose another file.")
    if out.is_file():
        with out.open("rb") as table:
            if table.readline(100).removesuffix(b"\n") in headers or not out.stat().st_size:
                return
    raise InputError(f"{out} exists, and {command} did not write it. Choose another --out.")


def read_columns(file: Path) -> dict[str, list[str]]:
    """The inverse of `write_columns`. Other people's tables go through `read_sheet`."""
    try:
        with file.open(encoding="utf-8-sig", newline="") as table:
            names, *records = filter(None, map(tuple, csv.reader(table)))
        if any(len(record) != len(names) for record in records):
            raise ValueError("its rows differ in length")
    except (ValueError, csv.Error) as error:
        raise InputError(f"{file} is not as labelfix wrote it ({error}). Make it again.") from error
    return {
        restore(name): restore_all([record[column] for record in records])
        for column, name in enumerate(names)
    }


def relative_paths(files: Sequence[str], table: Path) -> list[str]:
    """Spell absolute `files` so that a CSV written at `table` finds them."""
    home = os.path.join(os.path.abspath(table.parent), "")
    prefixes: dict[str, str] = {}
    paths = []
    for file in files:
        folder, _, name = file.rpartition(os.sep)
        if folder not in prefixes:
            # A ".." leaves the folder that a link leads to, not the one that holds the link.
            resolve = str if file.startswith(home) else os.path.realpath
            try:
                prefix = os.path.relpath(resolve(folder + os.sep), resolve(home))
            except ValueError:  # another drive on Windows
                prefix = folder
            prefixes[folder] = "" if prefix == "." else prefix.replace(os.sep, "/") + "/"
        paths.append(prefixes[folder] + name)
    return paths
