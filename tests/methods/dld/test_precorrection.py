import math

import numpy as np
import pytest

from labelfix.evidence.labels import Labels
from labelfix.features.neighbours import Neighbours
from labelfix.inference.top_classes import TopClasses
from labelfix.methods.dld import precorrection
from labelfix.methods.dld.precorrection import (
    CLEAN,
    HARD,
    NOISY,
    OUTSIDE,
    SMALLEST_DISTANCE,
    SMOOTHING,
    Votes,
    divergence,
    find_hard,
    perturbed,
    precorrect,
    vote,
)


def made_up_votes(rows=200, classes=4, k=7):
    """Even rows have the same neighbours in both views."""
    random = np.random.default_rng(0)
    given = random.integers(classes, size=rows)
    found, distances = random.integers(rows, size=(2, rows, k)), random.random((2, rows, k))
    found[1, ::2], distances[1, ::2] = found[0, ::2], distances[0, ::2]
    nobody = np.zeros(rows, bool)
    names = list(map(str, range(classes)))
    labels = Labels(names, given.copy(), given, ~nobody, nobody, nobody.copy(), np.arange(rows))
    return Votes(Neighbours(found[0], distances[0]), Neighbours(found[1], distances[1]), labels)


def literal_vote(labels, distances, classes):
    weights = [1 / (distance + SMALLEST_DISTANCE) for distance in distances]
    pairs = list(zip(weights, labels, strict=True))
    return np.array([sum(w for w, y in pairs if y == c) / sum(weights) for c in range(classes)])


def dense(top, classes):
    whole = np.zeros((len(top.classes), classes))
    np.add.at(whole, (np.arange(len(whole))[:, None], top.classes), top.weights)
    return whole


def test_targets_follow_equations_14_and_15_row_by_row(monkeypatch):
    monkeypatch.setattr(precorrection, "CELLS_PER_CHUNK", 100)
    votes = made_up_votes()
    given, one_hot = votes.labels.given, np.eye(4)
    targets = precorrect(votes, None, seed=0)
    y0, yn = dense(targets.label, 4), dense(targets.noise_label, 4)
    assert set(targets.partition) == {CLEAN, NOISY, HARD}
    for row, part in enumerate(targets.partition):
        p_w, p_s = (
            literal_vote(given[view.rows[row]], view.distances[row], 4)
            for view in (votes.weak, votes.strong)
        )
        p_ws = (p_w + p_s) / 2
        if part == HARD:
            expected = p_ws, abs(p_w - p_s) / abs(p_w - p_s).sum()
        elif p_ws.argmax() == given[row]:
            assert part == CLEAN
            expected = one_hot[given[row]], np.zeros(4)
        else:
            assert part == NOISY
            expected = one_hot[p_ws.argmax()], one_hot[given[row]]
        np.testing.assert_allclose([y0[row], yn[row]], expected, atol=1e-6)
        assert targets.vote[row] == p_ws.argmax()
    assert HARD not in targets.partition[::2]
    assert targets.hard_share(votes.labels.trainable) == (targets.partition == HARD).sum() / 200


def test_missing_neighbours_do_not_vote():
    shares = vote(np.array([[2, 0], [1, 1]]), np.array([[0, np.inf], [np.inf, np.inf]]), 3)
    assert shares.tolist() == [[0, 0, 1], [0, 0, 0]]


def test_divergence_is_the_kl_of_the_smoothed_votes():
    weak, strong = [1, 0, 0], [0, 0.5, 0.5]
    p, q = ([(x + SMOOTHING) / (1 + 3 * SMOOTHING) for x in view] for view in (weak, strong))
    expected = sum(a * math.log(a / b) for a, b in zip(p, q, strict=True))
    assert divergence(np.array([weak]), np.array([strong]), 3) == pytest.approx([expected])


def test_the_higher_gaussian_is_the_hard_set():
    random = np.random.default_rng(0)
    values = np.r_[0, random.normal(1, 0.02, 300), random.uniform(2, 4, 100)]
    hard = find_hard(values, np.ones(401, bool), seed=0)
    assert hard.tolist() == [False] * 301 + [True] * 100


@pytest.mark.parametrize("value", [0, 0.3])
def test_a_collapsed_mixture_finds_no_hard_rows(value):
    assert not find_hard(np.full(50, value), np.ones(50, bool), seed=0).any()


def test_a_posterior_replaces_the_mean_vote_but_not_the_hard_set():
    votes = made_up_votes()
    by_vote = precorrect(votes, None, seed=0)
    targets = precorrect(votes, TopClasses.one_hot(np.full(200, 3), 4), seed=0)
    assert (targets.label.best == 3).all()
    assert ((targets.partition == HARD) == (by_vote.partition == HARD)).all()
    assert (votes.labels.given[targets.partition == CLEAN] == 3).all()
    assert (targets.vote == by_vote.vote).all()


def test_decided_rows_are_clean_and_unreadable_rows_have_no_target():
    votes = made_up_votes()
    votes.labels.decided[:50] = True
    votes.labels.readable[50] = False
    targets = precorrect(votes, None, seed=0)
    assert (targets.partition[:50] == CLEAN).all()
    assert (targets.label.best[:50] == votes.labels.given[:50]).all()
    assert (targets.partition[50], targets.label.best[50], targets.vote[50]) == (OUTSIDE, -1, -1)


def test_many_classes_keep_only_the_heaviest():
    votes = made_up_votes(classes=1000, k=30)
    targets = precorrect(votes, None, seed=0)
    assert targets.label.weights.shape == targets.noise_label.weights.shape == (200, 16)
    np.testing.assert_allclose(targets.label.weights.sum(axis=1), 1, rtol=1e-5)
    given, too_small = votes.labels.given, votes.labels.too_small
    assert (targets.label.best == np.where(too_small[given], given, targets.vote)).all()


def test_votes_in_many_classes_have_columns_for_the_neighbours_classes_only():
    votes = made_up_votes(classes=1000)
    ((classes, weak, strong),) = votes.chunks()
    assert classes.shape == (200, 14)
    given = votes.labels.given
    literal = [
        np.array([literal_vote(given[r], d, 1000) for r, d in zip(*vars(v).values(), strict=True)])
        for v in (votes.weak, votes.strong)
    ]
    found = [dense(TopClasses(classes, shares), 1000) for shares in (weak, strong)]
    np.testing.assert_allclose(found, literal)
    np.testing.assert_allclose(divergence(weak, strong, 1000), divergence(*literal, 1000))
    expected = np.log(sum(literal) / 2 + SMOOTHING)
    np.testing.assert_allclose(votes.logits(slice(50, 120)), expected[50:120], atol=1e-5)


def test_a_made_up_view_is_as_small_as_its_features_and_finite():
    vectors = np.random.default_rng(0).uniform(-6e4, 6e4, (50, 8)).astype(np.float16)
    view = perturbed(vectors, seed=0)
    assert view.dtype == np.float16
    assert np.isfinite(view).all()
