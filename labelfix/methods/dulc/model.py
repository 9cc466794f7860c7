"""A trained DULC network as a stored model, and predictions from one."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch

from labelfix.errors import InputError
from labelfix.features.vectors import Extractor
from labelfix.methods.dulc.networks import Architecture, Network, build
from labelfix.methods.dulc.sources import Source, Vectors, outputs
from labelfix.methods.model import Model
from labelfix.training.pixels import Pixels

CENTRE = "centre"


def to_model(
    network: torch.nn.Module,
    architecture: Architecture,
    classes: list[str],
    extractor: Extractor | None = None,
    centre: np.ndarray | None = None,
) -> Model:
    """A head also carries the `extractor` and the mean (`centre`) of its features."""
    tensors = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    tensors |= {} if centre is None else {CENTRE: centre}
    return Model("dulc", classes, extractor, asdict(architecture), tensors)


def probabilities(model: Model, vectors: np.ndarray, device: torch.device) -> np.ndarray:
    """Return a head's (rows, classes) probabilities for (rows, dimensions) features."""
    network, _ = _load(model)
    return _run(network, Vectors(vectors, model.tensors[CENTRE], device))


def image_probabilities(
    model: Model, files: Sequence[str], device: torch.device
) -> tuple[np.ndarray, dict[int, str]]:
    """Return a pixel model's (rows, classes) probabilities, and why any row was unreadable."""
    network, architecture = _load(model)
    pixels = Pixels(files, architecture.views, device)
    return _run(network, pixels), pixels.unreadable


def _load(model: Model) -> tuple[Network, Architecture]:
    try:
        architecture = Architecture(**model.config)
        network = build(architecture, len(model.classes))
        weights = {k: torch.tensor(v) for k, v in model.tensors.items() if k != CENTRE}
        network.load_state_dict(weights)
    except (TypeError, RuntimeError) as error:
        raise InputError("The run's model does not fit its description. Train again.") from error
    return network.eval(), architecture


def _run(network: Network, source: Source) -> np.ndarray:
    return outputs(network.to(source.device), source).softmax(1).cpu().numpy()
