"""Faults other than a wrong label. A flag alone makes no verdict."""

import numpy as np

from labelfix.data.dataset import is_held_out
from labelfix.data.grouping import disagree, first_with_key
from labelfix.inference.verdicts import Verdicts
from labelfix.issues.prepared import PreparedDataset


def find_flags(
    prepared: PreparedDataset, verdicts: Verdicts, outliers: np.ndarray
) -> dict[str, np.ndarray]:
    """Return a (rows,) mask for each flag. A dropped row is nobody's copy or leak."""
    labels = prepared.labels
    stays = ~(labels.decided & (labels.given < 0))
    # Rows with no split are learnt from, so they count as training rows.
    names = [split.lower() if is_held_out(split) else "train" for split in prepared.dataset.splits]
    splits = np.where(stays, first_with_key(names), -1)
    duplicates = _repeats(prepared.copies, stays)
    # Where both labels of an altered pair look right, the alteration is what changed the class.
    doubted = np.isin(prepared.variants, prepared.variants[verdicts.error_probability > 0.5])
    conflicts = disagree(prepared.variants, labels.given) & doubted
    return {
        "duplicate": duplicates,
        "variant": _repeats(prepared.variants, stays & ~duplicates),
        "conflict": (disagree(prepared.copies, labels.given) | conflicts) & stays,
        "leak": disagree(prepared.ties, splits) & stays,
        "outlier": outliers & ~np.any(list(prepared.junk.values()), axis=0),
        **{kind: prepared.junk[kind] for kind in ("blank", "dark", "blurry", "tiny")},
        "unreadable": ~labels.readable,
    }


def _repeats(groups: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Mark all but the first of each group, among the rows of a mask."""
    marked, rows = among.copy(), np.flatnonzero(among)
    marked[rows[np.unique(groups[rows], return_index=True)[1]]] = False
    return marked
