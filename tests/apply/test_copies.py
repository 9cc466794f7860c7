"""apply --to."""

import errno
import shutil

import pytest

from labelfix.data.reading import read_dataset
from tests.apply.by_hand import decide, images, make_run, relabel, snapshot, succeed
from tests.data.files import picture, write_images
from tests.making import labelfix


@pytest.mark.parametrize("link", [False, True])
def test_a_copy_keeps_subfolders_notes_new_images_and_both_files_of_one_name(tmp_path, link):
    data = write_images(tmp_path / "data", "cat/a.png", "cat/p1/b.png", "dog/A.png")
    (data / "LICENSE").write_text("CC0")
    verdicts = {"cat/a.png": relabel("dog"), "cat/p1/b.png": relabel("dog")}
    run, out = make_run(data, tmp_path / "run", verdicts), tmp_path / "out"
    before = snapshot(write_images(data, "cat/new.png"))
    succeed("apply", run, "--to", out, *["--link"] * link)
    assert images(out) == ["cat/new.png", "dog/A.png", "dog/a-2.png", "dog/p1/b.png"]
    assert (out / "dog/a-2.png").read_bytes() == picture("cat/a.png")
    assert (out / "dog/a-2.png").is_symlink() == link
    assert (out / "LICENSE").read_text() == "CC0"
    assert snapshot(data) == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_table_comes_back_byte_for_byte_but_for_its_changes(tmp_path, encoding):
    lines = ["Photos", ";File;Class;Note", '0;a.png;café;"x;\ny"', "", '1; b.png ;"dog";007']
    table = write_images(tmp_path / "data", "a.png", "b.png", "c.png") / "mine.csv"
    table.write_bytes("\r\n".join([*lines, "2;c.png;dog;"]).encode(encoding))
    run = make_run(
        table, tmp_path / "run", {"a.png": relabel("dog"), "c.png": {"decision": "drop"}}
    )
    succeed("apply", run, "--to", tmp_path / "out")
    expected = "\r\n".join([*lines, ""]).replace("café", "dog")
    assert (tmp_path / "out/mine.csv").read_bytes() == expected.encode(encoding)
    assert images(tmp_path / "out") == ["a.png", "b.png"]


@pytest.mark.parametrize(
    ("cell", "root", "kept"),
    [
        ("../img/{}.png", False, False),
        ("{top}/img/{}.png", False, True),
        ("{}", True, True),
        ("/data/upload/1/0a1b2c3d-{}.png", True, True),
        ("D:\\photos\\{}.png", True, True),
    ],
)
def test_a_copied_table_finds_its_images_from_where_it_lies(tmp_path, cell, root, kept):
    folder = write_images(tmp_path / "img", "a.png", "b.png")
    cells = [cell.format(name, top=tmp_path) for name in "ab"]
    (tmp_path / "work").mkdir()
    (tmp_path / "work/t.csv").write_text(f"image,label\n{cells[0]},cat\n{cells[1]},dog\n")
    verdicts = {cells[0]: relabel("dog")}
    run = make_run(tmp_path / "work/t.csv", tmp_path / "run", verdicts, folder if root else None)
    succeed("apply", run, "--to", tmp_path / "deep/out")
    copy = read_dataset(tmp_path / "deep/out/t.csv")
    assert copy.labels == ["dog", "dog"]
    assert copy.hashes == read_dataset(folder, labels_required=False).hashes
    assert (copy.paths == cells) == kept


def test_a_class_like_a_formula_stays_text_and_stays_one_class(tmp_path):
    (tmp_path / "t.csv").write_text("path,label\na.png,=cat\nb.png,-1\nc.png,-1\nd.png,-1\n")
    run = make_run(tmp_path / "t.csv", tmp_path / "run", {"b.png": relabel("=cat")})
    decisions = decide(tmp_path / "d.csv", ("c.png", "@new"))
    succeed("apply", run, "--to", tmp_path / "out", "--decisions", decisions)
    copy = tmp_path / "out/t.csv"
    assert copy.read_text() == "path,label\na.png,'=cat\nb.png,'=cat\nc.png,'@new\nd.png,-1\n"
    assert read_dataset(copy, images_required=False).labels == ["=cat", "=cat", "@new", "-1"]


def test_a_roboflow_export_keeps_its_shape(tmp_path):
    data = write_images(tmp_path / "data", "train/a.png", "train/b.png", "valid/a.png")
    (data / "train/_classes.csv").write_text("filename, cat, dog\na.png, 1, 0\nb.png, 0, 1\n")
    (data / "valid/_classes.csv").write_text("filename, cat, dog\na.png, 0, 1\n")
    verdicts = {"train/b.png": {"decision": "drop"}, "valid/a.png": relabel("cat")}
    succeed("apply", make_run(data, tmp_path / "run", verdicts), "--to", tmp_path / "out")
    copy = read_dataset(tmp_path / "out")
    assert copy.paths == images(tmp_path / "out") == ["train/a.png", "valid/a.png"]
    assert copy.labels == ["cat", "cat"]


def test_a_full_disk_leaves_no_half_copy(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run = make_run(write_images(tmp_path / "data", "cat/a.png"), tmp_path / "run", {})
    before = snapshot(tmp_path)
    monkeypatch.setattr(shutil, "copyfile", fail)
    result = labelfix("apply", run, "--to", tmp_path / "out")
    assert (result.code, "No space left" in result.err) == (2, True)
    assert snapshot(tmp_path) == before
