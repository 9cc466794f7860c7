"""The model's arithmetic, against finite differences and literal loops."""

import numpy as np
import pytest
from scipy.special import softmax

from labelfix import tuning
from labelfix.inference.calibration import label_loss, sharpness_for
from labelfix.inference.candidates import Candidates
from labelfix.inference.noise_model import NoiseModel
from labelfix.inference.transitions import count_flips


def problem(classes, kept, count=80):
    random = np.random.default_rng(classes)
    indices = np.stack([random.permutation(classes)[:kept] for _ in range(count)], axis=1)
    label = indices[random.integers(0, 3, count), np.arange(count)]
    rows = Candidates(classes, np.arange(classes)[:, None] if kept == classes else indices, label)
    scores = (random.normal(size=(2, kept, count)) + 1.5 * rows.own).astype(np.float32)
    return rows, scores, count_flips(rows, rows.softmax(2 * scores[0]))


@pytest.mark.parametrize(("classes", "kept"), [(4, 4), (20, 6)], ids=["all classes", "the best"])
def test_the_gradient_matches_finite_differences(classes, kept):
    loss = label_loss(*problem(classes, kept))
    values = np.random.default_rng(0).uniform(0.1, 0.6, 2 + 2 * classes + 1)
    steps = 0.01 * np.eye(len(values))
    slopes = [(loss(values + step)[0] - loss(values - step)[0]) / 0.02 for step in steps]
    np.testing.assert_allclose(loss(values)[1], slopes, rtol=2e-3, atol=3e-5)


def test_the_posterior_is_bayes_rule_over_kept_flipped_and_confused_labels():
    rows, scores, transitions = problem(4, 4)
    ends = [
        transitions.destinations(Candidates(4, rows.indices, np.array([c])))[:, 0] for c in range(4)
    ]
    destinations = np.stack(ends, axis=1)
    np.testing.assert_allclose(destinations.sum(axis=1), 1, atol=1e-5)
    posterior, likelihood = NoiseModel(1.7, 0.6, 0.2, transitions).posterior(rows, scores[0])
    for row, (z, label) in enumerate(zip(scores[0].T, rows.label, strict=True)):
        joint = softmax(1.7 * z)
        for true in range(4):
            odds = (transitions.odds[true] + tuning.LEAST_FLIP) * destinations[true]
            odds += 0.2 * np.exp(0.6 * (z - z[true]))
            odds[true] = 1
            joint[true] *= odds[label] / odds.sum()
        np.testing.assert_allclose(posterior[:, row], joint / joint.sum(), atol=1e-5)
        assert likelihood[row] == pytest.approx(joint.sum(), abs=1e-5)


@pytest.mark.parametrize("uncertainty", [0.15, 0.4])
def test_sharpening_leaves_the_uncertainty_that_was_asked_for(uncertainty):
    rows, scores, _ = problem(20, 6)
    sharpened = rows.softmax(sharpness_for(rows, scores[0], uncertainty) * scores[0])
    assert rows.uncertainty(sharpened).mean() == pytest.approx(uncertainty, rel=0.02)
