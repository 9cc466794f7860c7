"""Runs written by hand, so that a test of a report does not depend on what a method finds."""

import hashlib
import json
from collections import Counter

import numpy as np
from PIL import Image

from labelfix.data.cells import write_columns
from labelfix.issues.summary import VERDICTS
from labelfix.report.wording import FLAG_MEANINGS as FLAGS
from labelfix.runs.run import COLUMNS, read_run


def row(path, given, suggested=None, error=0.0, verdict=None, **cells):
    suggested = given if suggested is None else suggested
    verdict = verdict or ("relabel" if error > 0.9 else "review" if error > 0.5 else "keep")
    return dict.fromkeys(COLUMNS, "") | {
        "path": path,
        "file": path,
        "label": suggested if verdict == "relabel" else given,
        "given_label": given,
        "suggested_label": suggested,
        "verdict": verdict,
        "error_probability": "" if verdict == "unchecked" else str(error),
        "confidence": str(max(error, 1 - error)),
        **cells,
    }


def pets():
    """Five suspects, which worst first are b, a, c, d and e."""
    return [
        row("a.png", "cat", "dog", 0.95),
        row("b.png", "cat", "dog", 0.99),
        row("c.png", "dog", "cat", 0.7),
        row("d.png", "dog", "fox", 0.6),
        row("e.png", "fox", flags="duplicate", duplicate_of="f.png"),
        row("f.png", "fox"),
        row("g.png", "dog"),
        row("h.png", "cat"),
    ]


def draw(rows, root, side=24):
    """Give each row an image of noise, and its hash."""
    random = np.random.default_rng(0)
    root.mkdir(parents=True, exist_ok=True)
    for entry in rows:
        file = root / entry["file"]
        Image.fromarray(random.integers(0, 255, (side, side, 3), dtype=np.uint8)).save(file, "PNG")
        entry["sha256"] = hashlib.sha256(file.read_bytes()).hexdigest()
    return rows


def write_run(folder, rows, **summary):
    """The dataset is the folder `data` beside the run. Each row is similar to the last two."""
    classes = sorted({r[name] for r in rows for name in ("given_label", "suggested_label")} - {""})
    counts = Counter((r["given_label"], r["verdict"]) for r in rows)
    pairs = Counter(
        (r["given_label"], r["suggested_label"]) for r in rows if r["verdict"] in VERDICTS[1:3]
    )
    whole = {
        "format": 1,
        "command": "clean",
        "run": str(folder),
        "data": str(folder.parent / "data"),
        "root": str(folder.parent / "data"),
        "rows": len(rows),
        "classes": classes,
        "verdicts": {verdict: sum(r["verdict"] == verdict for r in rows) for verdict in VERDICTS},
        "flags": {flag: sum(flag in r["flags"] for r in rows) for flag in FLAGS},
        "estimated_error_rate": 0.405,
        "estimated_error_interval": [0.25, 0.625],
        "separation": {"score": 0.9, "grade": "good", "inseparable": []},
        "per_class": [
            {
                "name": name,
                "rows": sum(counts[name, verdict] for verdict in VERDICTS),
                **{verdict: counts[name, verdict] for verdict in VERDICTS},
                "estimated_error_rate": 0.1,
                "separation": 0.87,
            }
            for name in classes
        ],
        "confusions": [{"given": g, "suggested": s, "rows": n} for (g, s), n in pairs.items()],
        "skipped": {},
        "notes": [],
        "unmatched_decisions": [],
        "extractor": None,
    }
    write_columns(folder / "labels.csv", {name: [r[name] for r in rows] for name in rows[0]})
    (folder / "summary.json").write_text(json.dumps(whole | summary))
    np.save(folder / "similar.npy", np.tile([len(rows) - 2, len(rows) - 1, -1], (len(rows), 1)))
    return read_run(folder)
