"""Copies of one image, and what they mean: duplicates, conflicts and leaks."""

from collections.abc import Sequence

import numpy as np

from labelfix.data.dataset import Dataset
from labelfix.data.grouping import first_with_key, merge_groups
from labelfix.features.neighbours import nearest, unit
from labelfix.issues.memory import Memory

CANDIDATES = 4
LEAST_CORRELATION = 0.99
LEAST_DETAIL_CORRELATION = 0.9
"""Different objects on one backdrop share their shading, and only copies share their edges."""
MOST_DIFFERENCE = 8
"""In levels, anywhere. Resizing stays below it; another colour or a scratch does not."""
LEAST_CONTRAST = 2.0
"""In grey levels. A flatter thumbnail says nothing about what is in the image."""
PAIRS_PER_CHUNK = 8192


def remembered_copies(dataset: Dataset, thumbnails: np.ndarray | None, device: str) -> np.ndarray:
    """As find_copies, which need not search again while the images stay the same."""
    memory = Memory("copies", dataset, dataset.hashes, thumbnails, device)
    if content := memory.get():
        return np.frombuffer(content, np.int64)
    copies = find_copies(dataset.hashes, thumbnails, device)
    memory.put(copies.astype(np.int64).tobytes())
    return copies


def find_copies(hashes: Sequence[str], thumbnails: np.ndarray | None, device: str) -> np.ndarray:
    """Return each row's first copy: the same bytes, or the same picture resized or saved again."""
    exact = first_with_key(hashes)
    if thumbnails is None:
        return exact
    rows = np.arange(len(exact))
    greys = thumbnails[:, : 32 * 32].reshape(-1, 32, 32)
    coarse = greys.reshape(-1, 8, 4, 8, 4).mean(axis=(2, 4), dtype=np.float32).reshape(-1, 64)
    usable = (exact == rows) & (coarse.std(axis=1) >= LEAST_CONTRAST)
    coarse -= coarse.mean(axis=1, keepdims=True)
    found = nearest(coarse, CANDIDATES, among=usable, device=device)
    links = [exact]
    for others, distances in zip(found.rows.T, found.distances.T, strict=True):
        link = rows.copy()
        close = np.flatnonzero(usable & (distances <= 1 - LEAST_CORRELATION))
        for some in np.array_split(close, len(close) // PAIRS_PER_CHUNK + 1):
            same = (
                some[_same_picture(thumbnails[some], thumbnails[others[some]])]
                if len(some)
                else some
            )
            link[same] = others[same]
        links.append(link)
    return merge_groups(*links)


def _same_picture(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    def correlation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        a, b = (unit((x - x.mean(axis=(1, 2), keepdims=True)).reshape(len(x), -1)) for x in (a, b))
        return np.einsum("ij,ij->i", a, b)

    def detail(x: np.ndarray) -> np.ndarray:
        around = x[:, :-2, 1:-1] + x[:, 2:, 1:-1] + x[:, 1:-1, :-2] + x[:, 1:-1, 2:]
        return 4 * x[:, 1:-1, 1:-1] - around

    close = np.abs(left.astype(np.int16) - right).max(axis=1) <= MOST_DIFFERENCE
    left, right = (x[:, : 32 * 32].reshape(-1, 32, 32).astype(np.float32) for x in (left, right))
    return (
        close
        & (correlation(left, right) >= LEAST_CORRELATION)
        & (correlation(detail(left), detail(right)) >= LEAST_DETAIL_CORRELATION)
    )
