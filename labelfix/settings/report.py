"""Settings of report."""

from dataclasses import dataclass

from labelfix.settings.common import Settings
from labelfix.settings.fields import Location, argument, option

WORST_ROWS = 10


@dataclass(frozen=True)
class ReportSettings(Settings):
    run: Location = argument("A run folder.")
    truth: Location | None = option(
        None, "A CSV of the right labels, in true_label or else label, to score the run against."
    )
    top: int = option(WORST_ROWS, "How many of the worst rows to print.", least=0)
    html: Location | None = option(None, "Write the review page again, to this .html file.")
    skip: int = option(
        0, "With --html, leave out this many suspects, which earlier pages hold.", least=0
    )
