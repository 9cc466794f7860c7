"""The baseline: the rows that a project has accepted. docs/ci.md describes the file."""

import json
import re
from pathlib import Path

from labelfix.atomic import replacing
from labelfix.data.dataset import Dataset
from labelfix.errors import InputError
from labelfix.versions import require_known

FORMAT = 1
_TITLE = "# labelfix baseline, format "

Entry = tuple[str, ...]


def entries(dataset: Dataset) -> list[Entry]:
    """Return each row's content, label and split. A row with no file has only its path to go by."""
    contents = [h or f"path:{path}" for h, path in zip(dataset.hashes, dataset.paths, strict=True)]
    return list(zip(contents, dataset.labels, dataset.splits, strict=True))


def write_baseline(file: Path, dataset: Dataset) -> None:
    """One sorted line for each row and no path, so that moving a file changes nothing."""
    lines = [f"{_TITLE}{FORMAT}", *sorted(map(json.dumps, set(entries(dataset))))]
    with replacing(file) as temporary:
        temporary.write_text("\n".join(lines) + "\n", encoding="ascii", newline="\n")


def read_baseline(file: Path) -> set[Entry]:
    if not file.is_file():
        raise InputError(f"There is no baseline {file}. Write one with --write-baseline.")
    title, *lines = file.read_bytes().splitlines() or [b""]
    if not (version := re.search(_TITLE.encode() + rb"(\d+)", title)):
        raise InputError(f"{file} is not a labelfix baseline. Write one with --write-baseline.")
    require_known(int(version[1]), FORMAT, file)
    return {_entry(line, number, file) for number, line in enumerate(lines, 2) if line.strip()}


def require_replaceable(file: Path) -> None:
    if file.exists():
        with file.open("rb") as content:
            if (start := content.read(200)) and _TITLE.encode() not in start:
                raise InputError(f"{file} exists and is not a baseline. Pick another name.")


def _entry(line: bytes, number: int, file: Path) -> Entry:
    try:
        match json.loads(line):
            case [str(content), str(label), str(split)]:
                return content, label, split
    except ValueError:
        pass
    raise InputError(
        f"{file}, line {number} is not a baseline entry. After a merge conflict, keep the lines "
        "of both sides and remove the markers."
    )
