"""How well the evidence tells the classes apart, and so how far to trust a run."""

from dataclasses import dataclass

import numpy as np

from labelfix.verdicts.belief import Belief, likeliest

GOOD, FAIR = 0.85, 0.55
CONFUSED = 0.4
"""Two classes cannot be told apart when their shares taken for each other add up to this."""
MOST_PAIRS = 20


@dataclass(frozen=True)
class Separation:
    score: float
    """From 0 at chance to 1: the mean of `per_class`, or less where the overlap says so."""
    grade: str
    per_class: np.ndarray
    """(classes,): the share of each class that the evidence recognises without its label."""
    inseparable: list[tuple[int, int]]


def measure_separation(belief: Belief, rows: np.ndarray, overlap: float) -> Separation:
    """`rows` masks the readable rows that have a label."""
    classes = len(belief.too_small)
    counts = np.zeros((classes, classes))
    true = likeliest(belief.candidates, belief.posterior)
    np.add.at(counts, (true[rows], belief.predicted[rows]), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    recognised, seen = shares.diagonal(), ~belief.too_small
    chance = 1 / max(seen.sum(), 2)
    score = max(0.0, (recognised[seen].mean() - chance) / (1 - chance)) if seen.sum() > 1 else 0.0
    if belief.doubt.excess > 1:  # labels that gave way to the evidence cannot vouch for it
        score = min(score, max(0.0, 1 - overlap / (1 - chance)))
    hidden = np.flatnonzero(belief.hidden_in >= 0)
    shares[hidden, belief.hidden_in[hidden]] += 1
    mixed = np.triu((shares + shares.T) * np.outer(seen, seen), 1)
    pairs = [(a, b) for a, b in np.argwhere(mixed >= CONFUSED).tolist()]
    pairs.sort(key=lambda pair: -mixed[pair])
    grade = "good" if score >= GOOD else "fair" if score >= FAIR else "poor"
    return Separation(float(score), grade, recognised, pairs[:MOST_PAIRS])
