"""Lists, arrays and Series of labels, groups and splits, as a Dataset."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from labelfix.data.dataset import Dataset
from labelfix.data.names import as_label, natural_order
from labelfix.errors import InputError
from labelfix.issues.given_arrays import as_array
from labelfix.issues.given_images import as_files


def as_dataset(
    given: np.ndarray,
    images: Any,
    groups: Iterable[Any] | None,
    splits: Iterable[Any] | None,
    folder: Path,
) -> Dataset:
    """Images that are only in memory are saved in `folder`, and known by their index."""

    def texts(values: Iterable[Any] | None, name: str) -> list[str]:
        if values is None:
            return [""] * len(given)
        return list(map(as_text, as_column(values, name, len(given)).tolist()))

    labels, none = texts(given, "labels"), texts(None, "images")
    if len(classes := natural_order(labels)) < 2:
        raise InputError("labels has fewer than two classes, and they are judged by comparison.")
    if all(isinstance(v, int | float) and type(v) is not bool for v in _named(given, labels)):
        classes.sort(key=float)  # as numpy.unique sorts them, negative numbers included
    split_names, group_names = texts(splits, "splits"), texts(groups, "groups")
    files, hashes = (none, none) if images is None else as_files(images, len(given), folder)
    if images is not None and not any(files):
        raise InputError("images holds nothing that can be read.")
    own = [file and not file.startswith(str(folder)) for file in files]
    return Dataset(
        source=Path("labels"),
        root=Path.cwd(),
        paths=[file if own[row] else f"index {row}" for row, file in enumerate(files)],
        files=files,
        labels=labels,
        splits=split_names,
        hashes=hashes,
        groups=group_names,
        classes=classes,
    )


def _named(given: np.ndarray, labels: list[str]) -> Iterable[Any]:
    return (value for value, label in zip(given.tolist(), labels, strict=True) if label)


def as_labels(labels: Iterable[Any]) -> tuple[np.ndarray, np.ndarray, dict[str, str]]:
    """Return the labels as given, the same with None where they mean none, and any class names.

    A Hugging Face ClassLabel column names its classes, and marks an unlabelled row with -1.
    """
    given, kind = as_column(labels, "labels"), getattr(labels, "features", None)
    if type(kind).__name__ != "ClassLabel":
        return given, given, {}
    names = {str(number): name for number, name in enumerate(kind.names)}  # type: ignore[union-attr]
    return given, np.where(given == -1, np.array(None), given), names


def as_column(values: Iterable[Any], name: str, rows: int | None = None) -> np.ndarray:
    """Return (rows,). A list of mixed types stays objects: numpy would make text of them all."""
    if hasattr(values, "__array__"):
        column = as_array(values)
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


def as_text(value: Any) -> str:
    """Name a class or a group. None, NaN and pandas' NA, which equal nothing, name none."""
    if hasattr(value, "detach"):  # a tensor of one value, in a list that also holds None
        value = as_array(value).tolist()
    if value is None or not isinstance(same := value == value, bool | np.bool_) or not same:
        return ""
    return as_label(str(int(value) if isinstance(value, float) and value.is_integer() else value))
