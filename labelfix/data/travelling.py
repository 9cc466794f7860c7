"""Finding a run's dataset again after the project that holds both was moved or copied."""

import functools
import ntpath
import os
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FROM_RUN = "from_run"
"""The summary's key for the ways from the run to its data and root. Version 0.1 lacks it."""


@dataclass(frozen=True)
class Whereabouts:
    data: str
    root: str
    rival: str = ""
    """Another dataset that the run could as well be of."""
    journey: tuple[str, str] | None = None
    """The run's old and new folders, where the dataset came along."""

    def carried(self, paths: Sequence[str]) -> list[str]:
        """Follow each absolute path whose folder came along too."""
        if not (journey := self.journey):
            return list(paths)

        @functools.cache
        def follow(folder: str) -> str:
            there = os.path.normpath(os.path.join(journey[1], _way(journey[0], folder)))
            return there if os.path.isabs(folder) and os.path.isdir(there) else folder

        return [os.path.join(follow(folder), name) for folder, name in map(os.path.split, paths)]


def ways_from(run: Path, data: str, root: str) -> dict[str, str]:
    """Links within the project travel with it, so only those above it are resolved."""
    start = run.resolve()

    def way(place: Path) -> str:
        shared = (above for above in place.parents if start.is_relative_to(above.resolve()))
        above = next(shared, place)
        return _way(str(start), str(above.resolve() / place.relative_to(above)))

    return {"data": way(Path(data)), "root": way(Path(root))}


def find_dataset(run: Path, summary: Mapping[str, Any]) -> Whereabouts:
    """Prefer the dataset that lies where it always did, as seen from the run."""
    data, root, here = summary["data"], summary["root"], os.path.realpath(run)
    was = summary.get("run", here)
    if _same(was, here) and os.path.exists(data):
        return Whereabouts(data, root)
    ways = summary.get(FROM_RUN) or {"data": _way(was, data), "root": _way(was, root)}
    beside, its_root = (os.path.normpath(os.path.join(here, ways[key])) for key in ("data", "root"))
    if not os.path.exists(beside) or beside == data:
        return Whereabouts(data, root, _nearby_copy(here, ways["data"], data))
    # A copied project leaves its run behind as well. Otherwise the run may have come alone.
    copied = FROM_RUN in summary and os.path.exists(was)
    doubt = os.path.exists(data) and not _same(data, beside) and not copied
    root = its_root if os.path.isdir(its_root) else root
    return Whereabouts(beside, root, data if doubt else "", (was, here))


def _nearby_copy(run: str, way: str, data: str) -> str:
    """The project may have been copied, and the run then moved within it."""
    tail = [part for part in way.split("/") if part != ".."]
    places = (str(folder.joinpath(*tail)) for folder in Path(run).parents if tail)
    nearest = next(filter(os.path.exists, places), data)
    return nearest if os.path.exists(data) and not _same(nearest, data) else ""


def _way(start: str, end: str) -> str:
    """The run may have been made on another system."""
    paths: Any = posixpath if start.startswith("/") else ntpath
    try:
        return str(paths.relpath(end, start)).replace(paths.sep, "/")
    except ValueError:  # another drive
        return end


def _same(one: str, other: str) -> bool:
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)
