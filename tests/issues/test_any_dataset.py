"""Whatever its shape, a dataset gets a whole and consistent answer, or a clear refusal."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from labelfix import InputError, find_issues


@pytest.mark.filterwarnings("error")
@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    rows=st.sampled_from([2, 3, 7, 30, 150]),
    classes=st.sampled_from([2, 3, 16, 17, 140]),
    dimensions=st.sampled_from([1, 2, 40]),
    signal=st.sampled_from([0, 1, 100]),
    evidence=st.sampled_from(["features", "probabilities", "both"]),
    messy=st.booleans(),
    seed=st.integers(0, 99),
)
def test_every_row_is_accounted_for(rows, classes, dimensions, signal, evidence, messy, seed):
    random = np.random.default_rng(seed)
    true = np.unique(random.zipf(1.3, rows) % classes, return_inverse=True)[1]
    labels, count = true.astype(object), true.max() + 1
    features = signal * random.normal(size=(count, dimensions))[true]
    features += random.normal(size=features.shape) * (seed % 3 > 0)
    logits = signal * np.eye(count)[true] + random.normal(size=(rows, count))
    inputs = {"features": features, "probabilities": softmax(logits, axis=1)}
    inputs = inputs if evidence == "both" else {evidence: inputs[evidence]}
    if messy:
        repeats = np.setdiff1d(np.arange(rows), np.unique(true, return_index=True)[1])
        labels[repeats[::4]] = None
        inputs["groups"] = random.integers(0, rows // 2, rows)
        inputs["splits"] = random.choice(["train", "train", "test"], rows)
    try:
        found = find_issues(labels, **inputs)
    except InputError as error:
        assert "fewer than two classes" in str(error)
        return
    json.dumps(found.summary, allow_nan=False)
    checked, error = found.verdict != "unchecked", found.error_probability
    assert sum(found.summary["verdicts"].values()) == rows
    assert (np.isnan(error) == ~checked).all()
    assert ((error[checked] > 0) & (error[checked] <= 1)).all()
    assert ((error[checked] > 0.5) == (found.verdict[checked] != "keep")).all()
    assert ((found.label != labels) == (found.verdict == "relabel")).all()
    assert (found.alternative_label != labels).all()
    low, high = found.summary["estimated_error_interval"]
    assert 0 <= low <= (found.summary["estimated_error_rate"] or 0) <= high <= 1
