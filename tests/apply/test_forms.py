"""apply writes each table back in its own form."""

import json
import shutil
from dataclasses import fields

import pandas as pd
import pytest
import yaml

from labelfix.data.reading import read_dataset
from labelfix.runs.changes import Change
from tests.apply.by_hand import decide, make_run, relabel, snapshot, succeed
from tests.data.files import (
    class_names,
    picture,
    read_table,
    write_images,
    write_shard,
    write_table,
)
from tests.making import labelfix

SUFFIXES = [".csv", ".jsonl", ".parquet"]
NAMES = ["a.png", "b 2.png", "c.png", "d.png"]
VERDICTS = {"a.png": {"decision": "drop"}, "b 2.png": relabel("fox")}


@pytest.fixture(params=["--to", "--in-place"])
def apply(request, tmp_path):
    """Return the folder as the apply leaves it, having checked that undo takes it back."""

    def apply(data, verdicts, *options):
        top, out = tmp_path / "top", tmp_path / "out"
        before, run = snapshot(top), make_run(data, tmp_path / "run", verdicts)
        if request.param == "--to":
            succeed("apply", run, "--to", out, *options)
        else:
            succeed("apply", run, "--in-place", *options)
            assert succeed("apply", run, "--in-place", *options)["changes"] == []
            shutil.copytree(data if data.is_dir() else data.parent, out)
            assert succeed("undo", run)["left_alone"] == []
        assert snapshot(top) == before
        return out

    return apply


def table(tmp_path, suffix, **columns):
    rows = [{"path": n} | {k: v[at] for k, v in columns.items()} for at, n in enumerate(NAMES)]
    return write_table(write_images(tmp_path / "top", *NAMES) / f"t{suffix}", rows)


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".txt"])
def test_rows_are_relabelled_dropped_and_renamed(tmp_path, apply, suffix):
    data = table(tmp_path, suffix, label=["cat", "cat", "dog", "fox"])
    out = apply(data, VERDICTS, "--rename", "dog=hot dog")
    rows = zip(NAMES[1:], ["fox", "hot dog", "fox"], strict=True)
    expected = write_table(tmp_path / data.name, [{"path": p, "label": c} for p, c in rows])
    read = (lambda file: file.read_text()) if suffix == ".txt" else read_table
    assert read(out / data.name) == read(expected)
    assert all(read_dataset(out / data.name).hashes)


@pytest.mark.parametrize("suffix", SUFFIXES[1:])
@pytest.mark.parametrize(("new", "labels"), [("7", [1, 1, 1, 7]), ("cat", ["1", "1", "1", "cat"])])
def test_numbers_stay_numbers_until_one_gets_a_name(tmp_path, apply, suffix, new, labels):
    data = table(tmp_path, suffix, label=[0, 1, 1, 2], size=[0.5, None, 2.0, 3.0])
    rows = read_table(apply(data, {"a.png": relabel("1")}, "--rename", f"2={new}") / data.name)
    assert [row["label"] for row in rows] == labels
    assert [row["size"] for row in rows] == [0.5, None, 2.0, 3.0]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("rename", "columns"),
    [
        ("dog=pup", {"cat": "000", "pup": "010", "fox": "101"}),
        ("dog=cat", {"cat": "010", "fox": "101"}),
    ],
)
def test_a_one_hot_column_is_renamed_or_merged(tmp_path, apply, suffix, rename, columns):
    data = table(tmp_path, suffix, cat=[1, 1, 0, 0], dog=[0, 0, 1, 0], fox=[0, 0, 0, 1])
    rows = read_table(apply(data, VERDICTS, "--rename", rename) / data.name)
    assert {k: "".join(str(row[k]) for row in rows) for k in list(rows[0])[1:]} == columns


def test_a_pandas_category_keeps_its_order(tmp_path, apply):
    labels = pd.Categorical(["cat", "cat", "dog", "fox"], ["fox", "dog", "cat"], ordered=True)
    data = write_images(tmp_path / "top", *NAMES) / "t.parquet"
    pd.DataFrame({"path": NAMES, "label": labels}).to_parquet(data)
    after = pd.read_parquet(apply(data, VERDICTS, "--rename", "dog=pup") / data.name)["label"]
    assert (list(after), list(after.cat.categories)) == (
        ["fox", "pup", "fox"],
        ["fox", "pup", "cat"],
    )


@pytest.mark.parametrize(
    ("rename", "names", "labels"),
    [
        ("dog=pup", ["cat", "pup", "fox"], ["cat", "fox", "pup", "fox"]),
        ("dog=fox", ["cat", "fox"], ["cat", "fox", "fox", "fox"]),
    ],
)
def test_every_shard_and_the_card_agree_on_the_classes(tmp_path, apply, rename, names, labels):
    top = tmp_path / "top/hub"
    write_shard(top / "data/train-00000-of-00001.parquet", NAMES, [0, 0, 1, 2], row_group_size=3)
    write_shard(top / "data/test-00000-of-00001.parquet", ["e.png"], [0])
    feature = {"name": "label", "dtype": {"class_label": {"names": ["cat", "dog", "fox"]}}}
    info = {"features": [feature], "splits": [{"name": "train", "num_examples": 4}]}
    (top / "README.md").write_text(f"---\n{yaml.dump({'dataset_info': info})}---\n# Pets\n")
    out = apply(top, VERDICTS, "--rename", rename)
    assert read_dataset(out).labels == labels
    assert [class_names(shard) for shard in out.glob("data/*")] == [names, names]
    train = read_table(out / "data/train-00000-of-00001.parquet")
    assert [row["image"]["bytes"] for row in train] == list(map(picture, NAMES[1:]))
    _, header, text = (out / "README.md").read_text().split("---")
    info = yaml.safe_load(header)["dataset_info"]
    assert list(info["features"][0]["dtype"]["class_label"]["names"].values()) == names
    assert (info["splits"][0]["num_examples"], text) == (3, "\n# Pets\n")


def test_a_run_finds_its_embedded_images_after_a_drop_has_shifted_them(tmp_path):
    data = write_shard(tmp_path / "t.parquet", NAMES, [0, 0, 1, 2])
    run, hashes = make_run(data, tmp_path / "run", VERDICTS), read_dataset(data).hashes
    succeed("apply", run, "--in-place")
    assert read_dataset(run / "labels.csv", label_column="given_label").hashes == ["", *hashes[1:]]
    succeed("apply", run, "--in-place", "--decisions", decide(tmp_path / "d.csv", ("c.png", "owl")))
    assert read_dataset(data).labels == ["fox", "owl", "fox"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("each_class", [False, True])
def test_captions_follow_their_images(tmp_path, apply, suffix, each_class):
    names = ["cat/a.png", "cat/b.png", "cat/c.png", "dog/a.png", "fox/a.png"]
    top = write_images(tmp_path / "top/data", *names)
    for folder in ["cat/", "dog/", "fox/"] if each_class else [""]:
        rows = [{"file_name": n[len(folder) :], "text": n} for n in names if n.startswith(folder)]
        write_table(top / folder / f"metadata{suffix}", rows)
    verdicts = {"cat/a.png": relabel("dog"), "cat/b.png": {"decision": "drop"}}
    out = apply(top, verdicts, "--rename", "fox=wolf")
    rows = [(file.parent, row) for file in out.rglob("metadata.*") for row in read_table(file)]
    assert sorted(row["text"] for _, row in rows) == [names[0], *names[2:]]
    for folder, row in rows:
        assert ".." not in row["file_name"]
        assert (folder / row["file_name"]).read_bytes() == picture(row["text"])
    assert not (out / "fox").exists()


def test_an_image_moves_within_its_wrappers_and_split(tmp_path, apply):
    names = ["x/train/train/cat/a.png", "x/train/train/dog/b.png", "x/no_label/c.png"]
    top = write_images(tmp_path / "top/data", *names, "x/val/cat/d.png")
    decisions = decide(tmp_path / "d.csv", (names[0], "dog"), (names[2], "cat"))
    paths = read_dataset(apply(top, {}, "--decisions", decisions)).paths
    assert paths[:3] == [f"x/train/train/{n}.png" for n in ("cat/c", "dog/a", "dog/b")]


def test_a_linked_table_stays_a_link_and_its_target_is_corrected(tmp_path):
    target = write_table(tmp_path / "top/store/real.csv", [{"path": "a", "label": "cat"}])
    (link := tmp_path / "top/t.csv").symlink_to("store/real.csv")
    before = snapshot(link.parent)
    succeed("apply", make_run(link, tmp_path / "run", {"a": relabel("dog")}), "--in-place")
    assert (link.is_symlink(), target.read_text()) == (True, "path,label\na,dog\n")
    succeed("undo", link)
    assert snapshot(link.parent) == before


def test_a_link_into_a_store_of_hashed_files_is_not_changed(tmp_path):
    blob = tmp_path / ("0f" * 32)
    blob.write_text(json.dumps({"path": "a", "label": "cat"}))
    (link := tmp_path / "t.jsonl").symlink_to(blob)
    result = labelfix(
        "apply", make_run(link, tmp_path / "run", {"a": relabel("dog")}), "--in-place"
    )
    assert (result.code, "--to" in result.err, "cat" in blob.read_text()) == (2, True, True)


def test_captions_that_a_linked_copy_shares_with_its_original_stay_true_of_both(tmp_path):
    rows = [{"file_name": "cat/a.png", "text": "A dog"}]
    original = write_table(tmp_path / "data/notes/captions.csv", rows)
    data = write_images(tmp_path / "copy", "cat/a.png", "dog/b.png")
    (data / "labelfix-changes.csv").write_text(",".join(f.name for f in fields(Change)) + "\n")
    (link := data / "notes/captions.csv").parent.mkdir()
    link.symlink_to(original)
    succeed("apply", make_run(data, tmp_path / "run", {"cat/a.png": relabel("dog")}), "--in-place")
    assert (read_table(link)[0]["file_name"], read_table(original)) == ("dog/a.png", rows)


def test_a_copied_csv_that_points_into_parquet_leads_back_to_it(tmp_path):
    hashes = read_dataset(write_shard(tmp_path / "t.parquet", NAMES, [0, 0, 1, 2])).hashes
    rows = [{"path": f"../t.parquet#image-{n}", "label": "cat"} for n in (1, 2)]
    verdicts = {rows[0]["path"]: {"decision": "drop"}, rows[1]["path"]: relabel("dog")}
    run = make_run(write_table(tmp_path / "work/t.csv", rows), tmp_path / "run", verdicts)
    succeed("apply", run, "--to", tmp_path / "deep/out")
    assert read_dataset(tmp_path / "deep/out/t.csv").hashes == hashes[1:2]
