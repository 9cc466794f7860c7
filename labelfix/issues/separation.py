"""How well the evidence tells the classes apart. That says nothing of errors that it shares."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from labelfix.evidence.labels import Labels
from labelfix.inference.belief import Belief

GOOD, FAIR = 0.85, 0.55
CONFUSED = 0.4
"""Two classes cannot be told apart when their shares taken for each other add up to this."""
MOST_PAIRS = 20


@dataclass(frozen=True)
class Separation:
    score: float
    """From 0 at chance to 1: the mean of `per_class`, or less where the uncertainty says so."""
    grade: str
    per_class: np.ndarray
    """(classes,): the share of each class that the evidence recognises without its label."""
    inseparable: list[tuple[int, int]]


def measure_separation(labels: Labels, belief: Belief) -> Separation:
    classes, rows = len(labels.classes), labels.readable & (labels.given >= 0)
    true, predicted = belief.likeliest(belief.posterior)[rows], belief.first_predicted[rows]
    parts = 1 / np.bincount(true)[true]
    shares = sparse.csr_array((parts, (true, predicted)), (classes, classes))
    recognised, seen = shares.diagonal(), ~labels.too_small
    chance = 1 / max(seen.sum(), 2)
    # Labels that gave way to the evidence cannot vouch for it.
    accuracy = min(recognised[seen].mean(), 1 - belief.uncertainty) if seen.sum() > 1 else 0.0
    score = max(0.0, float(accuracy - chance) / (1 - chance))

    rivals = (np.arange(classes), belief.identifiability.rival)
    shares += sparse.csr_array(
        (1.0 * (belief.identifiability.seen < 0.5), rivals), (classes, classes)
    )
    mixed = sparse.coo_array(sparse.triu(shares + shares.T, 1))
    confused = np.flatnonzero((mixed.data >= CONFUSED) & seen[mixed.row] & seen[mixed.col])
    worst = confused[np.argsort(-mixed.data[confused], kind="stable")[:MOST_PAIRS]]
    pairs = list(zip(mixed.row[worst].tolist(), mixed.col[worst].tolist(), strict=True))
    grade = "good" if score >= GOOD else "fair" if score >= FAIR else "poor"
    return Separation(score, grade, recognised, pairs)
