"""Arrays of pixels, in any of the usual orders and scales."""

from typing import Any

import numpy as np

from labelfix.errors import InputError
from labelfix.issues.given_arrays import as_array

CHANNELS = (1, 3, 4)


def as_pixels(values: Any, where: str) -> np.ndarray:
    """Return (height, width, channels), from that, from channels first, or from greys."""
    pixels = as_array(values)
    shape = pixels.shape
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    elif pixels.ndim == 3 and shape[0] in CHANNELS and shape[2] not in CHANNELS:
        pixels = pixels.transpose(1, 2, 0)
    is_image = pixels.ndim == 3 and pixels.shape[2] in CHANNELS and pixels.size
    if not is_image or pixels.dtype.kind not in "biuf":
        raise InputError(
            f"{where} holds {pixels.dtype} values of shape {shape}. An image is (height, width), "
            "with 1, 3 or 4 channels first or last. Pass embeddings as features."
        )
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError(f"{where} holds NaN or infinity. Fix it, or put None in its place.")
    return pixels


class Range:
    """Each channel's extremes over a whole dataset, so that a value means the same in any image."""

    def __init__(self) -> None:
        self.low, self.high = np.full(4, np.inf), np.full(4, -np.inf)

    def include(self, pixels: np.ndarray) -> None:
        used = slice(max(3, pixels.shape[2]))  # a grey counts for all three colours
        planes = np.moveaxis(pixels, 2, 0)
        self.low[used] = np.minimum(self.low[used], [plane.min() for plane in planes])
        self.high[used] = np.maximum(self.high[used], [plane.max() for plane in planes])

    def to_bytes(self, pixels: np.ndarray) -> np.ndarray:
        low, high = self._black_and_white()
        used = slice(pixels.shape[2])
        scale = 255 / np.where(high > low, high - low, 1)[used]
        return np.rint((pixels - low[used]) * scale).clip(0, 255).astype(np.uint8)

    def _black_and_white(self) -> tuple[np.ndarray, np.ndarray]:
        if self.low.min() < 0:  # normalised, each channel by its own mean and deviation
            return self.low, self.high
        top = self.high.max()
        white = 1 if 0.25 < top <= 1 else 255 if 64 < top <= 255 else top
        return np.zeros(4), np.full(4, white)
