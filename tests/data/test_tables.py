import json
import os
import sys

import pytest

from labelfix import InputError
from labelfix.data import reading, tables, tabular, text_files
from labelfix.data.reading import read_dataset
from tests.data.files import write_images

PATHS = ["img/a.png", "img/b.png", "img/c.png"]
LABELS = ["café", "dog", "café"]
BODY = "img/a.png,café\nimg/b.png,dog\nimg/c.png,café\n"
PLAIN = "path,label\n" + BODY


@pytest.fixture
def read(tmp_path):
    write_images(tmp_path, *PATHS)

    def read(content, **options):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(tmp_path / "t.csv", **options)

    return read


FORMS = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "windows-1252": PLAIN.encode("cp1252"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.strip(),
    "empty rows": "\n" + PLAIN.replace("\n", "\n\n,\n"),
    "title": "Labels, as of May\n\n" + PLAIN,
    "title that is a column name": "Images\n" + PLAIN,
    "excel's hint": "sep=;\n" + PLAIN.replace(",", ";"),
    "no header": BODY,
    "title and no header": "My photos\n" + BODY,
    "no header, label first": "café,img/a.png\ndog,img/b.png\ncafé,img/c.png\n",
    "spaces": PLAIN.replace(",", ' , "').replace("\n", '" \n '),
    "index": ",path,label\n0,img/a.png,café\n1,img/b.png,dog\n2,img/c.png,café\n",
    "index and no header": "0,img/a.png,café\n1,img/b.png,dog\n2,img/c.png,café\n",
    "trailing delimiters": PLAIN.replace("\n", ",\n"),
    "upper case": "PATH,Label\n" + BODY,
    "other names": "File Name,category\n" + BODY,
    "unknown path name": "where,class\n" + BODY,
    "repeated header": PLAIN.replace("dog\n", "dog\npath,label\n"),
    "totals": PLAIN + "Total,3\n",
    "totals of one-hot": "file,café,dog\nimg/a.png,1,0\nimg/b.png,0,1\nimg/c.png,1,0\nSum,2,1\n",
    "totals of ids": "id,breed\n" + BODY.replace(".png", "") + "Grand total,3\n",
    "units": "path,label,width\n,,px\n" + BODY,
    "footnote": PLAIN + "Source: our own photos.\n",
    "backslashes": PLAIN.replace("/", "\\"),
    "decomposed accents": PLAIN.replace("é", "e\u0301"),
    "ids": "id,breed\n" + BODY.replace(".png", ""),
    "names in another case": PLAIN.replace("img/a.png", "IMG/A.PNG"),
    "ids without their folder": "id,breed\n" + BODY.replace(".png", "").replace("img/", ""),
    "quoted as in a url": PLAIN.replace("img/", "/data/local-files/?d=img%5C").replace(
        "a.", "%61."
    ),
    "quoted upload": PLAIN.replace("img/", "/data/upload/1/0a1b2c3d-").replace("a.", "%61."),
    "one-hot": "filename, café, dog\nimg/a.png, 1, 0\nimg/b.png, 0, 1\nimg/c.png, 1, 0\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gives_the_same_rows(read, tmp_path, form):
    dataset = read(FORMS[form])
    assert dataset.files == [str(tmp_path / path) for path in PATHS]
    assert dataset.labels == LABELS
    assert all(dataset.hashes)


@pytest.mark.parametrize("label", ["½", "×2", "©®", "🐱", "한국", "قطة"])
def test_a_short_table_in_utf8_is_never_taken_for_windows_1252(read, label):
    assert read(f"path,label\n{label}/a.png,{label}", images_required=False).labels == [label]


def test_a_line_of_totals_is_counted_and_an_odd_row_of_a_real_class_is_kept(read):
    dataset = read(PLAIN + "img/d.png,dog\nno-extension,dog\n,dog\nTotal,6\n")
    assert dataset.paths[4:] == ["no-extension", ""]
    assert dataset.skipped == {"line of totals, units or remarks": 1}


def test_ids_are_refused_from_the_start_of_a_large_table(read, monkeypatch):
    monkeypatch.setattr(tables, "PREVIEW_BYTES", 10)
    monkeypatch.setattr(tables, "MAX_CLASSES", 4)
    assert read(PLAIN + BODY).labels == LABELS * 2
    with pytest.raises(InputError, match="ids, not classes"):
        read("path,label\n" + "".join(f"{n}.png,{n}\n" for n in range(9)) + '"never read')


@pytest.mark.parametrize("name", ["target", "category", "label", "split"])
def test_a_one_hot_class_may_have_the_name_of_a_column(read, name):
    text = f"file,cat,{name}\nimg/a.png,1,0\nimg/b.png,0,1\nimg/c.png,1,0\n"
    dataset = read(text)
    assert (dataset.labels, dataset.splits) == (["cat", name, "cat"], [""] * 3)


def test_a_target_of_0_and_1_beside_another_such_column_is_the_label(read):
    text = "file,male,target\nimg/a.png,1,1\nimg/b.png,0,0\nimg/c.png,1,0\n"
    assert read(text).labels == ["1", "0", "0"]


def test_a_cleaned_copy_beside_the_table_does_not_make_its_ids_ambiguous(read, tmp_path):
    write_images(tmp_path, "cleaned/a.png", "cleaned/labelfix-changes.csv")
    assert read("id,label\na,cat\n").files == [str(tmp_path / "img/a.png")]


def test_labels_are_text(read):
    labels = ["NA", "None", "007", "-1", "1.0", "", "hot dog", "tench, Tinca tinca"]
    lines = "".join(f'{number}.png,"{label}"\n' for number, label in enumerate(labels))
    assert read("path,label\n" + lines, images_required=False).labels == labels


def test_splits_and_groups_come_from_columns(read):
    text = "path,label,split,Patient\nimg/a.png,x,train,7\nimg/b.png,y,Test,7\n"
    dataset = read(text, group_column="patient")
    assert (dataset.held_out, dataset.groups) == ([False, True], ["7", "7"])


def test_a_split_that_is_not_known_is_pointed_out(read):
    dataset = read("path,label,split\nimg/a.png,x,fold 2\nimg/b.png,y,test_hard\n")
    assert dataset.held_out == [False, True]
    assert '"fold 2" count as training rows' in dataset.notes[0]


@pytest.mark.parametrize(("column", "labels"), [("label", ["x", "y"]), ("caption", ["a", "b"])])
def test_metadata_with_labels_outranks_the_subfolders(tmp_path, column, labels):
    write_images(tmp_path, "a/1.png", "b/2.png")
    (tmp_path / "metadata.csv").write_text(f"file_name,{column}\na/1.png,x\nb/2.png,y\n")
    assert read_dataset(tmp_path).labels == labels


def test_columns_can_be_named_and_the_error_lists_them(read):
    with pytest.raises(InputError, match=r'--label-column.*"shot", "beast"'):
        read("shot,beast\n" + BODY)
    with pytest.raises(InputError, match=r'no column "animal".*"shot", "beast"'):
        read("shot,beast\n" + BODY, label_column="animal")
    assert read("shot,beast\n" + BODY, path_column="shot", label_column="BEAST").labels == LABELS
    assert read(BODY.replace("\n", ",x\n"), label_column="2").labels == LABELS


def test_absolute_paths_work_here_and_from_another_machine(read, tmp_path):
    files = [str(tmp_path / path) for path in PATHS]
    assert read(PLAIN.replace("img/", f"{tmp_path}/img/")).files == files
    assert read(PLAIN.replace("img/", "C:\\Users\\me\\img\\"), root=tmp_path).files == files


def test_a_label_studio_export_is_found_under_root(read, tmp_path):
    text = (
        "annotation_id,annotator,choice,id,image\n"
        "1,1,cat,1,/data/upload/3/0a1b2c3d-a.png\n"
        "2,1,dog,2,/data/local-files/?d=img%2Fb.png\n"
    )
    with pytest.raises(InputError, match=r"t\.csv, row 2: no file .* --root"):
        read(text.replace("a.png", "z.png").replace("b.png", "y.png"))
    dataset = read(text, root=tmp_path)
    assert read(text) == dataset
    assert dataset.files == [str(tmp_path / path) for path in PATHS[:2]]
    assert dataset.labels == ["cat", "dog"]


def test_ids_are_found_below_root_unless_two_files_fit(read, tmp_path):
    text = "id,label\na,cat\nb,dog\n"
    assert read(text, root=tmp_path).files == [str(tmp_path / path) for path in PATHS[:2]]
    write_images(tmp_path, "other/a.png")
    with pytest.raises(InputError, match=r'"img/a\.png", "other/a\.png"'):
        read(text, root=tmp_path)


@pytest.mark.parametrize("prefix", ["", "/elsewhere/"])
def test_a_missing_file_never_borrows_another_of_its_name(read, tmp_path, prefix):
    dataset = read(f"path,label\n{prefix}img/a.png,x\n{prefix}gone/a.png,y\n", root=tmp_path)
    assert [bool(digest) for digest in dataset.hashes] == [True, False]
    assert "gone/a.png" in dataset.notes[0]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems change or refuse such names")
def test_files_are_found_in_either_unicode_form_and_in_none(read, tmp_path):
    write_images(tmp_path, "cafe\u0301/e\u0301.png", os.fsdecode(b"\xfc.png"))
    assert all(read("path,label\ncaf\xe9/\xe9.png,x\n").hashes)
    assert all(read(b"path,label\n\xfc.png,x\n").hashes)


def test_a_path_listed_twice_stays_two_rows_and_is_reported(read):
    dataset = read(PLAIN + "./img/a.png,dog\n")
    assert len(dataset) == 4
    assert dataset.notes == ('Listed more than once: "img/a.png".',)


@pytest.mark.parametrize(
    ("table", "header", "cat", "dog"),
    [
        ("metadata.csv", "file_name,label", "cat", "dog"),
        ("_classes.csv", "filename, cat, dog, Unlabeled", "1,0,0", "0,1,0"),
    ],
)
def test_a_folder_brings_the_tables_in_its_splits(tmp_path, table, header, cat, dog):
    write_images(tmp_path, "train/a.png", "train/b.png", "train/unlisted.png", "valid/c.png")
    (tmp_path / "train" / table).write_text(f"{header}\na.png,{cat}\nb.png,{dog}\n")
    (tmp_path / "valid" / table).write_text(f"{header}\nc.png,{dog}\n")
    dataset = read_dataset(tmp_path)
    assert dataset.paths == ["train/a.png", "train/b.png", "valid/c.png"]
    assert dataset.labels == ["cat", "dog", "dog"]
    assert dataset.splits == ["train", "train", "valid"]
    assert dataset.skipped == {"image that no table lists": 1}


def test_a_runs_labels_find_their_images_through_its_summary(tmp_path):
    data = write_images(tmp_path / "data", "img/a.png")
    (tmp_path / "summary.json").write_text(json.dumps({"root": str(data)}))
    (tmp_path / "labels.csv").write_text("path,label,given_label,verdict,file\na,x,y,,img/a.png\n")
    dataset = read_dataset(tmp_path / "labels.csv")
    assert (dataset.paths, dataset.labels) == (["a"], ["x"])
    assert dataset.files == [str(data / "img/a.png")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "d.png,café;dog\n", "row 5.*multi-label"),
        (PLAIN + "d.png,\"['cat', 'dog']\"\n", "multi-label"),
        (PLAIN + 'd.png,"{""choices"": [""a"", ""b""]}"\n', "multi-label"),
        (
            "path,tags\n" + "".join(f"{t}.png,{t}\n" for t in ("a", "b", "c", "a b", "a c", "b c")),
            "multi-label",
        ),
        ("filename,cat,dog\nimg/a.png,1,1\n", "row 2.*multi-label"),
        (PLAIN + BODY.replace("café", "x").replace("dog", "y"), "multi-label"),
        ("path,label\n" + "".join(f"{n}.png,{n}\n" for n in range(30)), "ids, not classes"),
        ("path,class,category\nimg/a.png,x,y\n", "could each hold the labels"),
        (PLAIN + "d,e.png,dog\n", "row 5: 3 cells where 2"),
        (PLAIN.replace("dog", '"dog'), "row 3: a quote is never closed"),
        (PLAIN + "d.png," + "x" * 200_000, "row 5: a cell is longer than 131,072"),
        ("path,label\nimg/a.png,\n", "no labels"),
        (PLAIN + "x" * 9_000_000, "line 5: a cell is longer"),
        ("path,label\n", "no rows"),
        ("", "empty"),
        (b"PK\x03\x04\x00\x00\x81\x8d", "Save it as CSV"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_table_that_cannot_be_read_safely_is_refused_by_name(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (tabular, "MAX_ROWS", "more than 1 rows"),
        (text_files, "MAX_TABLE_BYTES", "larger than"),
        (reading, "MAX_CLASSES", "2 classes"),
    ],
)
def test_limits_are_enforced(read, monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(InputError, match=message):
        read(PLAIN)
