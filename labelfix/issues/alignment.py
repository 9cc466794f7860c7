"""Laying one image over another: a coarse search of likely changes, then Lucas-Kanade.

An image spans -1 to 1 on both axes, whatever its shape. A warp is a (3, 3) affine matrix that takes
a point (x, y, 1) of one image to the same place in the other.
"""

from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np
from scipy import fft, ndimage

from labelfix.features.neighbours import unit
from labelfix.features.prefetch import in_threads

SMALL, PATCH, PATCH_REACH = 16, 8, 0.62
"""The search compares the middle of one image, as 8 x 8 points, with places in the other."""
_WAVES = np.isin(np.add.outer(range(PATCH), range(PATCH)), range(1, 7))
"""The cosine waves of a patch that are compared: not its mean, nor its finest."""
USUAL_FINENESS = 0.2
"""Of squared slopes to variance. In a finer pattern, the same error of place costs more fit."""
LEAST_FIT = 0.85
STAGES = ((1, 0.9), (4, 0.0))
"""Steps of refinement, and the fit that a pair then needs to go on. Most stop after the first."""
PAIRS_PER_TASK = 512
MOST_STRETCH = 1.6
RINGS, HARMONICS = 7, 6
MOST_POINTS = 1500

ORIENTATIONS = np.array(
    [
        [[*first, 0], [*second, 0], [0, 0, 1]]
        for x, y in product((1, -1), repeat=2)
        for first, second in [((x, 0), (0, y)), ((0, x), (y, 0))]
    ],
    np.float32,
)
"""The eight mirror images and quarter turns, starting with no change."""


def rings(greys: np.ndarray) -> np.ndarray:
    """Describe (images, 32, 32) so that turning or mirroring about the centre changes nothing.

    That is each ring's spectrum, and how its phases agree with those of the next ring.
    """
    values = (greys.reshape(len(greys), -1) @ _ring_cutter()).reshape(len(greys), RINGS, -1)
    values -= values.mean(axis=(1, 2), keepdims=True)
    values /= values.std(axis=(1, 2), keepdims=True) + 1e-3
    waves = np.fft.rfft(values, axis=2)[:, :, :HARMONICS]
    agreement = (waves[:, 1:, 1:] * waves[:, :-1, 1:].conj()).real
    parts = [
        waves[:, :, 0].real,
        np.abs(waves[:, :, 1:]),
        agreement / np.sqrt(np.abs(agreement) + 1e-6),
    ]
    return np.hstack([part.reshape(len(greys), -1) for part in parts], dtype=np.float32)


def align(
    greys: np.ndarray, pairs: np.ndarray, advance: Callable[[int], None] = lambda pairs: None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the warp from the first of each of (pairs, 2) thumbnails to the second, and its fit.

    The fit is a correlation, with an allowance for fine patterns, or zero where nothing is alike.
    """
    count, both_ways = len(pairs), np.r_[pairs, pairs[:, ::-1]]  # either may be the crop
    fits, places = np.empty(2 * count, np.float32), np.empty(2 * count, np.int16)
    tried = _operators()[0]  # built here, or each thread would build its own
    tasks = _tasks(np.argsort(both_ways[:, 1], kind="stable"))
    for some, found in zip(
        tasks, in_threads(lambda some: _search(greys, both_ways[some]), tasks), strict=True
    ):
        fits[some], places[some] = found
        advance(len(some) // 2)
    chosen = np.arange(count) + count * (fits[count:] > fits[:count])
    spot, orientation = np.divmod(places[chosen], len(ORIENTATIONS))
    warps = tried[spot] @ ORIENTATIONS[orientation].transpose(0, 2, 1)

    def polish(some: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _polish(greys, both_ways[chosen[some]], warps[some])

    correlations = np.zeros(count, np.float32)
    tasks = _tasks(np.flatnonzero(fits[chosen] >= LEAST_FIT))
    for some, found in zip(tasks, in_threads(polish, tasks), strict=True):
        warps[some], correlations[some] = found
    warps[chosen >= count] = np.linalg.inv(warps[chosen >= count])
    stretches = np.linalg.norm(warps[:, :2, :2], axis=1)
    return warps, correlations * (np.abs(np.log(stretches)).max(axis=1) < np.log(MOST_STRETCH))


def _tasks(numbers: np.ndarray) -> list[np.ndarray]:
    return [numbers[at : at + PAIRS_PER_TASK] for at in range(0, len(numbers), PAIRS_PER_TASK)]


def _search(greys: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the best fit of each first image's middle in the second, and its place and turn.

    Cutting the second at every place is most of the work, so pairs should come sorted by it.
    """

    def patches(rows: np.ndarray, cutter: np.ndarray) -> np.ndarray:
        rows, places = np.unique(rows, return_inverse=True)
        images = greys[rows].astype(np.float32)
        small = (images[:, ::2] + images[:, 1::2]).reshape(len(rows), -1)
        waves = ((small[:, ::2] + small[:, 1::2]) @ cutter).reshape(-1, _WAVES.sum())
        return unit(waves).reshape(len(rows), -1, _WAVES.sum())[places]

    _, placed, oriented = _operators()
    fits = patches(pairs[:, 1], placed) @ patches(pairs[:, 0], oriented).transpose(0, 2, 1).copy()
    fits = fits.reshape(len(pairs), -1)
    return fits.max(axis=1), fits.argmax(axis=1)


def _polish(
    greys: np.ndarray, pairs: np.ndarray, warps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    blur = smooth(np.eye(greys.shape[1]), 0.8, axes=(0,))
    inner, outer = (blur @ greys[rows].astype(np.float32) @ blur.T for rows in pairs.T)
    slopes = sum(np.diff(inner, axis=axis).var(axis=(1, 2)) for axis in (1, 2))
    fineness = np.maximum(slopes / (USUAL_FINENESS * inner.var(axis=(1, 2)) + 1e-6), 1)
    fits, going = np.zeros(len(pairs), np.float32), np.arange(len(pairs))
    for steps, least in STAGES:
        warps[going], fit = refine(inner[going], outer[going], warps[going], steps, stride=2)
        fits[going] = 1 - (1 - fit) / fineness[going]
        if not len(going := going[fits[going] >= least]):
            break
    return warps, fits


def refine(
    inner: np.ndarray, outer: np.ndarray, warps: np.ndarray, steps: int, stride: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Return better warps for (pairs, height, width) smooth images, and their correlations.

    This is the inverse compositional method (Baker and Matthews 2004), with a gain and a bias.
    """
    pairs, height, width = inner.shape
    kept = (..., slice(stride // 2, None, stride), slice(stride // 2, None, stride))
    down, across = (slope[kept].reshape(pairs, -1) for slope in np.gradient(inner, axis=(1, 2)))
    points = grid(width, height).reshape(3, height, width)[kept].reshape(3, -1)
    chosen = np.flatnonzero((np.abs(points[:2]) < 0.88).all(axis=0))
    if len(chosen) > MOST_POINTS:  # only edges say where an image lies
        edges = (np.abs(down) + np.abs(across)).sum(axis=0)[chosen]
        chosen = chosen[np.argpartition(-edges, len(chosen) // 3)[: len(chosen) // 3]]
        chosen = np.sort(chosen)[:: 1 + len(chosen) // MOST_POINTS]
    points, values = points[:, chosen], inner[kept].reshape(pairs, -1)[:, chosen]
    slopes = (across[:, None, chosen] * (width / 2), down[:, None, chosen] * (height / 2))
    terms = np.concatenate([slope * points for slope in slopes], axis=1)
    for step in range(steps + 1):
        found, inside = sample(outer, warps @ points)
        ours, theirs = (_centred(v, inside) for v in (values, found))
        spreads = [np.linalg.norm(v, axis=1, keepdims=True) + 1e-6 for v in (ours, theirs)]
        if step < steps:
            used = terms * inside[:, None]
            normal = used @ used.transpose(0, 2, 1)
            normal += (1e-4 * np.trace(normal, axis1=1, axis2=2) + 1e-6)[:, None, None] * np.eye(6)
            misses = theirs * (spreads[0] / spreads[1]) - ours
            change = np.linalg.solve(normal, used @ misses[..., None]).reshape(pairs, 2, 3)
            undo = np.eye(3) + np.pad(np.clip(change, -0.15, 0.15), ((0, 0), (0, 1), (0, 0)))
            warps = (warps @ np.linalg.inv(undo)).astype(np.float32)
    return warps, ((ours / spreads[0]) * (theirs / spreads[1])).sum(axis=1)


def smooth(images: np.ndarray, sigma: float, axes: tuple[int, ...] = (-2, -1)) -> np.ndarray:
    images = images.astype(np.float32, copy=False)
    return np.asarray(ndimage.gaussian_filter(images, sigma, truncate=2.5, axes=axes))


def grid(width: int, height: int) -> np.ndarray:
    """Return the (3, height * width) centres of the pixels."""
    x, y = np.meshgrid(*((2 * np.arange(n, dtype=np.float32) + 1) / n - 1 for n in (width, height)))
    return np.stack([x.ravel(), y.ravel(), np.ones(x.size, np.float32)])


def sample(images: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Interpolate (n, height, width) images at (n, 3, points), and mark the points inside."""
    _, height, width = images.shape
    x, y = ((points[:, axis] + 1) * (n / 2) - 0.5 for axis, n in enumerate((width, height)))
    inside = (x >= 0.5) & (y >= 0.5) & (x <= width - 1.5) & (y <= height - 1.5)
    x, y = np.clip(x, 0, width - 1.001), np.clip(y, 0, height - 1.001)
    left, top = np.floor(x), np.floor(y)
    at = (top * width + left).astype(np.intp) + np.arange(len(images))[:, None] * (height * width)
    flat, x, y = images.ravel(), x - left, y - top
    upper, lower = (flat[i] + x * (flat[i + 1] - flat[i]) for i in (at, at + width))
    return upper + y * (lower - upper), inside


def _centred(values: np.ndarray, inside: np.ndarray) -> np.ndarray:
    counts = np.maximum(inside.sum(axis=1, keepdims=True, dtype=np.float32), 1)
    return (values - (values * inside).sum(axis=1, keepdims=True) / counts) * inside


@cache
def _operators() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the warps tried, and matrices that cut a small image's patch at each, and upright."""
    warps = []
    for wide, high in [(1, 1), (0.92, 0.92), (0.85, 0.85), (0.78, 0.78), (0.8, 1), (1, 0.8)]:
        shifts = (np.linspace(-1, 1, 3 + 2 * (s < 0.82)) * max(1 - s, 0.08) for s in (wide, high))
        warps += [[[wide, 0, x], [0, high, y], [0, 0, 1]] for x, y in product(*shifts)]
    for angle, scale in product(np.radians([-15, -10, -5, 5, 10, 15]), (1, 0.87, 0.75)):
        cos, sin = scale * np.cos(angle), scale * np.sin(angle)
        warps.append([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    patch = grid(PATCH, PATCH) * np.array([[PATCH_REACH], [PATCH_REACH], [1]], np.float32)

    def cutter(matrices: np.ndarray) -> np.ndarray:
        points = np.concatenate(matrices @ patch, axis=1)
        cut = _cutter(SMALL, 0.6, points).reshape(SMALL**2, len(matrices), PATCH, PATCH)
        return np.asarray(
            fft.dctn(cut, axes=(2, 3), norm="ortho")[..., _WAVES].reshape(len(cut), -1)
        )

    tried = np.array(warps, np.float32)
    return tried, cutter(tried), cutter(ORIENTATIONS)


@cache
def _ring_cutter() -> np.ndarray:
    radii, angles = np.linspace(0.12, 0.85, RINGS)[:, None], np.arange(32) * np.pi / 16
    points = np.stack([(radii * along(angles)).ravel() for along in (np.cos, np.sin)])
    return _cutter(2 * SMALL, 0.8, points)


def _cutter(side: int, sigma: float, points: np.ndarray) -> np.ndarray:
    """Return the (side * side, points) matrix that blurs a flat image and samples it there."""
    basis = smooth(np.eye(side**2).reshape(-1, side, side), sigma)
    return sample(basis, points[None].astype(np.float32))[0]
