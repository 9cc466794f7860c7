"""The vote of each row's nearest neighbours."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from labelfix.evidence.source import Source, chunks, entries
from labelfix.evidence.space import FeatureSpace
from labelfix.features.prefetch import in_threads

SMOOTHING = 0.01


class NeighbourVote(Source):
    learns = True

    def __init__(self, space: FeatureSpace, name: str = "vote") -> None:
        self.space, self.name = space, name

    def scores(self, targets: sparse.csr_array) -> Iterator[np.ndarray]:
        return self._scores(targets, None)

    def scores_at(self, targets: sparse.csr_array, classes: np.ndarray) -> Iterator[np.ndarray]:
        return self._scores(targets, classes)

    def _scores(self, targets: sparse.csr_array, at: np.ndarray | None) -> Iterator[np.ndarray]:
        graph = self.space.graph

        def score(rows: slice) -> np.ndarray:
            votes = entries(graph[rows] @ targets, None if at is None else at[rows])
            return np.log(votes + SMOOTHING)[None]

        return in_threads(score, chunks(*targets.shape))

    def layout(self, rows: np.ndarray, members: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return self.space.layout(rows, members)
