"""Temperature scaling (Guo et al. 2017) of the sampled y0, which is far surer than it is right."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from torch import Tensor

from labelfix.evidence.given import LEAST_PROBABILITY

COLDEST, HOTTEST = 0.1, 20.0


def tempered(probabilities: Tensor, temperature: float) -> Tensor:
    """Return (rows, classes) probabilities with the same order of classes."""
    if temperature == 1:
        return probabilities
    return ((probabilities + LEAST_PROBABILITY).log() / temperature).softmax(1)


def fit_temperature(logits: np.ndarray, candidates: np.ndarray, posterior: np.ndarray) -> float:
    """Return the temperature at which (rows, classes) out-of-fold `logits` fit the posterior best.

    No true labels are at hand, and the given ones would blame the model for their errors. So the
    (rows, k) `posterior` of the `candidates` stands in for them.
    """
    logits = logits.astype(np.float32)

    def loss(log_temperature: float) -> float:
        scaled = log_softmax(logits / np.float32(np.exp(log_temperature)), axis=1)
        return float(-(posterior * np.take_along_axis(scaled, candidates, axis=1)).sum())

    bounds = np.log([COLDEST, HOTTEST])
    found = minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": 0.005})
    return round(float(np.exp(found.x)), 3)
