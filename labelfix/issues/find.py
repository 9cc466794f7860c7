"""find_issues: labels and evidence in, arrays out."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labelfix.data.class_names import class_words, match_class_names
from labelfix.data.dataset import Dataset
from labelfix.data.hashing import hash_files
from labelfix.data.names import as_label, natural_order
from labelfix.errors import InputError
from labelfix.features.extraction import extract
from labelfix.features.vectors import Features
from labelfix.issues.arrays import checked_features, checked_probabilities
from labelfix.issues.decisions import Decisions
from labelfix.issues.looks import Looks, examine, second_model
from labelfix.issues.study import prepare_study
from labelfix.issues.summary import flag_cells, summarise
from labelfix.settings.fields import resolve
from labelfix.settings.looks import Effort, LookSettings

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Issues:
    """One entry in each array for each row, named as in labels.csv.

    Labels have the type that they were given in. Where some row has no suggestion, that array holds
    objects, with None there.
    """

    label: NDArray[Any]
    given_label: NDArray[Any]
    verdict: NDArray[np.str_]
    suggested_label: NDArray[Any]
    alternative_label: NDArray[Any]
    error_probability: NDArray[np.float64]
    """NaN where unchecked."""
    confidence: NDArray[np.float64]
    flags: NDArray[np.str_]
    reason: NDArray[np.str_]
    summary: dict[str, Any]

    def to_pandas(self) -> "pandas.DataFrame":
        try:
            import pandas
        except ImportError as error:
            raise InputError("to_pandas needs pandas. Run: pip install pandas") from error
        names = [field.name for field in fields(self) if field.name != "summary"]
        return pandas.DataFrame({name: getattr(self, name) for name in names})


def find_issues(
    labels: Iterable[Any],
    images: Iterable[str | os.PathLike[str]] | None = None,
    features: ArrayLike | None = None,
    probabilities: ArrayLike | None = None,
    groups: Iterable[Any] | None = None,
    splits: Iterable[str | None] | None = None,
    *,
    class_names: Mapping[Any, str] | None = None,
    effort: Effort = "auto",
    backbone: str | None = None,
    weights: str | Path | None = None,
    second_model: str | None = None,
    image_size: int = 224,
    runtime: Literal["auto", "int8", "half", "float32"] = "auto",
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    seed: int = 0,
) -> Issues:
    """Judge `labels` by any mix of `images`, `features` and `probabilities`. It writes no run.

    A label of None, NaN or "" marks an unlabelled row. `images` are paths. `features` is (rows,
    dimensions). `probabilities` is (rows, classes), from a model that did not learn from the row
    that it scores, with the classes in sorted order. Rows of one of the `groups` do not vouch for
    each other, and rows whose `splits` entry is val or test are judged but never changed. The
    keywords are the options of `labelfix clean`.
    """
    if images is None and features is None and probabilities is None:
        raise InputError("find_issues needs images, features or probabilities to judge labels by.")
    options = {"effort": effort, "backbone": backbone, "weights": weights, "device": device}
    options |= {"second_model": second_model, "runtime": runtime}
    settings = resolve(LookSettings, {**options, "image_size": image_size})
    given = _column(labels, "labels")
    dataset = _dataset(given, images, groups, splits)
    pairs = [(_text(label), str(name)) for label, name in (class_names or {}).items()]
    stated = match_class_names(pairs, dataset.classes, "class_names") if pairs else {}
    return _judged(given, dataset, features, probabilities, stated, settings, seed)


def _judged(
    given: np.ndarray,
    dataset: Dataset,
    features: ArrayLike | None,
    probabilities: ArrayLike | None,
    stated: Mapping[str, str],
    settings: LookSettings,
    seed: int,
) -> Issues:
    has_images, vectors, scores = any(dataset.files), None, None
    if probabilities is not None:
        scores = checked_probabilities(_array(probabilities), dataset, "probabilities")
    if features is not None:
        vectors = Features(checked_features(_array(features), dataset, "features"))
    if not has_images and settings.second(own_evidence=True):
        raise InputError("A second look needs images. Pass them, or leave effort at auto.")
    second = second_model(settings, own_evidence=not has_images or vectors is not None)
    if has_images and vectors is None:
        vectors = extract(dataset, settings.first())
    study = prepare_study(dataset, vectors, Decisions(), settings.first(), seed)
    words = class_words(dataset.classes, stated)
    found = examine(study, Looks(scores, second, settings.effort == "thorough", words))

    indices, firsts = np.unique(study.labels.original, return_index=True)
    values = given[firsts[indices >= 0]]

    def typed(classes: np.ndarray) -> np.ndarray:
        if (classes >= 0).all():
            return values[classes]
        return np.append(values.astype(object), [None])[classes]

    return Issues(
        label=np.where(found.verdicts == "relabel", values[found.suggested], given),
        given_label=given,
        verdict=found.verdicts,
        suggested_label=typed(found.suggested),
        alternative_label=typed(found.alternative),
        error_probability=found.error_probability,
        confidence=found.confidence.astype(float),
        flags=np.array(flag_cells(found)),
        reason=np.array(found.reasons),
        summary=summarise(study, found, words),
    )


def _dataset(
    given: np.ndarray,
    images: Iterable[Any] | None,
    groups: Iterable[Any] | None,
    splits: Iterable[Any] | None,
) -> Dataset:
    def texts(values: Iterable[Any] | None, name: str) -> list[str]:
        if values is None:
            return [""] * len(given)
        return list(map(_text, _column(values, name, len(given)).tolist()))

    labels, files = texts(given, "labels"), texts(None, "images")
    if len(classes := natural_order(labels)) < 2:
        raise InputError("labels has fewer than two classes, and they are judged by comparison.")
    if given.dtype.kind in "iuf":  # as numpy.unique sorts them, negative numbers included
        classes.sort(key=float)
    if images is not None:
        paths = [] if isinstance(images, str | os.PathLike) else list(images)
        if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InputError("images must hold the path of an image file for each label.")
        files = _column(map(os.path.abspath, paths), "images", len(given)).tolist()
    return Dataset(
        source=Path("labels"),
        root=Path.cwd(),
        paths=[file or f"index {row}" for row, file in enumerate(files)],
        files=files,
        labels=labels,
        splits=texts(splits, "splits"),
        hashes=hash_files(files),
        groups=texts(groups, "groups"),
        classes=classes,
    )


def _column(values: Iterable[Any], name: str, rows: int | None = None) -> np.ndarray:
    """Return (rows,). A list of mixed types stays objects: numpy would make text of them all."""
    if hasattr(values, "__array__"):
        column = _array(values)
    else:
        items = [] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
        alike = len(set(map(type, items))) == 1 and np.ndim(items[0]) == 0
        column = np.array(items) if alike else np.fromiter(items, object, len(items))
    nested = column.dtype == object and any(isinstance(v, list | np.ndarray) for v in column.flat)
    if column.ndim != 1 or nested or not len(column):
        raise InputError(f"{name} must hold one value for each row, as a list or a flat array.")
    if rows is not None and len(column) != rows:
        raise InputError(f"{name} has {len(column):,} rows and labels has {rows:,}.")
    return column


def _array(values: Any) -> np.ndarray:
    """A tensor may be on a GPU, or carry gradients."""
    try:
        return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Cannot make an array of this {type(values).__name__}: {error}"
        ) from error


def _text(value: Any) -> str:
    """Name a class or a group. None, NaN and pandas' NA, which equal nothing, name none."""
    if value is None or not isinstance(same := value == value, bool | np.bool_) or not same:
        return ""
    return as_label(str(int(value) if isinstance(value, float) and value.is_integer() else value))
