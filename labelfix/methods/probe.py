"""The probe as a classifier for new images."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from labelfix.evidence.labels import sample
from labelfix.evidence.probe import basis
from labelfix.features.neighbours import unit
from labelfix.inference.candidates import Candidates, as_targets
from labelfix.issues.judgement import Judgement
from labelfix.issues.prepared import PreparedDataset
from labelfix.methods.model import Model

STORED_SHARPNESS = 2.0
"""Of the kernel, in models that do not state theirs."""
CALIBRATED_ROWS = 20_000


def to_model(prepared: PreparedDataset, judgement: Judgement) -> Model:
    """Return the ridge classifier of the posterior, scaled so that its softmax matches it."""
    assert prepared.features
    probe, labels = prepared.probe, prepared.labels
    classes, weights = judgement.posterior.classes, judgement.posterior.weights
    every = Candidates(len(labels.classes), classes.T, labels.given)
    targets = as_targets(every, weights.T, labels.trainable)
    rows = sample(labels.trainable, CALIBRATED_ROWS, prepared.seed)
    scores = np.concatenate([ridge for ridge, _ in probe.scores_at(targets, classes)])
    scores, posterior = scores[rows], weights[rows]
    crowd = np.zeros(scores.shape[1], np.float32)
    crowd[-1] = np.log(every.stands_for)

    def loss(scale: float) -> float:
        return float(-(posterior * log_softmax(scale * scores + crowd, axis=1)).sum())

    scale = minimize_scalar(loss, bounds=(0.1, 30), method="bounded", options={"xatol": 0.1}).x
    landmarks, weights = probe.landmarks, (scale * probe.weights(targets)).astype(np.float32)
    if (axes := prepared.space.axes) is not None:
        constant, straight, curved = np.split(weights, [1, 1 + axes.shape[1]])
        landmarks, weights = landmarks @ axes.T, np.vstack([constant, axes @ straight, curved])
    tensors = {
        "centre": prepared.space.centre,
        "landmarks": landmarks,
        "typical": probe.typical,
        "weights": weights,
    }
    config = {"dimensions": len(prepared.space.centre), "sharpness": probe.sharpness}
    return Model("probe", labels.classes, prepared.features.extractor, config, tensors)


def probabilities(model: Model, vectors: np.ndarray) -> np.ndarray:
    """Return (rows, classes) probabilities."""
    tensors, sharpness = model.tensors, model.config.get("sharpness", STORED_SHARPNESS)
    directions = unit(vectors - tensors["centre"])
    expanded = basis(directions, tensors["landmarks"], tensors["typical"], sharpness)
    return softmax(expanded @ tensors["weights"], axis=1)
