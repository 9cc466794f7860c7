"""What to train and for how long, where the user has not said."""

import math
from dataclasses import replace

import numpy as np
import torch

from labelfix.errors import InputError
from labelfix.methods.dulc.last_blocks import block_work
from labelfix.methods.dulc.networks import Architecture
from labelfix.methods.dulc.objective import Recipe
from labelfix.settings.common import DEFAULT_BACKBONE
from labelfix.settings.train_dulc import DulcSettings
from labelfix.training.augmentation import SMALL_SIDE
from labelfix.training.encoders import PREACT, PREACT_WIDTH
from labelfix.training.plan import Plan, fastest_precision, with_given

CPU_WORK = 4.2e12
"""The multiplications in a forward pass of the trained blocks, over all rows and epochs, that a CPU
is given. Training then takes five to ten minutes on two cores."""
FEWEST_BLOCKS = 2


def head_architecture(settings: DulcSettings, dimensions: int) -> Architecture:
    return Architecture("features", settings.width or 512, dimensions=dimensions)


def pixel_architecture(settings: DulcSettings, side: int, device: torch.device) -> Architecture:
    """`side` is the shorter side of the dataset's typical image."""
    slow = device.type == "cpu"
    if settings.from_scratch or settings.backbone == PREACT:
        size = settings.image_size or int(np.clip(side, 16, SMALL_SIDE if slow else 224))
        backbone = settings.backbone or (PREACT if size <= SMALL_SIDE else "resnet50")
    else:
        size = settings.image_size or (112 if slow else 224)
        backbone = settings.backbone or DEFAULT_BACKBONE
    width = settings.width or (PREACT_WIDTH // 4 if slow else PREACT_WIDTH)
    return Architecture("pixels", width, backbone=backbone, image_size=size)


def is_pretrained(settings: DulcSettings, architecture: Architecture) -> bool:
    scratch = settings.from_scratch or architecture.backbone == PREACT
    return architecture.input == "pixels" and not scratch


def last_blocks(
    settings: DulcSettings, architecture: Architecture, rows: int, device: torch.device
) -> int:
    """Return how many blocks to fine-tune, or 0 for the whole network."""
    asked = settings.last_blocks
    augments_pixels = settings.flip or settings.policy or settings.contrastive_weight
    if asked == 0 or (asked is None and (augments_pixels or device.type != "cpu")):
        return 0
    pretrained = is_pretrained(settings, architecture)
    work = block_work(architecture.backbone, architecture.image_size) if pretrained else []
    if asked is None:
        passes = rows * _fine_tuning_epochs(rows, device)
        affordable = max(FEWEST_BLOCKS, int(np.sum(np.cumsum(work) <= CPU_WORK / passes)))
        return affordable if affordable < len(work) else 0
    if not work:
        raise InputError(
            "--last-blocks needs a pretrained vision transformer with a class token, such as the "
            "default. Leave it out to train the whole network."
        )
    if asked > len(work):
        raise InputError(f"{architecture.backbone} has {len(work)} blocks: lower --last-blocks.")
    if augments_pixels:
        raise InputError(
            "--last-blocks sees each image once: leave out --flip, --policy and "
            "--contrastive-weight."
        )
    return asked


def schedule(
    settings: DulcSettings,
    architecture: Architecture,
    network: torch.nn.Module,
    rows: int,
    device: torch.device,
) -> tuple[Plan, Recipe]:
    """Return the plan and recipe for `rows` training rows, with the user's settings on top."""
    if architecture.input == "features":
        plan, recipe = _head(settings, rows)
    elif is_pretrained(settings, architecture):
        plan, recipe = _fine_tuning(settings, network, rows, device)
    else:
        plan, recipe = _from_scratch(settings, architecture, rows, device)
    if settings.cross_entropy:
        recipe = replace(recipe, oversampling=False)
    return plan.overridden(settings), with_given(recipe, settings)


def _head(settings: DulcSettings, rows: int) -> tuple[Plan, Recipe]:
    epochs = settings.epochs or 20
    batch = int(np.clip(rows // 40, 8, 256))
    plan = Plan(epochs, batch, 1e-3, ramp_epochs=0.5, weight_decay=0.05, average_decay=0.99)
    warmup = math.ceil(epochs / 10)
    return plan, Recipe(warmup, round(0.4 * epochs), mixup=4, folds=3)


def _fine_tuning_epochs(rows: int, device: torch.device) -> int:
    slow = device.type == "cpu"
    return int(np.clip(16_000 // rows, 3, 6) if slow else np.clip(500_000 // rows, 5, 20))


def _fine_tuning(
    settings: DulcSettings, network: torch.nn.Module, rows: int, device: torch.device
) -> tuple[Plan, Recipe]:
    slow = device.type == "cpu"
    epochs = settings.epochs or _fine_tuning_epochs(rows, device)
    convolutional = any(isinstance(module, torch.nn.BatchNorm2d) for module in network.modules())
    batch = int(np.clip(rows // 40, 8, (64 if convolutional else 32) if slow else 128))
    plan = Plan(epochs, batch, 3e-4, 0.5, weight_decay=0.05, precision=fastest_precision(device))
    # The fitted first classifier stands in for warm-up.
    recipe = Recipe(0, round(0.4 * epochs), mixup=0.5)
    if not convolutional:  # transformers lose their pretraining at rates that others barely feel
        return plan, replace(recipe, backbone_rate=0.03)
    # A batch's own statistics change the features at once, and void the first classifier.
    recipe = replace(recipe, freeze_batch_norm=True, warmup_epochs=min(1, epochs - 1))
    if slow:  # a few epochs are too short for heavy regularisation to pay
        recipe = replace(recipe, mixup=0.0, strong_augmentation=False)
    return replace(plan, learning_rate=5e-4), recipe


def _from_scratch(
    settings: DulcSettings, architecture: Architecture, rows: int, device: torch.device
) -> tuple[Plan, Recipe]:
    slow = device.type == "cpu"
    epochs = settings.epochs or (60 if slow else 300)
    largest = 512 if architecture.image_size <= SMALL_SIDE and not slow else 64
    batch = settings.batch_size or int(np.clip(rows // 80, 8, largest))
    plan = Plan(
        epochs,
        batch,
        learning_rate=round(0.2 * math.sqrt(batch / 512), 4),
        ramp_epochs=epochs / 60,
        optimizer="sgd",
        weight_decay=5e-4,
        average_decay=0.995,
        precision=fastest_precision(device),
    )
    warmup = min(30, math.ceil(epochs / 2))
    if slow:  # a small network that is corrected early or sharply locks in its own mistakes
        return plan, Recipe(warmup, epochs - warmup, mixup=0.2, temperature=0.8)
    return plan, Recipe(warmup, round(0.4 * epochs), mixup=4)
