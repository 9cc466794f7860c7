"""How much a set of predicted classes overlaps in feature space, measured without the labels.

Labels alone cannot tell classes that overlap from people who err on hard images. The features can:
between classes that are really apart lies a gap.
"""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from labelfix.verdicts.labels import one_hot
from labelfix.verdicts.study import Study

RIVALS = 6
"""The classes among which a row may move."""
STEPS = 6
RIDGE = 10.0
SHRINKAGE = 0.1
MOST_DIRECTIONS = 128
ROWS, ROWS_PER_CLASS, MOST_ROWS = 20_000, 40, 100_000


def overlap(study: Study, candidates: np.ndarray, logits: np.ndarray, sizes: np.ndarray) -> float:
    """Return the share of rows that leave their likeliest class when a mixture settles on them.

    Classes also count by their `sizes` according to the labels, if that gives more: a weak class is
    seldom predicted, and would otherwise hardly count.
    """
    assert study.features
    classes = len(sizes)
    most = min(max(ROWS, ROWS_PER_CLASS * classes), MOST_ROWS)
    rows = study.sample(study.labels.trainable, most)
    rivals = np.take_along_axis(candidates[rows], np.argsort(-logits[rows])[:, :RIVALS], axis=1)
    predicted = rivals[:, 0]
    points = _project(study.features.vectors[rows] - study.centre, one_hot(predicted, classes))
    stays = _settle(points, rivals, classes)[:, 0]
    counts = np.maximum(np.bincount(predicted, minlength=classes), 1)
    by_class = np.bincount(predicted, stays, classes) / counts
    return float(1 - min(stays.mean(), np.average(by_class, weights=sizes)))


def _project(points: np.ndarray, members: sparse.csr_array) -> np.ndarray:
    """Return the points along the directions that part the (rows, classes) members.

    This is ridge regression. Left out of its own fit, a row cannot be pulled towards its class.
    """
    length = np.sqrt(np.einsum("ij,ij->", points, points, dtype=float) / len(points))
    points = points / np.float32(length + 1e-30)
    inverse = np.linalg.inv(points.T @ points + RIDGE * np.eye(points.shape[1], dtype=np.float32))
    whitened = points @ inverse
    leverage = np.einsum("ij,ij->i", whitened, points)[:, None]
    if members.shape[1] > MOST_DIRECTIONS:
        strongest = np.linalg.svd(members.T @ whitened, full_matrices=False)[0]
        targets = members @ strongest[:, :MOST_DIRECTIONS]
    else:
        targets = members.toarray()
    targets -= targets.mean(axis=0)
    return (whitened @ (points.T @ targets) - leverage * targets) / (1 - leverage)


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
