"""Images for training: a small dataset lives on the device, and a large one is streamed."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from labelfix.features.decoding import decode_squares
from labelfix.progress import progress
from labelfix.training.augmentation import View, Views

CPU_RESIDENT_BYTES = 2 * 2**30
GPU_RESIDENT_SHARE = 0.25
CPU_CHUNK_BYTES, GPU_CHUNK_BYTES = 2**24, 160 * 2**20
"""Images augmented together. On a GPU, larger chunks spread the cost of launching kernels."""
CPU_PASS_PIXELS, GPU_PASS_PIXELS = 2**18, 2**22
FILES_PER_JOB = 64


class Pixels:
    """Each file's centre square, ready to deal out in batches of any view.

    Every file is read once on construction, so `unreadable` (row: reason) is known before
    training. Such rows are black.
    """

    def __init__(
        self, files: Sequence[str], views: Views, device: torch.device, resident: bool | None = None
    ) -> None:
        self.views, self.device = views, device
        self.unreadable: dict[int, str] = {}
        self._files = files
        shape = (len(files), 3, views.stored, views.stored)
        if resident is None:
            resident = math.prod(shape) <= _room(device)
        self._images = torch.empty(shape, dtype=torch.uint8, device=device) if resident else None
        start = 0
        with progress("Reading images", len(files), "images") as advance:
            for images, failures in self._load(torch.arange(len(files)).split(FILES_PER_JOB), 0):
                if self._images is not None:
                    self._images[start : start + len(images)] = torch.from_numpy(images)
                self.unreadable |= {start + place: why for place, why in failures.items()}
                start += len(images)
                advance(len(images))

    def __len__(self) -> int:
        return len(self._files)

    @property
    def rows_per_pass(self) -> int:
        """The batch of a pass that needs no gradients."""
        pixels = CPU_PASS_PIXELS if self.device.type == "cpu" else GPU_PASS_PIXELS
        return max(1, pixels // self.views.size**2)

    def batches(self, rows: Tensor, size: int, views: Sequence[View]) -> Iterator[Sequence[Tensor]]:
        """Yield a (size, 3, side, side) uint8 tensor on the device for each of `views`.

        `rows` is (count,) on the CPU; the last batch may be short.
        """
        budget = GPU_CHUNK_BYTES if self.device.type == "cuda" else CPU_CHUNK_BYTES
        chunk = size * max(1, budget // (size * 3 * self.views.stored**2))
        for images in self._chunks(rows, chunk) if len(rows) else ():
            with torch.autocast(self.device.type, enabled=False):
                made = [self.views(images, view).split(size) for view in views]
            yield from zip(*made, strict=True)

    def _chunks(self, rows: Tensor, chunk: int) -> Iterator[Tensor]:
        if self._images is not None:
            for some in rows.to(self.device).split(chunk):
                yield self._images.index_select(0, some)
            return
        jobs = [some.split(FILES_PER_JOB) for some in rows.split(chunk)]
        loaded = self._load([job for some in jobs for job in some], len(jobs[0]))
        for some in jobs:
            yield torch.cat([self._moved(next(loaded)[0]) for _ in some])

    def _moved(self, images: np.ndarray) -> Tensor:
        """Only pinned memory may be copied without waiting: MPS would read it after it is freed."""
        if self.device.type == "cuda":
            return torch.from_numpy(images).pin_memory().to(self.device, non_blocking=True)
        return torch.from_numpy(images).to(self.device)

    def _load(
        self, jobs: Sequence[Tensor], lead: int
    ) -> Iterator[tuple[np.ndarray, dict[int, str]]]:
        files = [[self._files[row] for row in job.tolist()] for job in jobs]
        return decode_squares(files, self.views.stored, lead)


def _room(device: torch.device) -> float:
    if device.type == "cuda":
        return GPU_RESIDENT_SHARE * torch.cuda.mem_get_info(device)[0]
    return CPU_RESIDENT_BYTES
