"""From a belief to a verdict for each row, and an estimate for the dataset."""

from dataclasses import dataclass

import numpy as np

from labelfix import tuning
from labelfix.evidence.labels import Labels
from labelfix.inference.belief import Belief
from labelfix.inference.top_classes import TopClasses

LEAST_ERROR = 1e-15
"""Only a person can rule an error out."""


@dataclass(frozen=True)
class Verdicts:
    posterior: TopClasses
    """The probability that each of a row's likeliest classes is the true one."""
    error_probability: np.ndarray
    """(rows,), NaN where unchecked."""
    evident_error: np.ndarray
    """The same without the allowance for unseen errors, which says only that an image is hard."""
    suggested: np.ndarray
    """(rows,): the likeliest class, or -1 where that is none of them or the row is unreadable."""
    alternative: np.ndarray
    """(rows,): the likeliest class other than the dataset's label, or -1."""
    verdicts: np.ndarray
    """(rows,) of keep, relabel, review and unchecked."""
    error_rate: float
    interval: tuple[float, float]

    @property
    def confidence(self) -> np.ndarray:
        """(rows,): the probability of the suggestion, NaN where there is none."""
        return np.where(self.suggested >= 0, self.posterior.weights.max(axis=1), np.nan)


def decide(labels: Labels, belief: Belief, stranger: np.ndarray, frozen: np.ndarray) -> Verdicts:
    """`stranger` is the (rows,) probability of no class. No label in the mask `frozen` changes."""
    rows, original = belief.candidates, labels.original
    settled = labels.decided & (labels.given >= 0)
    checked = (original >= 0) & (settled | labels.judged)
    shares = belief.posterior * (1 - stranger)
    others = rows.indices != original
    # As a ratio in float64, so that the surest errors still differ from each other.
    wrong, right = (shares * others).sum(axis=0) + stranger, (shares * ~others).sum(axis=0)
    error = np.maximum(wrong / (wrong + right), LEAST_ERROR * ~settled)
    allowed = tuning.GUESS * ((belief.prior * others).sum(axis=0) * (1 - stranger) + stranger)
    evident = np.where(settled, error, (error - allowed) / (1 - tuning.GUESS))
    posterior = rows.singly(shares)
    best, confidence = rows.best(posterior), posterior.max(axis=0)
    suggested = np.where((labels.readable & (confidence > stranger)) | settled, best, -1)
    # A decision leaves the other classes no probability, so the evidence breaks the tie.
    ranking = np.where(others, posterior + 1e-20 * rows.singly(belief.prior), -1)
    alternative = np.where(labels.readable, rows.best(ranking), -1)

    sure = confidence - _risk(belief)[posterior.argmax(axis=0), np.arange(len(best))] >= tuning.SURE
    sure &= ~labels.held_out & ~frozen & ~labels.too_small[best]
    cases = {
        "relabel": (suggested != original) & (settled | (checked & sure)),
        "unchecked": ~checked,
        "review": error > 0.5,
    }
    unseen = (1 - belief.identifiability.seen[rows.label]) * ~settled
    return Verdicts(
        TopClasses(
            np.broadcast_to(rows.indices, posterior.shape).T.astype(np.int32, order="C"),
            posterior.T.astype(np.float32, order="C"),
        ),
        np.where(checked, error, np.nan),
        np.where(checked, np.clip(evident, 0, 1), np.nan),
        suggested,
        alternative,
        np.select(list(cases.values()), list(cases), "keep"),
        float(error[checked].mean()) if checked.any() else 0.0,
        _interval(error[checked], unseen[checked], belief.uncertainty),
    )


def _risk(belief: Belief) -> np.ndarray:
    """Return (k, rows): how often the evidence may be sure of each class and wrong.

    Where labels were confused, the sources have learnt some of the errors: most of all in classes
    that they are unsure of, and where the names disagree. An unseen class may as well be its rival.
    Flips between look-alike classes that overlap may be the evidence's own mistakes.
    """
    rows, predicted = belief.candidates, belief.predicted
    sizes = np.maximum(np.bincount(predicted, minlength=rows.classes), 1)
    uncertainty = np.bincount(predicted, rows.uncertainty(belief.prior), rows.classes) / sizes
    learnt = uncertainty[rows.indices] + tuning.DISSENT_RISK * belief.dissent
    mistaken = max(belief.lookalikes, 0) * belief.uncertainty * min(belief.overlap, 1)
    return (
        tuning.SHARED_RISK * belief.confused * learnt
        + tuning.OVERLAP_RISK * (1 - belief.confused) * mistaken
        + (1 - belief.identifiability.seen[rows.indices]) / 2
    )


def _interval(errors: np.ndarray, unseen: np.ndarray, uncertainty: float) -> tuple[float, float]:
    """Cover chance, rows where wrong cannot be told from hard, and classes that are `unseen`."""
    if not len(errors):
        return 0.0, 1.0
    rate = float(errors.mean())
    chance = 2 * float(np.sqrt((errors * (1 - errors)).sum() + errors.sum() / 4 + 1)) / len(errors)
    low = rate - chance - tuning.UNSEEN_BELOW * uncertainty - float((errors * unseen).mean())
    high = (
        rate
        + chance
        + tuning.UNSEEN_ABOVE * uncertainty
        + float(((1 - errors) * unseen).mean()) / 2
    )
    return max(0.0, low), min(1.0, high)
