"""Which reader a table needs, and what to say of a file that none of them reads."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from labelfix.data.embedded import PARQUET
from labelfix.data.json_lines import read_json_lines
from labelfix.data.sheets import read_delimited
from labelfix.data.spaced_lists import is_spaced_list, read_spaced_list
from labelfix.data.tabular import Sheet
from labelfix.data.text_files import read_text
from labelfix.errors import InputError

JSON_LINES = (".jsonl", ".ndjson")
TABLES = (".csv", ".tsv", *JSON_LINES, *PARQUET)
LISTS = (".txt", ".lst", ".list")
ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar")
DETECTION = (
    "holds boxes or masks, for detection or segmentation, and labelfix needs one class for each "
    "image. Crop the objects into class folders, or give a table with one label for each image."
)
_CONVERT = "Save its labels as a CSV with the columns path and label, and give that."
_UNREAD = {
    **dict.fromkeys(ARCHIVES, "is an archive. Unpack it, and give what comes out."),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "is a workbook. Save it as CSV, and give that."),
    ".arrow": "is in Arrow's format. Save the dataset with to_parquet(), and give that.",
    **dict.fromkeys(
        (".json", ".xml", ".mat", ".npy", ".npz", ".pkl", ".h5", ".hdf5", ".tfrecord"),
        f"is in a format that labelfix does not read. {_CONVERT}",
    ),
}
_SHAPES = re.compile(
    rb'"(bbox|segmentation|shapes|boxes|rectanglelabels|polygonlabels)"\s*:|<(bndbox|box|polygon)\b'
)
_YOLO = re.compile(rb"(\d+( +[01](\.[\d.e-]+)?){4,}\s*\n)*\d+( +[01]?\.[\d.e-]+){4}")
_SNIFFED = 1 << 20


def read_any_sheet(file: Path, known: Collection[str], most: int | None = None) -> Sheet:
    """Read the whole table, or only its start. `known` holds the keys of likely column names."""
    suffix = file.suffix.lower()
    if suffix in PARQUET:
        from labelfix.data.parquet import read_parquet  # pyarrow is slow to import

        return read_parquet(file, most)
    if suffix in JSON_LINES or _is_json_lines(file):
        return read_json_lines(file, most)
    if suffix in _UNREAD:
        raise InputError(f"{file} {why_unread(file)}")
    text = read_text(file)
    if is_spaced_list(text):
        return read_spaced_list(file, text, known, most)
    return read_delimited(file, text, known, most)


def may_hold_labels(name: str) -> bool:
    return name.lower().endswith((*TABLES, *LISTS, *_UNREAD))


def why_unread(file: Path) -> str:
    """Finish a sentence about a file that is no table of ours. It is empty for one that may be."""
    suffix = file.suffix.lower()
    if suffix in (".json", ".xml") and any(map(_SHAPES.search, _ends(file))):
        return DETECTION
    if suffix == ".txt" and _YOLO.match(_ends(file)[0][:1000]):
        return DETECTION
    return "" if _is_json_lines(file) else _UNREAD.get(suffix, "")


def _is_json_lines(file: Path) -> bool:
    """pandas and datasets write JSON Lines under the name .json too."""
    return file.suffix.lower() == ".json" and bool(re.match(rb"\W*\{.*\}\s*\n\{", _ends(file)[0]))


def _ends(file: Path) -> tuple[bytes, bytes]:
    try:
        with file.open("rb") as stream:
            start = stream.read(_SNIFFED)
            stream.seek(max(0, os.path.getsize(file) - _SNIFFED))
            return start, stream.read()
    except OSError:
        return b"", b""
