import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.making import labelfix, read_rows, tiny_backbone, write_blobs, write_colours, write_rows

TRAINING = ["--epochs", 4, "--learning-rate", 0.01, "--width", 32]


@pytest.fixture
def probe_run(tmp_path):
    table, features = write_blobs(tmp_path / "data")
    labelfix("clean", table, "--features", features, "--out", tmp_path / "run")
    return tmp_path / "run", table, features


@pytest.mark.parametrize(
    "command", [["clean"], ["train-dld", *TRAINING], ["train-dulc", *TRAINING]], ids=lambda c: c[0]
)
def test_any_run_with_a_model_predicts_without_its_data(tmp_path, command):
    table, features = write_blobs(tmp_path / "data")
    labelfix(*command, table, "--features", features, "--out", tmp_path / "run")
    shutil.rmtree(tmp_path / "data")
    table, features = write_blobs(tmp_path / "new", noise=0.1, seed=1)
    out = tmp_path / "new/predicted.csv"
    arguments = [tmp_path / "run", table, "--features", features, "--out", out, "--json"]
    assert labelfix("predict", *arguments).json["accuracy"] == pytest.approx(0.9)
    for row, truth in zip(read_rows(out), read_rows(table), strict=True):
        assert list(row) == ["path", "label", "confidence"]
        assert (row["path"], row["label"]) == (truth["path"], truth["true_label"])
        assert 1 / 3 < float(row["confidence"]) <= 1


@pytest.mark.parametrize(
    "command",
    [["clean"], ["train-dulc", "--epochs", 1, "--precision", "float32"]],
    ids=["embedded alike", "on pixels"],
)
def test_a_plain_folder_is_labelled_and_every_file_accounted_for(tmp_path, command):
    photos = write_colours(tmp_path / "photos", each=10, flipped=0)
    labelfix(*command, photos, "--out", tmp_path / "run", *tiny_backbone(tmp_path))
    new = write_colours(tmp_path / "new", each=4, flipped=0, seed=1) / "green"
    (new / "broken.png").write_bytes(b"not an image")
    out = tmp_path / "work/predicted.csv"
    summary = labelfix("predict", tmp_path / "run", new, "--out", out, "--json").json
    assert (summary["rows"], summary["accuracy"]) == (5, None)
    assert list(summary["unreadable"]) == ["broken.png"]
    rows = read_rows(out)
    assert [row["label"] for row in rows] == ["", *["green"] * 4]
    assert rows[0]["confidence"] == ""
    assert all((out.parent / row["path"]).is_file() for row in rows)


def test_a_probe_with_features_never_imports_torch(probe_run, tmp_path):
    run, table, features = probe_run
    script = (
        "import sys, labelfix; run, table, features, out = sys.argv[1:]\n"
        "assert labelfix.predict(run, table, features=features, out=out).summary['accuracy']\n"
        "assert 'torch' not in sys.modules"
    )
    arguments = [run, table, features, tmp_path / "p.csv"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)


def test_classes_that_the_model_never_saw_count_as_wrong(probe_run, tmp_path):
    run, table, features = probe_run
    rows = [(row["path"], row["true_label"].replace("c2", "new")) for row in read_rows(table)]
    table = write_rows(tmp_path / "other.csv", [("path", "label"), *rows])
    result = labelfix("predict", run, table, "--features", features, "--out", tmp_path / "p.csv")
    assert "66.67%" in result.out
    assert "never saw" in result.out


def test_bad_input_gets_a_clear_message_and_overwrites_nothing(probe_run, tmp_path):
    run, table, features = probe_run
    before = table.read_bytes(), (run / "labels.csv").read_bytes()

    def refusal(run, features=features, out=tmp_path / "p.csv"):
        result = labelfix("predict", run, table, "--features", features, "--out", out)
        assert result.code == 2
        return result.err

    np.save(tmp_path / "narrow.npy", np.load(features)[:, :5])
    assert "5 dimensions" in refusal(run, tmp_path / "narrow.npy")
    assert "the dataset itself" in refusal(run, out=table)
    assert "did not write it" in refusal(run, out=run / "labels.csv")
    assert "holds no model" in refusal(tmp_path)
    photos = write_colours(tmp_path / "photos", each=1)
    assert "pass --features" in labelfix("predict", run, photos, "--out", tmp_path / "p.csv").err
    (run / "model.safetensors").write_bytes(b"damaged")
    assert "damaged" in refusal(run)
    assert (table.read_bytes(), (run / "labels.csv").read_bytes()) == before
    assert not (tmp_path / "p.csv").exists()
