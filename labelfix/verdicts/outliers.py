"""Images that fit no class."""

import numpy as np

from labelfix.features.neighbours import unit
from labelfix.verdicts.belief import Belief
from labelfix.verdicts.labels import one_hot
from labelfix.verdicts.study import Study

SUPPORT_WEIGHT = 0.6
DEVIATIONS = 3.7
"""Flags about one ordinary photo in 150. Lower finds more strangers and more odd members."""
SMALLEST_SPREAD = 0.02
ROWS_PER_CHUNK = 8192


def find_outliers(study: Study, belief: Belief) -> np.ndarray:
    """Mark rows that, like their neighbours, are far from their class and have scattered labels.

    A hard image has neighbours from two classes. A stranger's come from all over.
    """
    labels, predicted = study.labels, belief.predicted
    if not study.features:
        return np.zeros(len(predicted), bool)
    classes, vectors = len(labels.classes), study.features.vectors
    chunks = [slice(s, s + ROWS_PER_CHUNK) for s in range(0, len(vectors), ROWS_PER_CHUNK)]
    members = one_hot(np.where(labels.trainable, predicted, -1), classes)
    sums = np.zeros((classes, vectors.shape[1]), np.float32)
    for chunk in chunks:
        sums += members[chunk].T @ unit(vectors[chunk])
    means = unit(sums)
    closeness, support = np.zeros((2, len(vectors)), np.float32)
    best_two = np.take_along_axis(belief.candidates, np.argsort(-belief.prior)[:, :2], axis=1)
    given = one_hot(labels.given, classes)
    for chunk in chunks:
        closeness[chunk] = np.einsum("ij,ij->i", unit(vectors[chunk]), means[predicted[chunk]])
        votes = (study.graph[chunk] @ given).toarray()
        support[chunk] = np.take_along_axis(votes, best_two[chunk], axis=1).sum(axis=1)
    fit = closeness + study.graph @ (closeness + SUPPORT_WEIGHT * support)
    # In a large group of near copies, the search may find no neighbour outside the group.
    known = labels.readable & (study.neighbours.rows[:, 0] >= 0)
    if not known.any():
        return known
    for index in np.unique(predicted[known]):
        rows = known & (predicted == index)
        fit[rows] -= np.median(fit[rows])
    spread = max(1.4826 * np.median(np.abs(fit[known])), SMALLEST_SPREAD)
    judged = belief.judged[labels.given] | (labels.given < 0)
    return (fit < -DEVIATIONS * spread) & known & judged & ~labels.decided
