"""Predictions that were made elsewhere: by a user's own model, or by a trained method."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from labelfix.evidence.source import Source, chunks
from labelfix.evidence.space import FeatureSpace

LEAST_PROBABILITY = 1e-6


class GivenScores(Source):
    """`logits` returns (some rows, classes). `space` holds features that show the classes' gaps."""

    def __init__(
        self, name: str, logits: Callable[[slice], np.ndarray], space: FeatureSpace | None = None
    ) -> None:
        self.name, self.logits, self.space = name, logits, space

    def scores(self, targets: sparse.csr_array) -> Iterator[np.ndarray]:
        return (self.logits(rows)[None] for rows in chunks(*targets.shape))

    def layout(self, rows: np.ndarray, members: np.ndarray, codes: np.ndarray) -> np.ndarray | None:
        return self.space.layout(rows, members) if self.space else None


class OutOfFold(GivenScores):
    """A trained method's (rows, classes) log-probabilities, each from a network blind to it."""

    def __init__(self, name: str, scores: np.ndarray, space: FeatureSpace | None = None) -> None:
        super().__init__(name, lambda rows: scores[rows].astype(np.float32), space)


class GivenProbabilities(Source):
    """Out-of-sample (rows, classes) probabilities. Classes past the last column get none."""

    name = "probabilities"
    worth = (2.0,)

    def __init__(self, probabilities: np.ndarray) -> None:
        self.probabilities = probabilities

    def scores(self, targets: sparse.csr_array) -> Iterator[np.ndarray]:
        return (self._logits(rows, targets.shape[1])[None] for rows in chunks(*targets.shape))

    def layout(self, rows: np.ndarray, members: np.ndarray, codes: np.ndarray) -> np.ndarray:
        parts = (self._logits(rows[some], len(codes)) for some in chunks(len(rows), len(codes)))
        return np.concatenate([(z - z.mean(axis=1, keepdims=True)) @ codes for z in parts])

    def _logits(self, rows: slice | np.ndarray, classes: int) -> np.ndarray:
        some = np.asarray(self.probabilities[rows], np.float32)
        return np.log(np.pad(some, ((0, 0), (0, classes - some.shape[1]))) + LEAST_PROBABILITY)
