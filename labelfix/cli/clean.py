from typing import Any

from labelfix.cli.command import Command
from labelfix.settings.clean import CleanSettings


def show_run(run: Any) -> None:
    from labelfix.report.terminal import print_run

    print_run(run)


COMMAND = Command("clean", "Find and correct wrong labels.", CleanSettings, show_run)
