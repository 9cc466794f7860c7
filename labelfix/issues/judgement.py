"""Judging a dataset by any sources of evidence. Every command and find_issues come through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelfix import tuning
from labelfix.evidence.labels import SMALLEST_CLASS
from labelfix.evidence.source import Source
from labelfix.inference.belief import Belief
from labelfix.inference.open_set import open_set_probability
from labelfix.inference.rounds import infer
from labelfix.inference.verdicts import Verdicts, decide
from labelfix.issues.flags import find_flags
from labelfix.issues.held_out import measure_gain
from labelfix.issues.outliers import measure_oddness
from labelfix.issues.prepared import PreparedDataset
from labelfix.issues.separation import Separation, measure_separation
from labelfix.progress import progress


@dataclass(frozen=True)
class Judgement(Verdicts):
    separation: Separation
    flags: dict[str, np.ndarray]
    """A (rows,) mask for each flag."""
    reasons: list[str]
    judged_by: list[dict[str, Any]]
    """Each `source` of evidence, with its `weight`."""
    notes: list[str]
    held_out: dict[str, Any] | None
    """Whether cleaning helps, where there are features and validation or test rows."""
    joint_embedding: np.ndarray | None = None
    """(rows, at most 128): after a second look, the leading components of both models' features."""


def judge(
    prepared: PreparedDataset,
    sources: Sequence[Source],
    observed: np.ndarray | None = None,
    change: bool = True,
) -> Judgement:
    """See `infer` for `observed`. Without `change`, every suspect is left to a person."""
    labels = prepared.labels
    with progress("Judging", tuning.ROUNDS, "rounds") as advance:
        belief = infer(labels, sources, prepared.seed, observed, advance)
    oddness = measure_oddness(prepared, belief)
    outliers = oddness > tuning.OUTLIER
    stranger = open_set_probability(labels, belief, oddness)
    verdicts = decide(labels, belief, stranger, frozen=outliers | (not change))
    outliers |= labels.readable & (verdicts.suggested < 0)
    flags = find_flags(prepared, verdicts, outliers)
    return Judgement(
        **vars(verdicts),
        separation=measure_separation(labels, belief),
        flags=flags,
        reasons=_reasons(prepared, belief, verdicts, outliers),
        judged_by=[{"source": name, "weight": round(w, 4)} for name, w in belief.weights.items()],
        notes=[],
        held_out=measure_gain(prepared, verdicts, flags["leak"]),
    )


def _reasons(
    prepared: PreparedDataset, belief: Belief, found: Verdicts, outliers: np.ndarray
) -> list[str]:
    labels, names = prepared.labels, prepared.labels.classes
    sizes = np.bincount(labels.given[labels.trainable], minlength=len(names))
    unseen = labels.judged & (belief.identifiability.seen < 0.5)[belief.candidates.label]

    def reason(row: int) -> str:
        given, name = labels.given[row], names[found.alternative[row]]
        if labels.decided[row]:
            return "decided by a person" if given >= 0 else "dropped by a person"
        if row in prepared.unreadable:
            return prepared.unreadable[row]
        if found.suggested[row] < 0:
            return (
                "a blank image"
                if prepared.junk["blank"][row]
                else "seems to belong to none of the classes"
            )
        if given < 0:
            return f"no label; looks like {name}"
        if labels.too_small[given]:
            if sizes[given] >= SMALLEST_CLASS:
                return (
                    f"the class's training images are copies, or in under {SMALLEST_CLASS} groups"
                )
            return f"the class has {'too few' if sizes[given] else 'no'} training images"
        if outliers[row]:
            return "fits no class well"
        if found.verdicts[row] == "keep":
            rival = belief.identifiability.rival[belief.candidates.label[row]]
            return f"this class cannot be told from {names[rival]}"
        if labels.held_out[row]:
            return f"looks like {name}; held-out labels are never changed automatically"
        return f"looks like {name}" if found.verdicts[row] == "relabel" else f"may be {name}"

    reasons = [""] * len(outliers)
    for row in np.flatnonzero((found.verdicts != "keep") | labels.decided | outliers | unseen):
        reasons[row] = reason(int(row))
    return reasons
