"""predict: labels for new images, from the model in any run."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from labelfix.data.cells import relative_paths, require_own_table, write_columns
from labelfix.data.dataset import Dataset
from labelfix.errors import InputError
from labelfix.features.devices import pick_device
from labelfix.features.vectors import Features
from labelfix.jupyter import data_frame
from labelfix.methods.model import Model
from labelfix.pipeline.inputs import load_features, read_data
from labelfix.runs.models import MODEL, read_model
from labelfix.settings.common import BackboneSettings
from labelfix.settings.fields import step
from labelfix.settings.predict import PredictSettings

if TYPE_CHECKING:
    import pandas

HEADER = b"path,label,confidence"
CELLS_PER_CHUNK = 2**24

Scored = Iterator[tuple[np.ndarray, Mapping[int, str]]]
"""For consecutive rows: (some rows, classes) probabilities, and any unreadable rows' reasons."""


@dataclass(frozen=True)
class Predictions:
    labels: list[str]
    """One for each input row; empty where the image is unreadable."""
    confidences: np.ndarray
    """(rows,), NaN where the image is unreadable."""
    summary: dict[str, Any]
    paths: list[str]
    """As DATA spelled them."""

    def to_pandas(self) -> "pandas.DataFrame":
        labels = [label or None for label in self.labels]
        return data_frame({"path": self.paths, "label": labels, "confidence": self.confidences})


@step(PredictSettings)
def predict(settings: PredictSettings) -> Predictions:
    """Write `path,label,confidence` for each row of DATA, and measure accuracy on its labels."""
    out = Path(os.path.abspath(settings.out))
    require_own_table(out, Path(settings.data), "predict", [HEADER])
    model = read_model(Path(settings.run))
    if model.method not in _METHODS:
        raise InputError(f'{settings.run} holds a "{model.method}" model. Upgrade labelfix.')
    dataset = read_data(
        settings.data,
        settings,
        labels_required=False,
        images_required=settings.features is None,
    )
    features = _features(model, dataset, settings)
    unreadable = dict(features.unreadable) if features else {}
    best, highest = [], []
    for chunk, failures in _METHODS[model.method](model, dataset, features, settings.device):
        best.append(chunk.argmax(axis=1))
        highest.append(chunk.max(axis=1))
        unreadable = {**failures, **unreadable}
    if len(unreadable) == len(dataset):
        raise InputError(
            f"This model needs the images, and none in {dataset.source} can be read. "
            f"{dataset.paths[0]}: {unreadable[0]}."
        )
    chosen, confidences = np.concatenate(best), np.concatenate(highest).astype(float)
    chosen[list(unreadable)], confidences[list(unreadable)] = -1, np.nan
    labels = [model.classes[index] if index >= 0 else "" for index in chosen.tolist()]
    figures = [f"{c:.5f}" if name else "" for c, name in zip(confidences, labels, strict=True)]
    paths = relative_paths(dataset.files, out)
    write_columns(out, {"path": paths, "label": labels, "confidence": figures})
    counts = np.bincount(chosen[chosen >= 0], minlength=len(model.classes))
    summary = {
        "out": str(out),
        "method": model.method,
        "rows": len(dataset),
        "predicted": dict(zip(model.classes, counts.tolist(), strict=True)),
        **_accuracy(dataset, labels, model.classes),
        "unreadable": {dataset.paths[row]: why for row, why in sorted(unreadable.items())},
        "skipped": dict(dataset.skipped),
    }
    return Predictions(labels, confidences, summary, dataset.paths)


def _features(model: Model, dataset: Dataset, settings: PredictSettings) -> Features | None:
    """Return features like those that the model learnt from, or None if it takes only pixels."""
    if not (dimensions := model.config.get("dimensions")):
        if settings.features:
            raise InputError(f"The model in {settings.run} takes images: leave out --features.")
        return None
    if not (model.extractor or settings.features):
        raise InputError(
            f"{settings.run} learnt from features of unknown origin, so labelfix cannot embed "
            "new images alike. Embed them as you did the others, and pass --features."
        )
    overrides = {"weights": settings.weights, "runtime": settings.runtime}
    recipe = asdict(model.extractor) if model.extractor else {}
    recipe |= {name: value for name, value in overrides.items() if value}
    backbone = BackboneSettings(device=settings.device, **recipe)
    features = load_features(dataset, backbone, settings.features)
    if model.extractor and (made := features.extractor):
        found, wanted = (f"{x.backbone} at {x.image_size} px" for x in (made, backbone))
        if found != wanted:
            raise InputError(
                f"{settings.features} is from {found}, and the model learnt from {wanted}. "
                "Leave out --features to embed the images alike."
            )
    if features.vectors.shape[1] != dimensions:
        raise InputError(
            f"The features have {features.vectors.shape[1]} dimensions, and the model learnt from "
            f"{dimensions}. Extract them as those of {Path(settings.run) / MODEL} were."
        )
    return features


def _chunks(model: Model, dataset: Dataset) -> Iterator[slice]:
    size = max(1, CELLS_PER_CHUNK // max(len(model.classes), 1024))
    return (slice(start, start + size) for start in range(0, len(dataset), size))


def _probe(model: Model, dataset: Dataset, features: Features | None, device: str) -> Scored:
    from labelfix.methods.probe import probabilities

    assert features
    for some in _chunks(model, dataset):
        yield probabilities(model, features.vectors[some]), {}


def _dld(model: Model, dataset: Dataset, features: Features | None, device: str) -> Scored:
    from labelfix.methods.dld.model import from_model, probabilities, read_pixels

    assert features
    network = from_model(model).to(pick_device(device))
    pixels = read_pixels(network.design, dataset.files, pick_device(device))
    unreadable = {} if pixels is None else pixels.unreadable
    for chunk in probabilities(network, features.vectors, pixels):
        yield chunk.cpu().numpy(), unreadable
        unreadable = {}


def _dulc(model: Model, dataset: Dataset, features: Features | None, device: str) -> Scored:
    from labelfix.methods.dulc.model import image_probabilities, probabilities

    for some in _chunks(model, dataset):
        if features:
            yield probabilities(model, features.vectors[some], pick_device(device)), {}
        else:
            chunk, failures = image_probabilities(model, dataset.files[some], pick_device(device))
            yield chunk, {some.start + row: why for row, why in failures.items()}


_METHODS = {"probe": _probe, "dld": _dld, "dulc": _dulc}


def _accuracy(dataset: Dataset, labels: list[str], classes: list[str]) -> dict[str, Any]:
    """Folder names that are none of the model's classes are taken for mere folders."""
    unseen = sorted(set(dataset.classes) - set(classes))
    pairs = zip(dataset.labels, labels, strict=True)
    right = [given == found for given, found in pairs if given and found]
    if not right or len(unseen) == len(dataset.classes):
        return {"accuracy": None, "labelled_rows": 0, "unseen_classes": unseen}
    accuracy = sum(right) / len(right)
    return {"accuracy": accuracy, "labelled_rows": len(right), "unseen_classes": unseen}
