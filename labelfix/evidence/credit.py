"""How far a trained method may count beside the frozen sources.

The likelihood rewards whatever errs as the labellers do. The frozen sources shed that habit round
by round and a trained network cannot, so it would win weight by its errors alone. The contest is
fair only at the start, when all have learnt from the given labels.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from labelfix import tuning
from labelfix.evidence.labels import Labels, one_hot
from labelfix.evidence.source import Source

LEAST_CREDIT = 0.05
"""Below it a method is left out, and the verdicts are exactly those of the frozen sources."""


class Credited(Source):
    """A `method`'s scores, diluted with the first frozen source's as far as it lacks credit.

    Whatever weight is then fitted, the method's own share of the evidence is at most `credit`:
    the probability that it predicts more labels than any frozen source does, by more than luck.
    """

    learns = True

    def __init__(self, method: Source, frozen: Sequence[Source], labels: Labels) -> None:
        self.method, self.filler, self.name = method, frozen[0], method.name
        (own,), self.spread = _first_round(method, labels)
        rivals, spreads = zip(*(_first_round(source, labels) for source in frozen), strict=True)
        self.filler_spread = spreads[0]
        best = max(np.concatenate(rivals), key=np.count_nonzero)
        # McNemar's statistic, on the rows where just one of the two finds the label.
        wins, losses = np.count_nonzero(own & ~best), np.count_nonzero(best & ~own)
        self.credit = float(ndtr((wins - losses) / np.sqrt(wins + losses + 1) - tuning.LUCK))

    def scores(self, targets: sparse.csr_array) -> Iterator[np.ndarray]:
        share, rest = self.credit / self.spread, (1 - self.credit) / self.filler_spread
        for own, filler in zip(
            self.method.scores(targets), self.filler.scores(targets), strict=True
        ):
            yield share * own + rest * filler[:1]

    def layout(self, rows: np.ndarray, members: np.ndarray, codes: np.ndarray) -> np.ndarray | None:
        return self.filler.layout(rows, members, codes)


def _first_round(source: Source, labels: Labels) -> tuple[np.ndarray, float]:
    """Return where (kinds, training rows) the label scores best, and the first kind's spread."""
    targets = one_hot(np.where(labels.trainable, labels.given, -1), len(labels.classes))
    best, variances = zip(
        *((scores.argmax(axis=2), scores[0].var(axis=1)) for scores in source.scores(targets)),
        strict=True,
    )
    found = (np.hstack(best) == labels.given)[:, labels.trainable]
    return found, float(np.sqrt(np.concatenate(variances).mean())) + 1e-6
