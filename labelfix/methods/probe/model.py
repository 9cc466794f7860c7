"""The probe as a classifier for new images."""

import numpy as np

from labelfix.features.neighbours import unit
from labelfix.runs.models import Model


def probabilities(model: Model, vectors: np.ndarray) -> np.ndarray:
    """Return (rows, classes) probabilities."""
    logits = unit(vectors - model.tensors["centre"]) @ model.tensors["weights"]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
