"""Projects that are copied or moved, features that fall behind, and other systems' disks."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from labelfix.apply import placing
from labelfix.data.reading import read_dataset
from labelfix.runs import journal
from labelfix.runs.run import read_run
from tests.apply.by_hand import images, make_run, relabel, snapshot, succeed
from tests.data.files import write_images, write_table
from tests.making import blobs, labelfix


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str(tmp_path / "cache"))
    features, _, given = blobs(rows=150, noise=0.06, spread=0.3)
    names = [f"c{label}/{row}.png" for row, label in enumerate(given)]
    top = write_images(tmp_path / "one/data", *names).parent
    np.save(top / "f.npy", features[np.argsort(names)])
    succeed("clean", top / "data", "--features", top / "f.npy", "--out", top / "run")
    return top


def as_last_release(run):
    summary = json.loads((run / "summary.json").read_text())
    del summary["from_run"]
    (run / "summary.json").write_text(json.dumps(summary))


def test_a_copied_project_changes_its_own_dataset(project):
    copy, before = shutil.copytree(project, project.with_name("two")), snapshot(project)
    assert read_dataset(copy / "run/labels.csv").root == copy / "data"
    assert succeed("apply", copy / "run", "--in-place")["relabelled"] > 0
    assert images(copy / "data") != images(project / "data")
    assert succeed("undo", copy / "run")["undone"]
    assert snapshot(project) == before


def test_a_run_of_the_last_release_refuses_a_copy_and_follows_a_move(project):
    as_last_release(project / "run")
    copy = shutil.copytree(project, project.with_name("two"))
    for command in (["apply", "--in-place"], ["undo"]):
        result = labelfix(*command, copy / "run")
        assert (result.code, "moved or copied" in result.err) == (2, True)
    assert labelfix("report", copy / "run").code == 0
    shutil.rmtree(project)
    assert succeed("apply", copy / "run", "--in-place")["relabelled"] > 0


def test_a_run_that_moved_alone_keeps_its_dataset_unless_another_lies_there(project, tmp_path):
    (tmp_path / "two").mkdir()
    run = (project / "run").rename(tmp_path / "two/run")
    assert succeed("apply", run, "--dry-run")["data"] == str(project / "data")
    shutil.copytree(project / "data", tmp_path / "two/data")
    assert "moved or copied" in labelfix("apply", run, "--in-place").err


def test_images_beside_a_tables_folder_travel_too(tmp_path):
    top = write_images(tmp_path / "one/img", "a.png").parent
    data = write_table(top / "work/t.csv", [{"path": "../img/a.png", "label": "cat"}])
    cells = relabel("dog", file=str(top / "img/a.png"))
    file = make_run(data, top / "run", {"../img/a.png": cells}) / "summary.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"run": str(top / "run")}))
    moved = top.rename(tmp_path / "two")
    assert read_run(moved / "run").files == [str(moved / "img/a.png")]
    assert succeed("apply", moved / "run", "--in-place")["relabelled"] == 1


@pytest.mark.parametrize("cache", ["kept", "deleted"])
def test_plain_features_are_refused_once_an_apply_has_reordered_the_rows(project, tmp_path, cache):
    again = ["clean", project / "data", "--features", project / "f.npy", "--out", tmp_path / "r"]
    succeed("apply", project / "run", "--in-place")
    if cache == "deleted":
        shutil.rmtree(tmp_path / "cache")
    else:
        (project / "f.npy").touch()
    result = labelfix(*again)
    assert (result.code, "does not match the images" in result.err) == (2, True)
    succeed("undo", project / "run")
    succeed(*again)


@pytest.mark.parametrize("name", ["aux", "COM1", "nul.x", "cat.", "a:b"])
def test_a_name_that_windows_reserves_is_no_class_folder_there(tmp_path, monkeypatch, name):
    run = make_run(write_images(tmp_path / "data", "cat/a.png"), tmp_path / "run", {})
    monkeypatch.setattr(placing, "sys", SimpleNamespace(platform="win32"))
    result = labelfix("apply", run, "--in-place", "--rename", f"cat={name}")
    assert "cannot be a folder's name" in result.err
    assert succeed("apply", run, "--in-place", "--rename", "cat=auxiliary")["relabelled"] == 1


def test_undo_finds_the_journal_in_any_case_where_the_disk_ignores_it(tmp_path, monkeypatch):
    data = write_images(tmp_path / "photos", "cat/a.png")
    succeed("apply", make_run(data, tmp_path / "run", {"cat/a.png": relabel("dog")}), "--in-place")
    if not (other := tmp_path / "Photos").exists():  # two links stand in for such a disk
        other.symlink_to(data)
        journal.home_beside(other).symlink_to(journal.home_beside(data))
        monkeypatch.setattr(Path, "resolve", lambda path: path)
    assert succeed("undo", other)["undone"]
    assert images(data) == ["cat/a.png"]
