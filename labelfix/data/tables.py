"""The rows of a table of paths and labels."""

import json
import os
import re
from collections import Counter
from pathlib import Path

from labelfix.data.columns import Columns, Table, multi_label, read_table
from labelfix.data.limits import MAX_CLASSES
from labelfix.data.listing import Listing
from labelfix.data.locating import locate
from labelfix.errors import InputError

FEWEST_IDS = 20
PREVIEW_BYTES = 4 << 20
"""A larger table is slow enough to parse that its start is looked at first."""
_LIST = re.compile(r"""\[\s*["'].*["']\s*,\s*["'].*["']\s*\]""")


def list_table(file: Path, root: Path | None, columns: Columns, labels_required: bool) -> Listing:
    if labels_required and file.stat().st_size > PREVIEW_BYTES:
        preview = read_table(file, columns, labels_required, most=2 * MAX_CLASSES)
        _refuse_ids(preview, Counter(filter(None, preview.labels())), fewest=MAX_CLASSES + 1)
    table = read_table(file, columns, labels_required)
    sheet = table.sheet
    labels = table.labels()
    if labels_required and table.label is not None:
        counts = Counter(filter(None, labels))
        _refuse_ids(table, counts, FEWEST_IDS)
        _refuse_lists(table, labels, counts)
    paths = spelled = sheet.column(table.path)
    start = root or sheet.file.parent
    if table.file != table.path:
        spelled = sheet.column(table.file)
        start = root or _root_of_run(sheet.file.parent)
    start = Path(os.path.abspath(start))
    files, found = locate(spelled, str(start), search=root is not None)
    splits, groups = sheet.column(table.split), sheet.column(table.group)
    return Listing(
        start, paths, files, found, labels, splits, groups, Counter(sheet.skipped), tables=[table]
    )


def _root_of_run(folder: Path) -> Path:
    try:
        return Path(json.loads((folder / "summary.json").read_bytes())["root"])
    except (OSError, ValueError, KeyError, TypeError):  # a labels.csv copied out of its run
        return folder


def _refuse_ids(table: Table, counts: Counter[str], fewest: int) -> None:
    if table.label is not None and len(counts) >= fewest and len(counts) > 0.9 * counts.total():
        raise InputError(
            f'{table.sheet.file}: the column "{table.sheet.names[table.label]}" has a new value '
            "in nearly every row, so it holds ids, not classes. "
            f"Choose another with --label-column. {table.sheet.seen()}"
        )


def _refuse_lists(table: Table, labels: list[str], counts: Counter[str]) -> None:
    """A separator alone proves nothing: "hot dog" and "tench, Tinca tinca" are single classes."""

    def made_of_classes(separator: str) -> dict[str, list[str]]:
        parts = {label: re.split(separator, label) for label in counts}
        return {k: v for k, v in parts.items() if len(set(v)) > 1 and set(v) <= counts.keys()}

    lists = {
        label: re.findall(r"""["']([^"']*)["']""", m[0])
        for label in counts
        if (m := _LIST.search(label))
    }
    lists |= made_of_classes(r"\s*[;|,]\s*")
    if len(spaced := made_of_classes(" ")) > 2:
        lists |= spaced
    if lists:
        row = next(row for row, label in enumerate(labels) if label in lists)
        raise multi_label(table.sheet.where(row), lists[labels[row]])
