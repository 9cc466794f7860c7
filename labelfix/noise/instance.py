"""Instance-dependent noise as in Chen et al. 2021, which the DLD paper uses.

A classifier is trained on the true labels and its predictions are averaged over the epochs. The
rows that it most takes for another class are flipped to that class.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

EPOCHS = 10
BATCH = 128
FEWEST_STEPS = 8
"""In an epoch, so that a small dataset is learnt too."""
LEARNING_RATE = 4.0
"""For features that are centred and scaled to a length of about one."""
ROWS_PER_CHUNK = 4096


def flip_confusable(
    true: np.ndarray, features: np.ndarray, classes: int, rate: float, random: np.random.Generator
) -> np.ndarray:
    """Flip exactly `rate` of the (rows,) labels, given their (rows, dimensions) features."""
    inputs = features.astype(np.float32)
    inputs -= inputs.mean(axis=0)
    inputs /= np.sqrt(np.square(inputs).sum(axis=1).mean()) or 1
    epochs = list(_train(inputs, true, classes, random))

    likeliest, probability = np.empty_like(true), np.empty(len(true))
    for start in range(0, len(true), ROWS_PER_CHUNK):
        rows = slice(start, start + ROWS_PER_CHUNK)
        mean = np.zeros((len(true[rows]), classes), dtype=np.float32)
        for weights, biases in epochs:
            mean += softmax(inputs[rows] @ weights + biases, axis=1) / len(epochs)
        np.put_along_axis(mean, true[rows, None], -1, axis=1)
        likeliest[rows], probability[rows] = mean.argmax(axis=1), mean.max(axis=1)
    chosen = np.argsort(-probability, kind="stable")[: round(rate * len(true))]
    noisy = true.copy()
    noisy[chosen] = likeliest[chosen]
    return noisy


def _train(
    inputs: np.ndarray, true: np.ndarray, classes: int, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield a softmax classifier's weights and biases after each epoch of gradient descent."""
    weights = np.zeros((inputs.shape[1], classes), dtype=np.float32)
    biases = np.zeros(classes, dtype=np.float32)
    steps = min(len(true), max(FEWEST_STEPS, len(true) // BATCH))
    for _ in range(EPOCHS):
        for batch in np.array_split(random.permutation(len(true)), steps):
            error = softmax(inputs[batch] @ weights + biases, axis=1)
            error[np.arange(len(batch)), true[batch]] -= 1
            weights -= LEARNING_RATE / len(batch) * (inputs[batch].T @ error)
            biases -= error.mean(axis=0)
        yield weights.copy(), biases.copy()
