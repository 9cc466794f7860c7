"""Three classifiers that score each row without its own label or its family's.

They are kernel ridge regression, a vote of neighbours, and the cosine to each class mean. A row
without kin is left out in closed form. Rows with kin are dealt into folds by family.
"""

from collections.abc import Iterator

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from labelfix.methods.probe.model import basis, kernel
from labelfix.verdicts.belief import Belief
from labelfix.verdicts.evidence import Evidence
from labelfix.verdicts.folds import assign_folds
from labelfix.verdicts.study import Study

LANDMARKS = 1000
RIDGE = 0.5
LINEAR_RIDGE = 4.0
"""The straight part of the fit is held this many times tighter than the curved part."""
VOTE_FLOOR = 0.01
WORTH = (1.0, 1.0, 0.3)
"""A class mean resists noise best, but is blind to a class with several looks."""
FAMILY_FOLDS = 8
ROWS_PER_CHUNK = 8192
MOST_BYTES_KEPT = 2**29


class Probe:
    def __init__(self, study: Study) -> None:
        self.study, labels = study, study.labels
        self.landmarks = study.directions[study.sample(labels.trainable, LANDMARKS)]
        among_landmarks = kernel(self.landmarks, self.landmarks)
        self.typical = among_landmarks.mean(axis=0)
        self.learns = labels.trainable.astype(np.float32)
        has_kin = np.bincount(labels.families)[labels.families] > 1
        self.folds = has_kin * (1 + assign_folds(labels, FAMILY_FOLDS, study.seed))
        """Zero for a row without kin."""
        self._kept: dict[int, np.ndarray] = {}

        dimensions = study.directions.shape[1]
        curved = among_landmarks + 0.01 * np.eye(len(self.landmarks))
        penalty = RIDGE * linalg.block_diag(1e-3, LINEAR_RIDGE * np.eye(dimensions), curved)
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
        self.leverage = np.minimum(self.leverage, 0.999) * self.learns * ~has_kin

    def scores(self, targets: sparse.csr_array) -> Iterator[np.ndarray]:
        """Learn (rows, classes) `targets`, and yield chunks of (3, rows, classes) scores."""
        targets = self._learnable(targets)
        moments = self._moments(targets)
        weights = {f: (self.inverses[f] @ m).astype(np.float32) for f, m in moments.items()}
        straight = slice(1, 1 + self.study.directions.shape[1])
        for rows, expanded in self._chunks():
            folds = self.folds[rows]
            own = targets[rows].toarray()
            own[folds > 0] = 0
            scores = np.empty((3, *own.shape), np.float32)
            for fold in np.unique(folds).tolist():
                some = folds == fold if folds.any() else slice(None)
                scores[0, some] = expanded[some] @ weights[fold]
                sums = moments[fold][straight].astype(np.float32)
                scores[2, some] = _cosines_without(expanded[some, straight], sums, own[some])
            leverage = self.leverage[rows, None]
            scores[0] = (scores[0] - leverage * own) / (1 - leverage)
            scores[1] = np.log((self.study.graph[rows] @ targets).toarray() + VOTE_FLOOR)
            yield scores

    def tensors(
        self, targets: sparse.csr_array, evidence: Evidence, belief: Belief
    ) -> dict[str, np.ndarray]:
        """Return the ridge classifier, scaled so that its softmax matches the posterior."""
        rows = self.study.sample(self.study.labels.trainable, 20_000)
        scores, posterior = evidence.scores[0, rows], belief.posterior[rows]
        crowd = np.zeros(scores.shape[1], np.float32)
        crowd[-1] = np.log(evidence.stands_for)

        def loss(scale: float) -> float:
            return float(-(posterior * log_softmax(scale * scores + crowd, axis=1)).sum())

        scale = minimize_scalar(loss, bounds=(0.1, 30), method="bounded", options={"xatol": 0.1}).x
        weights = scale * self.inverses[0] @ self._moments(self._learnable(targets))[0]
        return {
            "centre": self.study.centre,
            "landmarks": self.landmarks,
            "typical": self.typical,
            "weights": weights.astype(np.float32),
        }

    def _learnable(self, targets: sparse.csr_array) -> sparse.csr_array:
        return sparse.csr_array(sparse.diags_array(self.learns) @ targets)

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
        for start in range(0, len(self.folds), ROWS_PER_CHUNK):
            rows = slice(start, start + ROWS_PER_CHUNK)
            expanded = self._kept.get(start)
            if expanded is None:
                expanded = basis(self.study.directions[rows], self.landmarks, self.typical)
                if len(self._kept) * expanded.nbytes < MOST_BYTES_KEPT:
                    self._kept[start] = expanded
            yield rows, expanded


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """Invert a positive definite matrix, in a third of the general routine's time."""
    upper = linalg.lapack.dpotri(linalg.cholesky(matrix, check_finite=False))[0]
    return upper + np.triu(upper, 1).T


def _cosines_without(directions: np.ndarray, sums: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Return each row's cosine to each class's sum, with the row's `own` share taken out of it."""
    products = directions @ sums
    squares = np.square(sums).sum(axis=0) - own * (2 * products - own)
    return (products - own) / np.sqrt(np.maximum(squares, 1e-2))
