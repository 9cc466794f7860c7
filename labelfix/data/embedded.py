"""Images that lie inside a Parquet file. Each goes by a name such as train.parquet#image-17.

Parquet yields a row only with those before it in its row group. So small groups are kept in memory
for a while, and a large one is unpacked into the cache the first time that a row of it is wanted.
"""

import functools
import hashlib
import io
import os
import re
import threading
import time
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, unquote

from labelfix.atomic import replacing
from labelfix.cache import cache_folder

PARQUET = (".parquet", ".parq", ".pq")
SMALL_GROUP_BYTES = 16 << 20
GROUPS_IN_MEMORY = 4
UNPACKED_SECONDS = 24 * 3600
"""How long an unpacked row group outlasts its last use."""
_NAME = re.compile(
    rf"(.*(?:{'|'.join(map(re.escape, PARQUET))}))#([\w%.~-]*)-([0-9]+)", re.I | re.S
)
_LOADING = threading.Lock()


@dataclass(frozen=True)
class ImageColumn:
    file: str
    name: str

    def image(self, number: int) -> str:
        """The name of the image in this row, counting from 1."""
        return f"{self.file}#{quote(self.name, safe='')}-{number}"

    def rows(self) -> int:
        return _groups(self.file, _version(self.file))[0][-1]

    def contents(self) -> Iterator[bytes]:
        from labelfix.data import parquet

        with parquet.opened(self.file) as table:
            for group in range(table.num_row_groups):
                yield from parquet.images_in(table, self.name, group)


def place_of(file: str) -> tuple[ImageColumn, int] | None:
    """Return the column and the row number of an embedded image, and None for a plain file."""
    match = _NAME.fullmatch(file) if "#" in file else None
    return (ImageColumn(match[1], unquote(match[2])), int(match[3])) if match else None


def holder_of(file: str) -> str:
    """Return the file on disk that holds an image."""
    return place[0].file if (place := place_of(file)) else file


def open_content(file: str) -> BinaryIO:
    """Open a plain file or an embedded image alike. Whatever is wrong raises OSError."""
    if not (place := place_of(file)):
        return open(file, "rb")
    column, number = place
    try:
        return io.BytesIO(_content(column, _version(column.file), number - 1))
    except (ValueError, LookupError, TypeError, NotImplementedError) as error:
        raise OSError(f"{column.file} has no image in row {number}") from error


def _version(file: str) -> tuple[int, ...]:
    status = os.stat(file)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _content(column: ImageColumn, version: tuple[int, ...], row: int) -> bytes:
    starts, sizes = _groups(column.file, version)
    group = bisect_right(starts, row) - 1
    row -= starts[group]
    if sizes[group] <= SMALL_GROUP_BYTES:
        with _LOADING:  # or each thread would load the same group
            return _small_group(column, version, group)[row]
    try:
        with _unpacked(column, version, group).open("rb") as stream:
            stream.seek(-8 * (starts[group + 1] - starts[group] + 1 - row), os.SEEK_END)
            start, end = array("Q", stream.read(16))
            stream.seek(start)
            return stream.read(end - start)
    except OSError:  # a cache that is full or read-only costs time, and never an answer
        return next(islice(_images(column, group), row, None))


@functools.lru_cache(maxsize=4096)
def _groups(file: str, version: tuple[int, ...]) -> tuple[list[int], list[int]]:
    """Return the row at which each group starts, and its size."""
    from labelfix.data import parquet

    with parquet.opened(file) as table:
        groups = list(map(table.metadata.row_group, range(table.num_row_groups)))
    return [0, *accumulate(g.num_rows for g in groups)], [g.total_byte_size for g in groups]


def _images(column: ImageColumn, group: int) -> Iterator[bytes]:
    from labelfix.data import parquet

    with parquet.opened(column.file) as table:
        yield from parquet.images_in(table, column.name, group)


@functools.lru_cache(maxsize=GROUPS_IN_MEMORY)
def _small_group(column: ImageColumn, version: tuple[int, ...], group: int) -> list[bytes]:
    return list(_images(column, group))


def _unpacked(column: ImageColumn, version: tuple[int, ...], group: int) -> Path:
    """Return a file of the group's images end to end, followed by their offsets."""
    from filelock import FileLock

    key = hashlib.sha256(ascii((column, version, group)).encode()).hexdigest()[:32]
    file = cache_folder() / "unpacked" / key
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_name(".lock")):
            if not file.exists():
                _remove_stale(file.parent)
                with replacing(file) as temporary, temporary.open("wb") as stream:
                    ends = accumulate(map(stream.write, _images(column, group)))
                    stream.write(array("Q", [0, *ends]))
    os.utime(file)
    return file


def _remove_stale(folder: Path) -> None:
    for file in folder.iterdir():
        with suppress(OSError):
            if file.name != ".lock" and time.time() - file.stat().st_mtime > UNPACKED_SECONDS:
                file.unlink()
