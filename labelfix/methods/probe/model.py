"""The probe's basis, and the probe as a classifier for new images."""

import numpy as np
from scipy.special import softmax

from labelfix.features.neighbours import unit
from labelfix.methods.model import Model

KERNEL_SHARPNESS = 2.0


def kernel(directions: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Return the (rows, landmarks) Gaussian kernel between vectors of length one."""
    values = directions @ (landmarks.T * np.float32(KERNEL_SHARPNESS))
    values -= KERNEL_SHARPNESS
    return np.exp(values, out=values)


def basis(directions: np.ndarray, landmarks: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Return (rows, 1 + dimensions + landmarks): a constant, the features and their kernel."""
    constant = np.ones((len(directions), 1), np.float32)
    return np.hstack([constant, directions, kernel(directions, landmarks) - typical])


def probabilities(model: Model, vectors: np.ndarray) -> np.ndarray:
    """Return (rows, classes) probabilities."""
    tensors = model.tensors
    expanded = basis(unit(vectors - tensors["centre"]), tensors["landmarks"], tensors["typical"])
    return softmax(expanded @ tensors["weights"], axis=1)
