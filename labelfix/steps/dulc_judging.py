"""Judging labels by a network that has corrected them itself."""

from dataclasses import replace

from torch import Tensor

from labelfix.evidence.given import GivenScores
from labelfix.evidence.space import FeatureSpace
from labelfix.features.vectors import Features
from labelfix.issues.judgement import Judgement
from labelfix.issues.judging import judge
from labelfix.issues.study import Study
from labelfix.methods.dulc.objective import Dulc
from labelfix.steps.fallback import or_clean

LEAST_CONFIRMED = 0.25
"""Of the errors that a network reports, the share that it must have seen before it changed any."""


def judge_network(
    found: Study, task: Dulc, logits: Tensor, embedded: Tensor
) -> tuple[Study, Judgement]:
    """Judge by every row's logits. A study without features gains the network's (`embedded`).

    Self-training draws sharp borders through classes that overlap, and blames the labels. So the
    network is also asked as it was before it corrected any.
    """
    scores, on_pixels = logits.log_softmax(1).cpu(), not found.features
    seen_first = None
    if task.first_predictions.any():
        before = scores.clone()
        before[task.examples.rows] = task.first_predictions.cpu().clamp(min=1e-12).log()
        seen_first = _suspects(_judge(found, before, None if on_pixels else found.space))

    def confirmed(judgement: Judgement) -> bool:
        return seen_first is None or seen_first >= LEAST_CONFIRMED * _suspects(judgement)

    if on_pixels:
        found = replace(found, features=Features(embedded.cpu().numpy()))
    space: FeatureSpace | None = found.space
    judgement = _judge(found, scores, space)
    # The network's own features show the gaps between classes, but also gaps of its own making.
    if on_pixels and (seen_first is None or not confirmed(judgement)):
        judgement = _judge(found, scores, space := None)
    if not confirmed(judgement):
        judgement = _judge(found, scores, space, change=False)
        judgement = replace(judgement, interval=(0.0, judgement.interval[1]))
    return found, judgement if on_pixels else or_clean(found, judgement, self_trained=True)


def _judge(
    found: Study, scores: Tensor, space: FeatureSpace | None, change: bool = True
) -> Judgement:
    source = GivenScores("dulc", lambda rows: scores[rows].numpy(), space)
    return judge(found, [source], change=change)


def _suspects(judgement: Judgement) -> int:
    return int((judgement.error_probability > 0.5).sum())
