"""Wrappers, splits and copies around the class folders. @ stands for each of three classes."""

import pytest

from labelfix import InputError
from labelfix.data.reading import read_dataset
from tests.data.files import write_images

CLASSES = ["cat", "dog", "fox"]


def lay_out(top, folders):
    return write_images(
        top, *(f"{f.replace('@', c)}/1.png" for f in folders.split() for c in CLASSES)
    )


@pytest.mark.parametrize(
    ("folders", "held_out", "unlabelled"),
    [
        ("archive/photos/@", 0, 0),
        ("images/@ samples", 0, 0),
        ("archive/train/@ archive/test/@ docs", 3, 0),
        ("seg_train/seg_train/@ seg_test/seg_test/@ seg_pred/seg_pred", 3, 0),
        ("cars_train/@ cars_test/@", 3, 0),
        ("TrainSet/images/@ testset/images/@", 3, 0),
        ("train/@ val/@ Backup/train/@", 3, 0),
        ("train/train/@ test/test1", 1, 1),
        ("fold1/@ fold2/@", 0, 0),
        ("@/train @/test", 3, 0),
        ("@/june @/july", 0, 0),
        ("@ no_label Unlabeled/more", 0, 2),
        ("train/@ train/unlabelled unlabeled", 0, 2),
    ],
)
def test_the_class_folders_are_found(tmp_path, folders, held_out, unlabelled):
    dataset = read_dataset(lay_out(tmp_path, folders))
    assert dataset.classes == CLASSES
    assert (sum(dataset.held_out), dataset.labels.count("")) == (held_out, unlabelled)
    assert len(dataset) + sum(dataset.skipped.values()) == len(list(tmp_path.rglob("*.png")))


@pytest.mark.parametrize("folders", ["@ other unknown", "train/@ test/@ test/other test/unknown"])
def test_unknown_and_other_are_classes(tmp_path, folders):
    assert read_dataset(lay_out(tmp_path, folders)).classes == [*CLASSES, "other", "unknown"]


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        ("@ Backup/@", '"Backup/" holds the class folders again'),
        ("@ old/2023/@", '"old/" holds'),
        ("@ cat/old/@", '"cat/old/" holds'),
        ("train/@ train/train/@ test/@", '"train/train/" holds'),
        ("@ archive/2020 archive/2021", '"archive/" looks like a dataset of its own'),
        ("@ cat_copy", "named like a copy"),
        ("train/@ public/@", '"public" has the same subfolders'),
        ("tr/@ te/@", "either could be the classes"),
        ("images/@ masks/@", "hold the same folders"),
        ("train test", "only the splits"),
        ("images masks", "no class folders"),
        ("@ cat|dog", "multi-label"),
    ],
)
def test_what_is_no_class_is_never_taken_for_one(tmp_path, folders, message):
    with pytest.raises(InputError, match=message):
        read_dataset(lay_out(tmp_path, folders))


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("annotations/instances.json", '{"annotations": [{"bbox": [1]}]}', "holds boxes"),
        ("Annotations/1.xml", "<annotation><object><bndbox>", "holds boxes"),
        ("labels/train/1.txt", "0 0.5 0.5 0.2 0.2\n", "holds boxes"),
        ("labels.xlsx", "", "Save it as CSV"),
        ("imagelabels.mat", "", "does not read"),
        ("train.csv", "file,animal\n1.png,cat\n", "give that file"),
        ("lists/all.txt", "1.png cat\n", "give that file"),
    ],
)
def test_a_label_file_that_is_not_read_is_named(tmp_path, name, content, advice):
    for folders in ("train2017 test2017", "@"):
        top = lay_out(tmp_path / folders, folders)
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(content)
    with pytest.raises(InputError, match=f'"{name}".*{advice}'):
        read_dataset(tmp_path / "train2017 test2017")
    note = read_dataset(tmp_path / "@").notes[-1]
    assert name in note and advice in note


def test_a_folder_of_archives_is_refused_by_name(tmp_path):
    (tmp_path / "train.zip").touch()
    with pytest.raises(InputError, match=r'"train\.zip" is an archive'):
        read_dataset(tmp_path)
