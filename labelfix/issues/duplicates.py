"""Copies of one image: the same, or mirrored, turned, cropped or recoloured.

Neighbours, by features and by rings of pixels, propose pairs. Their thumbnails are laid over each
other, and the few that fit are compared at full size. Only that makes a copy.
"""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image

from labelfix.data.dataset import Dataset
from labelfix.data.grouping import first_linked, first_with_key, merge_groups
from labelfix.features.devices import cores
from labelfix.features.neighbours import nearest
from labelfix.features.prefetch import MOST_THREADS
from labelfix.issues import alignment
from labelfix.issues.comparison import compare, compare_files, is_tinted, reduced
from labelfix.issues.result_cache import ResultCache
from labelfix.progress import progress

BY_RINGS = 2
LEAST_CONTRAST = 2.0
"""In grey levels. A flatter thumbnail says nothing about what is in the image."""
LEAST_CORRELATION = 0.985
MOST_THUMBNAIL_MISMATCH = 4.0
MOST_FAILURES = 3
"""A row with this many mere lookalikes, such as a fixed camera's frame, is compared no further."""
COMPARED_AT_ONCE = 64
IMAGES_KEPT = 128
"""Decoded, at up to 2.5 MB each: an image with several copies is in several pairs."""
UNTRIED, DIFFERENT, ALTERED, SAME, ENLARGED = range(5)
PAIR = np.dtype([("key", "u8"), ("warp", "f2", (2, 3)), ("correlation", "f4"), ("outcome", "u1")])
FEWEST_TELLING_LINKS = 3


@dataclass(frozen=True)
class Copies:
    """Each array is (rows,)."""

    same: np.ndarray
    """The first row that shows the same picture, perhaps resized or saved again."""
    altered: np.ndarray
    """The first row among its copies of every kind."""
    detail: np.ndarray
    """The pixels that an image really has. Recompressed or enlarged, just under its source's."""


def find_copies(
    dataset: Dataset,
    thumbnails: np.ndarray | None,
    proposed: np.ndarray,
    given: np.ndarray,
    device: str,
    sides: np.ndarray | None = None,
) -> Copies:
    """`proposed` holds (pairs, 2) rows that lie close in features, and `given` the classes.

    With `sides`, a (rows,) mask, only pairs from one side to the other are compared.
    """
    exact = merge_groups(first_with_key(dataset.hashes), first_with_key(dataset.files))
    if thumbnails is None:
        return Copies(exact, exact, np.zeros(len(exact), int))
    pairs = _candidates(dataset, thumbnails["grey"], exact, proposed, device)
    pairs = pairs if sides is None else pairs[sides[pairs[:, 0]] != sides[pairs[:, 1]]]
    outcomes = _Comparer(dataset, thumbnails["grey"], pairs).outcomes()

    same = merge_groups(exact, _duplicates(thumbnails["grey"], pairs[outcomes >= SAME]))
    links = pairs[outcomes == ALTERED]
    links = np.r_[links[~_changes_class(given[links])], pairs[outcomes >= SAME]]
    detail = _detail(
        dataset, thumbnails["pixels"], pairs[outcomes == SAME], pairs[outcomes == ENLARGED]
    )
    return Copies(same, merge_groups(same, first_linked(len(exact), *links.T)), detail[exact])


def _duplicates(greys: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Follow the links to each row's first duplicate, unless small steps add up, as at dawn."""
    first = first_linked(len(greys), *links.T)
    for row in np.flatnonzero((np.bincount(first) > 2)[first]).tolist():
        if is_tinted(greys[row], greys[first[row]]):
            first[row] = row
    return first


def _detail(
    dataset: Dataset, pixels: np.ndarray, duplicates: np.ndarray, enlargements: np.ndarray
) -> np.ndarray:
    detail = pixels.astype(int)
    for pair in duplicates[pixels[duplicates[:, 0]] == pixels[duplicates[:, 1]]].tolist():
        with suppress(OSError):  # such as an image inside a table
            squeezed = min(pair, key=lambda row: os.path.getsize(dataset.files[row]))
            detail[squeezed] = pixels[squeezed] - 1
    small, large = np.take_along_axis(enlargements, pixels[enlargements].argsort(axis=1), 1).T
    np.minimum.at(detail, large, pixels[small].astype(int) - 2)
    return detail


def _changes_class(classes: np.ndarray) -> np.ndarray:
    """Mark the (links, 2) whose alteration makes another class, as from 6 to 9 or left to right.

    That is so where too many of a class's altered copies are in others for errors to explain.
    """
    differ = (classes[:, 0] != classes[:, 1]) & (classes >= 0).all(axis=1)
    size = classes.max(initial=0) + 2
    across = np.bincount(classes[differ].ravel(), minlength=size)
    within = np.bincount(classes[~differ].max(axis=1) % size, minlength=size)
    telling = (across >= FEWEST_TELLING_LINKS) & (2 * across > within)
    return differ & telling[classes].all(axis=1)


def _candidates(
    dataset: Dataset, greys: np.ndarray, exact: np.ndarray, proposed: np.ndarray, device: str
) -> np.ndarray:
    """Return distinct (pairs, 2), each in the order of its hashes."""
    parts = range(0, len(greys), 4096)
    contrast = np.concatenate([greys[at : at + 4096].std(axis=(1, 2), dtype="f4") for at in parts])
    usable = (exact == np.arange(len(exact))) & (contrast >= LEAST_CONTRAST)
    if usable.sum() < 2:
        return np.empty((0, 2), int)
    rings = np.concatenate([alignment.rings(greys[at : at + 4096]) for at in parts])
    rings = (rings - rings[usable].mean(axis=0)) / np.sqrt(rings[usable].std(axis=0) + 1e-3)
    found = nearest(rings, BY_RINGS, among=usable, device=device).rows
    pairs = np.r_[proposed, np.c_[np.arange(found.size) // BY_RINGS, found.ravel()]]
    pairs = exact[pairs[(pairs >= 0).all(axis=1)]]
    pairs = pairs[usable[pairs].all(axis=1) & (pairs[:, 0] != pairs[:, 1])]
    order = np.argsort(_numbers(dataset))
    ranks = np.sort(np.argsort(order)[pairs], axis=1)
    return order[np.c_[np.divmod(np.unique(ranks @ [len(order), 1]), len(order))]]


def _numbers(dataset: Dataset) -> np.ndarray:
    return np.array([int(digest[:16] or "0", 16) for digest in dataset.hashes], np.uint64)


class _Comparer:
    """What was found of each pair is kept by its images' content, so only new pairs cost time."""

    def __init__(self, dataset: Dataset, greys: np.ndarray, pairs: np.ndarray) -> None:
        self.files, self.greys, self.pairs = dataset.files, greys, pairs
        self.open_reduced = lru_cache(IMAGES_KEPT)(reduced)
        self.memory = ResultCache("copies", dataset)
        self.known = np.frombuffer(self.memory.get(), PAIR)
        self.found = np.zeros(len(pairs), PAIR)
        first, second = _numbers(dataset)[pairs.T]
        self.found["key"], self.found["correlation"] = first * np.uint64(3) + second, np.nan
        keys = self.found["key"], self.known["key"]
        _, ours, theirs = np.intersect1d(*keys, return_indices=True)
        self.found[ours] = self.known[theirs]

    def outcomes(self) -> np.ndarray:
        correlation, new = self.found["correlation"], np.isnan(self.found["correlation"])
        if new.any():
            with progress("Looking for copies", int(new.sum()), "pairs") as advance:
                warps, correlation[new] = alignment.align(self.greys, self.pairs[new], advance)
            self.found["warp"][new] = warps[:, :2].clip(-10, 10)
        close = np.flatnonzero(correlation >= LEAST_CORRELATION)
        outcomes = self._confirm(close[np.argsort(-correlation[close].round(5), kind="stable")])
        if self.found.tobytes() != self.known.tobytes():
            self.memory.put(self.found.tobytes())
        return outcomes

    def _confirm(self, close: np.ndarray) -> np.ndarray:
        """Compare the best fits first, and no pair that others have already tied together."""
        from scipy.cluster.hierarchy import DisjointSet

        outcomes, failures = np.zeros(len(self.pairs), np.uint8), Counter[int]()
        rows = np.unique(self.pairs[close]).tolist()
        same, altered = DisjointSet(rows), DisjointSet(rows)

        def is_open(index: int) -> bool:
            one, other = self.pairs[index].tolist()
            if same.connected(one, other) or max(failures[one], failures[other]) >= MOST_FAILURES:
                return False
            differences = self.greys[one].astype(int) - self.greys[other]
            return not altered.connected(one, other) or np.abs(differences).mean() < 4

        with (
            ThreadPoolExecutor(min(cores(), MOST_THREADS)) as pool,
            progress("Comparing copies", len(close), "pairs") as advance,
        ):
            for start in range(0, len(close), COMPARED_AT_ONCE):
                some = list(filter(is_open, close[start : start + COMPARED_AT_ONCE].tolist()))
                if new := [index for index in some if self.found["outcome"][index] == UNTRIED]:
                    self.found["outcome"][new] = list(pool.map(self._outcome, new))
                outcomes[some] = self.found["outcome"][some]
                for (one, other), outcome in zip(
                    self.pairs[some].tolist(), outcomes[some], strict=True
                ):
                    if outcome >= SAME:
                        same.merge(one, other)
                    if outcome >= ALTERED:
                        altered.merge(one, other)
                    else:
                        failures.update((one, other))
                advance(min(COMPARED_AT_ONCE, len(close) - start))
        return outcomes

    def _outcome(self, index: int) -> int:
        rows, warp = self.pairs[index], np.vstack([self.found["warp"][index], [0, 0, 1]])
        small = [Image.fromarray(self.greys[row]).convert("RGB") for row in rows]
        if compare(small[0], small[1], warp, steps=0).mismatch > MOST_THUMBNAIL_MISMATCH:
            return DIFFERENT
        found = compare_files([self.files[row] for row in rows], warp, self.open_reduced)
        if not found:
            return UNTRIED
        if found.mismatch > 1:
            return DIFFERENT
        return ENLARGED if found.enlarged else SAME if found.unaltered else ALTERED
