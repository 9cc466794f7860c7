"""Settings that several commands share, so that an option has one name and one meaning."""

from dataclasses import dataclass
from typing import Literal

from labelfix.settings.fields import Location, argument, option

DEFAULT_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
DEFAULT_SECOND_MODEL = "hf-hub:timm/ViT-B-16-SigLIP"
CLASS_NAMES_HELP = "A CSV of label,name: what each class is in words, for labels such as 3."
DATA_HELP = (
    "A folder with a subfolder for each class, or a table of labels: CSV, JSONL, Parquet or text."
)


@dataclass(frozen=True)
class Settings:
    config: Location | None = option(None, "A YAML file of settings; flags win.", saved=False)


@dataclass(frozen=True)
class TableSettings(Settings):
    root: Location | None = option(None, "The folder a table's paths start from, if not its own.")
    path_column: str | None = option(None, "The column that holds the paths or images.")
    label_column: str | None = option(None, "The column that holds the labels.")


@dataclass(frozen=True)
class DeviceSettings(Settings):
    device: Literal["auto", "cpu", "cuda", "mps"] = option("auto", "Where the models run.")


@dataclass(frozen=True)
class BackboneSettings(DeviceSettings):
    backbone: str = option(DEFAULT_BACKBONE, "The timm model that turns images into features.")
    weights: Location | None = option(None, "A .safetensors file of weights for the backbone.")
    image_size: int = option(
        224, "The size in pixels at which the backbone sees images.", least=8, most=2048
    )
    runtime: Literal["auto", "int8", "half", "float32"] = option(
        "auto", "The backbone's numeric precision. auto takes the fastest that suits the device."
    )


@dataclass(frozen=True)
class RunSettings(BackboneSettings, TableSettings):
    """What every command that makes a run takes."""

    data: Location = argument(DATA_HELP)
    out: Location | None = option(
        None, "The run folder. By default a new one under labelfix-runs/.", saved=False
    )
    features: Location | None = option(
        None,
        "Your own embeddings: a .npy array with one row for each image.",
    )
    decisions: list[Location] | tuple[Location, ...] = option(
        (), "A decisions CSV from the report. Repeat it for several; later ones win."
    )
    group_column: str | None = option(
        None, "A column that groups related images, such as those of one patient."
    )
    group_regex: str | None = option(
        None, "A regular expression that finds each image's group in its path."
    )
    seed: int = option(0, "Seeds every random choice.", least=0, most=2**32 - 1)
