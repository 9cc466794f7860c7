"""What is known about a dataset before any method runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from labelfix.data.dataset import Dataset
from labelfix.features.neighbours import Neighbours, nearest, unit
from labelfix.features.vectors import Features
from labelfix.verdicts.decisions import Decisions
from labelfix.verdicts.labels import Labels

NEIGHBOURS = 50
VOTE_SHARPNESS = 18.0
"""A neighbour whose cosine is 0.1 lower counts six times less."""


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    features: Features | None
    labels: Labels
    decisions: Decisions
    unreadable: Mapping[int, str]
    copies: np.ndarray
    """(rows,): the first row that shows the same picture."""
    original: np.ndarray
    """(rows,): the dataset's own label as a class index, before any decision, or -1."""
    device: str
    seed: int

    def sample(self, among: np.ndarray, most: int) -> np.ndarray:
        """Return at most `most` of the rows that the mask marks, in order."""
        rows = np.flatnonzero(among)
        if len(rows) <= most:
            return rows
        return np.sort(np.random.default_rng(self.seed).choice(rows, most, replace=False))

    @cached_property
    def centre(self) -> np.ndarray:
        assert self.features
        keep = self.labels.trainable[:, None]
        return self.features.vectors.mean(axis=0, dtype=float, where=keep).astype(np.float32)

    @cached_property
    def directions(self) -> np.ndarray:
        """(rows, dimensions): the features, centred and of length one."""
        assert self.features
        return unit(self.features.vectors - self.centre)

    @cached_property
    def neighbours(self) -> Neighbours:
        """Each row's nearest training rows, outside its own family."""
        among, families = self.labels.trainable, self.labels.families
        return nearest(
            self.directions, NEIGHBOURS, among=among, families=families, device=self.device
        )

    @cached_property
    def graph(self) -> sparse.csr_array:
        """(rows, rows): the weight of each neighbour's vote. A row's weights sum to one."""
        found, distances = self.neighbours.rows, self.neighbours.distances
        weights = np.exp(-np.float32(VOTE_SHARPNESS) * distances)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
        starts = np.arange(0, found.size + 1, NEIGHBOURS, dtype=np.int32)
        content = (weights.ravel(), np.maximum(found, 0).ravel(), starts)
        return sparse.csr_array(content, (len(found), len(found)))
