"""The paper's equations. Probabilities and targets are (rows, classes); the rest are (rows,)."""

import math

import torch
from torch import Tensor
from torch.nn import functional

CONTRASTIVE_TEMPERATURE = 0.05


def sharpen(probabilities: Tensor, temperature: float) -> Tensor:
    """Eq. 4, through logarithms so that a low temperature cannot underflow."""
    return (probabilities.log() / temperature).softmax(1)


def divergence(probabilities: Tensor, given: Tensor) -> Tensor:
    """Eq. 5: the Jensen-Shannon divergence from the given label, in bits."""
    own = probabilities.gather(1, given[:, None])[:, 0]
    return (1 + (own.xlogy(own) - (1 + own) * own.log1p()) / (2 * math.log(2))).clamp(0, 1)


def class_range(divergences: Tensor, given: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    """Eq. 7: the (classes,) least and greatest divergence in each given class."""
    empty = divergences.new_zeros(classes)
    return (
        empty.scatter_reduce(0, given, divergences, "amin", include_self=False),
        empty.scatter_reduce(0, given, divergences, "amax", include_self=False),
    )


def normalise(divergences: Tensor, given: Tensor, classes: int) -> Tensor:
    """Eq. 8. A class with no range, such as one of a single image, gets 0 and keeps its label."""
    least, greatest = class_range(divergences, given, classes)
    return (divergences - least[given]) / (greatest - least)[given].clamp(min=1e-6)


def corrected_labels(weights: Tensor, sharpened: Tensor, given: Tensor) -> Tensor:
    """Eq. 6 and 9, which differ only in the weights (α)."""
    return (weights[:, None] * sharpened).scatter_add(1, given[:, None], 1 - weights[:, None])


def interpolation_weight(normalised: Tensor, decay: float, centre: float) -> Tensor:
    """Eq. 10: α, from β (`decay`) and γ (`centre`)."""
    return (1 - decay) * normalised + centre * decay


def linear_decay(epoch: int, length: int, start: float) -> float:
    """Eq. 11: β, from t (`epoch`), N (`length`) and a (`start`)."""
    return start * (1 - epoch / length) if epoch < length else 0.0


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Eq. 2."""
    return -(targets * logits.float().log_softmax(1)).sum(1).mean()


def negative_entropy(logits: Tensor) -> Tensor:
    """The confidence penalty of Pereyra et al. 2017."""
    return -cross_entropy(logits, logits.float().softmax(1))


def mix(values: Tensor, shares: Tensor) -> Tensor:
    """MixUp (Zhang et al. 2018) of each row with the one before it, in a shuffled batch."""
    values = values.float()
    return values.roll(1, 0).lerp(values, shares.view(-1, *[1] * (values.dim() - 1)))


def contrastive_loss(projections: Tensor) -> Tensor:
    """SimCLR's loss (Chen et al. 2020) on (2 * rows, width): all first views, then all second."""
    with torch.autocast(projections.device.type, enabled=False):
        directions = functional.normalize(projections.float(), dim=1)
        rows = torch.arange(len(directions), device=directions.device)
        similarity = directions @ directions.T / CONTRASTIVE_TEMPERATURE
        similarity = similarity.masked_fill(rows[:, None] == rows, -1e4)
        return functional.cross_entropy(similarity, rows.roll(len(rows) // 2))


def total_loss(logits: Tensor, targets: Tensor, projections: Tensor, weight: float) -> Tensor:
    """Eq. 12, where `weight` is λ."""
    return cross_entropy(logits, targets) + weight * contrastive_loss(projections)
