"""How many of the new rows are wrong, and whether chance could explain that."""

import numpy as np
from scipy.special import betainc

PRIOR_ROWS = 10
"""The whole dataset's rate counts as this many new rows, so one odd image cannot set the rate."""
EDGE = 1e-6
MOST_ROUNDS = 1000


def error_probabilities(probabilities: np.ndarray, whole_rate: float) -> np.ndarray:
    """Return the new rows' error probabilities under an error rate of their own.

    The given ones assume that a row is wrong as often as the whole dataset's are, which hides a
    bad batch in a clean dataset and blames a good batch for a noisy one. This is the EM
    correction for a changed prior of Saerens, Latinne and Decaestecker (2002).
    """
    whole_rate = rate = min(max(whole_rate, EDGE), 1 - EDGE)
    given = probabilities.astype(np.float64)
    for _ in range(MOST_ROUNDS):
        wrong, right = given * rate / whole_rate, (1 - given) * (1 - rate) / (1 - whole_rate)
        adjusted = wrong / (wrong + right)
        last, rate = rate, (adjusted.sum() + PRIOR_ROWS * whole_rate) / (len(given) + PRIOR_ROWS)
        if abs(rate - last) < EDGE * last:
            break
    return adjusted


def p_value(wrong: float, rows: int, limit: float) -> float:
    """Return the chance of `wrong` or more wrong labels in `rows` rows, at a rate of `limit`.

    It is the binomial tail, carried over to an expected count that need not be whole. A limit of
    zero makes any count significant, so less than half a wrong label counts as none.
    """
    return float(betainc(wrong, rows - wrong + 1, limit)) if wrong >= 0.5 else 1.0
