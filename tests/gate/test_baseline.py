import hashlib
from pathlib import Path

import pytest

from labelfix.data.reading import read_dataset
from labelfix.errors import InputError
from labelfix.gate.baseline import entries, read_baseline, write_baseline
from tests.making import write_colours, write_rows

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "baseline-format-1.txt"


def test_a_format_1_baseline_still_names_the_same_rows(tmp_path):
    (tmp_path / "a.png").write_bytes(b"a")
    lines = [("path", "label", "split"), ("a.png", "café", "train"), ("gone.png", 'a "b"', "test")]
    dataset = read_dataset(write_rows(tmp_path / "labels.csv", lines))
    assert read_baseline(FORMAT_1) == set(entries(dataset))
    assert (hashlib.sha256(b"a").hexdigest(), "café", "train") in read_baseline(FORMAT_1)


def test_the_file_is_sorted_and_a_rename_does_not_change_it(tmp_path):
    photos = write_colours(tmp_path / "photos", each=4)
    write_baseline(tmp_path / "before.txt", read_dataset(photos))
    (photos / "red/red-3.png").rename(photos / "red/0.png")
    write_baseline(tmp_path / "after.txt", read_dataset(photos))
    lines = (tmp_path / "before.txt").read_text().splitlines()
    assert lines == sorted(lines) == (tmp_path / "after.txt").read_text().splitlines()
    assert len(lines) == 13


def test_windows_line_ends_from_git_change_nothing(tmp_path):
    (tmp_path / "crlf.txt").write_bytes(FORMAT_1.read_bytes().replace(b"\n", b"\r\n"))
    assert read_baseline(tmp_path / "crlf.txt") == read_baseline(FORMAT_1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a labelfix baseline"),
        (b"# labelfix baseline, format 2\n", "Upgrade"),
        (b"# labelfix baseline, format 1\n<<<<<<< HEAD\n", "line 2"),
        (b'# labelfix baseline, format 1\n\n["a", 1, "\xff"]\n', "line 3"),
    ],
)
def test_a_damaged_or_newer_baseline_is_refused(tmp_path, content, message):
    (tmp_path / "baseline.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_baseline(tmp_path / "baseline.txt")
