"""The processes that torchrun starts. Without torchrun there is one, and these do nothing."""

import gc
import inspect
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from labelfix.errors import InputError


def rank() -> int:
    return dist.get_rank() if _joined() else 0


def count() -> int:
    return dist.get_world_size() if _joined() else 1


def _joined() -> bool:
    return dist.is_available() and dist.is_initialized()


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Join torchrun's other processes, and yield `device`."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or "LOCAL_RANK" not in os.environ:
        yield device
        return
    if device.type == "mps" or not dist.is_available():
        raise InputError(
            f"This torch cannot share {device.type} work between processes. Leave out torchrun."
        )
    if device.type == "cuda":
        torch.cuda.set_device(device)
    # Windows has no NCCL, and Gloo takes CUDA tensors too.
    with_nccl = device.type == "cuda" and dist.is_nccl_available()
    # Imported any later, as by timm, this keeps the group in its functions' defaults. The group's
    # threads then outlive `leave`, and now and then abort the process as it exits.
    import_module("torch.distributed.nn")
    dist.init_process_group("nccl" if with_nccl else "gloo")
    try:
        yield device
    finally:
        leave()


def leave() -> None:
    if _joined():
        gc.collect()  # a finished DistributedDataParallel holds the group too
        dist.destroy_process_group()


def sharing_gradients(module: nn.Module) -> nn.Module:
    """Average the gradients over the ranks. Every step must use the same parameters."""
    if not _joined():
        return module
    # Buffers can be as large as the dataset, so they do not travel at each step. Newer releases
    # of torch have renamed the switch.
    renamed = "forward_sync_buffers" in inspect.signature(DistributedDataParallel).parameters
    buffers: dict[str, Any] = {"forward_sync_buffers" if renamed else "broadcast_buffers": False}
    return DistributedDataParallel(module, static_graph=True, **buffers)


def total(tensor: Tensor) -> Tensor:
    """Sum over the ranks, in place."""
    if _joined():
        dist.all_reduce(tensor)
    return tensor


def from_first(tensor: Tensor) -> Tensor:
    """Overwrite with the first rank's values."""
    if _joined():
        dist.broadcast(tensor, 0)
    return tensor


def bytes_from_first(content: bytes, device: torch.device) -> bytes:
    """Return the first rank's bytes, since other machines may not see its disk."""
    if not _joined():
        return content
    size = int(from_first(torch.tensor(len(content), device=device)))
    if not size:
        return b""
    mine = bytearray(content if rank() == 0 else size)
    return from_first(torch.frombuffer(mine, dtype=torch.uint8).to(device)).cpu().numpy().tobytes()


def from_all(share: object) -> list[Any]:
    """Return every rank's object, to every rank."""
    shares = [share] * count()
    if _joined():
        dist.all_gather_object(shares, share)
    return shares
