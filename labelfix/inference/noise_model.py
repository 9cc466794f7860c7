"""How a label comes from the true class: it is kept, it slips, or a look-alike class lures it."""

from dataclasses import dataclass, replace

import numpy as np

from labelfix import tuning
from labelfix.inference.candidates import Candidates
from labelfix.inference.transitions import Slips, count_slips

STEPS = 15
FIRST_LURE = 0.3


@dataclass(frozen=True)
class NoiseModel:
    sharpness: float
    """β: the factor on the logits that gives the true class's probabilities."""
    tilt: float
    """How fast the odds of a lure fall as the other class fits the image worse."""
    lure: float
    """λ: the odds of a label being lured to a class that fits as well as the true one."""
    slips: Slips

    def prior(self, rows: Candidates, logits: np.ndarray) -> np.ndarray:
        """Return the probability of each true class from the evidence alone."""
        return rows.softmax(np.float32(self.sharpness) * logits)

    def posterior(self, rows: Candidates, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the same given the label too, and the (rows,) probability of that label."""
        joint = _expect(self, rows, self.prior(rows, logits), _pulls(self, rows, logits))[0]
        return joint / joint.sum(axis=0), joint.sum(axis=0)


def fit_noise(
    rows: Candidates,
    logits: np.ndarray,
    start: np.ndarray,
    sharpness: float,
    lured: float,
    cut: float,
) -> NoiseModel:
    """Fit the odds of slips and lures by EM.

    `lured` is the belief that there are lures, and `cut` the share of doubt that has been ruled
    out. That share of the (k, rows) posterior `start` gives way to the evidence's hard verdicts.
    """
    slips = count_slips(rows, (1 - cut) * start + cut * (rows.indices == rows.best(logits)))
    model = NoiseModel(sharpness, tuning.TILT * lured, FIRST_LURE * lured * cut, slips)
    prior, pulls = model.prior(rows, logits), _pulls(model, rows, logits)
    for _ in range(STEPS):
        joint, share, total = _expect(model, rows, prior, pulls)
        posterior = joint / joint.sum(axis=0)
        as_kept, by_lure = posterior / total, posterior * share
        lure = float(by_lure.sum() / ((as_kept * pulls[1]).sum() + 1e-30))
        slips = count_slips(rows, posterior - by_lure, rows.by_class(as_kept))
        model = replace(model, lure=lure, slips=slips)
    return model


def _pulls(model: NoiseModel, rows: Candidates, logits: np.ndarray) -> np.ndarray:
    """Return (2, k, rows): against each true class, the pull of the label and of all others."""
    looks = np.maximum(rows.singly(rows.softmax(np.float32(model.tilt) * logits)), 1e-9)
    return np.stack([(looks * rows.own).sum(axis=0) / looks, 1 / looks - 1])


def _expect(
    model: NoiseModel, rows: Candidates, prior: np.ndarray, pulls: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The E-step: the joint probability, the share of it that lures make, and all labels' odds."""
    odds = (model.slips.odds + tuning.LEAST_SLIP).astype(np.float32).take(rows.indices)
    lured, lures = np.float32(model.lure) * pulls
    label = np.where(rows.own, 1, odds * model.slips.destinations(rows) + lured)
    total = 1 + odds + lures
    joint = prior * label / total + np.float32(1e-30)
    return joint, ~rows.own * lured / (label + np.float32(1e-30)), total
