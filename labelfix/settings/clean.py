"""Settings of clean and extract-features."""

from dataclasses import MISSING, dataclass
from typing import Literal

from labelfix.settings.common import (
    CLASS_NAMES_HELP,
    DATA_HELP,
    BackboneSettings,
    RunSettings,
    TableSettings,
)
from labelfix.settings.fields import Location, argument, option
from labelfix.settings.looks import LookSettings

View = Literal["plain", "weak", "strong"]


@dataclass(frozen=True)
class CleanSettings(LookSettings, RunSettings):
    class_names: Location | None = option(None, CLASS_NAMES_HELP)
    probabilities: Location | None = option(
        None,
        "A .npy file of your own model's out-of-sample probabilities, a column for each class in "
        "sorted order. They are the only evidence, unless --features, --backbone or --effort "
        "is given too.",
    )

    @property
    def embeds(self) -> bool:
        """Whether the first look is at the images."""
        asked = self.backbone or self.weights or self.second_model or self.effort != "auto"
        return not self.features and bool(asked or not self.probabilities)


@dataclass(frozen=True)
class ExtractFeaturesSettings(BackboneSettings, TableSettings):
    data: Location = argument(DATA_HELP)
    out: Location = option(MISSING, "The .npy file to write.")
    view: View = option("plain", "The centre square, or a weakly or strongly augmented view.")
