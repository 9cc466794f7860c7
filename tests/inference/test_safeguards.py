"""Each safeguard, on a case that goes right with it and wrong without it."""

from unittest import mock

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

from labelfix import find_issues, tuning
from labelfix.evidence.probe import Probe
from labelfix.evidence.space import FeatureSpace
from labelfix.inference.belief import Belief
from labelfix.inference.candidates import Candidates
from labelfix.inference.identifiability import Identifiability
from labelfix.inference.rounds import infer
from labelfix.inference.verdicts import decide
from tests.making import as_labels, blobs


def confused(features, true, share, blur=1.0):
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


def a_lone_error_among_overlapping_classes_is_flagged():
    features, true, _ = blobs(rows=3000, spread=2.2)
    before = find_issues(true, features=features)
    row = np.abs(np.log(before.error_probability / 8e-4)).argmin()
    labels = true.copy()
    labels[row] = before.alternative_label[row]
    return flagged(find_issues(labels, features=features))[row]


def hard_rows_are_never_vouched_for():
    features, true, _ = blobs(rows=600, spread=2.5)
    return find_issues(true, features=features).summary["estimated_error_rate"] > 0.02


def errors_on_the_hardest_rows_are_found():
    features, true, _ = blobs(rows=1000, classes=5, spread=2)
    found = find_issues(confused(features, true, 0.3), features=features)
    return np.mean(found.suggested_label != true) < 0.16


def heavy_noise_is_unlearnt():
    features, true, _ = blobs(rows=1000, classes=5, spread=1)
    found = find_issues(confused(features, true, 0.45, blur=0.7), features=features)
    return np.mean(found.suggested_label != true) < 0.05


def features_that_say_nothing_flag_nothing():
    features, true, _ = blobs(rows=600, spread=50)
    return flagged(find_issues(true, features=features)).mean() < 0.02


def features_that_say_little_flag_little():
    features, true, _ = blobs(rows=2000, classes=10, spread=20)
    return flagged(find_issues(true, features=features)).mean() < 0.03


def blurred_classes_are_not_taken_for_confused_labels():
    features, true, _ = blobs(rows=600, classes=5, spread=10)
    return flagged(find_issues(true, features=features)).mean() < 0.03


def learnt_sizes(features, labels):
    """Return each class's weight in the targets of the last round, over their mean."""
    probe = Probe(FeatureSpace(features, as_labels(labels)))
    with mock.patch.object(probe, "scores", wraps=probe.scores) as asked:
        infer(probe.space.labels, [probe])
    sizes = asked.call_args.args[0].sum(axis=0)
    return sizes / sizes.mean()


def classes_that_attract_labels_do_not_grow_and_large_ones_do_not_shrink():
    features, true, _ = blobs(rows=1200, classes=5, spread=1.8)
    labels = confused(features, true, 0.5)
    evened = learnt_sizes(features, np.where(labels < 2, labels, true))
    kept = (true < 2) | (np.arange(1200) < 200)
    return np.ptp(evened) < 0.05 and np.ptp(learnt_sizes(features[kept], true[kept])) > 1.5


def a_class_that_the_features_miss_is_not_emptied():
    features, true, _ = blobs(rows=900)
    labels = np.where((true == 0) & (np.arange(900) % 4 == 0), 3, true)
    return (find_issues(labels, features=features).label == labels).all()


def small_noisy_classes_are_still_corrected():
    features, true, labels = blobs(rows=60, classes=6, noise=0.25)
    return np.mean(find_issues(labels, features=features).label != true) < 0.05


def changed(uncertainty, dissent, confused):
    """Whether a row is relabelled that is 90% surely of class 1, and has label 0."""
    labels, both = as_labels(np.arange(8) % 2), np.arange(2)[:, None]
    rows, identifiability = (
        Candidates(2, both, labels.given),
        Identifiability(np.ones(2), np.array([1, 0])),
    )
    posterior = rows.own.astype(float)
    posterior[:, 0] = 0.1, 0.9
    prior = np.where(posterior > 0.5, 1 - uncertainty, uncertainty)
    facts = (
        np.ones(8),
        np.full((2, 8), dissent),
        labels.given,
        {},
        uncertainty,
        confused,
        identifiability,
    )
    belief = Belief(rows, prior, posterior, *facts)
    return decide(labels, belief, np.zeros(8), labels.decided).verdicts[0] == "relabel"


def confused_labels_are_not_changed_to_a_doubtful_class():
    return (
        changed(0.01, 0, confused=1)
        and changed(0.1, 0, confused=0)
        and not changed(0.1, 0, confused=1)
    )


def confused_labels_are_not_changed_against_the_names():
    return changed(0.01, 0.5, confused=0) and not changed(0.01, 0.5, confused=1)


def right_labels_are_not_changed_where_lookalike_classes_overlap():
    digits = load_digits()
    features = digits.data[:, -24:]  # the bottom three lines of pixels
    return np.mean(find_issues(digits.target, features=features).label != digits.target) < 0.003


def a_few_odd_rows_keep_their_suggestions():
    features, true, labels = blobs(rows=900, noise=0.2)
    features[:9] += 0.55 * np.random.default_rng(0).normal(size=(9, 24))
    labels[:9] = (true[:9] + 1) % 3
    return (find_issues(labels, features=features).suggested_label == true)[:9].sum() >= 7


def the_interval_covers_errors_that_the_features_share():
    features, true, _ = blobs(rows=1500, spread=2.5)
    labels = confused(features, true, 0.05, blur=0.01)
    _, high = find_issues(labels, features=features).summary["estimated_error_interval"]
    return high > np.mean(labels != true)


@pytest.mark.parametrize(
    ("case", "without"),
    [
        (a_lone_error_among_overlapping_classes_is_flagged, {"LEAST_FLIP": 0}),
        (hard_rows_are_never_vouched_for, {"GUESS": 0}),
        (errors_on_the_hardest_rows_are_found, {"CONFUSION_THRESHOLD": 500}),
        (heavy_noise_is_unlearnt, {"ROUNDS": 1}),
        (heavy_noise_is_unlearnt, {"BIAS_DECAY": 0}),
        (features_that_say_nothing_flag_nothing, {"LUCK": -9}),
        (features_that_say_little_flag_little, {"NOISE_PENALTY": 0}),
        (blurred_classes_are_not_taken_for_confused_labels, {"BLUR": 1e9}),
        (classes_that_attract_labels_do_not_grow_and_large_ones_do_not_shrink, {"SIZE_NOISE": 0}),
        (a_class_that_the_features_miss_is_not_emptied, {"IDENTIFIABLE_LEAD": 0}),
        (small_noisy_classes_are_still_corrected, {"IDENTIFIABLE_ROWS": 1}),
        (confused_labels_are_not_changed_to_a_doubtful_class, {"SHARED_RISK": 0}),
        (confused_labels_are_not_changed_against_the_names, {"DISSENT_RISK": 0}),
        (right_labels_are_not_changed_where_lookalike_classes_overlap, {"OVERLAP_RISK": 0}),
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


def test_hard_rows_in_few_dimensions_are_not_outliers():
    digits = load_digits()
    found = find_issues(digits.target, features=PCA(9).fit_transform(digits.data))
    assert found.summary["flags"]["outlier"] < 0.01 * len(digits.target)
