"""The dataset as it is now, and which of its rows a run judged."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from labelfix.data.columns import Columns
from labelfix.data.embedded import holder_of
from labelfix.data.listing import Listing
from labelfix.data.reading import list_dataset
from labelfix.errors import InputError
from labelfix.runs.run import Run, is_run, read_run


@dataclass(frozen=True)
class CurrentDataset:
    source: Path
    listing: Listing
    hashes: list[str]
    rows: dict[int, int]
    """The listing's row for each row of the run whose image is still there, unchanged."""


def dataset_of(run: Run) -> Path:
    source = Path(run.summary["data"])
    if rival := run.whereabouts.rival:
        raise InputError(
            f"{run.folder} was moved or copied, and could be a run of {source} or of {rival}. "
            "Give the dataset that you mean to labelfix undo, or to labelfix clean for a new run."
        )
    if not source.exists():
        raise InputError(f"The run's dataset, {source}, is gone. Run clean on it where it is now.")
    return source


def read_current(run: Run, unwanted: Container[int]) -> CurrentDataset:
    """`unwanted` holds the rows that have been or will be dropped.

    Where a row could be either of two copies, it is taken for the one that is to stay.
    """
    source = dataset_of(run)
    settings, seen = run.settings, {run.folder}
    while is_run(earlier := Path(settings["data"])) and earlier not in seen:
        settings, seen = read_run(earlier).settings, seen | {earlier}
    root = Path(run.summary["root"])
    elsewhere = settings.get("root") or (source.is_file() and root != source.parent)
    columns = Columns(settings.get("path_column"), settings.get("label_column"))
    listing = list_dataset(source, root if elsewhere else None, columns, True, False)
    hashes = listing.hashes()

    # An embedded image keeps its number only for as long as no row is dropped.
    place = str if hashes == run.rows["sha256"] else holder_of
    then = list(map(place, run.files)), run.rows["sha256"], run.rows["given_label"]
    now = [place(os.path.normpath(file)) for file in listing.files], hashes, listing.labels
    rows: dict[int, int] = {}
    keys: list[Callable[[str, str, str], Hashable]] = [
        lambda file, digest, label: (file, digest, label),
        lambda file, digest, label: (file, digest),
    ]
    stages = [(passed, key) for key in keys for passed in (unwanted, ())]
    if not listing.tables:  # only in class folders does a new label move a file
        keys = [lambda file, digest, _: _name_and_hash(file, digest), lambda _, digest, __: digest]
        stages += product([unwanted, ()], keys)
    for passed, key in stages:
        if len(rows) < len(run.files):
            wanted = ["" if row in passed else k for row, k in enumerate(map(key, *then))]
            _pair(rows, wanted, list(map(key, *now)))
    if listing.tables and len(rows) < len(run.files):  # a copied table with absolute paths
        spelled = list(zip(run.rows["path"], run.rows["sha256"], strict=True))
        _pair(rows, spelled, list(zip(listing.paths, hashes, strict=True)))
    return CurrentDataset(source, listing, hashes, rows)


def _name_and_hash(file: str, digest: str) -> str:
    return digest and digest + os.path.basename(file)


def _pair(rows: dict[int, int], then: Sequence[Hashable], now: Sequence[Hashable]) -> None:
    """Add to `rows` the pairs with equal keys among the rows that have no partner yet."""
    taken = set(rows.values())
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for row, key in enumerate(then):
        if key and row not in rows:
            waiting[key].append(row)
    for row, key in enumerate(now):
        if row not in taken and waiting.get(key):
            rows[waiting[key].popleft()] = row
