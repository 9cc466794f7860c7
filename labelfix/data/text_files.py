"""The text of a table, in whichever usual encoding it was saved, and back."""

import codecs
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from labelfix.data.limits import MAX_CELL, MAX_LINE, MAX_TABLE_BYTES
from labelfix.data.tabular import require_within_limits
from labelfix.errors import InputError

LONG_CELL = f"a cell is longer than {MAX_CELL:,} characters. Is a quote never closed?"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MARKS = {
    codecs.BOM_UTF8: "utf_8",
    codecs.BOM_UTF16_LE: "utf_16_le",
    codecs.BOM_UTF16_BE: "utf_16_be",
}


@dataclass(frozen=True)
class Text:
    content: str
    encoding: str
    mark: bytes
    """The byte-order mark, if any."""

    def lines(self) -> io.StringIO:
        """Each keeps its own line end."""
        return io.StringIO(self.content, newline="")

    def encoded(self, pieces: Iterable[str], appended: Sequence[str] = ()) -> bytes:
        """`pieces` have their line ends, and the lines to be `appended` get the usual one."""
        content, end = "".join(pieces), line_end(self.lines().readline()) or "\n"
        if appended:
            content += end * bool(content and not line_end(content)) + end.join([*appended, ""])
        try:
            return self.mark + content.encode(self.encoding)
        except UnicodeEncodeError:  # a new class name that the old encoding has no letters for
            return content.encode("utf-8-sig")


def line_end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def read_text(file: Path, long_line: str = LONG_CELL) -> Text:
    content = _read(file, long_line)
    # The first encoding that fits wins. Given a real sample to judge, the library takes some
    # short tables in UTF-8 for Windows-1252, because file names do not look like prose.
    match = from_bytes(content, steps=1, chunk_size=1, threshold=10, cp_isolation=_ENCODINGS).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{file} is not a table in plain text. Save it as CSV in UTF-8.")
    mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
    return Text(str(match).removeprefix("\ufeff"), _MARKS.get(mark, match.encoding), mark)


def _read(file: Path, long_line: str) -> bytes:
    """Stop at the first limit that is passed, so that a refusal costs little time or memory."""
    blocks: list[bytes] = []
    lines = 0
    try:
        size = file.stat().st_size  # which a pipe has none of
        with file.open("rb") as stream:
            while block := stream.read(MAX_LINE):
                blocks.append(block)
                ends = max(block.count(b"\n"), block.count(b"\r"))
                lines += ends
                if not ends and len(block) == MAX_LINE:
                    raise InputError(f"{file}, line {lines + 1}: {long_line}")
                require_within_limits(file, lines - 1)
                if max(size, sum(map(len, blocks))) > MAX_TABLE_BYTES:
                    limit = MAX_TABLE_BYTES >> 30
                    raise InputError(f"{file} is larger than {limit} GB. Use it in parts.")
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    return b"".join(blocks)
