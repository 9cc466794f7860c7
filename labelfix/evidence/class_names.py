"""An image-text model's match between each image and each class's name."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from labelfix import tuning
from labelfix.evidence.labels import Labels, one_hot
from labelfix.evidence.source import Source, chunks


class ClassNames(Source):
    """`images` is (rows, dimensions), and `texts` (classes, dimensions), from the same model."""

    name = "class names"

    def __init__(self, images: np.ndarray, texts: np.ndarray, labels: Labels) -> None:
        self.images, self.texts = images, texts
        members = one_hot(np.where(labels.trainable, labels.given, -1), len(texts))
        sizes = members.sum(axis=0)
        # Some names match every image a little better than others do. Taking off the average
        # class's image cancels that, and does not punish a large class.
        self.centre = ((members.T @ images)[sizes > 0] / sizes[sizes > 0, None]).mean(axis=0)
        few = tuning.NAMES_ROWS / (tuning.NAMES_ROWS + float(np.median(sizes[sizes > 0])))
        self.share = tuning.NAMES_SHARE + (1 - tuning.NAMES_SHARE) * few

    def matches(self, rows: slice | np.ndarray) -> np.ndarray:
        """Return (rows, classes)."""
        return (self.images[rows] - self.centre) @ self.texts.T

    def margins(self, rows: np.ndarray, of: int, against: int) -> np.ndarray:
        """Return the model's log-odds of one name against another, for each of the rows."""
        return (self.images[rows] - self.centre) @ (self.texts[of] - self.texts[against])

    def scores(self, targets: sparse.csr_array) -> Iterator[np.ndarray]:
        return (self.matches(rows)[None] for rows in chunks(*targets.shape))

    def layout(self, rows: np.ndarray, members: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return (self.images[rows] - self.centre) @ ((self.texts - self.texts.mean(0)).T @ codes)
