"""Settings of predict."""

from dataclasses import MISSING, dataclass
from typing import Literal

from labelfix.settings.common import DeviceSettings, TableSettings
from labelfix.settings.fields import Location, argument, option


@dataclass(frozen=True)
class PredictSettings(DeviceSettings, TableSettings):
    run: Location = argument("A run of clean, train-dld or train-dulc.")
    data: Location = argument(
        "A folder of images, with or without subfolders, or a table of paths."
    )
    out: Location = option(MISSING, "The CSV to write: path, label, confidence.")
    features: Location | None = option(None, "A .npy file with a row of features for each row.")
    weights: Location | None = option(None, "Where the run's --weights file is, if it has moved.")
    runtime: Literal["auto", "int8", "half", "float32"] | None = option(
        None, "The backbone's numeric precision. By default the run's."
    )
