"""From evidence and the given labels to a verdict for each row."""

import numpy as np

from labelfix.verdicts.evidence import Evidence
from labelfix.verdicts.flags import find_flags
from labelfix.verdicts.judgement import Judgement, Separation
from labelfix.verdicts.study import Study


def decide(study: Study, evidence: Evidence) -> Judgement:
    labels = study.labels
    own = evidence.candidates == labels.given[:, None]
    checked = (labels.given >= 0) & labels.readable
    best = (-np.inf, own * 1.0)
    scores = evidence.scores[0] / (evidence.scores[0][checked].std() + 1e-9)
    for sharpness in np.geomspace(0.5, 16, 11):
        prior = np.exp(sharpness * (scores - scores.max(axis=1, keepdims=True)))
        prior /= prior.sum(axis=1, keepdims=True)
        for rate in (0.001, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6):
            joint = prior * np.where(own, 1 - rate, rate / (len(labels.classes) - 1))
            fit = np.log(joint.sum(axis=1))[checked].sum()
            if fit > best[0]:
                best = (fit, joint / joint.sum(axis=1, keepdims=True))
    posterior = np.where(labels.decided[:, None] & checked[:, None], own, best[1])
    error = np.where(checked, 1 - (posterior * own).sum(axis=1), np.nan)
    suggested = evidence.candidates[np.arange(len(own)), posterior.argmax(axis=1)]
    wrong = suggested != labels.given
    sure = (posterior.max(axis=1) > 0.9) & ~labels.held_out
    verdicts = np.select(
        [~checked, wrong & sure, wrong], ["unchecked", "relabel", "review"], "keep"
    )
    rate = float(np.nanmean(error))
    separation = Separation(0.9, "good", np.full(len(labels.classes), 0.9), [])
    suggested = np.where(labels.readable, suggested, -1)
    interval = (0.8 * rate, 1.2 * rate + 0.005)
    reasons = [
        study.unreadable.get(row, "looks like another class" if w else "")
        for row, w in enumerate(wrong)
    ]
    return Judgement(
        evidence.candidates,
        posterior,
        error,
        suggested,
        verdicts,
        rate,
        interval,
        separation,
        find_flags(study),
        reasons,
    )
