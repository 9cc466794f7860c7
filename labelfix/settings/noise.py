"""Settings of inject-noise."""

from dataclasses import MISSING, dataclass
from typing import Literal

from labelfix.settings.common import DATA_HELP, BackboneSettings, TableSettings
from labelfix.settings.fields import Location, argument, option


@dataclass(frozen=True)
class InjectNoiseSettings(BackboneSettings, TableSettings):
    data: Location = argument(DATA_HELP)
    kind: Literal["symmetric", "asymmetric", "instance"] = option(
        MISSING, "Flip to any class, along a class map, or to the class an image resembles."
    )
    rate: float = option(MISSING, "The share of training labels to flip.", least=0, most=1)
    out: Location = option(MISSING, "The CSV to write.")
    seed: int = option(0, "Seeds every random choice.", least=0, most=2**32 - 1)
    include_true_class: bool = option(
        False, "symmetric: draw from all classes, the true one too, as the DULC paper does."
    )
    class_map: str | None = option(
        None, "asymmetric: next (the default), cifar10, cifar100, or a CSV of from,to rows."
    )
    features: Location | None = option(
        None, "instance: embeddings to use, as a .npy array with one row for each image."
    )
