"""An error rate from a random sample, which holds however weak the features are.

The rows that nobody has seen are sorted by error probability and cut into as many strata as there
will be answers. One row is drawn from each, and stands for all of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

BY_DOUBT = 0.1
"""The share of the sample that goes where the model is unsure. More widens the interval of a
clean dataset, whose errors the model does not see."""
DEVIATIONS = 2.15
"""Above 1.96, as the variance comes from the few answers that differ from their neighbours'."""
RULE_OF_THREE = 3.0


@dataclass(frozen=True)
class Draw:
    rows: list[int]
    """In the order of their strata."""
    weights: list[int]
    """The size of each one's stratum."""
    order: list[int]
    """The rows as they are asked: at random, so that an unfinished audit is still a sample."""
    seen: list[int]
    """The rows decided before the draw. They count as they are, and stand for no other."""


def draw(unseen: np.ndarray, seen: np.ndarray, prior: np.ndarray, count: int, seed: int) -> Draw:
    """`unseen` and `seen` are row numbers, and `prior` is every row's error probability."""
    random, count = np.random.default_rng(seed), min(count, len(unseen))
    rows = unseen[np.argsort(prior[unseen], kind="stable")]
    doubt = np.sqrt(prior[rows] * (1 - prior[rows])) + 1e-12
    shares = np.cumsum((1 - BY_DOUBT) / len(rows) + BY_DOUBT * doubt / doubt.sum())
    edges = np.r_[0, np.searchsorted(shares, np.arange(1, count) / count) + 1, len(rows)]
    steps = np.arange(count + 1)  # no stratum may be empty
    edges = np.minimum(np.maximum.accumulate(edges - steps), len(rows) - count) + steps
    drawn = rows[random.integers(edges[:-1], edges[1:])]
    order = random.permutation(drawn)
    return Draw(drawn.tolist(), np.diff(edges).tolist(), order.tolist(), seen.tolist())


def estimate(
    draws: Sequence[Draw], wrong: np.ndarray, prior: np.ndarray
) -> tuple[float, float, float] | None:
    """Return the rate and its 95% interval, or nothing before two answers.

    `wrong` is (rows,): 1, 0, or NaN where nobody has said. Each draw gives an estimate of its own,
    and they are averaged by their numbers of answers.
    """
    parts = [part for one in draws if (part := _estimate(one, wrong, prior))]
    if not parts:
        return None
    answers, rates, variances, reaches = np.array(parts).T
    shares = answers / answers.sum()
    rate, variance = shares @ rates, shares**2 @ variances
    # Errors that the sample missed would have added variance too: Wilson's correction.
    reach = RULE_OF_THREE * (shares**2 @ reaches) / 2
    up, down = (reach * max(side * (1 - 2 * rate), 0) for side in (1, -1))
    low, high = (
        rate + side * (slack + np.sqrt(DEVIATIONS**2 * variance + slack**2))
        for side, slack in ((-1, down), (1, up))
    )
    rows = sum(draws[-1].weights) + len(draws[-1].seen)
    least, most = min((wrong == 1).sum() / rows, rate), max(1 - (wrong == 0).sum() / rows, rate)
    return float(rate), float(max(low, least)), float(min(high, most))


def _estimate(one: Draw, wrong: np.ndarray, prior: np.ndarray) -> tuple[float, ...] | None:
    """Return the answers, the rate, its variance, and the variance that a unit of rate adds."""
    answered = ~np.isnan(wrong[one.rows])
    if answered.sum() < min(2, len(one.rows)):
        return None
    found, weights = wrong[one.rows][answered], np.array(one.weights, float)[answered]
    weights *= sum(one.weights) / weights.sum()
    rows = sum(one.weights) + len(one.seen)
    counted = np.where(np.isnan(wrong[one.seen]), prior[one.seen], wrong[one.seen]).sum()
    # A stratum has one answer, so its variance is taken from the strata on either side.
    around = np.pad(found, 1, "reflect")
    spreads = (np.square(around[:-2] - found) + np.square(around[2:] - found)) / 4
    factors = weights * (weights - 1) / rows**2
    return len(found), (counted + weights @ found) / rows, factors @ spreads, factors.sum()
