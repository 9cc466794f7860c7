"""Nearest neighbours: faiss on the CPU, approximate once exact stops paying, and torch on a GPU."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from labelfix.features.devices import limit_threads
from labelfix.progress import note
from labelfix.shortages import is_out_of_memory

MOST_EXACT, FEW_QUERIES = 25_000, 500
RESULTS_PER_CHUNK = 2**23
MOST_SEARCHED = 2048

Search = Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]
"""Takes queries and k. Returns squared Euclidean distances and positions, -1 where missing."""


@dataclass(frozen=True)
class Neighbours:
    rows: np.ndarray
    """(queries, k) row numbers, nearest first. -1 pads."""
    distances: np.ndarray
    """(queries, k): one minus the cosine, or the Euclidean distance. Infinity pads."""


def unit(vectors: np.ndarray) -> np.ndarray:
    """Return float32 rows of length one. Rows of zeros stay so."""
    vectors = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-30)[:, None]


def nearest(
    vectors: np.ndarray,
    k: int,
    *,
    among: np.ndarray,
    families: np.ndarray | None = None,
    queries: np.ndarray | None = None,
    only: np.ndarray | None = None,
    metric: str = "cosine",
    device: Any = "cpu",
) -> Neighbours:
    """Find each row's k nearest among the rows that the mask `among` marks.

    A row is never its own neighbour, nor that of its family. `queries` are other vectors to search
    for instead, and for them nothing is left out. With `only`, the other rows get no neighbours.
    """

    def prepare(some: np.ndarray) -> np.ndarray:
        """A million rows that are of length one already are not worth a second copy."""
        some = np.asarray(some, np.float32)
        is_ready = metric != "cosine" or np.allclose(np.einsum("ij,ij->i", some, some), 1)
        return some if is_ready else unit(some)

    members = np.flatnonzero(among)
    own = queries is None
    queries = vectors if queries is None else queries
    rows = np.full((len(queries), k), -1, np.int32)
    squares = np.full((len(queries), k), np.inf, np.float32)
    if not len(members):
        return Neighbours(rows, squares)
    families = np.arange(len(vectors)) if families is None else families
    todo = np.arange(len(queries)) if only is None else np.flatnonzero(only)
    is_small = len(members) <= MOST_EXACT or len(todo) <= FEW_QUERIES
    search = _searcher(
        lambda: prepare(vectors if among.all() else vectors[members]), device, is_small
    )

    def fill(todo: np.ndarray, asked: int) -> np.ndarray:
        """Search for some queries, and return those that found too many of their own family."""
        found_squares, positions = search(prepare(queries[todo]), asked)
        found, usable = members[positions], positions >= 0
        kin = usable & (families[found] == families[todo, None]) if own else ~usable
        usable &= ~kin
        order = np.argsort(~usable, axis=1, kind="stable")[:, :k]
        width = order.shape[1]
        rows[todo, :width] = np.take_along_axis(np.where(usable, found, -1), order, 1)
        found_squares = np.where(usable, np.maximum(found_squares, 0), np.inf)
        squares[todo, :width] = np.take_along_axis(found_squares, order, 1)
        return todo[kin.sum(axis=1) > asked - k]

    asked = min(k + 2, len(members))
    while len(todo):
        parts = np.array_split(todo, 1 + len(todo) * max(asked, 50) // RESULTS_PER_CHUNK)
        todo = np.concatenate([fill(part, asked) for part in parts])
        if asked >= min(len(members), MOST_SEARCHED):
            break
        asked = min(4 * asked, MOST_SEARCHED, len(members))
    return Neighbours(rows, squares / 2 if metric == "cosine" else np.sqrt(squares))


def _searcher(base: Callable[[], np.ndarray], device: Any, exact: bool) -> Search:
    """Search among `base()`, on the CPU from the moment that a GPU runs out of memory."""
    if str(device) == "cpu":
        # faiss and torch each bring an OpenMP runtime, and on macOS the two crash one process.
        with_faiss = sys.platform != "darwin" and find_spec("faiss")
        return _faiss(base(), exact) if with_faiss else _torch(base(), device)
    current: Search | None = None
    on_gpu = True

    def search(queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        nonlocal current, on_gpu
        try:
            current = current or _torch(base(), device)
            return current(queries, k)
        except RuntimeError as error:
            if not (on_gpu and is_out_of_memory(error)):
                raise
        note(f"The {device} device is short of memory, so the CPU searches for neighbours.")
        current, on_gpu = _searcher(base, "cpu", exact), False
        return current(queries, k)

    return search


def _faiss(base: np.ndarray, exact: bool) -> Search:
    import faiss

    limit_threads()
    if exact:
        return lambda queries, k: faiss.knn(queries, base, k)
    from labelfix.features.cells import Cells

    return Cells(base).search


def _torch(base: np.ndarray, device: Any) -> Search:
    import torch

    limit_threads()
    stored = torch.from_numpy(np.require(base, requirements="W")).to(device)
    lengths = stored.square().sum(dim=1)

    def search(queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        squares, positions = [], []
        for some in torch.tensor(queries, device=device).split(max(1, 2**27 // len(stored))):
            best = torch.addmm(lengths, some, stored.T, alpha=-2).topk(k, largest=False)
            squares.append(best.values + some.square().sum(dim=1, keepdim=True))
            positions.append(best.indices)
        return torch.cat(squares).cpu().numpy(), torch.cat(positions).cpu().numpy()

    return search
