"""Settings of precorrect and train-dld."""

from dataclasses import dataclass
from typing import Literal

from labelfix.settings.fields import Location, option
from labelfix.settings.method import MethodSettings
from labelfix.settings.training import TrainingSettings


@dataclass(frozen=True)
class PrecorrectSettings(MethodSettings):
    """None leaves the choice to an earlier precorrect run given as DATA, or to the step."""

    backbone: str | None = option(  # type: ignore[assignment]
        None, "The timm model that turns images into features. By default the run's, or DINOv2-S."
    )
    image_size: int | None = option(  # type: ignore[assignment]
        None, "The size in pixels at which the backbone sees images. By default the run's, or 224.",
        least=8, most=2048,
    )  # fmt: skip
    runtime: Literal["auto", "int8", "half", "float32"] | None = option(  # type: ignore[assignment]
        None,
        "The backbone's numeric precision. By default the run's, or auto: the fastest that suits.",
    )
    strong_features: Location | None = option(
        None, "A .npy file of strongly augmented views, to go with --features."
    )
    neighbours: int | None = option(
        None, "Neighbours that vote. By default 50, or fewer for small classes.", least=1, most=2000
    )
    metric: Literal["cosine", "euclidean"] | None = option(
        None, "The distance between features. By default cosine."
    )
    targets: Literal["posterior", "vote"] | None = option(
        None, "What corrects the labels: clean's posterior (the default), or the paper's vote."
    )


@dataclass(frozen=True)
class TrainDldSettings(PrecorrectSettings, TrainingSettings):
    precorrection: bool = option(True, "Correct the labels first, or train on them as given.")
    directional: bool = option(True, "Diffuse toward each row's noise label, or to pure noise.")
    direct: bool = option(
        False, "The networks output y_d and ε themselves, as in the paper, not an estimate of y0."
    )
    sample_from: Literal["zero", "noise"] = option(
        "zero", "Where the reverse process starts: at zero, or at the paper's y_n + ε."
    )
    width: int = option(256, "The width of the networks' hidden layers.", least=1, most=16384)
    feature_dropout: float | None = option(
        None, "The share of features zeroed in training. By default 0.3 to 0.5, by the noise.",
        least=0, most=0.95,
    )  # fmt: skip
    noise_label_dropout: float = option(
        0.5, "The share of rows trained without their noise label, as new images are.",
        least=0, most=1,
    )  # fmt: skip
    sampling_steps: int = option(5, "Steps of the reverse process.", least=1, most=1000)
    folds: int = option(2, "Cross-validation folds for judging the labels.", least=2, most=20)
    image_encoder: bool | None = option(
        None, "Also train a network on the pixels, best on a GPU. By default off."
    )
    encoder: str = option("resnet34", "What --image-encoder trains: timm's, or preact_resnet18.")
    encoder_size: int = option(
        224, "The size in pixels at which the encoder sees images.", least=8, most=2048
    )
    encoder_pretrained: bool = option(False, "Start the encoder from its published weights.")
