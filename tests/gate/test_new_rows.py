import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import binom

from labelfix.gate.new_rows import error_probabilities, p_value


def calibrated(random, wrong, whole_rate):
    """Exact error probabilities from a score that is normal about +2 if wrong, and -2 if right."""
    scores = random.normal(np.where(wrong, 2, -2))
    return expit(4 * scores + logit(whole_rate))


@pytest.mark.parametrize(("whole_rate", "new_rate"), [(0.005, 0.6), (0.3, 0.0), (0.1, 0.1)])
def test_the_new_rows_own_rate_is_recovered(whole_rate, new_rate):
    wrong = np.arange(2000) < 2000 * new_rate
    given = calibrated(np.random.default_rng(0), wrong, whole_rate)
    assert error_probabilities(given, whole_rate).mean() == pytest.approx(new_rate, abs=0.015)


@pytest.mark.parametrize("rows", [1, 5, 50, 500])
def test_a_batch_right_at_the_limit_fails_less_than_one_time_in_twenty(rows):
    random = np.random.default_rng(rows)
    batches = [calibrated(random, random.random(rows) < 0.02, 0.01) for _ in range(400)]
    chances = [p_value(error_probabilities(batch, 0.01).sum(), rows, 0.02) for batch in batches]
    assert np.mean(np.array(chances) < 0.05) <= 0.05


def test_whole_counts_give_the_binomial_tail():
    assert p_value(4, 50, 0.02) == pytest.approx(binom.sf(3, 50, 0.02))
    assert p_value(1, 1, 0.02) == pytest.approx(0.02)


def test_a_limit_of_zero_fails_on_one_wrong_label_but_not_on_faint_doubt():
    assert p_value(0.99, 50, 0) == 0
    assert p_value(0.1, 50, 0) == 1
