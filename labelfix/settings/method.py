"""Settings of the commands that weigh a paper's method beside the looks of clean."""

from dataclasses import dataclass

from labelfix.settings.common import RunSettings
from labelfix.settings.fields import Location, argument, option
from labelfix.settings.looks import Effort

DATA_OR_RUN = "A folder of class folders, a CSV of paths and labels, or a run."


@dataclass(frozen=True)
class MethodSettings(RunSettings):
    data: Location = argument(DATA_OR_RUN)
    method_only: bool = option(
        False, "Judge the labels by this method alone, not beside the frozen models of clean."
    )
    effort: Effort | None = option(
        None, "How much a second frozen model sees, as in clean. fast takes none. By default auto."
    )
    second_model: str | None = option(
        None, "The open_clip model of the second look, as in clean. By default SigLIP B/16."
    )
    class_names: Location | None = option(
        None, "A CSV of label,name: what each class is in words, for labels such as 3."
    )
