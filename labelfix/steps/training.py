"""What both training commands do around the loop. A step reads:

with training(settings, "train-dld") as session:
    found = study(dataset, features, settings)
    test = load_test(settings, found)  # or None
    plan = Plan(epochs=50, batch_size=256, learning_rate=1e-3).overridden(settings)
    task = MyTask(...).to(session.device)  # a labelfix.training.task.Task
    evaluate = test and (lambda network: test.figures(scores(network, test.vectors)))
    trained = session.train(task, plan, found, evaluate)
    ...  # any work that all ranks share
    session.dismiss_other_ranks()
    write_model(session.stage.folder, model)
    summary = training_summary(plan, trained.log)
    return finish(session.stage, found, judge(found, evidence), settings, columns, summary)
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from labelfix.data.dataset import Dataset
from labelfix.errors import InputError
from labelfix.features.devices import pick_device
from labelfix.progress import is_follower, note
from labelfix.runs.run import EPOCHS
from labelfix.runs.staging import Stage, staged
from labelfix.settings.fields import as_saved, flag, shape
from labelfix.settings.training import TrainingSettings
from labelfix.steps.inputs import load_dataset, load_features
from labelfix.training import loop, ranks
from labelfix.training.plan import Plan
from labelfix.training.task import Task
from labelfix.verdicts.study import Study

FREE_ON_RESUME = {"device", "compile"}


@dataclass(frozen=True)
class Session:
    settings: TrainingSettings
    stage: Stage
    device: torch.device
    checkpoints: list[str]

    def train(
        self,
        task: Task,
        plan: Plan,
        study: Study,
        evaluate: loop.Evaluate | None = None,
        *,
        inputs: Mapping[str, np.ndarray] | None = None,
        part: str | None = None,
    ) -> loop.Trained:
        """Run the loop with checkpoints, the log and --resume.

        `inputs` names arrays beyond the study's that shape the training, such as
        {"the strong features": ...}, so that --resume can tell if they changed. `part` names a
        side training, such as "fold 1", which has its own checkpoint and stays out of the log.
        """
        name = f"checkpoint-{part.replace(' ', '-')}" if part else "checkpoint"
        storage = loop.Storage(
            self.stage.folder / f"{name}.safetensors",
            None if part else self.stage.folder / EPOCHS,
            self._identity(plan, study, inputs or {}),
            self.settings.resume,
        )
        self.checkpoints.append(storage.checkpoint.name)
        title = f"Training {part}" if part else "Training"
        return loop.train(task, plan, self.settings.seed, storage, evaluate, title)

    def dismiss_other_ranks(self) -> None:
        """End every process but the first, which alone judges and writes."""
        first = ranks.rank() == 0
        ranks.leave()
        if not first:
            raise SystemExit(0)

    def _identity(
        self, plan: Plan, study: Study, inputs: Mapping[str, np.ndarray]
    ) -> dict[str, Any]:
        """Paths are left out, and what they hold is hashed, so that a dataset may move."""
        paths = {field.name for field in fields(self.settings) if shape(field.type)[0] is Path}
        settings = as_saved(self.settings) | asdict(plan)
        identity = {flag(k): v for k, v in settings.items() if k not in paths | FREE_ON_RESUME}
        arrays = {
            "the classes": np.array(study.labels.classes),
            "the labels": np.where(study.labels.trainable, study.labels.given, -1),
            **inputs,
        }
        if study.features:
            arrays["the features"] = study.features.vectors
        else:
            arrays["the images"] = np.array(study.dataset.hashes)
        for name, array in arrays.items():
            identity[name] = hashlib.sha256(
                np.ascontiguousarray(array).view(np.uint8).data
            ).hexdigest()
        identity["the number of processes"] = ranks.count()
        identity["--test"] = "given" if self.settings.test else "absent"
        return identity


@contextmanager
def training(settings: TrainingSettings, command: str) -> Iterator[Session]:
    """Stage the run, pick the device, join torchrun's ranks and seed torch."""
    if settings.test_features and not settings.test:
        raise InputError("--test-features needs the --test dataset that holds their labels.")
    with (
        staged(settings.out, command, settings.resume, owner=not is_follower()) as stage,
        ranks.joined(pick_device(settings.device)) as device,
        torch.random.fork_rng([device] if device.type == "cuda" else []),
    ):
        if settings.resume and not stage.checkpoints():
            note(f"{stage.folder} holds no checkpoint, so training starts from the beginning.")
        torch.manual_seed(settings.seed)
        session = Session(settings, stage, device, [])
        try:
            yield session
        except torch.OutOfMemoryError as error:
            raise InputError(
                f"The {device.type} device ran out of memory. Lower --batch-size or --image-size."
            ) from error
        except KeyboardInterrupt:
            if stage.checkpoints():
                note(f"Saved. To go on, run the same command with: --resume --out {stage.target}")
            raise
    for name in session.checkpoints:  # kept until now, in case writing the run failed
        (stage.target / name).unlink(missing_ok=True)


@dataclass(frozen=True)
class TestSet:
    """The dataset of --test."""

    dataset: Dataset
    true: np.ndarray
    """(rows,) indices into the training classes, or -1 for a class that training never saw."""
    counted: np.ndarray
    """(rows,) which rows are labelled and readable."""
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
    test = TestSet(dataset, true, np.array(dataset.labels) != "")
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


def training_summary(plan: Plan, log: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the summary's entries. The best epoch is reported and never chosen."""
    summary: dict[str, Any] = {"training": asdict(plan)}
    if accuracies := [entry["test_accuracy"] for entry in log if "test_accuracy" in entry]:
        summary |= {
            "test_accuracy": accuracies[-1],
            "test_top5": log[-1]["test_top5"],
            "test_accuracy_best": max(accuracies),
            "test_accuracy_last10": float(np.mean(accuracies[-10:])),
        }
    return summary
