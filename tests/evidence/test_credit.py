import numpy as np
import pytest

from labelfix.evidence.credit import LEAST_CREDIT, Credited
from labelfix.evidence.given import OutOfFold
from labelfix.evidence.labels import one_hot
from tests.making import as_labels

GIVEN = np.arange(400) % 2


def source(name, right):
    """Return a source that finds the labels of the first `right` rows only."""
    return OutOfFold(name, np.eye(2)[np.where(np.arange(400) < right, GIVEN, 1 - GIVEN)])


def credited(right):
    frozen = [source("weak", 250), source("strong", 300)]
    return Credited(source("method", right), frozen, as_labels(GIVEN))


def test_credit_grows_smoothly_with_the_lead_over_the_best_frozen_source():
    credits = [credited(right).credit for right in (280, 300, 302, 305, 310, 340)]
    assert credits == sorted(credits)
    assert credits[1] < LEAST_CREDIT < credits[2] < credits[4] < 0.9
    assert credits[-1] > 0.999


def test_a_method_speaks_only_as_far_as_its_credit():
    mixed = credited(305)
    (scores,) = next(mixed.scores(one_hot(GIVEN, 2)))
    disputed = scores[270]
    assert disputed[GIVEN[270]] / disputed.sum() == pytest.approx(mixed.credit, abs=1e-4)
