"""Whether the evidence can see each class at all.

If another label is as common among a class's images as its own, the two classes may be half
swapped, or be one class, or differ in a way that the features miss. Labels cannot tell which.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincc

from labelfix import tuning
from labelfix.inference.candidates import Candidates


@dataclass(frozen=True)
class Identifiability:
    seen: np.ndarray
    """(classes,): the probability that the class's own label leads among its images."""
    rival: np.ndarray
    """(classes,): the commonest other label there."""


def measure_identifiability(rows: Candidates, prior: np.ndarray) -> Identifiability:
    """`prior` is (k, rows), from the evidence alone. Its square stresses a class's core."""
    true, label = np.divmod(rows.pairs[0], rows.classes)
    mass = rows.by_pair(np.square(rows.singly(prior), dtype=float))
    shares = mass / (np.bincount(true, mass, rows.classes)[true] + 1e-300)
    own = np.bincount(true, shares * (true == label), rows.classes)
    order = np.argsort(np.where(true == label, -1, shares))
    most, rival = np.zeros(rows.classes), np.zeros(rows.classes, int)
    most[true[order]], rival[true[order]] = (shares * (true != label))[order], label[order]
    sizes = np.bincount(rows.label, minlength=rows.classes)
    ours, theirs = own * sizes + tuning.IDENTIFIABLE_ROWS, most * sizes + 1
    return Identifiability(betaincc(ours, theirs, tuning.IDENTIFIABLE_LEAD), rival)
