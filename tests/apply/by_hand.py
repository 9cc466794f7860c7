"""Runs whose verdicts a test chooses, and ways to see what became of a dataset."""

import json
import os
from pathlib import Path

from labelfix.data.cells import write_columns
from labelfix.data.reading import read_dataset
from labelfix.runs.run import COLUMNS
from tests.making import labelfix


def relabel(label, confidence=0.95, **more):
    return {"verdict": "relabel", "suggested_label": label, "confidence": str(confidence), **more}


def review(label, confidence=0.6, **more):
    return relabel(label, confidence, **more) | {"verdict": "review"}


def make_run(data, folder, verdicts, root=None):
    """`verdicts` holds the cells of each row that is not a plain keep, by path."""
    dataset = read_dataset(data, root=root, images_required=False)
    rows = [
        dict.fromkeys([*COLUMNS, "group"], "")
        | {"path": path, "given_label": label, "suggested_label": label, "verdict": "keep"}
        | {"split": split, "sha256": digest, "file": os.path.relpath(file, dataset.root)}
        | verdicts.get(path, {})
        for path, label, split, digest, file in zip(
            dataset.paths,
            dataset.labels,
            dataset.splits,
            dataset.hashes,
            dataset.files,
            strict=True,
        )
    ]
    write_columns(folder / "labels.csv", {name: [row[name] for row in rows] for name in rows[0]})
    settings = {"data": str(data), "root": root and str(root)}
    summary = {
        "format": 1,
        "rows": len(rows),
        "classes": dataset.classes,
        "root": str(dataset.root),
    }
    (folder / "settings.yaml").write_text(json.dumps(settings))
    (folder / "summary.json").write_text(json.dumps(settings | summary))
    return folder


def decide(file, *rows):
    """Each row is a path, a label or None to drop it, and perhaps a hash."""
    columns = {
        "path": [row[0] for row in rows],
        "label": [row[1] or "" for row in rows],
        "action": ["label" if row[1] else "drop" for row in rows],
        "sha256": ["".join(row[2:]) for row in rows],
    }
    write_columns(file, columns)
    return file


def snapshot(top):
    """Every folder, link and file below `top`, with each file's bytes, permissions and date."""

    def describe(path):
        if path.is_symlink():
            return os.readlink(path)
        status = path.stat()
        return None if path.is_dir() else (path.read_bytes(), status.st_mode, status.st_mtime_ns)

    return {path.relative_to(top).as_posix(): describe(path) for path in Path(top).rglob("*")}


def images(top):
    return sorted(path.relative_to(top).as_posix() for path in top.rglob("*.png"))


def succeed(*arguments):
    result = labelfix(*arguments, "--json")
    assert result.code == 0, result.err
    return result.json
