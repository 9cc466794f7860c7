"""Decoding many images at once, in one kind of pool for extraction and for training."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from PIL import Image, ImageOps

from labelfix.data.images import UnreadableImage, open_image
from labelfix.data.pictures import FULL_SIDE, is_slow, picture
from labelfix.features import views
from labelfix.features.devices import cores
from labelfix.features.prefetch import prefetch
from labelfix.features.thumbnails import thumbnail

IMAGES_PER_TASK = 8
MOST_WORKERS = 12
FEWEST_CORES, FEWEST_IMAGES = 6, 2000
"""From here on, threads would wait for the interpreter's lock, and processes repay their start."""


@dataclass
class Decoded:
    """Some images, each by its hash."""

    pixels: dict[str, np.ndarray] = field(default_factory=dict)
    thumbnails: dict[str, bytes] = field(default_factory=dict)
    pictures: dict[str, bytes] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)


def decode(files: Mapping[str, str], side: int, view: str | None) -> Iterator[Decoded]:
    """Decode `files`, which are by hash, ahead of the consumer. With no view, no pixels."""
    pairs = list(files.items())
    tasks = (pairs[i : i + IMAGES_PER_TASK] for i in range(0, len(pairs), IMAGES_PER_TASK))
    return _pooled(partial(_decode_some, side, view), tasks, len(pairs))


def decode_squares(
    jobs: Sequence[Sequence[str]], side: int, lead: int = 0
) -> Iterator[tuple[np.ndarray, dict[int, str]]]:
    """Yield each job's centre squares, (files, 3, side, side), and why any place is left black."""
    return _pooled(partial(_squares, side), jobs, sum(map(len, jobs)), lead)


def _pooled[T, R](
    work: Callable[[T], R], tasks: Iterable[T], images: int, lead: int = 0
) -> Iterator[R]:
    """Results come through pipes. A container has too little shared memory for a DataLoader's."""
    workers = min(cores(), MOST_WORKERS)
    if workers >= FEWEST_CORES and images >= FEWEST_IMAGES:
        return prefetch(work, tasks, workers, _processes, lead)
    return prefetch(work, tasks, workers, lead=lead)


def _processes(workers: int) -> Executor:
    """Unlike multiprocessing's, these neither fork a GPU's state nor rerun the user's script."""
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(workers, initializer=_serve, initargs=(os.getpid(),))


def _serve(parent: int) -> None:
    """Leave interrupts to the parent, and end with it: a worker would wait on its pipe for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # on Windows the parent can be a launcher, and never changes
        threading.Thread(target=watch, daemon=True).start()


def _squares(side: int, files: Sequence[str]) -> tuple[np.ndarray, dict[int, str]]:
    images, failures = np.zeros((len(files), 3, side, side), np.uint8), {}
    for place, file in enumerate(files):
        try:
            image = open_image(file, side)
        except UnreadableImage as error:
            failures[place] = str(error)
            continue
        square = ImageOps.fit(image, (side, side), Image.Resampling.BICUBIC)
        images[place] = np.asarray(square).transpose(2, 0, 1)
    return images, failures


def _decode_some(side: int, view: str | None, pairs: list[tuple[str, str]]) -> Decoded:
    some = Decoded()
    for key, file in pairs:
        try:
            image = open_image(file, side)
        except UnreadableImage as error:
            some.unreadable[key] = str(error)
            continue
        some.thumbnails[key] = thumbnail(image)
        if view:
            some.pixels[key] = views.square(image, side, view, key)
        if is_slow(file):
            some.pictures[key] = picture(image, FULL_SIDE)
    return some
