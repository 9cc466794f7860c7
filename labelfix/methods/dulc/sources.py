"""What a network is fed, and running one over it."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from labelfix.methods.dulc.last_blocks import Tokens
from labelfix.training import ranks
from labelfix.training.augmentation import View
from labelfix.training.pixels import Pixels


class Vectors:
    """Features, dealt out as Pixels deals images. The strong view is dropout."""

    rows_per_pass = 4096

    def __init__(
        self, vectors: np.ndarray, centre: np.ndarray, device: torch.device, dropout: float = 0.0
    ) -> None:
        centred = torch.from_numpy(np.asarray(vectors - centre, np.float32))
        self.values = functional.normalize(centred).mul_(vectors.shape[1] ** 0.5).to(device)
        self.device, self.dropout = device, dropout

    def __len__(self) -> int:
        return len(self.values)

    def batches(self, rows: Tensor, size: int, views: Sequence[View]) -> Iterator[Sequence[Tensor]]:
        for some in rows.to(self.device).split(size):
            plain = self.values.index_select(0, some)
            yield [functional.dropout(plain, self.dropout, view == "strong") for view in views]


Source = Vectors | Pixels | Tokens


@torch.no_grad()
def outputs(
    module: nn.Module, source: Source, rows: Tensor | None = None, view: View = "plain"
) -> Tensor:
    """Return a module's (rows, outputs) in float32 on the device. The ranks share the work."""
    rows = torch.arange(len(source)) if rows is None else rows
    mine = slice(ranks.rank(), None, ranks.count())
    work = rows[mine] if len(rows) > ranks.rank() else rows[:1]  # an idle rank needs the width
    batches = source.batches(work, source.rows_per_pass, [view])
    found = torch.cat([module(batch).float() for (batch,) in batches])
    if ranks.count() == 1:
        return found
    whole = found.new_zeros(len(rows), found.shape[1])
    whole[mine] = found
    return ranks.total(whole)
