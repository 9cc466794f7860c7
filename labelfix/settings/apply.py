"""Settings of apply and undo."""

from dataclasses import dataclass
from typing import Literal

from labelfix.settings.common import Settings
from labelfix.settings.fields import Location, argument, option

Droppable = Literal[
    "duplicates", "variants", "leaks", "outliers", "blank", "dark", "blurry", "tiny", "unreadable"
]


@dataclass(frozen=True)
class ApplySettings(Settings):
    run: Location = argument("A run folder.")
    to: Location | None = option(None, "A new folder for a cleaned copy of the dataset.")
    in_place: bool = option(False, "Change the dataset itself. labelfix undo takes it back.")
    decisions: list[Location] | tuple[Location, ...] = option(
        (), "A decisions CSV from the report. Repeat it for several; later ones win."
    )
    dry_run: bool = option(False, "Show the plan and change nothing.")
    only_decided: bool = option(False, "Relabel only what a person decided.")
    min_confidence: float | None = option(
        None, "Accept every suggestion with at least this confidence, from 0 to 1.", least=0, most=1
    )
    label_unlabelled: bool = option(
        False, "Give unlabelled training rows their suggestions, where those are sure enough."
    )
    drop: list[Droppable] | tuple[Droppable, ...] = option(
        (), "Rows to remove, separated by commas."
    )
    rename: list[str] | tuple[str, ...] = option(
        (), "OLD=NEW: rename a class, or merge it into another. Repeat it for several."
    )
    link: bool = option(False, "With --to: make symbolic links to the images, not copies.")


@dataclass(frozen=True)
class UndoSettings(Settings):
    data: Location = argument("The dataset that apply --in-place changed, or a run of it.")
    dry_run: bool = option(False, "Show what would be taken back and change nothing.")
