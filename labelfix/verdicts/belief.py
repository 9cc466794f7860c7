"""From evidence and the given labels to a belief about each row's true class."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from labelfix.verdicts import noise_model
from labelfix.verdicts.doubt import Doubt, weigh_doubt
from labelfix.verdicts.evidence import Evidence
from labelfix.verdicts.hidden import find_hidden
from labelfix.verdicts.noise_model import NoiseModel, Observed
from labelfix.verdicts.overlap import overlap
from labelfix.verdicts.study import Study

MOST_FITTED = 100_000
"""The noise model has few parameters, and more rows than this only cost time."""
ROWS_PER_CHUNK = 65_536
SMALLEST_CLASS = 3
"""Distinct images or groups. With fewer, a row left out leaves nothing to compare it with."""
PLAINLY_NOISY = 0.03
"""Evidence that has learnt from corrections fits as well without noise, so past this share of
errors in the first round, the later ones do not ask again whether the labels are clean."""


@dataclass(frozen=True)
class Belief:
    candidates: np.ndarray
    """(rows, k) class indices."""
    prior: np.ndarray
    """(rows, k) probabilities from the evidence alone."""
    posterior: np.ndarray
    """(rows, k) probabilities from the evidence, the label and any decision."""
    error: np.ndarray
    """(rows,): the probability that the dataset's own label is wrong."""
    error_rate: float
    """Its mean over the rows that were judged."""
    doubt: Doubt
    too_small: np.ndarray
    """(classes,) mask."""
    hidden_in: np.ndarray
    """(classes,): the class that outnumbers each one even where it is most at home, or -1."""

    @property
    def predicted(self) -> np.ndarray:
        return likeliest(self.candidates, self.prior)

    @property
    def judged(self) -> np.ndarray:
        """(classes,) mask of the classes whose labels can be judged."""
        return ~self.too_small & (self.hidden_in < 0)


def likeliest(candidates: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return candidates[np.arange(len(candidates)), probabilities.argmax(axis=1)]


def believe(study: Study, evidence: Evidence, first: Belief | None = None) -> Belief:
    """`first` is the first round's belief, where the evidence has learnt from a posterior since."""
    labels, source = study.labels, _Rows(study, evidence)
    too_small = _distinct_rows(study) < SMALLEST_CLASS
    suspect = first.hidden_in >= 0 if first else ~too_small
    hidden_in = np.full(len(suspect), -1)
    if suspect.any():
        even = NoiseModel.plain(np.array(evidence.worth), len(suspect))
        fit = source.apply(NoiseModel.prior, even)
        hidden_in[suspect] = find_hidden(labels, evidence, fit)[suspect]
    judged = labels.readable & (labels.given >= 0) & (study.original >= 0)
    judged &= (~too_small & (hidden_in < 0))[labels.given]

    fitted = judged & labels.trainable
    training = source.take(study.sample(fitted if fitted.any() else labels.trainable, MOST_FITTED))
    found_first = first.error_rate if first else 0.0
    model = noise_model.fit(training, may_be_clean=found_first < PLAINLY_NOISY)
    if study.features:
        logits, shares = source.apply(NoiseModel.logits, model), model.posterior(training)
        spread = overlap(study, evidence.candidates, logits, training.by_class(shares))
        earlier = first.doubt if first else None
        doubt = weigh_doubt(model, training, shares, spread, earlier, found_first)
    else:
        doubt = Doubt(model.doubt(training))
    if doubt.excess > 1:
        worth = np.array(evidence.worth)
        model = noise_model.sharpen(model, training, doubt.excess, doubt.plausible, worth)

    prior = source.apply(NoiseModel.prior, model)
    posterior = source.apply(NoiseModel.posterior, model)
    # A test split is often labelled with more care than the rest, so it has its own rates.
    if len(held_out := np.flatnonzero(judged & labels.held_out)):
        rows = source.take(held_out)
        posterior[held_out] = noise_model.fit_flips(model, rows, steps=30).posterior(rows).T
    as_given = (labels.given >= 0) & (labels.decided | ~judged)
    posterior[as_given] = evidence.candidates[as_given] == labels.given[as_given, None]
    posterior[labels.given < 0] = prior[labels.given < 0]
    others = evidence.candidates != study.original[:, None]
    error = np.minimum((posterior * others).sum(axis=1, dtype=float), 1)
    for probabilities in (prior, posterior):
        probabilities[:, -1] /= evidence.stands_for
    rate = float(error[judged].sum() / max(judged.sum(), 1))
    return Belief(evidence.candidates, prior, posterior, error, rate, doubt, too_small, hidden_in)


def _distinct_rows(study: Study) -> np.ndarray:
    """Count each class's training rows, with a family as one."""
    labels, classes = study.labels, len(study.labels.classes)
    pairs = np.unique((labels.families * classes + labels.given)[labels.trainable])
    return np.bincount(pairs % classes, minlength=classes)


class _Rows:
    """The evidence, laid out for the noise model a part at a time."""

    def __init__(self, study: Study, evidence: Evidence) -> None:
        self.study, self.evidence = study, evidence
        some = evidence.scores[:, study.sample(study.labels.trainable, MOST_FITTED)]
        self.scales = np.sqrt(some.var(axis=2).mean(axis=1))[:, None, None] + np.float32(1e-9)

    def take(self, rows: np.ndarray | slice) -> Observed:
        labels = self.study.labels
        candidates = np.ascontiguousarray(self.evidence.candidates[rows].T, np.intp)
        if len(candidates) == len(labels.classes):
            candidates = candidates[:, :1]
        scores = np.ascontiguousarray(self.evidence.scores[:, rows].transpose(0, 2, 1))
        scores = (scores - scores.mean(axis=1, keepdims=True)) / self.scales
        given = labels.given[rows]
        possible = (candidates == given) | ~labels.decided[rows] | (given < 0)
        original = np.maximum(self.study.original[rows], 0)
        return Observed(
            len(labels.classes), candidates, scores, self.evidence.stands_for, original, possible
        )

    def apply(
        self, method: Callable[[NoiseModel, Observed], np.ndarray], model: NoiseModel
    ) -> np.ndarray:
        """Return the method's (rows, k) values for every row."""
        starts = range(0, len(self.study.dataset), ROWS_PER_CHUNK)
        parts = [method(model, self.take(slice(s, s + ROWS_PER_CHUNK))).T for s in starts]
        return np.concatenate(parts).astype(np.float32)
