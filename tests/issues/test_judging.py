"""The default method and the deciding step, on clusters whose truth is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

import labelfix
from tests.making import blobs


def clean(features, labels, groups=None):
    found = labelfix.find_issues(labels, features=features, groups=groups)
    return vars(found), found.summary


def wrong_left(rows, true):
    return np.mean(rows["suggested_label"] != true)


@pytest.mark.parametrize("spread", [0.5, 2.5, 5, 50])
def test_clean_labels_are_left_alone_however_much_the_classes_overlap(spread):
    rows, summary = clean(*blobs(rows=900, noise=0, spread=spread)[:2])
    assert summary["verdicts"]["relabel"] == 0
    assert summary["verdicts"]["review"] <= 9
    assert (rows["label"] == rows["given_label"]).all()


def test_classes_that_cannot_be_told_apart_are_named_and_graded():
    features, true, _ = blobs(rows=900, noise=0)
    labels = np.where((true == 0) & (np.arange(900) % 4 == 0), 3, true)
    rows, summary = clean(features, labels)
    assert summary["separation"]["inseparable"] == [["0", "3"]]
    assert set(rows["verdict"][labels == 3]) == {"keep"}
    assert set(rows["reason"][labels == 3]) == {"this class cannot be told from 0"}
    assert summary["estimated_error_interval"][0] == 0 < 0.03 < summary["estimated_error_rate"]
    assert summary["verdicts"]["relabel"] == 0
    assert clean(*blobs(noise=0, spread=8)[:2])[1]["separation"]["grade"] == "poor"


def test_noise_that_always_goes_one_way_is_not_explained_away():
    features, true, _ = blobs(rows=1200, classes=4, spread=1)
    labels = np.where(np.random.default_rng(1).random(1200) < 0.35, (true + 1) % 4, true)
    rows, summary = clean(features, labels)
    assert summary["estimated_error_rate"] == pytest.approx(np.mean(labels != true), abs=0.02)
    assert wrong_left(rows, true) < 0.02


def test_noise_on_the_hardest_rows_is_not_explained_away():
    features, true, _ = blobs(rows=2000, classes=5, spread=1)
    distances = cdist(features, [features[true == c].mean(axis=0) for c in range(5)])
    distances += np.random.default_rng(2).normal(0, 1, distances.shape)
    own = distances[np.arange(2000), true].copy()
    distances[np.arange(2000), true] = np.inf
    margin = distances.min(axis=1) - own
    labels = np.where(margin < np.quantile(margin, 0.2), distances.argmin(axis=1), true)
    rows, summary = clean(features, labels)
    assert summary["estimated_error_rate"] > 0.16
    assert wrong_left(rows, true) < 0.04


def test_probabilities_match_how_often_labels_are_wrong():
    features, true, labels = blobs(rows=4000, classes=6, noise=0.2, spread=2)
    chance = clean(features, labels)[0]["error_probability"]
    gaps = np.bincount((chance * 9.99).astype(int), chance - (labels != true))
    # They lean high on purpose, by the errors that planted noise lacks and real datasets have.
    assert np.abs(gaps).sum() / 4000 < 0.04


def test_with_many_classes_the_unlikely_ones_still_count():
    features, true, labels = blobs(rows=2000, classes=50, noise=0.2)
    rows, summary = clean(features, labels)
    assert summary["estimated_error_rate"] == pytest.approx(0.2, abs=0.01)
    assert wrong_left(rows, true) < 0.01


def test_a_rare_class_is_not_swallowed_by_a_large_neighbour():
    features, true, labels = blobs(rows=1500, noise=0.1)
    near = features[true == 0][:10] + 0.6 * np.random.default_rng(3).normal(size=24)
    rows, _ = clean(np.vstack([features, near]), [*labels, *[3] * 10])
    assert set(rows["label"][-10:]) == {3}


def test_a_class_of_two_images_is_too_small_to_judge():
    features, _, labels = blobs()
    labels[:2] = 3
    rows, _ = clean(features, labels)
    assert rows["verdict"][:2].tolist() == ["unchecked"] * 2


def test_members_of_a_group_do_not_vouch_for_each_other(monkeypatch):
    monkeypatch.setattr("labelfix.tuning.NEAR_GAP", 0)  # or they would be found with no group
    features, true, labels = blobs(noise=0.05)
    random = np.random.default_rng(4)
    frames = features[0] + 0.5 * random.normal(size=24) + 0.01 * random.normal(size=(25, 24))
    features, labels = np.vstack([features, frames]), [*labels, *[true[0] + 1] * 25]
    assert set(clean(features, labels)[0]["verdict"][-25:]) == {"keep"}
    rows, _ = clean(features, labels, groups=[""] * 300 + ["video"] * 25)
    assert set(rows["suggested_label"][-25:]) == {true[0]}


def test_strangers_are_flagged_and_never_relabelled():
    features, _, labels = blobs(rows=600)
    strangers = np.random.default_rng(5).normal(size=(20, 24))
    rows, _ = clean(np.vstack([features, strangers]), [*labels, *np.arange(20) % 3])
    flagged = rows["flags"] == "outlier"
    assert flagged[600:].sum() >= 18
    assert flagged[:600].mean() < 0.02
    assert "relabel" not in rows["verdict"][flagged]
    none = np.equal(rows["suggested_label"], None)
    assert none[600:].sum() >= 16
    assert not none[:600].any()
    assert set(rows["verdict"][none]) == {"review"}
    assert rows["error_probability"][600:].mean() > 0.8


def test_identical_features_give_no_verdicts():
    _, summary = clean(np.ones((40, 8)), np.arange(40) % 2)
    assert summary["verdicts"]["relabel"] == summary["verdicts"]["review"] == 0
    assert summary["separation"]["grade"] == "poor"


@settings(max_examples=5, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 1000), st.permutations(["ant", "bee", "cat", "dog"]))
def test_renaming_classes_and_shuffling_rows_moves_almost_no_verdicts(seed, names):
    features, _, labels = blobs(rows=400, classes=4, noise=0.15, spread=1.5, seed=seed)
    order = np.random.default_rng(seed).permutation(400)
    before = clean(features, labels)[0]["verdict"][order]
    after = clean(features[order], np.array(names)[labels[order]])[0]["verdict"]
    assert np.mean(before != after) <= 0.01


def test_groups_that_cycle_through_the_classes_leave_each_class_to_learn_from():
    features, true, labels = blobs(rows=240, classes=8, noise=0.05)
    rows, _ = clean(features, labels, groups=[f"patient{row % 48}" for row in range(240)])
    assert wrong_left(rows, true) == 0


def test_a_small_dataset_shows_its_few_errors():
    features, true, labels = blobs(rows=45, noise=0.07, spread=0.9)
    assert wrong_left(clean(features, labels)[0], true) == 0


def test_noise_towards_each_rows_look_alike_is_counted_among_many_classes():
    features, true, _ = blobs(rows=3000, classes=30, spread=1.1)
    random = np.random.default_rng(6)
    distances = cdist(features, [features[true == c].mean(axis=0) for c in range(30)])
    seen = (distances + random.normal(0, 0.8, distances.shape)).argmin(axis=1)
    labels = np.where(random.random(3000) < 0.8, seen, true)
    rows, summary = clean(features, labels)
    assert summary["estimated_error_rate"] == pytest.approx(np.mean(labels != true), rel=0.25)
    assert wrong_left(rows, true) < 0.5 * np.mean(labels != true)


def test_poor_features_leave_the_interval_wide():
    features, true, labels = blobs(rows=300, noise=0.2, spread=12)
    summary = clean(features, labels)[1]
    assert summary["separation"]["grade"] == "poor"
    assert summary["estimated_error_interval"][1] > np.mean(labels != true)


def test_a_group_too_large_to_search_past_holds_no_outliers(monkeypatch):
    monkeypatch.setattr("labelfix.features.neighbours.MOST_SEARCHED", 60)
    features, _, labels = blobs(rows=900, noise=0)
    frames = features[0] + 0.01 * np.random.default_rng(7).normal(size=(80, 24))
    groups = [""] * 900 + ["video"] * 80
    rows, _ = clean(np.vstack([features, frames]), [*labels, *[labels[0]] * 80], groups)
    assert set(rows["flags"][-80:]) == {""}


@pytest.mark.parametrize("share", [0.15, 0.3, 0.45, 0.5])
def test_two_classes_that_are_partly_swapped_stay_in_the_estimate(share):
    features, true, _ = blobs(rows=2000, classes=10, spread=1)
    swapped = (true < 2) & (np.random.default_rng(8).random(2000) < share)
    labels = np.where(swapped, 1 - true, true)
    rows, summary = clean(features, labels)
    assert summary["estimated_error_rate"] > max(0.02, 0.4 * swapped.mean())
    assert np.mean(rows["label"] != true) <= swapped.mean() + 0.003


def test_a_dataset_that_was_cleaned_once_still_shows_what_is_left():
    features, true, labels = blobs(rows=2000, classes=6, noise=0.1, spread=1.8)
    once = clean(features, labels)[0]["label"]
    assert clean(features, once)[1]["estimated_error_rate"] > np.mean(once != true) / 2 > 0.01


def test_a_clean_looking_dataset_is_still_ranked():
    features, true, _ = blobs(rows=900, spread=1.5)
    rows, _ = clean(features, true)
    distances = cdist(features, [features[true == c].mean(axis=0) for c in range(3)])
    own = distances[np.arange(900), true].copy()
    distances[np.arange(900), true] = np.inf
    hardest = np.argsort(distances.min(axis=1) - own)[:20]
    assert len(set(rows["error_probability"])) == 900
    assert len(set(hardest) & set(np.argsort(-rows["error_probability"])[:20])) >= 14
    assert (rows["alternative_label"][hardest] == distances.argmin(axis=1)[hardest]).mean() > 0.9


def test_a_label_that_is_probably_wrong_is_never_kept_among_many_classes():
    features, _, labels = blobs(rows=2000, classes=40, noise=0.3, spread=1.8)
    rows, _ = clean(features, labels)
    likely = rows["error_probability"] > 0.5
    assert (likely & (rows["suggested_label"] == labels)).any()
    assert (likely == (rows["verdict"] != "keep")).all()


def test_features_of_low_rank_are_judged_like_any_others():
    features, true, labels = blobs(rows=3000)
    centres = np.stack([features[true == c].mean(axis=0) for c in range(3)])
    for flat in (np.eye(3)[true], np.repeat(features @ centres.T, 100, axis=1) * 1e4):
        assert wrong_left(clean(flat, labels)[0], true) == 0


@pytest.fixture(scope="module")
def digits():
    """Real pixels, with a tenth of the labels drawn from a weak classifier's confusions."""
    pixels, true = load_digits(return_X_y=True)
    weak = LogisticRegression(alpha=500, max_iter=200).fit(pixels[:300, ::2], true[:300])
    chances = weak.predict_proba(pixels[:, ::2]) * (1 - np.eye(10)[true])
    random, doubt = np.random.default_rng(0), chances.sum(axis=1)
    labels = true.copy()
    for row in random.choice(len(true), 180, replace=False, p=doubt / doubt.sum()):
        labels[row] = random.choice(10, p=chances[row] / doubt[row])
    return pixels, true, labels


def test_errors_that_follow_the_image_are_found_in_real_pixels(digits):
    pixels, true, labels = digits
    rows, summary = clean(pixels, labels)
    low, high = summary["estimated_error_interval"]
    assert 0.05 < low < 0.1 < high < 0.2
    assert wrong_left(rows, true) < 0.03
    assert (rows["label"] == true)[rows["verdict"] == "relabel"].mean() > 0.96
    assert clean(pixels, true)[1]["verdicts"]["relabel"] <= 3


def test_seeds_and_a_few_missing_rows_hardly_move_the_estimate(digits):
    pixels, _, labels = digits
    estimates = []
    for seed in range(3):
        kept = np.random.default_rng(seed).permutation(len(labels))[:-18]
        found = labelfix.find_issues(labels[kept], features=pixels[kept], seed=seed)
        estimates.append(found.summary["estimated_error_rate"])
    assert np.ptp(estimates) < 0.1 * np.mean(estimates)
