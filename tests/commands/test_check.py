import shutil
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

from labelfix import InputError, check
from labelfix.report.suspects import suspect_rows
from labelfix.runs.run import read_run
from tests.making import (
    blobs,
    labelfix,
    read_rows,
    tiny_backbone,
    write_blobs,
    write_colours,
    write_rows,
)

OLD = 300


@pytest.fixture(autouse=True)
def work_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dataset(rows=OLD, wrong=(), names=("c0", "c1", "c2"), spread=0.5):
    """Write the first `rows` of one sequence of rows, and return the arguments that name them."""
    features, true, _ = blobs(rows=400, noise=0, spread=spread)
    lines = [(f"{n}.png", names[(true[n] + (n in wrong)) % 3]) for n in range(rows)]
    np.save("features.npy", features[:rows])
    return [write_rows("labels.csv", [("path", "label"), *lines]), "--features", "features.npy"]


def named(result, name="error rate"):
    (found,) = (entry for entry in result.json["gate"]["checks"] if entry["name"] == name)
    return {finding["path"] for finding in found["findings"]}


def files(numbers):
    return {f"{number}.png" for number in numbers}


def test_it_fails_above_the_limit_and_passes_below_it_and_writes_nothing(tmp_path):
    data = dataset(wrong=range(30))
    failed = labelfix("check", *data)
    assert failed.code == 3
    assert "above the limit of 2%" in failed.out
    assert labelfix("check", *data, "--max-error-rate", 0.2).code == 0
    assert labelfix("check", *dataset()).code == 0
    assert {file.name for file in tmp_path.iterdir()} == {"labels.csv", "features.npy"}


def test_in_python_a_failed_gate_is_a_result():
    result = check(dataset(wrong=range(30))[0], features="features.npy")
    assert (result.passed, result.exit_code) == (False, 3)
    assert result.summary["estimated_error_rate"] == pytest.approx(0.1, abs=0.02)


def test_features_that_do_not_separate_the_classes_are_neither_a_pass_nor_a_fail():
    result = labelfix("check", *dataset(spread=100), "--junit", "out.xml", "--json")
    assert (result.code, result.json["gate"]["status"]) == (2, "undecided")
    assert ElementTree.parse("out.xml").find(".//error") is not None


def test_one_bad_class_fails_only_when_asked():
    data = [*dataset(wrong=range(0, 60, 3)), "--max-error-rate", 0.1]
    assert labelfix("check", *data).code == 0
    result = labelfix("check", *data, "--max-class-error-rate", 0.1, "--json")
    assert result.code == 3
    assert named(result, "class error rates") == files(range(0, 60, 3))


def test_a_baseline_forgives_old_errors_and_names_new_ones():
    old = range(30)
    assert labelfix("check", *dataset(wrong=old), "--write-baseline", "base.txt").code == 0
    for rows in (OLD, OLD + 20):
        assert labelfix("check", *dataset(rows, old), "--baseline", "base.txt").code == 0
    new = [*range(OLD, OLD + 10), 100]  # ten added, and one old row whose label changed
    result = labelfix("check", *dataset(OLD + 20, [*old, *new]), "--baseline", "base.txt", "--json")
    assert (result.code, result.json["gate"]["new_rows"]) == (3, 21)
    assert named(result) == files(new)


def test_other_features_for_the_same_rows_never_fail_a_baseline():
    labelfix("check", *dataset(), "--write-baseline", "base.txt")
    assert labelfix("check", *dataset(spread=100), "--baseline", "base.txt").code == 0


def test_new_rows_can_fail_by_class():
    labelfix("check", *dataset(), "--write-baseline", "base.txt")
    limits = ["--baseline", "base.txt", "--max-error-rate", 1, "--max-class-error-rate", 0.1]
    assert labelfix("check", *dataset(OLD + 60, [OLD]), *limits).code == 0
    result = labelfix("check", *dataset(OLD + 60, range(OLD, OLD + 60, 3)), *limits)
    assert result.code == 3
    assert '"c1" at' in result.out


def test_a_failing_batch_never_enters_the_baseline(tmp_path):
    labelfix("check", *dataset(), "--write-baseline", "base.txt")
    before = (tmp_path / "base.txt").read_text()
    ratchet = ["--baseline", "base.txt", "--write-baseline", "base.txt"]
    assert labelfix("check", *dataset(OLD + 9, range(OLD, 400)), *ratchet).code == 3
    assert (tmp_path / "base.txt").read_text() == before
    assert labelfix("check", *dataset(OLD + 9), *ratchet).code == 0
    assert (tmp_path / "base.txt").read_text().count("\n") == before.count("\n") + 9


def test_a_decision_waives_an_alarm():
    labelfix("check", *dataset(), "--write-baseline", "base.txt")
    data = [*dataset(OLD + 2, [OLD, OLD + 1]), "--baseline", "base.txt"]
    assert labelfix("check", *data).code == 3
    lines = [("path", "label", "action"), ("300.png", "c1", "label"), ("301.png", "", "drop")]
    assert labelfix("check", *data, "--decisions", write_rows("waived.csv", lines)).code == 0


def test_out_keeps_a_run_whose_page_starts_with_the_new_suspects(tmp_path):
    labelfix("check", *dataset(wrong=range(30)), "--write-baseline", "base.txt")
    data = dataset(OLD + 5, [*range(30), *range(OLD, 400)])
    result = labelfix("check", *data, "--baseline", "base.txt", "--out", "run", "--json")
    run = read_run(tmp_path / "run")
    assert (result.code, result.json) == (3, run.summary)
    assert set(suspect_rows(run)[:5]) == set(range(OLD, OLD + 5))
    assert (tmp_path / "run/report.html").exists()


def test_names_stay_text_in_xml_and_markdown(tmp_path):
    names = ["<b>&\x01]]>", "a|b\\|`\n# c", '"[x](y) www.example.com *z*']
    data = [*dataset(wrong=range(30), names=names), "--max-class-error-rate", 0]
    labelfix("check", *data, "--junit", "out/j.xml", "--markdown", "out/m.md")
    suite = ElementTree.parse("out/j.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("6", "2")
    assert "given <b>&\\x01]]>" in suite.find(".//failure").text
    html = MarkdownIt().enable("table").render((tmp_path / "out/m.md").read_text())
    page = ElementTree.fromstring(f"<body>{html}</body>")
    assert not {"a", "b", "em", "h1"} & {element.tag for element in page.iter()}
    cells = {"".join(cell.itertext()) for cell in page.iter("td")}
    assert {"a|b\\|`\\n# c", names[2]} <= cells


@pytest.mark.parametrize("option", ["--junit", "--markdown", "--write-baseline"])
def test_no_output_overwrites_an_input(tmp_path, option):
    data = dataset()
    before = (tmp_path / "labels.csv").read_bytes()
    assert labelfix("check", *data, option, "labels.csv").code == 2
    assert (tmp_path / "labels.csv").read_bytes() == before


def test_a_missing_baseline_is_not_a_pass():
    result = labelfix("check", *dataset(), "--baseline", "nothing.txt")
    assert result.code == 2
    assert "--write-baseline" in result.err


def test_images_leaks_conflicts_and_unreadable_files(tmp_path):
    write_colours(tmp_path / "photos/train", flipped=0)
    write_colours(tmp_path / "photos/test", each=2, flipped=0, seed=1)
    data = ["check", "photos", *tiny_backbone(tmp_path), "--max-error-rate", 1, "--json"]
    assert labelfix(*data, "--fail-on", "leaks,conflicts", "--write-baseline", "base.txt").code == 0

    shutil.copy("photos/train/red/red-5.png", "photos/test/red/leak.png")
    shutil.copy("photos/train/red/red-6.png", "photos/train/blue/conflict.png")
    assert labelfix(*data).code == 0
    result = labelfix(*data, "--fail-on", "leaks,conflicts", "--baseline", "base.txt")
    assert result.code == 3
    assert named(result, "leaks") == {"test/red/leak.png"}
    assert named(result, "conflicts") == {"train/blue/conflict.png"}

    for number in range(8):
        (tmp_path / f"photos/train/red/broken-{number}.png").write_text(f"no image {number}")
    result = labelfix(*data)
    assert (result.code, len(named(result, "readable files"))) == (2, 8)
    assert labelfix(*data, "--max-unreadable", 0.2).code == 0


def test_an_unchanged_dataset_is_not_judged_again_and_any_change_is(monkeypatch):
    data = dataset(wrong=range(30))
    first = labelfix("check", *data, "--json")
    monkeypatch.setattr("labelfix.issues.looks.judge", mock.Mock(side_effect=InputError("anew")))
    assert labelfix("check", *data, "--json").out == first.out

    decided = write_rows("decided.csv", [("path", "label"), ("0.png", "c0")])
    assert "anew" in labelfix("check", *data, "--decisions", decided).err
    assert "anew" in labelfix("check", *data, "--seed", 1).err
    assert "anew" in labelfix("check", *dataset(wrong=range(29))).err
    assert "anew" in labelfix("check", *dataset(wrong=range(30), spread=0.6)).err


def test_good_new_rows_pass_in_a_dataset_of_hard_classes(tmp_path):
    table, features = write_blobs(tmp_path / "hard", rows=1800, noise=0, spread=3)
    old = write_rows(
        "old.csv", [("path", "label"), *((r["path"], r["label"]) for r in read_rows(table)[:1200])]
    )
    np.save("old.npy", np.load(features)[:1200])
    first = ["--features", "old.npy", "--write-baseline", "known.txt"]
    assert labelfix("check", old, *first, "--json").json["estimated_error_rate"] > 0.04
    result = labelfix("check", table, "--features", features, "--baseline", "known.txt", "--json")
    assert (result.code, result.json["gate"]["new_rows"]) == (0, 600)
