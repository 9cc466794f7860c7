"""Images that belong to none of the classes, whatever their label says."""

import numpy as np
from scipy.special import expit

from labelfix import tuning
from labelfix.evidence.labels import Labels
from labelfix.inference.belief import Belief

PRIOR_OUTLIERS = 5
"""Added to the usual count, so that a few odd rows in a small dataset prove little."""


def open_set_probability(labels: Labels, belief: Belief, oddness: np.ndarray) -> np.ndarray:
    """Return the (rows,) probability of no class, from each row's `oddness` and its label.

    Outliers beyond the usual number are strangers. A stranger's label is arbitrary or, as in
    scraped data, the class that it most resembles.
    """
    rows, judged = belief.candidates, labels.judged
    outliers = int((oddness > tuning.OUTLIER).sum())
    usual = tuning.USUAL_OUTLIERS * labels.readable.sum()
    excess = max(outliers - 3 * np.sqrt(outliers) - usual, 0) / (usual + PRIOR_OUTLIERS)
    # Outliers lie, on average, one over the slope past the bar.
    odds = np.log(excess + tuning.LEAST_STRANGERS) - 1
    odds += tuning.STRANGER_SLOPE * (oddness - tuning.OUTLIER)
    frequency = (
        np.bincount(labels.given[labels.trainable], minlength=rows.classes) / labels.trainable.sum()
    )
    as_stranger = (frequency[rows.label] + (belief.prior * rows.own).sum(axis=0)) / 2
    by_label = np.where(judged, (as_stranger + 1e-9) / (belief.likelihood + 1e-9), 1)
    return np.where(oddness > 0, expit(odds + np.log(by_label)), 0)
