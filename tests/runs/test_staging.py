import errno
import json
from pathlib import Path
from unittest import mock

import pytest

from labelfix.runs.staging import staged
from tests.making import labelfix, write_blobs


@pytest.fixture
def clean(tmp_path):
    table, features = write_blobs(tmp_path / "data", rows=60)

    def run(command="clean", out=tmp_path / "run"):
        return labelfix(command, table, "--features", features, "--out", out)

    return run


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_only_a_run_of_the_same_command_is_replaced(tmp_path, clean):
    clean()
    for command, folder in [("clean", tmp_path / "data"), ("precorrect", tmp_path / "run")]:
        before = contents(folder)
        assert clean(command, folder).code == 2
        assert contents(folder) == before
    assert clean().code == 0


def test_files_added_to_a_run_outlive_it(tmp_path, clean):
    clean()
    (tmp_path / "run/decisions.csv").write_text("mine")
    clean()
    assert (tmp_path / "run/decisions.csv").read_text() == "mine"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["data", "run"]


@pytest.mark.parametrize(
    "full", [OSError(errno.ENOSPC, "No space left"), OSError("4096 requested and 12 written")]
)
def test_a_full_disk_is_named_and_leaves_the_earlier_run_whole(tmp_path, clean, full):
    clean()
    before = contents(tmp_path / "run")
    with mock.patch("numpy.savez", side_effect=full):
        result = clean()
    assert result.code == 2
    assert f"{tmp_path / 'run'}: No space left" in result.err
    assert contents(tmp_path / "run") == before
    assert not (tmp_path / "run.partial").exists()


@pytest.mark.parametrize(("held", "kept"), [("run", "run-new"), ("run.partial", "run.partial")])
def test_a_file_held_open_on_windows_costs_neither_run(tmp_path, clean, held, kept):
    clean()
    before, rename = contents(tmp_path / "run"), Path.rename

    def as_on_windows(source, target):
        if source.name == held:
            raise PermissionError(errno.EACCES, "Access is denied")
        return rename(source, target)

    with mock.patch.object(Path, "rename", as_on_windows):
        result = clean()
    assert result.code == 2
    assert f"kept as {tmp_path / kept}" in result.err
    assert contents(tmp_path / "run") == before
    clean()
    after = contents(tmp_path / kept)
    assert after.keys() == before.keys()
    assert json.loads(after["summary.json"])["run"] == str(tmp_path / kept)


@pytest.mark.parametrize("renames", [1, 2, 3])
def test_a_stop_in_the_middle_of_the_swap_loses_nothing(tmp_path, clean, renames):
    clean()
    (tmp_path / "run/notes.txt").write_text("mine")
    rename, done = Path.rename, []

    def stopping(source, target):
        done.append(rename(source, target))
        if len(done) == renames:
            raise KeyboardInterrupt

    with mock.patch.object(Path, "rename", stopping):
        assert clean().code == 130
    assert clean().code == 0
    assert (tmp_path / "run/notes.txt").read_text() == "mine"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["data", "run"]


def test_two_commands_cannot_write_one_run(tmp_path, clean):
    with staged(tmp_path / "run", "clean"):
        assert "Another labelfix" in clean().err


def test_forgetting_resume_keeps_the_checkpoint(tmp_path):
    with staged(tmp_path / "run", "train-dld") as stage:
        (stage.folder / "checkpoint.safetensors").write_text("hours of work")
    with staged(tmp_path / "run", "train-dld") as stage:
        assert not stage.checkpoints()
    with staged(tmp_path / "run-interrupted", "train-dld", resume=True) as stage:
        assert stage.checkpoints()[0].read_text() == "hours of work"


def test_a_newer_format_is_refused_by_name(tmp_path, clean):
    clean()
    file = tmp_path / "run/summary.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2}))
    assert "Upgrade labelfix" in labelfix("report", tmp_path / "run").err
