"""The one training loop. A method supplies a Task and a Plan."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from labelfix.errors import InputError
from labelfix.progress import note, progress
from labelfix.training import ranks
from labelfix.training.checkpointer import Checkpointer, Storage
from labelfix.training.plan import Plan
from labelfix.training.task import Task

LONG_RUN_SECONDS = 30

Evaluate = Callable[[nn.Module], Mapping[str, float]]


@dataclass(frozen=True)
class Trained:
    network: nn.Module
    """At the last epoch and in eval mode; the average of the weights where one is kept."""
    log: list[dict[str, Any]]


def train(
    task: Task,
    plan: Plan,
    seed: int,
    storage: Storage | None = None,
    evaluate: Evaluate | None = None,
    title: str = "Training",
) -> Trained:
    """Train `task`. `evaluate` gives each epoch's test figures, which steer nothing.

    Each epoch deals the shuffled rows into full batches; the few left over sit that epoch out.
    Whatever stops the run, the last whole epoch is saved.
    """
    trainer = _Trainer(task, plan, seed)
    checkpointer = Checkpointer(trainer.modules, trainer.optimizer, storage)
    log = checkpointer.resume(plan.epochs)
    first = len(log)
    rows = trainer.steps * trainer.batch * ranks.count()
    with (
        checkpointer.saving(),
        _tuned(plan),
        progress(title, (plan.epochs - first) * rows, "rows") as advance,
    ):
        for epoch in range(first, plan.epochs):
            start = time.monotonic()
            loss = trainer.run_epoch(epoch, advance)
            if not math.isfinite(loss):
                kept = f" The checkpoint of epoch {epoch} is kept." if epoch and storage else ""
                raise InputError(
                    f"The loss became NaN or infinite in epoch {epoch + 1}.{kept} Lower "
                    f"--learning-rate (now {plan.learning_rate:g}) or try --precision float32."
                )
            entry = {"epoch": epoch + 1, "loss": loss, "seconds": time.monotonic() - start}
            entry |= task.figures()
            if evaluate:
                with trainer.looking():
                    entry |= evaluate(trainer.result)
            log.append(entry)
            checkpointer.record(log)
            if epoch == first + plan.compile:  # a first epoch that compiles is no guide
                left = round((time.monotonic() - start) * (plan.epochs - epoch - 1))
                if left >= LONG_RUN_SECONDS:
                    note(f"{title}: about {timedelta(seconds=left)} to go. Ctrl-C saves and stops.")
    return Trained(trainer.result.eval(), log)


@contextmanager
def _tuned(plan: Plan) -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(setattr, torch.backends.cudnn, "benchmark", torch.backends.cudnn.benchmark)
        torch.backends.cudnn.benchmark = True
        if plan.compile:  # without a compiler, warn and train as usual
            from torch._dynamo import config

            stack.enter_context(config.patch(suppress_errors=True))
        yield


class _Trainer:
    def __init__(self, task: Task, plan: Plan, seed: int) -> None:
        if task.rows < 2 * ranks.count():
            raise InputError(f"{task.rows} usable labelled rows are too few to train on.")
        self.task, self.plan, self.seed = task, plan, seed
        self.device = next(task.parameters()).device
        self.batch = max(2, min(plan.batch_size, task.rows) // ranks.count())
        self.steps = task.rows // (self.batch * ranks.count())
        self.optimizer = plan.make_optimizer(task.parameter_groups())
        self.loss: Callable[..., Tensor] = ranks.sharing_gradients(task)
        if plan.compile:
            self.loss = torch.compile(self.loss, dynamic=False)
        self.result = task.network
        self.modules = nn.ModuleDict({"task": task})
        if plan.average_decay:
            self.result = copy.deepcopy(task.network).requires_grad_(False)
            self.modules["average"] = self.result

    @contextmanager
    def looking(self) -> Iterator[None]:
        self.modules.eval()
        with torch.no_grad(), self.plan.autocast(self.device):
            yield

    def run_epoch(self, epoch: int, advance: Callable[[int], None]) -> float:
        """Return the mean loss, or NaN if a weight is no longer finite."""
        random = np.random.default_rng([self.seed, epoch])
        order = torch.from_numpy(random.permutation(self.task.rows))
        dealt = order[: self.steps * ranks.count() * self.batch].view(self.steps, -1, self.batch)
        torch.manual_seed(int(random.integers(2**62)) + ranks.rank())
        with self.looking():
            self.task.begin_epoch(epoch, self.result)
        self.task.train()
        average, current = _floats(self.result), _floats(self.task.network)
        total = torch.zeros((), device=self.device)
        batches = self.task.batches(dealt[:, ranks.rank()].contiguous())
        for step, batch in enumerate(batches, epoch * self.steps):
            rate = self.plan.learning_rate * self.plan.learning_rate_share(
                (step + 0.5) / self.steps
            )
            for group in self.optimizer.param_groups:
                group["lr"] = rate * group.get("rate_factor", 1)
            with self.plan.autocast(self.device):
                loss = self.loss(*batch)
            loss.backward()
            self.optimizer.step()
            self.optimizer.zero_grad()
            total += loss.detach()
            if self.plan.average_decay:
                # Early on the decay is lower, so that the average forgets the starting weights.
                decay = min(self.plan.average_decay, step / (step + 9))
                torch._foreach_lerp_(average, current, 1 - decay)
            advance(self.batch * ranks.count())
        for buffer in self.modules.buffers():
            ranks.from_first(buffer)
        total += 0 * torch.stack([p.detach().sum() for p in self.task.parameters()]).sum()
        return float(ranks.total(total)) / (self.steps * ranks.count())


def _floats(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
