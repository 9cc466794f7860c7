"""Lists of `path label`, with only spaces between the two, and perhaps within either."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from labelfix.data.dataset import is_split_name
from labelfix.data.images import EXTENSIONS
from labelfix.data.tabular import SAMPLE, Edits, Record, Sheet, column_key
from labelfix.data.text_files import Text
from labelfix.errors import InputError

_UP_TO_EXTENSION = re.compile(rf""".*?\.(?:{"|".join(EXTENSIONS)})["']?(?![^\s,;])""", re.I)
_WORD = re.compile(r'"[^"]*"(?!\S)|\S+')
_SPACED = re.compile(r" +[^\s,;]")
_COMMENT = "#"

Span = tuple[int, int]


@dataclass(frozen=True)
class ListSheet(Sheet):
    text: Text
    records: dict[int, Record]

    def _cells(self, index: int, numbers: list[int]) -> list[str]:
        return [self.records[number][index] for number in numbers]

    def write(self, target: Path, edits: Edits) -> None:
        pieces = []
        for number, line in enumerate(self.text.lines(), 1):
            for index, cell in sorted(edits.cells.get(number, {}).items(), reverse=True):
                start, end = _spans(line, self.width)[index]
                spaced = index and self.width > 2 and len(cell.split()) > 1
                if "\n" in cell or "\r" in cell or (spaced and '"' in cell):
                    raise InputError(f'{self.file} cannot hold "{cell}". Choose another name.')
                cell = f'"{cell}"' if spaced or line[start:end].startswith('"') else cell
                line = line[:start] + " " * (start == end) + cell + line[end:]
            if number not in edits.dropped:
                pieces.append(line)
        target.write_bytes(self.text.encoded(pieces))


def is_spaced_list(text: Text) -> bool:
    """Whether a space, and no comma, semicolon or tab, ends the paths."""
    lines = [line.strip() for line in islice(text.lines(), SAMPLE)]
    lines = [line for line in lines if line and not line.startswith(_COMMENT)]
    paths = [path for line in lines if (path := _UP_TO_EXTENSION.match(line))]
    if 2 * len(paths) < len(lines):  # ids
        return 2 * sum(" " in x and not re.search("[,;\t]", x) for x in lines) > len(lines)
    after = [path.string[path.end() :] for path in paths if not re.search("[,;\t]", path[0])]
    delimited = sum(rest.lstrip(" ").startswith((",", ";")) for rest in after)
    return any(map(_SPACED.match, after)) and 2 * (len(after) - delimited) > len(paths)


def read_spaced_list(file: Path, text: Text, known: Collection[str], most: int | None) -> ListSheet:
    every = list(islice(text.lines(), most))
    lines = {number: line for number, line in enumerate(every, 1) if line.strip()}
    skipped = Counter({"empty line": len(every) - len(lines)})
    top = list(islice(lines, 20))
    data = next((n for n in top if _UP_TO_EXTENSION.match(lines[n])), None)
    words = {n: tuple(lines[n].lstrip(_COMMENT).split()) for n in top if not data or n < data}
    named = [n for n in words if sum(column_key(word) in known for word in words[n]) > 1]
    header = words[named[-1]] if named else None
    start = data or (named[-1] + 1 if named else 1)
    below = {number: line for number, line in lines.items() if number >= start}
    rows = {
        number: line
        for number, line in below.items()
        if tuple(line.split()) != header and not _is_comment(line)
    }
    width = _width(list(islice(rows.values(), SAMPLE)), header)
    header = header if header and len(header) == width else None
    skipped["line above the header"] = len(lines) - len(below) - bool(header)
    skipped["comment or repeated header"] = len(below) - len(rows)
    records = {
        number: tuple(_unquoted(line[start:end]) for start, end in _spans(line, width))
        for number, line in rows.items()
    }
    return ListSheet(file, header, width, list(records), +skipped, text, records)


def _is_comment(line: str) -> bool:
    return line.startswith(_COMMENT) and (line[1:2] == " " or not _UP_TO_EXTENSION.match(line))


def _width(sample: list[str], header: Record | None) -> int:
    """All that follows the path is one label, "hot dog", unless it is plainly several columns."""
    rests = [_WORD.findall(line, _spans(line, 2)[0][1]) for line in sample]
    counts = set(map(len, rests))
    if len(counts) != 1 or (count := counts.pop()) < 2:
        return 2
    numbers = all(re.fullmatch(r"-?[\d.]+", word) for rest in rests for word in rest)
    splits = all(is_split_name(rest[-1]) for rest in rests)
    return count + 1 if numbers or splits or len(header or ()) == count + 1 else 2


def _spans(line: str, width: int) -> list[Span]:
    """Return where each cell is. The last takes the rest of the line, and may be empty."""
    start, stop = len(line) - len(line.lstrip()), len(line.rstrip())
    path = _UP_TO_EXTENSION.match(line, start) or _WORD.match(line, start)
    assert path
    words = [path.span(), *(word.span() for word in _WORD.finditer(line, path.end()))]
    words += [(stop, stop)] * (width - len(words))
    return [*words[: width - 1], (words[width - 1][0], stop)]


def _unquoted(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "\"'" else cell
