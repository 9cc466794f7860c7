"""A dataset beside its baseline: what is new, and what has become of each class."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelfix.gate.baseline import Entry, entries
from labelfix.issues.prepared import PreparedDataset
from labelfix.runs.changes import Change

LEAST_LEFT = 0.1
"""A class with less of its size than this is lost."""
FEWEST_MOVED = 3


@dataclass(frozen=True)
class Loss:
    name: str
    had: int
    count: int
    """The images that are now under `moved_to` or, without that, that the class has left."""
    moved_to: str = ""


@dataclass(frozen=True)
class History:
    new: np.ndarray
    """(rows,): their content, label or split is not the baseline's."""
    placed: np.ndarray
    """(rows,): the new rows whose content was not in this split before, under any label."""
    of_old_class: np.ndarray
    """(rows,): their label was a class before."""
    losses: list[Loss]


def compare_with(
    known: set[Entry], prepared: PreparedDataset, changes: Sequence[Change]
) -> History:
    """What `apply` changed, oldest first in `changes`, is no news. Nor is a class's new name."""
    now = entries(prepared.dataset)
    known = _after(known, changes, set(now))
    moves = _moves(known, now)
    sizes = Counter(label for _, label, _ in known if label)
    sources = Counter(new for _, new in moves)
    labels = set(prepared.dataset.classes)
    names = {
        old: new
        for (old, new), count in moves.items()
        if old not in labels and new not in sizes and sources[new] == 1 and 2 * count > sizes[old]
    }
    known = {(content, names.get(label, label), split) for content, label, split in known}
    places, classes = {(content, split) for content, _, split in known}, {e[1] for e in known}

    # A person who has decided on a row has accepted where it is.
    vouched = {now[row][0] for row in prepared.decisions.labels}
    open_known = {entry for entry in known if entry[0] not in vouched}
    return History(
        np.array([entry not in known for entry in now]),
        np.array([(content, split) not in places for content, _, split in now]),
        np.array([label in classes for _, label, _ in now]),
        _losses(open_known, now),
    )


def _after(known: set[Entry], changes: Sequence[Change], now: set[Entry]) -> set[Entry]:
    """Return the baseline as those changes that still stand have left it."""
    fates = defaultdict(list)
    for change in changes:
        fates[change.sha256 or f"path:{change.old_path}"].append(change)
    after: set[Entry] = set()
    for content, label, split in known:
        stays = True
        for change in () if (content, label, split) in now else fates.get(content, ()):
            if change.old_label == label:
                label, stays = change.label, change.action != "drop"
        if stays:
            after.add((content, label, split))
    return after


def _moves(known: set[Entry], now: Sequence[Entry]) -> Counter[tuple[str, str]]:
    """Count the images that went from one label to another."""
    labels = defaultdict(set)
    for content, label, _ in now:
        labels[content].add(label)
    return Counter(
        (old, min(labels[content]))
        for content, old, _ in known
        if old and content in labels and old not in labels[content]
    )


def _losses(known: set[Entry], now: Sequence[Entry]) -> list[Loss]:
    had, has = (Counter(label for _, label, _ in rows if label) for rows in (known, now))
    losses = {
        name: Loss(name, size, has[name])
        for name, size in had.items()
        if has[name] < LEAST_LEFT * size
    }
    for (old, new), count in _moves(known, now).items():
        if new and 2 * count > had[old] and (count >= FEWEST_MOVED or old in losses):
            losses[old] = Loss(old, had[old], count, new)
    return [losses[name] for name in sorted(losses)]
