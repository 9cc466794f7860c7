"""From a belief to a verdict for each row, and an estimate for the dataset."""

import numpy as np

from labelfix.verdicts.belief import Belief, likeliest
from labelfix.verdicts.doubt import Doubt
from labelfix.verdicts.flags import find_flags
from labelfix.verdicts.judgement import Judgement
from labelfix.verdicts.separation import measure_separation
from labelfix.verdicts.study import Study

SURE = {"good": 0.85, "fair": 0.9, "poor": 0.99}
"""The confidence in the new class that changes a label, by how well the classes separate."""
RISKY_OVERLAP = 0.05
"""At this overlap, the doubt of a change that rests on a guess counts twice."""
LEAST_CONFIRMED = 0.25
LEARNT_BY_EVIDENCE = 0.15
"""Where noise follows the image, the evidence repeats up to this share of it."""


def decide(study: Study, belief: Belief, graded: Belief, first: Belief) -> Judgement:
    """Judge by `belief`, and grade the classes' separation by `graded`.

    `first` was formed before the method learnt from its own corrections. Noise that it saw next to
    nothing of may be the method's invention, and then no label is changed automatically.
    """
    labels, original = study.labels, study.original
    settled = labels.decided & (labels.given >= 0)
    labelled = labels.readable & (labels.given >= 0)
    checked = (original >= 0) & (settled | (labelled & belief.judged[labels.given]))
    error = np.where(checked, belief.error, np.nan)
    suggested = likeliest(belief.candidates, belief.posterior)
    suggested = np.where(labels.readable | settled, suggested, -1)
    separation = measure_separation(graded, labelled, belief.doubt.overlap)
    flags = find_flags(study, belief)

    rate = float(error[checked].mean()) if checked.any() else 0.0
    confirmed = confirms(first, belief)
    low, high = _interval(error[checked], belief.doubt, separation.grade)

    wrong = suggested != original
    sure = (1 - belief.posterior.max(axis=1)) * _risk(belief) <= 1 - SURE[separation.grade]
    sure &= ~labels.held_out & ~flags["outlier"] & belief.judged[suggested] & confirmed
    cases = {
        "relabel": wrong & (settled | (checked & sure)),
        "unchecked": ~checked,
        "review": wrong,
    }
    verdicts = np.select(list(cases.values()), list(cases), "keep")
    return Judgement(
        belief.candidates,
        belief.posterior,
        error,
        suggested,
        verdicts,
        rate,
        (low if confirmed else 0.0, high),
        separation,
        flags,
        _reasons(study, belief, verdicts, suggested, flags["outlier"]),
    )


def confirms(first: Belief, belief: Belief) -> bool:
    """Whether `first` already saw a fair part of the noise that `belief` reports."""
    return bool(first.error_rate >= LEAST_CONFIRMED * belief.error_rate)


def _risk(belief: Belief) -> float:
    """Return how far to widen a row's doubt before its label is changed.

    Among classes that overlap, an error towards a look-alike may be the evidence's own, most of
    all where the doubt was cut, or where errors are few beside the overlap.
    """
    doubt = belief.doubt
    few = doubt.overlap / (doubt.overlap + 3 * belief.error_rate + 1e-9)
    guessed = max(1 - 1 / doubt.excess, few)
    return 1 + (doubt.overlap / RISKY_OVERLAP) ** 3 * guessed * doubt.plausible


def _interval(errors: np.ndarray, doubt: Doubt, grade: str) -> tuple[float, float]:
    """Cover chance, and the rows on which the evidence cannot tell wrong from hard."""
    if not len(errors):
        return 0.0, 1.0
    rate = float(errors.mean())
    chance = 2 * float(np.sqrt((errors * (1 - errors)).sum() + errors.sum() / 4 + 1)) / len(errors)
    # Where classes overlap, a wrong label looks right. Visible errors towards look-alikes, or
    # evidence too poor to show any, are the reasons to fear that many do.
    feared = 1 if grade == "poor" else min(1, 0.25 + 15 * rate) * (0.4 + 0.6 * doubt.plausible)
    unknown = feared * doubt.overlap
    learnt = LEARNT_BY_EVIDENCE * rate * (1 - 1 / doubt.excess)
    return max(0.0, rate - chance - unknown * 0.4), min(1.0, rate + chance + unknown + learnt)


def _reasons(
    study: Study, belief: Belief, verdicts: np.ndarray, suggested: np.ndarray, outliers: np.ndarray
) -> list[str]:
    labels, names = study.labels, study.labels.classes

    def reason(row: int) -> str:
        given, name = labels.given[row], names[suggested[row]]
        if labels.decided[row]:
            return "decided by a person" if given >= 0 else "dropped by a person"
        if row in study.unreadable:
            return study.unreadable[row]
        if given < 0:
            return f"no label; looks like {name}"
        if belief.too_small[given]:
            return "too few distinct training images in this class to judge"
        if belief.hidden_in[given] >= 0:
            return f"this class cannot be told from {names[belief.hidden_in[given]]}"
        if outliers[row]:
            return "fits no class well"
        if labels.held_out[row]:
            return f"looks like {name}; held-out labels are never changed automatically"
        return f"looks like {name}" if verdicts[row] == "relabel" else f"may be {name}"

    reasons = [""] * len(verdicts)
    for row in np.flatnonzero((verdicts != "keep") | labels.decided | outliers).tolist():
        reasons[row] = reason(row)
    return reasons
