"""Rows so close in features that one must not vouch for another: frames, slices, equal rows."""

import numpy as np
from scipy import sparse

from labelfix import tuning
from labelfix.data.grouping import first_linked
from labelfix.evidence.labels import sample
from labelfix.evidence.space import FeatureSpace
from labelfix.features.neighbours import Neighbours

USUAL_NEIGHBOUR, ROUNDING = 10, 1e-5
LARGEST_SHARE, ALWAYS_SMALL = 1 / 3, 8
"""A chain that takes in more of a class than this is the class itself, which is merely dense."""
LEAST_PURITY = 0.9
"""A video or a scan is labelled as a whole. A long chain of mixed labels is a kind of image."""


def find_near_copies(space: FeatureSpace, found: Neighbours) -> np.ndarray:
    """Return (rows,): the first row that a chain of very close neighbours leads to."""
    labels = space.labels
    rows = sample(labels.trainable, 4000, 0)
    rows = np.random.default_rng(0).permutation(rows)
    rows = rows[np.argsort(labels.given[rows], kind="stable")]
    classmates = 1 - np.einsum("ij,ij->i", space.directions[rows[1:]], space.directions[rows[:-1]])
    in_class = tuning.NEAR_IN_CLASS * float(np.median(classmates))
    around = np.nan_to_num(found.distances[:, USUAL_NEIGHBOUR - 1], posinf=0)
    in_place = tuning.NEAR_IN_PLACE * np.minimum(around[:, None], around[found.rows])
    limit = np.maximum(in_place, in_class) * labels.readable[:, None] - ROUNDING

    sizes = np.bincount(labels.given[labels.trainable], minlength=len(labels.classes))
    most = np.maximum(LARGEST_SHARE * sizes, np.clip(sizes - 2, 1, ALWAYS_SMALL))[labels.given]
    nearest = np.nan_to_num(found.distances[:, 0], posinf=0)
    families, undecided = np.arange(len(limit)), np.ones(len(limit), bool)
    for scale in (1, 0.5, 0.25, 0.01):  # within a chain that fails, look for tighter ones
        left, place = np.nonzero((found.distances < scale * limit) & undecided[:, None])
        first = first_linked(len(limit), left, found.rows[left, place])
        room = np.zeros(len(first))
        np.maximum.at(room, first, most)
        sizes = np.bincount(first)[first]
        outside = np.where(first[found.rows] != first[:, None], found.distances, np.inf).min(axis=1)
        gaps = np.bincount(first, nearest / np.maximum(outside, ROUNDING))[first] / sizes
        fits = undecided & (sizes <= room[first]) & ((gaps < tuning.NEAR_GAP) | (sizes == 1))
        fits &= (sizes <= ALWAYS_SMALL) | (_purity(first, labels.given) >= LEAST_PURITY)
        families[fits], undecided = first[fits], undecided & ~fits
        if not undecided.any():
            break
    return families


def _purity(first: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Return, for each row, the share of its chain's labels that the commonest has."""
    labelled = np.flatnonzero(given >= 0)
    shape = (len(first), given.max() + 1)
    counts = sparse.csr_array((np.ones(len(labelled)), (first[labelled], given[labelled])), shape)
    return np.asarray((counts.max(axis=1).toarray() + 1e-9) / (counts.sum(axis=1) + 1e-9))[first]
