"""Whole classes whose images carry another class's label, which only the names can show."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from labelfix import tuning
from labelfix.evidence.class_names import ClassNames
from labelfix.evidence.labels import Labels, one_hot
from labelfix.evidence.source import chunks

FEWEST_ROWS = 5
LEAST_PART = 0.25
"""Of the label's rows. A large class's few odd images can outnumber a small class."""


@dataclass(frozen=True)
class Misnamed:
    """Most images that match the name of `looks` are labelled `label`."""

    label: int
    looks: int
    rows: np.ndarray
    """Their numbers."""
    strong: bool


def find_misnamed(names: ClassNames, labels: Labels) -> list[Misnamed]:
    """Return the classes that names and labels disagree on, largest first.

    The evidence is strong if the model is sure of both names, and right about most other classes.
    """
    classes, given = len(labels.classes), labels.given
    named = np.concatenate([names.matches(c).argmax(axis=1) for c in chunks(len(given), classes)])
    learnt = one_hot(np.where(labels.trainable, given, -1), classes)
    counts = sparse.csr_array(one_hot(named, classes).T @ learnt)
    usual, sizes, own = counts.argmax(axis=1), learnt.sum(axis=0), counts.diagonal()
    most = counts.max(axis=1).toarray()
    blocks = (most >= np.maximum(FEWEST_ROWS, LEAST_PART * sizes[usual])) & (sizes > 0)
    blocks &= most - own > 2 * np.sqrt(most + own)
    understood = ((usual == np.arange(classes)) & (own > 0)).sum() / np.count_nonzero(sizes)

    def sureness(rows: np.ndarray, of: int, against: int) -> float:
        return float(expit(names.margins(rows, of, against)).mean()) if len(rows) else 0.0

    found = []
    for looks in np.flatnonzero(blocks).tolist():
        label = int(usual[looks])
        rows = np.flatnonzero((named == looks) & (given == label) & labels.judged & ~labels.decided)
        theirs = np.flatnonzero((named == label) & labels.trainable)
        sure = min(sureness(rows, looks, label), sureness(theirs, label, looks))
        # A name that the model does not know draws no images, and loses its own to another.
        if sure >= tuning.NAMES_LIKELY and len(theirs) >= LEAST_PART * len(rows):
            strong = sure >= tuning.NAMES_SURE and understood > 0.5
            found.append(Misnamed(label, looks, rows, bool(strong)))
    return sorted(found, key=lambda block: -len(block.rows))


def renamed(labels: Labels, found: list[Misnamed]) -> np.ndarray:
    """Return the dataset's labels, with the strong cases put right."""
    observed = labels.original.copy()
    for block in found:
        if block.strong:
            observed[block.rows] = block.looks
    return observed


def describe(block: Misnamed, classes: list[str]) -> str:
    label, looks = classes[block.label], classes[block.looks]
    what = (
        f'{len(block.rows):,} images labelled "{label}" match the name "{looks}", '
        f'which is more than those labelled "{looks}".'
    )
    if block.strong:
        return f"{what} They were judged as {looks}: were two folders swapped or mixed?"
    return f"{what} The names alone changed nothing, as they may mislead. Look at both classes."
