"""The default method: a first look at every image, and a second where it may change the answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from labelfix.data.class_names import class_words
from labelfix.errors import InputError
from labelfix.evidence.given import GivenProbabilities
from labelfix.evidence.source import Source
from labelfix.evidence.vote import NeighbourVote
from labelfix.features.hub import Unavailable
from labelfix.features.image_text.model import ImageTextModel
from labelfix.issues.judgement import Judgement
from labelfix.issues.judging import judge
from labelfix.issues.remembering import remembered
from labelfix.issues.second_look import judge_again, take_look, worth_a_look
from labelfix.issues.study import Study
from labelfix.progress import note
from labelfix.settings.common import DEFAULT_SECOND_MODEL
from labelfix.settings.looks import LookSettings
from labelfix.shortages import needing_memory


@dataclass(frozen=True)
class Looks:
    """What to judge by, beside the study's features."""

    probabilities: np.ndarray | None = None
    """(rows, classes), a user's own."""
    second: ImageTextModel | None = None
    thorough: bool = False
    """Whether the second model sees every image."""
    words: Mapping[str, str] = field(default_factory=dict)
    """What each class is in words, where its label is not to be read so."""
    insist: bool = False
    """Whether to stop, rather than go on without a second model that cannot be had."""
    method: Source | None = None
    """The scores of a trained network, or of pre-correction."""


def second_model(settings: LookSettings, own_evidence: bool) -> ImageTextModel | None:
    """Return the model that the settings call for. A wrong name is refused before any long work."""
    if not (name := settings.second(own_evidence)):
        return None
    model = ImageTextModel(name, settings.first())
    if settings.second_model:
        model.require_exists()
    return model


def examine(study: Study, looks: Looks | None = None) -> Judgement:
    looks = looks or Looks()

    def sources() -> list[Source]:
        found: list[Source] = [study.probe, NeighbourVote(study.space)] if study.features else []
        if looks.probabilities is not None:
            found.append(GivenProbabilities(looks.probabilities))
        return found

    def first() -> Judgement:
        return remembered("judgements", study, lambda: judge(study, sources()), looks.probabilities)

    def one_look() -> Judgement:
        return judge(study, [*sources(), looks.method]) if looks.method else first()

    if not looks.second:
        return one_look()
    if not any(study.dataset.hashes):
        raise InputError(f"A second look needs the images, and none is under {study.dataset.root}.")
    early = None if looks.thorough or study.device != "cpu" else first()
    wanted = worth_a_look(study, early) if early else study.labels.readable
    words = list(class_words(study.labels.classes, looks.words).values())
    try:
        with needing_memory():
            look = take_look(study, looks.second, wanted, words)
    except InputError as error:
        if not isinstance(error, Unavailable) and looks.second.name != DEFAULT_SECOND_MODEL:
            raise
        return _without_second(error, looks, early if early and not looks.method else one_look())
    if looks.method:
        return judge_again(study, [*sources(), looks.method], look)
    inputs = (looks.probabilities, *vars(look).values())
    return remembered("second-looks", study, lambda: judge_again(study, sources(), look), *inputs)


def _without_second(error: InputError, looks: Looks, first: Judgement) -> Judgement:
    assert looks.second
    if looks.insist:
        raise InputError(
            f"{error} The verdict could differ without this model, so none is given. "
            "Pass --effort fast to judge by one model, always."
        ) from error
    note(f"{error} Going on without a second look.")
    missing = {"source": "second look", "weight": 0.0, "model": looks.second.name}
    return replace(
        first,
        judged_by=[*first.judged_by, missing | {"unavailable": str(error)}],
        notes=[f"No second look was taken, as {looks.second.name} could not be had."],
    )
