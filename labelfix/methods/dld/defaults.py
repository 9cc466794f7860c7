"""Our settings for training, which suit frozen features and a laptop."""

import math
from dataclasses import replace

import numpy as np
import torch

from labelfix.evidence.labels import Labels
from labelfix.methods.dld.network import Design
from labelfix.methods.dld.precorrection import Targets
from labelfix.training.plan import Plan, fastest_precision

EPOCHS = 10
"""Longer training learns the errors that are left in the targets."""
FEWEST_STEPS, MOST_EPOCHS = 600, 100
"""Small datasets get more epochs, to reach this many steps."""
ROWS_SEEN_ON_A_CPU = 2_000_000
"""Rows times epochs: about 4,000 steps. Very large datasets get fewer epochs, and take minutes."""
MANY_CLASSES = 256
"""From here on the layers that read a label are most of the work, and bfloat16 pays."""
LEAST_DROPOUT, MOST_DROPOUT = 0.3, 0.5
"""More gains nothing under instance-dependent noise, and loses accuracy under people's errors."""
DROPOUT_PER_SHARE = 3


def plan(rows: int, design: Design, device: torch.device) -> Plan:
    batch = min(128 if design.encoder else 512, max(16, rows // 64))
    epochs = min(max(EPOCHS, math.ceil(FEWEST_STEPS * batch / rows)), _most_epochs(rows, device))
    heavy = design.encoder or design.classes >= MANY_CLASSES
    precision = fastest_precision(device) if heavy else "float32"
    return Plan(epochs, batch, 1e-3, ramp_epochs=1, average_decay=0.999, precision=precision)


def side_plan(main: Plan, rows: int, all_rows: int, design: Design, device: torch.device) -> Plan:
    """Return the plan of a model that learns from `rows` of the main model's `all_rows`."""
    own = plan(rows, design, device)
    epochs = min(own.epochs, 2 * main.epochs, _most_epochs(all_rows, device))
    return replace(own, epochs=epochs, precision=main.precision)


def _most_epochs(rows: int, device: torch.device) -> int:
    affordable = math.ceil(ROWS_SEEN_ON_A_CPU / rows) if device.type == "cpu" else MOST_EPOCHS
    return min(affordable, MOST_EPOCHS)


def feature_dropout(targets: Targets, labels: Labels) -> float:
    """Grow with the share of rows that carry their class's commonest wrong label.

    Scattered errors are outvoted. Errors that lean one way partly survive pre-correction.
    """
    target, classes = targets.label.best.astype(np.int64), len(labels.classes)
    changed = labels.trainable & (target != labels.given)
    pairs, counts = np.unique((target * classes + labels.given)[changed], return_counts=True)
    commonest = np.zeros(classes, int)
    np.maximum.at(commonest, pairs // classes, counts)
    share = float(commonest.sum() / labels.trainable.sum())
    return round(min(LEAST_DROPOUT + DROPOUT_PER_SHARE * share, MOST_DROPOUT), 2)
