"""Images in memory. They become files, since all that follows knows an image by file and hash."""

import hashlib
import io
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from labelfix.data.hashing import hash_files
from labelfix.errors import InputError
from labelfix.features.devices import cores
from labelfix.features.prefetch import prefetch
from labelfix.issues.pixel_arrays import Range, as_pixels
from labelfix.progress import progress

IMAGE_KEYS = ("image", "img", "pixel_values")
PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
LARGE_PIXELS = 512 * 512
"""Smaller images are saved as Pillow would by default, so they share the cache with such files."""
FORMS = (
    "Give a path, a PIL image or an array of pixels for each row, a torch Dataset of them, or a "
    "Hugging Face dataset's image column."
)

Given = str | bytes | Image.Image | np.ndarray
"""A path, a file's content, or pixels. An empty path is a missing image."""


def as_files(images: Any, rows: int, folder: Path) -> tuple[list[str], list[str]]:
    """Return each image's file and hash. Those that have no file are saved in `folder`."""
    if isinstance(images, str | bytes | os.PathLike | Mapping | Image.Image) or not (
        isinstance(images, Iterable) or hasattr(images, "__getitem__")
    ):
        raise InputError(f"images is one {type(images).__name__}. {FORMS}")
    images = _undecoded(images)
    try:
        _require_rows(len(images), rows)
    except TypeError:  # a stream has no length, and is counted as it is read
        indexed = False
    else:
        indexed = not isinstance(images, Iterable) or hasattr(images, "column_name")
    span, unscaled, saved = Range(), dict[int, np.ndarray | None](), dict[int, tuple[str, str]]()

    def first_pass() -> Iterator[tuple[int, Given]]:
        count = 0
        for count, item in enumerate(_items(images, rows, indexed), 1):
            if count > rows:
                raise InputError(f"images has more rows than the {rows:,} of labels.")
            row = count - 1
            image = _given(item, row)
            if isinstance(image, np.ndarray) and not isinstance(images, Sized):
                image = image.copy()  # a stream may fill one buffer again and again
            if isinstance(image, np.ndarray) and image.dtype != np.uint8:
                span.include(image)  # one scale must serve all, so these wait
                unscaled[row] = None if indexed else image
            else:
                yield row, image
        _require_rows(count, rows)

    def second_pass() -> Iterator[tuple[int, Given]]:
        for row, kept in unscaled.items():
            image = _given(_item(images, row), row) if kept is None else kept
            yield row, span.to_bytes(image) if isinstance(image, np.ndarray) else image

    def not_yet_files() -> Iterator[tuple[int, Given]]:
        for one_pass in (first_pass, second_pass):
            for row, image in one_pass():
                if isinstance(image, str):
                    saved[row] = image, ""
                else:
                    yield row, image

    with progress("Reading images", rows, "images") as advance:
        for row, content in prefetch(_encoded, not_yet_files(), cores()):
            digest = hashlib.sha256(content).hexdigest()
            (folder / digest).write_bytes(content)
            saved[row] = str(folder / digest), digest
            advance(1)
    files, known = zip(*(saved[row] for row in range(rows)), strict=True)
    read = hash_files(["" if digest else file for file, digest in zip(files, known, strict=True)])
    return list(files), [a or b for a, b in zip(known, read, strict=True)]


def _require_rows(count: int, rows: int) -> None:
    if count != rows:
        raise InputError(f"images has {count:,} rows and labels has {rows:,}.")


def _undecoded(images: Any) -> Any:
    """Reach the files behind a dataset. They are quicker, and are what the command would read."""
    if (vision := sys.modules.get("torchvision.datasets")) and type(images) is vision.ImageFolder:
        as_stored = images.transform is None and images.loader is vision.folder.default_loader
        return [path for path, _ in images.samples] if as_stored else images
    if not (hub := sys.modules.get("datasets")) or not hasattr(hub, "Dataset"):
        return images
    table, names = images, None
    if hasattr(images, "column_name"):
        table, names = images.source, [images.column_name]
    if not isinstance(table, hub.Dataset) or table.format["type"] == "custom":
        return images
    names = [name for name in names or table.features if type(table.features[name]) is hub.Image]
    if len(names) != 1:
        return images
    plain = table.with_format(None).select_columns(names)
    return plain.cast_column(names[0], hub.Image(decode=False))[names[0]]


def _items(images: Any, rows: int, indexed: bool) -> Iterable[Any]:
    """A torch Dataset need not stop at its length, so it is asked row by row."""
    return (_item(images, row) for row in range(rows)) if indexed else images


def _item(dataset: Any, row: int) -> Any:
    try:
        return dataset[row]
    except OSError:  # a missing or damaged file makes one row unreadable, as it does in a folder
        return None


def _given(item: Any, row: int) -> Given:
    if isinstance(item, tuple) and item:  # (image, label)
        item = item[0]
    if isinstance(item, Mapping):
        if key := next((key for key in IMAGE_KEYS if key in item), None):
            return _given(item[key], row)
        if {"bytes", "path"} & item.keys():
            item = item.get("bytes") or item.get("path")
    if (
        item is None
        or (isinstance(item, float) and item != item)
        or type(item).__name__ == "NAType"
    ):
        return ""
    if isinstance(item, str | os.PathLike):
        return os.path.abspath(item) if item else ""
    if isinstance(item, bytes):
        return item
    if isinstance(item, Image.Image):
        return _from_pillow(item, row)
    if hasattr(item, "__array__") or isinstance(item, list):
        return as_pixels(item, f"images, index {row}")
    raise InputError(f"images, index {row}: this {type(item).__name__} is no image. {FORMS}")


def _from_pillow(image: Image.Image, row: int) -> Given:
    # Until it is loaded, an opened image can differ from its file only in its frame.
    file = getattr(image, "filename", "")
    if getattr(image, "tile", None) and file and not image.tell() and os.path.isfile(file):
        return os.path.abspath(os.fsdecode(file))
    try:
        image.load()
    except (OSError, ValueError, AssertionError):  # damaged, or closed before it was read
        return ""
    if image.mode in ("F", "I"):
        return as_pixels(image, f"images, index {row}")
    return image.copy()  # saving alters an image, and another row may hold this one too


def _encoded(task: tuple[int, Given]) -> tuple[int, bytes]:
    row, image = task
    if isinstance(image, np.ndarray):
        image = Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
    if isinstance(image, bytes):
        return row, image
    assert isinstance(image, Image.Image)
    options: dict[str, Any] = {"exif": image.info.get("exif"), "icc_profile": None}
    if image.width * image.height > LARGE_PIXELS:
        options["compress_level"] = 1
    if image.mode.startswith("I;16"):
        image = Image.fromarray(np.asarray(image).astype(np.uint16))
    content = io.BytesIO()
    (image if image.mode in PNG_MODES else image.convert("RGB")).save(content, "PNG", **options)
    return row, content.getvalue()
