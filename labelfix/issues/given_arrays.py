"""Checking the arrays that a user brings: features, and a model's probabilities."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from labelfix.data.dataset import Dataset
from labelfix.data.names import some
from labelfix.errors import InputError
from labelfix.progress import note

MOST_DIMENSIONS = 8192
LARGEST_VALUE = 1e15
"""Sums of squares must fit in float32."""
SUM_TOLERANCE = 0.05
MOST_CLASSES_MATCHED = 2000


def as_array(values: Any) -> np.ndarray:
    """A tensor may be on a GPU, carry gradients, or be of a type that numpy lacks."""
    try:
        if hasattr(values, "detach"):
            values = values.detach().cpu()
            values = values.float() if "bfloat16" in str(values.dtype) else values
        elif hasattr(values, "column_name"):  # a Hugging Face column, which is slow row by row
            values = values[:]
        return np.asarray(values)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Cannot make an array of this {type(values).__name__}: {error}"
        ) from error


def checked_features(vectors: np.ndarray, dataset: Dataset, name: str) -> np.ndarray:
    """Return (rows, dimensions) floats. `name` says where they came from."""
    _require_table(vectors, dataset, name, "dimensions")
    if vectors.shape[1] > MOST_DIMENSIONS:
        raise InputError(
            f"{name} has {vectors.shape[1]:,} dimensions and the limit is {MOST_DIMENSIONS:,}. "
            "Pool the features, or reduce them with PCA."
        )
    _require_finite(vectors, dataset, name)
    return vectors if vectors.dtype in (np.float16, np.float32) else vectors.astype(np.float32)


def checked_probabilities(values: np.ndarray, dataset: Dataset, name: str) -> np.ndarray:
    """Return (rows, classes), with the columns in the order of the dataset's classes."""
    classes = dataset.classes
    _require_table(values, dataset, name, "classes")
    if values.shape[1] != len(classes):
        raise InputError(
            f"{name} has {values.shape[1]:,} columns and the labels have {len(classes):,} classes. "
            f"It needs one for each class, in sorted order: {some(classes)}."
        )
    _require_finite(values, dataset, name)
    off = (values.min(axis=1) < 0) | (np.abs(values.sum(axis=1, dtype=float) - 1) > SUM_TOLERANCE)
    if off.any():
        raise InputError(
            f"{name}, row {off.argmax() + 1}: these are not probabilities that sum to one. "
            "If they are logits, apply a softmax."
        )
    columns = _columns(values.argmax(axis=1), dataset, name)
    return values if (np.diff(columns) == 1).all() else values[:, columns]


def _columns(best: np.ndarray, dataset: Dataset, name: str) -> np.ndarray:
    """Return each class's column. Sorting puts "10" before or after "2", so ask the labels."""
    classes = dataset.classes
    index = {label: number for number, label in enumerate(classes)}
    given = np.array([index.get(label, -1) for label in dataset.labels])
    best, given = best[given >= 0], given[given >= 0]
    orders = [np.arange(len(classes)), np.argsort(np.argsort(np.array(classes)))]
    columns = max(orders, key=lambda order: int((order[given] == best).sum()))
    agreed = int((columns[given] == best).sum())
    if agreed == len(given):
        note(f"{name} agrees with every label. Predictions of training rows hide their errors.")
    if len(classes) <= MOST_CLASSES_MATCHED:
        counts = np.zeros((len(classes), len(classes)), int)
        np.add.at(counts, (given, best), 1)
        matched = linear_sum_assignment(counts, maximize=True)[1]
        # Out-of-sample predictions follow the labels that they learnt, even swapped ones.
        gain = counts[np.arange(len(classes)), matched] - counts[np.arange(len(classes)), columns]
        if gain.sum() > 0 and (gain > np.maximum(0.6 * counts.sum(axis=1), 10)).sum() >= 2:
            moved = [classes[c] for c in np.argsort(-gain)[:2]]
            raise InputError(
                f"The columns of {name} seem to be in another order: those of {some(moved)} do not "
                f"follow the labels. Put them in sorted order: {some(classes)}."
            )
    return columns


def _require_table(values: np.ndarray, dataset: Dataset, name: str, columns: str) -> None:
    if values.ndim != 2 or not values.shape[1] or values.dtype.kind not in "fiu":
        raise InputError(
            f"{name} holds {values.dtype} values of shape {values.shape}. "
            f"It must be a (rows, {columns}) array of numbers."
        )
    if len(values) != len(dataset):
        raise InputError(
            f"{name} has {len(values):,} rows and {dataset.source} has {len(dataset):,}. "
            "It needs one for each row, in the same order."
        )


def _require_finite(values: np.ndarray, dataset: Dataset, name: str) -> None:
    extremes = np.maximum(values.max(axis=1).astype(float), -values.min(axis=1).astype(float))
    if len(bad := np.flatnonzero(~(extremes < LARGEST_VALUE))):
        raise InputError(
            f'{name}, row {bad[0] + 1} ("{dataset.paths[bad[0]]}"): NaN or infinity, as in '
            f"{len(bad):,} rows in all. Compute them again, or leave those rows out everywhere."
        )
