"""JSON Lines, Parquet and lists, and the tables that a folder brings."""

import hashlib
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from labelfix import InputError
from labelfix.data import embedded, parquet, tabular
from labelfix.data.hashing import hash_file
from labelfix.data.images import UnreadableImage, describe_size, open_image
from labelfix.data.reading import read_dataset
from tests.data.files import picture, write_images, write_shard, write_table

PATHS = ["my img/a 1.png", "my img/b.png", "my img/c.png"]
LABELS = ["café", "hot dog", "café"]
ROWS = [{"path": path, "label": label} for path, label in zip(PATHS, LABELS, strict=True)]
TEXTS = {
    "t.jsonl": "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS),
    "t.txt": "".join(f"{row['path']} {row['label']}\n" for row in ROWS),
}
LIST, LINES = TEXTS["t.txt"], TEXTS["t.jsonl"]
SAVED = {
    "plain": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "empty lines and spaces": lambda text: ("\n " + text.replace("\n", " \n\n")).encode(),
    "no last line end": lambda text: text.strip().encode(),
}
OTHERS = [
    ("t.txt", "path label\n" + LIST),
    ("t.txt", "My photos, as of May\n\n# path label\n" + LIST + "Total 3\n"),
    ("t.lst", LIST.replace(".png ", ".png    ")),
    ("t.txt", LIST.replace("b.png ", "b.png\t")),
    ("t.txt", LIST.replace("my img", '"my img').replace(".png", '.png"')),
    ("t.txt", LIST.replace("/", "\\")),
    ("T.JSONL", LINES.replace('"label"', '"Label"', 1).replace('"path"', '"File Name"')),
    ("t.json", LINES),
    ("t.jsonl", LINES.replace('"label": ', '"labels": [').replace("}", "]}")),
]


def assert_rows(file):
    dataset = read_dataset(file)
    assert dataset.files == [str(file.parent / path) for path in PATHS]
    assert dataset.labels == LABELS


@pytest.mark.parametrize(
    ("name", "content"),
    [(name, save(text)) for name, text in TEXTS.items() for save in SAVED.values()]
    + [(name, text.encode()) for name, text in OTHERS],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_text_table_reads_the_same_however_it_is_saved(tmp_path, name, content):
    (write_images(tmp_path, *PATHS) / name).write_bytes(content)
    assert_rows(tmp_path / name)


@pytest.mark.parametrize("kind", ["str", "category"])
def test_parquet_from_pandas_reads_the_same(tmp_path, kind):
    frame = pd.DataFrame(ROWS, index=[5, 3, 9]).astype(kind).assign(vector=[[0.5, 1.0]] * 3)
    frame.to_parquet(write_images(tmp_path, *PATHS) / "t.parquet")
    assert_rows(tmp_path / "t.parquet")


@pytest.mark.parametrize("name", ["t.jsonl", "t.parquet"])
def test_whole_numbers_beside_a_gap_are_whole(tmp_path, name):
    rows = [{"path": f"{n}.png", "label": v} for n, v in enumerate([1.0, None, float("nan"), 2.0])]
    dataset = read_dataset(write_table(tmp_path / name, rows), images_required=False)
    assert dataset.labels == ["1", "", "", "2"]


def test_a_list_may_hold_ids_and_a_split(tmp_path):
    (write_images(tmp_path, "img/a.png", "img/b.png") / "t.txt").write_text("a 0 train\nb 1 val\n")
    dataset = read_dataset(tmp_path / "t.txt")
    assert (dataset.labels, dataset.splits) == (["0", "1"], ["train", "val"])
    assert all(dataset.hashes)


@pytest.mark.parametrize("name", ["metadata.csv", "metadata.jsonl", "metadata.parquet"])
def test_metadata_counts_at_any_depth_and_a_test_split_needs_no_labels(tmp_path, name):
    write_images(tmp_path, "x/train/1/a.png", "x/train/2/b.png", "x/test/c.png")
    write_table(tmp_path / "x/train/1" / name, [{"file_name": "a.png", "label": "cat"}])
    write_table(tmp_path / "x/train/2" / name, [{"file_name": "b.png", "label": "dog"}])
    write_table(tmp_path / "x/test" / name, [{"file_name": "c.png"}])
    dataset = read_dataset(tmp_path)
    assert dataset.paths == ["x/test/c.png", "x/train/1/a.png", "x/train/2/b.png"]
    assert (dataset.labels, dataset.splits) == (["", "cat", "dog"], ["test", "train", "train"])


def test_a_backups_table_and_a_stray_one_are_named_and_not_read(tmp_path):
    rows = [{"file_name": "a.png", "label": "x"}]
    write_images(tmp_path, "one/a.png", "one/Backup/a.png", "two/cat/a.png", "two/dog/a.png")
    for folder in ("one", "one/Backup", "two/cat"):
        write_table(tmp_path / folder / "metadata.csv", rows)
    one, two = read_dataset(tmp_path / "one"), read_dataset(tmp_path / "two")
    assert (one.paths, two.labels) == (["a.png"], ["cat", "dog"])
    assert "Backup/metadata.csv" in one.notes[0] and "cat/metadata.csv" in two.notes[0]


def test_one_table_at_the_top_takes_its_splits_from_the_folders(tmp_path):
    rows = [{"file_name": f"{split}/a.png", "label": "cat"} for split in ("train", "test")]
    write_table(write_images(tmp_path, "train/a.png", "test/a.png") / "metadata.jsonl", rows)
    assert read_dataset(tmp_path).held_out == [False, True]


def test_shards_bring_their_splits_class_names_and_images(tmp_path):
    write_shard(tmp_path / "data/train-00000-of-00002.parquet", ["a", "b"], [1, 0])
    write_shard(tmp_path / "data/train-00001-of-00002.parquet", ["c"], [2])
    write_shard(tmp_path / "data/test-00000-of-00001.parquet", ["d"], [-1])
    dataset = read_dataset(tmp_path)
    assert dataset.paths == ["d", "a", "b", "c"]
    assert dataset.labels == ["", "dog", "cat", "fox"]
    assert dataset.splits == ["test", "train", "train", "train"]
    assert dataset.hashes == [hashlib.sha256(picture(name)).hexdigest() for name in "dabc"]
    assert list(map(hash_file, dataset.files)) == dataset.hashes
    assert describe_size(dataset.files[2]) == "2 × 2, 1 kB"
    write_shard(tmp_path / "data/val-00000-of-00001.parquet", ["a"], [0])
    assert read_dataset(tmp_path).paths[-1] == "data/val-00000-of-00001.parquet#image-1"


def test_a_row_may_hold_a_path_nothing_or_damage_in_place_of_an_image(tmp_path):
    contents = {"a.png": None, "": None, "bad.png": b"words"}
    file = write_shard(tmp_path / "t.parquet", list(contents), [0, 1, 2], content=contents.get)
    dataset = read_dataset(write_images(tmp_path, "a.png") / file)
    assert dataset.files[0] == str(tmp_path / "a.png")
    assert list(map(bool, dataset.hashes)) == [True, False, True]
    with pytest.raises(UnreadableImage, match="not an image"):
        open_image(dataset.files[2])


@pytest.mark.parametrize(("small", "cache"), [(10**6, True), (0, True), (0, False)])
def test_any_order_of_access_reads_each_row_group_once(tmp_path, monkeypatch, small, cache):
    names = list(map(str, range(30)))
    file = write_shard(tmp_path / "t.parquet", names, [0, 1] * 15, row_group_size=10)
    dataset, passes, images_in = read_dataset(file), [], parquet.images_in
    monkeypatch.setattr(embedded, "SMALL_GROUP_BYTES", small)
    monkeypatch.setattr(parquet, "images_in", lambda *at: passes.append(at) or images_in(*at))
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str((tmp_path if cache else file) / "cache"))
    order = [row * 7 % 30 for row in range(30)]
    assert [hash_file(dataset.files[row]) for row in order] == [dataset.hashes[r] for r in order]
    assert len(passes) == (3 if cache else 30)


def test_a_large_row_group_is_streamed(tmp_path, monkeypatch):
    def noise(name):
        return hashlib.shake_128(name.encode()).digest(100_000)

    options = {"content": noise, "write_batch_size": 4, "use_dictionary": False}
    file = write_shard(tmp_path / "t.parquet", list(map(str, range(300))), [0] * 300, **options)
    monkeypatch.setattr(parquet, "BATCH_BYTES", 10**6)
    start = pa.total_allocated_bytes()
    held = [pa.total_allocated_bytes() for _ in embedded.ImageColumn(str(file), "image").contents()]
    assert len(held) == 300
    assert max(held) - start < file.stat().st_size / 3


BOX = {"path": "a.png", "class": "cat", "xmin": 1}
VOTE = {"path": "a.png", "label": "cat", "annotator": "Ann"}


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            [{"path": "a.png", "label": "cat|dog"}, {"path": "b.png", "label": "dog|fox"}],
            "multi-label",
        ),
        ([BOX, BOX | {"xmin": 7}], "boxes or masks"),
        ([{"path": "a.png", "objects": "x"}], "boxes or masks"),
        ([VOTE, VOTE | {"annotator": "Bo"}], "several annotators"),
        ([{"path": "a.png", "rater_1": "cat", "rater_2": "dog"}], "several annotators"),
    ],
)
def test_other_tasks_are_refused_by_name(tmp_path, suffix, rows, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_table(tmp_path / f"t{suffix}", rows), images_required=False)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", LINES + '{"path": "d.png"', "line 4: not a JSON object"),
        ("t.jsonl", '{"path": "a.png", "label": [1, 2]}', "multi-label"),
        ("t.jsonl", "", "no rows"),
        ("t.parquet", "version https://git-lfs", "git lfs pull"),
        ("t.tar.gz", "", "is an archive"),
        ("t.xlsx", "", "Save it as CSV"),
        ("t.json", '{"annotations": [{"bbox": []}]}', "boxes or masks"),
    ],
)
def test_a_file_that_is_no_table_is_refused_with_the_fix(tmp_path, name, content, message):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path / name)


@pytest.mark.parametrize("name", ["t.jsonl", "t.parquet"])
@pytest.mark.parametrize("limit", ["rows", "columns"])
def test_limits_are_enforced(tmp_path, monkeypatch, name, limit):
    monkeypatch.setattr(tabular, f"MAX_{limit.upper()}", 1)
    with pytest.raises(InputError, match=f"more than 1 {limit}"):
        read_dataset(write_table(tmp_path / name, ROWS))


def test_versions_of_a_dataset_and_numbers_without_names_are_refused(tmp_path):
    write_shard(tmp_path / "full/train-00000-of-00001.parquet", ["a"], [0])
    write_shard(tmp_path / "small/train-00000-of-00001.parquet", ["a"], [7])
    with pytest.raises(InputError, match="different versions"):
        read_dataset(tmp_path)
    with pytest.raises(InputError, match="row 1: the label is 7"):
        read_dataset(tmp_path / "small")


def test_a_column_of_plain_bytes_holds_images_too(tmp_path):
    pq.write_table(pa.table({"jpg": [picture("a")], "class": ["cat"]}), tmp_path / "t.parquet")
    dataset = read_dataset(tmp_path / "t.parquet")
    assert (dataset.paths, open_image(dataset.files[0]).size) == (["t.parquet#jpg-1"], (2, 2))
