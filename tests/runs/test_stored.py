"""Runs and models as earlier releases wrote them. Their pages need no labelfix to open."""

from pathlib import Path

import pytest

from tests.making import labelfix, read_rows

STORED = Path(__file__).parents[1] / "fixtures/runs-format-1"


@pytest.mark.parametrize("run", ["clean", "train-dld", "train-dulc"])
def test_a_format_1_run_reports_and_predicts_as_it_did(tmp_path, run):
    table, page = STORED / "labels.csv", tmp_path / "page.html"
    report = labelfix("report", STORED / run, "--truth", table, "--html", page, "--json").json
    assert report["truth"]["given_error_rate"] == pytest.approx(0.1)
    assert page.stat().st_size > 10_000
    features, out = STORED / "features.npy", tmp_path / "predicted.csv"
    assert labelfix("predict", STORED / run, table, "--features", features, "--out", out).code == 0
    assert_predicts_as_stored(out, run)


def test_a_format_1_network_on_pixels_predicts_as_it_did(tmp_path):
    run, out = "train-dulc-pixels", tmp_path / "predicted.csv"
    assert labelfix("predict", STORED / run, STORED / "images", "--out", out).code == 0
    assert_predicts_as_stored(out, run)


def assert_predicts_as_stored(out, run):
    for now, then in zip(read_rows(out), read_rows(STORED / f"{run}-predicted.csv"), strict=True):
        assert now["label"] == then["label"]
        assert float(now["confidence"]) == pytest.approx(float(then["confidence"]), abs=1e-3)
