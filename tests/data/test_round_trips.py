"""Whatever is written can be read back."""

import csv
import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labelfix.data.cells import join_cells, protect, read_columns, relative_paths, write_columns
from labelfix.data.names import as_label
from labelfix.data.reading import read_dataset
from tests.data.files import write_images

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=80)
AWKWARD = [*"=+-@'\" ,;\t\n\\1.aA猫é", "e\u0301", "\udce9", "udce9", "NA", "label"]
texts = st.lists(st.sampled_from(AWKWARD), max_size=5).map("".join)
names = texts.filter(lambda name: name.strip() and not name.startswith("."))


@pytest.mark.parametrize("text", ["=1+1", "+ve", "-x", "@sum", "\t=1", " =1", "-1+1", "'=1"])
def test_a_formula_is_written_as_text(text):
    assert protect(text) == "'" + text


@pytest.mark.parametrize("text", ["-1", "+2.5", "-1e-3", "'tis", "a=b", "a\\b.png", ""])
def test_other_cells_are_written_as_they_are(text):
    assert protect(text) == text


@seeded
@given(st.lists(st.tuples(texts | st.text(max_size=5), texts), max_size=5))
def test_any_cell_is_read_back_unchanged(rows):
    columns = {"one": [row[0] for row in rows], "=two": [row[1] for row in rows]}
    with tempfile.TemporaryDirectory() as folder:
        write_columns(Path(folder, "t.csv"), columns)
        assert read_columns(Path(folder, "t.csv")) == columns


@pytest.mark.skipif(sys.platform != "linux", reason="other systems change or refuse such names")
@seeded
@given(st.lists(st.tuples(names, names), min_size=1, max_size=5), st.booleans())
def test_any_folder_and_the_table_written_from_it_give_the_same_rows(images, inside):
    with tempfile.TemporaryDirectory() as top:
        paths = {f"{label}/{name}.png": as_label(label) for label, name in images}
        data = write_images(Path(top, "data"), *paths)
        folder = read_dataset(data)
        assert dict(zip(folder.paths, folder.labels, strict=True)) == paths

        file = data / "t.csv" if inside else Path(top, "work/t.csv")
        write_columns(file, {"path": relative_paths(folder.files, file), "label": folder.labels})
        table = read_dataset(file)
        assert (table.labels, table.hashes) == (folder.labels, folder.hashes)
        assert all(map(os.path.samefile, table.files, folder.files))


@seeded
@given(
    st.lists(
        st.text('ab1é€ ,;"\n', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=3
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_table_from_a_spreadsheet_is_read_back(words, delimiter, encoding, quoting):
    labels = [f"<{word}>" for word in words]
    with tempfile.TemporaryDirectory() as folder:
        with open(Path(folder, "t.csv"), "w", encoding=encoding, newline="") as table:
            rows = [(f"{number}.png", label) for number, label in enumerate(labels)]
            writer = csv.writer(table, delimiter=delimiter, quoting=quoting)
            writer.writerows([("path", "label"), *rows])
        assert read_dataset(Path(folder, "t.csv"), images_required=False).labels == labels


def test_paths_hold_from_a_folder_that_is_reached_by_a_link(tmp_path):
    dataset = read_dataset(write_images(tmp_path / "data", "cat/a.png"))
    (tmp_path / "deep/down").mkdir(parents=True)
    (tmp_path / "work").symlink_to("deep/down")
    file = tmp_path / "work/t.csv"
    write_columns(file, {"path": relative_paths(dataset.files, file), "label": dataset.labels})
    assert (file.parent / read_columns(file)["path"][0]).exists()
    assert read_dataset(file).hashes == dataset.hashes


def test_a_lone_odd_cell_in_a_plain_column_is_protected_and_quoted(tmp_path):
    for mark in map(chr, range(1, 128)):
        for cell in (f"{mark}x", f"x{mark}udc80"):
            write_columns(tmp_path / "t.csv", {"name": ["plain", cell]})
            expected = f"name\nplain\n{join_cells([protect(cell)])}\n"
            assert (tmp_path / "t.csv").read_bytes() == expected.encode()
