"""The user's own tables with new labels and paths, and every other cell as it was."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from labelfix.apply.captions import following_moves
from labelfix.apply.dataset_card import revised_card
from labelfix.apply.plan import Plan
from labelfix.data.columns import MARKS, Table
from labelfix.data.embedded import ImageColumn, place_of
from labelfix.data.names import natural_order, renamed_classes, some
from labelfix.data.own_tables import caption_tables
from labelfix.data.tabular import Edits, Sheet
from labelfix.errors import InputError


@dataclass(frozen=True)
class Revision:
    """The next version of a file. It may be larger than memory, so it is made when written."""

    file: Path
    differs: bool
    write: Callable[[Path], object]
    spent: bool = False
    """Whether the file goes instead, since it has no row left."""


def revisions(plan: Plan, paths: Mapping[int, str]) -> list[Revision]:
    """Return each table's next version. `paths` holds the rows that need a new path."""
    listing, source = plan.current.listing, plan.current.source
    edited = list(_relabelled(plan, paths))
    result = [_revision(table.sheet.file, table.sheet, edits) for table, edits in edited]
    if not listing.tree:
        return result
    if card := revised_card(source, edited):
        result.append(Revision(card[0], True, lambda target: target.write_bytes(card[1])))
    captions = caption_tables(source, listing.tree, listing.tables)
    for file, (sheet, edits) in following_moves(source, captions, plan.moves).items():
        spent = len(edits.dropped) == len(sheet) and not edits.added
        result.append(replace(_revision(file, sheet, edits), spent=spent))
    return result


def _revision(file: Path, sheet: Sheet, edits: Edits) -> Revision:
    return Revision(file, sheet.is_changed_by(edits), partial(sheet.write, edits=edits))


def kept_images(plan: Plan) -> Iterator[tuple[str, str]]:
    """Yield the name of each relabelled embedded image, and its name once the drops are gone."""
    files, dropped = plan.current.listing.files, Counter[ImageColumn]()
    places = {row: place for row in sorted(plan.corrections) if (place := place_of(files[row]))}
    own = {str(table.sheet.file) for table in plan.current.listing.tables}
    for row, (column, number) in places.items():
        if column.file not in own:  # a CSV that points into a Parquet file leaves it as it is
            continue
        if plan.corrections[row].label is None:
            dropped[column] += 1
        else:
            yield files[row], column.image(number - dropped[column])


def _relabelled(plan: Plan, paths: Mapping[int, str]) -> Iterator[tuple[Table, Edits]]:
    listing, start = plan.current.listing, 0
    corrections = {row: correction.label for row, correction in plan.corrections.items()}
    labels = [corrections.get(row, label) for row, label in enumerate(listing.labels)]
    classes = natural_order(filter(None, labels))
    for table in listing.tables:
        edits = Edits(label=table.label, classes=classes, renames=plan.renames)
        rows = range(start, start := start + len(table.sheet))
        for row, number in zip(rows, table.sheet.numbers, strict=True):
            if labels[row] is None:
                edits.dropped.add(number)
            elif row in corrections and table.label is not None:
                edits.put(number, table.label, labels[row] or "")
            if row in paths:
                edits.put(number, table.file, paths[row])
        if table.one_hot:
            _mark(table, labels[rows.start : rows.stop], edits)
        elif table.label is None and any(labels[rows.start : rows.stop]):
            raise InputError(f"{table.sheet.file} has no column for labels. Add an empty one.")
        yield table, edits


def _mark(table: Table, labels: Sequence[str | None], edits: Edits) -> None:
    """A renamed class keeps its column, and one that merges into another loses it."""
    sheet, old = table.sheet, table.one_hot
    names = renamed_classes(list(old.values()), edits.renames, edits.classes)
    new = dict(zip(old, names, strict=True))
    edits.columns = {index: name for index, name in new.items() if name != old[index]}
    if lacking := natural_order(set(filter(None, labels)) - set(names)):
        raise InputError(f"{sheet.file} has no column for {some(lacking)}. Add one of zeros.")
    columns = {index: sheet.column(index) for index, name in new.items() if name is not None}
    spelled = {cell for cells in columns.values() for cell in cells if cell}
    marks = {False: "0", True: "1"} | {MARKS[cell]: cell for cell in sorted(spelled)}
    for index, cells in columns.items():
        for number, label, cell in zip(sheet.numbers, labels, cells, strict=True):
            if label and MARKS[cell] != (new[index] == label):
                edits.put(number, index, marks[new[index] == label])
