"""How a label comes from the true class: it is kept, flipped or confused.

A flip is class-conditional noise. A confusion depends on the image, and favours look-alike classes.
"""

from dataclasses import dataclass, replace

import numpy as np

from labelfix import tuning
from labelfix.inference.candidates import Candidates
from labelfix.inference.transitions import Transitions, count_flips

STEPS = 15
FIRST_CONFUSION = 0.3


@dataclass(frozen=True)
class NoiseModel:
    sharpness: float
    """β: the factor on the logits that gives the true class's probabilities."""
    tilt: float
    """How fast the odds of a confusion fall as the other class fits the image worse."""
    confusion: float
    """λ: the odds of a label being confused with a class that fits as well as the true one."""
    transitions: Transitions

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
    confused: float,
    cut: float,
) -> NoiseModel:
    """Fit the odds of flips and confusions by EM.

    `confused` is the belief that there are confusions, and `cut` the share of uncertainty that has
    been ruled out. That share of the (k, rows) posterior `start` gives way to the hard verdicts.
    """
    transitions = count_flips(rows, (1 - cut) * start + cut * (rows.indices == rows.best(logits)))
    model = NoiseModel(
        sharpness, tuning.TILT * confused, FIRST_CONFUSION * confused * cut, transitions
    )
    prior, pulls = model.prior(rows, logits), _pulls(model, rows, logits)
    for _ in range(STEPS):
        joint, share, total = _expect(model, rows, prior, pulls)
        posterior = joint / joint.sum(axis=0)
        as_kept, by_confusion = posterior / total, posterior * share
        confusion = float(by_confusion.sum() / ((as_kept * pulls[1]).sum() + 1e-30))
        transitions = count_flips(rows, posterior - by_confusion, rows.by_class(as_kept))
        model = replace(model, confusion=confusion, transitions=transitions)
    return model


def _pulls(model: NoiseModel, rows: Candidates, logits: np.ndarray) -> np.ndarray:
    """Return (2, k, rows): against each true class, the pull of the label and of all others."""
    looks = np.maximum(rows.singly(rows.softmax(np.float32(model.tilt) * logits)), 1e-9)
    return np.stack([(looks * rows.own).sum(axis=0) / looks, 1 / looks - 1])


def _expect(
    model: NoiseModel, rows: Candidates, prior: np.ndarray, pulls: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The E-step: the joint probability, the confusions' share of it, and all labels' odds."""
    odds = (model.transitions.odds + tuning.LEAST_FLIP).astype(np.float32).take(rows.indices)
    confused, confusions = np.float32(model.confusion) * pulls
    label = np.where(rows.own, 1, odds * model.transitions.destinations(rows) + confused)
    total = 1 + odds + confusions
    joint = prior * label / total + np.float32(1e-30)
    return joint, ~rows.own * confused / (label + np.float32(1e-30)), total
