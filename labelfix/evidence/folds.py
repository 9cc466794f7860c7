"""Dividing rows for cross-fitting."""

import numpy as np

from labelfix.evidence.labels import Labels


def assign_folds(labels: Labels, folds: int, seed: int) -> np.ndarray:
    """Return each row's fold. A family stays together, and each class is spread evenly."""
    _, first, family = np.unique(labels.families, return_index=True, return_inverse=True)
    classes = np.where(labels.trainable, labels.given, -1)[first]
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), classes))
    return (np.argsort(order) % folds)[family]
