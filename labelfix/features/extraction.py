"""From a dataset's images to vectors, through the cache."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from labelfix.cache import Store
from labelfix.data.dataset import Dataset
from labelfix.data.images import DECODER
from labelfix.data.pictures import FULL_SIDE, picture_store
from labelfix.errors import InputError
from labelfix.features import runtimes, views
from labelfix.features.decoding import Decoded, decode
from labelfix.features.thumbnails import THUMBNAIL
from labelfix.features.thumbnails import VERSION as THUMBNAIL_VERSION
from labelfix.features.vectors import Extractor, Features
from labelfix.progress import progress
from labelfix.settings.common import BackboneSettings

SECONDS_BETWEEN_SAVES = 3


@dataclass(frozen=True)
class Team:
    """The processes that share out the images."""

    rank: int
    size: int
    exchange: Callable[[Any], list[Any]]
    """Hands in this process's share, and returns those of the team."""


ALONE = Team(0, 1, lambda share: [])


def extract(
    dataset: Dataset, settings: BackboneSettings, view: str = "plain", team: Team = ALONE
) -> Features:
    """Embed each distinct image that the cache lacks, and return a vector for every row."""
    extractor, engine = runtimes.choose(settings)
    files = dict(islice(_distinct(dataset).items(), team.rank, None, team.size))
    found, reasons = embed_files(files, extractor, engine, view)
    reasons[""] = "the file is missing or cannot be opened"
    for their_vectors, their_reasons in team.exchange((found, reasons)):
        found |= their_vectors
        reasons |= their_reasons
    if not found:
        why = reasons[dataset.hashes[0]]
        raise InputError(f"No image in {dataset.source} can be read. {dataset.paths[0]}: {why}.")
    vectors = _gather(dataset.hashes, found).view(np.float16)
    unreadable = {row: reasons[key] for row, key in enumerate(dataset.hashes) if key not in found}
    return Features(vectors, unreadable, extractor)


def embed_files(
    files: Mapping[str, str], extractor: Extractor, engine: str, view: str, title: str = "Embedding"
) -> tuple[dict[str, bytes], dict[str, str]]:
    """Return the float16 vectors of `files`, and why the rest have none. All three are by hash."""
    side = extractor.image_size
    store = Store("features", f"{runtimes.recipe(extractor, engine)} {view} {_pixels(side)}")
    found, reasons = dict(store.get(files)), dict[str, str]()
    if todo := {key: file for key, file in files.items() if key not in found}:
        decoded = _decode(todo, side, view, title, reasons)
        found |= _embed(decoded, lambda: runtimes.start(extractor, engine), store)
    return found, reasons


def thumbnails(dataset: Dataset, side: int) -> tuple[np.ndarray | None, dict[int, str]]:
    """Return each row's THUMBNAIL, if any image opens, and why the files that are there do not."""
    files = _distinct(dataset)
    found, reasons = dict(_thumbnail_store(side).get(files)), dict[str, str]()
    todo = {key: file for key, file in files.items() if key not in found}
    for some in _decode(todo, side, None, "Reading images", reasons):
        found |= some.thumbnails
    unreadable = {row: reasons[key] for row, key in enumerate(dataset.hashes) if key in reasons}
    return (
        (_gather(dataset.hashes, found).view(THUMBNAIL)[:, 0], unreadable) if found else (None, {})
    )


def _thumbnail_store(side: int) -> Store:
    return Store("thumbnails", f"{_pixels(side)} {THUMBNAIL_VERSION}")


def _pixels(side: int) -> str:
    return f"{DECODER} {views.VERSION} {side}"


def _distinct(dataset: Dataset) -> dict[str, str]:
    return {key: file for key, file in zip(dataset.hashes, dataset.files, strict=True) if key}


def _gather(hashes: Sequence[str], found: Mapping[str, bytes]) -> np.ndarray:
    blank = bytes(len(next(iter(found.values()))))
    joined = bytearray().join(found.get(key, blank) for key in hashes)
    return np.frombuffer(joined, np.uint8).reshape(len(hashes), -1)


def _decode(
    files: Mapping[str, str], side: int, view: str | None, title: str, reasons: dict[str, str]
) -> Iterator[Decoded]:
    """Decode, caching thumbnails and pictures, and noting failures in `reasons`."""
    with (
        progress(title, len(files), "images") as advance,
        _Saver(_thumbnail_store(side)) as saver,
        _Saver(picture_store(FULL_SIDE)) as picture_saver,
    ):
        for some in decode(files, side, view):
            reasons |= some.unreadable
            saver.add(some.thumbnails)
            picture_saver.add(some.pictures)
            yield some
            advance(len(some.thumbnails) + len(some.unreadable))


def _embed(
    decoded: Iterator[Decoded], start: Callable[[], runtimes.Runtime], store: Store
) -> dict[str, bytes]:
    images = (pair for some in decoded for pair in some.pixels.items())
    first = next(images, None)
    if first is None:  # only unreadable files were left, so spare the network's start-up
        return {}
    runtime, keys, found = start(), deque[str](), dict[str, bytes]()

    def batches() -> Iterator[np.ndarray]:
        stream = chain([first], images)
        while batch := dict(islice(stream, runtime.batch)):
            keys.extend(batch)
            yield np.stack(list(batch.values()))

    with _Saver(store) as saver:
        for vectors in runtime.embed(batches()):
            halves = vectors.astype(np.float16)
            if not np.isfinite(halves).all():
                raise InputError(
                    "The backbone gave values that are not finite. Check its weights, or pass "
                    "--runtime float32."
                )
            fresh = {keys.popleft(): vector.tobytes() for vector in halves}
            saver.add(fresh)
            found |= fresh
    return found


class _Saver:
    """Saves every few seconds and on the way out, so that an interrupted run loses little."""

    def __init__(self, store: Store) -> None:
        self.store, self.saved_at = store, time.monotonic()
        self.unsaved: dict[str, bytes] = {}

    def add(self, entries: Mapping[str, bytes]) -> None:
        self.unsaved |= entries
        if time.monotonic() - self.saved_at > SECONDS_BETWEEN_SAVES:
            self._save()

    def _save(self) -> None:
        self.store.put(self.unsaved)
        self.unsaved, self.saved_at = {}, time.monotonic()

    def __enter__(self) -> "_Saver":
        return self

    def __exit__(self, *exception: object) -> None:
        self._save()
