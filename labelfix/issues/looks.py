"""The default method: a first look at every image, and a second where it may change the answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from labelfix.data.class_names import class_words
from labelfix.errors import InputError
from labelfix.evidence.credit import LEAST_CREDIT, Credited
from labelfix.evidence.given import GivenProbabilities
from labelfix.evidence.source import Source
from labelfix.evidence.vote import NeighbourVote
from labelfix.features.hub import Unavailable
from labelfix.features.image_text.model import ImageTextModel
from labelfix.issues.judgement import Judgement, judge
from labelfix.issues.judgement_cache import cached_judgement
from labelfix.issues.prepared import PreparedDataset
from labelfix.issues.second_look import judge_again, take_look, worth_a_look
from labelfix.progress import note
from labelfix.settings.common import DEFAULT_SECOND_MODEL
from labelfix.settings.looks import LookSettings
from labelfix.shortages import needing_memory


@dataclass(frozen=True)
class Looks:
    """What to judge by, beside the dataset's features."""

    probabilities: np.ndarray | None = None
    """(rows, classes), a user's own."""
    second: ImageTextModel | None = None
    thorough: bool = False
    """Whether the second model sees every image."""
    words: Mapping[str, str] = field(default_factory=dict)
    """What each class is in words, where its label is not to be read so."""
    insist: bool = False
    """Whether to stop, rather than go on without a second model that cannot be had."""


def second_model(settings: LookSettings, own_evidence: bool) -> ImageTextModel | None:
    """Return the model that the settings call for. A wrong name is refused before any long work."""
    if not (name := settings.second(own_evidence)):
        return None
    model = ImageTextModel(name, settings.first())
    if settings.second_model:
        model.require_exists()
    return model


def examine(
    prepared: PreparedDataset, looks: Looks | None = None, method: Source | None = None
) -> Judgement:
    """`method` is a trained network or the like, which counts as far as it earns credit."""
    looks = looks or Looks()
    if not method:
        return _examine(prepared, looks, None)
    credited = Credited(method, _first_sources(prepared, looks), prepared.labels)
    if credited.credit < LEAST_CREDIT:
        judgement = _examine(prepared, looks, None)
        unused = {"source": method.name, "weight": 0.0}
        return replace(judgement, judged_by=[*judgement.judged_by, unused])
    judgement = _examine(prepared, looks, credited)
    entries = {entry["source"]: dict(entry) for entry in judgement.judged_by}
    diluted = entries[method.name]["weight"] * (1 - credited.credit)
    for name, change in ((method.name, -diluted), (credited.filler.name, diluted)):
        entries[name]["weight"] = round(entries[name]["weight"] + change, 4)
    return replace(judgement, judged_by=list(entries.values()))


def _first_sources(prepared: PreparedDataset, looks: Looks) -> list[Source]:
    found: list[Source] = (
        [prepared.probe, NeighbourVote(prepared.space)] if prepared.features else []
    )
    if looks.probabilities is not None:
        found.append(GivenProbabilities(looks.probabilities))
    return found


def _examine(prepared: PreparedDataset, looks: Looks, method: Source | None) -> Judgement:
    sources = partial(_first_sources, prepared, looks)

    def first() -> Judgement:
        return cached_judgement(
            "judgements", prepared, lambda: judge(prepared, sources()), looks.probabilities
        )

    def one_look() -> Judgement:
        return judge(prepared, [*sources(), method]) if method else first()

    if not looks.second:
        return one_look()
    if not any(prepared.dataset.hashes):
        raise InputError(
            f"A second look needs the images, and none is under {prepared.dataset.root}."
        )
    early = None if looks.thorough or prepared.device != "cpu" else first()
    wanted = worth_a_look(prepared, early) if early else prepared.labels.readable
    words = list(class_words(prepared.labels.classes, looks.words).values())
    try:
        with needing_memory():
            look = take_look(prepared, looks.second, wanted, words)
    except InputError as error:
        if not isinstance(error, Unavailable) and looks.second.name != DEFAULT_SECOND_MODEL:
            raise
        return _without_second(error, looks, early if early and not method else one_look())
    if method:
        return judge_again(prepared, [*sources(), method], look)
    inputs = (looks.probabilities, *vars(look).values())
    return cached_judgement(
        "second-looks", prepared, lambda: judge_again(prepared, sources(), look), *inputs
    )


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
        notes=[f"No second look was taken, as {looks.second.name} could not be downloaded."],
    )
