"""Settings of check."""

from dataclasses import dataclass
from typing import Literal

from labelfix.settings.clean import CleanSettings
from labelfix.settings.fields import Location, option

MAX_ERROR_RATE = 0.02
Fault = Literal["leaks", "conflicts"]
Allowed = Literal["leaks", "conflicts", "outliers", "lost-classes"]


@dataclass(frozen=True)
class CheckSettings(CleanSettings):
    max_error_rate: float | None = option(
        None,
        f"Fail above this share of wrong labels. By default {MAX_ERROR_RATE}, except when "
        "writing a first baseline, which accepts the labels as they are.",
        least=0,
        most=1,
    )
    max_class_error_rate: float | None = option(
        None, "Also fail above this share of wrong labels in any one class.", least=0, most=1
    )
    fail_on: list[Fault] | tuple[Fault, ...] = option(
        (), "Without a baseline, also fail on these faults; separate several with commas."
    )
    allow: list[Allowed] | tuple[Allowed, ...] = option(
        (), "With a baseline, do not fail on these faults; separate several with commas."
    )
    max_unreadable: float = option(
        0.05, "Exit 2 above this share of unreadable files.", least=0, most=1
    )
    baseline: Location | None = option(
        None, "A file from --write-baseline. Only what has changed since then can fail."
    )
    write_baseline: Location | None = option(
        None,
        "Save the dataset's present state in this file; with --baseline, only on a pass.",
        saved=False,
    )
    junit: Location | None = option(None, "Write JUnit XML to this file.", saved=False)
    markdown: Location | None = option(None, "Write a Markdown summary to this file.", saved=False)
    out: Location | None = option(
        None, "Keep a run, with its pictures, in this folder. By default none.", saved=False
    )
