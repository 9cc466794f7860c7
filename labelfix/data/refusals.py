"""Tables that do not hold one class for each image, each refused by its name."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from labelfix.data.formats import DETECTION
from labelfix.data.names import some
from labelfix.data.tabular import Sheet, column_key
from labelfix.errors import InputError

_BOX_KEYS = (
    "bbox", "bboxes", "box", "boxes", "objects", "xmin", "x1", "xcenter", "bboxx", "segmentation",
    "polygon", "encodedpixels",
)  # fmt: skip
_ANNOTATOR = r"(?:annotator|rater|worker|labell?er|reviewer|reader|expert|completedby)"
_ONE_OF_SEVERAL = re.compile(rf"{_ANNOTATOR}.+|label{_ANNOTATOR}.*|(?:label|annotation)\d+")
_WHO = re.compile(rf"{_ANNOTATOR}(?:id|name)?")
_LIST = re.compile(r"""\[\s*["'].*["']\s*,\s*["'].*["']\s*\]|^\[\s*\d+(?:\s*[, ]\s*\d+)+\s*\]$""")
_PIPE = r"\s*\|\s*"


class NoRows(InputError):
    """The table is empty, as that of a split is once all its images are dropped."""


class NoLabels(InputError):
    """The table names images and no classes, as one of captions does."""


def multi_label(where: str, labels: list[str]) -> InputError:
    return InputError(
        f"{where}: one image has the labels {some(labels)}. This is a multi-label table, and "
        "labelfix needs one class for each image. Give it a column with one label in each row."
    )


def no_labels(sheet: Sheet) -> InputError:
    """Explain a table in which no column holds the labels."""
    if sheet.find(_BOX_KEYS):
        return NoLabels(f"{sheet.file} {DETECTION}")
    if len(several := [n for n in sheet.names if _ONE_OF_SEVERAL.fullmatch(column_key(n))]) > 1:
        return NoLabels(
            f"{sheet.file} has several annotators' labels, in {some(several)}, and labelfix needs "
            "one for each image. Choose one with --label-column, or add a column of the majority."
        )
    return NoLabels(
        f"{sheet.file}: say which column holds the labels with --label-column. {sheet.seen()}"
    )


def refuse_ids(sheet: Sheet, label: int, counts: Counter[str], fewest: int) -> None:
    if len(counts) >= fewest and len(counts) > 0.9 * counts.total():
        raise InputError(
            f'{sheet.file}: the column "{sheet.names[label]}" has a new value in nearly every '
            f"row, so it holds ids, not classes. Choose another with --label-column. {sheet.seen()}"
        )


def refuse_shapes(sheet: Sheet, classes: Collection[str]) -> None:
    """Label Studio and others put their boxes in the label's cell."""
    shapes = re.compile(r"""["'](bbox|rectanglelabels|polygonlabels|brushlabels|xmin)["']\s*:""")
    if any(map(shapes.search, classes)):
        raise InputError(f"{sheet.file} {DETECTION}")


def refuse_lists(sheet: Sheet, labels: list[str], classes: Collection[str]) -> None:
    """Most separators prove nothing: "hot dog" and "tench, Tinca tinca" are single classes."""
    lists = {
        label: re.findall(r"""["']([^"']*)["']""", m[0]) or re.findall(r"\d+", m[0])
        for label in classes
        if (m := _LIST.search(label))
    }
    parts = {label: list(filter(None, re.split(_PIPE, label))) for label in classes}
    uses = Counter(part for pieces in parts.values() for part in set(pieces))
    lists |= {k: v for k, v in parts.items() if len(v) > 1 and any(uses[part] > 1 for part in v)}
    lists |= made_of_classes(classes, r"\s*[;,]\s*")
    if len(spaced := made_of_classes(classes, " ")) > 2:
        lists |= spaced
    if lists:
        row = next(row for row, label in enumerate(labels) if label in lists)
        raise multi_label(sheet.where(row), lists[labels[row]])


def made_of_classes(classes: Collection[str], separator: str = _PIPE) -> dict[str, list[str]]:
    """Return the classes that split into several others."""
    parts, known = {label: re.split(separator, label) for label in classes}, set(classes)
    return {k: v for k, v in parts.items() if len(set(v)) > 1 and set(v) <= known}


def refuse_repeats(sheet: Sheet, paths: Sequence[str]) -> None:
    """An image may be listed twice by mistake, but not once for each box or annotator."""
    if len(set(paths)) == len(paths):
        return
    boxes = sheet.find(_BOX_KEYS)
    who = [index for index, name in enumerate(sheet.names) if _WHO.fullmatch(column_key(name))]
    for index in boxes + who:
        values = defaultdict(set)
        for row, (path, value) in enumerate(zip(paths, sheet.column(index), strict=True)):
            values[path].add(value)
            if not path or len(values[path]) == 1:
                continue
            if index in boxes:
                raise InputError(f"{sheet.file} {DETECTION}")
            raise InputError(
                f'{sheet.where(row)}: "{path}" has several annotators\' labels, by '
                f"{some(sorted(values[path]))}, and labelfix needs one for each image. Keep one "
                "annotator's rows, or one row with the majority's label."
            )
