"""A judgement as counts and estimates, and as the columns of labels.csv."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from labelfix.data.class_names import worth_showing
from labelfix.issues.held_out import count_leaks
from labelfix.issues.judgement import Judgement
from labelfix.issues.prepared import PreparedDataset

VERDICTS = ("keep", "relabel", "review", "unchecked")
MOST_CONFUSIONS = 50


def flag_cells(judgement: Judgement) -> list[str]:
    """Return each row's flags, joined by semicolons."""
    cells = [""] * len(judgement.verdicts)
    for name, marked in judgement.flags.items():
        for row in np.flatnonzero(marked).tolist():
            cells[row] += f";{name}" if cells[row] else name
    return cells


def copy_columns(prepared: PreparedDataset) -> dict[str, list[str]]:
    """Return `variant_of` and `detail`, where the dataset has any copies."""
    firsts, paths = prepared.variants.tolist(), prepared.dataset.paths
    if not (copied := np.bincount(firsts)[firsts] > 1).any():
        return {}
    altered = prepared.variants != prepared.copies
    return {
        "variant_of": [paths[first] if altered[row] else "" for row, first in enumerate(firsts)],
        "detail": np.where(
            copied & (prepared.detail > 0), prepared.detail.astype(str), ""
        ).tolist(),
    }


def summarise(
    prepared: PreparedDataset, judgement: Judgement, words: Mapping[str, str]
) -> dict[str, Any]:
    """Return what docs/formats.md lists for summary.json, but for the facts of the run itself."""
    dataset, classes, separation = prepared.dataset, prepared.labels.classes, judgement.separation
    counts = Counter(zip(dataset.labels, judgement.verdicts.tolist(), strict=True))
    given = prepared.labels.original
    checked = ~np.isnan(judgement.error_probability)
    sizes = np.bincount(given[checked], minlength=len(classes)).tolist()
    errors = np.bincount(given[checked], judgement.error_probability[checked], len(classes))
    per_class = [
        {
            "name": name,
            "rows": sum(counts[name, verdict] for verdict in VERDICTS),
            **{verdict: counts[name, verdict] for verdict in VERDICTS},
            "estimated_error_rate": round(float(errors[c]) / sizes[c], 6) if sizes[c] else None,
            "separation": round(float(separation.per_class[c]), 4) if sizes[c] else None,
        }
        for c, name in enumerate(classes)
    ]
    flagged = np.isin(judgement.verdicts, ["relabel", "review"]) & (judgement.suggested >= 0)
    other = np.where(prepared.labels.decided, judgement.suggested, judgement.alternative)
    pairs = Counter((dataset.labels[row], classes[other[row]]) for row in np.flatnonzero(flagged))
    extractor = prepared.features.extractor if prepared.features else None
    verdicts = Counter(judgement.verdicts.tolist())
    return {
        "rows": len(dataset),
        "classes": classes,
        "class_names": worth_showing(words),
        "verdicts": {verdict: verdicts[verdict] for verdict in VERDICTS},
        "flags": {name: int(marked.sum()) for name, marked in judgement.flags.items()},
        "estimated_error_rate": round(judgement.error_rate, 6) if checked.any() else None,
        "estimated_error_interval": [round(end, 6) for end in judgement.interval],
        "leaks": count_leaks(prepared, judgement.flags["leak"]),
        "held_out": judgement.held_out,
        "judged_by": judgement.judged_by,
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
        "notes": [*judgement.notes, *dataset.notes, *_decision_notes(prepared)],
        "unmatched_decisions": [asdict(decision) for decision in prepared.decisions.unmatched],
        "extractor": asdict(extractor) if extractor else None,
    }


def _decision_notes(prepared: PreparedDataset) -> list[str]:
    if not (unmatched := prepared.decisions.unmatched):
        return []
    return [f'Decisions that match no row: {len(unmatched):,}, such as "{unmatched[0].path}".']
