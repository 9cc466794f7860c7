"""inject-noise: a table of the dataset with some of its labels made wrong."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from labelfix.data.cells import relative_paths, require_own_table, write_columns
from labelfix.data.dataset import Dataset
from labelfix.errors import InputError
from labelfix.noise.asymmetric import flip_along
from labelfix.noise.class_maps import class_map
from labelfix.noise.symmetric import flip_uniformly
from labelfix.pipeline.inputs import load_features, read_data
from labelfix.progress import note
from labelfix.settings.fields import flag, step
from labelfix.settings.noise import InjectNoiseSettings

_HEADERS = (b"path,label,true_label", b"path,label,true_label,split")
_ONLY_FOR = {"include_true_class": "symmetric", "class_map": "asymmetric"}


@dataclass(frozen=True)
class Noise:
    file: Path
    summary: dict[str, Any]


@step(InjectNoiseSettings)
def inject_noise(settings: InjectNoiseSettings) -> Noise:
    """Write `path,label,true_label`, with noise in the labels of the training rows."""
    for name, kind in _ONLY_FOR.items():
        if getattr(settings, name) and settings.kind != kind:
            raise InputError(f"{flag(name)} goes with --kind {kind}.")
    out = Path(os.path.abspath(settings.out))
    require_own_table(out, Path(settings.data), "inject-noise", _HEADERS)
    dataset = read_data(
        settings.data,
        settings,
        images_required=settings.kind == "instance" and not settings.features,
    )
    if len(dataset.classes) < 2:
        raise InputError(f"{dataset.source} has one class, and a label needs another to flip to.")
    for remark in dataset.notes:
        note(remark)
    if not any(dataset.hashes) and not settings.features:
        note(f"None of the images is under {dataset.root}. Pass --root if they are elsewhere.")

    index = {name: number for number, name in enumerate(dataset.classes)}
    true = np.array([index.get(label, -1) for label in dataset.labels])
    training = (true >= 0) & ~np.array(dataset.held_out)
    if not training.any():
        raise InputError(f"{dataset.source} has no training rows, and the others get no noise.")
    noisy = _flip(dataset, true, training, settings)

    names = [*dataset.classes, ""]
    columns = {
        "path": relative_paths(dataset.files, out),
        "label": [names[number] for number in noisy.tolist()],
        "true_label": dataset.labels,
    }
    write_columns(out, columns | ({"split": dataset.splits} if any(dataset.splits) else {}))
    flipped = int((noisy != true).sum())
    summary = {
        "out": str(out),
        "kind": settings.kind,
        "seed": settings.seed,
        "rows": len(dataset),
        "training_rows": int(training.sum()),
        "flipped": flipped,
        "rate": settings.rate,
        "achieved_rate": flipped / int(training.sum()),
        "skipped": dict(dataset.skipped),
    }
    return Noise(out, summary)


def _flip(
    dataset: Dataset, true: np.ndarray, training: np.ndarray, settings: InjectNoiseSettings
) -> np.ndarray:
    random = np.random.default_rng(settings.seed)
    classes, rate = len(dataset.classes), settings.rate
    noisy, rows = true.copy(), np.flatnonzero(training)
    if settings.kind == "symmetric":
        noisy[rows] = flip_uniformly(true[rows], classes, rate, settings.include_true_class, random)
    elif settings.kind == "asymmetric":
        targets = class_map(settings.class_map or "next", dataset.classes)
        noisy[rows] = flip_along(true[rows], targets, rate, random)
    else:  # only this kind needs the heavy libraries
        from labelfix.noise.instance import flip_confusable

        features = load_features(dataset, settings, settings.features)
        rows = np.setdiff1d(rows, np.array(list(features.unreadable), dtype=int))
        if not len(rows):
            raise InputError(f"None of the training images of {dataset.source} can be read.")
        noisy[rows] = flip_confusable(true[rows], features.vectors[rows], classes, rate, random)
    return noisy
