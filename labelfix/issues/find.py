"""find_issues: labels and evidence in, arrays out."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labelfix.cache import remove_stale
from labelfix.data.class_names import class_words, match_class_names
from labelfix.data.dataset import Dataset
from labelfix.data.images import UnreadableImage, open_image
from labelfix.data.pictures import picture
from labelfix.errors import InputError
from labelfix.features.extraction import extract
from labelfix.features.vectors import Features
from labelfix.issues.decisions import Decisions
from labelfix.issues.given_arrays import as_array, checked_features, checked_probabilities
from labelfix.issues.given_rows import as_dataset, as_labels, as_text
from labelfix.issues.judgement import Judgement
from labelfix.issues.looks import Looks, examine, second_model
from labelfix.issues.prepared import PreparedDataset, prepare_dataset
from labelfix.issues.summary import flag_cells, summarise
from labelfix.jupyter import MOST_PICTURES, PICTURE_SIDE, Drawn, data_frame
from labelfix.settings.fields import resolve
from labelfix.settings.looks import Effort, LookSettings
from labelfix.shortages import needing_memory, writing_to

if TYPE_CHECKING:
    import pandas


class Indexed(Protocol):
    """Such as a torch Dataset."""

    def __getitem__(self, index: int, /) -> Any: ...


@dataclass(frozen=True)
class Issues(Drawn):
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
    summary: dict[str, Any] = field(repr=False)
    pictures: dict[int, bytes | None] = field(repr=False)
    """The most doubtful rows, worst first, each with a small WebP picture if it has an image."""
    index: "pandas.Index | None" = field(repr=False)
    """That of the labels, where they were a Series."""

    def to_pandas(self) -> "pandas.DataFrame":
        return data_frame(
            {f.name: getattr(self, f.name) for f in fields(self) if f.repr}, self.index
        )


def find_issues(
    labels: Iterable[Any],
    images: Iterable[Any] | Indexed | None = None,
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
    image_size: int | None = None,
    runtime: Literal["auto", "int8", "half", "float32"] = "auto",
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    seed: int = 0,
) -> Issues:
    """Judge `labels` by any mix of `images`, `features` and `probabilities`. It writes no run.

    A label of None, NaN or "" marks an unlabelled row. `images` are paths, PIL images, arrays of
    pixels, a torch Dataset or a Hugging Face dataset's column. `features` is (rows, dimensions).
    `probabilities` is (rows, classes), from a model that did not learn from the row that it scores,
    with the classes in sorted order. Rows of one of the `groups` do not vouch for each other, and
    rows whose `splits` entry is val or test are judged but never changed. The keywords are the
    options of `labelfix clean`.
    """
    if images is None and features is None and probabilities is None:
        raise InputError("find_issues needs images, features or probabilities to judge labels by.")
    if not isinstance(class_names, Mapping | None):
        raise InputError("class_names must map each label to its words: dict(enumerate(names)).")
    options = {"effort": effort, "backbone": backbone, "weights": weights, "device": device}
    options |= {"second_model": second_model, "runtime": runtime}
    settings = resolve(LookSettings, {**options, "image_size": image_size})
    given, meant, stated = as_labels(labels)
    with needing_memory(), TemporaryDirectory(prefix="labelfix-") as folder, writing_to(folder):
        dataset = as_dataset(meant, images, groups, splits, Path(folder))
        if class_names:
            pairs = [(as_text(label), str(name)) for label, name in class_names.items()]
            stated = match_class_names(pairs, dataset.classes, "class_names")
        else:  # as the names of class folders would be read
            spelled = class_words(list(stated.values()), {})
            stated = {label: spelled[name] for label, name in stated.items()}
        words = class_words(dataset.classes, stated)
        prepared, found = _judge(dataset, features, probabilities, words, settings, seed)
        pictures = _worst_pictures(dataset, found)
    remove_stale()

    indices, firsts = np.unique(prepared.labels.original, return_index=True)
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
        summary=summarise(prepared, found, words),
        pictures=pictures,
        index=labels.index if hasattr(labels, "iloc") else None,  # type: ignore[attr-defined]
    )


def _judge(
    dataset: Dataset,
    features: ArrayLike | None,
    probabilities: ArrayLike | None,
    words: Mapping[str, str],
    settings: LookSettings,
    seed: int,
) -> tuple[PreparedDataset, Judgement]:
    has_images, vectors, scores = any(dataset.files), None, None
    if probabilities is not None:
        scores = checked_probabilities(as_array(probabilities), dataset, "probabilities")
    if features is not None:
        vectors = Features(checked_features(as_array(features), dataset, "features"))
    if not has_images and settings.second(own_evidence=True):
        raise InputError("A second look needs images. Pass them, or leave effort at auto.")
    second = second_model(settings, own_evidence=not has_images or vectors is not None)
    if has_images and vectors is None:
        vectors = extract(dataset, settings.first())
    prepared = prepare_dataset(dataset, vectors, Decisions(), settings.first(), seed)
    return prepared, examine(prepared, Looks(scores, second, settings.effort == "thorough", words))


def _worst_pictures(dataset: Dataset, found: Judgement) -> dict[int, bytes | None]:
    """Draw them now, as the files of images in memory are about to go."""
    worst = np.argsort(-found.error_probability, kind="stable")[:MOST_PICTURES]
    pictures: dict[int, bytes | None] = {}
    for row in worst[~np.isnan(found.error_probability[worst])].tolist():
        pictures[row] = None
        with suppress(UnreadableImage):
            pictures[row] = picture(open_image(dataset.files[row], PICTURE_SIDE), PICTURE_SIDE)
    return pictures
