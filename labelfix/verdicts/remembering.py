"""A dataset's last judgement and copies, cached for as long as nothing that shaped them changes."""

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
from labelfix.data.dataset import Dataset
from labelfix.verdicts.copies import find_copies
from labelfix.verdicts.judgement import Judgement
from labelfix.verdicts.separation import Separation
from labelfix.verdicts.study import Study

LIBRARIES = ("numpy", "scipy", "faiss-cpu", "torch")


def remember(study: Study, judgement: Judgement) -> None:
    fields = dict(vars(judgement))
    arrays = {k: fields.pop(k) for k, v in vars(judgement).items() if isinstance(v, np.ndarray)}
    arrays |= {f"flag {name}": marked for name, marked in fields.pop("flags").items()}
    fields["separation"] = asdict(judgement.separation)
    text = json.dumps(fields, default=np.ndarray.tolist)
    content = io.BytesIO()
    np.savez(content, text=np.frombuffer(text.encode(), np.uint8), **arrays)
    _put("judgements", study.dataset, _study_digest(study), content.getvalue())


def recall(study: Study) -> Judgement | None:
    if not (content := _get("judgements", study.dataset, _study_digest(study))):
        return None
    arrays: dict[str, Any] = dict(np.load(io.BytesIO(content)))
    fields = json.loads(arrays.pop("text").tobytes())
    flags = {k[len("flag ") :]: arrays.pop(k) for k in list(arrays) if k.startswith("flag ")}
    score, grade, per_class, pairs = fields.pop("separation").values()
    separation = Separation(score, grade, np.array(per_class), [(a, b) for a, b in pairs])
    fields["interval"] = tuple(fields["interval"])
    return Judgement(**arrays, **fields, flags=flags, separation=separation)


def remembered_copies(dataset: Dataset, thumbnails: np.ndarray | None, device: str) -> np.ndarray:
    """As find_copies, which need not search again while the images stay the same."""
    digest = _digest(dataset.hashes, thumbnails, device)
    if content := _get("copies", dataset, digest):
        return np.frombuffer(content, np.int64)
    copies = find_copies(dataset.hashes, thumbnails, device)
    _put("copies", dataset, digest, copies.astype(np.int64).tobytes())
    return copies


def _put(kind: str, dataset: Dataset, digest: bytes, content: bytes) -> None:
    """Replace the dataset's entry, so that the cache does not grow with every change."""
    Store(kind).put({ascii(dataset.source): digest + content})


def _get(kind: str, dataset: Dataset, digest: bytes) -> bytes:
    entries = (entry for _, entry in Store(kind).get([ascii(dataset.source)]))
    return b"".join(entry[len(digest) :] for entry in entries if entry.startswith(digest))


def _study_digest(study: Study) -> bytes:
    assert study.features
    vectors = study.features.vectors
    facts = (study.dataset.splits, study.unreadable, study.device, study.seed, vectors.dtype)
    return _digest(*facts, vectors, study.copies, study.original, *vars(study.labels).values())


def _digest(*parts: Any) -> bytes:
    digest = hashlib.sha256(_program())
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        digest.update(np.ascontiguousarray(part).data if is_array else ascii(part).encode())
    return digest.digest()


@cache
def _program() -> bytes:
    """Two installs of one version number can differ, so the source itself is the key."""
    files = sorted(Path(labelfix.__file__).parent.rglob("*.py"))
    versions = str([found.version for name in LIBRARIES for found in distributions(name=name)])
    return hashlib.sha256(versions.encode() + b"".join(map(Path.read_bytes, files))).digest()
