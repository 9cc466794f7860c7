"""When checkpoints and the log are written, and resuming from them."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from labelfix.atomic import replacing
from labelfix.progress import note
from labelfix.training import checkpoints, ranks

SAVING_SHARE = 0.02
"""The share of the time that may go to writing checkpoints."""


@dataclass(frozen=True)
class Storage:
    """Where a training is kept. Only the first rank touches the files."""

    checkpoint: Path
    log: Path | None
    identity: Mapping[str, Any]
    resume: bool


class Checkpointer:
    """Holds the last whole epoch in memory, and writes it as often as is cheap."""

    def __init__(
        self, modules: nn.Module, optimizer: torch.optim.Optimizer, storage: Storage | None
    ) -> None:
        self.modules, self.optimizer, self.storage = modules, optimizer, storage
        self.unsaved: checkpoints.Checkpoint | None = None
        self.next_save = 0.0

    def resume(self, epochs: int) -> list[dict[str, Any]]:
        """Restore the checkpoint, if one is wanted and there, and return its log."""
        storage, device = self.storage, next(self.modules.parameters()).device
        if not (storage and storage.resume):
            return []
        file = storage.checkpoint
        found = ranks.rank() == 0 and file.exists()
        content = ranks.bytes_from_first(file.read_bytes() if found else b"", device)
        if not (found or content):
            return []
        checkpoint = checkpoints.parse(content, file, storage.identity)
        checkpoints.restore(checkpoint.tensors, file, self.modules, self.optimizer)
        note(f"Resuming after epoch {len(checkpoint.log)} of {epochs}.")
        self._write_log(checkpoint.log)
        return checkpoint.log

    def record(self, log: list[dict[str, Any]]) -> None:
        if self.storage and ranks.rank() == 0:
            tensors = checkpoints.capture(self.modules, self.optimizer)
            self.unsaved = checkpoints.Checkpoint(self.storage.identity, list(log), tensors)
            if time.monotonic() >= self.next_save:
                self._save()

    @contextmanager
    def saving(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._save()

    def _save(self) -> None:
        if self.storage and self.unsaved:
            start = time.monotonic()
            self.unsaved.write(self.storage.checkpoint)
            self._write_log(self.unsaved.log)
            self.unsaved = None
            self.next_save = start + (time.monotonic() - start) / SAVING_SHARE

    def _write_log(self, log: list[dict[str, Any]]) -> None:
        if self.storage and self.storage.log and ranks.rank() == 0:
            with replacing(self.storage.log) as temporary:
                temporary.write_text("".join(json.dumps(entry) + "\n" for entry in log))
