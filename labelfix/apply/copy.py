"""apply --to: a cleaned copy that is either whole or absent."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from labelfix.apply.plan import Plan
from labelfix.apply.tables import Revision, kept_images, revisions
from labelfix.data.cells import relative_paths
from labelfix.data.embedded import holder_of
from labelfix.data.locating import unanchored
from labelfix.data.names import folded
from labelfix.errors import InputError
from labelfix.own_files import CHANGES, EARLIER_DROPS, MARKER
from labelfix.progress import progress
from labelfix.runs.changes import Change, write_changes

THREADS = 8
FILES_PER_TASK = 64


@dataclass
class Copy:
    """The keys of `files` and `tables` are paths within `target`."""

    target: Path
    dataset: Path
    """What to give labelfix as DATA afterwards."""
    earlier_drops: list[Change]
    files: dict[str, str] = field(default_factory=dict)
    tables: dict[str, Revision] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)


def require_free(target: Path, source: Path) -> None:
    if os.path.lexists(target) and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} exists, and apply overwrites nothing. Choose a new folder.")
    if target.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{target} lies inside the dataset. Choose a folder beside it.")
    if os.path.ismount(target) or target.resolve() == Path.cwd():  # the copy takes its place
        raise InputError(f"{target} is in use. Name a folder inside it: --to {target / 'cleaned'}")


def lay_out(plan: Plan, target: Path) -> Copy:
    listing, source = plan.current.listing, plan.current.source
    paths: dict[int, str] = {}
    if listing.tree:
        copy = Copy(target, target, plan.earlier_drops)
        prefix = os.path.join(source, "")
        for parts in (*listing.tree.images, *listing.tree.others):
            file = os.path.join(source, *parts)
            if (place := plan.moves.get(file, file)) and os.path.isfile(file):
                copy.files[place.removeprefix(prefix)] = file
    else:
        source = source.parent
        copy = Copy(target, target / plan.current.source.name, plan.earlier_drops)
        paths = _bring_images(plan, copy)
    for revision in revisions(plan, paths):
        name = str(revision.file.relative_to(source))
        copy.files.pop(name, None)
        if not revision.spent:
            copy.tables[name] = revision
    places = {file: os.path.join(target, name) for name, file in copy.files.items()}
    places |= {
        file: str(target / Path(image).relative_to(source)) for file, image in kept_images(plan)
    }
    files = [listing.files[row] for row in plan.corrections]
    copy.changes = plan.changes([places.get(file, file) for file in files])
    return copy


def _bring_images(plan: Plan, copy: Copy) -> dict[int, str]:
    """Put each image where its cell leads from the new table, so that the cell can stay.

    Returns new paths for the rest, which lead back to the images where they are.
    """
    listing = plan.current.listing
    [table] = listing.tables
    strays = []
    for row, cell in enumerate(table.sheet.column(table.file)):
        file = listing.files[row]
        if (
            not cell
            or holder_of(file) == str(table.sheet.file)
            or (row in plan.corrections and plan.corrections[row].label is None)
        ):
            continue
        if os.path.isabs(cell) and os.path.lexists(cell):
            continue
        name = os.path.normpath(unanchored(cell))
        if name.split(os.sep)[0] == os.pardir or os.path.isabs(name) or holder_of(file) != file:
            strays.append(row)
        elif listing.found[row] and os.path.isfile(file):
            stem, extension = os.path.splitext(os.path.basename(file))
            if not folded(name).endswith(folded(extension)) and folded(name).endswith(folded(stem)):
                name += extension  # an id
            if copy.files.setdefault(name, file) != file:
                strays.append(row)
    paths = relative_paths([listing.files[row] for row in strays], copy.dataset)
    return dict(zip(strays, paths, strict=True))


def write_copy(copy: Copy, link: bool) -> None:
    target = copy.target.resolve()
    building = target.with_name(f".{target.name}{MARKER}")
    building.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(building / "lock", blocking=False):
            try:
                _fill(building / "copy", copy, link)
                if target.exists():
                    target.rmdir()
                (building / "copy").rename(target)
            finally:
                shutil.rmtree(building, ignore_errors=True)
    except Timeout:
        raise InputError(f"Another apply is writing {target}. Let it finish.") from None
    shutil.rmtree(building, ignore_errors=True)  # Windows keeps an open lock file


def _fill(folder: Path, copy: Copy, link: bool) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # what a killed apply left
    for name in {"", *map(os.path.dirname, [*copy.files, *copy.tables])}:
        (folder / name).mkdir(parents=True, exist_ok=True)

    def bring(names: list[str]) -> int:
        for name in names:
            file, place = copy.files[name], os.path.join(folder, name)
            if link:
                os.symlink(os.path.realpath(file), place)
            else:
                with open(place, "xb"):  # fails where the disk takes two names for one
                    shutil.copyfile(file, place)
        return len(names)

    names = list(copy.files)
    tasks = [names[at : at + FILES_PER_TASK] for at in range(0, len(names), FILES_PER_TASK)]
    with ThreadPoolExecutor(THREADS) as pool, progress("Copying", len(names), "files") as advance:
        try:
            for count in pool.map(bring, tasks):
                advance(count)
        finally:
            pool.shutdown(cancel_futures=True)
    for name, revision in copy.tables.items():
        revision.write(folder / name)
    write_changes(folder / CHANGES, copy.changes, copy.target)
    if copy.earlier_drops:
        write_changes(folder / EARLIER_DROPS, copy.earlier_drops, copy.target)
