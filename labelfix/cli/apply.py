from typing import Any

from labelfix.cli.command import Command
from labelfix.settings.apply import ApplySettings


def show(applied: Any) -> None:
    from labelfix.report.changes import print_applied

    print_applied(applied.summary)


COMMAND = Command(
    "apply", "Write a cleaned copy, or correct the dataset in place.", ApplySettings, show
)
