"""Settings of clean and extract-features."""

from dataclasses import MISSING, dataclass
from typing import Literal

from labelfix.settings.common import DATA_HELP, BackboneSettings, RunSettings, TableSettings
from labelfix.settings.fields import Location, argument, option

View = Literal["plain", "weak", "strong"]


@dataclass(frozen=True)
class CleanSettings(RunSettings):
    pass


@dataclass(frozen=True)
class ExtractFeaturesSettings(BackboneSettings, TableSettings):
    data: Location = argument(DATA_HELP)
    out: Location = option(MISSING, "The .npy file to write.")
    view: View = option("plain", "The centre square, or a weakly or strongly augmented view.")
