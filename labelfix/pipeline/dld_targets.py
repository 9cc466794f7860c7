"""The road from a dataset to its targets, which precorrect and train-dld share."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelfix.data.dataset import Dataset
from labelfix.errors import InputError
from labelfix.evidence.labels import Labels
from labelfix.features.neighbours import Neighbours, nearest
from labelfix.features.vectors import Features
from labelfix.inference.top_classes import TopClasses
from labelfix.issues.looks import Looks, examine
from labelfix.issues.prepared import PreparedDataset, require_classes
from labelfix.methods.dld import precorrection
from labelfix.methods.dld.precorrection import PARTITIONS, Targets, Votes
from labelfix.pipeline.inheriting import inherit, input_run
from labelfix.pipeline.inputs import load_features
from labelfix.progress import note
from labelfix.runs.targets import TARGETS, read_targets
from labelfix.settings.common import BackboneSettings
from labelfix.settings.dld import PrecorrectSettings
from labelfix.settings.fields import flag

NEIGHBOURS = 50
"""K"""
CHOICES = ("neighbours", "metric", "targets")
EXTRACTION = ("features", "backbone", "weights", "image_size", "runtime")


def inherited[S: PrecorrectSettings](settings: S) -> S:
    """Fill what was left unsaid from DATA, where that is a run."""
    run = input_run(settings)
    groups: list[Sequence[str]] = [[name] for name in (*CHOICES, "class_names")]
    # The backbone and size in the settings of DULC on pixels are those that it trained.
    embedded = run and run.summary.get("extractor") and run.summary["command"] != "train-dulc"
    has_features = embedded or (run and run.settings.get("features"))
    if has_features and not any(getattr(settings, name) for name in EXTRACTION):
        groups += [EXTRACTION, ["strong_features"], ["effort", "second_model"]]
    return inherit(settings, run, *groups)


def with_backbone[S: PrecorrectSettings](settings: S) -> S:
    usual = {k: v for k, v in vars(BackboneSettings()).items() if getattr(settings, k) is None}
    return replace(settings, **usual)


def with_defaults[S: PrecorrectSettings](settings: S, labels: Labels) -> S:
    """A vote of more neighbours than a typical class has rows would be won by other classes."""
    sizes = np.bincount(labels.given[labels.trainable])
    typical = int(np.median(sizes[sizes > 0]))
    return replace(
        settings,
        neighbours=settings.neighbours or min(NEIGHBOURS, max(1, typical - 1)),
        metric=settings.metric or "cosine",
        targets=settings.targets or "posterior",
    )


@dataclass(frozen=True)
class FeatureViews:
    plain: Features
    weak: np.ndarray
    """(rows, dimensions)"""
    strong: np.ndarray
    """(rows, dimensions)"""
    unreadable: dict[int, str]
    source: str
    """Of the strong view: images, file or features."""


def load_views(dataset: Dataset, settings: PrecorrectSettings) -> FeatureViews:
    require_classes(dataset)
    if settings.strong_features and not settings.features:
        raise InputError("--strong-features needs --features, which holds the weak view.")
    plain = load_features(dataset, settings, settings.features)
    if settings.features and not settings.strong_features:
        note("No --strong-features, so the second view is made in feature space.")
        strong_vectors = precorrection.perturbed(plain.vectors, settings.seed)
        return FeatureViews(plain, plain.vectors, strong_vectors, {}, "features")
    weak = plain if settings.features else load_features(dataset, settings, None, "weak")
    strong = load_features(dataset, settings, settings.strong_features, "strong")
    backbones = {view.extractor.backbone for view in (weak, strong) if view.extractor}
    if weak.vectors.shape != strong.vectors.shape or len(backbones) > 1:
        raise InputError(
            f"{settings.strong_features} and {settings.features} are not from one backbone. "
            "Make the first like the second, with extract-features --view strong."
        )
    source = "file" if settings.features else "images"
    unreadable = {**weak.unreadable, **strong.unreadable}
    return FeatureViews(plain, weak.vectors, strong.vectors, unreadable, source)


def gather_votes(
    prepared: PreparedDataset, views: FeatureViews, settings: PrecorrectSettings
) -> Votes:
    labels, k, metric = prepared.labels, settings.neighbours, settings.metric
    assert k and metric

    def search(vectors: np.ndarray) -> Neighbours:
        known = prepared.space.neighbours
        if vectors is views.plain.vectors and metric == "cosine" and k <= known.rows.shape[1]:
            return Neighbours(known.rows[:, :k], known.distances[:, :k])
        among, families = labels.trainable, labels.families
        centred = vectors - prepared.space.centre
        return nearest(
            centred, k, among=among, families=families, metric=metric, device=prepared.device
        )

    # The strong view goes first, before the dataset holds a float32 copy of the features.
    strong = search(views.strong)
    return Votes(search(views.weak), strong, labels)


def make_targets(
    prepared: PreparedDataset, looks: Looks, votes: Votes, settings: PrecorrectSettings
) -> Targets:
    if settings.targets == "vote":
        return precorrection.precorrect(votes, None, settings.seed)
    judgement = examine(prepared, looks)
    posterior = TopClasses.of(judgement.posterior.weights, judgement.posterior.classes)
    as_given = TopClasses.one_hot(prepared.labels.given, posterior.classes.shape[1])
    posterior = posterior.with_rows(judgement.verdicts == "unchecked", as_given)
    return precorrection.precorrect(votes, posterior, settings.seed)


def stored_targets(prepared: PreparedDataset, settings: PrecorrectSettings) -> Targets | None:
    """Return the targets of a run given as DATA, unless something that shaped them has changed."""
    run = input_run(settings)
    if not (run and TARGETS in run.summary.get("files", [])):
        return None
    targets, then = read_targets(run.folder)
    now = origin(prepared.labels, settings)
    changed = [name for name in now if then.get(name) != now[name]]
    if run.dataset.groups != prepared.dataset.groups:
        changed.append("groups")
    if changed:
        what = ", ".join(flag(name) if name in CHOICES else f"the {name}" for name in changed)
        note(f"Pre-correcting again. Changed since {settings.data}: {what}.")
    return None if changed else targets


def origin(labels: Labels, settings: PrecorrectSettings) -> dict[str, Any]:
    """Return what stored targets must share with a later command to serve it."""
    rows = np.stack([labels.given, labels.readable, labels.held_out, labels.decided])
    digest = hashlib.sha256(ascii(labels.classes).encode() + rows.astype("<i4").tobytes())
    return {"labels": digest.hexdigest()} | {name: getattr(settings, name) for name in CHOICES}


def describe(
    targets: Targets, labels: Labels, views: FeatureViews
) -> tuple[dict[str, list[str]], dict[str, Any]]:
    """Return the method's columns and its entries for the summary."""

    def named(indices: np.ndarray, names: list[str]) -> list[str]:
        return [names[index] if index >= 0 else "" for index in indices.tolist()]

    columns = {
        "partition": named(targets.partition, list(PARTITIONS)),
        "vote": named(targets.vote, labels.classes),
        "target": named(targets.label.best, labels.classes),
    }
    summary = {
        "partition": {name: columns["partition"].count(name) for name in PARTITIONS},
        "hard_share": round(targets.hard_share(labels.trainable), 6),
        "second_view": views.source,
    }
    return columns, summary
