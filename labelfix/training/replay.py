"""Replaying a training step as a CUDA graph. Launching a small step's kernels outlasts them."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from labelfix.training import ranks

Step = Callable[..., Tensor]
"""Takes a batch, sets the parameters' gradients afresh, and returns the loss."""

STEPS_BEFORE_RECORDING = 3
"""These tune and compile, which a recording may not."""
REPLAYABLE = (
    "torch.",
    "labelfix.",
    "timm.layers.",
    "timm.models.resnet",
    "timm.models.vision_transformer",
)
"""Where layers come from that launch the same kernels at each step, and never wait for one."""


def can_replay(task: nn.Module) -> bool:
    on_nvidia = next(task.parameters()).is_cuda and torch.version.cuda is not None
    known = all(type(module).__module__.startswith(REPLAYABLE) for module in task.modules())
    return on_nvidia and known and ranks.count() == 1


class Replayed:
    """A `step` that is recorded once for each run of batches of one shape.

    The loss that it returns lasts until the next call.
    """

    def __init__(self, step: Step) -> None:
        self.step, self.calls = step, 0
        self.stream = torch.cuda.Stream()
        self.graph: torch.cuda.CUDAGraph | None = None
        self.shapes: list[torch.Size] = []

    def __call__(self, *batch: Tensor | None) -> Tensor:
        if (shapes := [part.shape for part in batch if part is not None]) != self.shapes:
            self.shapes, self.calls, self.graph = shapes, 0, None
        self.calls += 1
        if self.calls <= STEPS_BEFORE_RECORDING:
            return self._rehearse(batch)
        if self.calls == STEPS_BEFORE_RECORDING + 1 and _has_room():
            self._record(batch)
        if not self.graph:
            return self.step(*batch)
        for recorded, given in zip(self.batch, batch, strict=True):
            if recorded is not None and given is not None:
                recorded.copy_(given)
        self.graph.replay()
        return self.loss

    def _rehearse(self, batch: tuple[Tensor | None, ...]) -> Tensor:
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            loss = self.step(*batch)
        torch.cuda.synchronize()
        return loss

    def _record(self, batch: tuple[Tensor | None, ...]) -> None:
        self.batch = [None if part is None else part.clone() for part in batch]
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"):
            self.loss = self.step(*self.batch)


def _has_room() -> bool:
    """A graph keeps its memory, so the passes between epochs need as much again."""
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info()[0] > 2 * torch.cuda.max_memory_allocated()
