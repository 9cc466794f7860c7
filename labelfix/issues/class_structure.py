"""Two classes that are one, and one class that is two."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist

from labelfix.evidence.labels import one_hot, sample
from labelfix.issues.prepared import PreparedDataset

FEWEST_ROWS = 10
MIXED = 0.8
"""One class: each half has the other among its neighbours this much of what chance would give."""
LEAST_PART = 0.2
APART, LEAST_GAP = 0.85, 5.0
"""Two things: this far apart, as a share of the distance between two classes, and in their own
standard deviations. The varieties within an everyday class stay under one or the other."""
ROWS_PER_CLASS, MOST_CLASSES = 400, 1000
MOST_ADVICE, EXAMPLES = 10, 6


def advise_on_classes(prepared: PreparedDataset, kept: np.ndarray) -> dict[str, list[Any]]:
    """Return the summary's `class_advice`. `kept` masks the rows whose label looks right."""
    labels, points = prepared.labels, prepared.space.embedding
    usable = labels.trainable & (labels.families == np.arange(len(kept)))
    sizes = np.bincount(labels.given[usable & kept], minlength=len(labels.classes))
    largest = [c for c in np.argsort(-sizes, kind="stable")[:MOST_CLASSES].tolist() if sizes[c]]
    members = {c: sample(usable & kept & (labels.given == c), ROWS_PER_CLASS, 0) for c in largest}
    if len(members) < 2:
        return {"merge": [], "split": []}
    usual = float(np.median(pdist([points[r].mean(axis=0, dtype="f") for r in members.values()])))
    parts = {c: found for c, rows in members.items() if (found := _halves(points, rows, usual))}
    if 2 * len(parts) > len(members):  # such as two cameras, which no class is to blame for
        parts = {}
    merges = [
        [labels.classes[c] for c in pair]
        for pair in _mixed_pairs(prepared)[:MOST_ADVICE]
        # Two different things that are half swapped are as mixed, but fall into two clusters.
        if not _halves(points, sample(usable & np.isin(labels.given, pair), 800, 0), usual)
    ]
    splits = [
        {"name": labels.classes[c], "examples": [half[:EXAMPLES].tolist() for half in halves]}
        for c, halves in parts.items()
    ]
    return {"merge": merges, "split": splits[:MOST_ADVICE]}


def _mixed_pairs(prepared: PreparedDataset) -> list[tuple[int, int]]:
    """Return the pairs whose labels say nothing of an image, but that others are told from."""
    labels = prepared.labels
    members = one_hot(np.where(labels.trainable, labels.given, -1), len(labels.classes))
    sizes, votes = (
        members.sum(axis=0),
        sparse.coo_array(members.T @ (prepared.space.graph @ members)),
    )
    own, one, other = votes.diagonal(), votes.row, votes.col
    both = sizes[one] + sizes[other] + 1e-9
    within = own[one] + votes.data + 1e-9
    mixed = (votes.data / within >= MIXED * sizes[other] / both) & (sizes[one] >= FEWEST_ROWS)
    mixed &= within / (sizes[one] + 1e-9) > (1 + both / sizes.sum()) / 2
    pairs = set(zip(one[mixed].tolist(), other[mixed].tolist(), strict=True))
    return sorted((a, b) for a, b in pairs if a < b and (b, a) in pairs)


def _halves(points: np.ndarray, rows: np.ndarray, usual: float) -> list[np.ndarray]:
    """Return the rows of two clusters, most typical first, or nothing if they are one.

    Half the rows find the clusters and the rest measure them, as any cloud can be cut in two.
    """
    if len(rows) < 4 * FEWEST_ROWS:
        return []
    rows = np.random.default_rng(0).permutation(rows)
    fitted = points[rows[::2]].astype(np.float32)
    middle = fitted.mean(axis=0)
    direction = np.linalg.svd(fitted - middle, full_matrices=False)[2][0]
    for _ in range(10):
        side = (fitted - middle) @ direction > 0
        if side.all() or not side.any():
            return []
        ends = fitted[side].mean(axis=0), fitted[~side].mean(axis=0)
        middle, direction = (ends[0] + ends[1]) / 2, ends[0] - ends[1]
    rows = rows[1::2]
    along = (points[rows] - middle) @ direction / np.linalg.norm(direction)
    one, other = along[along > 0], along[along <= 0]
    if min(len(one), len(other)) < LEAST_PART * len(rows):
        return []
    gap = one.mean() - other.mean()
    if gap < APART * usual or gap < LEAST_GAP * np.sqrt((one.var() + other.var()) / 2):
        return []
    halves = (rows[along > 0], rows[along <= 0])
    return [half[np.argsort(-points[half] @ end)] for half, end in zip(halves, ends, strict=True)]
