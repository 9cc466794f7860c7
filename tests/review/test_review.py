"""labelfix.Review, and what becomes of its decisions."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from labelfix import InputError, Review, apply, clean
from labelfix.review import audit
from labelfix.review.learner import Learner
from labelfix.runs.run import read_run
from tests.making import blobs, labelfix, read_rows, write_blobs, write_rows

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def again(tmp_path):
    table, features = write_blobs(tmp_path / "data")
    return lambda **more: clean(table, features=features, **{"out": tmp_path / "run"} | more)


def labels(tmp_path):
    return {entry["path"]: entry["label"] for entry in read_rows(tmp_path / "data/labels.csv")}


def test_the_queue_starts_with_the_errors_and_never_repeats_a_row(again):
    review, (_, true, given) = Review(again()), blobs()
    first = review.next(25)
    assert (true != given)[first].all()
    review.decide(first, None)
    assert len(rest := review.next(1000)) == 275
    assert not set(first) & set(rest)


def test_answers_bring_up_the_rows_that_look_like_the_errors_found():
    random = np.random.default_rng(0)
    wrong = np.arange(400) % 4 == 0
    points = (20 * random.normal(size=(400, 16)) + 30 * wrong[:, None]).astype(np.int8)
    learner = Learner(np.full(400, 0.2), np.zeros(400, int), np.ones(400, int), points)
    learnt = learner.probabilities(np.arange(40), wrong[:40])[40:]
    assert wrong[40:][np.argsort(-learnt)[:90]].mean() > 0.95


def test_apply_and_the_next_run_use_the_decisions_with_no_flag(again, tmp_path):
    review = Review(again())
    kept, dropped = review.next(2)
    given = labels(tmp_path)[f"{kept}.png"]
    review.decide(kept, given)
    review.decide(dropped, None)
    for _ in range(2):
        run = again()
        assert (run.rows["decision"][kept], run.rows["decision"][dropped]) == ("label", "drop")
    with pytest.raises(InputError, match="another run"):
        review.decide(0, "c1")
    replayed = clean(config=run.folder / "settings.yaml", out=tmp_path / "replay")
    assert replayed.rows["decision"] == run.rows["decision"]
    Review(run).take_back(dropped)
    apply(run, in_place=True)
    assert (labels(tmp_path)[f"{kept}.png"], len(labels(tmp_path))) == (given, 300)


def test_the_newer_of_a_file_and_the_review_wins_and_the_file_is_not_needed_again(again, tmp_path):
    file = write_rows(tmp_path / "d.csv", [("path", "label"), ("0.png", "c1"), ("1.png", "c2")])
    os.utime(file, (1e9, 1e9))
    Review(again(decisions=[file])).decide(0, "c2")
    assert Review(again(decisions=[file])).decisions == {0: "c2", 1: "c2"}
    assert Review(again()).decisions == {0: "c2", 1: "c2"}
    write_rows(file, [("path", "label"), ("0.png", "c0")])
    os.utime(file, (4e9, 4e9))
    review = Review(again(decisions=[file]))
    assert review.decisions[0] == "c0"
    review.decide(0, None)
    assert Review(review.run).decisions[0] is None


def test_two_reviews_share_one_log_and_a_torn_line_costs_nothing_else(again):
    one, other = Review(run := again()), Review(run)
    one.decide(0, "c1")
    with (run.folder / "review.jsonl").open("a") as log:
        log.write('{"format": 1, "decide": [{"pa')
    other.decide(1, "c2")
    assert one.decisions == other.decisions == {0: "c1", 1: "c2"}
    assert (one.undo(), other.undo(), one.undo(), other.decisions) == ([1], [0], [], {})


def test_a_run_of_format_1_is_reviewed(tmp_path):
    review = Review(shutil.copytree(FIXTURES / "runs-format-1/clean", tmp_path / "run"))
    review.decide(first := review.next(3), None)
    assert not set(first) & set(review.next(3))


@pytest.mark.parametrize("row", [-1, 300, 1.5, "a", None])
def test_a_row_that_is_none_is_refused(again, row):
    with pytest.raises(InputError, match="row"):
        Review(again()).decide(row, "c1")


def test_an_audit_reaches_the_summary_and_the_report_and_outlives_the_run(again, tmp_path):
    review, true = Review(again()), blobs()[1]
    for row in review.next(10):
        review.decide(row, f"c{true[row]}")
    rows = review.audit(100, seed=0)
    assert review.audit(5) == rows and not set(rows) & {*review.next(300), *review.decisions}
    for row in rows:
        review.decide(row, f"c{true[row]}")
    rate, low, high = review.estimate()
    assert low <= 0.1 <= high < 0.16
    for run in (read_run(tmp_path / "run"), again()):
        assert run.summary["audit"]["error_rate"] == pytest.approx(rate, abs=1e-6)
        assert "from 100 answers" in (run.folder / "report.html").read_text(encoding="utf-8")
    assert "Audited wrong labels" in labelfix("report", run.folder).out
    write_blobs(tmp_path / "data", seed=1)
    assert "audit" not in again().summary


def test_what_was_accepted_unseen_is_still_audited(again):
    review = Review(again())
    review.accept(accepted := review.next(30))
    assert set(accepted) <= set(review.audit(300))


@pytest.mark.parametrize(("rate", "sharpness"), [(0.005, 0), (0.03, 2), (0.25, 0), (0.25, 3)])
@pytest.mark.parametrize("reviewed", [0, 300])
def test_the_audit_is_unbiased_and_its_interval_holds(rate, sharpness, reviewed):
    random = np.random.default_rng(0)
    wrong = (random.random(4000) < rate).astype(float)
    prior = 1 / (1 + np.exp(3 - sharpness * wrong - random.normal(size=4000)))
    order, results = np.argsort(-prior), []
    for seed in range(300):
        drawn = audit.draw(order[reviewed:], order[:reviewed], prior, 150, seed)
        known = np.full(4000, np.nan)
        known[drawn.rows + drawn.seen] = wrong[drawn.rows + drawn.seen]
        results.append(audit.estimate([drawn], known, prior))
    rates, lows, highs = np.array(results).T
    assert abs(rates.mean() - wrong.mean()) <= 3 * rates.std() / 300**0.5
    assert ((lows <= wrong.mean()) & (wrong.mean() <= highs)).mean() >= 0.93


def test_two_folders_of_one_class_and_one_folder_of_two_are_pointed_out(tmp_path):
    features, true, _ = blobs(rows=600, classes=5, noise=0)
    np.save(tmp_path / "f.npy", features)
    names = [["a", "a2"][row // 5 % 2] if c == 0 else " bbcd"[c] for row, c in enumerate(true)]
    table = write_rows(tmp_path / "t.csv", [("path", "label"), *enumerate(names)])
    advice = clean(table, features=tmp_path / "f.npy", out=tmp_path / "run").summary["class_advice"]
    assert advice["merge"] == [["a", "a2"]]
    [split] = advice["split"]
    assert sorted(list(set(true[half])) for half in split["examples"]) == [[1], [2]]


def test_ordinary_classes_get_no_advice(again):
    assert again().summary["class_advice"] == {"merge": [], "split": []}


@pytest.mark.parametrize("asked", [["c0=x"], ["c0=c1", "c1=c0"], []])
def test_a_decision_does_not_bring_back_a_renamed_class(again, tmp_path, asked):
    review = Review(run := again())
    review.decide(0, "c0")
    if not asked:
        review.rename("c0", "x")
        review.decide(3, "x")
    apply(run, rename=asked, in_place=True)
    before = labels(tmp_path)
    assert before["0.png"] == before["3.png"] == ("c1" if len(asked) == 2 else "x")
    apply(again(), only_decided=True, in_place=True)
    assert labels(tmp_path) == before


def test_a_newer_log_is_refused(again):
    (again().folder / "review.jsonl").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="Upgrade"):
        again()


def test_a_log_of_format_1_opens_whole(tmp_path):
    run = shutil.copytree(FIXTURES / "runs-format-1/clean", tmp_path / "run")
    shutil.copy(FIXTURES / "review-format-1.jsonl", run / "review.jsonl")
    review = Review(run)
    assert (review.decisions, review.ledger.renames) == ({0: "c1", 1: None}, {"c2": "fox"})
    assert (len(review.unanswered()), review.undo()) == (4, [1])
