"""Settings of the commands that weigh a paper's method beside the looks of clean."""

from dataclasses import dataclass

from labelfix.settings.common import CLASS_NAMES_HELP, RunSettings
from labelfix.settings.fields import Location, argument, option
from labelfix.settings.looks import Effort

DATA_OR_RUN = "A folder with a subfolder for each class, a table of labels, or a run."


@dataclass(frozen=True)
class MethodSettings(RunSettings):
    data: Location = argument(DATA_OR_RUN)
    method_only: bool = option(
        False, "Judge the labels by this method alone, without the pretrained models of clean."
    )
    effort: Effort | None = option(
        None, "How many images a second pretrained model sees, as in clean. By default auto."
    )
    second_model: str | None = option(
        None, "The open_clip model of the second look, as in clean. By default SigLIP B/16."
    )
    class_names: Location | None = option(None, CLASS_NAMES_HELP)
