"""Trainable networks from pixels to features: a timm backbone, or PreAct ResNet-18."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

PREACT = "preact_resnet18"
PREACT_WIDTH = 64
"""The published network's first channels."""


def build_encoder(
    name: str,
    size: int,
    width: int = PREACT_WIDTH,
    pretrained: bool = False,
    weights: Path | None = None,
) -> tuple[nn.Module, int]:
    """Return a network for (rows, 3, size, size) values from 0 to 255, and its output's width.

    `width` serves PreAct ResNet-18 alone, and `pretrained` and `weights` timm's models alone.
    """
    body: Any
    if name == PREACT:
        body, dimensions = nn.Sequential(_Normalise(), *_preact_layers(width)), 8 * width
    else:
        from labelfix.features.backbone import create_backbone

        backbone: Any = create_backbone(name, weights, size, pretrained)
        config = backbone.pretrained_cfg
        body = nn.Sequential(_Normalise(config["mean"], config["std"]), backbone).eval()
        with torch.no_grad():
            dimensions = body(torch.zeros(1, 3, size, size)).shape[1]
    return body.to(memory_format=torch.channels_last), dimensions


class _Normalise(nn.Module):
    """A network's first layer: values from 0 to 255 in, standardised channels-last floats out."""

    mean: Tensor
    deviation: Tensor

    def __init__(
        self,
        mean: Sequence[float] = (0.485, 0.456, 0.406),
        deviation: Sequence[float] = (0.229, 0.224, 0.225),
    ) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(deviation).view(3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        images = (images.float() - self.mean) / self.deviation
        return images.contiguous(memory_format=torch.channels_last)


def _preact_layers(width: int) -> list[nn.Module]:
    """He et al. 2016, for small images: a 3 x 3 stem and four stages of two blocks."""
    layers: list[nn.Module] = [nn.Conv2d(3, width, 3, padding=1, bias=False)]
    inputs = width
    for stage in range(4):
        outputs = width * 2**stage
        layers += [_Block(inputs, outputs, 2 if stage else 1), _Block(outputs, outputs, 1)]
        inputs = outputs
    return [*layers, nn.BatchNorm2d(inputs), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.BatchNorm2d(inputs), nn.BatchNorm2d(outputs)
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, bias=False) if stride > 1 else None

    def forward(self, inputs: Tensor) -> Tensor:
        active = functional.relu(self.norm1(inputs))
        residual = self.conv2(functional.relu(self.norm2(self.conv1(active))))
        if self.shortcut is None:
            return residual + inputs
        # Equal to a stride of 2, whose gradient corrupts memory on AVX2 with few channels last.
        return residual + self.shortcut(active[:, :, ::2, ::2])
