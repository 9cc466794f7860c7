from typing import Any

from labelfix.cli.command import Command
from labelfix.settings.check import CheckSettings


def show(checked: Any) -> None:
    from labelfix.report.gate import print_gate

    print_gate(checked.summary)


COMMAND = Command(
    "check",
    "Fail a CI build when labels get worse. Exits 0 on a pass, 3 on a fail, 2 if it cannot judge.",
    CheckSettings,
    show,
    exit_code=lambda checked: checked.exit_code,
)
