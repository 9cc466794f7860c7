from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from PIL import Image

from labelfix.features.image_text.model import ImageTextModel
from labelfix.features.vectors import Features
from labelfix.methods.dulc.networks import Architecture, build
from labelfix.methods.dulc.objective import Dulc, Examples, Recipe
from labelfix.methods.dulc.sources import Vectors, outputs
from labelfix.pipeline.default_method import with_second_look
from labelfix.pipeline.dulc_inputs import load_inputs
from labelfix.pipeline.method_judging import judge_method
from labelfix.runs.run import read_run
from labelfix.settings.common import DEFAULT_BACKBONE
from labelfix.settings.fields import resolve
from labelfix.settings.train_dulc import DulcSettings
from tests.making import (
    blobs,
    labelfix,
    read_rows,
    tiny_backbone,
    write_blobs,
    write_colours,
    write_rows,
)

CONFIGS = sorted((Path(__file__).parents[2] / "examples" / "configs").glob("dulc-*.yaml"))
QUICK = ["--width", 32, "--epochs", 6, "--learning-rate", 0.01]


def train(*arguments, out):
    result = labelfix("train-dulc", *arguments, "--out", out, "--json")
    assert result.code == 0, result.err
    return read_run(out)


def sources(run):
    return [entry["source"] for entry in run.summary["judged_by"]]


def predicted(run, *arguments):
    out = run.folder.with_name("predicted.csv")
    result = labelfix("predict", run.folder, *arguments, "--out", out)
    assert result.code == 0, result.err
    return read_rows(out)


def test_the_head_corrects_wrong_labels_and_gives_them_high_weights(tmp_path):
    table, features = write_blobs(tmp_path, noise=0.2)
    run = train(table, "--features", features, *QUICK, out=tmp_path / "run")
    true = [row["true_label"] for row in read_rows(table)]
    assert np.equal(run.rows["suggested_label"], true).mean() > 0.98
    alpha, wrong = np.array(run.rows["alpha"], float), np.not_equal(run.rows["given_label"], true)
    assert alpha[wrong].min() > alpha[~wrong].max()
    assert [row["label"] for row in predicted(run, table, "--features", features)] == true


def test_a_head_that_memorises_is_still_judged_by_rows_it_never_saw(tmp_path):
    table, features = write_blobs(tmp_path, rows=150, noise=0.2)
    options = ["--cross-entropy", "--epochs", 40, "--learning-rate", 0.01, "--batch-size", 50]
    with mock.patch("labelfix.commands.train_dulc.judge_method", wraps=judge_method) as spy:
        run = train(table, "--features", features, *options, out=tmp_path / "run")
    remembered = [row["label"] for row in predicted(run, table, "--features", features)]
    assert remembered == run.rows["given_label"]
    _, true, given = blobs(rows=150, noise=0.2)
    favoured = spy.call_args.args[2].logits(slice(None)).argmax(1)
    assert (favoured == given)[given != true].mean() < 0.3


@pytest.mark.parametrize("options", [[], ["--method-only"]])
def test_right_labels_in_overlapping_classes_are_left_alone(tmp_path, options):
    table, features = write_blobs(tmp_path, rows=600, noise=0, spread=5)
    run = train(table, "--features", features, *QUICK, *options, out=tmp_path / "run")
    assert run.summary["verdicts"]["relabel"] <= 3


def test_a_network_that_learnt_nothing_leaves_the_verdicts_as_good_as_cleans(tmp_path):
    table, features = write_blobs(tmp_path, noise=0.3)
    true = [row["true_label"] for row in read_rows(table)]
    options = [table, "--features", features, "--epochs", 1, "--width", 1, "--learning-rate", 0]
    beside = train(*options, out=tmp_path / "beside")
    alone = train(*options, "--method-only", out=tmp_path / "alone")
    assert (sources(beside), sources(alone)) == (["probe", "vote", "dulc"], ["dulc"])
    assert beside.rows["suggested_label"] == true != alone.rows["suggested_label"]


def test_without_folds_a_networks_memory_does_not_count(tmp_path):
    table, features = write_blobs(tmp_path, rows=60)
    run = train(table, "--features", features, *QUICK, "--folds", 1, out=tmp_path / "run")
    assert sources(run) == ["probe", "vote"]


@pytest.mark.parametrize(
    ("given", "first", "second"),
    [
        ({}, (DEFAULT_BACKBONE, 140), True),
        ({"image_size": 56}, (DEFAULT_BACKBONE, 56), True),
        ({"backbone": "test_vit", "image_size": 32}, ("test_vit", 32), False),
        ({"method_only": True}, None, False),
        ({"from_scratch": True}, None, False),
        ({"from_scratch": True, "backbone": "resnet50", "effort": "thorough"},
         (DEFAULT_BACKBONE, 224), True),
    ],
)  # fmt: skip
def test_a_pixel_run_takes_cleans_looks_and_its_settings_replay_them(
    tmp_path, given, first, second
):
    settings = resolve(DulcSettings, {"data": write_colours(tmp_path, each=3), **given})
    features = Features(blobs(rows=9)[0])
    for _ in range(2):
        with (
            mock.patch(
                "labelfix.pipeline.dulc_inputs.load_features", return_value=features
            ) as embed,
            mock.patch.object(ImageTextModel, "require_exists"),
        ):
            inputs = load_inputs(settings, torch.device("cpu"))
        asked = [(call.args[1].backbone, call.args[1].image_size) for call in embed.mock_calls]
        assert (asked, bool(inputs.looks.second)) == ([first] if first else [], second)
        settings = with_second_look(inputs.settings, inputs.looks.second)


def test_each_ablation_changes_the_training(tmp_path):
    table, features = write_blobs(tmp_path, rows=60)
    variants = [
        "--seed=0", "--no-strong-augmentation", "--no-sharpening", "--no-jsd",
        "--no-jsd-normalization", "--no-linear-decay", "--cross-entropy", "--mixup=0",
        "--contrastive-weight=0.1", "--confidence-penalty=1",
    ]  # fmt: skip
    options = [table, "--features", features, *QUICK, "--epochs", 3, "--folds", 1]
    losses = {train(*options, flag, out=tmp_path / "run").epochs[-1]["loss"] for flag in variants}
    assert len(losses) == len(variants)


def test_tiny_classes_survive_beside_large_ones(tmp_path):
    vectors, true, _ = blobs(rows=2400, classes=4, noise=0)
    keep = np.concatenate([np.flatnonzero(true == c)[:n] for c, n in enumerate([600, 300, 6, 1])])
    np.save(features := tmp_path / "features.npy", vectors[keep])
    rows = [(f"{row}.png", f"c{true[row]}") for row in keep]
    table = write_rows(tmp_path / "labels.csv", [("path", "label"), *rows])
    run = train(table, "--features", features, "--width", 64, out=tmp_path / "run")
    assert run.rows["label"][:-1] == run.rows["given_label"][:-1]
    assert run.rows["alpha"][-1] == "0.0000"
    labels = [row["label"] for row in predicted(run, table, "--features", features)]
    assert labels[:-1] == run.rows["given_label"][:-1]


def test_held_out_rows_are_not_trained_on_and_decided_rows_not_corrected(tmp_path):
    table, features = write_blobs(tmp_path, rows=90, noise=0)
    rows = [
        (r["path"], r["label"], "test" * (i < 9) or "train") for i, r in enumerate(read_rows(table))
    ]
    write_rows(table, [("path", "label", "split"), *rows])
    decisions = write_rows(tmp_path / "decisions.csv", [("path", "label"), ("9.png", "c1")])
    run = train(table, "--features", features, "--decisions", decisions, *QUICK, out=tmp_path / "r")
    assert run.rows["alpha"][:10] == [""] * 9 + ["0.0000"]


@pytest.mark.parametrize("way", ["from scratch", "fine-tuning"])
def test_pixel_models_learn_and_predict_from_the_run_alone(tmp_path, way):
    data = write_colours(tmp_path / "data")
    (data / "red" / "broken.png").write_text("no image")
    options = ["--from-scratch", "--width", 4, "--image-size", 16, "--warmup-epochs", 4]
    options = options if way == "from scratch" else tiny_backbone(tmp_path)
    run = train(data, *options, "--epochs", 6, out=tmp_path / "run")
    assert run.summary["flags"]["unreadable"] == 1
    frozen = [] if way == "from scratch" else ["probe", "vote"]
    assert sources(run) == [*frozen, "dulc"]
    (tmp_path / "tiny.safetensors").unlink(missing_ok=True)
    rows = predicted(run, write_colours(tmp_path / "new", each=5, flipped=0, seed=1))
    assert [row["label"] for row in rows] == [Path(row["path"]).parent.name for row in rows]


def test_fine_tuning_tells_a_class_from_its_mirror_image(tmp_path):
    random = np.random.default_rng(0)
    for number in range(60):
        name = ["left", "right"][number % 2]
        pixels = random.integers(0, 60, (32, 32, 3), dtype=np.uint8)
        pixels[:, :8] += 180
        (tmp_path / "data" / name).mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(pixels[:, ::-1] if name == "right" else pixels)
        picture.save(tmp_path / "data" / name / f"{number}.png")
    options = [*tiny_backbone(tmp_path), "--epochs", 6, "--precision", "float32"]
    options += ["--folds", 1]
    options += ["--backbone-rate", 1, "--learning-rate", 0.003, "--no-strong-augmentation"]
    rows = predicted(train(tmp_path / "data", *options, out=tmp_path / "run"), tmp_path / "data")
    assert [row["label"] for row in rows] == [Path(row["path"]).parent.name for row in rows]
    assert min(float(row["confidence"]) for row in rows) > 0.8


def test_a_short_run_of_a_long_config_still_corrects_labels(tmp_path):
    table, features = write_blobs(tmp_path, rows=60)
    options = [*QUICK, "--warmup-epochs", 30, "--folds", 1]
    run = train(table, "--features", features, *options, out=tmp_path / "run")
    assert [entry["mean_alpha"] > 0 for entry in run.epochs] == [False] * 3 + [True] * 3


def test_saved_settings_replay_the_run(tmp_path):
    table, features = write_blobs(tmp_path, rows=60)
    first = train(table, "--features", features, *QUICK, out=tmp_path / "first")
    second = train("--config", first.folder / "settings.yaml", out=tmp_path / "second")
    assert first.rows == second.rows


def test_flags_switch_off_what_a_config_switched_on(tmp_path):
    table, features = write_blobs(tmp_path, rows=60)
    (config := tmp_path / "c.yaml").write_text("from_scratch: true\ncross_entropy: true")
    options = ["--config", config, "--no-from-scratch", "--no-cross-entropy", "--folds", 1]
    run = train(table, "--features", features, *QUICK, *options, out=tmp_path / "run")
    assert run.epochs[-1]["mean_alpha"] > 0


@pytest.mark.parametrize(
    ("options", "repeated"),
    [([], True), (["--no-oversampling"], False), (["--cross-entropy"], False)],
)
def test_small_classes_are_repeated_only_in_our_own_recipe(tmp_path, options, repeated):
    np.save(features := tmp_path / "f.npy", blobs(rows=60)[0])
    rows = [(f"{row}.png", "rare" if row < 5 else "usual") for row in range(60)]
    table = write_rows(tmp_path / "t.csv", [("path", "label"), *rows])
    options = [*options, "--features", features, "--epochs", 1, "--folds", 1, "--width", 8]
    with mock.patch.object(Dulc, "begin_epoch", autospec=True) as spy:
        train(table, *options, out=tmp_path / "run")
    assert spy.call_args.args[0].rows == (70 if repeated else 60)


def test_without_the_jsd_targets_are_selcs_average_of_plain_predictions():
    vectors, _, given = blobs(rows=30)
    source, given = Vectors(vectors, vectors.mean(0), torch.device("cpu")), torch.tensor(given)
    network = build(Architecture("features", 8, dimensions=24), 3, False, None).eval()
    examples = Examples(torch.arange(30), given, torch.zeros(30, dtype=torch.bool))
    task = Dulc(network, source, examples, Recipe(0, 0, 0, jsd=False))
    for epoch in range(2):
        task.begin_epoch(epoch, network)
    expected = 0.81 * torch.eye(3)[given] + 0.19 * outputs(network, source).softmax(1)
    torch.testing.assert_close(task.targets, expected)


def test_from_scratch_refuses_features(tmp_path):
    table, features = write_blobs(tmp_path)
    result = labelfix("train-dulc", table, "--features", features, "--from-scratch")
    assert result.code == 2
    assert "leave out --features" in result.err


@pytest.mark.parametrize("config", CONFIGS, ids=lambda config: config.stem)
def test_the_example_configs_load(config):
    assert resolve(DulcSettings, {"data": ".", "config": config}).epochs
