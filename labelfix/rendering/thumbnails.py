"""Small pictures for the page, made once for each image content."""

import io
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from PIL import Image

from labelfix.cache import Store
from labelfix.data.hashing import hash_file
from labelfix.data.images import DECODER, UnreadableImage, open_image

QUALITY = 70
TINY_SIDE, TINY_QUALITY = 64, 92
"""A tiny image is shown enlarged, and has no detail to spare."""
EFFORT = 0
"""WebP's fastest method."""
MOST_THREADS = 8
"""Each holds a decoded image, which for a large PNG is hundreds of megabytes."""


def thumbnails(files: Mapping[str, str], side: int) -> dict[str, bytes]:
    """Return WebP pictures at most `side` px long. Both mappings are keyed by SHA-256.

    A file that is gone, unreadable or no longer that content has no picture.
    """
    store = Store(
        "pictures", f"webp {side} {QUALITY} {TINY_SIDE} {TINY_QUALITY} {EFFORT} {DECODER}"
    )
    pictures = dict(store.get(files))
    missing = [digest for digest in files if digest not in pictures]
    with ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        drawn = pool.map(lambda digest: _draw(files[digest], digest, side), missing)
        new = {digest: picture for digest, picture in zip(missing, drawn, strict=True) if picture}
    store.put(new)
    return pictures | new


def _draw(file: str, digest: str, side: int) -> bytes | None:
    if hash_file(file) != digest:
        return None
    try:
        image = open_image(file, side * 3 // 4)  # a photo's shorter side, once it is shrunk
    except UnreadableImage:
        return None
    image.thumbnail((side, side), Image.Resampling.BILINEAR)
    buffer = io.BytesIO()
    quality = TINY_QUALITY if max(image.size) <= TINY_SIDE else QUALITY
    image.save(buffer, "WEBP", quality=quality, method=EFFORT)
    return buffer.getvalue()
