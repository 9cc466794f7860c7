import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labelfix.errors import InputError
from labelfix.runs.run import Run, read_run
from labelfix.settings.fields import step
from labelfix.settings.report import ReportSettings


@dataclass(frozen=True)
class Report:
    run: Run
    top: int
    page: Path | None

    @property
    def summary(self) -> dict[str, Any]:
        """The run's summary, with the scores under `truth` where a truth was given."""
        return self.run.summary


@step(ReportSettings)
def report(settings: ReportSettings) -> Report:
    """Read a run, score it against a truth, and write further review pages."""
    page = Path(settings.html) if settings.html else None
    if page and page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html {page} must end in .html.")
    if page and page.exists() and b'"generator" content="labelfix"' not in page.read_bytes()[:300]:
        raise InputError(f"{page} exists and is not a page of labelfix. Pick another --html.")
    if settings.skip and not page:
        raise InputError("--skip needs --html, the page to write.")
    run = read_run(Path(settings.run))
    summary = {**run.summary, "run": os.path.abspath(run.folder)}  # it may have been moved
    run = Run(run.folder, summary)
    if settings.truth:
        from labelfix.runs.truth import score

        summary["truth"] = score(run, Path(settings.truth))
    if page:
        from labelfix.report.page import write_page

        write_page(run, page, settings.skip)
    return Report(run, settings.top, page)
