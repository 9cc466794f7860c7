"""Asymmetric noise: each class is mistaken for one other."""

from collections.abc import Mapping

import numpy as np


def flip_along(
    true: np.ndarray, targets: Mapping[int, int], rate: float, random: np.random.Generator
) -> np.ndarray:
    """Move exactly `rate` of each mapped class's (rows,) labels to its target."""
    noisy = true.copy()
    shuffled = random.permutation(len(true))
    by_class = shuffled[np.argsort(true[shuffled], kind="stable")]
    ordered = true[by_class]
    for source, target in targets.items():
        start, end = np.searchsorted(ordered, [source, source + 1])
        noisy[by_class[start : start + round(rate * (end - start))]] = target
    return noisy
