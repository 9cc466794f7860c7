import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from labelfix.errors import InputError
from labelfix.features.extraction import ALONE, Team, extract
from labelfix.pipeline.inputs import read_data
from labelfix.runs.feature_files import require_replaceable, write_features
from labelfix.settings.clean import ExtractFeaturesSettings
from labelfix.settings.fields import step


@dataclass(frozen=True)
class Extracted:
    vectors: np.ndarray
    """(rows, dimensions) float16, as written."""
    summary: dict[str, Any]


@step(ExtractFeaturesSettings)
def extract_features(settings: ExtractFeaturesSettings) -> Extracted:
    """Write a feature vector for each row of a dataset, and a description beside them."""
    out = Path(settings.out)
    if out.suffix.lower() != ".npy":
        raise InputError(f"--out must name a .npy file, not {out}.")
    require_replaceable(out)
    dataset = read_data(
        settings.data,
        settings,
        labels_required=False,
    )
    with _team() as team:
        features = extract(dataset, settings, settings.view, team)
    assert features.extractor
    if team.rank:
        raise SystemExit(0)  # the first rank alone writes and prints
    write_features(out, features, dataset, settings.view)
    summary = {
        "out": str(out.absolute()),
        "rows": len(dataset),
        "dimensions": features.vectors.shape[1],
        "view": settings.view,
        "extractor": asdict(features.extractor),
        "unreadable": {dataset.paths[row]: why for row, why in features.unreadable.items()},
        "skipped": dict(dataset.skipped),
    }
    return Extracted(features.vectors, summary)


@contextmanager
def _team() -> Iterator[Team]:
    """Join torchrun's other processes, if there are any."""
    if "LOCAL_RANK" not in os.environ:
        yield ALONE
        return
    import torch

    from labelfix.training import ranks

    with ranks.joined(torch.device("cpu")):
        yield Team(ranks.rank(), ranks.count(), ranks.from_all)
