"""A features file, and the description beside it that ties it to its rows."""

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from labelfix.atomic import replacing
from labelfix.data.dataset import Dataset
from labelfix.errors import InputError
from labelfix.features.vectors import Extractor, Features
from labelfix.issues.given_arrays import checked_features
from labelfix.runs.row_order import require_aligned
from labelfix.versions import require_known

FORMAT = 1


def description_file(file: Path) -> Path:
    return file.with_name(file.name + ".json")


def require_replaceable(file: Path) -> None:
    """Let extract-features replace only its own two files."""
    beside = description_file(file)
    if not (file.exists() or beside.exists()):
        return
    with suppress(OSError), beside.open("rb") as text:
        if re.match(rb'\{"format": \d+, "extractor": ', text.read(100)):
            return
    found = beside if beside.exists() else file
    raise InputError(f"{found} exists and extract-features did not write it. Pick another --out.")


def _digest(vectors: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(vectors).data).hexdigest()


def write_features(file: Path, features: Features, dataset: Dataset, view: str) -> None:
    assert features.extractor
    description = {
        "format": FORMAT,
        "extractor": asdict(features.extractor),
        "view": view,
        "vectors_sha256": _digest(features.vectors),
        "unreadable": features.unreadable,
        "paths": dataset.paths,
        "sha256": [key[:16] for key in dataset.hashes],
    }
    # The description lands first: if the vectors never follow, its digest gives that away.
    with replacing(file) as vectors, replacing(description_file(file)) as text:
        with vectors.open("wb") as stream:
            np.save(stream, features.vectors)
        text.write_text(json.dumps(description), encoding="utf-8")


def read_features(file: Path, dataset: Dataset) -> Features:
    vectors = checked_features(read_array(file, "dimensions"), dataset, str(file))
    beside = description_file(file)
    if not beside.exists():
        require_aligned(file, vectors, dataset)
        return Features(vectors)
    again = "Run extract-features on this dataset again."
    try:
        description = json.loads(beside.read_bytes())
        require_known(description["format"], FORMAT, beside)
        if description["vectors_sha256"] != _digest(vectors):
            raise InputError(f"{file} has changed since {beside.name} was written. {again}")
        made_from = zip(description["paths"], description["sha256"], strict=True)
        for row, (path, key) in enumerate(made_from):
            here = dataset.hashes[row][:16]
            # Content decides. Without the images only the name can, as tables spell folders anew.
            if key != here if key and here else _name(path) != _name(dataset.paths[row]):
                raise InputError(
                    f'{file}, row {row + 1}: made from "{path}", but {dataset.source} has a '
                    f'different image there, "{dataset.paths[row]}". {again}'
                )
            if here and not key:
                raise InputError(f'"{path}" was missing when {file} was made. {again}')
        unreadable = {int(row): reason for row, reason in description["unreadable"].items()}
        return Features(vectors, unreadable, Extractor(**description["extractor"]))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{beside} is damaged. {again}") from error


def _name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def read_array(file: Path, columns: str) -> np.ndarray:
    """Map a .npy file into memory. `columns` says what its columns should be."""
    how = f"Save a (rows, {columns}) array with numpy.save."
    try:
        return np.asarray(np.lib.format.open_memmap(file, mode="c"))
    except (FileNotFoundError, IsADirectoryError) as error:
        raise InputError(f"There is no file {file}. {how}") from error
    except ValueError as error:
        raise InputError(f"{file} is not a whole .npy file of numbers. {how}") from error
