"""Two classifiers on frozen features: kernel ridge regression, and the cosine to each class mean.

A row without kin is left out in closed form. Rows with kin are dealt into folds by family.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
from scipy import linalg, sparse

from labelfix import tuning
from labelfix.evidence.folds import assign_folds
from labelfix.evidence.labels import sample
from labelfix.evidence.source import MANY_CLASSES, Source, chunks, entries, products
from labelfix.evidence.space import FeatureSpace, cholesky
from labelfix.features.prefetch import in_threads

LINEAR_RIDGE = 4.0
"""The straight part of the fit is held this many times tighter than the curved part."""
FAMILY_FOLDS = 8
MOST_BYTES_KEPT = 2**29


def kernel(
    directions: np.ndarray, landmarks: np.ndarray, sharpness: float, out: np.ndarray | None = None
) -> np.ndarray:
    """Return the (rows, landmarks) Gaussian kernel between vectors of length one."""
    values = np.matmul(directions * np.float32(sharpness), landmarks.T, out=out)
    values -= sharpness
    return np.exp(values, out=values)


def basis(
    directions: np.ndarray, landmarks: np.ndarray, typical: np.ndarray, sharpness: float
) -> np.ndarray:
    """Return (rows, 1 + dimensions + landmarks): a constant, the features and their kernel."""
    straight = 1 + directions.shape[1]
    expanded = np.empty((len(directions), straight + len(landmarks)), np.float32)
    expanded[:, 0], expanded[:, 1:straight] = 1, directions
    curved = kernel(directions, landmarks, sharpness, out=expanded[:, straight:])
    curved -= typical
    return expanded


class Probe(Source):
    learns, worth = True, (1.0, 1.0)

    def __init__(self, space: FeatureSpace, name: str = "probe") -> None:
        self.space, self.name, labels = space, name, space.labels
        self.sharpness = tuning.KERNEL_SHARPNESS
        self.landmarks = space.compact[sample(labels.trainable, tuning.LANDMARKS, space.seed)]
        among_landmarks = kernel(self.landmarks, self.landmarks, self.sharpness)
        self.typical = among_landmarks.mean(axis=0)
        has_kin = np.bincount(labels.families)[labels.families] > 1
        # No fold may take more than about an eighth of any class.
        given = labels.given[labels.trainable]
        shares = np.bincount(given, has_kin[labels.trainable]) / (np.bincount(given) + 1e-9)
        folds = max(int(np.ceil(FAMILY_FOLDS * shares.max())), 1)
        with_kin = replace(labels, readable=labels.readable & has_kin)
        self.folds = has_kin * (1 + assign_folds(with_kin, folds, space.seed))
        """Zero for a row without kin."""
        self._kept: dict[int, np.ndarray] = {}

        straight = LINEAR_RIDGE * np.eye(space.compact.shape[1])
        curved = among_landmarks + 0.01 * np.eye(len(self.landmarks))
        penalty = tuning.RIDGE * linalg.block_diag(1e-3, straight, curved)
        grams = {fold: np.zeros_like(penalty) for fold in {0, *np.unique(self.folds).tolist()}}
        self._chunks = chunks(len(self.folds), len(labels.classes))
        for rows in self._chunks:  # not in threads, where each would hold Gram matrices of its own
            expanded = self._basis(rows)
            for fold in np.unique(self.folds[rows]).tolist():
                part = expanded[(self.folds[rows] == fold) & labels.trainable[rows]]
                grams[fold] += part.T @ part
        whole = sum(grams.values(), penalty)
        roots = {fold: cholesky(whole - gram if fold else whole) for fold, gram in grams.items()}
        unroot = linalg.lapack.dtrtri(roots[0])[0].astype(np.float32)
        self.inverses = {fold: _inverse(roots.pop(fold)) for fold in grams}
        leverage = np.concatenate(list(self._map(lambda _, points: _squares(points, unroot))))
        self.leverage = np.clip(leverage, 0, 0.999) * labels.trainable * ~has_kin

    def scores(self, targets: sparse.csr_array) -> Iterator[np.ndarray]:
        return self._scores(targets, None)

    def scores_at(self, targets: sparse.csr_array, classes: np.ndarray) -> Iterator[np.ndarray]:
        if targets.shape[1] < MANY_CLASSES:
            return super().scores_at(targets, classes)
        return self._scores(targets, classes)

    def _scores(self, targets: sparse.csr_array, at: np.ndarray | None) -> Iterator[np.ndarray]:
        straight, fits = slice(1, 1 + self.space.compact.shape[1]), {}
        for fold, moments in self._moments(targets):
            sums = np.ascontiguousarray(moments[:, straight])
            fits[fold] = self._solved(fold, moments), sums, np.einsum("ij,ij->i", sums, sums)

        def score(rows: slice, expanded: np.ndarray) -> np.ndarray:
            folds = self.folds[rows]
            own = entries(targets[rows], None if at is None else at[rows])
            own[folds > 0] = 0
            scores = np.empty((2, *own.shape), np.float32)
            for fold in np.unique(folds).tolist():
                some = folds == fold if folds.any() else slice(None)
                weights, sums, squares = fits[fold]
                points, classes = expanded[some], None if at is None else at[rows][some]
                scores[0, some] = products(points, weights, classes)
                along = products(points[:, straight], sums, classes)
                squares = squares if classes is None else squares[classes]
                scores[1, some] = _cosines_without(along, squares, own[some])
            leverage = self.leverage[rows, None]
            scores[0] -= leverage * own
            scores[0] /= 1 - leverage
            return scores

        return self._map(score)

    def layout(self, rows: np.ndarray, members: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return self.space.layout(rows, members)

    def weights(self, targets: sparse.csr_array) -> np.ndarray:
        """Return the ridge classifier that learns from every row: (basis, classes)."""
        return self._solved(*next(self._moments(targets))).T

    def _solved(self, fold: int, moments: np.ndarray) -> np.ndarray:
        """Return (classes, basis) weights. The products cancel too far for float32."""
        parts = np.array_split(moments, 1 + len(moments) // 1024)
        return np.concatenate([(part @ self.inverses[fold]).astype(np.float32) for part in parts])

    def _moments(self, targets: sparse.csr_array) -> Iterator[tuple[int, np.ndarray]]:
        """Yield the targets times the basis: over all rows for fold 0, then without each fold."""
        parts = {
            f: np.zeros((targets.shape[1], len(i)), np.float32) for f, i in self.inverses.items()
        }

        def sums(rows: slice, expanded: np.ndarray) -> list[tuple[int, np.ndarray, np.ndarray]]:
            found, folds, some = [], self.folds[rows], targets[rows]
            for fold in np.unique(folds).tolist():
                taught = sparse.csr_array(some * (folds[:, None] == fold)).T.tocsr()
                taught.eliminate_zeros()
                present = np.flatnonzero(np.diff(taught.indptr))
                found.append((fold, present, taught[present] @ expanded))
            return found

        for fold, present, part in chain.from_iterable(self._map(sums)):
            parts[fold][present] += part
        whole = parts.pop(0)
        for part in parts.values():
            whole += part
        yield 0, whole
        while parts:
            fold, part = parts.popitem()
            yield fold, np.subtract(whole, part, out=part)

    def _map[T](self, work: Callable[[slice, np.ndarray], T]) -> Iterator[T]:
        """Work on each chunk of rows, with its basis."""
        return in_threads(lambda rows: work(rows, self._basis(rows)), self._chunks)

    def _basis(self, rows: slice) -> np.ndarray:
        """Return a chunk's basis, keeping as many as fit."""
        expanded = self._kept.get(rows.start)
        if expanded is None:
            expanded = basis(self.space.compact[rows], self.landmarks, self.typical, self.sharpness)
            if rows.stop * expanded[0].nbytes < MOST_BYTES_KEPT:
                self._kept[rows.start] = expanded
        return expanded


def _inverse(root: np.ndarray) -> np.ndarray:
    """Invert a matrix by its Cholesky root, in a third of the general routine's time."""
    upper = linalg.lapack.dpotri(root)[0]
    return upper + np.triu(upper, 1).T


def _squares(points: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Return each row's squared length in `points @ upper`, skipping most of the zeros."""
    edges = np.linspace(0, len(upper), 7).astype(int).tolist()
    blocks = (points[:, :end] @ upper[:end, start:end] for start, end in pairwise(edges))
    return np.sum([np.einsum("ij,ij->i", block, block) for block in blocks], axis=0)


def _cosines_without(along: np.ndarray, squares: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Return each row's cosine to each class's sum, with the row's `own` share taken out of it.

    `along` holds the products with the sums, and `squares` their squared lengths.
    """
    return (along - own) / np.sqrt(np.maximum(squares - own * (2 * along - own), 1e-2))
