"""Each safeguard, on a case that goes right with it and wrong without it."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from labelfix import find_issues, tuning
from tests.making import blobs


def lured(features, true, share, blur=1.0):
    """Give the hardest rows the label of the class that they are next nearest."""
    rows, classes = np.arange(len(true)), true.max() + 1
    distances = cdist(features, [features[true == c].mean(axis=0) for c in range(classes)])
    distances += np.random.default_rng(2).normal(0, blur, distances.shape)
    own = distances[rows, true].copy()
    distances[rows, true] = np.inf
    margin = distances.min(axis=1) - own
    return np.where(margin < np.quantile(margin, share), distances.argmin(axis=1), true)


def flagged(found):
    return np.isin(found.verdict, ["relabel", "review"])


def one_error_among_overlapping_classes_is_flagged():
    features, true, _ = blobs(rows=1500, spread=2.2)
    centre = features[true == 0].mean(axis=0)
    found = find_issues([*true, 1], features=np.vstack([features, 0.95 * centre]))
    return flagged(found)[-1]


def hard_rows_are_never_vouched_for():
    features, true, _ = blobs(rows=600, spread=2.5)
    return find_issues(true, features=features).summary["estimated_error_rate"] > 0.02


def errors_on_the_hardest_rows_are_found():
    features, true, _ = blobs(rows=1000, classes=5, spread=1)
    found = find_issues(lured(features, true, 0.2), features=features)
    return np.mean(found.suggested_label != true) < 0.04


def heavy_noise_is_unlearnt():
    features, true, _ = blobs(rows=1000, classes=5, spread=1)
    found = find_issues(lured(features, true, 0.45, blur=0.7), features=features)
    return np.mean(found.suggested_label != true) < 0.2


def features_that_say_nothing_flag_nothing():
    features, true, _ = blobs(rows=600, spread=50)
    return flagged(find_issues(true, features=features)).mean() < 0.02


def a_class_that_the_features_miss_is_not_emptied():
    features, true, _ = blobs(rows=900)
    labels = np.where((true == 0) & (np.arange(900) % 4 == 0), 3, true)
    return (find_issues(labels, features=features).label == labels).all()


def small_noisy_classes_are_still_corrected():
    features, true, labels = blobs(rows=60, classes=6, noise=0.25)
    return np.mean(find_issues(labels, features=features).label != true) < 0.05


def changes_among_lured_and_overlapping_classes_are_right():
    features, true, _ = blobs(rows=1500, classes=5, spread=2)
    found = find_issues(lured(features, true, 0.3), features=features)
    return (found.label != true)[found.verdict == "relabel"].sum() <= 3


def a_few_odd_rows_keep_their_suggestions():
    features, true, labels = blobs(rows=900, noise=0.2)
    features[:9] += 0.55 * np.random.default_rng(0).normal(size=(9, 24))
    labels[:9] = (true[:9] + 1) % 3
    return (find_issues(labels, features=features).suggested_label == true)[:9].sum() >= 8


def the_interval_covers_errors_that_the_features_share():
    features, true, _ = blobs(rows=1500, spread=2.5)
    labels = lured(features, true, 0.12, blur=0.01)
    _, high = find_issues(labels, features=features).summary["estimated_error_interval"]
    return high > np.mean(labels != true)


@pytest.mark.parametrize(
    ("case", "without"),
    [
        (one_error_among_overlapping_classes_is_flagged, {"LEAST_SLIP": 0}),
        (hard_rows_are_never_vouched_for, {"GUESS": 0}),
        (errors_on_the_hardest_rows_are_found, {"LURE_THRESHOLD": 500}),
        (heavy_noise_is_unlearnt, {"ROUNDS": 1}),
        (features_that_say_nothing_flag_nothing, {"NOISE_PENALTY": 0}),
        (features_that_say_nothing_flag_nothing, {"BLUR": 1e9}),
        (a_class_that_the_features_miss_is_not_emptied, {"STANDING_LEAD": 0}),
        (small_noisy_classes_are_still_corrected, {"STANDING_ROWS": 1}),
        (changes_among_lured_and_overlapping_classes_are_right, {"SHARED_RISK": 0}),
        (a_few_odd_rows_keep_their_suggestions, {"LEAST_STRANGERS": 1}),
        (the_interval_covers_errors_that_the_features_share, {"UNSEEN_ABOVE": 0}),
    ],
    ids=lambda value: getattr(value, "__name__", None) or " ".join(value),
)
def test_a_safeguard_is_needed(case, without, monkeypatch):
    assert case()
    for name, value in without.items():
        monkeypatch.setattr(tuning, name, value)
    assert not case()
