"""The classifier, on a small head for features or on an encoder of pixels."""

from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn

from labelfix.training.augmentation import Views
from labelfix.training.encoders import build_encoder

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
    name, size = architecture.backbone, architecture.image_size
    body, dimensions = build_encoder(name, size, width, pretrained, weights)
    return Network(body, dimensions, classes)
