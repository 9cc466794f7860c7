"""New images that are unlike everything in the baseline.

A batch of strangers is no outlier to the run, since they are each other's neighbours.
"""

import numpy as np
from scipy import ndimage

from labelfix.evidence.labels import sample
from labelfix.features.neighbours import nearest
from labelfix.gate.history import History
from labelfix.gate.new_rows import p_value
from labelfix.issues.prepared import PreparedDataset

NEIGHBOURS, MOST_OLD, MOST_MEASURED = 3, 20_000, 3000
FAR = 2.5
"""In robust deviations of the old rows' own distances."""
MARGIN = 1.5
"""On the share of old rows that are as far, which is itself an estimate."""
LEAST_RATE, SIGNIFICANCE, FEWEST = 0.01, 1e-4, 5


def find_strange_batch(
    prepared: PreparedDataset, history: History, scope: np.ndarray
) -> np.ndarray:
    """Mark the far rows in `scope`, of each class that has more of them than chance explains."""
    labels, marked = prepared.labels, np.zeros(len(scope), bool)
    known = labels.readable & (labels.given >= 0) & history.of_old_class
    new = np.flatnonzero(known & scope & history.placed & ~labels.decided)
    old = np.flatnonzero(known & ~history.placed)
    old = old[np.unique(labels.families[old], return_index=True)[1]]
    if not prepared.features or len(new) < FEWEST or len(old) < 10 * NEIGHBOURS:
        return marked
    old = sample(np.isin(np.arange(len(scope)), old), MOST_OLD, 0)
    measured = old[:: 1 + len(old) // MOST_MEASURED]
    # Measured from the old rows' centre, which a large batch would pull towards itself.
    vectors = prepared.features.vectors
    centre = vectors[old].mean(axis=0, dtype=np.float32)
    base, queries = (vectors[rows] - centre for rows in (old, np.r_[measured, new]))
    everyone = np.ones(len(old), bool)
    found = nearest(base, NEIGHBOURS + 1, among=everyone, queries=queries, device=prepared.device)
    usual = found.distances[: len(measured), 1:].mean(axis=1)  # the first is the row itself
    distances = found.distances[len(measured) :, :-1].mean(axis=1)

    norms = np.full(len(labels.classes), np.median(usual))
    classes = np.flatnonzero(np.bincount(labels.given[measured]) >= 2 * FEWEST)
    norms[classes] = ndimage.median(usual, labels.given[measured], classes) if len(classes) else []
    usual, distances = usual - norms[labels.given[measured]], distances - norms[labels.given[new]]
    bar = FAR * 1.4826 * np.median(np.abs(usual))
    rate, far = (
        min(MARGIN * float((usual > bar).sum() + 3) / len(usual) + LEAST_RATE, 0.5),
        distances > bar,
    )
    for batch in [
        np.ones(len(new), bool),
        *(labels.given[new] == c for c in set(labels.given[new[far]])),
    ]:
        count = int(far[batch].sum())
        if count >= FEWEST and p_value(count, int(batch.sum()), rate) < SIGNIFICANCE:
            marked[new[far & batch]] = True
    return marked
