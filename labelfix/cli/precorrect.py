from labelfix.cli.clean import show_run
from labelfix.cli.command import Command
from labelfix.settings.dld import PrecorrectSettings

COMMAND = Command(
    "precorrect",
    "Sort rows into clean, noisy and hard ones, and give each its targets.",
    PrecorrectSettings,
    show_run,
)
