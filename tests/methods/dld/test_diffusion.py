import math

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from labelfix.inference.top_classes import TopClasses
from labelfix.methods.dld import defaults
from labelfix.methods.dld.network import Design, Diffusion
from labelfix.methods.dld.objective import losses
from labelfix.methods.dld.precorrection import Targets
from labelfix.methods.dld.sampler import sample
from labelfix.methods.dld.schedule import TIMESTEPS, diffuse
from labelfix.methods.dld.task import DiffusionTask, Examples, Recipe

ALPHA, BETA = 1 / TIMESTEPS, math.sqrt(1 / TIMESTEPS)


@pytest.fixture
def drawn():
    """y0, y_n and ε for six rows of four classes."""
    torch.manual_seed(0)
    return torch.randn(6, 4).softmax(1), torch.randn(6, 4).softmax(1), torch.randn(6, 4)


@pytest.mark.parametrize("time", [1, 7, 400, TIMESTEPS])
def test_equation_7_equals_repeated_steps_of_equation_6(drawn, time):
    y0, yn, _ = drawn
    draws = torch.randn(time, 6, 4)
    y = y0
    for epsilon in draws:
        y = y + ALPHA * (yn - y0) + BETA * epsilon
    standard = draws.sum(0) / math.sqrt(time)
    assert_close(diffuse(y0, yn - y0, standard, torch.full((6,), time)), y, atol=1e-4, rtol=0)


def test_diffusion_ends_at_the_noise_label_plus_unit_noise(drawn):
    y0, yn, epsilon = drawn
    assert_close(diffuse(y0, yn - y0, epsilon, torch.full((6,), TIMESTEPS)), yn + epsilon)


def test_losses_follow_equations_12_and_13(drawn):
    y0, yn, epsilon = drawn
    times = torch.tensor([1, 10, 250, 500, 999, 1000])
    found = losses(lambda y, n, t: (2 * y + n, y - t[:, None] / 1000), y0, yn, epsilon, times)
    for row, t in enumerate(times.tolist()):
        l_d = l_e = 0
        for c in range(4):
            y_d = yn[row, c] - y0[row, c]
            y_t = y0[row, c] + t * ALPHA * y_d + math.sqrt(t * BETA**2) * epsilon[row, c]
            l_d += (y_d - (2 * y_t + yn[row, c])) ** 2
            l_e += (epsilon[row, c] - (y_t - t / 1000)) ** 2
        assert_close((found[0][row], found[1][row]), (l_d, l_e))


@pytest.mark.parametrize("steps", [1, 3, 5, 50])
def test_with_perfect_networks_the_sampler_returns_y0(drawn, steps):
    y0, yn, epsilon = drawn
    asked = []

    def perfect(y, noise_label, time):
        asked.append(int(time[0]))
        assert_close(y, diffuse(y0, yn - y0, epsilon, time))
        return yn - y0, epsilon

    assert_close(sample(perfect, yn + epsilon, yn, steps), y0)
    assert (len(asked), asked[0]) == (steps, TIMESTEPS)


def test_the_network_samples_the_same_distribution_twice():
    torch.manual_seed(0)
    network, features = Diffusion(Design(4, 5, 8, 5)), torch.randn(6, 5)
    assert torch.equal(network(features), network(features))
    assert_close(network(features).sum(1), torch.ones(6))


def task_of_twos(recipe):
    twos = np.full(40, 2)
    targets = Targets(twos, TopClasses.one_hot(twos, 3), TopClasses.one_hot(twos - 1, 3), twos)
    weak, strong = np.ones((40, 5), np.float32), np.full((40, 5), 5, np.float16)
    examples = Examples(weak, strong, targets, recipe, torch.device("cpu"))
    assert (weak == 1).all()
    return DiffusionTask(Diffusion(Design(3, 5, 8, 5)), examples, np.arange(40) >= 10, None)


def test_views_are_mixed_by_the_share_of_hard_rows():
    features = task_of_twos(Recipe(0.25, 0, 0)).examples.features(torch.arange(40))
    assert (features == 0.75 * 1 + 0.25 * 5).all()


@pytest.mark.parametrize(("dropout", "shown"), [(0, [0, 30, 0]), (1, [0, 0, 0])])
def test_training_sees_members_only_and_hides_noise_labels_as_told(dropout, shown):
    task, seen = task_of_twos(Recipe(0, 0, dropout)), []
    task.network.direction.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[2]))
    (batch,) = task.batches(torch.arange(task.rows)[None])
    assert task(*batch).isfinite()
    assert batch[0].tolist() == list(range(10, 40))
    assert seen[0].sum(0).tolist() == shown


def test_a_cpu_takes_fewer_epochs_over_very_many_rows():
    design, cpu = Design(10, 5, 8, 5), torch.device("cpu")
    epochs = [defaults.plan(rows, design, cpu).epochs for rows in (200_000, 10**6, 5 * 10**6)]
    assert epochs == [10, 2, 1]
    main = defaults.plan(10**6, design, cpu)
    assert defaults.side_plan(main, 500_000, 10**6, design, cpu).epochs == 2


def test_direct_networks_output_the_direction_and_the_noise_themselves(drawn):
    network = Diffusion(Design(4, 5, 8, 5, direct=True))
    for estimator, value in [(network.direction, -3), (network.noise, 7)]:
        torch.nn.init.zeros_(estimator.head[-1].weight)
        torch.nn.init.constant_(estimator.head[-1].bias, value)
    estimates = network.given(torch.randn(6, 5), None)(*drawn[:2], torch.full((6,), 500))
    assert [estimate.unique().tolist() for estimate in estimates] == [[-3], [7]]


def test_sampling_from_noise_starts_at_unit_noise_whatever_the_batch():
    torch.manual_seed(0)
    network, features = Diffusion(Design(4, 5, 8, 5, sample_from="noise")), torch.randn(500, 5)
    seen = []
    network.noise.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[1]))
    found = network(features)
    assert (seen[0].mean().item(), seen[0].std().item()) == pytest.approx((0, 1), abs=0.1)
    assert_close(found.sum(1), torch.ones(500))
    assert_close(network(features[7:9]), found[7:9])
