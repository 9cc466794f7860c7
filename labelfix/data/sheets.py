"""A CSV as people save it: any usual encoding and delimiter, with or without a header."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from charset_normalizer import from_bytes

from labelfix.data.cells import join_cells, restore_all
from labelfix.data.images import has_image_extension
from labelfix.data.limits import MAX_CELL, MAX_ROWS, MAX_TABLE_BYTES
from labelfix.data.names import folded, some
from labelfix.errors import InputError

SAMPLE = 200
"""The records that decide the delimiter and the header."""
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK = 4 << 20
_LONG_CELL = f"a cell is longer than {MAX_CELL:,} characters. Is a quote never closed?"
_END = "\uffff"
_MARKS = {
    codecs.BOM_UTF8: "utf_8",
    codecs.BOM_UTF16_LE: "utf_16_le",
    codecs.BOM_UTF16_BE: "utf_16_be",
}

Record = tuple[str, ...]


def column_key(name: str) -> str:
    """File Name, file_name and FILENAME are one column."""
    return re.sub(r"[\s_.#-]", "", folded(name))


@dataclass(frozen=True)
class Sheet:
    file: Path
    text: str
    encoding: str
    mark: bytes
    """The byte-order mark, if any."""
    delimiter: str
    header: Record | None
    width: int
    records: list[Record]
    """The rows of data, each at least `width` cells."""
    numbers: list[int]
    """The row at which a spreadsheet shows each record."""
    skipped: Counter[str]

    @property
    def names(self) -> list[str]:
        """The header's names, or 1, 2, 3 where there is none."""
        numbers = map(str, range(1, self.width + 1))
        return restore_all(map(str.strip, self.header or numbers))

    def column(self, index: int | None, rows: int | None = None) -> list[str]:
        """Return the text of a column's first `rows` cells, all empty for no column."""
        if index is None:
            return [""] * len(self.records[:rows])
        return restore_all([record[index].strip() for record in self.records[:rows]])

    def find(self, keys: Collection[str]) -> list[int]:
        """Return the columns with any of these keys, in the order of the keys."""
        own = list(map(column_key, self.names))
        return [index for key in keys for index, name in enumerate(own) if name == key]

    def where(self, row: int) -> str:
        return f"{self.file}, row {self.numbers[row]}"

    def seen(self) -> str:
        """A sentence for an error about columns."""
        if self.header:
            return f"Its columns are {some(self.names, 30)}."
        return f"It has no header, so its columns go by number: {some(self.records[0], 30)}."

    def without(self, rows: Collection[int], reason: str) -> "Sheet":
        """Return the sheet with some records counted as skipped."""
        kept = [row for row in range(len(self.records)) if row not in rows]
        return replace(
            self,
            records=[self.records[row] for row in kept],
            numbers=[self.numbers[row] for row in kept],
            skipped=self.skipped + Counter({reason: len(rows)}),
        )

    def rewritten(self, edits: Mapping[int, Record | None]) -> bytes:
        """Return the file with some records replaced or, for None, removed; all else as it was."""
        by_number = {self.numbers[row]: record for row, record in edits.items()}
        lines = io.StringIO(self.text, newline="").readlines()
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        pieces, start = [], 0
        for number, _ in enumerate(reader, 1):
            piece, start = "".join(lines[start : reader.line_num]), reader.line_num
            if number not in by_number:
                pieces.append(piece)
            elif record := by_number[number]:
                pieces.append(
                    join_cells(record, self.delimiter) + piece[len(piece.rstrip("\r\n")) :]
                )
        try:
            return self.mark + "".join(pieces).encode(self.encoding)
        except UnicodeEncodeError:  # a new class name that the old encoding has no letters for
            return "".join(pieces).encode("utf-8-sig")


def read_sheet(file: Path, known: Collection[str], most: int | None = None) -> Sheet:
    """Read the whole table, or only its first `most` records.

    `known` holds the keys of column names by which the header can be told from a title.
    """
    text, encoding, mark = _decode(file)
    delimiter = max(",;\t", key=lambda candidate: _fit(text, candidate, known))
    everything: list[Record] = []
    try:
        everything.extend(islice(_parse(text, delimiter), most))
    except csv.Error as error:
        raise InputError(f"{file}, row {len(everything) + 1}: {_LONG_CELL}") from error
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

    records = [everything[number - 1] for number in numbers]
    for row, record in enumerate(records):
        if len(record) != width:
            if "".join(record[width:]).strip():
                raise InputError(
                    f"{file}, row {numbers[row]}: {len(record)} cells where {width} are expected. "
                    f"Put quotes around a cell that holds a {delimiter!r}."
                )
            records[row] = record + ("",) * (width - len(record))
    return Sheet(file, text, encoding, mark, delimiter, header, width, records, numbers, +skipped)


def _read(file: Path) -> bytes:
    """Stop at the first limit that is passed, so that a refusal costs little time or memory."""
    blocks: list[bytes] = []
    lines = 0
    try:
        with file.open("rb") as stream:
            while block := stream.read(_BLOCK):
                blocks.append(block)
                ends = max(block.count(b"\n"), block.count(b"\r"))
                lines += ends
                if not ends and len(block) == _BLOCK:
                    raise InputError(f"{file}, line {lines + 1}: {_LONG_CELL}")
                if lines > MAX_ROWS + 1:
                    raise InputError(f"{file} has more than {MAX_ROWS:,} rows. Use it in parts.")
                if sum(map(len, blocks)) > MAX_TABLE_BYTES:
                    size = MAX_TABLE_BYTES >> 30
                    raise InputError(f"{file} is larger than {size} GB. Use it in parts.")
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    return b"".join(blocks)


def _decode(file: Path) -> tuple[str, str, bytes]:
    content = _read(file)
    # The first encoding that fits wins. Given a real sample to judge, the library takes some
    # short tables in UTF-8 for Windows-1252, because file names do not look like prose.
    match = from_bytes(content, steps=1, chunk_size=1, threshold=10, cp_isolation=_ENCODINGS).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{file} is not a table in plain text. Save it as CSV in UTF-8.")
    mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
    return str(match).removeprefix("\ufeff"), _MARKS.get(mark, match.encoding), mark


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
