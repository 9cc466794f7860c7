"""What is kept of each image's pixels, for finding copies and junk."""

import numpy as np
from PIL import Image

from labelfix.data.images import FULL_PIXELS

VERSION = 2
"""Part of the cache key. Raise it when a thumbnail's content changes."""
SIDE, MEASURED_SIDE = 32, 128
THUMBNAIL = np.dtype(
    [("grey", "u1", (SIDE, SIDE)), ("pixels", "<u4"), ("brightness", "<f4"), ("sharpness", "<f4")]
)


def thumbnail(image: Image.Image) -> bytes:
    """Return one record of THUMBNAIL. Both measures are of the best spots, not of the average."""
    size = (MEASURED_SIDE, MEASURED_SIDE)
    grey = image.convert("L").resize(size, Image.Resampling.BILINEAR, reducing_gap=4)
    small = np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    fine = np.asarray(grey, np.int16)
    sharpness = (_peak(_bends(fine)) + 0.5) / (_peak(_bends(small.astype(np.int16))) + 4)
    pixels = image.info.get(FULL_PIXELS, image.width * image.height)
    return np.array((small, pixels, _peak(fine), sharpness), THUMBNAIL).tobytes()


def _bends(grey: np.ndarray) -> np.ndarray:
    """Return the size of the Laplacian."""
    around = grey[:-2, 1:-1] + grey[2:, 1:-1] + grey[1:-1, :-2] + grey[1:-1, 2:]
    return np.abs(4 * grey[1:-1, 1:-1] - around)


def _peak(values: np.ndarray) -> float:
    """Return the mean of the highest hundredth."""
    count = values.size // 100
    return float(np.partition(values, -count, axis=None)[-count:].mean())
