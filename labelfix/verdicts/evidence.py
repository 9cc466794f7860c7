"""What a method hands to the deciding step."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

MOST_CANDIDATES = 16
"""Classes kept for each row. A million rows by a thousand classes would be 4 GB."""


@dataclass(frozen=True)
class Evidence:
    """Each row's likeliest classes, scored without the help of the row's own label."""

    candidates: np.ndarray
    """(rows, k) class indices. The given label is always among them."""
    scores: np.ndarray
    """(kinds, rows, k). Higher is likelier; the deciding step fits each kind's weight."""
    worth: tuple[float, ...]
    """The weight that each kind usually deserves, for when the labels cannot be asked."""
    stands_for: int
    """How many classes the last candidate stands for: itself and all that were left out."""

    @classmethod
    def from_scores(
        cls, chunks: Iterable[np.ndarray], given: np.ndarray, worth: tuple[float, ...] | None = None
    ) -> "Evidence":
        """Collect consecutive chunks of (rows, classes) or (kinds, rows, classes) scores.

        Logits or log-probabilities suit. The first kind picks the candidates.
        """
        candidates, scores, start = [], [], 0
        for chunk in chunks:
            chunk = np.asarray(chunk, np.float32).reshape(-1, *chunk.shape[-2:])
            _, rows, classes = chunk.shape
            if classes <= MOST_CANDIDATES:
                best = np.broadcast_to(np.arange(classes), (rows, classes))
            else:
                ranking, own = -chunk[0], given[start : start + rows]
                ranking[own >= 0, own[own >= 0]] = -np.inf
                last, middling = MOST_CANDIDATES - 1, (MOST_CANDIDATES + classes) // 2
                order = np.argpartition(ranking, [last, middling], axis=1)
                best = order[:, [*range(last), middling]]
            candidates.append(best.astype(np.int32))
            scores.append(np.take_along_axis(chunk, best[None], axis=2))
            start += rows
        stands_for = max(1, classes - MOST_CANDIDATES + 1)
        return cls(
            np.concatenate(candidates),
            np.concatenate(scores, axis=1),
            worth or (1.0,) * len(chunk),
            stands_for,
        )
