"""Choosing the device, without importing torch where there can be no GPU."""

import ctypes
import os
import sys
from typing import TYPE_CHECKING

from labelfix.errors import InputError

if TYPE_CHECKING:
    import torch


def cores() -> int:
    """Return the number of processor cores that this process may use."""
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(1, usable // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


def _may_have_gpu() -> bool:
    if sys.platform == "darwin" or os.path.exists("/dev/kfd"):  # Apple, or AMD's ROCm
        return True
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return bool(driver)


def device_name(setting: str) -> str:
    """Resolve a --device setting to cpu, cuda or mps."""
    if setting == "cpu" or (setting == "auto" and not _may_have_gpu()):
        return "cpu"
    import torch

    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if setting == "auto":
        return next((name for name, available in found.items() if available), "cpu")
    if not found[setting]:
        raise InputError(
            f"torch finds no {setting} device here. Leave --device out to use the CPU."
        )
    return setting


def pick_device(setting: str) -> "torch.device":
    """Return the torch device. Under torchrun each rank has its own GPU."""
    import torch

    name = device_name(setting)
    if name != "cuda":
        return torch.device(name)
    return torch.device(name, int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
