"""What the rounds conclude about each row's true class."""

from dataclasses import dataclass

import numpy as np

from labelfix.inference.candidates import Candidates
from labelfix.inference.identifiability import Identifiability


@dataclass(frozen=True)
class Belief:
    candidates: Candidates
    prior: np.ndarray
    """(k, rows) probabilities from the evidence alone."""
    posterior: np.ndarray
    """(k, rows) probabilities from the evidence, the label and any decision."""
    likelihood: np.ndarray
    """(rows,): the probability of each label, if its image is of some class."""
    dissent: np.ndarray
    """(k, rows), from 0 to 1: how far sources that never learnt the labels reject each class."""
    first_predicted: np.ndarray
    """(rows,): the evidence's likeliest class, before it learnt from any correction."""
    weights: dict[str, float]
    """Each source's share of the evidence."""
    uncertainty: float
    """The share of rows on which the evidence alone expects to be wrong."""
    confused: float
    """π: the probability that wrong labels follow the images, as people's do."""
    identifiability: Identifiability
    lookalikes: float = 0.0
    """u: 1 if the flips all go to the runner-up class, and 0 if they fall anywhere."""
    overlap: float = 0.0
    """O: how much the classes overlap, measured without the labels."""

    @property
    def predicted(self) -> np.ndarray:
        return self.likeliest(self.prior)

    def likeliest(self, probabilities: np.ndarray) -> np.ndarray:
        return self.candidates.best(self.candidates.singly(probabilities))
