"""Steps 5 to 7 of Algorithm 1, as a task for the training loop."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from labelfix.methods.dld.network import Diffusion
from labelfix.methods.dld.objective import losses
from labelfix.methods.dld.schedule import TIMESTEPS
from labelfix.methods.precorrection import Targets
from labelfix.methods.top_classes import TopClasses
from labelfix.training.pixels import Pixels
from labelfix.training.task import Task


@dataclass(frozen=True)
class Recipe:
    strong_share: float
    """γ"""
    feature_dropout: float
    noise_label_dropout: float
    """The share of rows whose y_n is zeroed. At 1 nothing directs the diffusion."""


class Examples:
    """Every row's x_ws, y0 and y_n on the device. Labels become dense a batch at a time."""

    def __init__(
        self,
        weak: np.ndarray,
        strong: np.ndarray,
        targets: Targets,
        recipe: Recipe,
        device: torch.device,
    ) -> None:
        def moved(top: TopClasses) -> tuple[Tensor, Tensor]:
            classes = torch.tensor(top.classes, dtype=torch.long, device=device)
            return classes, torch.tensor(top.weights, device=device)

        self.recipe = recipe
        self.features = torch.from_numpy(weak.astype(np.float32)).to(device)
        self.features.lerp_(torch.tensor(strong).to(self.features), recipe.strong_share)
        self.label, self.noise_label = moved(targets.label), moved(targets.noise_label)


def dense(top: tuple[Tensor, Tensor], rows: Tensor, classes: int) -> Tensor:
    names, weights = top
    return weights.new_zeros(len(rows), classes).scatter_add_(1, names[rows], weights[rows])


class DiffusionTask(Task):
    network: Diffusion

    def __init__(
        self, network: Diffusion, examples: Examples, members: np.ndarray, pixels: Pixels | None
    ) -> None:
        """Train on the rows that the mask `members` marks."""
        super().__init__(network, int(members.sum()))
        self.examples, self.pixels = examples, pixels
        self.members = torch.from_numpy(np.flatnonzero(members))
        self.to(examples.features.device)
        features = examples.features[self.members.to(examples.features.device)]
        network.centre.copy_(features.mean(0))
        spread = features.var(0, correction=0).mean().sqrt()
        network.spread.copy_(torch.where(spread > 0, spread, 1))

    def batches(self, rows: Tensor) -> Iterator[tuple[Tensor, Tensor | None]]:
        rows = self.members[rows]
        moved = rows.to(self.examples.features.device)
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
        denoise = self.network.given(examples.features[rows], images, recipe.feature_dropout)
        direction, noise = losses(denoise, label, noise_label, torch.randn_like(label), time)
        return (direction + noise).mean()
