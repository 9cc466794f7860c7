"""Writing a run's files."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import yaml

from labelfix import __version__
from labelfix.data.cells import write_columns
from labelfix.data.travelling import FROM_RUN, ways_from
from labelfix.issues.class_structure import advise_on_classes
from labelfix.issues.judgement import Judgement
from labelfix.issues.prepared import PreparedDataset
from labelfix.issues.summary import flag_cells, summarise
from labelfix.runs import run as layout
from labelfix.runs.run import Run
from labelfix.runs.staging import Stage

MOST_SIMILAR = 8


def write_run(
    stage: Stage,
    prepared: PreparedDataset,
    judgement: Judgement,
    settings: Mapping[str, Any],
    columns: Mapping[str, Sequence[str]],
    summary: Mapping[str, Any],
) -> Run:
    """Write all but the model and the page. `columns` are the method's additions."""
    folder = stage.folder
    write_columns(folder / layout.LABELS, {**_rows(prepared, judgement), **columns})
    text = yaml.safe_dump(dict(settings), sort_keys=False)
    (folder / layout.SETTINGS).write_text(text, encoding="utf-8")
    top = judgement.posterior
    np.savez(folder / layout.PROBABILITIES, classes=top.classes, probabilities=top.weights)
    if prepared.features:
        np.save(folder / layout.SIMILAR, prepared.space.neighbours.rows[:, :MOST_SIMILAR])
        joint = judgement.joint_embedding
        embedding = prepared.space.embedding if joint is None else joint
        np.save(folder / layout.EMBEDDING, np.rint(127 * embedding).astype(np.int8))
        advice = advise_on_classes(prepared, judgement.verdicts == "keep")
        summary = {**summary, "class_advice": advice}
    files = {file.name for file in folder.glob("[!.]*")} | {layout.SUMMARY, layout.REPORT}
    files -= {file.name for file in stage.checkpoints()}
    whole = {**summary, "run": str(stage.target), "files": sorted(files)}
    whole[FROM_RUN] = ways_from(stage.target, summary["data"], summary["root"])
    text = json.dumps(whole, indent=2, allow_nan=False)
    (folder / layout.SUMMARY).write_text(text + "\n", encoding="utf-8")
    return Run(folder, whole)


def _figures(values: np.ndarray, form: str) -> list[str]:
    return ["" if value != value else format(value, form) for value in values.tolist()]


def _rows(prepared: PreparedDataset, judgement: Judgement) -> dict[str, list[str]]:
    dataset, decisions = prepared.dataset, prepared.decisions
    names = [*prepared.labels.classes, ""]
    suggested = [names[index] for index in judgement.suggested.tolist()]
    verdicts = judgement.verdicts.tolist()
    decided = dict.fromkeys(decisions.labels, "label") | dict.fromkeys(decisions.dropped, "drop")
    prefix = os.path.join(dataset.root, "")
    rows = {
        "path": dataset.paths,
        "label": [
            new if verdict == "relabel" else old
            for old, new, verdict in zip(dataset.labels, suggested, verdicts, strict=True)
        ],
        "given_label": dataset.labels,
        "verdict": verdicts,
        "suggested_label": suggested,
        "error_probability": _figures(judgement.error_probability, ".15f"),
        "flags": flag_cells(judgement),
        "reason": judgement.reasons,
        "split": dataset.splits,
        "sha256": dataset.hashes,
        "duplicate_of": [
            "" if first == row else dataset.paths[first]
            for row, first in enumerate(prepared.copies.tolist())
        ],
        "confidence": _figures(judgement.confidence, ".5f"),
        "decision": [decided.get(row, "") for row in range(len(dataset))],
        "file": [file.removeprefix(prefix).replace(os.sep, "/") for file in dataset.files],
        "alternative_label": [names[index] for index in judgement.alternative.tolist()],
    }
    if decided:
        times = {row: decisions.latest[row].time for row in decided}
        rows["decided_at"] = [times.get(row, "") for row in range(len(dataset))]
    return rows | ({"group": dataset.groups} if any(dataset.groups) else {})


def run_summary(
    command: str, prepared: PreparedDataset, judgement: Judgement, words: Mapping[str, str]
) -> dict[str, Any]:
    return {
        "format": layout.FORMAT,
        "version": __version__,
        "command": command,
        "data": str(prepared.dataset.source),
        "root": str(prepared.dataset.root),
        **summarise(prepared, judgement, words),
    }
