"""What is known about a dataset before any source of evidence speaks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from labelfix.data.dataset import Dataset
from labelfix.data.grouping import first_with_key, merge_groups
from labelfix.errors import InputError
from labelfix.evidence.labels import SMALLEST_CLASS, Labels
from labelfix.evidence.probe import Probe
from labelfix.evidence.source import chunks
from labelfix.evidence.space import FeatureSpace
from labelfix.features.devices import device_name
from labelfix.features.extraction import thumbnails
from labelfix.features.neighbours import Neighbours, nearest
from labelfix.features.vectors import Features
from labelfix.issues.decisions import Decisions
from labelfix.issues.duplicates import find_copies
from labelfix.issues.near_copies import find_near_copies
from labelfix.issues.quality import find_junk
from labelfix.issues.result_cache import ResultCache
from labelfix.settings.common import BackboneSettings

PROPOSED = 6
"""Neighbours in features that are tried as copies. A crop is among the first few, or far."""


@dataclass(frozen=True)
class PreparedDataset:
    dataset: Dataset
    features: Features | None
    labels: Labels
    decisions: Decisions
    unreadable: Mapping[int, str]
    copies: np.ndarray
    """(rows,): the first row that shows the same picture."""
    variants: np.ndarray
    """(rows,): the first row among a row's copies of every kind."""
    detail: np.ndarray
    """(rows,): the pixels that each image really has."""
    junk: Mapping[str, np.ndarray]
    """A (rows,) mask for each of blank, dark, blurry and tiny."""
    device: str
    seed: int
    searched: Neighbours | None = None

    @cached_property
    def space(self) -> FeatureSpace:
        assert self.features
        vectors = self.features.vectors
        return FeatureSpace(vectors, self.labels, self.device, self.seed, self.searched)

    @cached_property
    def ties(self) -> np.ndarray:
        """(rows,): the first row among a row's copies and its group, which no split may divide."""
        return merge_groups(self.variants, first_with_key(self.dataset.groups))

    @cached_property
    def probe(self) -> Probe:
        return Probe(self.space)

    def free_memory(self) -> None:
        """Forget the space and the probe, which for a million rows take 3 GB."""
        for name in ("space", "probe"):
            vars(self).pop(name, None)


def require_classes(dataset: Dataset) -> None:
    """Refuse a dataset of one class before any long work."""
    if len(dataset.classes) < 2:
        found = f'only the class "{dataset.classes[0]}"' if dataset.classes else "no labels"
        raise InputError(
            f"{dataset.source} has {found}, and labels are judged by comparing classes. "
            "Point labelfix at the folder that holds the class folders."
        )


def prepare_dataset(
    dataset: Dataset,
    features: Features | None,
    decisions: Decisions,
    settings: BackboneSettings,
    seed: int,
    unreadable: Mapping[int, str] | None = None,
) -> PreparedDataset:
    """Apply the decisions and find the copies. `unreadable` is for callers without features."""
    require_classes(dataset)
    small, undecodable = thumbnails(dataset, settings.image_size)
    unreadable = {**undecodable, **(features.unreadable if features else {}), **(unreadable or {})}
    classes = dataset.classes + sorted(set(decisions.labels.values()) - set(dataset.classes))
    index = {name: number for number, name in enumerate(classes)}
    original = np.array([index.get(label, -1) for label in dataset.labels])
    given = original.copy()
    given[list(decisions.labels)] = [index[label] for label in decisions.labels.values()]
    given[list(decisions.dropped)] = -1
    rows, device = np.arange(len(dataset)), device_name(settings.device)
    labels = Labels(
        classes,
        original,
        given,
        readable=~np.isin(rows, list(unreadable)),
        held_out=np.array(dataset.held_out),
        decided=np.isin(rows, [*decisions.labels, *decisions.dropped]),
        families=_identical(dataset, features),
    )
    if len(np.unique(given[labels.trainable])) < 2:
        raise InputError(
            f"{dataset.source} has readable training images in fewer than two classes. Validation "
            "and test rows are never learnt from: to clean such a split alone, pass its folder."
        )
    searched, proposed, near = None, np.empty((0, 2), int), rows
    if features:
        space = FeatureSpace(features.vectors, labels, device, seed)
        searched = _neighbours(dataset, space)
        near = find_near_copies(space, searched)
        proposed = _proposals(space, searched) if small is not None else proposed
    copies = find_copies(dataset, small, proposed, given, device)
    families = merge_groups(labels.families, near, copies.altered, first_with_key(dataset.groups))
    facts = (copies.same, copies.altered, copies.detail, find_junk(small, given))
    labels = replace(labels, families=families)
    return PreparedDataset(
        dataset, features, labels, decisions, unreadable, *facts, device, seed, searched
    )


def _identical(dataset: Dataset, features: Features | None) -> np.ndarray:
    """Return each row's first with the same file, content or features."""
    groups = [first_with_key(dataset.hashes), first_with_key(dataset.files)]
    if features:
        weights = np.random.default_rng(0).normal(size=features.vectors.shape[1:])
        sums = np.concatenate(
            [
                (features.vectors[c] * weights).sum(axis=1)
                for c in chunks(len(dataset), len(weights))
            ]
        )
        _, first, equal = np.unique(sums, return_index=True, return_inverse=True)
        # With hardly more values than classes, such as one-hot predictions, equal is no copy.
        if len(first) >= SMALLEST_CLASS * len(dataset.classes):
            groups.append(np.where(sums != 0, first[equal], np.arange(len(sums))))
    return merge_groups(*groups)


def _neighbours(dataset: Dataset, space: FeatureSpace) -> Neighbours:
    """Search, unless nothing has changed since the dataset's last run."""
    labels = space.labels
    inputs = (space.vectors, labels.trainable, labels.families, space.device)
    memory = ResultCache("neighbours", dataset, *inputs)
    if content := memory.get():
        rows, distances = np.frombuffer(content, np.int32).reshape(2, len(dataset), -1)
        return Neighbours(rows, distances.view(np.float32))
    memory.put(space.neighbours.rows.tobytes() + space.neighbours.distances.tobytes())
    return space.neighbours


def _proposals(space: FeatureSpace, found: Neighbours) -> np.ndarray:
    """Pair each row with its nearest training rows, and each other row with its like."""
    lists = [(np.arange(len(found.rows)), found.rows[:, :PROPOSED])]
    if len(rest := np.flatnonzero(space.labels.readable & ~space.labels.trainable)) > 1:
        everyone = np.ones(len(rest), bool)
        near = nearest(space.directions[rest], PROPOSED, among=everyone, device=space.device).rows
        lists.append((rest, np.where(near >= 0, rest[near], -1)))
    return np.concatenate([np.c_[np.repeat(rows, PROPOSED), near.ravel()] for rows, near in lists])
