"""Choosing the device, without importing torch where there can be no GPU."""

import ctypes
import os
import sys
import warnings
from functools import cache
from typing import TYPE_CHECKING

from labelfix.errors import InputError
from labelfix.progress import note

if TYPE_CHECKING:
    import torch


def cores() -> int:
    """Return the number of processor cores that this process may use, within any CPU quota."""
    from joblib import cpu_count

    return max(1, cpu_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


def limit_threads() -> None:
    """Hold the loaded libraries to `cores`. They count the host's, and a quota throttles them."""
    if (most := cores()) >= (os.cpu_count() or 1):
        return
    from threadpoolctl import ThreadpoolController

    if (torch := sys.modules.get("torch")) and torch.get_num_threads() > most:
        torch.set_num_threads(most)
    for library in ThreadpoolController().lib_controllers:
        if (library.num_threads or 0) > most:
            library.set_num_threads(most)


def _may_have_gpu() -> bool:
    if sys.platform == "darwin" or os.path.exists("/dev/kfd"):  # Apple, or AMD's ROCm
        return True
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return bool(driver)


def device_name(setting: str) -> str:
    """Resolve a --device setting to cpu, cuda or mps, and limit the threads."""
    on_cpu = setting == "cpu" or (setting == "auto" and not _may_have_gpu())
    name = "cpu" if on_cpu else _gpu_or_cpu(setting)
    limit_threads()
    return name


@cache
def _gpu_or_cpu(setting: str) -> str:
    import torch

    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    name = next(filter(found.get, found), "cpu") if setting == "auto" else setting
    if name == "cpu":
        return name
    if not found[name]:
        raise InputError(f"torch finds no {name} device here. Leave --device out to use the CPU.")
    try:
        _try_out(_device(name))
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        cause = (str(error).strip().splitlines() or [repr(error)])[0].rstrip(".")
        fault = f"torch cannot run on the {name} device here ({cause})."
        if setting != "auto":
            raise InputError(f"{fault} Leave --device out to use the CPU.") from error
        note(f"{fault} Using the CPU.")
        return "cpu"
    return name


def _try_out(device: "torch.device") -> None:
    """A card too old for torch's kernels, or a virtual Mac's, is "available" until it is used."""
    import torch

    with warnings.catch_warnings(action="ignore"):
        ones = torch.ones(1, 8, 8, 8, device=device)
        (torch.nn.functional.conv2d(ones @ ones, ones) + 1).item()


def pick_device(setting: str) -> "torch.device":
    """Return the torch device. Under torchrun each rank has its own GPU."""
    import torch  # noqa: F401  (loaded first, so that its threads are limited too)

    return _device(device_name(setting))


def _device(name: str) -> "torch.device":
    import torch

    if name != "cuda":
        return torch.device(name)
    return torch.device(name, int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())


def half_type(name: str) -> str:
    """Name a device's 16-bit type. float16 overflows in some networks, so it is the last resort."""
    import torch

    if name == "cuda":
        with torch.cuda.device(_device(name)):
            has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = name == "cpu" or torch.backends.mps.is_macos_or_newer(14, 0)
    return "bfloat16" if has_bfloat16 else "float16"
