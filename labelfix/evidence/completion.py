"""Features for every row, from a model that has seen only some."""

import numpy as np
from scipy import linalg

from labelfix.evidence.space import FeatureSpace, cholesky

RIDGE = 0.5


def complete(space: FeatureSpace, seen: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return (rows, dimensions): `vectors` for the rows `seen`, and a regression for the rest.

    The regression is on the features of `space`, and never sees a label.
    """
    whole = np.empty((len(space.compact), vectors.shape[1]), np.float32)
    if len(seen) < len(whole):
        known, mean = space.compact[seen], vectors.mean(axis=0)
        centre = known.mean(axis=0)
        known = known - centre
        root = cholesky(known.T @ known + RIDGE * np.eye(known.shape[1]))
        weights = linalg.cho_solve((root, False), known.T @ (vectors - mean)).astype(np.float32)
        np.matmul(space.compact, weights, out=whole)
        whole += mean - centre @ weights
    whole[seen] = vectors
    return whole
