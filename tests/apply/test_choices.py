"""Which rows an apply changes."""

import shutil

import numpy as np
import pytest

from labelfix.data.reading import read_dataset
from tests.apply.by_hand import decide, images, make_run, relabel, review, snapshot, succeed
from tests.data.files import picture, write_images
from tests.making import blobs, labelfix, read_rows

VERDICTS = {
    "train/cat/sure.png": relabel("dog", 0.99),
    "train/cat/likely.png": relabel("dog", 0.9),
    "train/cat/doubt.png": review("dog", 0.7),
    "train/cat/odd.png": review("dog", 0.99, flags="outlier"),
    "val/cat/held.png": review("dog", 0.99),
    "train/dog/fine.png": {},
}


@pytest.fixture
def run(tmp_path):
    return make_run(write_images(tmp_path / "data", *VERDICTS), tmp_path / "run", VERDICTS)


def planned(run, *options):
    changes = succeed("apply", run, "--dry-run", *options)["changes"]
    return {change["old_path"].split("/")[-1][:-4]: change["label"] for change in changes}


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ([], ["sure", "likely"]),
        (["--only-decided"], []),
        (["--min-confidence", 0.95], ["sure"]),
        (["--min-confidence", 0.5], ["sure", "likely", "doubt"]),
    ],
)
def test_options_narrow_or_widen_but_never_to_outliers_or_held_out_rows(run, options, names):
    assert planned(run, *options) == dict.fromkeys(names, "dog")


def test_a_person_overrules_labelfix_and_the_list_says_who_chose(run, tmp_path):
    rows = [("train/cat/sure.png", "cat"), ("val/cat/held.png", "fox"), ("train/cat/odd.png", None)]
    decisions = decide(tmp_path / "d.csv", *rows, ("absent.png", "cat"))
    summary = succeed("apply", run, "--to", tmp_path / "out", "--decisions", decisions)
    assert images(tmp_path / "out") == [
        "train/cat/doubt.png",
        "train/cat/sure.png",
        "train/dog/fine.png",
        "train/dog/likely.png",
        "val/fox/held.png",
    ]
    assert [
        (r["path"], r["label"], r["chosen_by"]) for r in read_rows(summary["changes_file"])
    ] == [
        ("train/dog/likely.png", "dog", "labelfix"),
        ("../data/train/cat/odd.png", "", "person"),
        ("val/fox/held.png", "fox", "person"),
    ]
    assert [decision["path"] for decision in summary["unmatched_decisions"]] == ["absent.png"]
    assert all(read_dataset(tmp_path / "out/labelfix-changes.csv").hashes)


@pytest.mark.parametrize("where", [["--in-place"], ["--to", "out"]])
def test_a_dry_run_shows_the_plan_and_writes_nothing(run, tmp_path, monkeypatch, where):
    monkeypatch.chdir(tmp_path)
    before = snapshot(tmp_path)
    result = labelfix("apply", run, *where, "--dry-run")
    assert "Would relabel 2 rows" in result.out
    assert "train/cat/sure.png" in result.out
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("drop", "decided", "gone"),
    [
        ("duplicates", [], {"wrong-copy", "leak"}),
        ("duplicates", [("train/dog/right-copy.png", None)], {"right-copy", "leak"}),
        ("leaks", [], {"leak"}),
        ("leaks", [("test/dog/twin.png", None)], {"twin"}),
        ("unreadable,leaks", [], {"broken", "leak"}),
    ],
)
def test_drops_keep_the_best_copy_and_the_held_out_one(tmp_path, drop, decided, gone):
    verdicts = {
        "test/dog/twin.png": {"flags": "leak"},
        "train/cat/broken.png": {"verdict": "unchecked", "flags": "unreadable"},
        "train/cat/wrong-copy.png": review("dog", flags="conflict"),
        "train/dog/leak.png": {"flags": "duplicate;leak", "duplicate_of": "test/dog/twin.png"},
        "train/dog/right-copy.png": {"duplicate_of": "train/cat/wrong-copy.png"},
        "train/fox/lookalike.png": {"duplicate_of": "train/cat/wrong-copy.png"},
    }
    data = write_images(tmp_path / "data", *verdicts)
    shutil.copy(data / "train/cat/wrong-copy.png", data / "train/dog/right-copy.png")
    run = make_run(data, tmp_path / "run", verdicts)
    decisions = decide(tmp_path / "d.csv", *decided)
    assert planned(run, "--drop", drop, "--decisions", decisions) == dict.fromkeys(gone, "")


def test_a_group_is_dropped_only_where_it_reaches_a_held_out_split(tmp_path):
    table = tmp_path / "t.csv"
    table.write_text(
        "path,label,split\na.png,x,test\nb.png,x,train\nc.png,y,train\nd.png,y,extra\n"
    )
    groups = {"a.png": "1", "b.png": "1", "c.png": "2", "d.png": "2"}
    verdicts = {path: {"flags": "leak", "group": group} for path, group in groups.items()}
    assert planned(make_run(table, tmp_path / "run", verdicts), "--drop", "leaks") == {"b": ""}


def test_a_label_changed_by_hand_since_the_run_stands(tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("path,label\na.png,cat\nb.png,cat\n")
    verdicts = {"a.png": relabel("dog"), "b.png": relabel("dog", decision="label")}
    run = make_run(table, tmp_path / "run", verdicts)
    table.write_text("path,label\nb.png,fox\na.png,fox\n")
    summary = succeed("apply", run, "--in-place")
    assert [left["reason"] for left in summary["left_alone"]] == ["relabelled since the run"] * 2
    assert summary["changes"] == []


@pytest.mark.parametrize("in_place", [True, False])
def test_dropping_one_copy_does_not_drop_the_other_next_time(tmp_path, in_place):
    data = write_images(tmp_path / "data", "cat/a.png", "dog/b.png")
    shutil.copy(data / "cat/a.png", data / "cat/a copy.png")
    decisions = decide(tmp_path / "d.csv", ("cat/a copy.png", None, read_dataset(data).hashes[0]))
    for turn in "123":
        run = make_run(data, tmp_path / f"run{turn}", {})
        data = data if in_place else tmp_path / f"out{turn}"
        where = ["--in-place"] if in_place else ["--to", data]
        summary = succeed("apply", run, *where, "--decisions", decisions)
        assert images(data) == ["cat/a.png", "dog/b.png"]
    assert summary["unmatched_decisions"][0]["path"] == "cat/a copy.png"


def test_applying_twice_keeps_a_copy_that_moved(tmp_path):
    data = write_images(tmp_path / "data", "cat/1.png", "dog/2.png", "fox/1.png")
    shutil.copy(data / "cat/1.png", data / "fox/1.png")
    run = make_run(data, tmp_path / "run", {})
    decisions = decide(tmp_path / "d.csv", ("cat/1.png", None), ("fox/1.png", "dog"))
    for _ in range(2):
        summary = succeed("apply", run, "--in-place", "--decisions", decisions)
        assert images(data) == ["dog/1.png", "dog/2.png"]
    assert (summary["already_done"], summary["left_alone"]) == (2, [])


def test_an_image_that_takes_the_name_of_a_dropped_one_stays(tmp_path):
    data = write_images(tmp_path / "data", "cat/1.png", "dog/1.png", "dog/2.png")
    decisions = decide(tmp_path / "d.csv", ("cat/1.png", None, read_dataset(data).hashes[0]))
    for turn, verdicts in enumerate([{}, {"dog/1.png": relabel("cat")}, {}]):
        run = make_run(data, tmp_path / f"run{turn}", verdicts)
        succeed("apply", run, "--in-place", "--decisions", decisions)
    assert images(data) == ["cat/1.png", "dog/2.png"]


def test_a_copy_does_not_replace_the_working_directory(run, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    assert "Name a folder inside it" in labelfix("apply", run, "--to", ".").err


def test_a_file_that_changed_since_the_run_is_left_alone_and_reported(run, tmp_path):
    (tmp_path / "data/train/cat/sure.png").write_bytes(picture("another"))
    (tmp_path / "data/train/cat/likely.png").unlink()
    summary = succeed("apply", run, "--in-place")
    assert summary["changes"] == []
    assert summary["left_alone"] == [
        {"path": "train/cat/likely.png", "reason": "gone since the run"},
        {"path": "train/cat/sure.png", "reason": "changed since the run"},
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "either --to DIR"),
        (["--to", "out", "--in-place"], "either --to DIR"),
        (["--to", "run"], "overwrites nothing"),
        (["--to", "data/clean"], "inside the dataset"),
        (["--in-place", "--link"], "--link goes with --to"),
        (["--in-place", "--drop", "cats"], "one of duplicates"),
        (["--in-place", "--decisions", "d.csv"], "cannot be a folder's name"),
    ],
)
def test_bad_options_are_explained_and_change_nothing(run, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    decide(tmp_path / "d.csv", ("train/cat/odd.png", "../../out"))
    before = snapshot(tmp_path)
    result = labelfix("apply", run, *options)
    assert (result.code, message in result.err) == (2, True), result.err
    assert snapshot(tmp_path) == before


def test_a_real_run_and_the_decisions_that_it_took_are_applied(tmp_path):
    features, true, given = blobs(rows=150, noise=0.06, spread=0.3)
    names = [f"c{label}/{row}.png" for row, label in enumerate(given)]
    data = write_images(tmp_path / "data", *names)
    np.save(tmp_path / "f.npy", features[np.argsort(names)])
    decisions = decide(tmp_path / "d.csv", (names[0], "new"), (names[1], None))
    options = ["--features", tmp_path / "f.npy", "--decisions", decisions]
    succeed("clean", data, *options, "--out", tmp_path / "run")
    succeed("apply", tmp_path / "run", "--in-place")
    right = [f"c{label}/{row}.png" for row, label in enumerate(true)]
    assert images(data) == sorted(["new/0.png", *right[2:]])


def test_clean_does_not_take_a_finished_drop_for_the_surviving_copy(tmp_path):
    features, _, given = blobs(rows=60, noise=0)
    data = write_images(tmp_path / "data", *(f"c{c}/{row:02}.png" for row, c in enumerate(given)))
    np.save(tmp_path / "f.npy", features[np.argsort(given, kind="stable")])
    shutil.copy(data / "c0/00.png", data / "c0/copy.png")
    decisions = decide(tmp_path / "d.csv", ("c0/copy.png", None, read_dataset(data).hashes[0]))
    succeed("apply", make_run(data, tmp_path / "first", {}), "--in-place", "--decisions", decisions)
    options = ["--features", tmp_path / "f.npy", "--decisions", decisions]
    succeed("clean", data, *options, "--out", tmp_path / "run")
    assert planned(tmp_path / "run") == {}


def test_classes_are_renamed_and_merged_under_undo(tmp_path):
    data = tmp_path / "data"
    for name in ("Cat/a.png", "cat/b.png", "dog, big/c.png", "fox/d.png"):
        (data / name).parent.mkdir(parents=True)
        (data / name).write_text(name)
    before = snapshot(data)
    run = make_run(data, tmp_path / "run", {"fox/d.png": relabel("dog, big")})
    for _ in range(2):
        succeed("apply", run, "--in-place", "--rename", "Cat=cat", "--rename", "dog, big=dog")
        assert images(data) == ["cat/a.png", "cat/b.png", "dog/c.png", "dog/d.png"]
    assert not (data / "Cat").exists()
    assert 'no class "cow"' in labelfix("apply", run, "--dry-run", "--rename", "cow=x").err
    succeed("undo", data)
    assert snapshot(data) == before
