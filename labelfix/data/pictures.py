"""The small WebP pictures by which people see an image."""

import io

from PIL import Image

from labelfix.cache import Store
from labelfix.data.images import DECODER, content_size

FULL_SIDE = 224
QUALITY = 70
TINY_SIDE, TINY_QUALITY = 64, 92
"""A tiny image is shown enlarged, and has no detail to spare."""
EFFORT = 0
"""WebP's fastest method."""
SLOW_BYTES = 1_000_000


def picture(image: Image.Image, side: int) -> bytes:
    """Return the image at most `side` px long. It is shrunk in place."""
    image.thumbnail((side, side), Image.Resampling.BILINEAR)
    buffer = io.BytesIO()
    quality = TINY_QUALITY if max(image.size) <= TINY_SIDE else QUALITY
    image.save(buffer, "WEBP", quality=quality, method=EFFORT)
    return buffer.getvalue()


def picture_store(side: int) -> Store:
    """Pictures by their image's SHA-256."""
    return Store("pictures", f"webp {side} {QUALITY} {TINY_SIDE} {TINY_QUALITY} {EFFORT} {DECODER}")


def is_slow(file: str) -> bool:
    """Whether to make the file's picture in passing, rather than risk decoding it again."""
    return content_size(file) >= SLOW_BYTES
