"""The given labels as numbers, and what may be done with each row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

SMALLEST_CLASS = 3
"""Distinct images or groups. With fewer, a row left out leaves nothing to compare it with."""


@dataclass(frozen=True)
class Labels:
    """Each array is (rows,)."""

    classes: list[str]
    original: np.ndarray
    """The dataset's own label, as an index into `classes`, or -1."""
    given: np.ndarray
    """The same, but with people's decisions in place. A dropped row has -1."""
    readable: np.ndarray
    held_out: np.ndarray
    """Validation and test rows: judged, never learnt from, never relabelled."""
    decided: np.ndarray
    """Rows that a person has labelled or dropped."""
    families: np.ndarray
    """Copies and members of one group share a number, and must not vouch for each other."""

    @cached_property
    def trainable(self) -> np.ndarray:
        return (self.given >= 0) & self.readable & ~self.held_out

    @cached_property
    def too_small(self) -> np.ndarray:
        """(classes,) mask. A family counts as one row."""
        classes = len(self.classes)
        pairs = np.unique((self.families * classes + self.given)[self.trainable])
        return np.bincount(pairs % classes, minlength=classes) < SMALLEST_CLASS

    @cached_property
    def judged(self) -> np.ndarray:
        """Rows with a label that the evidence can speak for or against."""
        labelled = self.readable & (self.given >= 0) & (self.original >= 0)
        return labelled & ~self.too_small[self.given]


def one_hot(predicted: np.ndarray, classes: int) -> sparse.csr_array:
    """Return (rows, classes), with a row of zeros for -1."""
    rows = len(predicted)
    values = (predicted >= 0).astype(np.float32)
    return sparse.csr_array(
        (values, np.maximum(predicted, 0), np.arange(rows + 1)), (rows, classes)
    )


def sample(among: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Return at most `most` of the rows that the mask marks, in order."""
    rows = np.flatnonzero(among)
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
