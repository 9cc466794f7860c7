"""What the next round learns from."""

import numpy as np
from scipy import sparse

from labelfix.features.neighbours import unit
from labelfix.verdicts.belief import Belief
from labelfix.verdicts.labels import one_hot
from labelfix.verdicts.study import Study

NEGLIGIBLE = 0.005
CLUSTER_STEPS = 15
VOTE_STEPS = 8
LEAST_EXCESS = 1.3
LEAST_TIGHTER = 3.0
LEAST_AGREEMENT = 0.65
"""Clusters of something else, such as backdrops, are tight too, but match the labels far worse."""


def as_targets(belief: Belief) -> sparse.csr_array:
    """Return the posterior as (rows, classes)."""
    rows, columns = np.nonzero(belief.posterior > NEGLIGIBLE)
    content = (belief.posterior[rows, columns], (rows, belief.candidates[rows, columns]))
    return sparse.csr_array(content, (len(belief.posterior), len(belief.too_small)))


def tight_clusters(study: Study, belief: Belief) -> sparse.csr_array | None:
    """Return k-means clusters grown from the labels, if they are plainly the better start.

    Where noise follows the image and is heavy, whole regions carry one wrong label, and the rounds
    would only confirm them.
    """
    if belief.doubt.excess < LEAST_EXCESS or belief.too_small.any():
        return None
    labels, points, classes = study.labels, study.directions, len(study.labels.classes)
    rows, clusters = labels.trainable, labels.given
    for _ in range(CLUSTER_STEPS):
        centres = unit(one_hot(np.where(rows, clusters, -1), classes).T @ points)
        parts = np.array_split(points, len(points) // 8192 + 1)
        clusters = np.concatenate([(part @ centres.T).argmax(axis=1) for part in parts])

    def above_chance(predicted: np.ndarray) -> float:
        return float((predicted == labels.given)[rows].mean() - 1 / classes)

    if above_chance(clusters) < LEAST_AGREEMENT * above_chance(belief.predicted):
        return None
    if LEAST_TIGHTER * _drift(study, clusters) >= _drift(study, belief.predicted):
        return None
    return one_hot(np.where(labels.decided, labels.given, clusters), classes)


def _drift(study: Study, predicted: np.ndarray) -> float:
    """Return the share of rows that end elsewhere once all keep taking their neighbours' class."""
    current = predicted.copy()
    for _ in range(VOTE_STEPS):
        votes = study.graph @ one_hot(current, len(study.labels.classes))
        voters = np.repeat(np.arange(len(current)), np.diff(votes.indptr))
        most = np.zeros(len(current), np.float32)
        np.maximum.at(most, voters, votes.data)
        won = votes.data == most[voters]
        current[voters[won]] = votes.indices[won]
    return float((current != predicted)[study.labels.trainable].mean())
