"""Images for training: a small dataset lives on the device, and a large one is streamed."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.utils.data import DataLoader

from labelfix.data.images import UnreadableImage, open_image
from labelfix.features.devices import cores
from labelfix.progress import progress
from labelfix.training.augmentation import View, Views

CPU_RESIDENT_BYTES = 2 * 2**30
GPU_RESIDENT_SHARE = 0.25
CPU_CHUNK_BYTES, GPU_CHUNK_BYTES = 2**24, 160 * 2**20
"""Images augmented together. On a GPU, larger chunks spread the cost of launching kernels."""
FILES_PER_JOB = 64
FILES_WORTH_WORKERS = 2000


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
        self._squares = _Squares(files, views.stored)
        shape = (len(files), 3, views.stored, views.stored)
        if resident is None:
            resident = math.prod(shape) <= _room(device)
        self._images = torch.empty(shape, dtype=torch.uint8, device=device) if resident else None
        start = 0
        with progress("Reading images", len(files), "images") as advance:
            for images, failures in self._load(torch.arange(len(files)).split(FILES_PER_JOB), 0):
                if self._images is not None:
                    self._images[start : start + len(images)] = images
                self.unreadable |= failures
                start += len(images)
                advance(len(images))

    def __len__(self) -> int:
        return len(self._squares.files)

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
        loaded = iter(self._load([job for some in jobs for job in some], len(jobs[0])))
        for some in jobs:
            yield torch.cat([next(loaded)[0].to(self.device, non_blocking=True) for _ in some])

    def _load(self, jobs: Sequence[Tensor], ahead: int) -> Iterable[tuple[Tensor, dict[int, str]]]:
        """Decode in worker processes, which keep at least `ahead` jobs ready."""
        many = sum(map(len, jobs)) >= FILES_WORTH_WORKERS
        workers = min(16, cores()) if many and cores() > 1 else 0
        return DataLoader(
            self._squares,
            batch_size=None,
            sampler=[job.tolist() for job in jobs],
            num_workers=workers,
            prefetch_factor=2 + ahead // workers if workers else None,
            pin_memory=self.device.type == "cuda",
            generator=torch.Generator(),  # leaves the global one, and so the views, alone
        )


def _room(device: torch.device) -> float:
    if device.type == "cuda":
        return GPU_RESIDENT_SHARE * torch.cuda.mem_get_info(device)[0]
    return CPU_RESIDENT_BYTES


class _Squares(torch.utils.data.Dataset):
    def __init__(self, files: Sequence[str], side: int) -> None:
        self.files, self.side = files, side

    def __getitem__(self, rows: list[int]) -> tuple[Tensor, dict[int, str]]:
        images = np.zeros((len(rows), 3, self.side, self.side), np.uint8)
        failures = {}
        for place, row in enumerate(rows):
            try:
                image = open_image(self.files[row], self.side)
            except UnreadableImage as error:
                failures[row] = str(error)
                continue
            square = ImageOps.fit(image, (self.side, self.side), Image.Resampling.BICUBIC)
            images[place] = np.asarray(square).transpose(2, 0, 1)
        return torch.from_numpy(images), failures
