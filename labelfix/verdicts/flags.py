"""Faults other than a wrong label. A flag alone makes no verdict."""

import numpy as np

from labelfix.verdicts.belief import Belief
from labelfix.verdicts.copies import disagree
from labelfix.verdicts.study import Study


def find_flags(study: Study, belief: Belief) -> dict[str, np.ndarray]:
    """Return a (rows,) mask for each flag."""
    labels, rows = study.labels, np.arange(len(study.dataset))
    names: dict[str, int] = {}
    splits = [names.setdefault(s.lower(), len(names)) if s else -1 for s in study.dataset.splits]
    return {
        "duplicate": study.copies != rows,
        "conflict": disagree(study.copies, labels.given),
        "leak": disagree(labels.families, np.array(splits)),
        "outlier": rows < 0,
        "unreadable": ~labels.readable,
    }
