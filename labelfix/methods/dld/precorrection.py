"""Label pre-correction: section 4.4 of Directional Label Diffusion (Hou et al., CVPR 2025)."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from labelfix.evidence.labels import Labels
from labelfix.features.neighbours import Neighbours
from labelfix.inference.top_classes import TopClasses, normalised

PARTITIONS = ("clean", "noisy", "hard")
CLEAN, NOISY, HARD = range(3)
OUTSIDE = -1
"""The partition of a row that has no label or no features."""
SMALLEST_DISTANCE = 1e-6
"""δ"""
SMOOTHING = 0.01
"""Added to each class's share of a vote before a logarithm: half of one neighbour in fifty."""
DROPPED_FEATURES = 0.3
"""In a second view made in feature space. At 0.5 its vote loses a point of accuracy."""
CELLS_PER_CHUNK = 2**22
PERTURBED_ROWS_PER_CHUNK = 4096


@dataclass(frozen=True)
class Votes:
    """The neighbours of every row in both views, and the labels that they vote with."""

    weak: Neighbours
    strong: Neighbours
    labels: Labels

    def chunks(
        self, rows: slice = slice(None)
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield classes, p_w and p_s for consecutive `rows`, each (some rows, columns).

        A row has columns only for the classes that its neighbours name, which are 2K at most.
        """
        given, k = self.labels.given, self.weak.rows.shape[1]
        size = max(1, CELLS_PER_CHUNK // max(len(self.labels.classes), 2 * k))
        first, stop, _ = rows.indices(len(given))
        for start in range(first, stop, size):
            some = slice(start, min(start + size, stop))
            voters = np.hstack([self.weak.rows[some], self.strong.rows[some]])
            classes, columns = _distinct(np.maximum(given[voters], 0))
            classes = classes[:, : len(self.labels.classes)]
            yield (
                classes,
                vote(columns[:, :k], self.weak.distances[some], classes.shape[1]),
                vote(columns[:, k:], self.strong.distances[some], classes.shape[1]),
            )

    def logits(self, rows: slice) -> np.ndarray:
        """Return (rows, classes): the log of the two views' mean vote."""
        means = [
            _totals(classes, (weak + strong) / 2, len(self.labels.classes)).astype(np.float32)
            for classes, weak, strong in self.chunks(rows)
        ]
        return np.log(np.concatenate(means) + SMOOTHING)


@dataclass(frozen=True)
class Targets:
    """What the diffusion model learns from."""

    partition: np.ndarray
    """(rows,) indices into PARTITIONS, or OUTSIDE."""
    label: TopClasses
    """y0"""
    noise_label: TopClasses
    """y_n"""
    vote: np.ndarray
    """(rows,): the argmax of p_ws, or -1."""

    def hard_share(self, among: np.ndarray) -> float:
        """Return γ, over the rows that the mask `among` marks."""
        return float(np.mean(self.partition[among] == HARD))


def perturbed(vectors: np.ndarray, seed: int) -> np.ndarray:
    """Stand in for a strong view: dropout, about the mean of the (rows, dimensions) features."""
    centre = vectors.mean(axis=0, dtype=float).astype(np.float32)
    random, largest = np.random.default_rng(seed), np.finfo(vectors.dtype).max
    view = np.empty(vectors.shape, vectors.dtype)
    for start in range(0, len(vectors), PERTURBED_ROWS_PER_CHUNK):
        some = slice(start, start + PERTURBED_ROWS_PER_CHUNK)
        offsets = vectors[some] - centre
        draws = random.integers(256, size=offsets.shape, dtype=np.uint8)
        offsets *= draws >= round(256 * DROPPED_FEATURES)
        view[some] = (centre + offsets / (1 - DROPPED_FEATURES)).clip(-largest, largest)
    return view


def vote(labels: np.ndarray, distances: np.ndarray, classes: int) -> np.ndarray:
    """Return (rows, classes) shares, from the (rows, K) labels and distances of the neighbours.

    A neighbour weighs 1 / (distance + δ), so the infinite distance of a missing one weighs nothing.
    """
    weights = 1 / (distances.astype(float) + SMALLEST_DISTANCE)
    return normalised(_totals(labels, weights, classes))


def _totals(columns: np.ndarray, weights: np.ndarray, width: int) -> np.ndarray:
    """Add each row's `weights` into its `columns` of a (rows, width) array."""
    cells = np.arange(len(columns))[:, None] * width + columns
    return np.bincount(cells.ravel(), weights.ravel(), len(columns) * width).reshape(-1, width)


def _distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As np.unique with its inverse, for each row. Zeros pad the distinct values."""
    order = values.argsort(axis=1)
    ordered = np.take_along_axis(values, order, 1)
    places = (np.diff(ordered, prepend=ordered[:, :1]) != 0).cumsum(axis=1)
    distinct, inverse = np.zeros_like(values), np.empty_like(places)
    np.put_along_axis(distinct, places, ordered, 1)
    np.put_along_axis(inverse, order, places, 1)
    return distinct, inverse


def divergence(weak: np.ndarray, strong: np.ndarray, classes: int) -> np.ndarray:
    """Return each row's KL(p_w ‖ p_s), smoothed because votes hold exact zeros.

    Those of the `classes` that neither vote names add nothing, and need no column.
    """
    p, q = weak + SMOOTHING, strong + SMOOTHING
    return (p * np.log(p / q)).sum(axis=1) / (1 + SMOOTHING * classes)


def find_hard(divergences: np.ndarray, among: np.ndarray, seed: int) -> np.ndarray:
    """Mark the rows of the higher of two Gaussians, fitted to the rows that `among` marks."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    if np.ptp(divergences[among]) < 1e-6:  # the views agree alike everywhere: no second component
        return np.zeros(len(divergences), bool)
    values = (divergences / divergences[among].max())[:, None]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture = GaussianMixture(2, reg_covar=5e-4, random_state=seed).fit(values[among])
    means = mixture.means_[:, 0]
    # The wider Gaussian also wins far below the narrower one, and those rows are not hard.
    return (mixture.predict(values) == means.argmax()) & (values[:, 0] > means.min())


def corrected_label(partition: np.ndarray, given: np.ndarray, consensus: TopClasses) -> TopClasses:
    """Eq. 14: y0 is the given label (clean), the argmax of p_ws (noisy) or p_ws itself (hard)."""
    sure = np.select([partition == CLEAN, partition == NOISY], [given, consensus.best], -1)
    width = consensus.classes.shape[1]
    return TopClasses.one_hot(sure, width).with_rows(partition == HARD, consensus)


def noise_label(partition: np.ndarray, given: np.ndarray, difference: TopClasses) -> TopClasses:
    """Eq. 15: y_n is zero (clean), the given label (noisy) or |p_w − p_s|, normalised (hard)."""
    wrong = np.where(partition == NOISY, given, -1)
    width = difference.classes.shape[1]
    return TopClasses.one_hot(wrong, width).with_rows(partition == HARD, difference)


def precorrect(votes: Votes, posterior: TopClasses | None, seed: int) -> Targets:
    """Split the rows into the three sets and give each its y0 and y_n.

    A `posterior` takes the place of p_ws. The hard set comes from the two votes either way.
    """
    labels = votes.labels
    divergences, means, differences = [], [], []
    for classes, weak, strong in votes.chunks():
        divergences.append(divergence(weak, strong, len(labels.classes)))
        means.append(TopClasses.of((weak + strong) / 2, classes))
        differences.append(TopClasses.of(np.abs(weak - strong), classes))
    mean = TopClasses.joined(means)
    consensus = posterior or mean
    partition = np.select(
        [
            (labels.given < 0) | ~labels.readable,
            labels.decided | labels.too_small[labels.given] | (consensus.best < 0),
            find_hard(np.concatenate(divergences), labels.trainable, seed),
            consensus.best == labels.given,
        ],
        [OUTSIDE, CLEAN, HARD, CLEAN],
        NOISY,
    ).astype(np.int8)
    return Targets(
        partition,
        corrected_label(partition, labels.given, consensus),
        noise_label(partition, labels.given, TopClasses.joined(differences)),
        np.where(labels.readable, mean.best, -1),
    )


def uncorrected(labels: Labels) -> Targets:
    """Take every given label as clean: the ablation without pre-correction."""
    nothing = np.full(len(labels.given), -1)
    partition = np.where((labels.given >= 0) & labels.readable, CLEAN, OUTSIDE).astype(np.int8)
    return Targets(
        partition, TopClasses.one_hot(labels.given, 1), TopClasses.one_hot(nothing, 1), nothing
    )
