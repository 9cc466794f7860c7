"""Careless errors, whose rate and destination depend on the true class alone."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from labelfix.inference.candidates import Candidates

PRIOR_ERRORS = 0.5
"""Jeffreys' prior on the overall rate."""


@dataclass(frozen=True)
class Transitions:
    """The transition matrix. Only the pairs of classes that were seen are stored."""

    odds: np.ndarray
    """(classes,): that the label of a row of this true class flips."""
    pairs: np.ndarray
    counts: np.ndarray
    """The expected flips of each of `pairs`."""
    popularity: np.ndarray
    """(classes,): where flips go on the whole."""
    strength: float
    """How many flips that pattern counts for, beside a class's own."""

    def destinations(self, rows: Candidates) -> np.ndarray:
        """Return (k, rows): the chance that a flip from each candidate ends at the row's label."""
        pairs, positions = rows.pairs
        true, label = np.divmod(pairs, rows.classes)
        places = np.minimum(np.searchsorted(self.pairs, pairs), len(self.pairs) - 1)
        counts = np.where(self.pairs[places] == pairs, self.counts[places], 0)
        totals = np.bincount(self.pairs // rows.classes, self.counts, rows.classes)
        usual = _usual(self.popularity, true, label)
        shares = (counts + self.strength * usual) / (totals[true] + self.strength)
        return np.where(true == label, 0, shares).astype(np.float32).take(positions)

    def posterior(self, rows: Candidates, prior: np.ndarray) -> np.ndarray:
        """Return (k, rows), where flips are the only errors."""
        odds = self.odds.astype(np.float32).take(rows.indices)
        joint = prior * (rows.own + odds * self.destinations(rows)) / (1 + odds) + np.float32(1e-30)
        return joint / joint.sum(axis=0)


def count_flips(
    rows: Candidates, shares: np.ndarray, kept: np.ndarray | None = None
) -> Transitions:
    """The M-step. Each class borrows from the others as far as their counts look alike.

    `shares` is (k, rows). `kept` is each class's expected right labels, if not those in `shares`.
    """
    pairs, counts = rows.pairs[0], rows.by_pair(shares)
    true, label = np.divmod(pairs, rows.classes)
    kept = np.bincount(true, counts * (true == label), rows.classes) if kept is None else kept
    counts[true == label] = 0
    flipped = np.bincount(true, counts, rows.classes)
    rate = (flipped.sum() + PRIOR_ERRORS) / (flipped.sum() + kept.sum() + 2 * PRIOR_ERRORS)
    means = np.repeat([rate, 1 - rate], rows.classes)
    alike = _strength(np.concatenate([flipped, kept]), means, flipped + kept)
    odds = (flipped + alike * rate) / (kept + alike * (1 - rate))
    popularity = np.bincount(label, counts, rows.classes) + 1 + flipped.mean()
    strength = _strength(counts, _usual(popularity, true, label), flipped)
    return Transitions(odds, pairs, counts, popularity, strength)


def _usual(popularity: np.ndarray, true: np.ndarray, label: np.ndarray) -> np.ndarray:
    return popularity[label] / (popularity.sum() - popularity[true])


def _strength(counts: np.ndarray, means: np.ndarray, totals: np.ndarray) -> float:
    """Return the strength of the Dirichlet prior under which the counts are likeliest."""
    means, counts = means[counts > 0.01], counts[counts > 0.01]

    def surprise(log_strength: float) -> float:
        strength = np.exp(log_strength)
        cells = gammaln(strength * means + counts) - gammaln(strength * means)
        return float((gammaln(strength + totals) - gammaln(strength)).sum() - cells.sum())

    best = minimize_scalar(surprise, bounds=(0, 10), method="bounded", options={"xatol": 0.2})
    return float(np.exp(best.x))
