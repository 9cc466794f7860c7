"""The rows of a table of paths, or of images, and labels."""

import json
import os
from collections import Counter
from pathlib import Path

from labelfix.data import refusals
from labelfix.data.columns import Columns, Table, read_table
from labelfix.data.embedded import ImageColumn, place_of
from labelfix.data.hashing import hash_column
from labelfix.data.limits import MAX_CLASSES
from labelfix.data.listing import Listing
from labelfix.data.locating import Search, locate
from labelfix.data.travelling import Whereabouts, find_dataset

FEWEST_IDS = 20
PREVIEW_BYTES = 4 << 20
"""A larger table is slow enough to parse that its start is looked at first."""


def open_table(file: Path, columns: Columns, labels_required: bool) -> Table:
    if labels_required and file.stat().st_size > PREVIEW_BYTES:
        preview = read_table(file, columns, labels_required, most=2 * MAX_CLASSES)
        if preview.label is not None:
            counts = Counter(filter(None, preview.labels()))
            refusals.refuse_ids(preview.sheet, preview.label, counts, MAX_CLASSES + 1)
    return read_table(file, columns, labels_required)


def list_table(
    table: Table, root: Path | None, labels_required: bool, images_required: bool = True
) -> Listing:
    """Where the images are not required, a doubt about which file is meant is no error."""
    sheet, labels = table.sheet, table.labels()
    paths = sheet.column(table.path)
    is_run = table.file != table.path
    if labels_required and table.label is not None:
        counts = Counter(filter(None, labels))
        refusals.refuse_shapes(sheet, counts)
        refusals.refuse_ids(sheet, table.label, counts, FEWEST_IDS)
        if not is_run:
            refusals.refuse_lists(sheet, labels, counts)
    if labels_required and table.path not in sheet.embedded:
        refusals.refuse_repeats(sheet, paths)
    start = Path(os.path.abspath(root or sheet.file.parent))
    if is_run:
        start, files, found = _images_of_run(table, root)
    elif table.path in sheet.embedded:
        paths, files, found = _embedded_images(table, paths, start)
    else:
        search: Search = "named" if root else "own" if images_required else "if clear"
        files, found = locate(paths, str(start), search)
    splits, groups = sheet.column(table.split), sheet.column(table.group)
    return Listing(
        start, paths, files, found, labels, splits, groups, Counter(sheet.skipped), tables=[table]
    )


def _embedded_images(
    table: Table, stored: list[str], start: Path
) -> tuple[list[str], list[str], list[bool]]:
    """A row may hold only a path. The others go by their stored names, if those tell them apart."""
    sheet = table.sheet
    column = ImageColumn(str(sheet.file), (sheet.header or ())[table.path])
    digests = hash_column(column)
    files = list(map(column.image, sheet.numbers))
    found = [number <= len(digests) and bool(digests[number - 1]) for number in sheet.numbers]
    named = all(stored) and len(set(stored)) == len(stored)
    paths = list(stored if named else map(os.path.basename, files))
    if outside := [row for row, path in enumerate(stored) if path and not found[row]]:
        located = locate([stored[row] for row in outside], str(start), "if clear")
        for row, file, there in zip(outside, *located, strict=True):
            paths[row], files[row], found[row] = stored[row], file, there
    return paths, files, found


def _images_of_run(table: Table, root: Path | None) -> tuple[Path, list[str], list[bool]]:
    sheet, folder = table.sheet, table.sheet.file.parent
    try:
        summary = json.loads((folder / "summary.json").read_bytes())
        place = find_dataset(folder, {"data": summary["root"]} | summary)
    except (OSError, ValueError, KeyError, TypeError):  # a labels.csv copied out of its run
        place = Whereabouts("", str(folder))
    start = Path(os.path.abspath(root or place.root))
    spelled = place.carried(sheet.column(table.file))
    files, found = locate(spelled, str(start), "named" if root else None)
    # An embedded image changes its number when one before it is dropped.
    digests = sheet.column(next(iter(sheet.find(["sha256"])), None))
    columns: dict[ImageColumn, tuple[list[str], dict[str, int]]] = {}
    for row, file in enumerate(files):
        if found[row] and digests[row] and (embedded := place_of(file)):
            column, number = embedded
            if column not in columns:
                now = hash_column(column)
                columns[column] = now, {digest: n for n, digest in enumerate(now, 1)}
            now, numbers = columns[column]
            if now[number - 1 : number] != [digests[row]]:
                found[row] = digests[row] in numbers
                files[row] = column.image(numbers[digests[row]]) if found[row] else f"{file}-gone"
    return start, files, found
