"""What the deciding step concludes."""

from dataclasses import dataclass

import numpy as np

from labelfix.verdicts.separation import Separation


@dataclass(frozen=True)
class Judgement:
    candidates: np.ndarray
    """(rows, k) class indices."""
    posterior: np.ndarray
    """(rows, k): the probability that each candidate is the true class."""
    error_probability: np.ndarray
    """(rows,), NaN where unchecked."""
    suggested: np.ndarray
    """(rows,) class indices, -1 where there is no suggestion."""
    verdicts: np.ndarray
    """(rows,) of keep, relabel, review and unchecked."""
    error_rate: float
    interval: tuple[float, float]
    separation: Separation
    flags: dict[str, np.ndarray]
    """A (rows,) mask for each flag."""
    reasons: list[str]
