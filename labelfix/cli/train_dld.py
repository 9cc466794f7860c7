from labelfix.cli.clean import show_run
from labelfix.cli.command import Command
from labelfix.settings.dld import TrainDldSettings

COMMAND = Command(
    "train-dld", "Train a Directional Label Diffusion classifier.", TrainDldSettings, show_run
)
