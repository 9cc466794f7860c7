"""The time of one DULC epoch, for gpu.py: labelfix's data path beside a DataLoader with PIL."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import torch
from PIL import Image, ImageOps
from torch.utils.data import DataLoader
from torchvision import transforms

from labelfix.data.dataset import Dataset
from labelfix.data.images import open_image
from labelfix.features.devices import cores
from labelfix.methods.dulc.networks import Architecture, build
from labelfix.methods.dulc.objective import Dulc, Examples, Recipe
from labelfix.training.augmentation import Views
from labelfix.training.encoders import PREACT
from labelfix.training.loop import train
from labelfix.training.pixels import Pixels
from labelfix.training.plan import Plan

SIDE = 32
VIEWS = Views(SIDE, "cifar10")


class PilViews(torch.utils.data.Dataset):
    """As torchvision's CIFAR10: decoded images in memory, augmented one at a time."""

    def __init__(self, images: list[Image.Image]) -> None:
        crop = transforms.RandomCrop(SIDE, padding=4, padding_mode="reflect")
        weak = [crop, transforms.RandomHorizontalFlip()]
        strong = [*weak, transforms.AutoAugment(transforms.AutoAugmentPolicy.CIFAR10, fill=128)]
        self.images = images
        self.views = {
            name: transforms.Compose([*steps, transforms.PILToTensor()])
            for name, steps in (("weak", weak), ("strong", strong))
        }

    def __getitem__(self, wanted: tuple[int, Sequence[str]]) -> list[torch.Tensor]:
        row, views = wanted
        return [self.views[view](self.images[row]) for view in views]


class LoaderPixels(Pixels):
    """Feeds the same method from a DataLoader with a persistent worker on every core."""

    def __init__(self, files: Sequence[str], device: torch.device, workers: int) -> None:
        self.views, self.device = VIEWS, device
        self.jobs: list[list[tuple[int, Sequence[str]]]] = []
        self.loader = DataLoader(
            PilViews([ImageOps.fit(open_image(file, SIDE), (SIDE, SIDE)) for file in files]),
            batch_sampler=self.jobs,
            num_workers=workers,
            persistent_workers=workers > 0,
            pin_memory=device.type == "cuda",
        )

    def batches(
        self, rows: torch.Tensor, size: int, views: Sequence[str]
    ) -> Iterator[Sequence[torch.Tensor]]:
        self.jobs[:] = [[(row, views) for row in some.tolist()] for some in rows.split(size)]
        for batch in self.loader:
            yield [view.to(self.device, non_blocking=view.is_pinned()) for view in batch]


@dataclass
class EpochTimer:
    """PreAct ResNet-18 at 32 px, as in dulc-cifar10-fast.yaml."""

    dataset: Dataset
    device: torch.device
    batch_size: int
    tiny: bool

    @cached_property
    def batched(self) -> Pixels:
        return Pixels(self.dataset.files, VIEWS, self.device)

    @cached_property
    def loader(self) -> Pixels:
        return LoaderPixels(self.dataset.files, self.device, 0 if self.tiny else cores())

    def seconds(self, source: Pixels, precision: str, compiled: bool = False) -> float:
        """Return the median of the epochs after the first, which tunes and compiles."""
        classes = {name: number for number, name in enumerate(self.dataset.classes)}
        given = torch.tensor([classes.get(label, 0) for label in self.dataset.labels])
        examples = Examples(torch.arange(len(given)), given, torch.zeros_like(given).bool())
        shape = Architecture("pixels", 4 if self.tiny else 64, backbone=PREACT, image_size=SIDE)
        task = Dulc(build(shape, len(classes)), source, examples, Recipe(0, 0, mixup=4.0))
        epochs = 2 if self.tiny else 3
        plan = Plan(epochs, self.batch_size, 0.05, 1, "sgd", 5e-4, 0.995, precision, compiled)
        return median(entry["seconds"] for entry in train(task, plan, seed=0).log[1:])
