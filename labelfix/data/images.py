"""Any image file in, the picture that a viewer would show out."""

import functools
import io
import os
import re
import warnings
from contextlib import suppress
from importlib.util import find_spec
from typing import BinaryIO

import PIL
from PIL import Image, ImageFile, ImageOps, PngImagePlugin, UnidentifiedImageError

from labelfix.data.embedded import holder_of, open_content
from labelfix.data.limits import MAX_PIXELS

DECODER = f"labelfix 3, Pillow {PIL.__version__}"
"""All that shapes the pixels, for cache keys. Raise the number when `open_image` changes them."""
FULL_PIXELS = "full pixels"
"""The key in an opened image's `info` of its number of pixels, however small it was decoded."""

EXTENSIONS = frozenset(
    {"jpg", "jpeg", "jpe", "jfif", "mpo", "png", "apng", "gif", "webp", "avif", "bmp", "dib"}
    | {"tif", "tiff", "heic", "heif", "jp2", "j2k", "ppm", "pgm", "pbm", "pnm"}
)
# Pillow knows many more, among them some that start another program to be read.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "JPEG2000", "PPM")
_HEIF_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")
_DEEP_COLOUR = re.compile(r"\W*RGB[AX]?;16[BLN]\b")
_TOO_LARGE = f"more than {MAX_PIXELS // 10**6} megapixels"

# Pillow's remarks on odd metadata name no file, and MAX_PIXELS replaces its warning on size.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")
# Photoshop writes metadata beyond the megabyte for which Pillow would refuse the whole picture.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY


class UnreadableImage(Exception):
    """Its text is the reason, in a few words."""


def has_image_extension(name: str) -> bool:
    stem, _, extension = name.rpartition(".")
    return bool(stem) and extension.lower() in EXTENSIONS


def starts_like_image(file: str) -> bool:
    """Whether a file whose name does not say so is an image."""
    try:
        with Image.open(file, formats=_formats()):
            return True
    except Image.DecompressionBombError:
        return True
    except Exception:
        return _start(file)[4:].startswith(_HEIF_BRANDS)


def open_image(file: str, side: int | None = None) -> Image.Image:
    """Return the first frame, upright, in RGB, with white behind anything transparent.

    `side` promises that the caller will shrink the shorter side to that many pixels, which lets
    a large JPEG be decoded at a fraction of its size.
    """
    try:
        # Given a name, Pillow maps a plain TIFF into memory, and scrambles one that lies sideways.
        with open_content(file) as stream, Image.open(stream, formats=_formats()) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            pixels = image.width * image.height
            if side:
                image.draft(None, (side, side))
            shown = _as_rgb(_as_eight_bits(image, stream))
            shown.info[FULL_PIXELS] = pixels
            return shown
    except Exception as error:  # decoders fail on damaged bytes with errors of every type
        raise UnreadableImage(_reason(file, error)) from error


def describe_size(file: str) -> str:
    """Return such as "640 × 480, 52 kB" from the file's header, or nothing."""
    try:
        with open_content(file) as stream, Image.open(stream, formats=_formats()) as image:
            size = stream.seek(0, os.SEEK_END)
            return f"{image.width} × {image.height}, {max(size / 1000, 1):,.0f} kB"
    except Exception:
        return ""


def content_size(file: str) -> int:
    """Return an image's length in bytes, or 0 where it cannot be read."""
    try:
        with open_content(file) as stream:
            return stream.seek(0, os.SEEK_END)
    except (OSError, ValueError):
        return 0


@functools.cache
def _formats() -> tuple[str, ...]:
    if not find_spec("pillow_heif"):
        return _FORMATS
    import pillow_heif

    pillow_heif.register_heif_opener()
    return (*_FORMATS, "HEIF")


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    return image if image.mode == "RGB" else image.convert("RGB")


def _as_eight_bits(image: ImageFile.ImageFile, stream: BinaryIO) -> Image.Image:
    """Load the image, and return it upright with 8 bits for each value."""
    colour = bool(image.tile) and all(_DEEP_COLOUR.match(str(tile.args)) for tile in image.tile)
    shown: Image.Image = image
    if colour or image.mode == "F" or image.mode.startswith("I"):
        from labelfix.data import depths  # apply and undo start faster without numpy

        signed, linear = depths.is_signed(image), depths.states_its_white(image)
        image.load()
        if not colour:
            shown = depths.grey_as_eight_bits(image, signed, linear)
        elif not linear:
            shown = depths.colour_as_eight_bits(image, stream)
        shown.info = image.info
    shown.load()
    with suppress(Exception):  # damaged metadata is no reason to lose the picture
        ImageOps.exif_transpose(shown, in_place=True)
    return shown


def _start(file: str) -> bytes:
    try:
        with open_content(file) as stream:
            return stream.read(io.DEFAULT_BUFFER_SIZE)
    except (OSError, ValueError):
        return b""


def _reason(file: str, error: Exception) -> str:
    if not os.path.isfile(holder_of(file)):
        return "missing file"
    if isinstance(error, Image.DecompressionBombError):
        return _TOO_LARGE
    if isinstance(error, MemoryError):
        return "too large for the memory that is left"
    if isinstance(error, PermissionError):
        return "no permission to read the file"
    start = _start(file)
    if not start:
        return "empty file"
    if not isinstance(error, UnidentifiedImageError):
        return "truncated image" if "truncated" in str(error).lower() else "damaged image"
    if start[4:].startswith(_HEIF_BRANDS) and "HEIF" not in _formats():
        return 'HEIC image: pip install "labelfix[heic]" to read it'
    if b"<html" in start.lower() or b"<!doctype html" in start.lower():
        return "a web page, not an image"
    if start.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer: run git lfs pull"
    return "damaged, or not an image"
