"""Temperature scaling (Guo et al. 2017) of the sampled y0, which is far surer than it is right."""

import numpy as np
from scipy.optimize import minimize_scalar
from torch import Tensor

from labelfix.evidence.given import LEAST_PROBABILITY
from labelfix.issues.judgement import Judgement

COLDEST, HOTTEST = 0.1, 20.0


def tempered(probabilities: Tensor, temperature: float) -> Tensor:
    """Return (rows, classes) probabilities with the same order of classes."""
    if temperature == 1:
        return probabilities
    return ((probabilities + LEAST_PROBABILITY).log() / temperature).softmax(1)


def fit_temperature(
    own: Tensor, out_of_fold: np.ndarray, judgement: Judgement, rows: np.ndarray
) -> float:
    """Return the temperature at which the model is as sure as it will be right on new images.

    `own` is its (rows, classes) probabilities for the training `rows`, and `out_of_fold` the side
    models' scores for them. Those models train for less long, so their accuracy carries over and
    their own temperature does not. No true labels are at hand, and the given ones would blame the
    model for their errors, so the posterior stands in for them.
    """
    posterior = judgement.posterior.take(rows)

    def accuracy(scores: np.ndarray) -> float:
        return float(posterior.weight_of(scores.argmax(axis=1)).mean())

    # Side models can be far too short for a long schedule. Then the frozen sources know better.
    unseen = max(
        accuracy(out_of_fold), float(judgement.separation.per_class[posterior.best].mean())
    )
    expected = min(unseen, accuracy(own.numpy()))

    def gap(log_temperature: float) -> float:
        return abs(float(tempered(own, float(np.exp(log_temperature))).amax(1).mean()) - expected)

    bounds = np.log([COLDEST, HOTTEST])
    found = minimize_scalar(gap, bounds=bounds, method="bounded", options={"xatol": 0.005})
    return round(float(np.exp(found.x)), 3)
