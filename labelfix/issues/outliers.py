"""How odd each image is, among those of the class that it is nearest."""

import numpy as np
from scipy import ndimage

from labelfix.evidence.labels import one_hot
from labelfix.evidence.source import chunks, entries
from labelfix.features.neighbours import unit
from labelfix.inference.belief import Belief
from labelfix.issues.prepared import PreparedDataset

SUPPORT_WEIGHT = 0.6
SMALLEST_SPREAD = 0.02
LOW_RANK = 4.7
"""In so few dimensions every row lies close to some class, and a hard row only seems odd."""
BLANK = 100.0
"""The oddness of an image that shows nothing: its features may well resemble a class."""


def measure_oddness(prepared: PreparedDataset, belief: Belief) -> np.ndarray:
    """Return (rows,) robust deviations. Zero where it is unknown, or a person has decided."""
    labels = prepared.labels
    oddness = _by_features(prepared, belief) if prepared.features else np.zeros(len(labels.given))
    judged = labels.judged | (labels.readable & (labels.given < 0))
    return np.where(prepared.junk["blank"], BLANK, oddness) * (judged & ~labels.decided)


def _by_features(prepared: PreparedDataset, belief: Belief) -> np.ndarray:
    """An odd row and its neighbours are far from every class, and have scattered labels.

    A hard image has neighbours from two classes. A stranger's come from all over.
    """
    labels, predicted, space = prepared.labels, belief.predicted, prepared.space
    classes, vectors = len(labels.classes), space.vectors
    members = one_hot(np.where(labels.trainable, predicted, -1), classes)
    parts = chunks(len(vectors), classes)
    sums = np.zeros((classes, vectors.shape[1]), np.float32)
    for chunk in parts:
        sums += members[chunk].T @ unit(vectors[chunk])
    means = unit(sums)
    closeness, support = np.zeros((2, len(vectors)), np.float32)
    nearest = np.zeros(len(vectors), int)
    order = np.argsort(-belief.candidates.singly(belief.prior), axis=0)
    best_two = np.take_along_axis(belief.candidates.indices, order[:2], axis=0).T
    given = one_hot(labels.given, classes)
    for chunk in parts:
        cosines = unit(vectors[chunk]) @ means.T
        closeness[chunk], nearest[chunk] = cosines.max(axis=1), cosines.argmax(axis=1)
        support[chunk] = entries(space.graph[chunk] @ given, best_two[chunk]).sum(axis=1)
    fit = closeness + space.graph @ (closeness + SUPPORT_WEIGHT * support)
    # In a large group of near copies, the search may find no neighbour outside the group.
    known = labels.readable & (space.neighbours.rows[:, 0] >= 0)
    if not known.any():
        return np.zeros(len(known))
    present, places = np.unique(nearest[known], return_inverse=True)
    fit[known] -= ndimage.median(fit[known], places, np.arange(len(present)))[places]
    least = max(SMALLEST_SPREAD, (LOW_RANK / space.rank) ** 2)
    spread = max(1.4826 * np.median(np.abs(fit[known])), least)
    return np.where(known, -fit / spread, 0)
