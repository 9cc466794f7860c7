"""What a method leaves behind, for labelling new images."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelfix.features.vectors import Extractor


@dataclass(frozen=True)
class Model:
    method: str
    """probe, dld or dulc: the code that can run it."""
    classes: list[str]
    extractor: Extractor | None
    """Where it takes features, and their origin is known."""
    config: Mapping[str, Any]
    """The method's own description of the network and its preprocessing."""
    tensors: Mapping[str, np.ndarray]
