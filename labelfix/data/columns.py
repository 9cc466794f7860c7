"""Which columns of a table hold the paths, the labels, the splits and the groups."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from labelfix.data.dataset import is_split_name
from labelfix.data.formats import read_any_sheet
from labelfix.data.images import has_image_extension
from labelfix.data.names import as_label, some
from labelfix.data.refusals import NoLabels, NoRows, multi_label, no_labels
from labelfix.data.tabular import SAMPLE, Sheet, column_key
from labelfix.errors import InputError

PATH_KEYS = (
    "path", "filepath", "imagepath", "imgpath", "filepaths", "filename", "imagefilename", "fname",
    "file", "imagefile", "image", "img", "imagename", "imgname", "images", "photo", "picture",
    "imageid", "imgid", "idcode", "id", "name",
)  # fmt: skip
# A rank is used only where no earlier one is present. Two columns of one rank are a question.
LABEL_KEYS = (
    ("label",),
    ("class", "classname", "labelname", "category", "categoryname", "choice", "labels", "classes"),
    ("target", "tag", "tags", "breed", "species", "diagnosis", "dx", "annotation"),
    ("classid", "labelid", "categoryid", "classindex", "givenlabel", "truelabel"),
)
SPLIT_KEYS = ("split", "subset", "set", "dataset")
MARKS = {
    **dict.fromkeys(["", "0", "0.0", "false", "False", "FALSE"], False),
    **dict.fromkeys(["1", "1.0", "true", "True", "TRUE"], True),
}
_UNLABELLED = {"unlabeled", "unlabelled"}
_REMARK = "line of totals, units or remarks"
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    """The columns that the user named."""

    path: str | None = None
    label: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class Table:
    """A sheet, and the part that each of its columns plays."""

    sheet: Sheet
    path: int
    file: int
    """The column that leads to the images. It differs from `path` only in a run's labels.csv."""
    label: int | None
    one_hot: dict[int, str]
    """Where there is no label column: each class's column, with no name for "Unlabeled"."""
    split: int | None
    group: int | None

    def labels(self) -> list[str]:
        if not self.one_hot:
            cells = self.sheet.column(self.label)
            spellings = {cell: as_label(cell) for cell in set(cells)}
            return [spellings[cell] for cell in cells]
        marked: list[list[str]] = [[] for _ in self.sheet.numbers]
        for index, name in self.one_hot.items():
            for row, mark in enumerate(self.sheet.column(index)):
                if mark not in MARKS:
                    raise InputError(f"{self.sheet.where(row)}: {some([mark])} is neither 0 nor 1.")
                if name and MARKS[mark]:
                    marked[row].append(name)
        for row, names in enumerate(marked):
            if len(names) > 1:
                raise multi_label(self.sheet.where(row), names)
        return list(map("".join, marked))


def read_table(
    file: Path, columns: Columns, labels_required: bool, most: int | None = None
) -> Table:
    """Read the whole table, or only its first `most` records."""
    asked = [name for name in (columns.path, columns.label) if name and not name.isdecimal()]
    known = {*PATH_KEYS, *SPLIT_KEYS, *(key for rank in LABEL_KEYS for key in rank)}
    sheet = read_any_sheet(file, known | set(map(column_key, asked)), most)
    if not len(sheet):
        raise NoRows(f"{file} has no rows. {sheet.seen() if sheet.header else ''}")
    return _as_table(sheet, columns, labels_required)


def _as_table(sheet: Sheet, columns: Columns, labels_required: bool) -> Table:
    try:
        label = _asked(sheet, columns.label, "--label-column")
    except InputError as error:
        raise NoLabels(str(error)) from None
    group = _asked(sheet, columns.group, "--group-column")
    path = _asked(sheet, columns.path, "--path-column")
    if {"path", "given_label", "verdict", "file"} <= set(sheet.names):  # a run's labels.csv
        path, located = sheet.names.index("path"), sheet.names.index("file")
    else:
        others = [index for index in range(sheet.width) if index != label]
        path = located = _find_path(sheet, others) if path is None else path
    if path == located and path not in sheet.embedded and (totals := _totals(sheet, path)):
        return _as_table(sheet.without(totals, _REMARK), columns, labels_required)
    split = _find_split(sheet)
    free = [
        index
        for index in range(sheet.width)
        if index not in (path, split, group) and not _is_index(sheet, index)
    ]
    if label is None and _is_one_hot(sheet, marks := _with(free, split)):
        free, split = marks, None if split in marks else split  # with a class such as "target"
    elif label is None and not _is_one_hot(sheet, free):
        label = _find_label(sheet, free, labels_required)
    if path == located and path not in sheet.embedded and (remarks := _remarks(sheet, path, label)):
        sheet = sheet.without(remarks, _REMARK)
        return _as_table(sheet, columns, labels_required)  # such a line can disguise a column
    one_hot = _find_one_hot(sheet, free) if label is None and labels_required else {}
    if label == path:
        raise InputError(f"{sheet.file}: the paths cannot be the labels too. {sheet.seen()}")
    if labels_required and label is None and not one_hot:
        raise no_labels(sheet)
    return Table(sheet, path, located, label, one_hot, None if split == label else split, group)


def _asked(sheet: Sheet, name: str | None, option: str) -> int | None:
    if name is None:
        return None
    if name in sheet.names:
        return sheet.names.index(name)
    if found := sheet.find([column_key(name)]):
        return found[0]
    if name.isdecimal() and 1 <= int(name) <= sheet.width:
        return int(name) - 1
    raise InputError(f'{sheet.file} has no column "{name}" for {option}. {sheet.seen()}')


def _find_path(sheet: Sheet, free: list[int]) -> int:
    def holds_images(index: int) -> bool:
        cells = sheet.column(index, SAMPLE)
        return 2 * sum(map(has_image_extension, cells)) > len(cells)

    named = [index for index in sheet.find(PATH_KEYS) if index in free]
    embedded = [index for index in sheet.embedded if index in free]
    if len(embedded) == 1 or set(embedded) & set(named):
        return next(index for index in named + embedded if index in embedded)
    images = list(filter(holds_images, free))
    if both := [index for index in named if index in images]:
        return both[0]
    if named and (not images or named[0] in sheet.find(["path"])):
        return named[0]
    if len(images) == 1:
        return images[0]
    if not sheet.header and not images and sheet.width <= 2 + (_find_split(sheet) is not None):
        return free[0]
    raise InputError(
        f"{sheet.file}: say which column holds the paths with --path-column. {sheet.seen()}"
    )


def _totals(sheet: Sheet, path: int) -> set[int]:
    rows = {row for row, cell in enumerate(sheet.column(path)) if _TOTAL.fullmatch(cell)}
    return rows if 2 * len(rows) < len(sheet) else set()


def _remarks(sheet: Sheet, path: int, label: int | None) -> set[int]:
    """Return the records that have neither a path nor a class like those of the rest."""
    paths = sheet.column(path)
    odd = {
        row for row, cell in enumerate(paths) if "/" not in cell and not has_image_extension(cell)
    }
    if 2 * len(odd) >= len(paths):  # the paths are ids, which may look like anything
        odd = {row for row in odd if not paths[row]}
    if not odd or 2 * len(odd) >= len(paths):
        return set()
    labels = sheet.column(label)
    classes = {name for row, name in enumerate(labels) if name and row not in odd}
    return {row for row in odd if labels[row] not in classes}


def _find_split(sheet: Sheet) -> int | None:
    def holds_splits(index: int) -> bool:
        return all(map(is_split_name, filter(None, set(sheet.column(index)))))

    if found := sheet.find(SPLIT_KEYS[:1]):
        return found[0]
    others = sheet.find(SPLIT_KEYS) if sheet.header else range(2, sheet.width)
    return next(filter(holds_splits, others), None)


def _is_index(sheet: Sheet, index: int) -> bool:
    """Row numbers from pandas or R, and the empty columns that a spreadsheet leaves."""
    if sheet.header:
        key = column_key(sheet.names[index])
        return key in ("", "index") or key.startswith(("unnamed:", "indexlevel"))
    cells = sheet.column(index, SAMPLE)
    numbered = index == 0 and all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)
    return not any(cells) or (numbered and sheet.width > 2)


def _find_label(sheet: Sheet, free: list[int], required: bool) -> int | None:
    if not sheet.header:
        return free[0] if len(free) == 1 else None
    for rank in LABEL_KEYS:
        found = [index for index in sheet.find(rank) if index in free]
        if len(found) > 1 and required:
            raise InputError(
                f"{sheet.file}: {some(sheet.names[index] for index in found)} could each hold "
                f"the labels. Choose with --label-column. {sheet.seen()}"
            )
        if found:
            return found[0]
    return None


def _with(free: list[int], split: int | None) -> list[int]:
    return free if split is None else sorted([*free, split])


def _is_one_hot(sheet: Sheet, free: list[int]) -> bool:
    """Tell a class with the name of a label column from a label of 0 and 1 beside other facts."""
    known = sheet.find([*SPLIT_KEYS, *(key for rank in LABEL_KEYS for key in rank)])
    if set(known).isdisjoint(free) or not _find_one_hot(sheet, free):
        return False
    if sheet.file.name == "_classes.csv":
        return True
    columns = [[MARKS.get(cell, False) for cell in sheet.column(index)] for index in free]
    ones = Counter(map(sum, zip(*columns, strict=True)))
    exclusive = ones[1] > 9 * (len(sheet) - ones[0] - ones[1]) and ones[1] > ones[0]
    # Two columns that are seldom both 1 may be anything, unless each is the other's opposite.
    return exclusive and sum(map(any, columns)) > 1 and (len(free) > 2 or ones[1] > 9 * ones[0])


def _find_one_hot(sheet: Sheet, free: list[int]) -> dict[int, str]:
    marks = all(cell in MARKS for index in free for cell in sheet.column(index, SAMPLE))
    if not sheet.header or len(free) < 2 or not marks:
        return {}
    names = {index: as_label(sheet.names[index]) for index in free}
    return {index: "" if name.lower() in _UNLABELLED else name for index, name in names.items()}
