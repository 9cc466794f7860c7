import json
import shutil
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch

from labelfix.methods.dld.model import from_model, probabilities
from labelfix.pipeline.method_judging import judge_method
from labelfix.runs.models import read_model
from labelfix.settings.dld import TrainDldSettings
from labelfix.settings.fields import resolve
from labelfix.training.task import Task
from tests.making import (
    blobs,
    labelfix,
    read_rows,
    tiny_backbone,
    write_blobs,
    write_colours,
    write_rows,
)

QUICK = ["--epochs", 4, "--width", 32, "--learning-rate", 0.01, "--device", "cpu", "--json"]
CONFIGS = sorted((Path(__file__).parents[2] / "examples/configs").glob("dld-*.yaml"))


def train(table, features, out, *options):
    return labelfix("train-dld", table, "--features", features, "--out", out, *QUICK, *options)


def same_weights(first, second):
    ours, theirs = read_model(first).tensors, read_model(second).tensors
    return all(np.array_equal(ours[name], theirs[name]) for name in ours)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dld")
    table, features = write_blobs(folder, noise=0.3)
    test, test_features = write_blobs(folder / "test", noise=0, seed=1)
    options = ["--test", test, "--test-features", test_features]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LABELFIX_CACHE_DIR", str(folder / "cache"))
        return table, features, folder / "run", train(table, features, folder / "run", *options)


def test_it_learns_the_true_classes_from_noisy_labels(trained):
    table, _, run, result = trained
    log = [json.loads(line) for line in (run / "epochs.jsonl").read_text().splitlines()]
    assert len(log) == 4
    assert result.json["test_accuracy"] == log[-1]["test_accuracy"] > 0.98
    pairs = zip(read_rows(run / "labels.csv"), read_rows(table), strict=True)
    assert all(row["suggested_label"] == truth["true_label"] for row, truth in pairs)


def test_the_test_set_steers_nothing(trained, tmp_path):
    table, features, run, _ = trained
    train(table, features, tmp_path / "run")
    assert same_weights(run, tmp_path / "run")


@pytest.mark.parametrize("ablation", ["--no-directional", "--no-precorrection"])
def test_each_ablation_changes_the_model(trained, tmp_path, ablation):
    table, features, run, _ = trained
    summary = train(table, features, tmp_path / "run", ablation).json
    assert not same_weights(run, tmp_path / "run")
    assert (summary["partition"]["clean"] == 300) == (ablation == "--no-precorrection")


@pytest.mark.parametrize("epochs_done", [2, 6], ids=["in the model", "in a fold"])
def test_a_stopped_run_resumes_to_the_same_result(trained, tmp_path, monkeypatch, epochs_done):
    table, features, run, _ = trained
    begun = []

    def begin_epoch(*_):
        begun.append(1)
        if len(begun) == epochs_done + 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(Task, "begin_epoch", begin_epoch)
    assert train(table, features, tmp_path / "run").code == 130
    assert "Resuming after epoch 2" in train(table, features, tmp_path / "run", "--resume").err
    assert same_weights(run, tmp_path / "run")
    assert read_rows(run / "labels.csv") == read_rows(tmp_path / "run/labels.csv")


def test_evidence_is_not_a_memory_of_the_given_labels(tmp_path):
    """The labels are random and the network can learn them by heart."""
    table, features = write_blobs(tmp_path, rows=90, noise=0)
    np.save(features, np.random.default_rng(0).normal(size=(90, 200)))
    options = ["--no-precorrection", "--feature-dropout", 0, "--epochs", 15]
    options += ["--test", table, "--test-features", features]
    with mock.patch("labelfix.commands.train_dld.judge_method", wraps=judge_method) as judged:
        assert train(table, features, tmp_path / "run", *options).json["test_accuracy"] > 0.95
    prepared, _, source, _ = judged.call_args.args
    assert np.mean(source.logits(slice(None)).argmax(axis=1) == prepared.labels.given) < 0.5


def test_a_precorrect_run_brings_its_targets_and_features(tmp_path):
    table, features = write_blobs(tmp_path)
    pre = tmp_path / "pre"
    labelfix("precorrect", table, "--features", features, "--out", pre, "--targets", "vote")
    with np.load(pre / "targets.npz") as stored:
        arrays = dict(stored)
    arrays["y0_classes"] = (arrays["y0_classes"] + 1) % 3
    np.savez(pre / "targets.npz", **arrays)

    def targets_changed(*options):
        result = labelfix("train-dld", pre, "--out", tmp_path / "run", *QUICK, *options)
        rows = read_rows(tmp_path / "run/labels.csv")
        return all(row["target"] != row["vote"] for row in rows), "again" in result.err

    assert targets_changed() == (True, False)
    assert targets_changed("--targets", "posterior") == (False, True)
    assert targets_changed("--group-regex", r"^\d") == (False, True)
    (pre / "targets.npz").write_bytes(b"PK\x03\x04 and no more")
    result = labelfix("train-dld", pre, "--out", tmp_path / "run")
    assert (result.code, "Run precorrect again" in result.err) == (2, True)


def test_held_out_labels_do_not_reach_the_model(tmp_path):
    table, features = write_blobs(tmp_path)
    for name, label in [("one", "c0"), ("two", "c1")]:
        rows = [
            (row["path"], *((label, "test") if number < 30 else (row["label"], "train")))
            for number, row in enumerate(read_rows(table))
        ]
        split = write_rows(tmp_path / f"{name}.csv", [("path", "label", "split"), *rows])
        train(split, features, tmp_path / name)
    assert same_weights(tmp_path / "one", tmp_path / "two")


def test_two_rows_get_a_clear_message(tmp_path):
    result = train(*write_blobs(tmp_path, rows=2, classes=2, noise=0), tmp_path / "run")
    assert (result.code, "Add images" in result.err) == (2, True)


def test_the_image_encoder_is_trained_and_predicts_from_the_run_alone(tmp_path):
    photos = write_colours(tmp_path / "photos", each=12, flipped=0)
    (photos / "red/broken.png").write_bytes(b"not an image")
    options = [*QUICK, *tiny_backbone(tmp_path), "--image-encoder", "--encoder", "test_resnet"]
    options += ["--encoder-size", 32, "--epochs", 8, "--precision", "float32", "--test", photos]
    summary = labelfix("train-dld", photos, "--out", tmp_path / "run", *options).json
    assert summary["verdicts"]["unchecked"] == 1
    tensors = read_model(tmp_path / "run").tensors
    assert (tensors["encoder.1.weight"] != 1).any()
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    predicted = labelfix("predict", moved, photos, "--out", tmp_path / "p.csv", "--json").json
    assert predicted["accuracy"] == summary["test_accuracy"] > 0.9
    assert list(predicted["unreadable"]) == ["red/broken.png"]


def test_the_image_encoder_reaches_the_verdicts_where_the_features_know_nothing(tmp_path):
    photos = write_colours(tmp_path / "photos", each=20, flipped=0)
    np.save(features := tmp_path / "f.npy", np.random.default_rng(0).normal(size=(60, 2)))
    options = ["--image-encoder", "--encoder", "test_resnet", "--encoder-size", 16]
    options += ["--no-precorrection", "--batch-size", 10, "--epochs", 12, "--precision", "float32"]
    summary = train(photos, features, tmp_path / "run", *options).json
    assert max(summary["judged_by"], key=lambda entry: entry["weight"])["source"] == "dld"
    assert summary["separation"]["score"] > 0.7


def test_confidence_is_calibrated_and_no_label_moves(tmp_path):
    table, features = write_blobs(tmp_path, rows=150, noise=0, spread=3)
    new, true, _ = blobs(rows=3000, spread=3, seed=1)
    train(table, features, tmp_path / "run", "--epochs", 8, "--feature-dropout", 0)
    network = from_model(read_model(tmp_path / "run"))
    after = torch.cat(list(probabilities(network, new))).max(1)
    network.design = replace(network.design, temperature=1.0)
    before = torch.cat(list(probabilities(network, new))).max(1)
    assert torch.equal(before.indices, after.indices)
    accuracy = np.mean(after.indices.numpy() == true)
    assert abs(after.values.mean() - accuracy) < 0.7 * (before.values.mean() - accuracy)


def test_the_image_encoder_needs_images(tmp_path):
    result = train(*write_blobs(tmp_path), tmp_path / "run", "--image-encoder")
    assert (result.code, "needs the images" in result.err) == (2, True)


def test_a_flag_switches_off_a_configs_image_encoder(tmp_path):
    options = ["--config", CONFIGS[0], "--no-image-encoder"]
    assert train(*write_blobs(tmp_path), tmp_path / "run", *options).code == 0


def test_the_paper_configs_hold_valid_settings():
    assert len(CONFIGS) >= 4
    for config in CONFIGS:
        settings = resolve(TrainDldSettings, {"data": "photos", "config": config})
        assert (settings.targets, settings.neighbours) == ("vote", 50)
        assert (settings.direct, settings.sample_from) == (True, "noise")


def test_the_papers_networks_and_sampler_learn_and_are_stored(tmp_path):
    table, features = write_blobs(tmp_path)
    options = ["--direct", "--sample-from", "noise", "--epochs", 12, "--learning-rate", 0.01]
    train(table, features, tmp_path / "run", *options, "--feature-dropout", 0, "--width", 64)
    config = read_model(tmp_path / "run").config
    assert (config["direct"], config["sample_from"]) == (True, "noise")
    labelfix(
        "predict", tmp_path / "run", table, "--features", features, "--out", tmp_path / "p.csv"
    )
    pairs = zip(read_rows(tmp_path / "p.csv"), read_rows(table), strict=True)
    assert np.mean([found["label"] == row["true_label"] for found, row in pairs]) > 0.9
