"""Scoring each row by a network that never saw it, its copies or its group."""

from collections.abc import Callable, Iterable

import numpy as np
from torch import Tensor

from labelfix.errors import InputError
from labelfix.evidence.folds import assign_folds
from labelfix.evidence.given import LEAST_PROBABILITY
from labelfix.evidence.labels import Labels

FitAndPredict = Callable[[int, np.ndarray, np.ndarray], Iterable[Tensor]]
"""Takes a fold's number from 1, a mask of the rows to learn from, and the numbers of the rows to
predict. Yields (some rows, classes) probabilities for those, in order."""


def deal_folds(labels: Labels, count: int, seed: int) -> np.ndarray:
    """Return each row's fold, or refuse before any training."""
    folds = assign_folds(labels, count, seed)
    if labels.trainable.sum() - np.bincount(folds[labels.trainable]).max() < 2:
        raise InputError(
            "Each row is judged by networks that never saw it, its copies or its group, and that "
            "leaves fewer than two rows to learn from. Add images, or use smaller groups."
        )
    return folds


def cross_fit(labels: Labels, folds: np.ndarray, fit_and_predict: FitAndPredict) -> np.ndarray:
    """Return (rows, classes) out-of-fold log-probabilities, in float16 to halve a large table."""
    found = np.empty((len(folds), len(labels.classes)), np.float16)
    for fold in np.unique(folds).tolist():
        rows = np.flatnonzero(folds == fold)
        for some in fit_and_predict(fold + 1, labels.trainable & (folds != fold), rows):
            found[rows[: len(some)]] = (some.float() + LEAST_PROBABILITY).log().cpu().numpy()
            rows = rows[len(some) :]
    return found
