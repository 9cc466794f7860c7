"""The SHA-256 of images, with an index that spares reading unchanged files again."""

import hashlib
import os
import stat
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from labelfix.cache import Store
from labelfix.data.embedded import ImageColumn, open_content, place_of
from labelfix.progress import progress

THREADS = 8
FILES_PER_TASK = 256
SETTLED_NS = 2 * 10**9
"""A file younger than the coarsest clock tick could change again and keep its times."""
_ABSENT = bytes(32)


def hash_file(file: str) -> str:
    """Return the digest, or nothing where the file cannot be read."""
    try:
        with open_content(file) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    except OSError:
        return ""


def hash_files(files: Sequence[str]) -> list[str]:
    """Return each image's digest. An empty name, or anything but a readable file, has none."""
    embedded: dict[ImageColumn, dict[str, int]] = defaultdict(dict)
    plain = []
    for file in filter(None, files):
        if place := place_of(file):
            embedded[place[0]][file] = place[1]
        else:
            plain.append(file)
    digests = _hash_plain(plain)
    for column, numbers in embedded.items():
        every = hash_column(column)
        digests |= {file: every[n - 1] for file, n in numbers.items() if 0 < n <= len(every)}
    return [digests.get(file, "") for file in files]


def hash_column(column: ImageColumn) -> list[str]:
    """Return the digest of each row's image, in one pass. Rows past any damage are left out."""
    stamp = _stamps([column.file]).get(column.file)
    index, key = Store("hashes", "sha256 of each row by size and times, 1"), ascii(column)
    entry = dict(index.get([key])).get(key, b"")
    if stamp and entry.startswith(stamp):
        joined = entry.removeprefix(stamp)
    else:
        found = bytearray()
        with suppress(OSError, ValueError, LookupError):
            title = f"Reading {os.path.basename(column.file)}"
            with progress(title, column.rows(), "images") as advance:
                for content in column.contents():
                    found += hashlib.sha256(content).digest() if content else _ABSENT
                    advance(1)
            index.put({key: stamp + found} if stamp else {})
        joined = bytes(found)
    digests = (joined[at : at + 32] for at in range(0, len(joined), 32))
    return ["" if digest == _ABSENT else digest.hex() for digest in digests]


def _stamps(files: Iterable[str]) -> dict[str, bytes]:
    """Return, for each regular file, what any edit would change. It is empty where nothing does."""
    settled = time.time_ns() - SETTLED_NS
    stamps = {}
    for file in files:
        try:
            status = os.stat(file)
        except (OSError, ValueError):
            continue
        if stat.S_ISREG(status.st_mode):
            # The change time catches a tool that edits a file and puts its old date back. Windows
            # reports the time of creation in its place.
            times = status.st_mtime_ns, status.st_ctime_ns
            trusted = sys.platform != "win32" and max(times) <= settled
            stamps[file] = b"%d %d %d " % (status.st_size, *times) if trusted else b""
    return stamps


def _hash_plain(files: Sequence[str]) -> dict[str, str]:
    stamps = _stamps(files)
    index = Store("hashes", "sha256 by size and times, 1")
    keys = {ascii(file): file for file in stamps if stamps[file]}
    digests = {
        keys[key]: entry[-64:].decode()
        for key, entry in index.get(keys)
        if entry[:-64] == stamps[keys[key]]
    }
    unknown = [file for file in stamps if file not in digests]
    tasks = [unknown[at : at + FILES_PER_TASK] for at in range(0, len(unknown), FILES_PER_TASK)]
    pool = ThreadPoolExecutor(THREADS)
    try:
        with progress("Reading files", len(unknown), "files") as advance:
            for found in pool.map(lambda task: {file: hash_file(file) for file in task}, tasks):
                digests.update(found)
                advance(len(found))
    finally:  # an interrupted run stops at once and keeps what it has read
        pool.shutdown(wait=False, cancel_futures=True)
        fresh = [file for file in unknown if digests.get(file) and stamps[file]]
        index.put({ascii(file): stamps[file] + digests[file].encode() for file in fresh})
    return digests
