from typing import Any

from labelfix.cli.command import Command
from labelfix.settings.noise import InjectNoiseSettings


def show(noise: Any) -> None:
    from labelfix.report.console import print_line
    from labelfix.report.wording import counted, nearby, percent

    summary = noise.summary
    rows = counted(summary["training_rows"], "training label")
    print_line(f"Flipped {summary['flipped']:,} of {rows}: {percent(summary['achieved_rate'], 2)}.")
    if others := summary["rows"] - summary["training_rows"]:
        print_line(f"Left {counted(others, 'validation, test or unlabelled row')} as given.")
    print_line(f"Wrote {nearby(noise.file)}")


COMMAND = Command(
    "inject-noise",
    "Write a table of the dataset with wrong labels added.",
    InjectNoiseSettings,
    show,
)
