"""Whether the labels' doubt is more than the overlap of the classes explains.

A fit by likelihood reads every wrong label on a hard image as honest doubt. On clean labels that
doubt is about the overlap, or less. What exceeds it is noise.
"""

from dataclasses import dataclass

import numpy as np

from labelfix.verdicts.noise_model import NoiseModel, Observed

USUAL = 0.8
"""The doubt that clean labels usually leave, as a multiple of the overlap."""
PROOF = 1.2
"""The multiple that clean labels all but never reach. Only past it does doubt alone prove noise."""
RAMP = 0.25
"""This far past the bar, doubt is cut all the way back to what is usual."""
NOISE_THAT_PROVES = 0.01
"""Wrong labels that the fit finds by itself lower the bar, by a factor of e for each such share."""
MOST_TRUSTED = 1.2
"""Careless errors do not pass for doubt, so there the first fit is trusted up to this multiple."""
BLURRED, BLURRED_BAR = (0.45, 0.8), (1.0, 1.6)
"""As overlap nears what guessing would leave, it is measured worse, and the bar is raised."""
PLAUSIBLE = (0.05, 0.24)
"""The shares of sure errors that go to look-alike classes, beyond chance, for none and for all."""
PLAUSIBLE_OF_TWO = 0.6
"""With two classes, where a wrong label went says nothing."""


@dataclass(frozen=True)
class Doubt:
    overlap: float
    """The share of rows that the evidence is expected to get wrong."""
    multiple: float = 1.0
    """The fit's doubt over the overlap."""
    plausible: float = 0.0
    """From 0, where wrong labels fall anywhere, to 1, where they favour look-alike classes."""
    excess: float = 1.0
    """How many times too high the fit's doubt is. Above one, it has been imitating noise."""


def weigh_doubt(
    model: NoiseModel,
    rows: Observed,
    posterior: np.ndarray,
    overlap: float,
    first: Doubt | None,
    found_first: float,
) -> Doubt:
    """`first` is the first round's doubt, and `found_first` the share of errors that it led to."""
    count = len(rows.given)
    multiple = model.doubt(rows) / (overlap + np.sqrt(overlap / count) + 1 / count)
    plausible = first.plausible if first else _plausible(rows)
    trusted = np.clip(first.multiple, USUAL, MOST_TRUSTED) if first else MOST_TRUSTED
    usual = plausible * USUAL + (1 - plausible) * trusted

    found = 1 - float((posterior * rows.own).sum(axis=0).mean())
    unproven = np.exp(-max(found * plausible, found_first) / NOISE_THAT_PROVES)
    bar = usual + unproven * max(0, PROOF - usual)
    guessing = 1 - np.bincount(rows.given).max() / count
    caution = np.interp(overlap / (guessing + 1e-9), BLURRED, BLURRED_BAR)
    allowed = np.interp(multiple / caution, [bar, bar * (1 + RAMP)], [bar, usual]) * caution
    return Doubt(overlap, float(multiple), plausible, max(1.0, float(multiple / allowed)))


def _plausible(rows: Observed) -> float:
    """Among the clearer half of the rows, see whether a disagreeing label is a runner-up."""
    if rows.classes == 2:
        return PLAUSIBLE_OF_TWO
    scores = rows.scores[0]
    rank = (scores > (scores * rows.own).sum(axis=0)).sum(axis=0)
    second, best = np.sort(scores, axis=0)[-2:]
    ranks = rank[(rank > 0) & (best - second > np.median(best - second))]
    runners_up = np.clip((rows.classes - 1) // 3, 1, 5)
    chance = runners_up / (rows.classes - 1)
    share = ((ranks <= runners_up).sum() + 2) / (len(ranks) + 2)
    return float(np.interp((share - chance) / (1 - chance), PLAUSIBLE, [0, 1]))
