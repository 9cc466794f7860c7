"""A dataset's last judgements, so that an unchanged dataset is not judged again."""

import io
import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from labelfix.inference.top_classes import TopClasses
from labelfix.issues.judgement import Judgement
from labelfix.issues.prepared import PreparedDataset
from labelfix.issues.result_cache import ResultCache
from labelfix.issues.separation import Separation


def cached_judgement(
    kind: str, prepared: PreparedDataset, judge: Callable[[], Judgement], *inputs: Any
) -> Judgement:
    """Return `judge()`, which depends on the dataset and on `inputs` alone."""
    labels, vectors = prepared.labels, prepared.features.vectors if prepared.features else None
    facts = (
        labels.classes,
        prepared.dataset.splits,
        prepared.dataset.groups,
        prepared.unreadable,
        prepared.device,
        prepared.seed,
    )
    rows = (labels.original, labels.given, labels.decided, labels.families, prepared.copies)
    memory = ResultCache(
        kind,
        prepared.dataset,
        *facts,
        *rows,
        prepared.variants,
        *prepared.junk.values(),
        vectors,
        *inputs,
    )
    if content := memory.get():
        return _read(content)
    judgement = judge()
    memory.put(_written(judgement))
    return judgement


def _written(judgement: Judgement) -> bytes:
    fields = dict(vars(judgement))
    arrays = {k: fields.pop(k) for k, v in vars(judgement).items() if isinstance(v, np.ndarray)}
    arrays |= {f"flag {name}": marked for name, marked in fields.pop("flags").items()}
    arrays |= vars(fields.pop("posterior"))
    fields["separation"] = asdict(judgement.separation)
    text = json.dumps(fields, default=np.ndarray.tolist)
    content = io.BytesIO()
    np.savez(content, text=np.frombuffer(text.encode(), np.uint8), **arrays)
    return content.getvalue()


def _read(content: bytes) -> Judgement:
    arrays: dict[str, Any] = dict(np.load(io.BytesIO(content)))
    fields = json.loads(arrays.pop("text").tobytes())
    flags = {k[len("flag ") :]: arrays.pop(k) for k in list(arrays) if k.startswith("flag ")}
    score, grade, per_class, pairs = fields.pop("separation").values()
    separation = Separation(score, grade, np.array(per_class), [(a, b) for a, b in pairs])
    fields["interval"] = tuple(fields["interval"])
    posterior = TopClasses(arrays.pop("classes"), arrays.pop("weights"))
    return Judgement(**arrays, **fields, posterior=posterior, flags=flags, separation=separation)
