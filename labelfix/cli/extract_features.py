from typing import Any

from labelfix.cli.command import Command
from labelfix.progress import printable
from labelfix.settings.clean import ExtractFeaturesSettings

MOST_LISTED = 5


def _show(result: Any) -> None:
    summary = result.summary
    lines = ["Wrote {rows:,} rows of {dimensions} features to {out}".format_map(summary)]
    if unreadable := list(summary["unreadable"].items()):
        lines.append(f"Unreadable, and marked so beside the features: {len(unreadable):,}")
        lines += [f"  {path}: {why}" for path, why in unreadable[:MOST_LISTED]]
    print(printable("\n".join(lines)))


COMMAND = Command(
    "extract-features", "Write a feature vector for each image.", ExtractFeaturesSettings, _show
)
