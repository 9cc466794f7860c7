"""apply --in-place and undo."""

import errno
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labelfix.data.cells import write_columns
from labelfix.data.reading import read_dataset
from labelfix.runs.journal import locked
from tests.apply.by_hand import decide, images, make_run, relabel, snapshot, succeed
from tests.data.files import picture, write_images
from tests.making import labelfix

VERDICTS = {"cat/a.png": relabel("dog"), "cat/b.png": {"decision": "drop"}, "dog/a.png": {}}


@pytest.fixture
def data(tmp_path):
    return write_images(tmp_path / "top/data", *VERDICTS)


@pytest.fixture
def run(data, tmp_path):
    return make_run(data, tmp_path / "run", VERDICTS)


def test_nothing_is_lost_and_undo_needs_no_run(data, run):
    before = snapshot(data.parent)
    succeed("apply", run, "--in-place")
    assert images(data.parent) == [
        "data.labelfix-undo/0001/aside/cat/b.png",
        "data/dog/a-2.png",
        "data/dog/a.png",
    ]
    shutil.rmtree(run)
    moved = data.parent.rename(data.parent.with_name("moved"))
    assert succeed("undo", moved / "data")["undone"]
    assert snapshot(moved) == before
    assert not succeed("undo", moved / "data")["undone"]


def test_applies_stack_and_undo_in_reverse(data, run, tmp_path):
    states = [snapshot(data)]
    succeed("apply", run, "--in-place")
    states.append(snapshot(data))
    again = succeed("apply", run, "--in-place")
    assert (again["changes"], again["already_done"], again["left_alone"]) == ([], 2, [])
    succeed(
        "apply", run, "--in-place", "--decisions", decide(tmp_path / "d.csv", ("cat/a.png", "fox"))
    )
    assert succeed("apply", run, "--in-place")["changes"] == []
    assert images(data) == ["dog/a.png", "fox/a-2.png"]
    assert succeed("undo", run, "--dry-run")["relabelled"] == 1
    while states:
        assert succeed("undo", run)["applies_left"] == len(states) - 1
        assert snapshot(data) == states.pop()


def test_undo_overwrites_nothing_and_leaves_an_edited_file_alone(data, run):
    succeed("apply", run, "--in-place")
    (data / "cat/b.png").write_bytes(picture("newcomer"))
    (data / "dog/a-2.png").write_bytes(picture("edited"))
    assert len(succeed("undo", data)["left_alone"]) == 2
    expected = {"cat/b.png": "newcomer", "cat/b-2.png": "cat/b.png", "dog/a-2.png": "edited"}
    assert all((data / name).read_bytes() == picture(was) for name, was in expected.items())


def test_a_table_among_class_folders_keeps_its_journal_outside_them(data, tmp_path):
    table = data / "t.csv"
    table.write_text("path,label\ncat/a.png,cat\ncat/b.png,cat\ndog/a.png,dog\n")
    before = snapshot(data.parent)
    succeed("apply", make_run(table, tmp_path / "run", VERDICTS), "--in-place")
    assert table.read_text() == "path,label\ncat/a.png,dog\ndog/a.png,dog\n"
    assert sorted(os.listdir(data)) == ["cat", "dog", "t.csv"]
    succeed("undo", data)
    assert snapshot(data.parent) == before


def test_a_table_edited_after_the_apply_is_left_alone_and_its_old_version_kept(tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("path,label\na,cat\n")
    succeed("apply", make_run(table, tmp_path / "run", {"a": relabel("dog")}), "--in-place")
    table.write_text("path,label\na,fox\n")
    kept = Path(succeed("undo", table)["kept"])
    assert table.read_text() == "path,label\na,fox\n"
    assert (kept / "before-1-t.csv").read_text() == "path,label\na,cat\n"


def test_no_link_is_broken(data, tmp_path):
    (data / "cat/link.png").symlink_to("a.png")
    (data / "dog/link.png").symlink_to("a.png")
    verdicts = {"cat/a.png": relabel("fox"), "cat/link.png": relabel("fox")}
    verdicts["dog/link.png"] = {"decision": "drop"}
    before = snapshot(data.parent)
    summary = succeed("apply", make_run(data, tmp_path / "run", verdicts), "--in-place")
    assert [left["path"] for left in summary["left_alone"]] == ["cat/a.png", "cat/link.png"]
    assert summary["dropped"] == 1
    succeed("undo", data)
    assert snapshot(data.parent) == before


def test_a_dropped_row_leaves_its_image_where_a_link_needs_it(tmp_path):
    data = write_images(tmp_path / "data", "a.png")
    (data / "link.png").symlink_to("a.png")
    (data / "metadata.csv").write_text("file_name,label\na.png,cat\nlink.png,dog\n")
    run = make_run(data, tmp_path / "run", {"a.png": {"decision": "drop"}})
    assert succeed("apply", run, "--in-place")["dropped"] == 1
    assert (data / "link.png").read_bytes() == picture("a.png")


@pytest.mark.skipif(sys.platform != "linux", reason="file names are Unicode on other systems")
def test_a_class_that_the_locale_cannot_spell_is_refused(data, tmp_path):
    run, before = make_run(data, tmp_path / "run", {"cat/a.png": relabel("猫")}), images(data)
    bare = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"}
    words = [sys.executable, "-m", "labelfix", "apply", run, "--in-place"]
    result = subprocess.run(words, env=os.environ | bare, capture_output=True, text=True)
    assert (result.returncode, "PYTHONUTF8=1" in result.stderr) == (2, True)
    assert images(data) == before


def test_a_failure_half_way_is_taken_back(data, run, monkeypatch):
    def refuse_one(path, target, rename=Path.rename):
        if path.name == "b.png":
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return rename(path, target)

    before = snapshot(data.parent)
    monkeypatch.setattr(Path, "rename", refuse_one)
    result = labelfix("apply", run, "--in-place")
    assert (result.code, "The dataset is as it was" in result.err) == (2, True)
    assert snapshot(data.parent) == before


def test_two_applies_cannot_run_at_once(data, run):
    with locked(data.with_name("data.labelfix-undo")):
        assert "Another apply or undo" in labelfix("apply", run, "--in-place").err


def test_a_journal_of_format_1_is_undone_and_a_newer_one_refused(tmp_path):
    shutil.copytree(Path(__file__).parent / "format-1/journal", tmp_path, dirs_exist_ok=True)
    file = tmp_path / "data.labelfix-undo/0001/journal.json"
    stored = file.read_text()
    file.write_text(json.dumps(json.loads(stored) | {"format": 2}))
    assert "Upgrade labelfix" in labelfix("undo", tmp_path / "data").err
    file.write_text(stored)
    assert succeed("undo", tmp_path / "data")["left_alone"] == []
    assert os.listdir(tmp_path) == ["data"]
    dataset = read_dataset(tmp_path / "data")
    assert (dataset.paths, dataset.labels) == (["a.pbm", "b.pbm"], ["cat", "dog"])
    assert all(dataset.hashes)


def test_apply_and_undo_import_no_heavy_library(run):
    script = (
        "import sys, labelfix; labelfix.apply(sys.argv[1], in_place=True);"
        "labelfix.undo(sys.argv[1]); print({'torch', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, run], text=True) == "set()\n"


CLASSES = st.sampled_from(["cat", "Cat", "=dog", "café", "cafe\u0301", "a, b"])
ROWS = st.dictionaries(
    st.tuples(CLASSES, st.sampled_from(["a.png", "A.png", "a-2.png", "sub/a.png"])).map("/".join),
    st.tuples(st.sampled_from("xyz"), st.lists(st.none() | CLASSES, min_size=2, max_size=2)),
    min_size=1,
    max_size=6,
)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems take some of the names for one")
@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(ROWS, st.booleans())
def test_any_applies_and_as_many_undos_change_nothing(rows, as_table):
    with tempfile.TemporaryDirectory() as name:
        top = Path(name, "top")
        data = write_images(top / "data", "keep/1.png", "too/2.png", *rows)
        for path, (content, _) in rows.items():
            (data / path).write_bytes(picture(content))
        if as_table:
            dataset, data = read_dataset(data), data / "t.csv"
            write_columns(data, {"path": dataset.paths, "label": dataset.labels})
        before, contents = snapshot(top), sorted(f.read_bytes() for f in top.rglob("*.png"))
        run = make_run(data, Path(name, "run"), {})
        for turn in range(2):
            decided = [(path, labels[turn]) for path, (_, labels) in rows.items()]
            succeed(
                "apply", run, "--in-place", "--decisions", decide(Path(name, "d.csv"), *decided)
            )
            assert sorted(file.read_bytes() for file in top.rglob("*.png")) == contents
        for _ in range(2):
            assert succeed("undo", data)["left_alone"] == []
        assert snapshot(top) == before
