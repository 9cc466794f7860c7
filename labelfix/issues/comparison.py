"""Whether two image files show the same picture, by their pixels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter
from scipy import fft, ndimage

from labelfix.data.images import UnreadableImage, open_image
from labelfix.issues.alignment import ORIENTATIONS, refine, smooth

LONGEST_SIDE, LONGEST_ALTERED = 640, 400
"""Enough to tell the figures on two pages apart, and little enough to be quick."""
SHRINK, SMALLEST_SHRUNK = 0.5, 48
SNAP = 0.012
"""A warp this near to a plain mirror image or quarter turn is taken for exactly that."""
NEAR_MISS = 4.0
TONES, STIFFNESS = 8, 0.01
NOISE, MOST_NOISE, EDGE_SHARE = 2.0, 5.0, 0.15
"""What compression and resampling may change: in grey levels, and as a share of an edge's slope."""
LEAST_SLOPE, USUAL_EDGES = 5.0, 900
FEWEST_PIXELS = 400
"""With fewer, the tone curves could explain away a real difference."""
LEAST_LEEWAY, MOST_LEEWAY, PLAIN_LEEWAY = 0.6, 2.0, 1.6
MOST_TINT, MOST_LOCAL_TINT = 5, 32
"""In levels: how far a duplicate's colours may differ on average, and in any spot."""
GRAIN_SIDE, LEAST_GRAIN, SHARED_GRAIN = 256, 0.7, 0.4
ENLARGED = 0.13
"""An image is an enlargement if its finest octave has less than this of the next one's energy."""


@dataclass(frozen=True)
class Likeness:
    mismatch: float
    """The worst spot's difference, as a multiple of what copying explains."""
    unaltered: bool
    """Whether they match with no mirroring, turning, cropping or recolouring."""
    enlarged: bool
    """Whether the larger holds no more detail than the smaller."""


def reduced(file: str) -> Image.Image:
    """Open an image at the most that the comparison of an altered pair can use."""
    image = open_image(file, LONGEST_ALTERED)
    image.thumbnail((round(LONGEST_ALTERED / SHRINK),) * 2, Image.Resampling.BILINEAR)
    return image


def compare_files(
    files: Sequence[str], warp: np.ndarray, open_reduced: Callable[[str], Image.Image]
) -> Likeness | None:
    """As `compare`, but a near miss gets further tries. None if either file cannot be read."""
    may_be_upright = np.abs(warp - np.eye(3)).max() < 4 * SNAP
    try:
        one, other = (
            open_image(file, LONGEST_SIDE) if may_be_upright else open_reduced(file)
            for file in files
        )
    except UnreadableImage:
        return None
    plain = _nearest_plain(warp)
    for start in [warp, plain][: 1 + (SNAP <= np.abs(plain - warp).max() < 4 * SNAP)]:
        found = compare(one, other, start)
        # What clipping or turning has taken from one image, only the other can explain.
        if 1 < found.mismatch < NEAR_MISS:
            found = compare(other, one, np.linalg.inv(start))
        if found.mismatch <= 1:
            break
    return found


def compare(one: Image.Image, other: Image.Image, warp: np.ndarray, steps: int = 4) -> Likeness:
    """`warp` lays the first image over the second, roughly, and `steps` refine it."""
    plain = _nearest_plain(warp)
    is_plain = np.abs(plain - warp).max() < SNAP
    warp = plain if is_plain else warp
    # Both are brought to the coarser one's resolution.
    scales = np.linalg.norm(warp[:2, :2] * np.array(other.size)[:, None] / one.size, axis=0)
    size = np.array(one.size) * np.minimum(scales, 1)
    is_upright = bool(is_plain and (plain == np.eye(3)).all())
    is_shrunk = not is_upright and size.max() > SMALLEST_SHRUNK
    size *= max(SMALLEST_SHRUNK / size.max(), SHRINK) if is_shrunk else 1
    size *= min(1, (LONGEST_SIDE if is_upright else LONGEST_ALTERED) / size.max())
    ours = _resized(one, size)
    theirs = _resized(other, np.abs(plain[:2, :2]) @ (size / np.linalg.norm(warp[:2, :2], axis=0)))
    if is_shrunk:  # a line one pixel wide does not survive being moved by half a pixel
        ours, theirs = (image.filter(ImageFilter.BoxBlur(0.5)) for image in (ours, theirs))
    if steps and not is_plain:
        warp = _refined(ours, theirs, warp, steps)
    found, inside = _warped(theirs, warp, ours.size, is_plain)
    unaltered = is_upright and not is_tinted(*(np.asarray(i.reduce(4)) for i in (ours, found)))
    mismatch = _mismatch(ours, found, inside, is_plain)
    if mismatch <= 1 and is_upright and one.size == other.size and _has_own_noise(one, other):
        mismatch = np.inf
    return Likeness(mismatch, unaltered, unaltered and mismatch <= 1 and _is_enlarged(one, other))


def _refined(one: Image.Image, other: Image.Image, warp: np.ndarray, steps: int) -> np.ndarray:
    """Go from coarse to fine, as a thumbnail's warp is off by several of a large image's pixels."""
    for shrink in sorted({1, 1 + max(one.size) // 100}, reverse=True):
        greys = (_resized(i.convert("L"), np.array(i.size) / shrink) for i in (one, other))
        inner, outer = (smooth(np.asarray(grey)[None], 0.8) for grey in greys)
        warp = refine(inner, outer, warp[None].astype(np.float32), steps)[0][0]
    return warp


def _nearest_plain(warp: np.ndarray) -> np.ndarray:
    return np.asarray(ORIENTATIONS[np.abs(ORIENTATIONS - warp).max(axis=(1, 2)).argmin()])


def _resized(image: Image.Image, size: np.ndarray) -> Image.Image:
    width, height = np.rint(np.maximum(size, 8)).astype(int).tolist()
    return image.resize((width, height), Image.Resampling.BICUBIC)


def _warped(
    image: Image.Image, warp: np.ndarray, size: tuple[int, int], is_plain: bool
) -> tuple[Image.Image, np.ndarray]:
    """Return what lies under each pixel of an image of `size`, and where anything does."""

    def from_pixels(width: int, height: int) -> np.ndarray:
        return np.array([[2 / width, 0, -1], [0, 2 / height, -1], [0, 0, 1]])

    terms = (np.linalg.inv(from_pixels(*image.size)) @ warp @ from_pixels(*size))[:2].ravel()
    how = Image.Resampling.NEAREST if is_plain else Image.Resampling.BICUBIC
    found = image.transform(size, Image.Transform.AFFINE, terms.tolist(), how)
    if is_plain:
        return found, np.ones(size[::-1], bool)
    covered = Image.new("L", image.size, 1).transform(size, Image.Transform.AFFINE, terms.tolist())
    # A turned copy's corners are filled in, and the filling bleeds into its edges.
    return found, ndimage.minimum_filter(np.asarray(covered), 5, mode="constant") > 0


def _mismatch(
    target: Image.Image, source: Image.Image, inside: np.ndarray, is_plain: bool
) -> float:
    """Explain the target's greys by a tone curve for each colour, and by a change of sharpness.

    What is left is judged spot by spot, since two pages of one form differ in little of their area.
    """
    if inside.mean() < 0.4:
        return np.inf
    ours, grey = (np.asarray(image.convert("L"), np.float32) for image in (target, source))
    colours, fine = np.asarray(source), grey - ndimage.uniform_filter(grey, 3)
    some = np.flatnonzero(inside)[:: 1 + inside.size // 3000]
    knots = np.linspace(0, 255, TONES, dtype=np.float32)
    curves = np.maximum(1 - np.abs(np.arange(256, dtype=np.float32)[:, None] - knots) / knots[1], 0)
    terms = np.c_[curves[colours.reshape(-1, 3)[some]].reshape(len(some), -1), fine.flat[some] / 64]
    gram = terms.T @ terms + STIFFNESS * np.eye(terms.shape[1])
    weights = np.linalg.solve(gram, terms.T @ (ours - grey).flat[some]).astype(np.float32)
    tables = weights[:-1].reshape(3, TONES) @ curves.T
    misses = ours - grey - fine * (weights[-1] / 64)
    for channel, table in enumerate(tables):
        misses -= table[colours[..., channel]]
    misses = ndimage.uniform_filter(misses * inside, 2)
    edges = np.zeros_like(ours)
    edges[1:] += np.square(np.diff(ours, axis=0))
    edges[:, 1:] += np.square(np.diff(ours, axis=1))
    worst, slope = (np.sqrt(np.abs(ndimage.uniform_filter(v, 5))) for v in (misses**2, edges))
    noise = np.clip(3 * np.median(worst[::4, ::4]), NOISE, MOST_NOISE) if is_plain else NOISE
    # A plain shape of few pixels fits many others, if it may be stretched. It must fit closely.
    evidence = np.count_nonzero((slope > LEAST_SLOPE) & inside) / USUAL_EDGES
    leeway = min(evidence**0.25 * (PLAIN_LEEWAY if is_plain else 1), MOST_LEEWAY)
    leeway = max(leeway, LEAST_LEEWAY) * min(ours.size / FEWEST_PIXELS, 1)
    return float((worst / (noise + EDGE_SHARE * slope)).max() / leeway)


def _has_own_noise(one: Image.Image, other: Image.Image) -> bool:
    """Two exposures of a still scene differ in their grain. A copy keeps the grain, or loses it."""
    if min(one.size) < GRAIN_SIDE // 4:
        return False
    left, top = (max(side - GRAIN_SIDE, 0) // 2 for side in one.size)
    box = (left, top, min(left + GRAIN_SIDE, one.width), min(top + GRAIN_SIDE, one.height))
    greys = np.array([np.asarray(image.crop(box).convert("L")) for image in (one, other)], "f")
    grain = greys - ndimage.uniform_filter(greys, 3, axes=(1, 2))
    busy = ndimage.uniform_filter(np.square(grain).sum(axis=0), 9)
    ours, theirs = grain[:, busy <= np.quantile(busy, 1 / 3)]
    least = min(ours.var(), theirs.var())
    return bool(least > LEAST_GRAIN**2 and np.mean(ours * theirs) < SHARED_GRAIN * least)


def is_tinted(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two small pictures differ by more than saving again explains."""
    differences = np.abs(one.astype(np.int16) - other)
    return bool(differences.mean() > MOST_TINT or differences.max() > MOST_LOCAL_TINT)


def _is_enlarged(one: Image.Image, other: Image.Image) -> bool:
    small, large = sorted((one, other), key=lambda image: image.width)
    if (ratio := min(large.width / small.width, 2)) < 1.2:
        return False
    pixels = np.asarray(_resized(large.convert("L"), np.array(small.size) * ratio), np.float32)
    power = np.square(fft.dctn(pixels - pixels.mean()), dtype=float)
    fine, middle, coarse = (
        power[: round(small.height * ratio**n), : round(small.width * ratio**n)].sum()
        for n in (1, 0, -1)
    )
    # A smooth original has no fine detail either, and must not give way to its thumbnail.
    return bool(fine - middle < ENLARGED * (middle - coarse) and coarse < 0.997 * middle)
