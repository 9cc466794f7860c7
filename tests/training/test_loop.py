"""The shared loop, through train-dulc."""

import json
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from labelfix.methods.dulc.objective import Dulc
from tests.making import labelfix, read_rows, write_blobs, write_colours, write_rows


@pytest.fixture
def command(tmp_path):
    table, features = write_blobs(tmp_path / "data", rows=120)
    options = ["--epochs", 4, "--width", 16, "--folds", 2, "--learning-rate", 0.02]
    return ["train-dulc", table, "--features", features, *options, "--out", tmp_path / "run"]


def stopped(command, epoch, error=KeyboardInterrupt):
    """Run the command until `error` strikes at the end of its `epoch`th epoch, folds included."""
    real, calls = Dulc.figures, iter(range(1, 100))

    def figures(task):
        if next(calls) == epoch:
            raise error
        return real(task)

    with mock.patch.object(Dulc, "figures", figures):
        return labelfix(*command)


def outcome(run):
    weights = {
        name: array.tobytes() for name, array in load_file(run / "model.safetensors").items()
    }
    log = [json.loads(line)["loss"] for line in (run / "epochs.jsonl").read_text().splitlines()]
    return weights, log, read_rows(run / "labels.csv")


@pytest.mark.parametrize(("epoch", "options"), [(3, []), (7, []), (4, ["--no-jsd"])])
def test_a_resumed_run_ends_as_one_left_alone(command, tmp_path, epoch, options):
    assert labelfix(*command, *options, "--out", tmp_path / "alone").code == 0
    result = stopped([*command, *options], epoch)
    assert result.code == 130
    assert "--resume" in result.err
    assert "Resuming after epoch" in labelfix(*command, *options, "--resume").err
    assert outcome(tmp_path / "run") == outcome(tmp_path / "alone")
    assert not list((tmp_path / "run").glob("checkpoint*"))


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_resuming_is_exact_on_pixels(tmp_path, optimizer):
    command = ["train-dulc", write_colours(tmp_path / "data", each=6), "--from-scratch"]
    command += ["--epochs", 3, "--width", 2, "--image-size", 16, "--optimizer", optimizer]
    command += ["--folds", 1]
    assert labelfix(*command, "--out", tmp_path / "alone").code == 0
    assert stopped([*command, "--out", tmp_path / "run"], 3).code == 130
    assert labelfix(*command, "--out", tmp_path / "run", "--resume").code == 0
    assert outcome(tmp_path / "run") == outcome(tmp_path / "alone")


def test_resuming_says_what_differs_and_keeps_the_checkpoint(command, tmp_path):
    stopped(command, 3)
    rows = read_rows(command[1])
    rows[0]["label"] = "c1" if rows[0]["label"] == "c0" else "c0"
    write_rows(command[1], [rows[0].keys(), *(row.values() for row in rows)])
    result = labelfix(*command, "--resume", "--mixup", 2)
    assert result.code == 2
    assert "--mixup was 4" in result.err
    assert "the labels changed" in result.err
    assert (tmp_path / "run.partial" / "checkpoint.safetensors").exists()


@pytest.mark.parametrize("content", [b"", b"junk" * 9, b"\x02\0\0\0\0\0\0\0{}"])
def test_a_damaged_or_foreign_checkpoint_is_named(command, tmp_path, content):
    stopped(command, 3)
    (tmp_path / "run.partial" / "checkpoint.safetensors").write_bytes(content)
    result = labelfix(*command, "--resume")
    assert result.code == 2
    assert "checkpoint.safetensors is damaged" in result.err


def test_a_nan_loss_stops_with_the_last_good_checkpoint(command, tmp_path):
    real = Dulc.forward

    def forward(task, *batch):
        return real(task, *batch) * (float("nan") if task.correcting else 1)

    with mock.patch.object(Dulc, "forward", forward):
        result = labelfix(*command, "--warmup-epochs", 2)
    assert result.code == 2
    assert "NaN or infinite in epoch 3" in result.err
    saved = load_file(tmp_path / "run.partial" / "checkpoint.safetensors")
    assert len(json.loads(saved["header"].tobytes())["log"]) == 2
    assert all(np.isfinite(array).all() for array in saved.values())


def test_running_out_of_memory_says_what_to_change(command):
    result = stopped(command, 1, torch.OutOfMemoryError)
    assert result.code == 2
    assert "--batch-size" in result.err


def test_the_test_set_is_reported_and_steers_nothing(command, tmp_path):
    table, features = write_blobs(tmp_path / "test", rows=80, classes=4, noise=0, seed=1)
    result = labelfix(*command, "--test", table, "--test-features", features, "--json")
    assert "count as wrong: c3" in result.err
    keys = ["test_accuracy", "test_top5", "test_accuracy_best"]
    assert [result.json[key] for key in keys] == [0.75, 0.75, 0.75]
    assert result.json["test_accuracy_last10"] <= 0.75
    labelfix(*command, "--out", tmp_path / "untested")
    assert outcome(tmp_path / "run") == outcome(tmp_path / "untested")


def test_training_rows_in_the_test_set_do_not_count(command, tmp_path):
    table, features = write_blobs(tmp_path / "test", rows=60, noise=0, seed=1)
    rows = [
        (row["path"], *((row["label"], "test") if number < 30 else ("c0", "train")))
        for number, row in enumerate(read_rows(table))
    ]
    write_rows(table, [("path", "label", "split"), *rows])
    result = labelfix(*command, "--test", table, "--test-features", features, "--json")
    assert result.json["test_accuracy"] == 1


def test_test_features_of_another_width_are_refused(command, tmp_path):
    np.save(tmp_path / "narrow.npy", np.random.default_rng(0).normal(size=(120, 5)))
    result = labelfix(*command, "--test", command[1], "--test-features", tmp_path / "narrow.npy")
    assert result.code == 2
    assert "5 dimensions" in result.err


@pytest.mark.skipif(sys.platform != "linux", reason="torchrun's rendezvous varies elsewhere")
def test_two_processes_write_one_run_and_one_answer(command, tmp_path):
    table, features = write_blobs(tmp_path / "test", rows=61, noise=0, seed=1)
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    arguments = [
        *command,
        "--test",
        table,
        "--test-features",
        features,
        "--device",
        "cpu",
        "--json",
    ]
    done = subprocess.run(
        [*launch, "--local-addr=127.0.0.1", "-m", "labelfix", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    assert json.loads(done.stdout)["test_accuracy"] == 1
    assert len(read_rows(tmp_path / "run" / "labels.csv")) == 120
