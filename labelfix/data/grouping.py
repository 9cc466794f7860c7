"""Rows that belong together. A group is known by its first row."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def first_with_key(keys: Sequence[str]) -> np.ndarray:
    """Point each row at the first with the same key. An empty key matches nothing."""
    seen: dict[str, int] = {}
    return np.array([seen.setdefault(key, row) if key else row for row, key in enumerate(keys)])


def first_linked(rows: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return, for each row, the first that a chain of (left, right) pairs ties it to."""
    graph = sparse.coo_array((np.ones(len(left), bool), (left, right)), (rows, rows))
    components = connected_components(graph, directed=False)[1]
    return np.unique(components, return_index=True)[1][components]


def merge_groups(*groupings: np.ndarray) -> np.ndarray:
    """Merge (rows,) arrays that each point a row at another."""
    rows = len(groupings[0])
    return first_linked(rows, np.tile(np.arange(rows), len(groupings)), np.concatenate(groupings))


def disagree(first: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Mark the rows whose group holds two different values. -1 is no value."""
    known = values >= 0
    low, high = np.full(len(first), np.iinfo(int).max), np.full(len(first), -1)
    np.minimum.at(low, first[known], values[known])
    np.maximum.at(high, first[known], values[known])
    return (low < high)[first]
