"""The review page."""

from pathlib import Path

from markupsafe import Markup

from labelfix.rendering.wording import percent
from labelfix.runs.run import Run


def write_page(run: Run, target: Path) -> None:
    page = Markup("<!doctype html><title>labelfix</title><p>Estimated wrong labels: {}")
    target.write_text(page.format(percent(run.summary["estimated_error_rate"])), encoding="utf-8")
