from labelfix.cli.clean import show_run
from labelfix.cli.command import Command
from labelfix.settings.dld import PrecorrectSettings

COMMAND = Command(
    "precorrect", "Sort rows into clean, noisy and hard by a vote.", PrecorrectSettings, show_run
)
