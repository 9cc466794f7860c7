"""The square that a backbone sees: the centre, the whole image, or a draw from the image's hash."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

VERSION = 3
"""Part of every cache key. Raise it when any view's pixels change."""
SMALLEST_SIDE = {"plain": 1.0, "weak": 0.875, "strong": 0.7}
"""The least share of the centre square's side that each view's crop keeps."""

# Each takes a strength between -1 and 1. The set and the ranges are RandAugment's.
_DISTORTIONS: list[Callable[[Image.Image, float], Image.Image]] = [
    lambda image, s: ImageEnhance.Brightness(image).enhance(1 + 0.5 * s),
    lambda image, s: ImageEnhance.Color(image).enhance(1 + 0.9 * s),
    lambda image, s: ImageEnhance.Contrast(image).enhance(1 + 0.5 * s),
    lambda image, s: ImageEnhance.Sharpness(image).enhance(1 + 0.9 * s),
    lambda image, s: image.rotate(15 * s, Image.Resampling.BILINEAR, fillcolor=(128, 128, 128)),
    lambda image, s: ImageOps.posterize(image, 7 - round(3 * abs(s))),
    lambda image, s: ImageOps.solarize(image, 255 - round(80 * abs(s))),
    lambda image, s: ImageOps.autocontrast(image),
    lambda image, s: ImageOps.equalize(image),
]


def square(image: Image.Image, side: int, view: str, content_hash: str) -> np.ndarray:
    """Return (side, side, 3) bytes."""
    if view == "whole":
        return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3))
    crop, place = float(min(image.size)), (0.5, 0.5)
    if view != "plain":
        random = np.random.default_rng([int(content_hash[:16], 16), len(view)])
        crop *= random.uniform(SMALLEST_SIDE[view], 1)
        place = (random.random(), random.random())
    left, top = (image.width - crop) * place[0], (image.height - crop) * place[1]
    box = (left, top, min(left + crop, image.width), min(top + crop, image.height))
    image = image.resize((side, side), Image.Resampling.BICUBIC, box, reducing_gap=3)
    if view != "plain" and random.random() < 0.5:
        image = ImageOps.mirror(image)
    if view == "strong":
        for choice in random.integers(len(_DISTORTIONS), size=2):
            image = _DISTORTIONS[choice](image, random.uniform(-1, 1))
    return np.asarray(image)
