"""What a reviewer's answers say about the rows that are left."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit

from labelfix.evidence.labels import one_hot
from labelfix.features.neighbours import unit

CLASS_VARIANCE, LABEL_VARIANCE = 5.0, 5.0
"""Of the prior on u and v. More learns faster, and is misled more by a few odd answers."""
PAIR_VARIANCE, LEVEL_VARIANCE, SLOPE_VARIANCE = 0.5, 0.3, 0.05
SUREST = 6.0
"""Log-odds past this add nothing to the slope's term."""
MOST_ANSWERS = 5000
ROWS_PER_CHUNK = 16_384


@dataclass(frozen=True)
class Learner:
    """Logistic regression on "was the label wrong?", with the run's log-odds z as its offset:

        z + x · (u[rival] - u[given] + v[given]) + b[given, rival] + level + slope · z

    u moves each class's boundary, so that an answer teaches both classes, and v finds the kinds
    of image on which one label fails. Each array is (rows,), but for the `embedding`.
    """

    prior: np.ndarray
    given: np.ndarray
    rival: np.ndarray
    embedding: np.ndarray | None

    def probabilities(self, rows: np.ndarray, wrong: np.ndarray) -> np.ndarray:
        """Return every row's error probability, given which of the answered `rows` were `wrong`."""
        if not len(rows):
            return self.prior
        rows, wrong = rows[-MOST_ANSWERS:], wrong[-MOST_ANSWERS:]
        used = np.unique([self.given[rows], self.rival[rows]])
        by_class, by_rest = self._designs(rows, used)
        points, offset = self._points[rows], self._odds[rows]
        cut = by_class.shape[1] * points.shape[1]

        def unpacked(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return weights[:cut].reshape(by_class.shape[1], -1).astype(np.float32), weights[cut:]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            odds = offset + _shift(points, by_class, by_rest, *unpacked(weights))
            misses = expit(odds) - wrong
            slopes = np.append(by_class.T @ (points * misses[:, None]), by_rest.T @ misses)
            value = (np.logaddexp(0, odds) - wrong * odds).sum() + np.square(weights).sum() / 2
            return value, slopes + weights

        start = np.zeros(cut + by_rest.shape[1])
        options = {"maxiter": 30, "maxcor": 5, "ftol": 1e-5}
        weights = unpacked(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
        shifts = [
            _shift(self._points[some], *self._designs(some, used), *weights)
            for first in range(0, len(self.prior), ROWS_PER_CHUNK)
            for some in [slice(first, first + ROWS_PER_CHUNK)]
        ]
        return np.asarray(expit(self._odds + np.concatenate(shifts)))

    def _designs(
        self, rows: np.ndarray | slice, used: np.ndarray
    ) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Return which of u and v each row takes, and its other terms, scaled to unit priors."""
        places = np.full(max(self.given.max(), self.rival.max()) + 1, -1)
        places[used] = np.arange(len(used))
        given, rival = (one_hot(places[of[rows]], len(used)) for of in (self.given, self.rival))
        by_class = [CLASS_VARIANCE**0.5 * (rival - given), LABEL_VARIANCE**0.5 * given]
        odds = np.clip(self._odds[rows], -SUREST, SUREST)
        shared = np.c_[np.full(len(odds), LEVEL_VARIANCE**0.5), SLOPE_VARIANCE**0.5 * odds]
        pairs = PAIR_VARIANCE**0.5 * one_hot(self._pairs[rows], self._pairs.max() + 1)
        by_rest = [pairs, sparse.csr_array(shared)]
        return sparse.hstack(by_class, format="csr"), sparse.hstack(by_rest, format="csr")

    @cached_property
    def _odds(self) -> np.ndarray:
        return np.asarray(logit(np.clip(self.prior, 1e-15, 1 - 1e-15)))

    @cached_property
    def _pairs(self) -> np.ndarray:
        return np.unique(self.given * (self.rival.max() + 1) + self.rival, return_inverse=True)[1]

    @cached_property
    def _points(self) -> np.ndarray:
        """Half whitened, since the leading directions are the classes, which the run has used."""
        if self.embedding is None:
            return np.full((len(self.prior), 1), 0.3, np.float32)
        spread = self.embedding[:: 1 + len(self.prior) // 5000].std(axis=0, dtype=np.float32)
        return unit(self.embedding / np.sqrt(np.maximum(spread, 1)))


def _shift(
    points: np.ndarray,
    by_class: sparse.csr_array,
    by_rest: sparse.csr_array,
    directions: np.ndarray,
    rest: np.ndarray,
) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->i", points, by_class @ directions) + by_rest @ rest)
