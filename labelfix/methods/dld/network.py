"""The two networks of section 4.3, and what they are told about an image."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from labelfix.methods.dld.objective import Denoise
from labelfix.methods.dld.sampler import sample
from labelfix.methods.dld.schedule import direction_share, noise_scale
from labelfix.training.encoders import build_encoder

SOFTNESS = 0.05
"""Caps the trust in y_t near t = 0, where a soft y0 would otherwise be rounded to one class."""


@dataclass(frozen=True)
class Design:
    """All that is needed to build the networks again and sample from them."""

    classes: int
    dimensions: int
    width: int
    sampling_steps: int
    encoder: str | None = None
    """The timm model that is trained on the pixels, if any."""
    encoder_size: int = 0
    direct: bool = False
    """Whether the networks output y_d and ε, as the paper's do."""
    sample_from: str = "zero"
    """y_T: zero, or noise for the paper's y_n + ε."""
    temperature: float = 1.0
    """Calibrates the sampled y0. It is fitted after training."""


class Estimator(nn.Module):
    """Outputs a value for each class: y_d or ε."""

    def __init__(self, inputs: int, width: int, classes: int) -> None:
        super().__init__()
        self.image = nn.Linear(inputs, width)
        self.state = nn.Linear(2 * classes + 2, 2 * width)
        self.head = nn.Sequential(
            nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, classes)
        )
        for parameter in self.state.parameters():
            nn.init.zeros_(parameter)

    def forward(self, image: Tensor, label: Tensor, noise_label: Tensor, time: Tensor) -> Tensor:
        """`image` is the (rows, width) output of `self.image`. The labels are y_t and y_n."""
        share, scale = direction_share(time), noise_scale(time)
        gain, shift = self.state(torch.cat([label, noise_label, share, scale], 1)).chunk(2, 1)
        return self.head(image * (1 + gain) + shift).float()


class LabelEstimator(Estimator):
    """Estimates y0. y_d and ε follow from it exactly, so neither has to fit through `width`."""

    def forward(self, image: Tensor, label: Tensor, noise_label: Tensor, time: Tensor) -> Tensor:
        prior = super().forward(image, label, noise_label, time)
        share, scale = direction_share(time), noise_scale(time)
        # Under Eq. 7 this is each class's log-likelihood of y_t, up to a constant.
        likelihood = (1 - share) * (label - share * noise_label) / (scale.square() + SOFTNESS)
        return (prior + likelihood).softmax(1)


class Diffusion(nn.Module):
    centre: Tensor
    spread: Tensor
    encoder: nn.Module | None

    def __init__(self, design: Design, pretrained: bool = False) -> None:
        super().__init__()
        self.design = design
        self.register_buffer("centre", torch.zeros(design.dimensions))
        self.register_buffer("spread", torch.ones(()))
        self.encoder, extra = None, 0
        if design.encoder:
            body, extra = build_encoder(design.encoder, design.encoder_size, pretrained=pretrained)
            self.encoder = nn.Sequential(body, nn.LayerNorm(extra))
        shape = (design.dimensions + extra, design.width, design.classes)
        kind = Estimator if design.direct else LabelEstimator
        self.direction, self.noise = kind(*shape), kind(*shape)
        """θ1 and θ2"""

    def given(self, features: Tensor, images: Tensor | None, dropout: float = 0.0) -> Denoise:
        """Return the networks for (rows, dimensions) features and (rows, 3, side, side) images."""
        condition = (features.float() - self.centre) / self.spread
        if dropout:
            condition = condition * (torch.rand_like(condition) >= dropout) / (1 - dropout)
        if self.encoder is not None:
            condition = torch.cat([condition, self.encoder(images).float()], 1)
        for_direction, for_noise = self.direction.image(condition), self.noise.image(condition)

        def denoise(label: Tensor, noise_label: Tensor, time: Tensor) -> tuple[Tensor, Tensor]:
            first = self.direction(for_direction, label, noise_label, time)
            second = self.noise(for_noise, label, noise_label, time)
            if self.design.direct:
                return first, second
            mean = second + direction_share(time) * (noise_label - second)
            return noise_label - first, (label - mean) / noise_scale(time)

        return denoise

    def forward(self, features: Tensor, images: Tensor | None = None) -> Tensor:
        """Return (rows, classes) probabilities: the sampled y0. A new image's y_n is zero."""
        design = self.design
        zeros = torch.zeros(len(features), design.classes, device=features.device)
        start = zeros if design.sample_from == "zero" else _own_noise(features, design.classes)
        label = sample(self.given(features, images), start, zeros, design.sampling_steps)
        if not design.direct and design.sample_from == "zero":
            return label.clamp(0, 1)
        # Here y0 need not be a distribution. The softmax ranks the classes where none is above 0.
        shares = label.clamp(min=0) + 1e-6 * label.softmax(1)
        return shares / shares.sum(1, keepdim=True)


def _own_noise(features: Tensor, classes: int) -> Tensor:
    """Seed each row's ε by its features, so that its label never depends on its batch mates."""
    seeds = (zlib.crc32(row.tobytes()) for row in features.float().cpu().numpy())
    draws = [np.random.default_rng(seed).standard_normal(classes, np.float32) for seed in seeds]
    return torch.from_numpy(np.stack(draws)).to(features.device)
