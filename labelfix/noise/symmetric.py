"""Symmetric noise: a flipped label is as likely to land on one class as on another."""

import numpy as np


def flip_uniformly(
    true: np.ndarray, classes: int, rate: float, include_true: bool, random: np.random.Generator
) -> np.ndarray:
    """Redraw exactly `rate` of the (rows,) labels.

    With `include_true` a redrawn label may come out as it was, so that "90%" on ten classes
    leaves about 81% wrong. That is the convention of DivideMix and DULC.
    """
    chosen = random.permutation(len(true))[: round(rate * len(true))]
    noisy = true.copy()
    steps = random.integers(0 if include_true else 1, classes, len(chosen))
    noisy[chosen] = (true[chosen] + steps) % classes
    return noisy
