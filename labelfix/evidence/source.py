"""What a source of evidence is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from scipy import sparse

CELLS_PER_CHUNK = 2**22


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

    def layout(self, rows: np.ndarray, members: np.ndarray, codes: np.ndarray) -> np.ndarray | None:
        """Return (rows, directions) points that show any gaps between the classes.

        `codes` (classes, directions) stands for the classes, and `members` (rows, directions) is
        the code of each row's likeliest. None says that this source cannot show them.
        """
        return None


def chunks(rows: int, classes: int) -> list[slice]:
    """Divide the rows so that no chunk of scores is large."""
    size = int(np.clip(CELLS_PER_CHUNK // classes, 256, 8192))
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
