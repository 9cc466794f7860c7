"""The given labels as numbers, and what may be done with each row."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Labels:
    """Each array is (rows,)."""

    classes: list[str]
    given: np.ndarray
    """An index into `classes`, or -1. A person's decision replaces the dataset's label."""
    readable: np.ndarray
    held_out: np.ndarray
    """Validation and test rows: judged, never learnt from, never relabelled."""
    decided: np.ndarray
    """Rows that a person has labelled or dropped."""
    families: np.ndarray
    """Copies and members of one group share a number, and must not vouch for each other."""

    @property
    def trainable(self) -> np.ndarray:
        return (self.given >= 0) & self.readable & ~self.held_out


def one_hot(predicted: np.ndarray, classes: int) -> sparse.csr_array:
    """Return (rows, classes), with a row of zeros for -1."""
    rows = len(predicted)
    values = (predicted >= 0).astype(np.float32)
    return sparse.csr_array(
        (values, np.maximum(predicted, 0), np.arange(rows + 1)), (rows, classes)
    )
