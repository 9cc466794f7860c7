"""Scoring a run against labels that are known to be right."""

import functools
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from labelfix.data.columns import Columns, read_table
from labelfix.data.names import some
from labelfix.errors import InputError
from labelfix.runs.run import Run


def score(run: Run, file: Path) -> dict[str, Any]:
    """Return rates over the labelled rows that have a truth. One with nothing to count is None."""
    truths = _truth_of_each_row(run, file)
    columns = (run.rows[name] for name in ("given_label", "verdict", "suggested_label", "label"))
    rows = wrong = flagged = found = changed = changed_well = left = left_automatic = 0
    for true, given, verdict, suggested, label in zip(truths, *columns, strict=True):
        if not (true and given):
            continue
        doubted = verdict in ("relabel", "review")
        rows += 1
        wrong += given != true
        flagged += doubted
        found += doubted and given != true
        changed += label != given
        changed_well += label != given and label == true
        left += (suggested if doubted else given) != true
        left_automatic += label != true
    if not rows:
        raise InputError(
            f"{file} has a label for none of this run's rows, such as {some(run.rows['path'][:1])}."
            " Its paths must name the same files, or be spelled as in the run's labels.csv."
        )
    if not set(truths) & set(run.summary["classes"]):
        raise InputError(
            f"{file} has the classes {some(sorted(set(truths) - {''}))}, and the run has "
            f"{some(run.summary['classes'])}. Give the truth in the run's class names."
        )
    return {
        "rows": rows,
        "rows_without_truth": len(truths) - rows,
        "given_error_rate": _share(wrong, rows),
        "precision": _share(found, flagged),
        "recall": _share(found, wrong),
        "f1": _share(2 * found, flagged + wrong),
        "relabel_precision": _share(changed_well, changed),
        "wrong_left_automatic": _share(left_automatic, rows),
        "wrong_left": _share(left, rows),
    }


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 6) if whole else None


def _truth_of_each_row(run: Run, file: Path) -> list[str]:
    """Match by the file that a path leads to, then by the path as it is spelled."""
    table = read_table(file, Columns(), labels_required=True)
    if true_label := table.sheet.find(["truelabel"]):
        table = replace(table, label=true_label[0])
    paths, labels = table.sheet.column(table.path), table.labels()
    by_file = dict(zip(_resolved(str(file.parent), paths), labels, strict=True))
    by_path = dict(zip(paths, labels, strict=True))
    files = _resolved(run.summary["root"], run.files)
    return [
        by_file.get(image) or by_path.get(path, "")
        for image, path in zip(files, run.rows["path"], strict=True)
    ]


def _resolved(root: str, paths: Iterable[str]) -> list[tuple[str, str]]:
    """Return each file's real folder and its name. A folder is looked up once, for speed."""
    real = functools.cache(lambda folder: os.path.realpath(os.path.join(root, folder)))
    return [(real(folder), name) for folder, name in map(os.path.split, paths)]
