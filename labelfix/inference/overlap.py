"""How much the predicted classes overlap, measured without the labels.

Labels alone cannot tell classes that overlap from people who err on hard images. The features can:
between classes that are really apart lies a gap.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import softmax

from labelfix import tuning
from labelfix.evidence.source import Source
from labelfix.inference.candidates import Candidates

RIVALS = 6
"""The classes among which a row may move."""
STEPS = 6
SHRINKAGE = 0.1
MOST_DIRECTIONS = 128


def measure_overlap(
    sources: Sequence[Source],
    weights: np.ndarray,
    numbers: np.ndarray,
    rows: Candidates,
    logits: np.ndarray,
) -> float | None:
    """Return the share of rows that leave their likeliest class when a mixture settles on them.

    `weights` is (sources,), and `numbers` says which rows of the dataset `rows` are. The answer is
    None where no source can show a gap.
    """
    classes, count = rows.classes, len(numbers)
    rivals = np.take_along_axis(rows.indices, np.argsort(-logits, axis=0)[:RIVALS], axis=0).T
    predicted, codes = rivals[:, 0], _codes(classes)
    layouts = [source.layout(numbers, codes[predicted], codes) for source in sources]
    parts = [
        np.float32((weight + 1e-6) / (points.std() + 1e-9)) * points
        for weight, points in zip(weights, layouts, strict=True)
        if points is not None
    ]
    if not parts:
        return None
    stays = _settle(np.sum(parts, axis=0), rivals, classes)[:, 0]
    # A weak class is seldom predicted and would hardly count, so classes also count by label.
    sizes = np.bincount(rows.label, minlength=classes)
    counts = np.maximum(np.bincount(predicted, minlength=classes), 1)
    by_class = np.bincount(predicted, stays, classes) / counts
    overlap = float(1 - min(stays.mean(), np.average(by_class, weights=sizes)))
    overlap += np.sqrt(max(overlap, 0) / count) + 1 / count
    # Even in pure noise a mixture finds borders that hold most rows, so the measure saturates.
    guessing = 1 - sizes.max() / count + 1e-9
    return float(overlap * (1 + (overlap / (tuning.BLUR * guessing)) ** 4))


def _codes(classes: int) -> np.ndarray:
    """Return (classes, directions): an axis for each class, or a fixed projection of many."""
    if classes <= MOST_DIRECTIONS:
        return np.eye(classes, dtype=np.float32)
    return np.random.default_rng(0).standard_normal((classes, MOST_DIRECTIONS), np.float32)


def _settle(points: np.ndarray, rivals: np.ndarray, classes: int) -> np.ndarray:
    """Fit Gaussians of one shape by EM, from each row's first rival. Return its share of each."""
    (rows, directions), k = points.shape, rivals.shape[1]
    moments = points.T.astype(float) @ points
    shares = np.tile(np.eye(1, k, dtype=np.float32), (rows, 1))
    for _ in range(STEPS):
        layout = (shares.ravel(), rivals.ravel(), np.arange(0, rows * k + 1, k))
        members = sparse.csr_array(layout, (rows, classes))
        sizes = members.sum(axis=0, dtype=float) + 1e-6
        means = members.T @ points / sizes[:, None]
        spread = (moments - (means.T * sizes) @ means) / rows
        floor = SHRINKAGE * np.trace(spread) + 1e-4 * np.trace(moments) / rows + 1e-12
        spread += floor / directions * np.eye(directions)
        sphering = np.linalg.cholesky(np.linalg.inv(spread)).astype(np.float32)
        places, centres = points @ sphering, means.astype(np.float32) @ sphering
        squares = np.stack([np.square(places - centres[c]).sum(axis=1) for c in rivals.T], axis=1)
        # A row's own pull on a small class's mean would hold it there.
        squares /= np.maximum(1 - shares / sizes[rivals], 0.5) ** 2
        shares = softmax(np.log(sizes)[rivals] - squares / 2, axis=1).astype(np.float32)
    return shares
