from labelfix.cli.clean import show_run
from labelfix.cli.command import Command
from labelfix.settings.train_dulc import DulcSettings

COMMAND = Command(
    "train-dulc",
    "Train a classifier that corrects its labels as it learns (DULC).\n\n"
    "It fine-tunes a pretrained network, unless given --from-scratch or --features. Options "
    "without a default are chosen to suit that, the dataset and the device.",
    DulcSettings,
    show_run,
)
