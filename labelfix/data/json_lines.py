"""JSON Lines: an object on each line, whose keys are the columns."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from labelfix.data.limits import MAX_LINE
from labelfix.data.names import folded
from labelfix.data.tabular import (
    Edits,
    Sheet,
    as_number,
    as_text,
    require_within_limits,
    shaped_like,
)
from labelfix.data.text_files import Text, line_end, read_text
from labelfix.errors import InputError

_HOW = 'JSON Lines has one whole object on each line: {"path": "cat/1.jpg", "label": "cat"}'


@dataclass(frozen=True)
class JsonSheet(Sheet):
    text: Text
    objects: dict[int, dict[str, Any]]
    """By line, and with the header's spelling of each key."""

    def _cells(self, index: int, numbers: list[int]) -> list[str]:
        assert self.header
        return [as_text(self.objects[number].get(self.header[index])) for number in numbers]

    def is_changed_by(self, edits: Edits) -> bool:
        return super().is_changed_by(self._with_one_type(edits))

    def write(self, target: Path, edits: Edits) -> None:
        edits, pieces = self._with_one_type(edits), []
        texts = {index for cells in edits.cells.values() for index in cells}
        texts = {index for index in texts if not self._holds_numbers(index, edits)}
        for number, line in enumerate(self.text.lines(), 1):
            if number in self.objects and (edits.columns or number in edits.cells):
                line = self._edited(line, edits.cells.get(number, {}), texts, edits)
            if number not in edits.dropped:
                pieces.append(line)
        added = [
            other._edited(line, cells, set(cells), rows).rstrip()
            for other, rows in edits.added
            if isinstance(other, JsonSheet)
            for number, line in enumerate(other.text.lines(), 1)
            if (cells := rows.cells.get(number))
        ]
        target.write_bytes(self.text.encoded(pieces, added))

    def fits(self, other: Sheet) -> bool:
        return isinstance(other, JsonSheet)

    def _holds_numbers(self, index: int, edits: Edits | None = None) -> bool:
        """Whether the column's values are numbers and, with `edits`, can stay so."""
        assert self.header
        values = (record.get(self.header[index]) for record in self.objects.values())
        first = next(filter(as_text, values), "")
        numeric = isinstance(first[0] if isinstance(first, list) else first, int | float)
        classes = edits.classes if edits and index == edits.label else ()
        return numeric and all(as_number(name) is not None for name in classes)

    def _with_one_type(self, edits: Edits) -> Edits:
        """Once a class among numbers has a name, all become text: Arrow reads no mixed column."""
        label = edits.label
        if label is None or not self._holds_numbers(label) or self._holds_numbers(label, edits):
            return edits
        for number, cell in zip(self.numbers, self.column(label), strict=True):
            if cell and label not in edits.cells.get(number, {}):
                edits.put(number, label, cell)
        return edits

    def _edited(self, line: str, cells: dict[int, str], texts: set[int], edits: Edits) -> str:
        assert self.header
        header, record = self.header, json.loads(line)

        def key_of(index: int) -> str:
            name = header[index]
            alike = (key for key in record if folded(key) == folded(name) and key not in header)
            return name if name in record else next(alike, name)

        for index, text in cells.items():
            value = text if index in texts else as_number(text)
            record[key_of(index)] = shaped_like(record.get(key_of(index)), value)
        names = {key_of(index): name for index, name in edits.columns.items()}
        record = {names.get(k, k): v for k, v in record.items() if names.get(k, k) is not None}
        separators = (", ", ": ") if re.match(r'[^:]*": ', line) else (",", ":")
        plain = line.isascii() or "\\ud" in line or self.text.encoding == "cp1252"
        return json.dumps(record, ensure_ascii=plain, separators=separators) + line_end(line)


def read_json_lines(file: Path, most: int | None = None) -> JsonSheet:
    text = read_text(file, f"longer than {MAX_LINE >> 20} MB. {_HOW}")
    objects, empty = {}, 0
    spellings: dict[str, str] = {}
    firsts: dict[str, str] = {}
    for number, line in enumerate(islice(text.lines(), most), 1):
        if not line.strip():
            empty += 1
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{file}, line {number}: not a JSON object. {_HOW}")
        for key in record:
            if key not in spellings:  # Label on one line is the label of another
                first = firsts.setdefault(folded(key), key)
                spellings[key] = key if first in record else first
                require_within_limits(file, 0, len(spellings))
        objects[number] = {spellings[key]: value for key, value in record.items()}
    header = tuple(dict.fromkeys(spellings.values()))
    skipped = +Counter({"empty line": empty})
    return JsonSheet(file, header, len(header), list(objects), skipped, text, objects)
