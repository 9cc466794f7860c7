"""The sources' scores, kept for each row's likeliest classes only.

From here on arrays are (k, rows), a row's candidates down a column: that is the fast way to sum.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from labelfix.evidence.source import Source, chunks

MOST_CANDIDATES = 16
"""Classes kept for each row. A million rows by a thousand classes would be 4 GB."""
NEGLIGIBLE = 0.005


@dataclass(frozen=True)
class Candidates:
    """Some rows, each with its label and the classes that it may truly have."""

    classes: int
    indices: np.ndarray
    """(k, rows), or (k, 1) where every row has them all, which spares most of the indexing."""
    label: np.ndarray
    """(rows,), or -1."""

    @property
    def stands_for(self) -> int:
        """How many classes the last candidate stands for: itself and all that were left out."""
        return self.classes - len(self.indices) + 1

    @cached_property
    def own(self) -> np.ndarray:
        return self.indices == self.label

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct (true class, label) pairs as numbers, and (k, rows) positions among them."""
        numbers = self.indices * self.classes + np.maximum(self.label, 0)
        if self.stands_for == 1:
            return np.arange(self.classes**2), numbers
        distinct, positions = np.unique(numbers, return_inverse=True)
        return distinct, positions.reshape(numbers.shape)

    def take(self, rows: np.ndarray | slice) -> "Candidates":
        indices = self.indices if self.stands_for == 1 else self.indices[:, rows]
        return Candidates(self.classes, indices.astype(np.intp, order="C"), self.label[rows])

    def softmax(self, logits: np.ndarray) -> np.ndarray:
        odds = np.exp(np.maximum(logits - logits.max(axis=0), -60))
        odds[-1] *= self.stands_for
        return odds / odds.sum(axis=0)

    def singly(self, probabilities: np.ndarray) -> np.ndarray:
        """Leave the last candidate only its own part of the classes that it stands for."""
        if self.stands_for == 1:
            return probabilities
        return np.vstack([probabilities[:-1], probabilities[-1] / self.stands_for])

    def best(self, values: np.ndarray) -> np.ndarray:
        """Return each row's class of the highest value."""
        return np.take_along_axis(self.indices, values.argmax(axis=0)[None], axis=0)[0]

    def uncertainty(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the chance that each row's likeliest class is not the true one."""
        return 1 - self.singly(probabilities).max(axis=0)

    def by_class(self, values: np.ndarray) -> np.ndarray:
        if self.stands_for == 1:
            return values.sum(axis=1, dtype=float)
        return np.bincount(self.indices.ravel(), values.ravel(), self.classes)

    def by_pair(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.pairs[1].ravel(), values.ravel(), len(self.pairs[0]))


def choose_candidates(
    sources: Sequence[Source], targets: sparse.csr_array, required: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return (k, rows) classes, and how many classes outrank each row's label.

    `required` is (n, rows) classes that must be kept, or -1. The first is the label.
    """
    sources = [source for source in sources if not source.share]  # their trust is not yet known
    classes, worth = targets.shape[1], np.concatenate([source.worth for source in sources])
    kept, ranks = [], []
    for rows, scores in _joined([source.scores(targets) for source in sources], targets):
        spread = scores.std(axis=2).mean(axis=1) + 1e-9
        ranking = -np.tensordot((worth / spread).astype(np.float32), scores, 1)
        places = np.arange(len(ranking))
        ranks.append((ranking < ranking[places, required[0, rows], None]).sum(axis=1))
        if classes > MOST_CANDIDATES:
            for some in required[:, rows]:
                ranking[places[some >= 0], some[some >= 0]] = -np.inf
            last, middling = MOST_CANDIDATES - 1, (MOST_CANDIDATES + classes) // 2
            order = np.argpartition(ranking, [last, middling], axis=1)
            kept.append(order[:, [*range(last), middling]].T.astype(np.int32))
    return np.hstack(kept or [np.arange(classes)[:, None]]), np.concatenate(ranks)


def gather_scores(
    sources: Sequence[Source], targets: sparse.csr_array, candidates: Candidates
) -> tuple[np.ndarray, np.ndarray]:
    """Return (kinds, k, rows), centred and standardised, and the (kinds,) deviations."""
    kinds = sum(len(source.worth) for source in sources)
    kept = np.empty((kinds, *candidates.own.shape), np.float32)
    classes = np.broadcast_to(candidates.indices, candidates.own.shape).T
    streams = [source.scores_at(targets, classes) for source in sources]
    for rows, scores in _joined(streams, targets):
        kept[:, :, rows] = scores.transpose(0, 2, 1)
    kept -= kept.mean(axis=1, keepdims=True)
    spreads = np.array([kind.std() + 1e-6 for kind in kept], np.float32)
    kept /= spreads[:, None, None]
    return kept, spreads


def as_targets(candidates: Candidates, posterior: np.ndarray, rows: np.ndarray) -> sparse.csr_array:
    """Return the (k, rows) posterior as (rows, classes), with zeros outside the mask `rows`."""
    places, columns = np.nonzero((posterior > NEGLIGIBLE) & rows)
    classes = np.broadcast_to(candidates.indices, posterior.shape)[places, columns]
    content = (posterior[places, columns], (columns, classes))
    return sparse.csr_array(content, (len(rows), candidates.classes))


def _joined(
    streams: Sequence[Iterator[np.ndarray]], targets: sparse.csr_array
) -> Iterator[tuple[slice, np.ndarray]]:
    for rows, *parts in zip(chunks(*targets.shape), *streams, strict=True):
        yield rows, np.concatenate(parts, dtype=np.float32)
