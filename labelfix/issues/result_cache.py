"""Results that are cached for as long as nothing that shaped them changes, the program included."""

import hashlib
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np

import labelfix
from labelfix import tuning
from labelfix.cache import Store
from labelfix.data.dataset import Dataset

LIBRARIES = ("numpy", "scipy", "faiss-cpu", "torch")


class ResultCache:
    """One entry for each dataset and `kind`, so that the cache does not grow with every change."""

    def __init__(self, kind: str, dataset: Dataset, *inputs: Any) -> None:
        self.store = Store(kind) if dataset.on_disk else None
        self.key = ascii(dataset.source)
        self.digest = _digest(*inputs) if self.store else b""

    def get(self) -> bytes:
        """Return what was stored for these inputs, or nothing."""
        entries = [entry for _, entry in self.store.get([self.key])] if self.store else []
        return b"".join(e[len(self.digest) :] for e in entries if e.startswith(self.digest))

    def put(self, content: bytes) -> None:
        if self.store:
            self.store.put({self.key: self.digest + content})


def _digest(*parts: Any) -> bytes:
    digest = hashlib.sha256(_program())
    for part in (*parts, [value for name, value in vars(tuning).items() if name.isupper()]):
        if isinstance(part, np.ndarray):
            digest.update(ascii((part.dtype, part.shape)).encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(ascii(part).encode())
    return digest.digest()


@cache
def _program() -> bytes:
    """Two installs of one version number can differ, so the source itself is the key."""
    files = sorted(Path(labelfix.__file__).parent.rglob("*.py"))
    versions = str([found.version for name in LIBRARIES for found in distributions(name=name)])
    return hashlib.sha256(versions.encode() + b"".join(map(Path.read_bytes, files))).digest()
