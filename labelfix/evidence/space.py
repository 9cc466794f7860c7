"""One model's features, prepared for the sources that learn from them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from labelfix import tuning
from labelfix.evidence.labels import Labels, sample
from labelfix.evidence.source import chunks
from labelfix.features.neighbours import Neighbours, nearest, unit

NEIGHBOURS, MOST_NEIGHBOURS_LOST = 50, 20
MOST_OF_A_FAMILY = 200
"""Each of a family's rows must search past all the others, so a huge one is thinned."""
EMBEDDING_DIMENSIONS, EMBEDDING_ROWS = 128, 4000
LAYOUT_RIDGE = 10.0
ROUNDING = 1e-4
"""Sums in float32 can leave a Gram matrix of low rank this far short of positive, relatively."""


@dataclass(frozen=True)
class FeatureSpace:
    vectors: np.ndarray
    """(rows, dimensions)"""
    labels: Labels
    device: str = "cpu"
    seed: int = 0
    searched: Neighbours | None = None
    """The neighbours from before all families were known, so that few need a second search."""
    _whitened: dict[bytes, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def centre(self) -> np.ndarray:
        keep = self.labels.trainable[:, None]
        return self.vectors.mean(axis=0, dtype=float, where=keep).astype(np.float32)

    @cached_property
    def directions(self) -> np.ndarray:
        """(rows, dimensions): the features, centred and of length one."""
        directions = np.empty(self.vectors.shape, np.float32)
        for some in chunks(len(directions), len(self.centre)):
            directions[some] = unit(self.vectors[some] - self.centre)
        return directions

    @cached_property
    def axes(self) -> np.ndarray | None:
        """(dimensions, rows): where rows are fewer than dimensions, a basis of what they span."""
        rows, dimensions = self.directions.shape
        return linalg.qr(self.directions.T, mode="economic")[0] if rows < dimensions else None

    @cached_property
    def compact(self) -> np.ndarray:
        """The directions along the `axes`. No product between rows changes, so no fit does."""
        return self.directions if self.axes is None else self.directions @ self.axes

    @cached_property
    def embedding(self) -> np.ndarray:
        """(rows, at most 128) float16: the leading principal components, of length one.

        They come from a randomised range finder (Halko, Martinsson and Tropp 2011).
        """
        some = self.directions[sample(self.labels.trainable, EMBEDDING_ROWS, 0)]
        shape = (some.shape[1], min(EMBEDDING_DIMENSIONS, *some.shape))
        basis = np.random.default_rng(0).standard_normal(shape, np.float32)
        for _ in range(3):
            basis = np.linalg.qr(some.T @ (some @ basis))[0]
        basis = basis @ np.linalg.svd(some @ basis, full_matrices=False)[2].T
        parts = chunks(len(self.directions), len(basis))
        return np.concatenate([unit(self.directions[c] @ basis).astype(np.float16) for c in parts])

    @cached_property
    def rank(self) -> int:
        """How many of the `embedding`'s components vary at all."""
        variances = self.embedding[:: 1 + len(self.vectors) // EMBEDDING_ROWS].var(
            axis=0, dtype="f"
        )
        return max(int((variances > ROUNDING * variances.sum()).sum()), 1)

    @cached_property
    def neighbours(self) -> Neighbours:
        """Each row's nearest training rows, outside its own family."""
        if not (found := self.searched):
            return self._search(None)
        families = self.labels.families
        kin = (families[found.rows] == families[:, None]) & (found.rows >= 0)
        if not kin.any():
            return found
        again, order = (
            kin.sum(axis=1) > MOST_NEIGHBOURS_LOST,
            np.argsort(kin, axis=1, kind="stable"),
        )
        rows = np.take_along_axis(np.where(kin, -1, found.rows), order, 1)
        distances = np.take_along_axis(np.where(kin, np.inf, found.distances), order, 1)
        if again.any():
            anew = self._search(again)
            rows[again], distances[again] = anew.rows[again], anew.distances[again]
        return Neighbours(rows, distances)

    def _search(self, only: np.ndarray | None) -> Neighbours:
        families, trainable = self.labels.families, self.labels.trainable
        among = trainable & (_places(families, trainable) < MOST_OF_A_FAMILY)
        return nearest(
            self.directions,
            NEIGHBOURS,
            among=among,
            families=families,
            only=only,
            device=self.device,
        )

    @cached_property
    def graph(self) -> sparse.csr_array:
        """(rows, rows): the weight of each neighbour's vote. A row's weights sum to one."""
        found, distances = self.neighbours.rows, self.neighbours.distances
        weights = np.exp(-np.float32(tuning.VOTE_SHARPNESS) * distances)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
        starts = np.arange(0, found.size + 1, NEIGHBOURS, dtype=np.int32)
        content = (weights.ravel(), np.maximum(found, 0).ravel(), starts)
        return sparse.csr_array(content, (len(found), len(found)))

    def layout(self, rows: np.ndarray, members: np.ndarray) -> np.ndarray:
        """Return the rows along the directions that part the (rows, directions) `members`.

        This is ridge regression. Left out of its own fit, a row cannot be pulled towards its class.
        """
        if (key := rows.tobytes()) not in self._whitened:
            points = np.asarray(self.vectors[rows] - self.centre, np.float32)
            points = points if self.axes is None else points @ self.axes
            length = np.sqrt(np.einsum("ij,ij->", points, points, dtype=float) / len(points))
            points /= np.float32(length + 1e-30)
            root = cholesky(points.T @ points + LAYOUT_RIDGE * np.eye(points.shape[1]))
            whitened = linalg.solve_triangular(root.astype(np.float32), points.T, trans="T").T
            self._whitened.clear()
            self._whitened[key] = whitened
        whitened, members = self._whitened[key], members - members.mean(axis=0)
        leverage = np.einsum("ij,ij->i", whitened, whitened)[:, None]
        return (whitened @ (whitened.T @ members) - leverage * members) / (1 - leverage)


def _places(families: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Return each row's place in its family, in a random order that starts with those `among`."""
    order = np.lexsort((np.random.default_rng(0).random(len(among)), ~among, families))
    places = np.empty(len(order), int)
    places[order] = np.arange(len(order)) - np.searchsorted(families[order], families[order])
    return places


def cholesky(gram: np.ndarray) -> np.ndarray:
    """Return the upper root of a Gram matrix that was summed in float32, whatever its rank."""
    slack = ROUNDING * np.trace(gram) / len(gram)
    return linalg.cholesky(gram + slack * np.eye(len(gram)), check_finite=False)
