"""The journals from which undo works, one folder for each apply. See docs/applying.md."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from labelfix.atomic import replacing
from labelfix.data.names import folded
from labelfix.errors import InputError
from labelfix.own_files import UNDO_SUFFIX
from labelfix.versions import require_known

FORMAT = 1
JOURNAL = "journal.json"
DONE = "done"
ASIDE = "aside"
_LOCK = ".lock"
_UNFINISHED = ".partial"


@dataclass(frozen=True)
class Move:
    old: str
    new: str
    sha256: str


@dataclass(frozen=True)
class Rewrite:
    """A table's two versions lie in the journal's folder, under `before` and `after`."""

    table: str
    before: str
    after: str


@dataclass(frozen=True)
class Journal:
    """Paths are relative to `base`, so a dataset and its journals can move together."""

    folder: Path
    dataset: str
    moves: list[Move]
    rewrites: list[Rewrite]
    new_folders: list[str]
    """The folders that the moves create in the dataset, outermost first."""

    @property
    def base(self) -> Path:
        return self.folder.parent.parent

    @property
    def done(self) -> bool:
        """False while an apply or an undo is under way, and after one was interrupted."""
        return (self.folder / DONE).exists()


def home_beside(dataset: Path) -> Path:
    return dataset.with_name(dataset.name + UNDO_SUFFIX)


def homes_of(dataset: Path) -> list[Path]:
    """A table that lies among class folders keeps its journals beside their folder."""
    places = [dataset, dataset.parent] if dataset.is_file() else [dataset]
    return [home_beside(place) for place in places if place.name]


def read_journals(dataset: Path) -> list[Journal]:
    """Return the dataset's applies that are not undone, oldest first."""
    journals = [_read(folder) for home in homes_of(dataset) for folder in _numbered(home)]
    return [journal for journal in journals if _is_named(journal.base / journal.dataset, dataset)]


def _is_named(recorded: Path, given: Path) -> bool:
    """Windows and macOS take Photos and photos for one folder."""
    if recorded == given or folded(str(recorded)) != folded(str(given)):
        return recorded == given
    return recorded.exists() and given.exists() and recorded.samefile(given)


def _numbered(home: Path) -> list[Path]:
    folders = [folder for folder in home.glob("*") if folder.name.isdecimal()]
    return sorted(folders, key=lambda folder: int(folder.name))


def _read(folder: Path) -> Journal:
    file = folder / JOURNAL
    try:
        stored = json.loads(file.read_bytes())
        require_known(stored["format"], FORMAT, file)
        moves = [Move(**move) for move in stored["moves"]]
        rewrites = [Rewrite(**rewrite) for rewrite in stored["rewrites"]]
        return Journal(folder, stored["dataset"], moves, rewrites, stored["new_folders"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{file} is damaged or missing. Restore it, or give {folder} a name that is not a "
            "number to go on without that undo."
        ) from error


def next_folder(home: Path) -> Path:
    numbers = [folder.name.partition("-")[0] for folder in home.glob("*")]
    return home / f"{max(map(int, filter(str.isdecimal, numbers)), default=0) + 1:04}"


@contextmanager
def writing(journal: Journal) -> Iterator[Path]:
    """Yield a folder to fill. The journal exists only once it is whole."""
    folder = journal.folder.with_suffix(_UNFINISHED)
    folder.mkdir()
    yield folder
    stored = {"format": FORMAT} | {k: v for k, v in asdict(journal).items() if k != "folder"}
    with replacing(folder / JOURNAL) as temporary:
        temporary.write_text(json.dumps(stored, indent=1) + "\n", encoding="ascii")
    folder.rename(journal.folder)


def retire(journal: Journal, keep: bool) -> Path | None:
    """End an undone journal. One that may hold the only copy of a file is kept, and returned."""
    aside = (journal.folder / ASIDE).rglob("*")
    if keep or any(file.is_symlink() or not file.is_dir() for file in aside):
        return journal.folder.rename(journal.folder.with_name(f"{journal.folder.name}-undone"))
    shutil.rmtree(journal.folder.rename(journal.folder.with_suffix(_UNFINISHED)))
    return None


@contextmanager
def locked(home: Path) -> Iterator[None]:
    """Keep other applies and undos out, and leave no empty home behind."""
    try:
        home.mkdir(exist_ok=True)
        lock = FileLock(home / _LOCK, blocking=False).acquire()
    except Timeout:
        raise InputError(f"Another apply or undo is using {home}. Let it finish.") from None
    except OSError as error:
        raise InputError(
            f"Cannot keep an undo journal in {home}: {error.strerror}. Make that place writable, "
            "or write a cleaned copy with --to."
        ) from error
    try:
        with lock:
            try:
                _sweep(home)
                yield
            finally:
                _sweep(home)
    finally:
        with suppress(OSError):
            if set(os.listdir(home)) <= {_LOCK}:
                (home / _LOCK).unlink(missing_ok=True)
                home.rmdir()


def _sweep(home: Path) -> None:
    for folder in home.glob(f"*{_UNFINISHED}"):
        shutil.rmtree(folder)
