"""Classes that the evidence cannot see. Judged, all their rows would look mislabelled."""

import numpy as np

from labelfix.verdicts.evidence import Evidence
from labelfix.verdicts.labels import Labels

CORE_SHARE, SMALLEST_CORE = 0.25, 5
LEAST_FIT = 0.01
TIE_SHARE = 0.85
"""A tie counts when two labels fill this much of a core. Heavy noise spreads over more."""


def find_hidden(labels: Labels, evidence: Evidence, fit: np.ndarray) -> np.ndarray:
    """Return, for each class, the one that hides it or -1. `fit` is (rows, k) probabilities.

    A class's core is the rows that fit it best. A class that can be seen has the most labels there.
    """
    classes = len(labels.classes)
    fit, candidates, given = (a[labels.trainable] for a in (fit, evidence.candidates, labels.given))
    fit[:, -1] /= evidence.stands_for
    sizes = np.bincount(given, minlength=classes)
    rows, columns = np.nonzero(fit > LEAST_FIT)
    homes = candidates[rows, columns]
    order = np.argsort(homes - fit[rows, columns].astype(float) / 2, kind="stable")
    homes, rows = homes[order], rows[order]
    rank = np.arange(len(homes)) - np.searchsorted(homes, homes)
    core = rank < np.maximum(SMALLEST_CORE, CORE_SHARE * sizes)[homes]
    counts = np.zeros((classes, classes), int)
    np.add.at(counts, (homes[core], given[rows[core]]), 1)

    own, total = counts.diagonal().copy(), counts.sum(axis=1)
    np.fill_diagonal(counts, 0)
    most, rival = counts.max(axis=1), counts.argmax(axis=1)
    chance = np.sqrt(most + own)
    best = candidates[np.arange(len(fit)), fit.argmax(axis=1)]
    mostly_taken = 2 * np.bincount(given, best == rival[given], classes) >= sizes
    outnumbered = most - own > np.where(mostly_taken, 0, chance)
    two_way = own + most >= np.maximum(TIE_SHARE * total, 2 * SMALLEST_CORE)
    return np.where(outnumbered | (two_way & (own - most < 1.5 * chance)), rival, -1)
