"""Pre-correction's sets and targets, as a run keeps them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from labelfix.errors import InputError
from labelfix.inference.top_classes import TopClasses
from labelfix.methods.dld.precorrection import Targets
from labelfix.versions import require_known

FORMAT = 1
TARGETS = "targets.npz"


def write_targets(folder: Path, targets: Targets, origin: Mapping[str, Any]) -> None:
    """`origin` names all that shaped the targets."""
    np.savez_compressed(
        folder / TARGETS,
        format=FORMAT,
        origin=json.dumps(origin),
        partition=targets.partition,
        vote=targets.vote,
        y0_classes=targets.label.classes,
        y0_weights=targets.label.weights,
        yn_classes=targets.noise_label.classes,
        yn_weights=targets.noise_label.weights,
    )


def read_targets(folder: Path) -> tuple[Targets, dict[str, Any]]:
    """Return the targets and their origin."""
    file = folder / TARGETS
    try:
        with file.open("rb") as stream, np.load(stream) as stored:
            require_known(stored["format"].item(), FORMAT, file)
            label = TopClasses(stored["y0_classes"], stored["y0_weights"])
            noise_label = TopClasses(stored["yn_classes"], stored["yn_weights"])
            targets = Targets(stored["partition"], label, noise_label, stored["vote"])
            return targets, dict(json.loads(stored["origin"].item()))
    except (FileNotFoundError, BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} is missing or damaged. Run precorrect again.") from error
