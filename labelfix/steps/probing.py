"""The default method, in rounds that each learn from the last one's posterior."""

from collections.abc import Callable
from dataclasses import dataclass

from labelfix.methods.model import Model
from labelfix.methods.probe.classifiers import WORTH, Probe
from labelfix.methods.probe.targets import as_targets, tight_clusters
from labelfix.progress import progress
from labelfix.verdicts.belief import Belief, believe, likeliest
from labelfix.verdicts.deciding import decide
from labelfix.verdicts.evidence import Evidence
from labelfix.verdicts.judgement import Judgement
from labelfix.verdicts.labels import one_hot
from labelfix.verdicts.remembering import recall, remember
from labelfix.verdicts.study import Study

ROUNDS = 4


@dataclass(frozen=True)
class Probed:
    judgement: Judgement
    model: Callable[[], Model]
    """Builds the last round's classifier, for `predict`."""


def probe(study: Study) -> Probed:
    assert study.features
    labels, extractor = study.labels, study.features.extractor
    targets = one_hot(labels.given, len(labels.classes))
    with progress("Judging", ROUNDS, "rounds") as advance:
        classifiers = Probe(study)
        first: Belief | None = None
        for number in range(1, ROUNDS + 1):
            evidence = Evidence.from_scores(classifiers.scores(targets), labels.given, WORTH)
            belief = believe(study, evidence, first)
            first = first or belief
            advance(1)
            changed = likeliest(belief.candidates, belief.posterior) != labels.given
            if number == ROUNDS or not changed[labels.trainable].any():
                break
            clusters = tight_clusters(study, belief) if belief is first else None
            targets = as_targets(belief) if clusters is None else clusters
    judgement = decide(study, belief, first or belief, first or belief)
    remember(study, judgement)

    def model() -> Model:
        tensors = classifiers.tensors(targets, evidence, belief)
        return Model("probe", labels.classes, extractor, {"dimensions": len(study.centre)}, tensors)

    return Probed(judgement, model)


def probe_judgement(study: Study) -> Judgement:
    """Return the judgement alone: from the cache, where the rows and labels are unchanged."""
    return recall(study) or probe(study).judgement
