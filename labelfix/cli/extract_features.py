from typing import Any

from labelfix.cli.command import Command
from labelfix.settings.clean import ExtractFeaturesSettings

MOST_LISTED = 5


def show(result: Any) -> None:
    from labelfix.report.console import print_line, print_table
    from labelfix.report.wording import counted, nearby

    summary = result.summary
    rows, out = counted(summary["rows"], "row"), nearby(summary["out"])
    print_line(f"Wrote {rows} of {summary['dimensions']} features to {out}")
    unreadable = list(summary["unreadable"].items())
    title = f"Unreadable, and marked so beside the features: {len(unreadable):,}"
    print_table(title, ["Path", "Why"], unreadable[:MOST_LISTED])


COMMAND = Command(
    "extract-features", "Write a feature vector for each image.", ExtractFeaturesSettings, show
)
