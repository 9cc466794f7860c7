"""Steps 5 to 7 of Algorithm 1, as a task for the training loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from labelfix.methods.dld.network import Diffusion
from labelfix.methods.dld.objective import losses
from labelfix.methods.dld.precorrection import Targets
from labelfix.methods.dld.schedule import TIMESTEPS
from labelfix.training.pixels import Pixels
from labelfix.training.task import Task

ROWS_PER_CHUNK = 4096


@dataclass(frozen=True)
class Recipe:
    strong_share: float
    """γ"""
    feature_dropout: float
    noise_label_dropout: float
    """The share of rows whose y_n is zeroed. At 1 nothing directs the diffusion."""


class Examples:
    """Every row's views, y0 and y_n on the device. They are mixed and made dense by the batch."""

    def __init__(
        self,
        weak: np.ndarray,
        strong: np.ndarray,
        targets: Targets,
        recipe: Recipe,
        device: torch.device,
    ) -> None:
        def moved(*arrays: np.ndarray) -> list[Tensor]:
            return [torch.from_numpy(np.require(a, requirements="W")).to(device) for a in arrays]

        self.recipe, self.device = recipe, device
        self.weak, self.strong = moved(weak, strong)
        self.label = moved(targets.label.classes, targets.label.weights)
        self.noise_label = moved(targets.noise_label.classes, targets.noise_label.weights)

    def features(self, rows: Tensor) -> Tensor:
        """Return x_ws, as (rows, dimensions)."""
        return self.weak[rows].float().lerp(self.strong[rows].float(), self.recipe.strong_share)

    def centre_and_spread(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Return the (dimensions,) mean of x_ws, and one standard deviation for all dimensions."""
        chunks = rows.to(self.device).split(ROWS_PER_CHUNK)
        centre = torch.stack([self.features(some).sum(0) for some in chunks]).sum(0) / len(rows)
        squares = [(self.features(some) - centre).square().mean(1).sum() for some in chunks]
        spread = (torch.stack(squares).sum() / len(rows)).sqrt()
        return centre, torch.where(spread > 0, spread, 1)


def dense(top: Sequence[Tensor], rows: Tensor, classes: int) -> Tensor:
    names, weights = (part[rows] for part in top)
    return weights.new_zeros(len(rows), classes).scatter_add_(1, names.long(), weights)


class DiffusionTask(Task):
    network: Diffusion

    def __init__(
        self, network: Diffusion, examples: Examples, members: np.ndarray, pixels: Pixels | None
    ) -> None:
        """Train on the rows that the mask `members` marks."""
        super().__init__(network, int(members.sum()))
        self.examples, self.pixels = examples, pixels
        self.members = torch.from_numpy(np.flatnonzero(members))
        self.to(examples.device)
        network.centre, network.spread = examples.centre_and_spread(self.members)

    def batches(self, rows: Tensor) -> Iterator[tuple[Tensor, Tensor | None]]:
        rows = self.members[rows]
        moved = rows.to(self.examples.device)
        if self.pixels is None:
            yield from ((batch, None) for batch in moved)
            return
        views = self.pixels.batches(rows.flatten(), rows.shape[1], ["weak", "strong"])
        for batch, (weak, strong) in zip(moved, views, strict=True):
            yield batch, weak.float().lerp(strong.float(), self.examples.recipe.strong_share)

    def forward(self, rows: Tensor, images: Tensor | None) -> Tensor:
        examples, recipe, classes = self.examples, self.examples.recipe, self.network.design.classes
        label = dense(examples.label, rows, classes)
        shown = torch.rand(len(rows), 1, device=rows.device) >= recipe.noise_label_dropout
        noise_label = dense(examples.noise_label, rows, classes) * shown
        time = torch.randint(1, TIMESTEPS + 1, rows.shape, device=rows.device)
        denoise = self.network.given(examples.features(rows), images, recipe.feature_dropout)
        direction, noise = losses(denoise, label, noise_label, torch.randn_like(label), time)
        return (direction + noise).mean()
