"""A dataset's last judgement, kept in the cache for as long as nothing that shaped it changes."""

import hashlib
import io
import json
from dataclasses import asdict
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np

import labelfix
from labelfix.cache import Store
from labelfix.verdicts.judgement import Judgement
from labelfix.verdicts.separation import Separation
from labelfix.verdicts.study import Study

LIBRARIES = ("numpy", "scipy", "faiss-cpu", "torch")


def remember(study: Study, judgement: Judgement) -> None:
    """Replace the dataset's entry, so that the cache does not grow with every change."""
    fields = dict(vars(judgement))
    arrays = {k: fields.pop(k) for k, v in vars(judgement).items() if isinstance(v, np.ndarray)}
    arrays |= {f"flag {name}": marked for name, marked in fields.pop("flags").items()}
    fields["separation"] = asdict(judgement.separation)
    text = json.dumps(fields, default=np.ndarray.tolist)
    content = io.BytesIO()
    np.savez(content, text=np.frombuffer(text.encode(), np.uint8), **arrays)
    Store("judgements").put({ascii(study.dataset.source): _digest(study) + content.getvalue()})


def recall(study: Study) -> Judgement | None:
    key = ascii(study.dataset.source)
    entry, digest = dict(Store("judgements").get([key])).get(key, b""), _digest(study)
    if not entry.startswith(digest):
        return None
    arrays: dict[str, Any] = dict(np.load(io.BytesIO(entry[len(digest) :])))
    fields = json.loads(arrays.pop("text").tobytes())
    flags = {k[len("flag ") :]: arrays.pop(k) for k in list(arrays) if k.startswith("flag ")}
    score, grade, per_class, pairs = fields.pop("separation").values()
    separation = Separation(score, grade, np.array(per_class), [(a, b) for a, b in pairs])
    fields["interval"] = tuple(fields["interval"])
    return Judgement(**arrays, **fields, flags=flags, separation=separation)


def _digest(study: Study) -> bytes:
    assert study.features
    vectors, digest = study.features.vectors, hashlib.sha256(_program())
    facts = (study.dataset.splits, study.unreadable, study.device, study.seed, vectors.dtype)
    for part in (*facts, vectors, study.copies, study.original, *vars(study.labels).values()):
        is_array = isinstance(part, np.ndarray)
        digest.update(np.ascontiguousarray(part).data if is_array else ascii(part).encode())
    return digest.digest()


@cache
def _program() -> bytes:
    """Two installs of one version number can differ, so the source itself is the key."""
    files = sorted(Path(labelfix.__file__).parent.rglob("*.py"))
    versions = str([found.version for name in LIBRARIES for found in distributions(name=name)])
    return hashlib.sha256(
        b"".join([versions.encode(), *(file.read_bytes() for file in files)])
    ).digest()
