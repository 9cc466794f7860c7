"""Junk: images that are blank, dark, blurry or tiny, by the dataset's own norm."""

import numpy as np
from scipy import ndimage

KINDS = ("tiny", "blank", "dark", "blurry")
"""An image gets the first that fits."""
MOST_LEVELS = 4
"""Between a blank thumbnail's darkest and lightest grey. JPEG's noise stays within it."""
TINY_SHARE, LARGEST_TINY = 1 / 16, 96 * 96
"""Of the usual number of pixels. A larger image is enough for a network, in any dataset."""
DARK_SHARE = 0.25
BLURRY_SHARE, BLURRY_DEVIATIONS = 0.4, 3.0
FEWEST_ROWS = 5
"""A smaller class has no norm of its own."""


def find_junk(thumbnails: np.ndarray | None, given: np.ndarray) -> dict[str, np.ndarray]:
    """Return a (rows,) mask for each kind. A class such as "night" or "empty" sets its own norm."""
    if thumbnails is None:
        return {kind: np.zeros(len(given), bool) for kind in KINDS}
    seen = thumbnails["pixels"] > 0
    classes = np.unique(given[seen & (given >= 0)])

    def norm(values: np.ndarray) -> np.ndarray:
        """The lower of the dataset's median and the class's. An unlabelled row may be of any."""
        whole, own = np.median(values[seen]), np.full(given.max() + 2, np.inf)
        own[classes] = ndimage.median(values[seen], given[seen], classes) if len(classes) else []
        own[:-1][np.bincount(given[seen] + 1, minlength=len(own))[1:] < FEWEST_ROWS] = np.inf
        own[-1] = own.min()
        return np.minimum(own[given], whole)

    pixels, brightness = thumbnails["pixels"].astype(float), thumbnails["brightness"]
    # Scaling a dark image's levels down does not make it show less.
    flat = np.ptp(thumbnails["grey"], axis=(1, 2)) <= np.clip(brightness / 8, 1, MOST_LEVELS)
    sharpness = np.log(np.maximum(thumbnails["sharpness"], 1e-3))
    below = norm(sharpness) - sharpness
    spread = 1.4826 * np.median(np.abs(sharpness[seen] - np.median(sharpness[seen])))
    faults = [
        (pixels <= TINY_SHARE * norm(pixels)) & (pixels < LARGEST_TINY),
        flat & (norm(1.0 * ~flat) > 0.5),
        brightness < DARK_SHARE * norm(brightness),
        ~flat & (below > max(-np.log(BLURRY_SHARE), BLURRY_DEVIATIONS * spread)),
    ]
    first = np.select(faults, range(len(KINDS)), -1)
    return {kind: seen & (first == number) for number, kind in enumerate(KINDS)}
