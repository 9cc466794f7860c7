import hashlib
import os
import sys

import pytest

from labelfix import InputError
from labelfix.data.reading import read_dataset
from labelfix.runs.staging import staged
from tests.data.files import picture, write_images


def rows(folder, **options):
    dataset = read_dataset(folder, **options)
    return list(zip(dataset.paths, dataset.labels, dataset.splits, strict=True))


def test_rows_are_sorted_and_classes_are_in_natural_order(tmp_path):
    dataset = read_dataset(write_images(tmp_path, "2/b.png", "10/a.png", "1/deep/er/c.png"))
    assert dataset.paths == ["1/deep/er/c.png", "10/a.png", "2/b.png"]
    assert dataset.labels == ["1", "10", "2"]
    assert dataset.classes == ["1", "2", "10"]
    assert dataset.hashes[2] == hashlib.sha256(picture("2/b.png")).hexdigest()


@pytest.mark.parametrize("held_out", ["val", "valid", "Validation", "test", "test_set", "val2017"])
def test_split_folders_are_found_above_the_classes(tmp_path, held_out):
    write_images(tmp_path, "train/cat/a.png", "train/test/b.png", f"{held_out}/cat/c.png")
    dataset = read_dataset(tmp_path)
    assert dataset.classes == ["cat", "test"]
    assert dataset.held_out == [split == held_out for split in dataset.splits]
    assert sorted(dataset.splits) == sorted(["train", "train", held_out])


@pytest.mark.parametrize(
    "names",
    [
        ["car/a.png", "train/b.png"],
        ["car/a.png", "test/b.png", "train/steam/c.png"],
        ["bullet train/red/a.png", "train/red/b.png"],
        ["car/day/a.png", "train/day/b.png"],
    ],
)
def test_a_class_called_train_is_still_a_class(tmp_path, names):
    assert rows(write_images(tmp_path, *names)) == [(n, n.split("/")[0], "") for n in names]


@pytest.mark.parametrize("name", ["test/c.png", "test/images/c.png"])
def test_a_test_split_may_have_no_labels(tmp_path, name):
    write_images(tmp_path, "train/cat/a.png", "train/dog/b.png", name)
    assert rows(tmp_path)[0] == (name, "", "test")


def test_a_folder_beside_the_splits_is_counted_or_refused_when_it_could_be_a_class(tmp_path):
    write_images(tmp_path, "train/cat/a.png", "val/cat/b.png", "samples/c.png")
    assert read_dataset(tmp_path).skipped == {"outside the split folders": 1}
    with pytest.raises(InputError, match='"extra" has the same subfolders'):
        read_dataset(write_images(tmp_path, "extra/cat/d.png"))


def test_clutter_is_skipped_and_counted(tmp_path):
    clutter = [".DS_Store", "cat/._a.png", "__MACOSX/cat/a.png", "cat/Thumbs.db"]
    write_images(tmp_path, "cat/a.png", "dog/b.png", "dog/.ipynb_checkpoints/b.png", *clutter)
    write_images(tmp_path, "run/summary.json", "run/labels.csv", "run/settings.yaml")
    (tmp_path / "cat/notes.txt").write_text("Photos from May")
    (tmp_path / "bird").mkdir()
    dataset = read_dataset(tmp_path)
    assert dataset.paths == ["cat/a.png", "dog/b.png"]
    assert dataset.classes == ["cat", "dog"]
    assert dataset.skipped == {
        "class folder with no images": 1,
        "hidden or system file": 5,
        "not an image": 1,
    }


@pytest.mark.parametrize("out", [None, "run", "work/runs/first", "cat/run"])
def test_a_run_being_written_inside_the_dataset_changes_nothing(tmp_path, monkeypatch, out):
    monkeypatch.chdir(write_images(tmp_path, "cat/a.png", "dog/b.png", "dog.partial/c.png"))
    before = read_dataset(tmp_path)
    with staged(out, "clean"):
        assert read_dataset(tmp_path) == before
    assert len(before) == 3


def test_a_loose_image_is_a_row_without_a_label(tmp_path):
    assert rows(write_images(tmp_path, "cat/a.png", "dog/b.png", "z.png"))[2] == ("z.png", "", "")


def test_links_are_followed_once(tmp_path):
    data = write_images(tmp_path / "data", "cat/a.png", "dog/b.png")
    write_images(tmp_path / "elsewhere", "c.png")
    (data / "bird").symlink_to("../elsewhere")
    (data / "cat/linked.png").symlink_to(tmp_path / "elsewhere/c.png")
    (data / "cat/dead.png").symlink_to("nowhere")
    (data / "cat/self").symlink_to("self")
    for name, target in {"up": "..", "further": "../..", "dogs": "../dog"}.items():
        (data / "cat" / name).symlink_to(target)
    dataset = read_dataset(data)
    assert dataset.paths == ["bird/c.png", "cat/a.png", "cat/linked.png", "dog/b.png"]
    assert dataset.skipped == {"dead link": 2, "link to a folder that is already read": 3}


def test_an_image_is_a_row_whatever_its_extension(tmp_path):
    names = ["cat/A.JPG", "cat/b", "cat/c.dat", "dog/d e.jpeg"]
    assert read_dataset(write_images(tmp_path, *names)).paths == names


@pytest.mark.skipif(sys.platform != "linux", reason="other systems change or refuse such names")
def test_both_unicode_forms_are_one_class_and_cases_are_pointed_out(tmp_path):
    stray = os.fsdecode(b"Cat/\xe9.png")
    write_images(tmp_path, "caf\xe9/a.png", "cafe\u0301/b.png", "cat/c.png", stray, "猫/d.png")
    dataset = read_dataset(tmp_path)
    assert dataset.classes == ["Cat", "caf\xe9", "cat", "猫"]
    assert dataset.paths[0] == stray
    assert all(dataset.hashes)
    assert '"Cat", "cat" differ only in case' in dataset.notes[0]


def test_a_plain_folder_is_read_only_where_no_labels_are_needed(tmp_path):
    write_images(tmp_path, "a.png")
    assert rows(tmp_path, labels_required=False) == [("a.png", "", "")]
    with pytest.raises(InputError, match="no class folders"):
        read_dataset(tmp_path)


def test_a_folder_of_images_and_a_table_points_to_the_table(tmp_path):
    write_images(tmp_path, "images/a.png")
    (tmp_path / "labels.csv").write_text("path,label\n")
    with pytest.raises(InputError, match=r"labels\.csv"):
        read_dataset(tmp_path)


def test_missing_and_empty_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        read_dataset(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        read_dataset(tmp_path / "absent")


def test_groups_come_from_a_pattern(tmp_path):
    write_images(tmp_path, "cat/p1_a.png", "cat/x.png", "dog/p1_b.png")
    assert read_dataset(tmp_path, group_regex=r"/(p\d)_").groups == ["p1", "", "p1"]
    assert read_dataset(tmp_path, group_regex=r"p\d_").groups == ["p1_", "", "p1_"]
    for pattern, message in {"(": "not a regular expression", "q": "matches none"}.items():
        with pytest.raises(InputError, match=message):
            read_dataset(tmp_path, group_regex=pattern)
