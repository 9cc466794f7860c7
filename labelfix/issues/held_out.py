"""What the validation and test rows say: how far they leaked, and whether cleaning helps."""

from typing import Any

import numpy as np

from labelfix.evidence.labels import one_hot
from labelfix.evidence.probe import basis
from labelfix.evidence.source import chunks
from labelfix.inference.verdicts import Verdicts
from labelfix.issues.prepared import PreparedDataset

Z = 1.96


def count_leaks(prepared: PreparedDataset, leaking: np.ndarray) -> list[dict[str, Any]]:
    """Return the summary's `leaks`: for each held-out split, its share and its worst class."""
    labels, found = prepared.labels, []
    splits = np.array(prepared.dataset.splits, object)
    for split in dict.fromkeys(splits[leaking & labels.held_out]):
        rows = splits == split
        sizes = np.bincount(labels.original[rows] + 1)[1:]
        leaked = np.bincount(labels.original[rows] + 1, leaking[rows])[1:]
        entry = {"split": split, "rows": int(rows.sum()), "leaked": int(leaking[rows].sum())}
        if leaked.any():
            worst = int(np.argmax(leaked / (sizes + 1)))  # one image of one is not the worst
            share = round(float(leaked[worst] / sizes[worst]), 6)
            entry |= {"worst_class": labels.classes[worst], "worst_class_share": share}
        found.append(entry)
    return found


def measure_gain(
    prepared: PreparedDataset, found: Verdicts, leaking: np.ndarray
) -> dict[str, Any] | None:
    """Return the summary's `held_out`: a probe's accuracy, by given and by corrected labels."""
    labels = prepared.labels
    rows = np.flatnonzero(labels.held_out & labels.readable & (labels.given >= 0))
    if not (prepared.features and len(rows)):
        return None
    probe, classes, right = prepared.probe, len(labels.classes), []
    corrected = np.where(found.verdicts == "relabel", found.suggested, labels.given)
    for taught in (labels.original, corrected):
        weights = probe.weights(one_hot(np.where(labels.trainable, taught, -1), classes))
        shape = (probe.landmarks, probe.typical, probe.sharpness)
        parts = (prepared.space.compact[rows[some]] for some in chunks(len(rows), classes))
        predicted = [(basis(part, *shape) @ weights).argmax(axis=1) for part in parts]
        right.append(np.concatenate(predicted) == labels.given[rows])
    subsets = {"all": np.ones(len(rows), bool), "unleaked": ~leaking[rows]}
    return {name: _compared(right[0][of], right[1][of]) for name, of in subsets.items() if of.any()}


def _compared(given: np.ndarray, corrected: np.ndarray) -> dict[str, Any]:
    """The gain is paired by row, so its interval is far narrower than either accuracy's."""
    gains = corrected.astype(int) - given
    reach = Z * np.sqrt(gains.var() * len(gains) + 1) / len(gains)
    return {
        "rows": len(gains),
        "given": with_interval(given),
        "corrected": with_interval(corrected),
        "gain": [round(float(gains.mean() + side * reach), 6) for side in (0, -1, 1)],
    }


def with_interval(right: np.ndarray) -> list[float]:
    """Return the share that is right, and Wilson's 95% interval."""
    rows, share = len(right), float(right.mean())
    middle = (rows * share + Z**2 / 2) / (rows + Z**2)
    reach = Z * (rows * share * (1 - share) + Z**2 / 4) ** 0.5 / (rows + Z**2)
    return [round(figure, 6) for figure in (share, middle - reach, middle + reach)]
