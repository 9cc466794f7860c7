"""Small pictures for the page, made once for each image content."""

import io
from collections.abc import Mapping

from PIL import Image

from labelfix.data.hashing import hash_file
from labelfix.data.images import UnreadableImage, open_image
from labelfix.data.pictures import FULL_SIDE, is_slow, picture, picture_store
from labelfix.features.devices import cores
from labelfix.features.prefetch import MOST_THREADS, prefetch


def original(file: str, digest: str, side: int | None = None) -> Image.Image | None:
    """Open an image, unless it is gone, unreadable or no longer that content."""
    try:
        return open_image(file, side) if hash_file(file) == digest else None
    except UnreadableImage:
        return None


def thumbnails(files: Mapping[str, str], side: int) -> dict[str, bytes]:
    """Return WebP pictures at most `side` px long. Both mappings are keyed by SHA-256."""
    store = picture_store(side)
    pictures = dict(store.get(files))
    missing = [digest for digest in files if digest not in pictures]
    if not missing:
        return pictures
    slow = {digest: files[digest] for digest in missing if is_slow(files[digest])}
    full = thumbnails(slow, FULL_SIDE) if side < FULL_SIDE else {}

    def draw(digest: str) -> bytes | None:
        if digest in full:
            return picture(Image.open(io.BytesIO(full[digest])), side)
        image = original(files[digest], digest, side)
        return picture(image, side) if image else None

    drawn = zip(missing, prefetch(draw, missing, min(MOST_THREADS, cores())), strict=True)
    new = {digest: content for digest, content in drawn if content}
    store.put(new)
    return pictures | new
