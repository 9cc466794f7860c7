"""The review page: report.html, which needs no network and no other file, and the served one."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from labelfix.atomic import replacing
from labelfix.report import charts, wording
from labelfix.report.cards import as_json
from labelfix.report.gallery import build_gallery
from labelfix.report.suspects import suspect_rows
from labelfix.runs.run import SETTINGS, Run

MOST_MATRIX_CLASSES = 12
MOST_CLASSES = 200
SHARED_SCRIPTS = ("cards", "dialogs", "grid", "filters", "export", "actions", "classes")
_AUDIT = re.compile(rb"<!--audit-->.*?<!--/audit-->", re.DOTALL)


def write_page(run: Run, target: Path, skip: int = 0) -> None:
    """Write the page, with the suspects that follow the first `skip`."""
    summary, suspects = run.summary, suspect_rows(run)
    gallery = build_gallery(run, suspects, skip)
    folder, seen = summary["run"], skip + gallery.shown
    more = ["report", folder, "--skip", str(seen), "--html", f"suspects-from-{seen + 1}.html"]
    page = _render(
        run,
        folder,
        ["--decisions", "decisions.csv"],
        ["common", "browser", *SHARED_SCRIPTS],
        served=False,
        content=gallery.json,
        gallery=gallery,
        skip=skip,
        suspects=len(suspects),
        more=wording.command(*more) if seen < len(suspects) else "",
    )
    with replacing(target) as temporary:
        temporary.write_bytes(page)


def served_page(run: Run, content: Mapping[str, Any]) -> bytes:
    scripts = ["common", "server", *SHARED_SCRIPTS, "audit"]
    return _render(run, str(run.folder), [], scripts, served=True, content=as_json(content))


def audit_panel(summary: Mapping[str, Any]) -> str:
    return _templates().get_template("audited.html").render(summary=summary)


def update_audit(page: Path, summary: Mapping[str, Any]) -> None:
    """Renew the audited rate in a written page, which may well have outlived its images."""
    if page.exists():
        panel = audit_panel(summary).encode()
        with replacing(page) as temporary:
            temporary.write_bytes(_AUDIT.sub(lambda _: panel, page.read_bytes(), count=1))


def _render(run: Run, folder: str, options: list[str], scripts: list[str], **values: Any) -> bytes:
    """`options` are what the next commands need to find the decisions."""
    summary, assets = run.summary, files(__package__) / "assets"
    again = [summary["command"], "--config", str(Path(folder, SETTINGS)), *options, "--out", folder]
    classes = sorted(summary["per_class"], key=lambda entry: -(entry["estimated_error_rate"] or 0))
    confused = [pair[side] for pair in summary["confusions"] for side in ("given", "suggested")]
    chosen = [name for name in dict.fromkeys(confused + summary["classes"]) if name]
    data = Path(summary["data"])
    page = (
        _templates()
        .get_template("page.html")
        .render(
            name=f"{data.parent.name}/{data.name}" if data.suffix else data.name,
            summary=summary,
            trust=wording.trust(summary, folder),
            matrix=[name for name in summary["classes"] if name in chosen[:MOST_MATRIX_CLASSES]],
            classes=classes[:MOST_CLASSES],
            plots=charts.training_charts(run),
            review=wording.review_advice(folder),
            next_steps=[
                wording.apply_advice(summary, folder, *options),
                wording.Advice("Or learn from them and look again", wording.command(*again)),
            ],
            style=(assets / "page.css").read_text(encoding="utf-8"),
            script="\n".join(
                (assets / f"{name}.js").read_text(encoding="utf-8") for name in scripts
            ),
            **values,
        )
    )
    return page.encode(errors="backslashreplace")


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": wording.percent, "count": "{:,}".format}
    environment.globals |= {"wording": wording, "charts": charts}
    return environment
