"""The second look: an image-text model's view of the images, and of the class names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelfix import tuning
from labelfix.errors import InputError
from labelfix.evidence.class_names import ClassNames
from labelfix.evidence.completion import complete
from labelfix.evidence.probe import Probe
from labelfix.evidence.source import Source
from labelfix.evidence.space import FeatureSpace
from labelfix.evidence.vote import NeighbourVote
from labelfix.features.image_text.model import ImageTextModel
from labelfix.features.neighbours import unit
from labelfix.issues.judgement import Judgement, judge
from labelfix.issues.misnamed import describe, find_misnamed, renamed
from labelfix.issues.prepared import PreparedDataset

SOURCES = ("second probe", "second vote", ClassNames.name)
MOST_NOTES = 5
SECOND_IN_EMBEDDING = 1.5
"""A review learns from the doubtful rows, which the second model saw at full size."""


@dataclass(frozen=True)
class SecondLook:
    model: str
    rows: np.ndarray
    """The numbers of the rows that it saw."""
    images: np.ndarray
    """(those rows, dimensions)"""
    texts: np.ndarray
    """(classes, dimensions)"""


def worth_a_look(prepared: PreparedDataset, first: Judgement) -> np.ndarray:
    """Mark the doubtful rows and a sample of the rest, which grows with the noise.

    Each image's hash makes its draw, so the choice hardly moves with seeds or other rows, and the
    cache serves the next run.
    """
    labels = prepared.labels
    by_noise = tuning.LEAST_SAMPLE + tuning.SAMPLE_BY_NOISE * first.error_rate**2
    sampled = min(by_noise, tuning.MOST_SAMPLE) + (tuning.FEW_ROWS / labels.readable.sum()) ** 3
    uncertainty = 1 - first.posterior.weights.max(axis=1)
    draws = np.array([int(key[:8] or "0", 16) for key in prepared.dataset.hashes]) / 16**8
    return draws < sampled + tuning.LOOKS_BY_UNCERTAINTY * uncertainty


def take_look(
    prepared: PreparedDataset, model: ImageTextModel, wanted: np.ndarray, words: Sequence[str]
) -> SecondLook:
    """Show the model the rows in the mask `wanted`, and each class's `words`."""
    dataset = prepared.dataset
    rows = [
        r for r in np.flatnonzero(wanted & prepared.labels.readable).tolist() if dataset.hashes[r]
    ]
    if not rows:
        raise InputError(f"A second look needs the images, and none under {dataset.root} opens.")
    texts = model.embed_names(words)
    found = model.embed_images({dataset.hashes[row]: dataset.files[row] for row in rows})
    rows = [row for row in rows if dataset.hashes[row] in found]
    images = np.stack([found[dataset.hashes[row]] for row in rows])
    return SecondLook(model.name, np.array(rows), images, texts)


def judge_again(
    prepared: PreparedDataset, sources: Sequence[Source], look: SecondLook
) -> Judgement:
    """Judge by the first look's `sources` and the second's together."""
    labels = prepared.labels
    images = complete(prepared.space, look.rows, unit(look.images))
    space = FeatureSpace(images, labels, prepared.device, prepared.seed)
    names = ClassNames(images, look.texts, labels)
    misnamed = find_misnamed(names, labels)
    second = [Probe(space, SOURCES[0]), NeighbourVote(space, SOURCES[1]), names]
    judgement = judge(prepared, [*sources, *second], renamed(labels, misnamed))
    origin: dict[str, Any] = {"model": look.model, "rows": len(look.rows)}
    joint = np.c_[prepared.space.embedding, SECOND_IN_EMBEDDING * space.embedding]
    return replace(
        judgement,
        joint_embedding=FeatureSpace(joint, labels).embedding,
        judged_by=[s | origin if s["source"] in SOURCES else s for s in judgement.judged_by],
        notes=[describe(block, labels.classes) for block in misnamed[:MOST_NOTES]],
    )
