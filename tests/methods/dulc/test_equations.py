"""Each equation against a literal transcription."""

import math

import pytest
import torch
from pytest import approx

from labelfix.methods.dulc import equations

ROWS, CLASSES = 12, 4
GIVEN = torch.arange(ROWS) % 3


@pytest.fixture
def logits():
    return 2 * torch.randn(ROWS, CLASSES, generator=torch.Generator().manual_seed(0)).double()


def one_hot(label):
    return [float(label == k) for k in range(CLASSES)]


def test_sharpening_is_equation_4(logits):
    for p, found in zip(logits.softmax(1), equations.sharpen(logits.softmax(1), 0.4), strict=True):
        powers = [float(value) ** (1 / 0.4) for value in p]
        assert found.tolist() == approx([power / sum(powers) for power in powers])


def test_equation_5_is_the_jensen_shannon_divergence_in_bits(logits):
    def kl(a, b):
        return sum(x * math.log2(x / y) for x, y in zip(a, b, strict=True) if x)

    found = equations.divergence(logits.softmax(1), GIVEN)
    for row, p in enumerate(logits.softmax(1).tolist()):
        y, own = one_hot(GIVEN[row]), p[GIVEN[row]]
        middle = [(a + b) / 2 for a, b in zip(p, y, strict=True)]
        assert found[row] == approx(kl(p, middle) / 2 + kl(y, middle) / 2)
        assert found[row] == approx(
            own * math.log2(own) / 2 - (1 + own) * math.log2(1 + own) / 2 + 1
        )


def test_certain_predictions_reach_the_ends_without_nan():
    certain = torch.tensor([[1.0, 0.0], [0.0, 1.0]])
    assert equations.divergence(certain, torch.tensor([0, 0])).tolist() == approx([0, 1], abs=1e-6)
    assert equations.sharpen(certain, 0.01).tolist() == certain.tolist()


def test_normalisation_is_equations_7_and_8(logits):
    divergences = equations.divergence(logits.softmax(1), GIVEN)
    found = equations.normalise(divergences, GIVEN, CLASSES)
    for row in range(ROWS):
        mates = [divergences[i] for i in range(ROWS) if GIVEN[i] == GIVEN[row]]
        assert found[row] == (divergences[row] - min(mates)) / (max(mates) - min(mates))


def test_a_class_of_one_image_keeps_its_label():
    found = equations.normalise(torch.tensor([0.9, 0.2, 0.4]), torch.tensor([0, 1, 1]), 2)
    assert found.tolist() == [0, 0, 1]


def test_corrected_labels_are_equations_6_and_9(logits):
    p, alpha = logits.softmax(1), torch.linspace(0, 1, ROWS).double()
    found = equations.corrected_labels(alpha, p, GIVEN)
    for i in range(ROWS):
        y = one_hot(GIVEN[i])
        expected = [alpha[i] * p[i, k] + (1 - alpha[i]) * y[k] for k in range(CLASSES)]
        assert found[i].tolist() == approx([float(value) for value in expected])


@pytest.mark.parametrize("t", [0, 3, 10, 11])
def test_the_weight_and_its_decay_are_equations_10_and_11(t):
    beta = (t <= 10) * 0.4 * (1 - t / 10)
    assert equations.linear_decay(t, 10, 0.4) == approx(beta)
    found = equations.interpolation_weight(torch.tensor([0, 0.3, 1]), beta, 0.5)
    assert found.tolist() == approx([(1 - beta) * jsd + 0.5 * beta for jsd in (0, 0.3, 1)])


def test_the_total_loss_is_equations_2_and_12(logits):
    targets, p = logits.flip(0).softmax(1), logits.softmax(1)
    entropy = -sum(targets[i, k] * math.log(p[i, k]) for i in range(ROWS) for k in range(CLASSES))
    z = [row / row.norm() for row in logits]
    contrast = 0.0
    for i in range(ROWS):
        similar = [math.exp(z[i] @ z[j] / 0.05) for j in range(ROWS)]
        others = sum(similar[j] for j in range(ROWS) if j != i)
        contrast -= math.log(similar[(i + ROWS // 2) % ROWS] / others)
    found = equations.total_loss(logits, targets, logits, 0.025)
    assert found.item() == approx(float(entropy + 0.025 * contrast) / ROWS, rel=1e-5)


def test_the_gradient_is_that_of_theorem_1(logits):
    p, alpha = logits.softmax(1), torch.linspace(0, 1, ROWS).double()
    sharp = equations.sharpen(p, 0.5)
    targets = equations.corrected_labels(alpha, sharp, GIVEN)
    loss = ROWS * equations.cross_entropy(logits.requires_grad_(), targets)
    (gradient,) = torch.autograd.grad(loss, logits)
    for i in range(ROWS):
        for j in range(CLASSES):
            given = p[i, j] - 1 if j == GIVEN[i] else p[i, j]
            expected = alpha[i] * (p[i, j] - sharp[i, j]) + (1 - alpha[i]) * given
            assert gradient[i, j].item() == approx(expected.item(), abs=1e-6)


def test_mixup_gives_each_row_its_own_share():
    mixed = equations.mix(torch.tensor([[0], [10], [20]]), torch.tensor([1, 0.6, 0.5]))
    assert mixed.flatten().tolist() == approx([0, 6, 15])
