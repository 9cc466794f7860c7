"""A dataset's last judgements, so that an unchanged dataset is not judged again."""

import io
import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from labelfix.issues.judgement import Judgement
from labelfix.issues.prepared import Study
from labelfix.issues.result_cache import Memory
from labelfix.issues.separation import Separation


def remembered(kind: str, study: Study, judge: Callable[[], Judgement], *inputs: Any) -> Judgement:
    """Return `judge()`, which depends on the study and on `inputs` alone."""
    labels, vectors = study.labels, study.features.vectors if study.features else None
    facts = (
        labels.classes,
        study.dataset.splits,
        study.dataset.groups,
        study.unreadable,
        study.device,
        study.seed,
    )
    rows = (labels.original, labels.given, labels.decided, labels.families, study.copies)
    memory = Memory(
        kind, study.dataset, *facts, *rows, study.variants, *study.junk.values(), vectors, *inputs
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
    return Judgement(**arrays, **fields, flags=flags, separation=separation)
