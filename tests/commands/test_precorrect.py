import numpy as np
import pytest

from labelfix.pipeline.dld_targets import inherited, with_backbone
from labelfix.settings.common import DEFAULT_BACKBONE
from labelfix.settings.dld import TrainDldSettings
from labelfix.settings.fields import resolve
from tests.making import (
    blobs,
    labelfix,
    read_rows,
    tiny_backbone,
    write_blobs,
    write_colours,
    write_rows,
)


def precorrect(table, features, *options):
    out = table.parent / "pre"
    return labelfix("precorrect", table, "--features", features, "--out", out, "--json", *options)


@pytest.mark.parametrize(
    "options", [[], ["--targets", "vote"], ["--targets", "vote", "--metric", "euclidean"]]
)
def test_wrong_labels_get_the_true_class_as_their_target(tmp_path, options):
    table, features = write_blobs(tmp_path)
    result = precorrect(table, features, *options)
    assert "feature space" in result.err
    assert result.json["second_view"] == "features"
    assert sum(result.json["partition"].values()) == 300
    for row, truth in zip(read_rows(tmp_path / "pre/labels.csv"), read_rows(table), strict=True):
        assert row["target"] == row["vote"] == row["suggested_label"] == truth["true_label"]
        right = truth["label"] == truth["true_label"]
        assert row["partition"] in ("hard", "clean" if right else "noisy")
    with np.load(tmp_path / "pre/targets.npz") as stored:
        np.testing.assert_allclose(stored["y0_weights"].sum(axis=1), 1, rtol=1e-5)
        assert not stored["yn_weights"][stored["partition"] == 0].any()


def test_the_vote_does_not_overwrite_clean_labels_where_classes_overlap(tmp_path):
    precorrect(*write_blobs(tmp_path, rows=600, noise=0, spread=4), "--targets", "vote")
    rows = read_rows(tmp_path / "pre/labels.csv")
    assert sum(row["vote"] != row["given_label"] for row in rows) > 60
    assert sum(row["label"] != row["given_label"] for row in rows) <= 3


def test_a_poor_vote_counts_for_nothing_beside_the_probes_unless_it_judges_alone(tmp_path):
    table, features = write_blobs(tmp_path, noise=0.4)
    summary = precorrect(table, features, "--neighbours", 1).json
    weights = {entry["source"]: entry["weight"] for entry in summary["judged_by"]}
    assert weights["vote in two views"] == 0 < weights["probe"]
    assert summary["estimated_error_rate"] == pytest.approx(0.4, abs=0.05)
    alone = precorrect(table, features, "--neighbours", 1, "--method-only").json
    assert alone["judged_by"] == [{"source": "vote in two views", "weight": 1}]


def test_rows_whose_views_disagree_are_hard(tmp_path):
    table, features = write_blobs(tmp_path, noise=0)
    strong = np.load(features)
    strong[:6] = blobs(seed=1)[0][1:7]
    np.save(tmp_path / "strong.npy", strong)
    result = precorrect(table, features, "--strong-features", tmp_path / "strong.npy")
    assert "feature space" not in result.err
    parts = [row["partition"] for row in read_rows(tmp_path / "pre/labels.csv")]
    assert parts == ["hard"] * 6 + ["clean"] * 294


def test_images_give_real_views_and_unreadable_ones_stay_outside_the_sets(tmp_path):
    photos = write_colours(tmp_path / "photos", each=12, flipped=1)
    (photos / "red/broken.png").write_bytes(b"not an image")
    out = tmp_path / "pre"
    result = labelfix("precorrect", photos, "--out", out, "--json", *tiny_backbone(tmp_path))
    assert result.json["second_view"] == "images"
    rows = {row["path"]: row for row in read_rows(out / "labels.csv")}
    broken = rows.pop("red/broken.png")
    assert (broken["verdict"], broken["partition"], broken["target"]) == ("unchecked", "", "")
    assert all(path.split("/")[1].startswith(row["vote"] + "-") for path, row in rows.items())


@pytest.mark.parametrize("options", [[], ["--neighbours", "50", "--targets", "vote"]])
def test_fewer_rows_than_neighbours_leave_clean_labels_alone(tmp_path, options):
    assert precorrect(*write_blobs(tmp_path, rows=12, noise=0), *options).code == 0
    for row in read_rows(tmp_path / "pre/labels.csv"):
        assert row["label"] == row["target"] == row["given_label"]


def test_a_class_of_one_image_keeps_its_label(tmp_path):
    features, _, given = blobs(rows=60, noise=0)
    np.save(tmp_path / "f.npy", features)
    rows = [(f"{row}.png", f"c{label}" if row else "rare") for row, label in enumerate(given)]
    precorrect(write_rows(tmp_path / "t.csv", [("path", "label"), *rows]), tmp_path / "f.npy")
    assert read_rows(tmp_path / "pre/labels.csv")[0]["label"] == "rare"


def test_a_mismatched_second_view_is_refused(tmp_path):
    table, features = write_blobs(tmp_path)
    np.save(tmp_path / "narrow.npy", np.load(features)[:, :5])
    result = precorrect(table, features, "--strong-features", tmp_path / "narrow.npy")
    assert result.code == 2
    assert "not from one backbone" in result.err
    assert not (tmp_path / "pre").exists()


def test_settings_taken_from_a_dulc_run_replay(tmp_path):
    table, features = write_blobs(tmp_path, rows=60)
    options = ["--features", features, "--epochs", 1, "--folds", 1, "--width", 8]
    labelfix("train-dulc", table, *options, "--out", tmp_path / "dulc")
    labelfix("precorrect", tmp_path / "dulc", "--out", tmp_path / "pre")
    labelfix("precorrect", "--config", tmp_path / "pre/settings.yaml", "--out", tmp_path / "again")
    assert read_rows(tmp_path / "again/labels.csv") == read_rows(tmp_path / "pre/labels.csv")


def test_a_backbone_that_is_asked_for_wins_over_the_runs_even_if_it_is_the_default(tmp_path):
    photos, run = write_colours(tmp_path / "photos", each=5), tmp_path / "run"
    labelfix("clean", photos, "--out", run, *tiny_backbone(tmp_path))

    def extractor(**given):
        settings = with_backbone(inherited(resolve(TrainDldSettings, {"data": run, **given})))
        return settings.backbone, settings.image_size, bool(settings.weights)

    assert extractor() == ("test_vit", 32, True)
    assert extractor(backbone=DEFAULT_BACKBONE) == (DEFAULT_BACKBONE, 224, False)
