"""Approximate search in many rows: queries that share a cell share their candidates too.

An inverted file scans its lists query by query. Here a cell's queries take one matrix product.
"""

from concurrent.futures import ThreadPoolExecutor
from math import isqrt

import faiss
import numpy as np

from labelfix.features.devices import cores
from labelfix.features.prefetch import ONE_BLAS_THREAD

ROWS_PER_CELL = 200
"""At least. Finding each row's cell would grow with the square of the rows, so cells grow too."""
VOTES = 8
"""A query votes for this many of its nearest cells, the nearer the more."""
CANDIDATES = 5000
"""More finds more of the exact neighbours, and costs in proportion."""
QUERIES_AT_ONCE = 512


class Cells:
    def __init__(self, base: np.ndarray) -> None:
        rows, dimensions = base.shape
        options = {"niter": 6, "max_points_per_centroid": 24, "min_points_per_centroid": 1}
        cells = max(min(rows // ROWS_PER_CELL, 2 * isqrt(rows)), 1)
        clustering = faiss.Kmeans(dimensions, cells, **options)
        clustering.train(base)
        self.base, self.centres = base, np.asarray(clustering.centroids)
        self.lengths = np.einsum("ij,ij->i", base, base)
        self.members = _grouped(faiss.knn(base, self.centres, 1)[1][:, 0], len(self.centres))
        self.sizes = np.array(list(map(len, self.members)))

    def search(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return squared distances and positions in the base, with -1 where there are too few."""
        near = faiss.knn(queries, self.centres, min(VOTES, len(self.centres)))[1]
        squares, positions = (
            np.empty((len(queries), k), np.float32),
            np.empty((len(queries), k), int),
        )
        weights = 1 / np.arange(1, near.shape[1] + 1) ** 2

        def search_cell(some: np.ndarray) -> None:
            votes = np.bincount(near[some].ravel(), np.tile(weights, len(some)), len(self.centres))
            cells = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)]
            enough = np.searchsorted(np.cumsum(self.sizes[cells]), CANDIDATES) + 1
            # The cut keeps a huge cell of nearly equal rows from costing its square.
            rows = np.concatenate([self.members[c] for c in cells[:enough]])[: 2 * CANDIDATES]
            squares[some], found = _exact(queries[some], self.base[rows], self.lengths[rows], k)
            positions[some] = np.where(found >= 0, rows[found], -1)

        # Cells are too small to share out, and faiss's threads would spin against those of BLAS.
        pool = ThreadPoolExecutor(cores(), initializer=faiss.omp_set_num_threads, initargs=(1,))
        with ONE_BLAS_THREAD, pool:
            groups = _grouped(near[:, 0], len(self.centres))
            list(pool.map(search_cell, [group for group in groups if len(group)]))
        return squares, positions


def _exact(
    queries: np.ndarray, base: np.ndarray, lengths: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """As faiss.knn, which takes no matrix product for so few queries."""
    squares, found = np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64)
    for start in range(0, len(queries), QUERIES_AT_ONCE):
        some = queries[start : start + QUERIES_AT_ONCE]
        distances = (-2 * some) @ base.T
        distances += lengths
        heap = faiss.ResultHeap(len(some), k)
        heap.add_result_subset(np.arange(len(some)), distances, np.arange(len(base)))
        heap.finalize()
        rows = slice(start, start + len(some))
        squares[rows], found[rows] = heap.D + np.square(some).sum(axis=1, keepdims=True), heap.I
    return squares, found


def _grouped(cells: np.ndarray, count: int) -> list[np.ndarray]:
    """Return the positions that fall in each cell."""
    order = np.argsort(cells, kind="stable")
    return np.split(order, np.cumsum(np.bincount(cells, minlength=count))[:-1])
