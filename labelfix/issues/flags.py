"""Faults other than a wrong label. A flag alone makes no verdict."""

import numpy as np

from labelfix.data.dataset import is_held_out
from labelfix.data.grouping import disagree, first_with_key
from labelfix.issues.study import Study


def find_flags(study: Study, outliers: np.ndarray) -> dict[str, np.ndarray]:
    """Return a (rows,) mask for each flag. A dropped row is nobody's copy or leak."""
    labels = study.labels
    stays = ~(labels.decided & (labels.given < 0))
    # Rows with no split are learnt from, so they count as training rows.
    names = [split.lower() if is_held_out(split) else "train" for split in study.dataset.splits]
    splits = np.where(stays, first_with_key(names), -1)
    return {
        "duplicate": _repeats(study.copies, stays),
        "conflict": disagree(study.copies, labels.given) & stays,
        "leak": disagree(labels.families, splits) & stays,
        "outlier": outliers,
        "unreadable": ~labels.readable,
    }


def _repeats(groups: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Mark all but the first of each group, among the rows of a mask."""
    marked, rows = among.copy(), np.flatnonzero(among)
    marked[rows[np.unique(groups[rows], return_index=True)[1]]] = False
    return marked
