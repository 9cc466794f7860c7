"""The dataset of --test, and the figures measured on it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch

from labelfix.data.dataset import Dataset
from labelfix.errors import InputError
from labelfix.issues.study import Study
from labelfix.progress import note
from labelfix.settings.training import TrainingSettings
from labelfix.steps.inputs import load_dataset, load_features


@dataclass(frozen=True)
class TestSet:
    """The dataset of --test."""

    dataset: Dataset
    true: np.ndarray
    """(rows,) indices into the training classes, or -1 for a class that training never saw."""
    counted: np.ndarray
    """(rows,) which rows are labelled, readable and not of a training split."""
    vectors: np.ndarray | None = None
    """(rows, dimensions), where the study has features."""

    def without(self, unreadable: Mapping[int, str]) -> "TestSet":
        """Leave unreadable rows out of the figures, and say so."""
        counted = self.counted & ~np.isin(np.arange(len(self.true)), list(unreadable))
        if not counted.any():
            raise InputError(f"--test {self.dataset.source} has no readable, labelled images.")
        if lost := int(self.counted.sum() - counted.sum()):
            note(f"{lost:,} unreadable test images are left out of the test accuracy.")
        return replace(self, counted=counted)

    def figures(self, scores: torch.Tensor) -> dict[str, float]:
        """Return `test_accuracy` and `test_top5` from every row's (rows, classes) scores."""
        best = scores.float().topk(min(5, scores.shape[1])).indices.cpu().numpy()
        right = (best == self.true[:, None])[self.counted]
        return {"test_accuracy": right[:, 0].mean().item(), "test_top5": right.any(1).mean().item()}


def load_test(settings: TrainingSettings, study: Study) -> TestSet | None:
    """Read --test, with features like the study's where it has any."""
    if not settings.test:
        return None
    tables = ["root", "path_column", "label_column", "group_column", "group_regex"]
    plain: dict[str, Any] = dict.fromkeys(tables)
    dataset = load_dataset(
        replace(settings, data=settings.test, features=settings.test_features, **plain)
    )
    index = {name: number for number, name in enumerate(study.labels.classes)}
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
    test = TestSet(dataset, true, counted)
    if not study.features:
        return test
    extractor = study.features.extractor
    if not (settings.test_features or extractor):
        raise InputError(
            "--features does not say how it was made, so --test needs --test-features."
        )
    alike = replace(settings, **asdict(extractor)) if extractor else settings
    features = load_features(dataset, alike, settings.test_features)
    theirs, ours = features.vectors.shape[1], study.features.vectors.shape[1]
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
    return replace(test, vectors=features.vectors).without(features.unreadable)
