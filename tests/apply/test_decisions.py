from dataclasses import replace
from pathlib import Path

import pytest

from labelfix import InputError
from labelfix.data.dataset import Dataset
from labelfix.runs.matching import match_decisions
from tests.apply.by_hand import decide

PATHS, HASHES = ["cat/a.png", "cat/b.png", "dog/a.png", "dog/c.png"], ["aa", "bb", "aa", "cc"]


def dataset(paths=PATHS, files=()):
    none = [""] * len(paths)
    return Dataset(Path("data"), Path(), paths, files or none, none, none, HASHES, none, [])


def match(tmp_path, *rows, paths=PATHS):
    decisions = match_decisions([decide(tmp_path / "d.csv", *rows)], dataset(paths))
    return decisions.labels, decisions.dropped


def test_a_file_of_format_1_is_read():
    decisions = match_decisions([Path(__file__).parent / "format-1/decisions.csv"], dataset())
    assert (decisions.labels, decisions.dropped) == ({1: "=fox", 3: "dog"}, {2})
    assert [decision.path for decision in decisions.unmatched] == ["bird/z.png"]


@pytest.mark.parametrize(
    "text",
    [
        "path,label\ncat/b.png,dog\ndog/c.png,\n",
        "cat/b.png,dog\n",
        "\ufeffFile;Label\r\n.\\cat\\b.png; dog\r\n",
        "sha256,label\nBB,dog\n",
        "path,label,action,sha256,format\nmoved.png,dog,Label,bb,1\n",
        "path,label\ndata/cat/b.png,dog\n",
    ],
)
def test_plain_forms_work(tmp_path, text):
    (tmp_path / "d.csv").write_bytes(text.encode())
    images = [str(tmp_path / "data" / path) for path in PATHS]
    decisions = match_decisions([tmp_path / "d.csv"], dataset(files=images))
    assert (decisions.labels, decisions.unmatched) == ({1: "dog"}, [])


def test_the_hash_comes_before_the_path(tmp_path):
    assert match(tmp_path, ("cat/b.png", "fox", "cc")) == ({3: "fox"}, set())
    assert match(tmp_path, ("cat/b.png", "fox", "gone")) == ({1: "fox"}, set())


@pytest.mark.parametrize("prefix", ["", "moved/"])
def test_copies_are_decided_one_by_one(tmp_path, prefix):
    paths = [prefix + path for path in PATHS]
    keep, drop = ("cat/a.png", "cat", "aa"), ("dog/a.png", None, "aa")
    assert match(tmp_path, keep, drop, paths=paths) == ({0: "cat"}, {2})
    assert match(tmp_path, drop, paths=paths) == ({}, {2})


def test_later_decisions_win_even_across_a_move(tmp_path):
    assert match(tmp_path, ("cat/b.png", None), ("cat/b.png", "fox")) == ({1: "fox"}, set())
    assert match(tmp_path, ("old.png", "fox", "bb"), ("cat/b.png", None, "bb")) == ({}, {1})
    assert match(tmp_path, ("cat/b.png", "fox", "bb"), ("new.png", "owl", "bb")) == (
        {1: "owl"},
        set(),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label,action\na.png,cat,burn\n", 'row 2: the action is "burn"'),
        ("path,label,action\na.png,,label\n", "row 2: give a label"),
        ("path,colour\na.png,red\n", "needs the columns path and label"),
        ("path,label,format\na.png,cat,3\n", "Upgrade labelfix"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, text, message):
    (tmp_path / "d.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        match_decisions([tmp_path / "d.csv"], dataset())


def test_a_file_of_format_2_is_read():
    rows = replace(dataset(["cat/a.png", *["cat/b.png"] * 2, "c"]), hashes=["aa", "bb", "bb", "cc"])
    decisions = match_decisions(
        [Path(__file__).parents[1] / "fixtures/decisions-format-2.csv"], rows
    )
    assert (decisions.labels, decisions.dropped) == ({}, {2})
