"""A table in any of its forms, seen as columns of text that can be edited and written back."""

import json
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from labelfix.data.limits import MAX_COLUMNS, MAX_ROWS
from labelfix.data.names import folded, some
from labelfix.errors import InputError

SAMPLE = 200
"""The rows that decide the delimiter, the header and what each column holds."""

Record = tuple[str, ...]


def column_key(name: str) -> str:
    """File Name, file_name and FILENAME are one column."""
    return re.sub(r"[\s_.#-]", "", folded(name))


@dataclass
class Edits:
    """Rows are known by their entry in `Sheet.numbers`."""

    cells: dict[int, dict[int, str]] = field(default_factory=dict)
    """The new text, by row and then column."""
    dropped: set[int] = field(default_factory=set)
    columns: dict[int, str | None] = field(default_factory=dict)
    """A column's new name, or None to remove it."""
    added: list[tuple["Sheet", "Edits"]] = field(default_factory=list)
    """Rows to append from sheets that fit this one: those that their `cells` name."""
    label: int | None = None
    classes: Sequence[str] = ()
    """All that the `label` columns of the dataset's tables hold afterwards."""
    renames: Mapping[str, str] = field(default_factory=dict)

    def put(self, number: int, column: int, text: str) -> None:
        self.cells.setdefault(number, {})[column] = text


@dataclass(frozen=True)
class Sheet(ABC):
    file: Path
    header: Record | None
    width: int
    numbers: list[int]
    """Where each row of data is in the file, from 1, as a spreadsheet or an editor counts."""
    skipped: Counter[str]

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def names(self) -> list[str]:
        """The header's names, or 1, 2, 3 where there is none."""
        return [name.strip() for name in self.header or map(str, range(1, self.width + 1))]

    @property
    def embedded(self) -> list[int]:
        """The columns that hold the images themselves."""
        return []

    def column(self, index: int | None, rows: int | None = None) -> list[str]:
        """Return the text of a column's first `rows` cells, all empty for no column."""
        numbers = self.numbers[:rows]
        return [""] * len(numbers) if index is None else self._cells(index, numbers)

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
        first = (cell for index in range(self.width) for cell in self.column(index, 1))
        return f"It has no header, so its columns go by number: {some(first, 30)}."

    def without(self, rows: Collection[int], reason: str) -> Self:
        """Return the sheet with some rows counted as skipped."""
        kept = [number for row, number in enumerate(self.numbers) if row not in rows]
        return replace(self, numbers=kept, skipped=self.skipped + Counter({reason: len(rows)}))

    def is_changed_by(self, edits: Edits) -> bool:
        return bool(edits.cells or edits.dropped or edits.columns or edits.added)

    def fits(self, other: "Sheet") -> bool:
        """Whether rows can pass from one to the other."""
        return (type(self), self.names) == (type(other), other.names)

    @abstractmethod
    def write(self, target: Path, edits: Edits) -> None:
        """Write the table in its own form, with all else as it was."""

    @abstractmethod
    def _cells(self, index: int, numbers: list[int]) -> list[str]: ...


def require_within_limits(file: Path, rows: int, columns: int = 0) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{file} has more than {MAX_ROWS:,} rows. Use it in parts.")
    if columns > MAX_COLUMNS:
        raise InputError(f"{file} has more than {MAX_COLUMNS:,} columns. Save it with fewer.")


def as_text(value: Any) -> str:
    """Spell a value of JSON or Parquet. pandas makes floats of whole numbers beside a gap."""
    match value:
        case str():
            return value.strip()
        case None | []:
            return ""
        case float():
            return "" if value != value else str(int(value) if value.is_integer() else value)
        case bool():
            return json.dumps(value)
        case [only]:
            return as_text(only)
        case {"path": path}:  # an image, as Hugging Face stores it
            return as_text(path)
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def as_number(text: str) -> int | float | bool | None:
    """Return the number or truth value that `as_text` spells so, if there is one."""
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?|true|false", text):
        value: int | float | bool = json.loads(text)
        return value if as_text(value) == text else None
    return None


def shaped_like(old: Any, new: Any) -> Any:
    """Put a value back in the list or the image record that `as_text` took one out of."""
    if isinstance(old, list):
        return [new]
    return old | {"path": new} if isinstance(old, dict) and "path" in old else new
