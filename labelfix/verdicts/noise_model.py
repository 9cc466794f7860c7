"""How the given labels came about, fitted by their likelihood.

A row's true class follows a softmax of the weighted evidence. Its label is then kept or changed,
with odds and destinations that depend on the true class, and odds that may rise on hard rows.
Arrays are (k, rows), a row's candidates down a column, because that is the fast way to sum them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import brentq, minimize, minimize_scalar
from scipy.special import gammaln

NOISE_PENALTY = 20.0
"""Log-likelihood that a noise rate of 100% must earn. Where nothing tells, labels are right.

It fades as the evidence agrees with the labels, or a small dataset could never show a few errors.
"""
BIAS_PENALTY = 1.0
WEIGHT_PENALTY = 0.1
QUIET_ODDS = 0.002
PRIOR_ERRORS = 0.5
MOST_SHARPENING = 50.0
FIRMNESS = 1.4
"""Overlap is a cautious measure, so doubt is cut by this power of its excess."""
TILT = 0.5
"""At one, a hard row's label would say nothing at all. Higher finds more and risks more."""


@dataclass(frozen=True)
class Observed:
    """Rows to fit or to judge."""

    classes: int
    candidates: np.ndarray
    """(k, rows)"""
    scores: np.ndarray
    """(kinds, k, rows), centred and scaled."""
    stands_for: int
    given: np.ndarray
    """(rows,): the dataset's own label."""
    possible: np.ndarray
    """(k, rows): false for candidates that a person's decision rules out."""

    @cached_property
    def own(self) -> np.ndarray:
        return self.candidates == self.given

    def softmax(self, logits: np.ndarray) -> np.ndarray:
        odds = np.exp(np.maximum(logits - logits.max(axis=0), -60))
        odds[-1] *= self.stands_for
        return odds / odds.sum(axis=0)

    def by_class(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.candidates.ravel(), values.ravel(), self.classes)


@dataclass(frozen=True)
class NoiseModel:
    weights: np.ndarray
    """(kinds,)"""
    bias: np.ndarray
    """(classes,)"""
    odds: np.ndarray
    """(classes,): that a row of this true class is mislabelled, at a hardness of one."""
    destinations: np.ndarray
    """(classes, classes): where each true class's wrong labels go. Rows sum to one."""
    sharpness: float = 1.0
    tilt: float = 0.0
    """How fast the odds of a wrong label rise as the evidence for the true class falls."""

    def logits(self, rows: Observed) -> np.ndarray:
        weighted = np.tensordot(self.weights.astype(np.float32), rows.scores, 1)
        return weighted + self.bias.astype(np.float32).take(rows.candidates)

    def prior(self, rows: Observed) -> np.ndarray:
        """The probability of each true class from the evidence alone."""
        return rows.softmax(np.float32(self.sharpness) * self.logits(rows))

    def hardness(self, rows: Observed) -> np.ndarray:
        if not self.tilt:
            return np.ones((1, 1), np.float32)
        soft = np.clip(rows.softmax(self.logits(rows)), 1e-6, 1 - 1e-6)
        return (1 / soft - 1) ** np.float32(self.tilt)

    def posterior(self, rows: Observed) -> np.ndarray:
        return _posterior(self, rows, self.prior(rows), self.hardness(rows))[0]

    def doubt(self, rows: Observed) -> float:
        """The share of rows on which the evidence alone expects to be wrong."""
        prior = self.prior(rows)
        prior[-1] /= rows.stands_for
        return float(1 - prior.max(axis=0).mean())


def fit(rows: Observed) -> NoiseModel:
    """Fit by likelihood. It starts from the evidence's hard verdicts: from no noise, EM sticks."""
    kinds, classes = len(rows.scores), rows.classes
    model = NoiseModel(np.full(kinds, 2 / kinds), np.zeros(classes), np.ones(classes), np.empty(0))
    model = fit_flips(model, rows, steps=0)
    quiet, quiet_merit = _fit_weights(replace(model, odds=np.full(classes, QUIET_ODDS)), rows)
    for _ in range(2):
        model, merit = _fit_weights(model, rows)
        model = _improve_flips(model, rows, steps=5)
    # From that start, evidence that says next to nothing sticks too: at labels that are all noise.
    return model if merit > quiet_merit else _improve_flips(quiet, rows, steps=1)


def sharpen(model: NoiseModel, rows: Observed, excess: float, worth: np.ndarray) -> NoiseModel:
    """Refit a model whose doubt is `excess` times what the overlap of the classes explains.

    Such excess is noise that follows the image, and the fit has been imitating it. So the weights
    are pulled towards each kind's usual `worth`, and the bias, which copies the wrong labels'
    favourite classes, soon vanishes.
    """
    share, doubt = 1 - 1 / excess, model.doubt(rows) / excess**FIRMNESS
    usual = replace(model, weights=worth, bias=np.zeros_like(model.bias))
    scale = model.logits(rows).std(axis=0).mean() / (usual.logits(rows).std(axis=0).mean() + 1e-9)
    weights = (1 - share) * model.weights + share * scale * usual.weights
    model = replace(model, weights=weights, bias=model.bias / excess**6, tilt=TILT * share)

    def miss(sharpness: float) -> float:
        return replace(model, sharpness=sharpness).doubt(rows) - doubt

    if miss(1) > 0:
        ceiling = MOST_SHARPENING
        sharpness = brentq(miss, 1, ceiling, xtol=0.02) if miss(ceiling) < 0 else ceiling
        model = replace(model, sharpness=sharpness)
    return fit_flips(model, rows, steps=15)


def fit_flips(model: NoiseModel, rows: Observed, steps: int) -> NoiseModel:
    """Fit the odds and destinations afresh, with the evidence's weights fixed."""
    logits = model.logits(rows)
    verdicts = (np.arange(len(logits))[:, None] == logits.argmax(axis=0)).astype(np.float32)
    model = _count_flips(model, rows, verdicts, None)
    return _improve_flips(model, rows, steps)


def _improve_flips(model: NoiseModel, rows: Observed, steps: int) -> NoiseModel:
    prior, hardness = model.prior(rows), model.hardness(rows)
    for _ in range(steps):
        model = _count_flips(model, rows, *_posterior(model, rows, prior, hardness))
    return model


def _posterior(
    model: NoiseModel, rows: Observed, prior: np.ndarray, hardness: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior, and each candidate's chance of being mislabelled."""
    odds = model.odds.astype(np.float32).take(rows.candidates) * hardness
    towards = model.destinations[rows.candidates, rows.given]
    joint = (prior * np.where(rows.own, 1, odds * towards) / (1 + odds) + 1e-30) * rows.possible
    return joint / joint.sum(axis=0), odds / (1 + odds)


def _count_flips(
    model: NoiseModel, rows: Observed, posterior: np.ndarray, rates: np.ndarray | None
) -> NoiseModel:
    """The M-step. Each class borrows from the others as far as their counts look alike."""
    classes = rows.classes
    cells = (rows.candidates * classes + rows.given).ravel()
    counts = np.bincount(cells, posterior.ravel(), classes**2).reshape(classes, classes)
    kept = counts.diagonal().copy()
    np.fill_diagonal(counts, 0)
    flipped = counts.sum(axis=1)
    overall = (flipped.sum() + PRIOR_ERRORS) / (len(rows.given) + 2 * PRIOR_ERRORS)
    pairs = _shrunk(np.stack([flipped, kept], axis=1), np.array([overall, 1 - overall]))
    odds = pairs[:, 0] / pairs[:, 1]
    if rates is not None and model.tilt:
        expected = (rows.by_class(posterior * rates) + overall) / (flipped + kept + 1)
        odds *= model.odds * (1 - expected) / expected
    popularity = (counts.sum(axis=0) + 1 + flipped.mean()) * (1 - np.eye(classes))
    destinations = _shrunk(counts, popularity / popularity.sum(axis=1, keepdims=True))
    return replace(model, odds=odds, destinations=destinations.astype(np.float32))


def _shrunk(counts: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return row frequencies under a Dirichlet prior whose strength the counts themselves set."""
    mean = np.broadcast_to(mean, counts.shape)
    totals, seen = counts.sum(axis=1), counts > 0.01
    some, some_mean = counts[seen], mean[seen]

    def surprise(log_strength: float) -> float:
        strength = np.exp(log_strength)
        cells = gammaln(strength * some_mean + some) - gammaln(strength * some_mean)
        return float((gammaln(strength + totals) - gammaln(strength)).sum() - cells.sum())

    best = minimize_scalar(surprise, bounds=(0, 10), method="bounded", options={"xatol": 0.2})
    strength = np.exp(best.x)
    return (counts + strength * mean) / (totals + strength)[:, None]


def _fit_weights(model: NoiseModel, rows: Observed) -> tuple[NoiseModel, float]:
    """Fit the weights, the bias and the overall level of noise together: EM would crawl.

    Also returns the penalised log-likelihood.
    """
    kinds, count = len(rows.scores), len(rows.given)
    missed = np.mean(rows.scores.sum(axis=0).argmax(axis=0) != rows.own.argmax(axis=0))
    penalty = NOISE_PENALTY * min(1, 2 * float(missed) / (1 - 1 / rows.classes))
    towards = np.where(rows.own, 0, model.destinations[rows.candidates, rows.given])

    def unpack(values: np.ndarray) -> NoiseModel:
        odds = model.odds * np.exp(values[-1])
        return replace(model, weights=values[:kinds], bias=values[kinds:-1], odds=odds)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        trial = unpack(values)
        prior, class_rates = trial.prior(rows), trial.odds / (1 + trial.odds)
        rates = class_rates.astype(np.float32).take(rows.candidates)
        joint = (prior * np.where(rows.own, 1 - rates, rates * towards) + 1e-30) * rows.possible
        likelihood = joint.sum(axis=0)
        posterior = joint / likelihood
        pull = posterior - prior
        value = (
            np.log(likelihood).sum(dtype=float)
            - WEIGHT_PENALTY * trial.weights @ trial.weights / 2
            - BIAS_PENALTY * trial.bias @ trial.bias / 2
            - penalty * class_rates.mean()
        )
        level = (posterior * (~rows.own - rates)).sum(dtype=float)
        gradient = [
            rows.scores.reshape(kinds, -1) @ pull.ravel() - WEIGHT_PENALTY * trial.weights,
            rows.by_class(pull) - BIAS_PENALTY * trial.bias,
            [level - penalty * (class_rates * (1 - class_rates)).mean()],
        ]
        return -value / count, -np.concatenate(gradient) / count

    bounds = [(0, None)] * kinds + [(None, None)] * rows.classes + [(-3, 3)]
    start = np.concatenate([model.weights, model.bias, [0]])
    best = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 20}
    )
    return unpack(best.x), -best.fun * count
