"""What a method gives the training loop."""

from collections.abc import Iterable, Sequence
from typing import Any

from torch import Tensor, nn


class Task(nn.Module):
    """A network, its data and its loss. Subclass it and write `batches` and `forward`.

    - Build it on `Session.device`. Keep data in plain attributes: parameters and buffers go
      into checkpoints, so use a buffer only for what must outlive an epoch.
    - Draw random numbers from torch's global generators. The loop seeds them at each epoch and
      rank, which is what makes a resumed run exact.
    - `batches` and `forward` should not wait for the device: no `.item()`, no `if tensor`.
    """

    def __init__(self, network: nn.Module, rows: int) -> None:
        super().__init__()
        self.network = network
        """Holds every trained parameter. The loop averages it and returns it."""
        self.rows = rows
        """The loop deals out row numbers from `range(rows)`."""

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Return the optimizer's groups. A group's `rate_factor` scales its learning rate."""
        return [{"params": [p for p in self.network.parameters() if p.requires_grad]}]

    def begin_epoch(self, epoch: int, network: nn.Module) -> None:
        """Prepare an epoch, counted from 0, under autocast and without gradients.

        `network` is in eval mode, and is the average of the weights where one is kept.
        """

    def batches(self, rows: Tensor) -> Iterable[Sequence[Any]]:
        """Turn this rank's (steps, batch) row numbers, on the CPU, into arguments of `forward`.

        It runs outside autocast and torch.compile.
        """
        raise NotImplementedError

    def forward(self, *batch: Any) -> Tensor:
        """Return one batch's mean loss. It runs under autocast."""
        raise NotImplementedError

    def figures(self) -> dict[str, float]:
        """Return the method's own entries for the log of the epoch that has just ended."""
        return {}
