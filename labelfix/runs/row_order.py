"""Noticing that a plain array, which names no images, no longer has the rows of its dataset."""

import hashlib
import os
from pathlib import Path

import numpy as np

from labelfix.cache import Store
from labelfix.data.dataset import Dataset
from labelfix.errors import InputError
from labelfix.own_files import CHANGES
from labelfix.runs.changes import read_changes
from labelfix.runs.journal import read_journals

_AGAIN = "Compute it again from the dataset as it is now."


def require_aligned(file: Path, values: np.ndarray, dataset: Dataset) -> None:
    """Hold `values` to the images that they were first used with. `file` has one row for each."""
    if not dataset.on_disk:
        return
    by_content = any(dataset.hashes)
    names = [path.replace("\\", "/").rpartition("/")[2] for path in dataset.paths]
    keys = dataset.hashes if by_content else dataset.paths
    now = np.column_stack([_short(keys), _short(names)])
    digest = hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()
    # Paths alone, such as 1.jpg, tell images apart only within one table.
    store, key = Store("rows"), ascii((digest, values.shape, by_content or dataset.source))
    if entry := dict(store.get([key])).get(key):
        first = np.frombuffer(entry, np.uint64).reshape(now.shape)
        if (row := _misplaced(first, now, values)) is not None:
            raise InputError(
                f'{file} does not match the images: row {row + 1} is now "{dataset.paths[row]}", '
                f"and was another image when labelfix first read these values. {_AGAIN} If it was "
                f"wrong then and is right now, delete {store.file}."
            )
        if (first == now).all():
            return
    _require_newer_than_moves(file, dataset)
    if not entry:
        store.put({key: now.tobytes()})


def _short(texts: list[str]) -> np.ndarray:
    """Return 64 bits for each text, and 0 for an empty one."""
    digests = (
        hashlib.sha256(ascii(text).encode()).digest()[:8] if text else bytes(8) for text in texts
    )
    return np.frombuffer(b"".join(digests), np.uint64)


def _misplaced(first: np.ndarray, now: np.ndarray, values: np.ndarray) -> int | None:
    """Find a row whose image had other values, or is a newcomer. An edited image is neither."""
    rows = {key: row for row, key in enumerate(first[:, 0].tolist()) if key}
    same_dataset = 2 * sum(key in rows for key in now[:, 0].tolist()) > len(rows)
    for row in np.flatnonzero((first[:, 0] != now[:, 0]) & (now[:, 0] != 0)).tolist():
        if (was := rows.get(int(now[row, 0]))) is None:
            if same_dataset and first[row, 1] != now[row, 1]:
                return int(row)
        elif not np.array_equal(values[was], values[row]):
            return int(row)
    return None


def _require_newer_than_moves(file: Path, dataset: Dataset) -> None:
    """Where the cache knows nothing, the lists of changes still show a reordered folder."""
    source = dataset.source
    if not source.is_dir():
        return
    for changes in (source / CHANGES, *(j.folder / CHANGES for j in read_journals(source))):
        if changes.is_file() and os.path.getmtime(changes) > os.path.getmtime(file):
            was = {c.path: c.old_path for c in read_changes(changes) if c.action == "label"}
            paths = zip(dataset.files, dataset.paths, strict=True)
            before = [was.get(image, path).split("/") for image, path in paths]
            after = [path.split("/") for path in dataset.paths]
            if before != sorted(before) and after == sorted(after):
                raise InputError(
                    f"{file} does not match the images: it is older than the apply that moved "
                    f"them between classes, and so changed the order of the rows. {_AGAIN} "
                    "If you already have, and only its date is old, update that with touch."
                )
