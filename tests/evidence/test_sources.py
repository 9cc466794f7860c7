"""No source remembers a row's own label, or its family's."""

import numpy as np
import pytest

from labelfix import clean, predict
from labelfix.evidence.completion import complete
from labelfix.evidence.labels import one_hot
from labelfix.evidence.probe import Probe
from labelfix.evidence.space import FeatureSpace
from labelfix.evidence.vote import NeighbourVote
from tests.making import as_labels, blobs, write_blobs


@pytest.mark.parametrize("kind", [Probe, NeighbourVote])
@pytest.mark.parametrize("left_out", [[7], [0, 1, 2]], ids=["a row", "a family"])
def test_scores_are_those_of_a_fit_that_never_saw_the_label(kind, left_out):
    features, _, given = blobs(rows=60)
    families = np.where(np.arange(60) < 3, 0, np.arange(60))
    source, changed = kind(FeatureSpace(features, as_labels(given, families))), given.copy()
    (before,) = source.scores(one_hot(given, 3))
    changed[left_out] = (given[left_out] + 1) % 3
    (after,) = source.scores(one_hot(changed, 3))
    np.testing.assert_allclose(after[:, left_out], before[:, left_out], atol=1e-3)
    assert np.abs(after - before).max() > 0.05


def test_rows_that_a_second_model_never_saw_get_its_likeliest_features():
    features, _, given = blobs()
    second = features @ np.random.default_rng(0).normal(size=(24, 10)).astype(np.float32) + 3
    seen = np.arange(0, 300, 2)
    whole = complete(FeatureSpace(features, as_labels(given)), seen, second[seen])
    assert (whole[seen] == second[seen]).all()
    assert np.square(whole - second)[1::2].mean() < 0.1 * second.var(axis=0).mean()


def test_scores_at_a_few_classes_are_those_among_all(monkeypatch):
    monkeypatch.setattr("labelfix.evidence.probe.MANY_CLASSES", 0)
    features, _, given = blobs(classes=6)
    space = FeatureSpace(features, as_labels(given, np.minimum(np.arange(300), 290)))
    targets, classes = one_hot(given, 6), np.random.default_rng(0).integers(6, size=(300, 2))
    for source in (Probe(space), NeighbourVote(space)):
        [whole], [some] = source.scores(targets), source.scores_at(targets, classes)
        assert np.allclose(np.take_along_axis(whole, classes[None], 2), some, atol=1e-4)


def test_more_dimensions_than_rows_give_the_same_scores_and_a_model_that_predicts(tmp_path):
    features, true, given = blobs(rows=60)
    wide = features @ np.linalg.qr(np.random.default_rng(0).normal(size=(500, 24)))[0].T
    probes = [Probe(FeatureSpace(x.astype("f"), as_labels(given))) for x in (features, wide)]
    assert np.allclose(*(next(probe.scores(one_hot(given, 3))) for probe in probes), atol=1e-2)
    table, file = write_blobs(tmp_path, rows=60)
    np.save(file, wide)
    run = clean(table, features=file, out=tmp_path / "run")
    labels = predict(run, table, features=file, out=tmp_path / "p.csv").labels
    assert labels == [f"c{c}" for c in true]
