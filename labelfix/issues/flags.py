"""Faults other than a wrong label. A flag alone makes no verdict."""

import numpy as np

from labelfix.data.dataset import is_held_out
from labelfix.issues.copies import disagree, same_text
from labelfix.issues.study import Study


def find_flags(study: Study, outliers: np.ndarray) -> dict[str, np.ndarray]:
    """Return a (rows,) mask for each flag."""
    labels = study.labels
    # Rows with no split are learnt from, so they count as training rows.
    splits = [split.lower() if is_held_out(split) else "train" for split in study.dataset.splits]
    return {
        "duplicate": study.copies != np.arange(len(splits)),
        "conflict": disagree(study.copies, labels.given),
        "leak": disagree(labels.families, same_text(splits)),
        "outlier": outliers,
        "unreadable": ~labels.readable,
    }
