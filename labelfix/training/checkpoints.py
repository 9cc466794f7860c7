"""Checkpoints: one safetensors file of weights, optimizer state, log and what they came from."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from labelfix.atomic import replacing
from labelfix.errors import InputError
from labelfix.shortages import is_out_of_memory
from labelfix.versions import require_known

FORMAT = 1
HEADER = "header"
RETIRED = "task.first_predictions"
"""A buffer that older checkpoints of DULC hold, and that never shaped the training."""


@dataclass(frozen=True)
class Checkpoint:
    identity: Mapping[str, Any]
    """All that shaped it, by the name a user knows it by. A resumed run must match."""
    log: list[dict[str, Any]]
    """One entry for each finished epoch."""
    tensors: Mapping[str, Tensor]

    def write(self, file: Path) -> None:
        header = json.dumps({"format": FORMAT, "identity": self.identity, "log": self.log})
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.tensors.items()}
        tensors[HEADER] = torch.frombuffer(bytearray(header.encode()), dtype=torch.uint8)
        with replacing(file) as temporary:
            temporary.write_bytes(safetensors.torch.save(tensors))


def _damaged(file: Path) -> InputError:
    return InputError(f"{file} is damaged or not labelfix's. Delete it to start again.")


def parse(content: bytes, file: Path, identity: Mapping[str, Any]) -> Checkpoint:
    """Read a checkpoint's bytes, and refuse it if it came from other data or settings."""
    try:
        tensors = safetensors.torch.load(content)
        header = json.loads(tensors.pop(HEADER).numpy().tobytes())
        require_known(header["format"], FORMAT, file)
        then, log = dict(header["identity"]), list(header["log"])
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise _damaged(file) from error
    now = json.loads(json.dumps(identity))
    changes = [
        f"{name} was {then.get(name)} and is now {now.get(name)}"
        if name.startswith(("--", "the number"))
        else f"{name} changed"
        for name in {**then, **now}
        if then.get(name) != now.get(name)
    ]
    if changes:
        raise InputError(
            f"Cannot resume from {file}: {'; '.join(changes)}. "
            "Put that back, or leave out --resume to start again."
        )
    return Checkpoint(identity, log, tensors)


def capture(modules: nn.Module, optimizer: torch.optim.Optimizer) -> dict[str, Tensor]:
    """Copy the state of training where it lies, which on a GPU takes about a millisecond."""
    tensors = {f"modules/{name}": tensor for name, tensor in modules.state_dict().items()}
    for number, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{number}/{name}": tensor for name, tensor in state.items()}
    return {name: tensor.clone() for name, tensor in tensors.items()}


def restore(
    tensors: Mapping[str, Tensor], file: Path, modules: nn.Module, optimizer: torch.optim.Optimizer
) -> None:
    parameters = [p for group in optimizer.param_groups for p in group["params"]]
    weights: dict[str, Tensor] = {}
    states: dict[int, dict[str, Tensor]] = {}
    try:
        for key, tensor in tensors.items():
            kind, _, name = key.partition("/")
            if kind == "modules":
                weights[name] = tensor
                continue
            number, name = name.split("/")
            if name != "step":  # fused optimizers need the parameter's memory layout
                tensor = torch.empty_like(parameters[int(number)]).copy_(tensor)
            states.setdefault(int(number), {})[name] = tensor.clone()
        weights.pop(RETIRED, None)
        modules.load_state_dict(weights)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": states})
    except (RuntimeError, ValueError, IndexError) as error:
        if is_out_of_memory(error):  # no reason to have a sound checkpoint deleted
            raise
        raise _damaged(file) from error
