"""Bringing images of more than 8 bits a value down to 8."""

import functools
import sys
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile

KNEE = 256
"""Below this a 16-bit value is mapped nearly linearly, and above it by its logarithm."""
_TOP = 2**16 - 1
_DISPLAY_KEYS = {"icc_profile", "srgb", "gamma", "chromaticity"}
_SAMPLE_FORMAT, _BITS_PER_SAMPLE = 339, 258
_OTHER_END = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


@functools.cache
def _curve() -> np.ndarray:
    """One curve for all: a value is the same grey in every image, and 10 or 12 bits still show."""
    heights = np.log1p(np.arange(_TOP + 1) / KNEE)
    return np.rint(255 * heights / heights[-1]).astype(np.uint8)


def grey_as_eight_bits(image: Image.Image, signed: bool, linear: bool) -> Image.Image:
    values = np.asarray(image)
    if signed:  # as in CT scans, where both sides of zero matter
        halves = _curve()[np.minimum(2 * np.abs(values), _TOP)] // 2
        return Image.fromarray(np.where(values < 0, 127 - halves, 128 + halves).astype(np.uint8))
    if image.mode != "F" and values.min() >= 0 and values.max() <= _TOP:
        return Image.fromarray(_mapped(values, linear))
    # Floats and 32 bits have no range of their own, so take the smallest usual one that fits.
    values = np.nan_to_num(values.astype(np.float32), nan=0, posinf=0, neginf=0)
    low, high = float(values.min()), float(values.max())
    if low >= 0 and high <= _TOP:
        low, high = 0, next(white for white in (1, 255, 1023, 4095, 16383, _TOP) if high <= white)
    return Image.fromarray(np.rint((values - low) * (255 / (high - low or 1))).astype(np.uint8))


def colour_as_eight_bits(high: Image.Image, stream: BinaryIO) -> Image.Image:
    """Pillow keeps each value's `high` byte. Told the other byte order, it gives the low one."""
    with Image.open(stream, formats=[high.format or ""]) as low:
        low.tile = list(map(_with_other_end, low.tile))
        values = np.asarray(high).astype(np.uint16) << 8 | np.asarray(low)
    shown = _mapped(values, linear=False)
    shown[..., 3:] = values[..., 3:] >> 8  # opacity is no brightness
    return Image.fromarray(shown)


def is_signed(image: Image.Image) -> bool:
    tags = getattr(image, "tag_v2", {})
    return (tags.get(_SAMPLE_FORMAT), tags.get(_BITS_PER_SAMPLE)) == ((2,), (16,))


def states_its_white(image: Image.Image) -> bool:
    """A photograph with a colour profile fills its range, and so does a PGM that names its own."""
    own_range = any(tile.codec_name == "ppm" for tile in getattr(image, "tile", ()))
    return own_range or not _DISPLAY_KEYS.isdisjoint(image.info)


def _mapped(values: np.ndarray, linear: bool) -> np.ndarray:
    # Multiples of 257 throughout are an 8-bit picture that was saved with 16.
    if linear or (values.min() < values.max() and not (values % 257).any()):
        return (values >> 8).astype(np.uint8)
    return _curve()[values]


def _with_other_end(tile: ImageFile._Tile) -> ImageFile._Tile:
    mode, *rest = (tile.args,) if isinstance(tile.args, str) else tile.args or ()
    mode = mode[:-1] + _OTHER_END[mode[-1]]
    return tile._replace(args=(mode, *rest) if rest else mode)
