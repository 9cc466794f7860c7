"""A CSV as people save it: any usual encoding and delimiter, with or without a header."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from labelfix.data.cells import join_cells, protect, restore, restore_all
from labelfix.data.images import has_image_extension
from labelfix.data.limits import MAX_CELL
from labelfix.data.names import as_label
from labelfix.data.tabular import SAMPLE, Edits, Record, Sheet, column_key
from labelfix.data.text_files import LONG_CELL, Text, line_end, read_text
from labelfix.errors import InputError

_END = "\uffff"


@dataclass(frozen=True)
class CsvSheet(Sheet):
    text: Text
    delimiter: str
    records: list[Record]
    """Every record of the file. The rows of data have at least `width` cells."""

    @property
    def names(self) -> list[str]:
        return restore_all(super().names)

    def _cells(self, index: int, numbers: list[int]) -> list[str]:
        return restore_all([self.records[number - 1][index].strip() for number in numbers])

    def is_changed_by(self, edits: Edits) -> bool:
        return bool(edits.dropped or edits.added or self._changed(edits))

    def write(self, target: Path, edits: Edits) -> None:
        changed, lines = self._changed(edits), self.text.lines().readlines()
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        pieces, start = [], 0
        for number, _ in enumerate(reader, 1):
            piece, start = "".join(lines[start : reader.line_num]), reader.line_num
            if number in changed:
                piece = join_cells(changed[number], self.delimiter) + line_end(piece)
            if number not in edits.dropped:
                pieces.append(piece)
        added = [
            join_cells(record, self.delimiter)
            for other, rows in edits.added
            if isinstance(other, CsvSheet)
            for record in other._changed(rows, always=True).values()
        ]
        target.write_bytes(self.text.encoded(pieces, added))

    def _changed(self, edits: Edits, always: bool = False) -> dict[int, Record]:
        """With `always`, a row that the edits name counts even where it stays the same."""
        label, changed = edits.label, {}
        given = set() if label is None else {self.records[n - 1][label] for n in self.numbers}
        # A class like a formula is guarded in every row, or it would end up with two spellings.
        guarded = {cell: protect(restore(cell.strip())) for cell in sorted(given)}
        spellings = {as_label(restore(cell)): cell for cell in guarded.values()}
        headers = [n for n, record in enumerate(self.records, 1) if record == self.header]
        for number in chain(headers, self.numbers):
            old = self.records[number - 1]
            new = list(old)
            if old == self.header:
                for index, name in edits.columns.items():
                    new[index] = protect(name or "")
            elif label is not None and guarded[old[label]] != old[label].strip():
                new[label] = guarded[old[label]]
            for index, text in edits.cells.get(number, {}).items():
                new[index] = (index == label and spellings.get(text)) or protect(text)
            if edits.columns:
                new = [cell for at, cell in enumerate(new) if edits.columns.get(at, "") is not None]
            if tuple(new) != old or (always and number in edits.cells):
                changed[number] = tuple(new)
        return changed


def read_sheet(file: Path, known: Collection[str]) -> CsvSheet:
    """`known` holds the keys of column names by which the header can be told from a title."""
    return read_delimited(file, read_text(file), known, None)


def read_delimited(file: Path, source: Text, known: Collection[str], most: int | None) -> CsvSheet:
    """Read the whole table, or only its first `most` records."""
    text = source.content
    delimiter = max(",;\t", key=lambda candidate: _fit(text, candidate, known))
    everything: list[Record] = []
    try:
        everything.extend(islice(_parse(text, delimiter), most))
    except csv.Error as error:
        raise InputError(f"{file}, row {len(everything) + 1}: {LONG_CELL}") from error
    if everything.pop() != (_END,) and len(everything) + 1 != most:
        raise InputError(f"{file}, row {len(everything) + 1}: a quote is never closed.")

    numbers = [n for n, record in enumerate(everything, 1) if "".join(record).strip()]
    if not numbers:
        raise InputError(f"{file} is empty.")
    skipped = Counter({"empty line": len(everything) - len(numbers)})
    sample = [everything[number - 1] for number in numbers[:SAMPLE]]
    first, has_header = _first_record(sample, known)
    header = sample[first] if has_header else None
    width = len(header) if header else Counter(map(len, sample[first:])).most_common(1)[0][0]
    below = numbers[first + has_header :]
    numbers = [number for number in below if everything[number - 1] != header]
    skipped.update({"line above the header": first, "repeated header": len(below) - len(numbers)})

    for number in numbers:
        if len(record := everything[number - 1]) != width:
            if "".join(record[width:]).strip():
                raise InputError(
                    f"{file}, row {number}: {len(record)} cells where {width} are expected. "
                    f"Put quotes around a cell that holds a {delimiter!r}."
                )
            everything[number - 1] = record + ("",) * (width - len(record))
    return CsvSheet(file, header, width, numbers, +skipped, source, delimiter, everything)


def _parse(text: str, delimiter: str) -> Iterator[Record]:
    """The last record is _END alone, unless an open quote swallowed it."""
    lines = chain(io.StringIO(text, newline=""), [_END])
    return map(tuple, csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def _fit(text: str, delimiter: str, known: Collection[str]) -> tuple[int, int]:
    """Score a delimiter by the column names it brings out, then by the records it splits alike."""
    try:
        sample = list(islice(_parse(text[:MAX_CELL], delimiter), SAMPLE))
    except csv.Error:
        return 0, 0
    widths = Counter(len(record) for record in sample if len(record) > 1)
    return max(_named(record, known) for record in sample), max(widths.values(), default=0)


def _named(record: Record, known: Collection[str]) -> int:
    if _names_image(record):
        return 0
    return sum(column_key(cell) in known for cell in record)


def _names_image(record: Record) -> bool:
    return any(has_image_extension(cell.strip()) for cell in record)


def _first_record(sample: list[Record], known: Collection[str]) -> tuple[int, bool]:
    """Return where the table starts below any title, and whether it starts with a header."""
    data = next((i for i, record in enumerate(sample) if _names_image(record)), len(sample))
    if named := [i for i in range(min(data, 20)) if _named(sample[i], known)]:
        return max(named, key=lambda i: _named(sample[i], known)), True
    filled = [sum(bool(cell.strip()) for cell in record) for record in sample]
    first = next((i for i, count in enumerate(filled[:data]) if count > 1), data % len(sample))
    recurs = any(
        cell.strip() and cell == other
        for record in sample[first + 1 :]
        for cell, other in zip(sample[first], record, strict=False)
    )
    return first, first != data and not recurs
