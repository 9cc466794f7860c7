"""How the given labels came about, fitted by their likelihood.

A row's true class follows a softmax of the weighted evidence. Its label is then kept; or slips,
with odds and destinations that depend on the true class; or is lured to a class that it resembles.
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
CLARITY_PENALTY = 80.0
"""Lower lets a class's few errors pass for its blur. Higher takes a blurred class for noisy."""
CLARITY_STEP = 0.5
"""The optimiser's unit for clarity, which makes its gradient like the others."""
QUIET_ODDS = 0.002
PRIOR_ERRORS = 0.5
MOST_SHARPENING = 50.0
FIRST_LURE = 0.3
TILT = 0.68
"""At one, a hard row's label would say nothing at all. Higher finds more and risks more."""


@dataclass(frozen=True)
class Observed:
    """Rows to fit or to judge."""

    classes: int
    candidates: np.ndarray
    """(k, rows), or (k, 1) where every row has them all, which spares most of the indexing."""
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

    @cached_property
    def home(self) -> np.ndarray:
        """(rows,): the class that scores highest, with every kind of evidence counted alike."""
        return np.take_along_axis(self.candidates, self.scores.sum(axis=0).argmax(0)[None], 0)[0]

    def softmax(self, logits: np.ndarray) -> np.ndarray:
        odds = np.exp(np.maximum(logits - logits.max(axis=0), -60))
        odds[-1] *= self.stands_for
        return odds / odds.sum(axis=0)

    def by_class(self, values: np.ndarray) -> np.ndarray:
        if self.candidates.shape[1] == 1:
            values = values.sum(axis=1, dtype=float)
        return np.bincount(self.candidates.ravel(), values.ravel(), self.classes)


@dataclass(frozen=True)
class NoiseModel:
    weights: np.ndarray
    """(kinds,)"""
    bias: np.ndarray
    """(classes,)"""
    clarity: np.ndarray
    """(classes,): the log of a factor on the evidence, for the rows at home in each class."""
    odds: np.ndarray
    """(classes,): that the label of a row of this true class slips."""
    destinations: np.ndarray
    """(classes, classes): where each true class's slips go. Rows sum to one."""
    sharpness: float = 1.0
    lure: float = 0.0
    """The odds of a label being lured to a class that fits the image as well as the true one."""
    tilt: float = 0.0
    """How fast those odds fall as that class fits worse."""

    @classmethod
    def plain(cls, weights: np.ndarray, classes: int) -> "NoiseModel":
        """Return a model that only weighs the evidence, and has no noise fitted yet."""
        return cls(weights, np.zeros(classes), np.zeros(classes), np.ones(classes), np.empty(0))

    def scale(self, rows: Observed) -> np.ndarray:
        return np.exp(self.clarity).astype(np.float32).take(rows.home)

    def logits(self, rows: Observed) -> np.ndarray:
        weighted = np.tensordot(self.weights.astype(np.float32), rows.scores, 1) * self.scale(rows)
        return weighted + self.bias.astype(np.float32).take(rows.candidates)

    def prior(self, rows: Observed) -> np.ndarray:
        """The probability of each true class from the evidence alone."""
        return rows.softmax(np.float32(self.sharpness) * self.logits(rows))

    def pulls(self, rows: Observed) -> np.ndarray:
        """(2, k, rows): against each true class, the pull of the given label and of all others."""
        if not self.lure:
            return np.zeros((2, 1, 1), np.float32)
        looks = rows.softmax(np.float32(self.tilt) * self.logits(rows))
        looks[-1] /= rows.stands_for
        looks = np.maximum(looks, 1e-9)
        return np.stack([(looks * rows.own).sum(axis=0) / looks, 1 / looks - 1])

    def posterior(self, rows: Observed) -> np.ndarray:
        return _posterior(self, rows, self.prior(rows), self.pulls(rows)).posterior

    def doubt(self, rows: Observed) -> float:
        """The share of rows on which the evidence alone expects to be wrong."""
        prior = self.prior(rows)
        prior[-1] /= rows.stands_for
        return float(1 - prior.max(axis=0).mean())


@dataclass(frozen=True)
class _Expected:
    """The E-step. Each array is (k, rows), or broadcasts to it."""

    posterior: np.ndarray
    lured: np.ndarray
    """The part of the posterior in which the label was lured."""
    total: np.ndarray
    """The odds of all labels together, with the true one at one."""


def fit(rows: Observed, may_be_clean: bool = True) -> NoiseModel:
    """Fit slips by likelihood, from the evidence's hard verdicts: from no noise, EM sticks."""
    kinds, classes = len(rows.scores), rows.classes
    model = start = fit_flips(NoiseModel.plain(np.full(kinds, 2 / kinds), classes), rows, steps=0)
    for _ in range(2):
        model, merit = _fit_weights(model, rows)
        model = _improve_flips(model, rows, steps=5)
    if not may_be_clean:
        return model
    # From that start, evidence that says next to nothing sticks too: at labels that are all noise.
    quiet, quiet_merit = _fit_weights(replace(start, odds=np.full(classes, QUIET_ODDS)), rows)
    return model if merit > quiet_merit else _improve_flips(quiet, rows, steps=1)


def sharpen(
    model: NoiseModel, rows: Observed, excess: float, plausible: float, worth: np.ndarray
) -> NoiseModel:
    """Refit a model whose doubt is `excess` times what the overlap of the classes explains.

    Such excess is noise, and the fit has been imitating it. So the weights are pulled towards each
    kind's usual `worth`, and the bias, which copies the wrong labels' favourite classes, soon
    vanishes. Lures take up the doubt that is cut, as far as the wrong labels are `plausible`.
    """
    share, doubt = 1 - 1 / excess, model.doubt(rows) / excess
    usual = NoiseModel.plain(worth, rows.classes)
    scale = model.logits(rows).std(axis=0).mean() / (usual.logits(rows).std(axis=0).mean() + 1e-9)
    weights = (1 - share) * model.weights + share * scale * usual.weights
    bias, clarity = model.bias / excess**6, model.clarity / excess**2
    model = replace(model, weights=weights, bias=bias, clarity=clarity)
    model = replace(model, lure=FIRST_LURE * share * plausible, tilt=TILT * plausible)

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
    return _improve_flips(_count_slips(model, rows, verdicts), rows, steps)


def _improve_flips(model: NoiseModel, rows: Observed, steps: int) -> NoiseModel:
    prior, pulls = model.prior(rows), model.pulls(rows)
    for _ in range(steps):
        step, kept = _posterior(model, rows, prior, pulls), None
        if model.lure:
            as_kept = step.posterior / step.total
            kept = rows.by_class(as_kept)
            model = replace(model, lure=float(step.lured.sum() / (as_kept * pulls[1]).sum()))
        model = _count_slips(model, rows, step.posterior - step.lured, kept)
    return model


def _posterior(
    model: NoiseModel, rows: Observed, prior: np.ndarray, pulls: np.ndarray
) -> _Expected:
    odds = model.odds.astype(np.float32).take(rows.candidates)
    slipped = odds * model.destinations[rows.candidates, rows.given]
    lured, lures = np.float32(model.lure) * pulls
    total = 1 + odds + lures
    label = np.where(rows.own, 1, slipped + lured)
    joint = (prior * label / total + 1e-30) * rows.possible
    posterior = joint / joint.sum(axis=0)
    return _Expected(posterior, ~rows.own * posterior * lured / (label + 1e-30), total)


def _count_slips(
    model: NoiseModel, rows: Observed, shares: np.ndarray, kept: np.ndarray | None = None
) -> NoiseModel:
    """The M-step. Each class borrows from the others as far as their counts look alike.

    `kept` is each class's expected right labels, to use in place of those counted in `shares`.
    """
    classes = rows.classes
    cells = (rows.candidates * classes + rows.given).ravel()
    counts = np.bincount(cells, shares.ravel(), classes**2).reshape(classes, classes)
    kept = counts.diagonal().copy() if kept is None else kept
    np.fill_diagonal(counts, 0)
    flipped = counts.sum(axis=1)
    overall = (flipped.sum() + PRIOR_ERRORS) / (flipped.sum() + kept.sum() + 2 * PRIOR_ERRORS)
    pairs = _shrunk(np.stack([flipped, kept], axis=1), np.array([overall, 1 - overall]))
    popularity = (counts.sum(axis=0) + 1 + flipped.mean()) * (1 - np.eye(classes))
    destinations = _shrunk(counts, popularity / popularity.sum(axis=1, keepdims=True))
    odds = pairs[:, 0] / pairs[:, 1]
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
    """Fit all that shapes the prior, and the overall level of noise, together: EM would crawl.

    Also returns the penalised log-likelihood.
    """
    kinds, count = len(rows.scores), len(rows.given)
    missed = np.mean(rows.home != rows.given)
    penalty = NOISE_PENALTY * min(1, 2 * float(missed) / (1 - 1 / rows.classes))
    towards = np.where(rows.own, 0, model.destinations[rows.candidates, rows.given])

    def unpack(values: np.ndarray) -> NoiseModel:
        weights, (bias, steps) = values[:kinds], np.split(values[kinds:-1], 2)
        odds = model.odds * np.exp(values[-1])
        return replace(model, weights=weights, bias=bias, clarity=steps * CLARITY_STEP, odds=odds)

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
            - CLARITY_PENALTY * trial.clarity @ trial.clarity / 2
            - penalty * class_rates.mean()
        )
        level = (posterior * (~rows.own - rates)).sum(dtype=float)
        by_kind = np.einsum("akr,kr->ar", rows.scores, pull) * trial.scale(rows)
        by_home = np.bincount(rows.home, trial.weights @ by_kind, rows.classes)
        gradient = [
            by_kind.sum(axis=1, dtype=float) - WEIGHT_PENALTY * trial.weights,
            rows.by_class(pull) - BIAS_PENALTY * trial.bias,
            CLARITY_STEP * (by_home - CLARITY_PENALTY * trial.clarity),
            [level - penalty * (class_rates * (1 - class_rates)).mean()],
        ]
        return -value / count, -np.concatenate(gradient) / count

    bounds = [(0, None)] * kinds + [(None, None)] * rows.classes + [(-3, 3)] * (rows.classes + 1)
    start = np.concatenate([model.weights, model.bias, model.clarity / CLARITY_STEP, [0]])
    best = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 20}
    )
    return unpack(best.x), -best.fun * count
