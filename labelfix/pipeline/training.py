"""What both training commands do around the loop: staging, ranks, checkpoints and --resume."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import torch

from labelfix.errors import InputError
from labelfix.features.devices import pick_device
from labelfix.issues.prepared import PreparedDataset
from labelfix.progress import is_follower, note
from labelfix.runs.run import EPOCHS
from labelfix.runs.staging import Stage, staged
from labelfix.settings.fields import as_saved, flag, shape
from labelfix.settings.training import TrainingSettings
from labelfix.shortages import needing_memory
from labelfix.training import loop, ranks
from labelfix.training.checkpointer import Storage
from labelfix.training.plan import Plan
from labelfix.training.task import Task

FREE_ON_RESUME = {"device", "compile", "method_only", "effort", "frozen_size"}
ADDED_LATER = {
    "direct": False,
    "sample_from": "zero",
    "oversampling": True,
    "second_model": None,
    "freeze_batch_norm": False,
    "last_blocks": 0,
}
"""What checkpoints that lack these options were trained with."""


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
        prepared: PreparedDataset,
        evaluate: loop.Evaluate | None = None,
        *,
        inputs: Mapping[str, np.ndarray] | None = None,
        part: str | None = None,
    ) -> loop.Trained:
        """Run the loop with checkpoints, the log and --resume.

        `inputs` names arrays beyond the dataset's that shape the training, such as
        {"the strong features": ...}, so that --resume can tell if they changed. `part` names a
        side training, such as "fold 1", which has its own checkpoint and stays out of the log.
        """
        name = f"checkpoint-{part.replace(' ', '-')}" if part else "checkpoint"
        storage = Storage(
            self.stage.folder / f"{name}.safetensors",
            None if part else self.stage.folder / EPOCHS,
            self._identity(plan, prepared, inputs or {}),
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
        self, plan: Plan, prepared: PreparedDataset, inputs: Mapping[str, np.ndarray]
    ) -> dict[str, Any]:
        """Paths are left out, and what they hold is hashed, so that a dataset may move."""
        paths = {field.name for field in fields(self.settings) if shape(field.type)[0] is Path}
        settings = as_saved(self.settings) | asdict(plan)
        settings = {k: v for k, v in settings.items() if (k, v) not in ADDED_LATER.items()}
        identity = {flag(k): v for k, v in settings.items() if k not in paths | FREE_ON_RESUME}
        arrays = {
            "the classes": np.array(prepared.labels.classes),
            "the labels": np.where(prepared.labels.trainable, prepared.labels.given, -1),
            **inputs,
        }
        if prepared.features:
            arrays["the features"] = prepared.features.vectors
        else:
            arrays["the images"] = np.array(prepared.dataset.hashes)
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
        needing_memory("Lower --batch-size, or the size of the network or its images."),
    ):
        if settings.resume and not stage.checkpoints():
            note(f"{stage.folder} holds no checkpoint, so training starts from the beginning.")
        torch.manual_seed(settings.seed)
        session = Session(settings, stage, device, [])
        try:
            yield session
        except KeyboardInterrupt:
            if stage.checkpoints():
                note(f"Saved. To go on, run the same command with: --resume --out {stage.target}")
            raise
    for name in session.checkpoints:  # kept until now, in case writing the run failed
        (stage.target / name).unlink(missing_ok=True)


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
        summary |= {name: log[-1][name] for name in ["test_overlap"] if name in log[-1]}
    return summary
