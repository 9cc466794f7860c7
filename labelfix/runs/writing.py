"""Writing a run's files."""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import yaml

from labelfix import __version__
from labelfix.data.cells import write_columns
from labelfix.runs import run as layout
from labelfix.runs.run import VERDICTS, Run
from labelfix.runs.staging import Stage
from labelfix.verdicts.judgement import Judgement
from labelfix.verdicts.study import Study

MOST_CONFUSIONS = 50
MOST_SIMILAR = 8


def write_run(
    stage: Stage,
    study: Study,
    judgement: Judgement,
    settings: Mapping[str, Any],
    columns: Mapping[str, Sequence[str]],
    summary: Mapping[str, Any],
) -> Run:
    """Write all but the model and the page. `columns` and `summary` are the method's additions."""
    folder = stage.folder
    write_columns(folder / layout.LABELS, {**_rows(study, judgement), **columns})
    text = yaml.safe_dump(dict(settings), sort_keys=False)
    (folder / layout.SETTINGS).write_text(text, encoding="utf-8")
    posterior = judgement.posterior.astype(np.float32)
    np.savez(folder / layout.PROBABILITIES, classes=judgement.candidates, probabilities=posterior)
    if study.features:
        np.save(folder / layout.SIMILAR, study.neighbours.rows[:, :MOST_SIMILAR])
    files = {file.name for file in folder.glob("[!.]*")} | {layout.SUMMARY, layout.REPORT}
    files -= {file.name for file in stage.checkpoints()}
    whole = {
        **summarise(stage.command, study, judgement),
        "run": str(stage.target),
        **summary,
        "files": sorted(files),
    }
    text = json.dumps(whole, indent=2, allow_nan=False)
    (folder / layout.SUMMARY).write_text(text + "\n", encoding="utf-8")
    return Run(folder, whole)


def _figures(values: np.ndarray) -> list[str]:
    return ["" if value != value else f"{value:.5f}" for value in values.tolist()]


def _rows(study: Study, judgement: Judgement) -> dict[str, list[str]]:
    dataset, decisions = study.dataset, study.decisions
    names = [*study.labels.classes, ""]
    suggested = [names[index] for index in judgement.suggested.tolist()]
    verdicts = judgement.verdicts.tolist()
    flags = [""] * len(dataset)
    for name, marked in judgement.flags.items():
        for row in np.flatnonzero(marked).tolist():
            flags[row] += f";{name}" if flags[row] else name
    decided = dict.fromkeys(decisions.labels, "label") | dict.fromkeys(decisions.dropped, "drop")
    prefix = os.path.join(dataset.root, "")
    confidence = np.where(judgement.suggested >= 0, judgement.posterior.max(axis=1), np.nan)
    rows = {
        "path": dataset.paths,
        "label": [
            new if verdict == "relabel" else old
            for old, new, verdict in zip(dataset.labels, suggested, verdicts, strict=True)
        ],
        "given_label": dataset.labels,
        "verdict": verdicts,
        "suggested_label": suggested,
        "error_probability": _figures(judgement.error_probability),
        "flags": flags,
        "reason": judgement.reasons,
        "split": dataset.splits,
        "sha256": dataset.hashes,
        "duplicate_of": [
            "" if first == row else dataset.paths[first]
            for row, first in enumerate(study.copies.tolist())
        ],
        "confidence": _figures(confidence),
        "decision": [decided.get(row, "") for row in range(len(dataset))],
        "file": [file.removeprefix(prefix).replace(os.sep, "/") for file in dataset.files],
    }
    return rows | ({"group": dataset.groups} if any(dataset.groups) else {})


def summarise(command: str, study: Study, judgement: Judgement) -> dict[str, Any]:
    dataset, classes, separation = study.dataset, study.labels.classes, judgement.separation
    counts = Counter(zip(dataset.labels, judgement.verdicts.tolist(), strict=True))
    given = study.original
    checked = ~np.isnan(judgement.error_probability)
    sizes = np.bincount(given[checked], minlength=len(classes))
    errors = np.bincount(given[checked], judgement.error_probability[checked], len(classes))
    per_class = [
        {
            "name": name,
            "rows": sum(counts[name, verdict] for verdict in VERDICTS),
            **{verdict: counts[name, verdict] for verdict in VERDICTS},
            "estimated_error_rate": round(errors[c] / sizes[c], 6) if sizes[c] else None,
            "separation": round(float(separation.per_class[c]), 4) if sizes[c] else None,
        }
        for c, name in enumerate(classes)
    ]
    flagged = np.flatnonzero(np.isin(judgement.verdicts, ["relabel", "review"])).tolist()
    pairs = Counter((dataset.labels[row], classes[judgement.suggested[row]]) for row in flagged)
    extractor = study.features.extractor if study.features else None
    verdicts = Counter(judgement.verdicts.tolist())
    return {
        "format": layout.FORMAT,
        "version": __version__,
        "command": command,
        "data": str(dataset.source),
        "root": str(dataset.root),
        "rows": len(dataset),
        "classes": classes,
        "verdicts": {verdict: verdicts[verdict] for verdict in VERDICTS},
        "flags": {name: int(marked.sum()) for name, marked in judgement.flags.items()},
        "estimated_error_rate": round(judgement.error_rate, 6) if checked.any() else None,
        "estimated_error_interval": [round(end, 6) for end in judgement.interval],
        "separation": {
            "score": round(separation.score, 4),
            "grade": separation.grade,
            "inseparable": [[classes[a], classes[b]] for a, b in separation.inseparable],
        },
        "per_class": per_class,
        "confusions": [
            {"given": old, "suggested": new, "rows": count}
            for (old, new), count in pairs.most_common(MOST_CONFUSIONS)
        ],
        "skipped": dict(dataset.skipped),
        "notes": [*dataset.notes, *_decision_notes(study)],
        "unmatched_decisions": [asdict(decision) for decision in study.decisions.unmatched],
        "extractor": asdict(extractor) if extractor else None,
    }


def _decision_notes(study: Study) -> list[str]:
    if not (unmatched := study.decisions.unmatched):
        return []
    return [f'Decisions that match no row: {len(unmatched):,}, such as "{unmatched[0].path}".']
