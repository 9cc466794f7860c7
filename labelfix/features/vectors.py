"""Feature vectors, and the description that lets them be made again."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Extractor:
    """All that shapes a vector. Models carry it, so that new images are embedded alike."""

    backbone: str
    weights: str | None
    """The absolute path of local weights, or None for the backbone's published ones."""
    image_size: int
    runtime: str


@dataclass(frozen=True)
class Features:
    vectors: np.ndarray
    """(rows, dimensions), in any float type. Zeros where a row is unreadable."""
    unreadable: Mapping[int, str] = field(default_factory=dict)
    """Why each row without a vector has none."""
    extractor: Extractor | None = None
    """None for a features file of unknown origin."""
