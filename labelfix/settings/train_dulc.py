"""Settings of train-dulc."""

from dataclasses import dataclass
from typing import Literal

from labelfix.settings.fields import Location, option
from labelfix.settings.training import TrainingSettings


@dataclass(frozen=True)
class DulcSettings(TrainingSettings):
    """None leaves the choice to `labelfix.methods.dulc.defaults`."""

    features: Location | None = option(None, "Train a small head on this .npy file, not pixels.")
    from_scratch: bool = option(False, "Start from random weights, not pretrained ones.")
    backbone: str | None = option(  # type: ignore[assignment]
        None, "A timm model or preact_resnet18. By default DINOv2-S, or from scratch the paper's."
    )
    image_size: int | None = option(  # type: ignore[assignment]
        None, "The size in pixels of the training images.", least=8, most=2048
    )
    frozen_size: int | None = option(
        None, "The image size for the frozen backbone. By default --image-size, or as in clean.",
        least=8, most=2048,
    )  # fmt: skip
    width: int | None = option(
        None, "The head's hidden units, or preact_resnet18's first channels.", least=1, most=16384
    )
    last_blocks: int | None = option(
        None,
        "Fine-tune only a transformer's last N blocks; 0 is the whole network. By default, "
        "a CPU takes as many as it can train in minutes.",
        least=0,
    )
    backbone_rate: float | None = option(
        None, "The backbone's learning rate, as a share of --learning-rate.", least=0
    )
    freeze_batch_norm: bool | None = option(
        None, "Keep the pretrained statistics of batch normalisation. By default when fine-tuning."
    )
    policy: Literal["cifar10", "imagenet"] | None = option(None, "AutoAugment's policy.")
    flip: bool | None = option(None, "Mirror images at random. By default only from scratch.")
    feature_dropout: float = option(
        0.3, "The share of features zeroed in training: a head's strong view.", least=0, most=0.95
    )
    folds: int | None = option(
        None, "Cross-validation folds for judging the labels; 1 is off.", least=1
    )
    warmup_epochs: int | None = option(None, "First epochs, on the given labels.", least=0)
    confidence_penalty: float | None = option(
        None, "The weight of a penalty on confident predictions during warm-up.", least=0
    )
    temperature: float | None = option(None, "T, which sharpens predictions (Eq. 4).", least=0.01)
    decay_epochs: int | None = option(None, "N, the length of the linear decay (Eq. 11).", least=0)
    decay_start: float | None = option(None, "a, where the decay starts (Eq. 11).", least=0, most=1)
    decay_centre: float | None = option(
        None, "γ, where early weights lean (Eq. 10).", least=0, most=1
    )
    mixup: float | None = option(None, "MixUp's Beta parameter. 0 is off.", least=0)
    contrastive_weight: float | None = option(None, "λ (Eq. 12). 0 is off, and faster.", least=0)
    oversampling: bool | None = option(
        None, "Repeat small classes, unlike the paper. By default on, except with --cross-entropy."
    )
    strong_augmentation: bool | None = option(None, "Ablation: without it, train on the weak view.")
    sharpening: bool = option(True, "Ablation: without it, T is 1.")
    jsd: bool = option(True, "Ablation: without it, targets are SELC's running average.")
    jsd_normalization: bool = option(True, "Ablation: without it, the weight is the raw JSD.")
    linear_decay: bool = option(True, "Ablation: without it, β is 0.")
    cross_entropy: bool = option(False, "The baseline: the given labels and the weak view only.")
