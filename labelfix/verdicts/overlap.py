"""How much a set of predicted classes overlaps in feature space, measured without the labels.

Labels alone cannot tell classes that overlap from people who err on hard images. The features can:
between classes that are really apart lies a gap.
"""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from labelfix.verdicts.study import Study

VOTE_STEPS = 8
MIXTURE_STEPS = 10
MOST_MIXTURE_ROWS = 20_000
MOST_MIXTURE_CLASSES = 256
"""With more, the sample has too few rows in each class, and the vote's drift is the larger."""
RIDGE = 3.0


def one_hot(predicted: np.ndarray, classes: int) -> sparse.csr_array:
    rows = len(predicted)
    values = (predicted >= 0).astype(np.float32)
    return sparse.csr_array(
        (values, np.maximum(predicted, 0), np.arange(rows + 1)), (rows, classes)
    )


def overlap(study: Study, predicted: np.ndarray, sizes: np.ndarray) -> float:
    """Return the share of rows that do not stay in their class, by the stricter of two tests.

    Classes also count by their `sizes` according to the labels, if that gives more: a weak class is
    seldom predicted, and would otherwise hardly count.
    """
    rows = study.labels.trainable
    tests = [(predicted[rows], _settle(study, predicted)[rows] == predicted[rows])]
    if len(sizes) <= MOST_MIXTURE_CLASSES:
        some = study.sample(rows, MOST_MIXTURE_ROWS)
        tests.append((predicted[some], _mixture_shares(study, some, predicted[some])))
    staying = []
    for classes, stays in tests:
        counts = np.maximum(np.bincount(classes, minlength=len(sizes)), 1)
        by_class = np.bincount(classes, stays, len(sizes)) / counts
        staying += [stays.mean(), np.average(by_class, weights=sizes)]
    return float(1 - min(staying))


def drift(study: Study, predicted: np.ndarray) -> float:
    """Return the share of rows that their neighbours' votes move to another class."""
    return float((_settle(study, predicted) != predicted)[study.labels.trainable].mean())


def _settle(study: Study, predicted: np.ndarray) -> np.ndarray:
    """Let each row take its neighbours' class, again and again."""
    current = predicted
    for _ in range(VOTE_STEPS):
        votes = study.graph @ one_hot(current, len(study.labels.classes))
        voters = np.repeat(np.arange(len(current)), np.diff(votes.indptr))
        most = np.zeros(len(current), np.float32)
        np.maximum.at(most, voters, votes.data)
        won = votes.data == most[voters]
        current = current.copy()
        current[voters[won]] = votes.indices[won]
    return current


def _mixture_shares(study: Study, rows: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Let a Gaussian mixture settle along the directions that part the classes.

    In few dimensions any smooth border survives a vote, gap or no gap. It does not survive this.
    Returns the share of each row that stays in its predicted class.
    """
    assert study.features
    classes = len(study.labels.classes)
    points = study.features.vectors[rows] - study.centre
    points /= np.sqrt(np.square(points, dtype=float).sum() / len(rows)) + 1e-30
    start = one_hot(predicted, classes).toarray()
    targets = start - start.mean(axis=0)
    scatter = points.T @ points + RIDGE * np.eye(points.shape[1], dtype=np.float32)
    whitened = points @ np.linalg.inv(scatter)
    leverage = np.einsum("ij,ij->i", whitened, points)[:, None]
    # Left out of its own projection, a row cannot be pulled towards its class.
    projected = (whitened @ (points.T @ targets) - leverage * targets) / (1 - leverage)
    moments, shares = projected.T.astype(float) @ projected, start
    for _ in range(MIXTURE_STEPS):
        sizes = shares.sum(axis=0, dtype=float) + 1e-6
        means = shares.T @ projected / sizes[:, None]
        spread = (moments - (means.T * sizes) @ means) / len(rows)
        spread += (1e-4 * np.trace(spread) / classes + 1e-12) * np.eye(classes)
        slopes = np.linalg.solve(spread, means.T)
        offsets = np.log(sizes) - np.einsum("ij,ji->i", means, slopes) / 2
        logits = projected @ slopes.astype(np.float32) + offsets.astype(np.float32)
        shares = softmax(np.maximum(logits - logits.max(axis=1, keepdims=True), -40), axis=1)
    return (shares * start).sum(axis=1)
