"""The probe's closed forms, against fitting again without the row."""

from dataclasses import replace

import numpy as np
import pytest
from labelfix.methods.probe.classifiers import Probe

from labelfix.evidence.labels import one_hot
from labelfix.settings.clean import CleanSettings
from labelfix.steps.inputs import load_dataset, load_features
from labelfix.steps.judging import study
from tests.making import write_blobs


@pytest.mark.parametrize("left_out", [[7], [0, 1, 2]], ids=["a row", "a family"])
def test_scores_are_those_of_a_fit_that_never_saw_the_label(tmp_path, left_out):
    table, file = write_blobs(tmp_path, rows=60)
    settings = CleanSettings(table, features=file)
    dataset = load_dataset(settings)
    dataset = replace(dataset, groups=["kin"] * 3 + [""] * 57)
    found = study(dataset, load_features(dataset, settings, file), settings)
    probe, given = Probe(found), found.labels.given.copy()
    (before,) = probe.scores(one_hot(given, 3))
    given[left_out] = (given[left_out] + 1) % 3
    (after,) = probe.scores(one_hot(given, 3))
    np.testing.assert_allclose(after[:, left_out], before[:, left_out], atol=1e-3)
    assert np.abs(after - before).max() > 0.05
