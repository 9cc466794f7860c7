import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from labelfix.features import neighbours
from labelfix.features.neighbours import nearest
from tests.making import blobs


@pytest.fixture(params=["faiss", "torch"])
def engine(request, monkeypatch):
    if request.param == "torch":
        import torch  # noqa: F401

        monkeypatch.setattr(sys, "platform", "darwin")
        monkeypatch.setattr(neighbours, "_faiss", None)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_neighbours_match_a_full_sort_without_kin(engine, metric):
    vectors = blobs(rows=200)[0]
    families = np.where(np.arange(200) < 120, np.arange(200) % 3, np.arange(200))
    among = np.arange(200) % 7 > 0
    distances = cdist(vectors, vectors, metric)
    distances[(families[:, None] == families) | ~among] = np.inf
    found = nearest(vectors, 5, among=among, families=families, metric=metric)
    assert np.array_equal(found.rows, distances.argsort(axis=1)[:, :5])
    np.testing.assert_allclose(found.distances, np.sort(distances)[:, :5], atol=1e-4)


def test_too_few_rows_are_padded_and_a_twin_is_not_the_row_itself(engine):
    found = nearest(np.ones((2, 4)), 3, among=np.ones(2, bool))
    assert found.rows.tolist() == [[1, -1, -1], [0, -1, -1]]


def test_approximate_search_finds_nearly_the_same_rows(monkeypatch):
    vectors, among = blobs(rows=3000, classes=60)[0], np.ones(3000, bool)
    exact = nearest(vectors, 10, among=among).rows
    monkeypatch.setattr(neighbours, "MOST_EXACT", 100)
    rough = nearest(vectors, 10, among=among).rows
    assert (rough[:, :, None] == exact[:, None]).any(axis=2).mean() > 0.95
