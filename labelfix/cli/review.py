from typing import Any

from labelfix.cli.command import Command
from labelfix.settings.review import ReviewSettings


def show(server: Any) -> None:
    from labelfix.report.console import print_line, text
    from labelfix.report.wording import nearby

    summary, port = server.summary, server.summary["port"]
    print_line(f"Reviewing {nearby(summary['run'])} at:")
    print_line("   ", text(summary["url"], "cyan"))
    print_line("Each decision is saved in the run as you make it. Ctrl+C stops the server.")
    print_line(f"From another machine, first run: ssh -L {port}:127.0.0.1:{port} THIS-MACHINE")


COMMAND = Command(
    "review",
    "Decide on the suspects in a browser, or audit the error rate.",
    ReviewSettings,
    show,
    exit_code=lambda server: server.serve() or 0,
)
