"""Images that show nothing."""

import numpy as np

from labelfix.evidence.labels import Labels
from labelfix.features.views import THUMBNAIL

MOST_LEVELS = 4
"""Between a blank thumbnail's darkest and lightest grey. JPEG's noise stays within it."""
USUAL_SHARE = 0.5
"""A class with this share of flat images, such as "empty" or "red", is meant to have them."""


def find_blanks(thumbnails: np.ndarray | None, labels: Labels, present: np.ndarray) -> np.ndarray:
    """Mark the rows of one flat colour. `present` masks those whose file is there."""
    if thumbnails is None:
        return np.zeros(len(present), bool)
    seen = present & labels.readable
    flat = seen & (np.ptp(thumbnails[:, : THUMBNAIL**2], axis=1) <= MOST_LEVELS)
    groups = labels.given + 1
    shares = np.bincount(groups, flat) / np.maximum(np.bincount(groups, seen), 1)
    shares[0] = shares[1:].max(initial=0)  # a row without a label may be of any class
    return flat & (shares < USUAL_SHARE)[groups]
