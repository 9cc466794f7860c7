"""What is known about a dataset before any method runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelfix.data.dataset import Dataset
from labelfix.features.neighbours import Neighbours, nearest, unit
from labelfix.features.vectors import Features
from labelfix.runs.decisions import Decisions
from labelfix.verdicts.labels import Labels

NEIGHBOURS = 50


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    features: Features | None
    labels: Labels
    decisions: Decisions
    unreadable: Mapping[int, str]
    copies: np.ndarray
    """(rows,): the first row that shows the same picture."""
    device: str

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
