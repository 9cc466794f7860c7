"""Choosing the fastest runtime that is right for a backbone on this machine."""

import hashlib
import platform
from collections.abc import Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import numpy as np

from labelfix.errors import InputError
from labelfix.features import hub
from labelfix.features.devices import device_name, half_type
from labelfix.features.image_text import PREFIX
from labelfix.features.image_text.files import locate
from labelfix.features.vectors import Extractor
from labelfix.settings.common import DEFAULT_SECOND_MODEL, BackboneSettings

MEASURED_IN_INT8 = (
    "vit_small_patch14_dinov2",
    "vit_base_patch14_dinov2",
    PREFIX + DEFAULT_SECOND_MODEL,
)


class Runtime(Protocol):
    batch: int

    def embed(self, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Turn each (rows, side, side, 3) batch of bytes into (rows, dimensions), in order."""


def choose(settings: BackboneSettings) -> tuple[Extractor, str]:
    """Return the extractor with its runtime resolved, and the engine that runs it.

    A runtime that does not suit the device gives way to the next most exact one, so that a model
    made on one machine works on any other.
    """
    device = device_name(settings.device)
    weights = str(Path(settings.weights).absolute()) if settings.weights else None
    extractor = partial(Extractor, settings.backbone, weights, settings.image_size)
    if settings.runtime == "float32" or device != "cpu":
        return extractor("float32" if settings.runtime == "float32" else "half"), device
    if not (find_spec("openvino") and platform.machine().lower() in ("x86_64", "amd64")):
        return extractor("float32"), device
    from labelfix.features.int8.processor import describe
    from labelfix.features.int8.runtime import stored_network

    processor = describe()
    if settings.runtime != "half" and settings.backbone.partition(".")[0] in MEASURED_IN_INT8:
        int8 = extractor("int8")
        # Only the published weights are known to take to 8 bits. Others are tried out first.
        if not weights or stored_network(int8, recipe(int8, str(processor))):
            return int8, str(processor)
    return extractor("half" if processor.bfloat16 else "float32"), device


def recipe(extractor: Extractor, engine: str) -> str:
    """Name the network by its content, so that moved weights keep their cache."""
    if extractor.runtime == "half" and engine != "cpu":
        engine = f"{engine} {half_type(engine)}"
    if extractor.backbone.startswith(PREFIX):
        identity = locate(extractor.backbone.removeprefix(PREFIX)).identity
        return f"{identity} {extractor.runtime} {engine}"
    files = [Path(extractor.weights)] if extractor.weights else []
    if extractor.backbone.startswith("local-dir:"):
        files += sorted(filter(Path.is_file, Path(extractor.backbone.partition(":")[2]).glob("*")))
    digests = []
    for file in files:
        if not file.is_file():
            raise InputError(f"No weights at {file}. Pass --weights a .safetensors file.")
        with file.open("rb") as content:
            digests.append(hashlib.file_digest(content, "sha256").hexdigest())
    name = hub.pinned(extractor.backbone)
    return f"{name} {digests} {extractor.image_size} {extractor.runtime} {engine}"


def start(extractor: Extractor, engine: str) -> Runtime:
    if extractor.runtime == "int8":
        from labelfix.features.int8.runtime import Int8Runtime

        return Int8Runtime(extractor, recipe(extractor, engine))
    from labelfix.features.torch_runtime import TorchRuntime

    return TorchRuntime(extractor, engine)
