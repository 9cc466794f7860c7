"""Judging labels by a network that has corrected them itself."""

from dataclasses import replace

from torch import Tensor

from labelfix.features.vectors import Features
from labelfix.methods.dulc.objective import Dulc
from labelfix.steps.fallback import or_clean
from labelfix.verdicts.belief import Belief, believe
from labelfix.verdicts.deciding import confirms, decide
from labelfix.verdicts.evidence import Evidence
from labelfix.verdicts.judgement import Judgement
from labelfix.verdicts.study import Study


def judge_network(
    found: Study, task: Dulc, logits: Tensor, embedded: Tensor
) -> tuple[Study, Judgement]:
    """Judge by every row's logits. A study without features gains the network's (`embedded`)."""
    scores = logits.log_softmax(1).cpu()
    evidence = Evidence.from_scores([scores.numpy()], found.labels.given)
    first = _first_belief(found, task, scores)
    if found.features:
        return found, _judge_head(found, evidence, first)
    found = replace(found, features=Features(embedded.cpu().numpy()))
    return found, _judge_pixels(found, evidence, first)


def _first_belief(found: Study, task: Dulc, scores: Tensor) -> Belief | None:
    """Ask the network as it was before it corrected any label.

    Self-training draws sharp borders through classes that overlap, and blames the labels.
    """
    if not task.first_predictions.any():
        return None
    before = scores.clone()
    before[task.examples.rows] = task.first_predictions.cpu().clamp(min=1e-12).log()
    return believe(found, Evidence.from_scores([before.numpy()], found.labels.given))


def _judge_pixels(found: Study, evidence: Evidence, first: Belief | None) -> Judgement:
    """The network's own features show the gaps between classes, but also gaps of its own making.

    So they count only where the noise that they reveal was seen from the start.
    """
    belief = believe(found, evidence)
    if not (first and confirms(first, belief)):
        belief = believe(replace(found, features=None), evidence)
    return decide(found, belief, belief, first or belief)


def _judge_head(found: Study, evidence: Evidence, first: Belief | None) -> Judgement:
    belief = believe(found, evidence)
    return or_clean(found, decide(found, belief, belief, first or belief), self_trained=True)
