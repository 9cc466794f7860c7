"""The Python interface, and a user's own probabilities."""

import sys

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from labelfix import InputError, clean, find_issues
from tests.making import (
    blobs,
    labelfix,
    read_rows,
    tiny_backbone,
    write_blobs,
    write_colours,
    write_rows,
)

FEATURES, TRUE, GIVEN = blobs()


def out_of_sample(features, labels):
    return cross_val_predict(LogisticRegression(alpha=20), features, labels, method="predict_proba")


def weights(summary):
    return {source["source"]: source["weight"] for source in summary["judged_by"]}


def test_arrays_give_the_commands_answer_and_nothing_is_written(tmp_path, monkeypatch):
    table, file = write_blobs(tmp_path / "data", spread=1.5)
    run = clean(table, features=file, out=tmp_path / "run")
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    monkeypatch.setenv("LABELFIX_CACHE_DIR", "cache")
    found = find_issues(run.rows["given_label"], features=np.load(file))
    for name in ("label", "verdict", "suggested_label", "alternative_label", "flags", "reason"):
        assert getattr(found, name).tolist() == run.rows[name]
    written = np.array(run.rows["error_probability"], float)
    np.testing.assert_allclose(found.error_probability, written, atol=1e-12)
    assert found.summary.items() <= run.summary.items()
    assert not list((tmp_path / "empty").iterdir())


@pytest.mark.parametrize(
    "names",
    [np.array([7, -2, 10], np.int8), np.array([0.5, 2.0, 10.0]), np.array(["b", "NA", "007"])],
)
def test_labels_come_back_in_their_own_type(names):
    found = find_issues(names[GIVEN], features=FEATURES)
    assert found.label.dtype == found.suggested_label.dtype == names.dtype
    assert (found.label == names[TRUE]).all()


def test_tensors_and_generators_are_taken():
    found = find_issues(torch.tensor(GIVEN), features=torch.tensor(FEATURES, requires_grad=True))
    assert (found.label == TRUE).all()
    assert (find_issues(map(int, GIVEN), features=FEATURES.tolist()).label == TRUE).all()


@pytest.mark.parametrize("missing", [None, float("nan"), ""])
def test_an_unlabelled_row_gets_a_suggestion(missing):
    found = find_issues([missing, *GIVEN[1:].tolist()], features=FEATURES)
    assert (found.verdict[0], found.suggested_label[0]) == ("unchecked", TRUE[0])
    assert found.label[1:].tolist() == TRUE[1:].tolist()


def test_held_out_rows_are_judged_and_groups_across_splits_leak():
    splits = np.where(np.arange(300) < 100, "test", "train")
    found = find_issues(GIVEN, features=FEATURES, splits=splits, groups=[1, *[None] * 298, 1])
    assert (found.label == np.where(splits == "test", GIVEN, TRUE)).all()
    assert set(found.verdict[:100][(GIVEN != TRUE)[:100]]) == {"review"}
    assert np.flatnonzero(found.flags == "leak").tolist() == [0, 299]


def test_images_are_given_as_paths(tmp_path):
    files = sorted(write_colours(tmp_path / "photos").glob("*/*.png"))
    options = {"backbone": "test_vit", "weights": tiny_backbone(tmp_path)[-1], "image_size": 32}
    labels = [*(file.parent.name for file in files), "red"]
    found = find_issues(labels, [*files, tmp_path / "gone.png"], **options)
    assert found.label[:-1].tolist() == [file.name.partition("-")[0] for file in files]
    assert (found.verdict[-1], found.flags[-1]) == ("unchecked", "unreadable")
    assert found.suggested_label[-1] is None


def test_the_result_becomes_a_data_frame(monkeypatch):
    pandas = pytest.importorskip("pandas")
    labels = pandas.Series([pandas.NA, *GIVEN[1:]], index=range(300, 0, -1), dtype="Int64")
    found = find_issues(labels, features=pandas.DataFrame(FEATURES))
    frame = found.to_pandas()
    assert frame["suggested_label"].tolist() == TRUE.tolist()
    assert frame["verdict"][300] == "unchecked"
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(InputError, match="pip install pandas"):
        found.to_pandas()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs images, features or probabilities"),
        ({"features": FEATURES[1:]}, "299 rows"),
        ({"features": FEATURES, "groups": [1, 2]}, "groups has 2 rows"),
        ({"features": FEATURES, "labels": np.eye(3)[GIVEN]}, "one value for each row"),
        ({"features": FEATURES, "labels": [[0, 1]] * 300}, "one value for each row"),
        ({"features": FEATURES, "labels": [0] * 300}, "fewer than two classes"),
        ({"features": FEATURES, "effort": "thorough"}, "needs images"),
        ({"features": FEATURES, "effort": "hard"}, "one of fast, auto, thorough"),
        ({"images": "photos/"}, "Give a path, a PIL image"),
        ({"probabilities": np.eye(4)[GIVEN]}, "4 columns and the labels have 3 classes"),
        ({"probabilities": FEATURES[:, :3]}, "apply a softmax"),
        ({"probabilities": np.eye(3)[(TRUE + 1) % 3]}, "in another order"),
        ({"probabilities": np.full((300, 3), np.nan)}, "NaN"),
    ],
)
def test_bad_input_is_refused_by_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        find_issues(**{"labels": GIVEN, **arguments})


def test_probabilities_alone_need_no_images_and_replay(tmp_path):
    table, _ = write_blobs(tmp_path)
    np.save(tmp_path / "p.npy", out_of_sample(FEATURES, GIVEN))
    run = tmp_path / "run"
    result = labelfix("clean", table, "--probabilities", tmp_path / "p.npy", "--out", run, "--json")
    assert weights(result.json) == {"probabilities": 1}
    assert [row["label"] for row in read_rows(run / "labels.csv")] == [f"c{t}" for t in TRUE]
    labelfix("clean", "--config", run / "settings.yaml", "--out", tmp_path / "again")
    assert read_rows(tmp_path / "again/labels.csv") == read_rows(run / "labels.csv")
    assert labelfix("check", table, "--probabilities", tmp_path / "p.npy").code == 3
    assert "holds no model" in labelfix("predict", run, table, "--out", tmp_path / "p.csv").err


@pytest.mark.parametrize("kind", [int, str], ids=["sorted as numbers", "sorted as text"])
def test_columns_may_be_sorted_either_way(tmp_path, kind):
    features, true, given = blobs(rows=600, classes=12)
    np.save(tmp_path / "p.npy", out_of_sample(features, given.astype(kind)))
    rows = [("path", "label"), *((f"{row}.png", label) for row, label in enumerate(given))]
    table = write_rows(tmp_path / "t.csv", rows)
    run = clean(table, probabilities=tmp_path / "p.npy", out=tmp_path / "run")
    assert run.rows["suggested_label"] == true.astype(str).tolist()


def test_each_source_is_weighed_by_what_it_knows():
    noise = np.random.default_rng(0).normal(size=FEATURES.shape)
    useless = find_issues(GIVEN, features=FEATURES, probabilities=out_of_sample(noise, GIVEN))
    useful = find_issues(GIVEN, features=noise, probabilities=out_of_sample(FEATURES, GIVEN))
    assert weights(useless.summary)["probabilities"] < 0.1
    assert weights(useful.summary)["probabilities"] > 0.7
    assert (useless.suggested_label == TRUE).all()
    assert (useful.suggested_label == TRUE).all()
