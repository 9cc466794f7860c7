"""What a source of evidence is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from scipy import sparse

CELLS_PER_CHUNK = 2**22
MANY_CLASSES = 400
"""From here on, gathering a few classes' weights for each row beats a product with them all."""
ROWS_PER_GATHER = 16


class Source(ABC):
    """Scores classes, with no memory of a row's own label or of its family's."""

    name: str
    worth: tuple[float, ...] = (1.0,)
    """For each kind of score that it gives: the usual weight, for when labels cannot be asked."""
    learns = False
    """Whether better targets give better scores, so that it pays to ask again."""
    share = 0.0
    """Above zero, the part of the evidence that it keeps if trusted, in place of a fitted weight.

    The likelihood rewards whatever errs as the labellers do. A source that never learns cannot
    shed that habit in later rounds. Its scores must be logits.
    """

    @abstractmethod
    def scores(self, targets: sparse.csr_array) -> Iterator[np.ndarray]:
        """Yield (kinds, rows, classes) for each of `chunks`. Higher is likelier.

        `targets` is (all rows, classes): what each training row is now believed to be.
        """

    def scores_at(self, targets: sparse.csr_array, classes: np.ndarray) -> Iterator[np.ndarray]:
        """As `scores`, but (kinds, rows, k) for each row's own (all rows, k) `classes`."""
        for rows, scores in zip(chunks(*targets.shape), self.scores(targets), strict=True):
            yield np.take_along_axis(scores, classes[None, rows], axis=2)

    def layout(self, rows: np.ndarray, members: np.ndarray, codes: np.ndarray) -> np.ndarray | None:
        """Return (rows, directions) points that show any gaps between the classes.

        `codes` (classes, directions) stands for the classes, and `members` (rows, directions) is
        the code of each row's likeliest. None says that this source cannot show them.
        """
        return None


def chunks(rows: int, classes: int) -> list[slice]:
    """Divide the rows so that no chunk of scores is large."""
    size = int(np.clip(CELLS_PER_CHUNK // classes, 256, 2048))
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def entries(matrix: sparse.csr_array, classes: np.ndarray | None) -> np.ndarray:
    """Return a sparse (rows, classes) matrix whole, or at each row's (rows, k) `classes`."""
    if classes is None:
        return np.asarray(matrix.toarray())
    rows = np.repeat(np.arange(len(classes)), classes.shape[1])
    return np.asarray(matrix[rows, classes.ravel()]).reshape(classes.shape)


def products(points: np.ndarray, weights: np.ndarray, classes: np.ndarray | None) -> np.ndarray:
    """Multiply by (classes, dimensions) `weights`: by all, or by each row's (rows, k) `classes`."""
    if classes is None:
        return points @ weights.T
    found = np.empty(classes.shape, np.float32)
    for start in range(0, len(points), ROWS_PER_GATHER):
        some = slice(start, start + ROWS_PER_GATHER)
        found[some] = (weights[classes[some]] @ points[some, :, None])[..., 0]
    return found
