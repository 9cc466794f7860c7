"""What train-dulc learns from and is tested on: features, or pixels."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from labelfix.data.images import UnreadableImage, open_image
from labelfix.issues.looks import Looks
from labelfix.issues.prepared import PreparedDataset, require_classes
from labelfix.methods.dulc import defaults
from labelfix.methods.dulc.last_blocks import LastBlocks, Tokens
from labelfix.methods.dulc.model import to_model
from labelfix.methods.dulc.networks import Architecture, Network
from labelfix.methods.dulc.sources import Source, Vectors, outputs
from labelfix.methods.model import Model
from labelfix.pipeline.finishing import prepare
from labelfix.pipeline.inputs import load_dataset, load_features
from labelfix.pipeline.method_judging import choose_looks
from labelfix.pipeline.test_set import TestSet, load_test
from labelfix.settings.common import BackboneSettings
from labelfix.settings.looks import IMAGE_SIZES, LookSettings
from labelfix.settings.train_dulc import DulcSettings
from labelfix.training.augmentation import SMALL_SIDE, Views
from labelfix.training.loop import Evaluate
from labelfix.training.pixels import Pixels

IMAGES_MEASURED = 25


@dataclass(frozen=True)
class Inputs:
    settings: DulcSettings
    """With the architecture's choices filled in."""
    prepared: PreparedDataset
    """Its features, if any, are frozen ones: the head's input, or the first look's."""
    looks: Looks
    architecture: Architecture
    source: Source
    test: tuple[TestSet, Source] | None

    def evaluate(self) -> Evaluate | None:
        if not self.test:
            return None
        test, source = self.test
        return lambda network: test.figures(outputs(network, source))

    def on_last_blocks(self, network: Network, count: int) -> "Inputs":
        """Freeze all but `count` blocks of `network`, and return the inputs that it then takes."""
        network.body = blocks = LastBlocks(network.body, count)

        def tokens(pixels: Source) -> Tokens:
            assert isinstance(pixels, Pixels)
            return Tokens(pixels, blocks)

        test = (self.test[0], tokens(self.test[1])) if self.test else None
        return replace(self, source=tokens(self.source), test=test)

    def model(self, network: Network) -> Model:
        if isinstance(network.body, LastBlocks):
            network.body = network.body.whole
        classes, features = self.prepared.labels.classes, self.prepared.features
        if not features or self.architecture.input == "pixels":
            return to_model(network, self.architecture, classes)
        return to_model(
            network, self.architecture, classes, features.extractor, self.prepared.space.centre
        )


def load_inputs(settings: DulcSettings, device: torch.device) -> Inputs:
    return (_features if settings.features else _pixels)(settings, device)


def _features(settings: DulcSettings, device: torch.device) -> Inputs:
    dataset = load_dataset(settings)
    looks = choose_looks(dataset, settings, not settings.method_only)
    features = load_features(dataset, settings, settings.features)
    architecture = defaults.head_architecture(settings, features.vectors.shape[1])
    size = settings.image_size or IMAGE_SIZES["auto"]  # at which clean reads images for copies
    settings = replace(settings, width=architecture.width, image_size=size)
    found = prepare(dataset, features, settings)
    source = Vectors(features.vectors, found.space.centre, device, settings.feature_dropout)
    test, tested = load_test(settings, found), None
    if test and test.vectors is not None:
        tested = test, Vectors(test.vectors, found.space.centre, device)
    return Inputs(settings, found, looks, architecture, source, tested)


def _pixels(settings: DulcSettings, device: torch.device) -> Inputs:
    dataset = load_dataset(settings)
    require_classes(dataset)
    architecture = defaults.pixel_architecture(settings, _typical_side(dataset.files), device)
    size = architecture.image_size
    policy: Any = settings.policy or ("cifar10" if size <= SMALL_SIDE else "imagenet")
    blocks = defaults.last_blocks(settings, architecture, len(dataset), device)
    chosen: dict[str, Any] = {"backbone": architecture.backbone, "width": architecture.width}
    chosen |= {"last_blocks": blocks, "policy": None if blocks else policy}
    # A mirror image may be of another class. Only a network that starts from nothing needs them.
    pretrained = defaults.is_pretrained(settings, architecture)
    flip = not pretrained if settings.flip is None else settings.flip
    frozen = _frozen_backbone(settings, pretrained)
    looks = choose_looks(dataset, settings if pretrained else _unchosen(settings), bool(frozen))
    features = load_features(dataset, frozen, None) if frozen else None
    chosen["frozen_size"] = frozen.image_size if frozen else None
    settings = replace(settings, image_size=size, flip=flip, **chosen)
    views = Views(size, policy, flip)
    source = Pixels(dataset.files, views, device)
    # The small pictures that find copies are cached by the size that the images were read at.
    read_at = replace(settings, image_size=frozen.image_size) if frozen else settings
    found = prepare(dataset, features, read_at, source.unreadable)
    test, tested = load_test(settings, replace(found, features=None)), None
    if test:
        pixels = Pixels(test.dataset.files, views, device)
        tested = test.without(pixels.unreadable), pixels
    return Inputs(settings, found, looks, architecture, source, tested)


def _frozen_backbone(settings: DulcSettings, pretrained: bool) -> BackboneSettings | None:
    """Return clean's first look. From scratch nothing is downloaded, unless a look is asked for."""
    asked = settings.second_model or settings.frozen_size or settings.effort not in (None, "auto")
    if settings.method_only or not (pretrained or asked):
        return None
    own = settings if pretrained else _unchosen(settings)
    return LookSettings(
        device=own.device,
        backbone=own.backbone,
        weights=own.weights,
        image_size=own.frozen_size or own.image_size,
        runtime=own.runtime,
        effort=own.effort or "auto",
    ).first()


def _unchosen(settings: DulcSettings) -> DulcSettings:
    """A network that starts from random weights says nothing about which frozen one to ask."""
    return replace(settings, backbone=None, image_size=None)


def _typical_side(files: Sequence[str]) -> int:
    sides = []
    for file in files[:: max(1, len(files) // IMAGES_MEASURED)]:
        with suppress(UnreadableImage):
            sides.append(min(open_image(file).size))
    return int(np.median(sides or [SMALL_SIDE]))
