"""apply --in-place and undo.

Every step is one rename, and `take_back` goes by what it finds on disk, not by a record of
progress. So it serves an undo, an undo that was killed, and an apply that was killed alike.
"""

import errno
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from labelfix.apply.placing import free_name
from labelfix.apply.plan import Plan
from labelfix.apply.tables import Revision, kept_images, revisions
from labelfix.atomic import replacing
from labelfix.data.hashing import hash_file
from labelfix.data.names import as_label
from labelfix.errors import InputError
from labelfix.own_files import CHANGES
from labelfix.progress import progress
from labelfix.runs import journal as journals
from labelfix.runs.changes import Change, write_changes
from labelfix.runs.journal import ASIDE, DONE, Journal, Move, Rewrite

_IN_TRANSIT = ".labelfix-in-transit"
_BY_CONTENT = re.compile(r"(\w+-s\d+--)?[0-9a-f]{30,}(\.\w+)?")
"""How Hugging Face, DVC and git-annex name the files that they store."""


@dataclass(frozen=True)
class Intent:
    journal: Journal
    tables: list[Revision]
    """The new content for each of the journal's rewrites."""
    made: list[Revision]
    """New tables. They are written in the journal's folder, and move from there like any file."""
    changes: list[Change]
    vacated: list[Path]
    """The folders of renamed classes, innermost first. Data loaders refuse an empty class."""


@dataclass
class Restoration:
    left_alone: list[tuple[str, str]] = field(default_factory=list)
    """A file that is not as it was before the apply, and why."""
    kept: Path | None = None
    """The journal's folder, where it still holds something that the user may need."""


def prepare(plan: Plan, folder: Path) -> Intent:
    """Work out the journal that will lie in `folder`, and write nothing."""
    listing, source, base = plan.current.listing, plan.current.source, folder.parent.parent

    def relative(file: str | Path) -> str:
        return Path(file).relative_to(base).as_posix()

    hashes = dict(zip(listing.files, plan.current.hashes, strict=True))
    places = {
        file: place or str(folder / ASIDE / Path(file).relative_to(source))
        for file, place in plan.moves.items()
    }
    parents = {Path(place).parent for place in plan.moves.values() if place}
    needed = {above for parent in parents for above in (parent, *parent.parents)}
    edited = [new for new in revisions(plan, {}) if new.differs] if plan.corrections else []
    for revision in edited:
        if revision.file.is_symlink() and _BY_CONTENT.fullmatch(revision.file.resolve().name):
            raise InputError(
                f"{revision.file} is a link into a store of files that must never change, such as "
                "Hugging Face's cache. Write a cleaned copy with --to."
            )
    made = [revision for revision in edited if not revision.file.exists()]
    for file in (revision.file for revision in edited if revision.spent):
        places[str(file)] = str(folder / ASIDE / file.relative_to(source))
        hashes[str(file)] = hash_file(str(file))
    edited = [revision for revision in edited if revision not in made and not revision.spent]
    journal = Journal(
        folder,
        relative(source),
        [Move(relative(old), relative(new), hashes[old]) for old, new in places.items()],
        [
            Rewrite(relative(file), f"before-{number}-{file.name}", f"after-{number}-{file.name}")
            for number, file in enumerate((revision.file for revision in edited), 1)
        ],
        [relative(new) for new in sorted(needed) if not os.path.lexists(new)],
    )
    files = [listing.files[row] for row in plan.corrections]
    places |= dict(kept_images(plan))
    changes = plan.changes([places.get(file, file) for file in files])
    folders = listing.tree.folders if listing.tree and not listing.tables else []
    vacated = [
        parts for parts in folders if not plan.renames.keys().isdisjoint(map(as_label, parts))
    ]
    vacated_folders = [source.joinpath(*parts) for parts in reversed(vacated)]
    return Intent(journal, edited, made, changes, vacated_folders)


def carry_out(intent: Intent) -> None:
    """Write the journal, then change the dataset. A failure half way is taken back."""
    journal, base = intent.journal, intent.journal.base
    is_copy = (base / journal.dataset / CHANGES).exists()  # whose links lead to the original
    with journals.writing(journal) as folder:
        write_changes(folder / CHANGES, intent.changes, journal.folder)
        for rewrite, revision in zip(journal.rewrites, intent.tables, strict=True):
            table = base / rewrite.table
            _copy_over(table if is_copy else table.resolve(), folder / rewrite.before)
            with replacing(folder / rewrite.after) as temporary:
                revision.write(temporary)
            shutil.copymode(base / rewrite.table, folder / rewrite.after)
        for number, revision in enumerate(intent.made, 1):
            name = f"made-{number}-{revision.file.name}"
            revision.write(folder / name)
            old, new = (
                p.relative_to(base).as_posix() for p in (journal.folder / name, revision.file)
            )
            journal.moves.append(Move(old, new, hash_file(str(folder / name))))
    try:
        for rewrite in journal.rewrites:
            _copy_over(journal.folder / rewrite.after, _table(journal, rewrite))
        with progress("Moving", len(journal.moves), "files") as advance:
            for move in journal.moves:
                _move(base / move.old, base / move.new)
                advance(1)
        for vacated in intent.vacated:
            with suppress(OSError):  # one that still holds a file stays
                vacated.rmdir()
        (journal.folder / DONE).touch()
    except OSError as error:
        take_back(journal)
        where = f"{error.filename}: " if error.filename else ""
        raise InputError(f"{where}{error.strerror}. The dataset is as it was.") from error


def take_back(journal: Journal) -> Restoration:
    base, result = journal.base, Restoration()
    (journal.folder / DONE).unlink(missing_ok=True)
    ends = [path for move in journal.moves for path in (move.old, move.new)]
    ends += [str(_table(journal, rewrite)) for rewrite in journal.rewrites]
    for folder in set(map(os.path.dirname, ends)):
        with suppress(OSError):
            (base / folder / _IN_TRANSIT).unlink()
    with progress("Moving back", len(journal.moves), "files") as advance:
        for move in reversed(journal.moves):
            if why := _move_back(journal, move):
                result.left_alone.append((str(base / move.old), why))
            advance(1)
    for rewrite in journal.rewrites:
        table, before = _table(journal, rewrite), journal.folder / rewrite.before
        if not os.path.lexists(table) or _same(table, journal.folder / rewrite.after):
            _copy_over(before, table)
        elif not _same(table, before):
            why = f"edited since the apply; the version from before it is {rewrite.before}"
            result.left_alone.append((str(table), why))
    for folder in reversed(journal.new_folders):
        with suppress(OSError):  # one that has gained files stays
            (base / folder).rmdir()
    result.kept = journals.retire(journal, keep=bool(result.left_alone))
    return result


def _table(journal: Journal, rewrite: Rewrite) -> Path:
    """A link stays and its target changes, unless the journal holds the link itself."""
    table = journal.base / rewrite.table
    follow = table.is_symlink() and not (journal.folder / rewrite.before).is_symlink()
    return table.resolve() if follow else table


def _move_back(journal: Journal, move: Move) -> str:
    """Return what stood in the way, if anything."""
    old, new = journal.base / move.old, journal.base / move.new
    if not os.path.lexists(new):
        return "" if os.path.lexists(old) else f"no longer at {move.new}"
    # A relative link leads nowhere while it is set aside, so there is nothing to compare.
    if not new.is_relative_to(journal.folder) and hash_file(str(new)) != move.sha256:
        return f"changed since the apply, and stays at {move.new}"
    if not os.path.lexists(old):
        _move(new, old)
    elif _same(old, new):
        new.unlink()  # a move between disks that was cut off after the copy
    else:
        beside = Path(free_name(str(old), os.path.lexists))
        _move(new, beside)
        return f"another file has its name now, so it is back as {beside.name}"
    return ""


def _same(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    return hash_file(str(one)) == hash_file(str(other)) != ""


def _move(old: Path, new: Path) -> None:
    if os.path.lexists(new):
        raise FileExistsError(errno.EEXIST, "Another file is in the way", str(new))
    new.parent.mkdir(parents=True, exist_ok=True)
    try:
        old.rename(new)
    except OSError as error:
        if error.errno != errno.EXDEV:  # as when the dataset is a mounted disk
            raise
        _copy_over(old, new)
        old.unlink()


def _copy_over(file: Path, place: Path) -> None:
    """Copy with dates and permissions, through a fixed name that `take_back` can clear away."""
    temporary = place.with_name(_IN_TRANSIT)
    if file.is_symlink():
        temporary.symlink_to(file.readlink())
    else:
        with file.open("rb") as source, temporary.open("wb") as copy:
            shutil.copyfileobj(source, copy)
            copy.flush()
            os.fsync(copy.fileno())
        shutil.copystat(file, temporary)
    temporary.replace(place)
