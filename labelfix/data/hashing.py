"""The SHA-256 of files, with an index that spares reading unchanged ones again."""

import hashlib
import os
import stat
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from labelfix.cache import Store
from labelfix.progress import progress

THREADS = 8
FILES_PER_TASK = 256
SETTLED_NS = 2 * 10**9
"""A file younger than the coarsest clock tick could change again and keep its times."""


def hash_file(file: str) -> str:
    """Return the digest, or nothing where the file cannot be read."""
    try:
        with open(file, "rb", buffering=0) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return ""


def hash_files(files: Sequence[str]) -> list[str]:
    """Return each file's digest. An empty name, or anything but a readable file, has none."""
    settled = time.time_ns() - SETTLED_NS
    stamps, young = {}, set()
    for file in filter(None, files):
        try:
            status = os.stat(file)
        except (OSError, ValueError):
            continue
        if stat.S_ISREG(status.st_mode):
            # The change time catches a tool that edits a file and puts its old date back.
            stamps[file] = b"%d %d %d " % (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if max(status.st_mtime_ns, status.st_ctime_ns) > settled:
                young.add(file)

    index = Store("hashes", "sha256 by size and times, 1")
    keys = {ascii(file): file for file in stamps}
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
        fresh = [file for file in unknown if digests.get(file) and file not in young]
        index.put({ascii(file): stamps[file] + digests[file].encode() for file in fresh})
    return [digests.get(file, "") for file in files]
