"""The review page: one HTML file that needs no network and no other file."""

import math
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from labelfix.atomic import replacing
from labelfix.rendering import charts, wording
from labelfix.rendering.gallery import build_gallery, confusion_counts
from labelfix.rendering.suspects import suspect_rows
from labelfix.runs.run import SETTINGS, Run

MOST_MATRIX_CLASSES = 12
MOST_CLASSES = 200
SCRIPTS = ("decisions.js", "cards.js", "picker.js", "review.js")


def write_page(run: Run, target: Path, skip: int = 0) -> None:
    """Write the page, with the suspects that follow the first `skip`."""
    summary, suspects = run.summary, suspect_rows(run.rows)
    gallery = build_gallery(run, suspects, skip)
    folder, seen = summary["run"], skip + gallery.shown
    more = ["report", folder, "--skip", str(seen), "--html", f"suspects-from-{seen + 1}.html"]
    decided = ("--decisions", "decisions.csv")
    learn = wording.command(summary["command"], "--config", str(Path(folder, SETTINGS)), *decided)
    classes = sorted(summary["per_class"], key=lambda entry: -(entry["estimated_error_rate"] or 0))
    data = Path(summary["data"])
    assets = files(__package__) / "assets"
    page = _template().render(
        name=f"{data.parent.name}/{data.name}" if data.suffix else data.name,
        summary=summary,
        trust=wording.trust(summary, folder),
        matrix=_matrix(run),
        classes=classes[:MOST_CLASSES],
        plots=charts.training_charts(run),
        gallery=gallery,
        skip=skip,
        suspects=len(suspects),
        more=wording.command(*more) if seen < len(suspects) else "",
        next_steps=[
            wording.apply_advice(summary, folder, *decided),
            wording.Advice("Or learn from them and look again", learn),
        ],
        style=(assets / "page.css").read_text(encoding="utf-8"),
        script="\n".join((assets / name).read_text(encoding="utf-8") for name in SCRIPTS),
    )
    with replacing(target) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="backslashreplace")


def _template() -> Any:
    environment = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": wording.percent, "count": "{:,}".format}
    return environment.get_template("page.html", globals={"wording": wording, "charts": charts})


def _matrix(run: Run) -> dict[str, Any]:
    """Return the most confused classes, and a (count, heat from 0 to 1) for each pair of them."""
    counts = confusion_counts(run)
    confused = [name for pair, _ in counts.most_common() for name in pair]
    chosen = list(dict.fromkeys(confused + run.summary["classes"]))[:MOST_MATRIX_CLASSES]
    most = max(counts.values(), default=0)
    return {
        "classes": [name for name in run.summary["classes"] if name in chosen],
        "cells": {pair: (n, round(math.sqrt(n / most), 2)) for pair, n in counts.items()},
    }
