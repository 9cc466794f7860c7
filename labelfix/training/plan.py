"""How long and how fast to train."""

import dataclasses
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch


@dataclass(frozen=True)
class Plan:
    """A method states its defaults here. Each field is the TrainingSettings of the same name."""

    epochs: int
    batch_size: int
    learning_rate: float
    ramp_epochs: float = 0.0
    optimizer: str = "adamw"
    """With no weight decay, adamw is plain Adam."""
    weight_decay: float = 0.0
    average_decay: float = 0.0
    precision: str = "float32"
    compile: bool = False

    def overridden(self, settings: Any) -> "Plan":
        """Return this plan with each setting that the user gave in place of its default."""
        return with_given(self, settings)

    def learning_rate_share(self, epochs_done: float) -> float:
        """Rise linearly over `ramp_epochs`, then fall along a cosine to zero."""
        ramp = min(self.ramp_epochs, self.epochs / 2)
        if epochs_done < ramp:
            return epochs_done / ramp
        return (1 + math.cos(math.pi * (epochs_done - ramp) / (self.epochs - ramp))) / 2

    def make_optimizer(self, groups: Iterable[dict[str, Any]]) -> torch.optim.Optimizer:
        rate, decay = self.learning_rate, self.weight_decay
        if self.optimizer == "sgd":
            return torch.optim.SGD(groups, rate, momentum=0.9, weight_decay=decay)
        return torch.optim.AdamW(groups, rate, weight_decay=decay, fused=True)

    def autocast(self, device: torch.device) -> torch.autocast:
        return torch.autocast(device.type, torch.bfloat16, enabled=self.precision == "bfloat16")


def with_given(defaults: Any, settings: Any) -> Any:
    """Return a dataclass with each field replaced by its namesake in `settings`, unless None."""
    given = {f.name: getattr(settings, f.name, None) for f in dataclasses.fields(defaults)}
    return dataclasses.replace(defaults, **{k: v for k, v in given.items() if v is not None})


def fastest_precision(device: torch.device) -> str:
    """Return bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"
