"""What each kind of score is worth before any fit: its usual worth, as far as it is trusted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from labelfix import tuning
from labelfix.evidence.source import Source
from labelfix.inference.candidates import Candidates


@dataclass(frozen=True)
class Weighing:
    usual: np.ndarray
    """(fitted kinds,): the weights for when the labels cannot be asked."""
    blend: np.ndarray
    """(fitted kinds, kinds): each fitted kind, with the sources of fixed share mixed in."""
    owners: np.ndarray
    """(kinds,): the source of each kind."""
    informative: float
    """The probability that any source knows more of the labels than luck would."""
    witnesses: dict[int, float]
    """The trust, from 0 to 1, in each kind of fixed share."""

    def blended(self, scores: np.ndarray) -> np.ndarray:
        if len(self.blend) == len(scores):
            return scores
        return np.tensordot(self.blend.astype(np.float32), scores, 1)

    def by_source(self, weights: np.ndarray) -> np.ndarray:
        """Return each source's share of the (fitted kinds,) weights."""
        totals = np.bincount(self.owners, (weights + 1e-9) @ self.blend)
        return totals / totals.sum()


def weigh(sources: Sequence[Source], rows: Candidates, scores: np.ndarray) -> Weighing:
    """Trust each kind by how far past chance it agrees with the labels, beside the best one."""
    owners = np.repeat(np.arange(len(sources)), [len(source.worth) for source in sources])
    kappas, errors = np.array([_agreement(rows, kind) for kind in scores]).T
    agreement = np.maximum(kappas - tuning.LUCK * errors, 0)
    informative = float(ndtr((kappas / errors).max() - tuning.LUCK))
    relative = (agreement + 1e-6) / (agreement.max() + 1e-6)
    # A source that learns will improve with its targets, so half the best agreement is enough.
    learns = [sources[owner].learns for owner in owners.tolist()]
    trust = np.where(learns, np.minimum(2 * relative, 1), relative**tuning.TRUST_POWER)
    shares = np.array([sources[owner].share for owner in owners.tolist()])
    fitted, earned = shares == 0, trust * (agreement > 0)
    witnesses = {kind: float(earned[kind]) for kind in np.flatnonzero(~fitted).tolist()}
    shares *= earned
    blend = (1 - shares.sum()) * np.eye(len(owners))[fitted] + shares
    worth = np.concatenate([source.worth for source in sources])
    return Weighing((worth * trust)[fitted], blend, owners, informative, witnesses)


def _agreement(rows: Candidates, scores: np.ndarray) -> tuple[float, float]:
    """Return Cohen's kappa with the labels, and its standard error under pure chance."""
    predicted, count = rows.best(scores), len(rows.label)
    sizes = [np.bincount(some, minlength=rows.classes) / count for some in (predicted, rows.label)]
    chance = float(sizes[0] @ sizes[1])
    error = np.sqrt(chance * (1 - chance) / count) + 1e-9
    room = 1 - chance + 1e-9
    return float(np.mean(predicted == rows.label) - chance) / room, float(error / room)
