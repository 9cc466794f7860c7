"""Changes to a dataset that has a baseline: which fail, and which pass."""

import numpy as np
import pytest
from PIL import ImageOps

from labelfix import apply, check, clean
from tests.issues.scenes import run_on, scene
from tests.making import blobs, labelfix, write_rows

FEATURES, TRUE, _ = blobs(rows=3000, classes=4, noise=0)
OLD = {row: f"c{TRUE[row]}" for row in range(400)}


@pytest.fixture(autouse=True)
def baseline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commit(OLD, baseline=None, write_baseline="base.txt")


def commit(labels, features=FEATURES, **options):
    write_rows("labels.csv", [("path", "label"), *((f"{r}.png", c) for r, c in labels.items())])
    np.save("features.npy", features[list(labels)])
    return gate(**options)


def gate(**options):
    """Return the message of each check that did not pass."""
    found = check("labels.csv", features="features.npy", **{"baseline": "base.txt"} | options)
    return {
        c["name"]: c["message"] for c in found.summary["gate"]["checks"] if c["status"] != "passed"
    }


def added(rows):
    return OLD | {row: f"c{TRUE[row]}" for row in rows}


def test_two_swapped_classes_fail_until_the_baseline_is_written_again():
    swapped = {row: {"c0": "c1", "c1": "c0"}.get(label, label) for row, label in OLD.items()}
    assert '"c0" had, 100 are now in "c1"' in commit(swapped)["lost-classes"]
    assert gate(baseline=None, write_baseline="base.txt") == gate() == {}


def test_a_deleted_class_fails_unless_allowed_and_a_renamed_one_passes():
    assert '"c2" had 100' in commit({r: c for r, c in OLD.items() if c != "c2"})["lost-classes"]
    assert gate(allow=["lost-classes"]) == {}
    assert commit({row: label.replace("c2", "fox") for row, label in OLD.items()}) == {}


def test_a_batch_of_strangers_fails_and_a_new_class_does_not():
    random, features = np.random.default_rng(0), FEATURES.copy()
    features[400:430] = random.normal(size=24) + 0.5 * random.normal(size=(30, 24))
    assert "30 new rows" in commit(OLD | dict.fromkeys(range(400, 430), "c0"), features)["outliers"]
    assert "outliers" not in gate(allow=["outliers"])
    assert commit(OLD | dict.fromkeys(range(400, 430), "new"), features) == {}


def test_many_good_rows_do_not_hide_a_few_bad_ones():
    assert commit(added(range(400, 2400))) == {}
    bad = {row: f"c{(TRUE[row] + 1) % 4}" for row in range(2400, 2420)}
    failed = commit(added(range(400, 2400)) | bad)
    assert "worse than the baseline's rows" in failed["error rate"]


@pytest.mark.parametrize("rows", [1, 6, 40, 300])
def test_good_rows_pass(rows):
    assert commit(added(range(400, 400 + rows))) == {}


def test_what_apply_changed_passes():
    run = clean("labels.csv", features="features.npy", out="run")
    apply(run, rename=["c0=c1"], in_place=True)
    assert gate() == {}


@pytest.mark.parametrize("spread", [0, 1e-7, 1])
@pytest.mark.parametrize("rows", [24, 500])
def test_features_that_say_nothing_give_exit_2(rows, spread):
    commit({r: f"c{TRUE[r]}" for r in range(1000, 1000 + rows)})
    np.save("features.npy", 1 + spread * np.random.default_rng(rows).normal(size=(rows, 24)))
    assert labelfix("check", "labels.csv", "--features", "features.npy").code == 2


def test_a_mirrored_test_image_in_training_fails_and_names_its_twin(tmp_path):
    images = {"test/a/x.png": scene(0)}
    run_on(tmp_path, images)
    data = ["check", "data/labels.csv", "--features", "features.npy"]
    labelfix(*data, "--write-baseline", "base.txt")
    run_on(tmp_path, images | {"a/y.jpg": ImageOps.mirror(scene(0))})
    result = labelfix(*data, "--baseline", "base.txt")
    assert result.code == 3
    assert 'a/y.jpg: given a; an altered copy of "test/a/x.png", in test' in result.out
    assert labelfix(*data, "--baseline", "base.txt", "--allow", "leaks").code == 0
    reported = labelfix(*data, "--max-error-rate", 1)
    assert (reported.code, "1 of 1 test images" in reported.out) == (0, True)


def test_a_class_that_cannot_be_judged_is_named_with_its_cause():
    features = FEATURES.copy()
    features[400:406] = features[400] + 3
    commit(OLD | dict.fromkeys(range(400, 406), "same") | {406: "rare"}, features)
    out = labelfix("check", "labels.csv", "--features", "features.npy").out
    assert 'are copies, or in under 3 groups ("same")' in out
    assert 'too few training images ("rare")' in out
