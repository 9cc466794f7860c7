"""The dataset of --test, and the figures measured on it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch

from labelfix.data.dataset import Dataset
from labelfix.errors import InputError
from labelfix.features.extraction import thumbnails
from labelfix.features.neighbours import nearest
from labelfix.issues.duplicates import find_copies
from labelfix.issues.held_out import with_interval
from labelfix.issues.prepared import PROPOSED, PreparedDataset
from labelfix.pipeline.inputs import load_dataset, load_features
from labelfix.progress import note
from labelfix.settings.common import BackboneSettings
from labelfix.settings.training import TrainingSettings


@dataclass(frozen=True)
class TestSet:
    """The dataset of --test."""

    dataset: Dataset
    true: np.ndarray
    """(rows,) indices into the training classes, or -1 for a class that training never saw."""
    counted: np.ndarray
    """(rows,) which rows are labelled, readable and not of a training split."""
    leaked: np.ndarray
    """(rows,) which rows have a copy among the training rows."""
    vectors: np.ndarray | None = None
    """(rows, dimensions), where the dataset has features."""

    def without(self, unreadable: Mapping[int, str]) -> "TestSet":
        """Leave unreadable rows out of the figures, and say so."""
        counted = self.counted & ~np.isin(np.arange(len(self.true)), list(unreadable))
        if not counted.any():
            raise InputError(f"--test {self.dataset.source} has no readable, labelled images.")
        if lost := int(self.counted.sum() - counted.sum()):
            note(f"{lost:,} unreadable test images are left out of the test accuracy.")
        return replace(self, counted=counted)

    def figures(self, scores: torch.Tensor) -> dict[str, Any]:
        """Return the summary's test figures from every row's (rows, classes) scores."""
        best = scores.float().topk(min(5, scores.shape[1])).indices.cpu().numpy()
        right, leaked = (best == self.true[:, None])[self.counted], self.leaked[self.counted]
        found = {
            "test_accuracy": right[:, 0].mean().item(),
            "test_top5": right.any(1).mean().item(),
        }
        if leaked.any():
            subsets = {"all": right[:, 0], "unleaked": right[~leaked, 0]}
            found["test_overlap"] = {
                name: {"rows": len(some), "accuracy": with_interval(some)}
                for name, some in subsets.items()
                if len(some)
            }
        return found


def load_test(settings: TrainingSettings, prepared: PreparedDataset) -> TestSet | None:
    """Read --test, with features like the dataset's where it has any."""
    if not settings.test:
        return None
    tables = ["root", "path_column", "label_column", "group_column", "group_regex"]
    plain: dict[str, Any] = dict.fromkeys(tables)
    dataset = load_dataset(
        replace(settings, data=settings.test, features=settings.test_features, **plain)
    )
    index = {name: number for number, name in enumerate(prepared.labels.classes)}
    if unseen := [name for name in dataset.classes if name not in index]:
        names = ", ".join(unseen[:5]) + (", ..." if len(unseen) > 5 else "")
        if len(unseen) == len(dataset.classes):
            raise InputError(f"--test shares no class with the training data. It has {names}.")
        note(f"Training never saw these test classes, so their rows count as wrong: {names}.")
    true = np.array([index.get(label, -1) for label in dataset.labels])
    counted, held_out = np.array(dataset.labels) != "", np.array(dataset.held_out)
    if held_out.any() and not held_out.all():
        note("--test has training rows too. Only its validation and test rows count.")
        counted &= held_out
    side = settings.image_size or BackboneSettings.image_size
    if not prepared.features:
        return TestSet(dataset, true, counted, _leaked(prepared, dataset, true, None, side))
    extractor = prepared.features.extractor
    if not (settings.test_features or extractor):
        raise InputError(
            "--features does not say how it was made, so --test needs --test-features."
        )
    alike = replace(settings, **asdict(extractor)) if extractor else settings
    features = load_features(dataset, alike, settings.test_features)
    theirs, ours = features.vectors.shape[1], prepared.features.vectors.shape[1]
    if theirs != ours:
        raise InputError(
            f"The test features have {theirs} dimensions and the training features {ours}. "
            "Extract both with the same backbone."
        )
    if extractor and features.extractor and extractor.backbone != features.extractor.backbone:
        raise InputError(
            f"The test features are from {features.extractor.backbone} and the training features "
            f"from {extractor.backbone}. Extract both with the same backbone."
        )
    leaked = _leaked(prepared, dataset, true, features.vectors, side)
    return TestSet(dataset, true, counted, leaked, features.vectors).without(features.unreadable)


def _leaked(
    prepared: PreparedDataset,
    test: Dataset,
    true: np.ndarray,
    vectors: np.ndarray | None,
    side: int,
) -> np.ndarray:
    """Mark the test rows that have a copy, of any kind, among the rows that are learnt from."""
    ours, labels = prepared.dataset, prepared.labels
    joined = {
        name: getattr(ours, name) + getattr(test, name) for name in ("paths", "files", "hashes")
    }
    both = replace(ours, source=test.source / "beside training", **joined)
    is_test, proposed = np.arange(len(both)) >= len(ours), np.empty((0, 2), int)
    small = thumbnails(both, side)[0]
    if vectors is not None and small is not None:
        space = prepared.space
        queries, among = vectors - space.centre, labels.trainable
        near = nearest(
            space.directions, PROPOSED, among=among, queries=queries, device=prepared.device
        )
        proposed = np.c_[np.repeat(np.flatnonzero(is_test), PROPOSED), near.rows.ravel()]
    groups = find_copies(
        both, small, proposed, np.r_[labels.given, true], prepared.device, is_test
    ).altered
    leaked = np.isin(groups[is_test], groups[~is_test][labels.trainable]) & np.array(
        list(map(bool, test.hashes))
    )
    if leaked.any():
        note(f"{leaked.sum():,} test images have a copy in the training data.")
    return leaked
