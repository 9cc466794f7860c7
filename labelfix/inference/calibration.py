"""From scores to probabilities: each source's weight, fitted by the likelihood of the labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq, minimize

from labelfix import tuning
from labelfix.inference.candidates import Candidates
from labelfix.inference.transitions import PRIOR_ERRORS, Transitions, count_flips

WEIGHT_PENALTY, BIAS_PENALTY = 0.1, 1.0
"""Weak priors, which keep the fit finite where the evidence is never wrong."""
CLARITY_STEP = 0.5
"""The optimiser's unit for clarity, which makes its gradient like the others."""
STEPS, PATTERN_STEPS = 20, 3
MOST_SHARPENING = 50.0

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True)
class Calibration:
    weights: np.ndarray
    """(kinds,)"""
    bias: np.ndarray
    """(classes,)"""
    clarity: np.ndarray
    """(classes,): the log of a factor on the evidence, for the rows at home in each class."""

    def logits(self, rows: Candidates, scores: np.ndarray) -> np.ndarray:
        """Turn (kinds, k, rows) scores into (k, rows)."""
        scale = np.exp(self.clarity).astype(np.float32).take(_home(rows, scores))
        weighted = np.tensordot(self.weights.astype(np.float32), scores, 1)
        return weighted * scale + self.bias.astype(np.float32).take(rows.indices)

    def discounted(self, cut: float, usual: np.ndarray, scores: np.ndarray) -> "Calibration":
        """Undo the share `cut` of the fit, which was spent on imitating wrong labels."""
        fitted, plain = (np.tensordot(np.float32(w), scores, 1) for w in (self.weights, usual))
        weights = (1 - cut) * self.weights + cut * usual * fitted.std() / (plain.std() + 1e-9)
        bias = self.bias * (1 - cut) ** tuning.BIAS_DECAY
        return replace(self, weights=weights, bias=bias, clarity=self.clarity * (1 - cut) ** 2)


def calibrate(
    rows: Candidates, scores: np.ndarray, usual: np.ndarray
) -> tuple[Calibration, np.ndarray]:
    """Fit the calibration and the flips. Also return the (k, rows) posterior that they give.

    The `usual` weights and the evidence's hard verdicts start it: from no noise, a fit sticks.
    """
    kinds, classes = len(scores), rows.classes
    bounds = [(0, None)] * kinds + [(None, None)] * classes + [(-3, 3)] * (classes + 1)
    values = np.concatenate([2 * usual / usual.sum(), np.zeros(2 * classes + 1)])
    transitions = count_flips(rows, rows.indices == _home(rows, scores))
    for _ in range(tuning.TURNS):
        loss = label_loss(rows, scores, transitions)
        values = minimize(loss, values, jac=True, bounds=bounds, options={"maxiter": STEPS}).x
        bias, steps = np.split(values[kinds:-1], 2)
        calibration = Calibration(values[:kinds], bias, CLARITY_STEP * steps)
        prior = rows.softmax(calibration.logits(rows, scores))
        transitions, values[-1] = (
            replace(transitions, odds=transitions.odds * np.exp(values[-1])),
            0,
        )
        for _ in range(PATTERN_STEPS):
            transitions = count_flips(rows, transitions.posterior(rows, prior))
    return calibration, transitions.posterior(rows, prior)


def label_loss(rows: Candidates, scores: np.ndarray, transitions: Transitions) -> Loss:
    """Return the penalised negative log-likelihood of a row's label, with its gradient.

    It takes the weights, the biases, the clarities and the log of a factor on the flips' odds.
    """
    kinds, count, home = len(scores), len(rows.label), _home(rows, scores)
    towards = transitions.destinations(rows)
    # The penalty fades as the evidence agrees, or a small dataset could never show a few errors.
    missed = float(np.mean(home != rows.label)) / (1 - 1 / rows.classes)
    penalty = tuning.NOISE_PENALTY * min(1, 2 * missed)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, (bias, steps) = values[:kinds], np.split(values[kinds:-1], 2)
        clarity, odds = CLARITY_STEP * steps, transitions.odds * np.exp(values[-1])
        class_rates = odds / (1 + odds)
        rate, rates = class_rates.mean(), class_rates.astype(np.float32).take(rows.indices)
        scale = np.exp(clarity).astype(np.float32).take(home)
        weighted = np.tensordot(weights.astype(np.float32), scores, 1) * scale
        prior = rows.softmax(weighted + bias.astype(np.float32).take(rows.indices))
        joint = prior * (rows.own * (1 - rates) + rates * towards) + np.float32(1e-30)
        likelihood = joint.sum(axis=0)
        posterior = joint / likelihood
        pull = posterior - prior
        value = (
            np.log(likelihood).sum(dtype=float)
            - WEIGHT_PENALTY * weights @ weights / 2
            - BIAS_PENALTY * bias @ bias / 2
            - tuning.CLARITY_PENALTY * clarity @ clarity / 2
            + PRIOR_ERRORS * np.log(rate)
            - penalty * rate
        )
        by_home = np.bincount(home, (weighted * pull).sum(axis=0), rows.classes)
        level = (posterior * (~rows.own - rates)).sum(dtype=float)
        gradient = [
            scores.reshape(kinds, -1) @ (pull * scale).ravel() - WEIGHT_PENALTY * weights,
            rows.by_class(pull) - BIAS_PENALTY * bias,
            CLARITY_STEP * (by_home - tuning.CLARITY_PENALTY * clarity),
            [level + (PRIOR_ERRORS / rate - penalty) * (class_rates * (1 - class_rates)).mean()],
        ]
        return -value / count, -np.concatenate(gradient) / count

    return loss


def sharpness_for(rows: Candidates, logits: np.ndarray, uncertainty: float) -> float:
    """Return the factor on the logits that leaves this mean uncertainty."""

    def excess(log_factor: float) -> float:
        return float(
            rows.uncertainty(rows.softmax(np.float32(np.exp(log_factor)) * logits)).mean()
            - uncertainty
        )

    low, high = np.log(0.5), np.log(MOST_SHARPENING)
    if excess(low) <= 0 or excess(high) >= 0:
        return float(np.exp(high if excess(low) > 1e-6 else low))
    return float(np.exp(brentq(excess, low, high, xtol=0.003)))


def _home(rows: Candidates, scores: np.ndarray) -> np.ndarray:
    """Return the class that scores highest, with every kind of score counted alike."""
    return rows.best(scores.sum(axis=0))
