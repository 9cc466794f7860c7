"""Choosing the fastest runtime that is right for a backbone on this machine."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

import numpy as np

from labelfix.errors import InputError
from labelfix.features.devices import device_name
from labelfix.features.vectors import Extractor
from labelfix.settings.common import BackboneSettings


class Runtime(Protocol):
    batch: int

    def embed(self, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Turn each (rows, side, side, 3) batch of bytes into (rows, dimensions), in order."""


def choose(settings: BackboneSettings) -> tuple[Extractor, str]:
    """Return the extractor with `auto` resolved, and the engine that runs it."""
    device = device_name(settings.device)
    runtime: str = settings.runtime
    if runtime in ("auto", "int8"):
        runtime = "float32" if device == "cpu" else "half"
    weights = str(Path(settings.weights).absolute()) if settings.weights else None
    return Extractor(settings.backbone, weights, settings.image_size, runtime), device


def recipe(extractor: Extractor, engine: str) -> str:
    """Name the network by its content, so that moved weights keep their cache."""
    files = [Path(extractor.weights)] if extractor.weights else []
    if extractor.backbone.startswith("local-dir:"):
        files += sorted(Path(extractor.backbone.partition(":")[2]).glob("*.*"))
    digests = []
    for file in files:
        if not file.is_file():
            raise InputError(f"No weights at {file}. Pass --weights a .safetensors file.")
        with file.open("rb") as content:
            digests.append(hashlib.file_digest(content, "sha256").hexdigest())
    return f"{extractor.backbone} {digests} {extractor.image_size} {extractor.runtime} {engine}"


def start(extractor: Extractor, engine: str) -> Runtime:
    from labelfix.features.torch_runtime import TorchRuntime

    return TorchRuntime(extractor, engine)
