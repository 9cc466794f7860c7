"""What only report.html does: keeping decisions in the browser, and exporting them."""

import json
import shlex

from labelfix.report.page import write_page
from labelfix.runs.matching import run_decisions
from labelfix.runs.run import read_run
from tests.making import labelfix, write_blobs
from tests.report.handmade import pets, row, write_run
from tests.review.browsing import card, expect, export, load, press, shows


def test_an_older_export_never_overrides_a_changed_decision(report, tmp_path):
    page = report([row(f"{n}.png", "cat", "dog", 0.99 - n / 1000) for n in range(4)])
    press(page, "a")
    labelfix("report", tmp_path / "run", "--skip", 2, "--html", tmp_path / "run/rest.html")
    first = page.url
    load(page, (tmp_path / "run/rest.html").as_uri())
    shows(page, "2.png", "3.png")
    press(page, "d")
    export(page, tmp_path, "second.csv")
    load(page, first)
    card(page, "0.png").get_by_text("Keep").click()
    export(page, tmp_path, "first.csv")
    files = [tmp_path / "first.csv", tmp_path / "second.csv"]
    for order in (files, files[::-1]):
        decisions = run_decisions(read_run(tmp_path / "run"), order)
        assert (decisions.labels, decisions.dropped) == ({0: "cat"}, {2})


def test_unexported_decisions_outlive_the_run_and_stay_out_of_another(report, tmp_path):
    page = report(pets())
    press(page, "a", "d")
    page = report([row("new.png", "fox", "cat", 0.8), *pets()[1:]])
    expect(page.locator("#tally")).to_contain_text("1 of 5 decided, and 1 more")
    made = [("a.png", "", "drop"), ("b.png", "dog", "label")]
    assert export(page, tmp_path) == made
    write_page(write_run(tmp_path / "other", pets()), tmp_path / "run/report.html")
    load(page)
    expect(page.locator("#tally")).to_have_text("0 of 5 decided")
    page.click("text=Use them here")
    assert export(page, tmp_path) == made


def test_decisions_that_a_browser_holds_in_format_1_are_taken_over(report, tmp_path):
    page = report(pets())
    old = json.dumps({"1": ["b.png", "dog", "label", ""]})
    page.evaluate("old => localStorage.setItem(`labelfix:1:${content.keys.format1}`, old)", old)
    load(page)
    assert export(page, tmp_path) == [("b.png", "dog", "label")]


def test_storage_is_left_alone_until_the_browser_has_answered_the_page(report, tab):
    tab.add_init_script("""if (location.protocol === "file:") {
        const read = Storage.prototype.getItem;
        const ask = navigator.locks.query.bind(navigator.locks);
        navigator.locks.query = () => ask().finally(() => (window.answered = true));
        Storage.prototype.getItem = function (key) {
            (window.reads ??= []).push(Boolean(window.answered));
            return read.call(this, key);
        };
    }""")
    assert set(report(pets()).evaluate("window.reads")) == {True}


def test_a_browser_that_stores_nothing_says_so_and_still_exports(report, tmp_path):
    page = report(pets())
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    press(page, "a", "a")
    expect(page.locator("#unsaved")).to_be_visible()
    assert len(export(page, tmp_path)) == 2


def test_the_printed_command_learns_from_the_export(report, tmp_path, monkeypatch):
    table, features = write_blobs(tmp_path / "data")
    labelfix("clean", table, "--features", features, "--out", tmp_path / "run")
    page = report()
    page.click("#accept-all")
    page.click("#confirm .primary")
    expect(page.locator("#accept-all")).to_have_text("Accept all 0")
    first = export(page, tmp_path)
    assert len(first) >= 28
    printed = shlex.split(page.locator("aside .command").last.text_content())
    monkeypatch.chdir(tmp_path)
    assert labelfix(*printed[1:]).code == 0
    assert sum(map(bool, read_run(tmp_path / "run").rows["decision"])) == len(first)
    page = report()
    assert not set(page.locator(".card .path").all_text_contents()) & {d[0] for d in first}
    assert export(page, tmp_path) == first


def test_a_training_run_shows_its_curves_and_how_far_to_trust_it(report, tmp_path):
    log = [{"epoch": 1, "loss": 2.0}, {"epoch": 2, "loss": 1.0, "test_accuracy": 0.5}]
    (tmp_path / "run").mkdir()
    (tmp_path / "run/epochs.jsonl").write_text("\n".join(map(json.dumps, log)))
    poor = {"score": 0.2, "grade": "poor", "inseparable": []}
    page = report([r | {"alpha": "1.0"} for r in pets()], test_accuracy=0.5, separation=poor)
    assert page.get_attribute("[aria-label=Loss] polyline", "points").split() == [
        "0.0,0.0",
        "300.0,110.0",
    ]
    assert page.locator(".chart").count() == 3
    assert "50.00%" in page.inner_text(".training table")
    assert "--backbone" in page.inner_text("#advice")
