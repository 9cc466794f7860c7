"""Distributions over many classes, kept as each row's heaviest few."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelfix.inference.candidates import MOST_CANDIDATES


@dataclass(frozen=True)
class TopClasses:
    classes: np.ndarray
    """(rows, k) class indices."""
    weights: np.ndarray
    """(rows, k). A row sums to at most one."""

    @classmethod
    def of(cls, weights: np.ndarray, classes: np.ndarray) -> "TopClasses":
        """Keep the heaviest of (rows, n) `weights`, which belong to (rows, n) `classes`."""
        width = min(weights.shape[1], MOST_CANDIDATES)
        kept = np.sort(np.argpartition(-weights, width - 1, axis=1)[:, :width], axis=1)
        names = np.take_along_axis(classes, kept, axis=1)
        heaviest = normalised(np.take_along_axis(weights, kept, axis=1))
        return cls(names.astype(np.int32), heaviest.astype(np.float32))

    @classmethod
    def one_hot(cls, labels: np.ndarray, width: int) -> "TopClasses":
        """Put all of each row's weight on its label. A label of -1 gives zeros."""
        classes = np.zeros((len(labels), width), np.int32)
        weights = np.zeros((len(labels), width), np.float32)
        classes[:, 0], weights[:, 0] = np.maximum(labels, 0), labels >= 0
        return cls(classes, weights)

    @classmethod
    def joined(cls, parts: Sequence["TopClasses"]) -> "TopClasses":
        return cls(np.vstack([p.classes for p in parts]), np.vstack([p.weights for p in parts]))

    @property
    def best(self) -> np.ndarray:
        """(rows,): the heaviest class, or -1 where a row is all zeros."""
        heaviest = self.classes[np.arange(len(self.classes)), self.weights.argmax(axis=1)]
        return np.where(self.weights.any(axis=1), heaviest, -1)

    def take(self, rows: np.ndarray) -> "TopClasses":
        return TopClasses(self.classes[rows], self.weights[rows])

    def weight_of(self, classes: np.ndarray) -> np.ndarray:
        """Return each row's weight on its one of (rows,) `classes`."""
        return np.asarray((self.weights * (self.classes == classes[:, None])).sum(axis=1))

    def with_rows(self, rows: np.ndarray, other: "TopClasses") -> "TopClasses":
        """Take the rows that the mask `rows` marks from `other`."""
        return TopClasses(
            np.where(rows[:, None], other.classes, self.classes),
            np.where(rows[:, None], other.weights, self.weights),
        )


def normalised(weights: np.ndarray) -> np.ndarray:
    """Scale each row to sum to one. Rows of zeros stay so."""
    totals = weights.sum(axis=1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)
