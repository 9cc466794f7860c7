"""Two classifiers on frozen features: kernel ridge regression, and the cosine to each class mean.

A row without kin is left out in closed form. Rows with kin are dealt into folds by family.
"""

from collections.abc import Iterator

import numpy as np
from scipy import linalg, sparse

from labelfix import tuning
from labelfix.evidence.folds import assign_folds
from labelfix.evidence.labels import sample
from labelfix.evidence.source import Source, chunks
from labelfix.evidence.space import FeatureSpace, cholesky

LINEAR_RIDGE = 4.0
"""The straight part of the fit is held this many times tighter than the curved part."""
FAMILY_FOLDS = 8
MOST_BYTES_KEPT = 2**29


def kernel(directions: np.ndarray, landmarks: np.ndarray, sharpness: float) -> np.ndarray:
    """Return the (rows, landmarks) Gaussian kernel between vectors of length one."""
    values = directions @ (landmarks.T * np.float32(sharpness))
    values -= sharpness
    return np.exp(values, out=values)


def basis(
    directions: np.ndarray, landmarks: np.ndarray, typical: np.ndarray, sharpness: float
) -> np.ndarray:
    """Return (rows, 1 + dimensions + landmarks): a constant, the features and their kernel."""
    constant = np.ones((len(directions), 1), np.float32)
    return np.hstack([constant, directions, kernel(directions, landmarks, sharpness) - typical])


class Probe(Source):
    learns, worth = True, (1.0, 1.0)

    def __init__(self, space: FeatureSpace, name: str = "probe") -> None:
        self.space, self.name, labels = space, name, space.labels
        self.sharpness = tuning.KERNEL_SHARPNESS
        self.landmarks = space.directions[sample(labels.trainable, tuning.LANDMARKS, space.seed)]
        among_landmarks = kernel(self.landmarks, self.landmarks, self.sharpness)
        self.typical = among_landmarks.mean(axis=0)
        has_kin = np.bincount(labels.families)[labels.families] > 1
        self.folds = has_kin * (1 + assign_folds(labels, FAMILY_FOLDS, space.seed))
        """Zero for a row without kin."""
        self._kept: dict[int, np.ndarray] = {}

        straight = LINEAR_RIDGE * np.eye(space.directions.shape[1])
        curved = among_landmarks + 0.01 * np.eye(len(self.landmarks))
        penalty = tuning.RIDGE * linalg.block_diag(1e-3, straight, curved)
        grams = {fold: np.zeros_like(penalty) for fold in {0, *np.unique(self.folds).tolist()}}
        for rows, expanded in self._chunks():
            for fold in np.unique(self.folds[rows]).tolist():
                part = expanded[(self.folds[rows] == fold) & labels.trainable[rows]]
                grams[fold] += part.T @ part
        whole = sum(grams.values(), penalty)
        self.inverses = {
            fold: _inverse(whole - gram if fold else whole) for fold, gram in grams.items()
        }
        self.leverage = np.zeros(len(has_kin), np.float32)
        inverse = self.inverses[0].astype(np.float32)
        for rows, expanded in self._chunks():
            self.leverage[rows] = np.einsum("ij,ij->i", expanded @ inverse, expanded)
        self.leverage = np.clip(self.leverage, 0, 0.999) * labels.trainable * ~has_kin

    def scores(self, targets: sparse.csr_array) -> Iterator[np.ndarray]:
        moments = self._moments(targets)
        weights = {f: (self.inverses[f] @ m).astype(np.float32) for f, m in moments.items()}
        straight = slice(1, 1 + self.space.directions.shape[1])
        for rows, expanded in self._chunks():
            folds = self.folds[rows]
            own = targets[rows].toarray()
            own[folds > 0] = 0
            scores = np.empty((2, *own.shape), np.float32)
            for fold in np.unique(folds).tolist():
                some = folds == fold if folds.any() else slice(None)
                scores[0, some] = expanded[some] @ weights[fold]
                sums = moments[fold][straight].astype(np.float32)
                scores[1, some] = _cosines_without(expanded[some, straight], sums, own[some])
            leverage = self.leverage[rows, None]
            scores[0] = (scores[0] - leverage * own) / (1 - leverage)
            yield scores

    def layout(self, rows: np.ndarray, members: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return self.space.layout(rows, members)

    def weights(self, targets: sparse.csr_array) -> np.ndarray:
        """Return the ridge classifier that learns from every row: (basis, classes)."""
        return self.inverses[0] @ self._moments(targets)[0]

    def _moments(self, targets: sparse.csr_array) -> dict[int, np.ndarray]:
        """Return the basis times the targets: over all rows for fold 0, else without the fold."""
        parts = {f: np.zeros((len(i), targets.shape[1])) for f, i in self.inverses.items()}
        for rows, expanded in self._chunks():
            folds = self.folds[rows]
            for fold in np.unique(folds).tolist():
                some = np.flatnonzero(folds == fold) if folds.any() else slice(None)
                parts[fold] += (targets[rows][some].T @ expanded[some]).T
        whole = np.sum(list(parts.values()), axis=0)
        return {fold: whole - part if fold else whole for fold, part in parts.items()}

    def _chunks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield the basis a chunk at a time, keeping as much of it as fits."""
        for rows in chunks(len(self.folds), len(self.space.labels.classes)):
            expanded = self._kept.get(rows.start)
            if expanded is None:
                directions = self.space.directions[rows]
                expanded = basis(directions, self.landmarks, self.typical, self.sharpness)
                if len(self._kept) * expanded.nbytes < MOST_BYTES_KEPT:
                    self._kept[rows.start] = expanded
            yield rows, expanded


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """Invert a positive definite matrix, in a third of the general routine's time."""
    upper = linalg.lapack.dpotri(cholesky(matrix))[0]
    return upper + np.triu(upper, 1).T


def _cosines_without(directions: np.ndarray, sums: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Return each row's cosine to each class's sum, with the row's `own` share taken out of it."""
    products = directions @ sums
    squares = np.square(sums).sum(axis=0) - own * (2 * products - own)
    return (products - own) / np.sqrt(np.maximum(squares, 1e-2))
