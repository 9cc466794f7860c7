"""All that is concluded about a dataset."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from labelfix.inference.verdicts import Verdicts
from labelfix.issues.separation import Separation


@dataclass(frozen=True)
class Judgement(Verdicts):
    separation: Separation
    flags: dict[str, np.ndarray]
    """A (rows,) mask for each flag."""
    reasons: list[str]
    judged_by: list[dict[str, Any]]
    """Each `source` of evidence, with its `weight`."""
    notes: list[str]
    held_out: dict[str, Any] | None
    """Whether cleaning helps, where there are features and validation or test rows."""
