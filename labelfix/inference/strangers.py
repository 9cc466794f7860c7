"""Images that belong to none of the classes, whatever their label says."""

import numpy as np
from scipy.special import expit, softmax

from labelfix import tuning
from labelfix.evidence.labels import Labels
from labelfix.inference.belief import Belief

THRESHOLDS = 17


def stranger_probability(labels: Labels, belief: Belief, oddness: np.ndarray) -> np.ndarray:
    """Return the (rows,) probability of no class, from each row's `oddness` and its label.

    A stranger's label is arbitrary or, as in scraped data, the class that it most resembles. How
    odd a stranger is, is averaged over by how well each answer explains the odd rows' labels.
    """
    rows, judged = belief.candidates, labels.judged
    frequency = np.bincount(rows.label[judged], minlength=rows.classes) / max(judged.sum(), 1)
    as_stranger = (frequency[rows.label] + (belief.prior * rows.own).sum(axis=0)) / 2
    ratio = np.where(judged, as_stranger / (belief.likelihood + 1e-9), 1)
    thresholds = np.linspace(tuning.OUTLIER - 1, tuning.STRANGER_LIMIT, THRESHOLDS)
    odd = np.flatnonzero(oddness > 0)
    priors = expit(tuning.STRANGER_SLOPE * (oddness[odd] - thresholds[:, None]))
    joint = priors * ratio[odd]
    evidence = joint + (1 - priors) + 1e-12
    probability = np.zeros(len(oddness))
    probability[odd] = softmax(np.log(evidence).sum(axis=1)) @ (joint / evidence)
    return probability * ~labels.decided
