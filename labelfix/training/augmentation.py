"""Weak and strong views of many images at once, with a separate draw for each image.

Images are (rows, 3, side, side) uint8. Draws come from torch's global CPU generator, so a GPU
is never asked a question and both devices draw alike.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torchvision.transforms import v2

View = Literal["plain", "weak", "strong"]
SMALL_SIDE = 64
GREY = 128


@dataclass(frozen=True)
class Views:
    """plain is the centre, weak a random crop and flip, and strong adds AutoAugment to that."""

    size: int
    """The side that the network sees."""
    policy: str = "imagenet"
    """AutoAugment's: imagenet or cifar10."""
    flip: bool = True

    @property
    def stored(self) -> int:
        """The side to load. Crops of photos stay inside it; small images are padded instead."""
        return self.size if self.size <= SMALL_SIDE else round(self.size * 8 / 7)

    def __call__(self, images: Tensor, view: View) -> Tensor:
        spare = self.stored - self.size
        if view == "plain":
            centre = slice(spare // 2, spare // 2 + self.size)
            return images[:, :, centre, centre]
        padding = 0 if spare else self.size // 8
        top, left = torch.randint(-padding, spare + padding + 1, (2, len(images)))
        mirrored = (torch.rand(len(images)) < 0.5) & self.flip
        images = crop(images, self.size, top, left, mirrored)
        return BatchedAutoAugment(self.policy).each(images) if view == "strong" else images


def crop(images: Tensor, size: int, top: Tensor, left: Tensor, mirrored: Tensor) -> Tensor:
    """Cut a square from each image at its own corner, reflecting what lies beyond the edge."""
    rows, channels, _, side = images.shape
    span = torch.arange(size)
    places = torch.stack([top[:, None] + span, left[:, None] + span])
    places[1] = torch.where(mirrored[:, None], places[1].flip(1), places[1])
    places = (side - 1) - ((side - 1) - places.abs()).abs()
    down, across = places.to(images.device)
    images = images.gather(2, down[:, None, :, None].expand(rows, channels, size, side))
    return images.gather(3, across[:, None, None, :].expand(rows, channels, size, size))


class BatchedAutoAugment(v2.AutoAugment):
    """AutoAugment (Cubuk et al. 2019), with torchvision's policies and operations.

    Images that drew the same operation go through it together, so a call launches the same
    thousand or so kernels whether it holds a hundred images or a whole epoch.
    """

    def __init__(self, policy: str) -> None:
        super().__init__(v2.AutoAugmentPolicy(policy), fill=GREY)

    def each(self, images: Tensor) -> Tensor:
        """Augment `images` in place."""
        choice = torch.randint(len(self._policies), (len(images),))
        return self.perform(images, choice, *torch.rand(2, 2, len(images)))

    def perform(self, images: Tensor, choice: Tensor, chance: Tensor, sign: Tensor) -> Tensor:
        """`choice` is each row's sub-policy; `chance` and `sign` are (2, rows) uniform draws."""
        for stage in range(2):
            groups = self._groups(stage, images.shape[-1], choice, chance[stage], sign[stage])
            if not groups:
                continue
            members = torch.cat(list(groups.values())).to(images.device)
            sizes = [len(rows) for rows in groups.values()]
            for (name, magnitude), rows in zip(groups, members.split(sizes), strict=True):
                changed = self._apply_image_or_video_transform(
                    images.index_select(0, rows), name, magnitude, self.interpolation, self._fill
                )
                images.index_copy_(0, rows, changed)
        return images

    def _groups(
        self, stage: int, side: int, choice: Tensor, chance: Tensor, sign: Tensor
    ) -> dict[tuple[str, float], Tensor]:
        """Return the rows for each operation and magnitude."""
        drawn, chances, negative = choice.numpy(), chance.numpy(), sign.numpy() <= 0.5
        groups = defaultdict(list)
        for number, policy in enumerate(self._policies):
            name, probability, level = policy[stage]
            magnitudes, signed = self._AUGMENTATION_SPACE[name]
            magnitude = 0.0 if level is None else float(magnitudes(10, side, side)[level])
            (rows,) = ((drawn == number) & (chances < probability)).nonzero()
            turned = negative[rows] & signed
            for value, some in ((magnitude, rows[~turned]), (-magnitude, rows[turned])):
                if len(some):
                    groups[name, value].append(torch.from_numpy(some))
        return {key: torch.cat(parts) for key, parts in groups.items()}
