from typing import Any

from labelfix.cli.command import Command
from labelfix.settings.apply import UndoSettings


def show(undone: Any) -> None:
    from labelfix.report.changes import print_undone

    print_undone(undone.summary)


COMMAND = Command("undo", "Take back the latest apply --in-place.", UndoSettings, show)
