"""The rows of a table of paths and labels."""

import json
import os
import re
from collections import Counter
from pathlib import Path

from labelfix.data.columns import Table, multi_label
from labelfix.data.listing import Listing
from labelfix.data.locating import locate
from labelfix.errors import InputError

FEWEST_IDS = 20
_LIST = re.compile(r"""\[\s*["'].*["']\s*,\s*["'].*["']\s*\]""")


def list_table(table: Table, root: Path | None, labels_required: bool) -> Listing:
    sheet = table.sheet
    labels = table.labels()
    if labels_required and table.label is not None:
        counts = Counter(filter(None, labels))
        _refuse_ids(table, table.label, counts)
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


def _refuse_ids(table: Table, column: int, counts: Counter[str]) -> None:
    if len(counts) >= FEWEST_IDS and len(counts) > 0.9 * counts.total():
        raise InputError(
            f'{table.sheet.file}: the column "{table.sheet.names[column]}" has {len(counts):,} '
            f"different values in {counts.total():,} rows, so it holds ids, not classes. "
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
