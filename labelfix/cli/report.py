from typing import Any

from labelfix.cli.command import Command
from labelfix.settings.report import ReportSettings


def show(report: Any) -> None:
    from labelfix.report.terminal import print_run

    print_run(report.run, report.top, report.page)


COMMAND = Command("report", "Show what a run found, or score it.", ReportSettings, show)
