"""A trained diffusion model: storing it, and labelling images with it."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import repeat

import numpy as np
import torch
from torch import Tensor

from labelfix.errors import InputError
from labelfix.features.vectors import Extractor
from labelfix.methods.dld.calibration import tempered
from labelfix.methods.dld.network import Design, Diffusion
from labelfix.methods.model import Model
from labelfix.training.augmentation import Views
from labelfix.training.pixels import Pixels

ROWS_PER_BATCH, IMAGES_PER_BATCH = 2048, 128


def to_model(network: Diffusion, classes: list[str], extractor: Extractor | None) -> Model:
    tensors = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    return Model("dld", classes, extractor, asdict(network.design), tensors)


def from_model(model: Model) -> Diffusion:
    try:
        network = Diffusion(Design(**model.config))
        network.load_state_dict({name: torch.tensor(v) for name, v in model.tensors.items()})
    except (TypeError, RuntimeError) as error:
        raise InputError("The run's model does not fit its description. Train again.") from error
    return network.eval()


def read_pixels(design: Design, files: list[str], device: torch.device) -> Pixels | None:
    """Return the images, if the design has an encoder to see them."""
    return Pixels(files, Views(design.encoder_size), device) if design.encoder else None


@torch.no_grad()
def probabilities(
    network: Diffusion,
    vectors: np.ndarray,
    pixels: Pixels | None = None,
    rows: np.ndarray | None = None,
) -> Iterator[Tensor]:
    """Yield (some rows, classes) probabilities on the network's device, for `rows` or for all."""
    size = ROWS_PER_BATCH if pixels is None else IMAGES_PER_BATCH
    rows = np.arange(len(vectors)) if rows is None else rows
    views = (
        repeat([None]) if pixels is None else pixels.batches(torch.tensor(rows), size, ["plain"])
    )
    for start, (images,) in zip(range(0, len(rows), size), views, strict=False):
        features = torch.tensor(vectors[rows[start : start + size]], device=network.centre.device)
        yield tempered(network(features, images), network.design.temperature)
