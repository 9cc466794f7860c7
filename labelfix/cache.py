"""The cache: values that can be computed again, kept in SQLite and shared between runs.

A cache that is read-only, full or damaged costs time and never an answer.
"""

import hashlib
import os
import re
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from labelfix.progress import note

KEYS_PER_QUERY = 900
STALE_DAYS = 90
_FILE = re.compile(r"(.+)-[0-9a-f]{16}\.sqlite")
_TABLE = "entries (key TEXT PRIMARY KEY, value BLOB, crc INT)"


def cache_folder() -> Path:
    """Return LABELFIX_CACHE_DIR, or labelfix's folder under XDG_CACHE_HOME or ~/.cache."""
    usual = os.path.join(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "labelfix")
    return Path(os.environ.get("LABELFIX_CACHE_DIR") or usual).expanduser()


def remove_stale() -> None:
    """Delete each of our files that has lain unused for STALE_DAYS while others of its kind served.

    A new Pillow or runtime starts new files. Going by the calendar alone would empty the cache of
    someone who was merely away.
    """
    kinds: dict[str, dict[Path, float]] = {}
    with suppress(OSError):
        for file in cache_folder().iterdir():
            if (name := _FILE.fullmatch(file.name)) and not file.is_symlink():
                kinds.setdefault(name[1], {})[file] = file.stat().st_mtime
    for used in kinds.values():
        latest = min(max(used.values()), time.time())
        for file in (file for file in used if used[file] < latest - STALE_DAYS * 86400):
            with suppress(OSError, sqlite3.DatabaseError):
                if _is_ours(file):
                    file.unlink()


def _is_ours(file: Path) -> bool:
    """LABELFIX_CACHE_DIR may name a folder that other programs use too."""
    with closing(sqlite3.connect(f"{file.absolute().as_uri()}?immutable=1", uri=True)) as database:
        tables = database.execute("SELECT sql FROM sqlite_master WHERE type = 'table'").fetchall()
    return tables == [(f"CREATE TABLE {_TABLE}",)]


class Store:
    """Bytes by key. `recipe` names all that shaped the values, so each recipe has its own file."""

    def __init__(self, kind: str, recipe: str = "") -> None:
        digest = hashlib.sha256(recipe.encode()).hexdigest()[:16]
        self.file = cache_folder() / f"{kind}-{digest}.sqlite"
        self._warned = False

    def get(self, keys: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the stored pairs among `keys`, in any order."""
        wanted = list(keys)
        if not wanted or not os.path.exists(self.file):
            return
        with suppress(OSError):
            os.utime(self.file)  # a read counts as use
        with self._database() as database:
            for start in range(0, len(wanted) if database else 0, KEYS_PER_QUERY):
                assert database
                some = wanted[start : start + KEYS_PER_QUERY]
                query = f"SELECT * FROM entries WHERE key IN ({','.join('?' * len(some))})"
                for key, value, checksum in database.execute(query, some):
                    if zlib.crc32(value) == checksum:
                        yield key, value

    def put(self, entries: Mapping[str, bytes]) -> None:
        """Store `entries` in one transaction."""
        rows = [(key, value, zlib.crc32(value)) for key, value in entries.items()]
        if rows:
            with self._database() as database:
                if database:
                    database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
                    database.commit()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection | None]:
        opened = False
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.file, timeout=60)) as database:
                database.execute(f"CREATE TABLE IF NOT EXISTS {_TABLE}")
                opened = True
                yield database
        except (OSError, sqlite3.DatabaseError) as error:
            self._give_up(error)
            if not opened:
                yield None

    def _give_up(self, error: Exception) -> None:
        if not isinstance(error, OSError | sqlite3.OperationalError):
            with suppress(OSError):  # damaged: the next write starts a fresh file
                self.file.unlink()
        elif not self._warned:
            self._warned = True
            note(f"Going on without the cache {self.file}: {error}. LABELFIX_CACHE_DIR moves it.")
