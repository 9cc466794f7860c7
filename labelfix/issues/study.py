"""What is known about a dataset before any source of evidence speaks."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelfix.data.dataset import Dataset
from labelfix.data.grouping import first_with_key, merge_groups
from labelfix.errors import InputError
from labelfix.evidence.labels import Labels
from labelfix.evidence.probe import Probe
from labelfix.evidence.space import FeatureSpace
from labelfix.features.devices import device_name
from labelfix.features.extraction import thumbnails
from labelfix.features.vectors import Features
from labelfix.issues.copies import remembered_copies
from labelfix.issues.decisions import Decisions
from labelfix.issues.quality import find_blanks
from labelfix.settings.common import BackboneSettings


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    features: Features | None
    labels: Labels
    decisions: Decisions
    unreadable: Mapping[int, str]
    copies: np.ndarray
    """(rows,): the first row that shows the same picture."""
    blank: np.ndarray
    """(rows,): images of one flat colour, in classes where that is unusual."""
    device: str
    seed: int

    @cached_property
    def space(self) -> FeatureSpace:
        assert self.features
        return FeatureSpace(self.features.vectors, self.labels, self.device, self.seed)

    @cached_property
    def probe(self) -> Probe:
        return Probe(self.space)


def require_classes(dataset: Dataset) -> None:
    """Refuse a dataset of one class before any long work."""
    if len(dataset.classes) < 2:
        found = f'only the class "{dataset.classes[0]}"' if dataset.classes else "no labels"
        raise InputError(
            f"{dataset.source} has {found}, and labels are judged by comparing classes. "
            "Point labelfix at the folder that holds the class folders."
        )


def prepare_study(
    dataset: Dataset,
    features: Features | None,
    decisions: Decisions,
    settings: BackboneSettings,
    seed: int,
    unreadable: Mapping[int, str] | None = None,
) -> Study:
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
    copies = merge_groups(remembered_copies(dataset, small, device), first_with_key(dataset.files))
    labels = Labels(
        classes,
        original,
        given,
        readable=~np.isin(rows, list(unreadable)),
        held_out=np.array(dataset.held_out),
        decided=np.isin(rows, [*decisions.labels, *decisions.dropped]),
        families=merge_groups(copies, first_with_key(dataset.groups)),
    )
    if len(np.unique(given[labels.trainable])) < 2:
        raise InputError(
            f"{dataset.source} has readable training images in fewer than two classes. Validation "
            "and test rows are never learnt from: to clean such a split alone, pass its folder."
        )
    blank = find_blanks(small, labels, np.array(list(map(bool, dataset.hashes))))
    return Study(dataset, features, labels, decisions, unreadable, copies, blank, device, seed)
