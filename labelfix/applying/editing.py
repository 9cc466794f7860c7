"""The user's own table with new labels, and every other cell as it was."""

from collections.abc import Iterator, Mapping

from labelfix.applying.planning import Plan
from labelfix.data.cells import protect, restore
from labelfix.data.columns import Table
from labelfix.data.names import some
from labelfix.data.sheets import Record
from labelfix.errors import InputError


def edited_tables(plan: Plan, paths: Mapping[int, str]) -> Iterator[tuple[Table, bytes]]:
    """Yield each table with its new content. `paths` holds the rows that need a new path."""
    listing, start = plan.present.listing, 0
    for table in listing.tables:
        records = table.sheet.records
        edits: dict[int, Record | None] = {}
        cells = _label_cells(table, listing.labels[start : start + len(records)])
        for index, record in enumerate(records):
            row, new = start + index, list(record)
            wish = plan.wishes.get(row)
            if wish and wish.label is None:
                edits[index] = None
                continue
            if table.label is not None:
                if wish and wish.label:
                    new[table.label] = cells.get(wish.label) or protect(wish.label)
                elif _guarded(record[table.label].strip()) != record[table.label].strip():
                    new[table.label] = _guarded(record[table.label].strip())
            elif wish and wish.label:
                _mark(table, new, wish.label)
            if row in paths:
                new[table.file] = protect(paths[row])
            if tuple(new) != record:
                edits[index] = tuple(new)
        start += len(records)
        yield table, table.sheet.rewritten(edits)


def _guarded(cell: str) -> str:
    """A class like a formula is guarded in every row, or it would end up with two spellings."""
    return protect(restore(cell))


def _label_cells(table: Table, labels: list[str]) -> dict[str, str]:
    """Return the cell in which the table spells each of its classes."""
    if table.label is None:
        return {}
    records = dict(zip(labels, table.sheet.records, strict=True))
    return {label: _guarded(record[table.label].strip()) for label, record in records.items()}


def _mark(table: Table, record: list[str], label: str) -> None:
    if label not in table.one_hot.values():
        raise InputError(f"{table.sheet.file} has no column for {some([label])}. Add one of zeros.")
    for column, name in table.one_hot.items():
        record[column] = "1" if name == label else "0"
