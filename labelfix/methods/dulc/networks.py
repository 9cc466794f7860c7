"""The three kinds of network: a head on features, a timm backbone, and PreAct ResNet-18."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from labelfix.training.augmentation import Views
from labelfix.training.pixels import Normalise

PREACT = "preact_resnet18"
PROJECTION_WIDTH = 128


@dataclass(frozen=True)
class Architecture:
    """All that is needed to build a network again. A model's `config` holds these fields."""

    input: str
    """features or pixels."""
    width: int
    dimensions: int = 0
    backbone: str = ""
    image_size: int = 0

    @property
    def views(self) -> Views:
        return Views(self.image_size)


class Network(nn.Module):
    """Feature vectors, or images valued from 0 to 255, in; (rows, classes) logits out."""

    def __init__(self, body: nn.Module, dimensions: int, classes: int) -> None:
        super().__init__()
        self.body = body
        self.classifier = nn.Linear(dimensions, classes)
        self.projector = nn.Linear(dimensions, PROJECTION_WIDTH)
        """Serves the contrastive loss only."""

    def forward(self, inputs: Tensor) -> Tensor:
        return self.classifier(self.body(inputs))


def build(
    architecture: Architecture, classes: int, pretrained: bool = False, weights: Path | None = None
) -> Network:
    width = architecture.width
    if architecture.input == "features":
        head = nn.Sequential(nn.Linear(architecture.dimensions, width), nn.ReLU())
        return Network(head, width, classes)
    if architecture.backbone == PREACT:
        body, dimensions = nn.Sequential(Normalise(), *_preact_layers(width)), 8 * width
    else:
        from labelfix.features.backbone import create_backbone

        size = architecture.image_size
        backbone: Any = create_backbone(architecture.backbone, weights, size, pretrained)
        config = backbone.pretrained_cfg
        body = nn.Sequential(Normalise(config["mean"], config["std"]), backbone).eval()
        with torch.no_grad():
            dimensions = body(torch.zeros(1, 3, size, size)).shape[1]
    network: Any = Network(body, dimensions, classes)
    return network.to(memory_format=torch.channels_last)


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
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False) if stride > 1 else None

    def forward(self, inputs: Tensor) -> Tensor:
        active = functional.relu(self.norm1(inputs))
        residual = self.conv2(functional.relu(self.norm2(self.conv1(active))))
        return residual + (inputs if self.shortcut is None else self.shortcut(active))
