"""The review page, used in headless Chromium as a person would use it."""

import json
import shlex
import shutil
from dataclasses import astuple

import pytest

from labelfix.data.cells import read_columns
from labelfix.rendering.page import write_page
from labelfix.runs.decisions import read_decisions
from tests.making import labelfix, read_rows, write_blobs
from tests.rendering.handmade import draw, pets, row, write_run

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")


@pytest.fixture(scope="module")
def tab():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_context(offline=True).new_page()
        browser.close()


@pytest.fixture
def visit(tab, tmp_path):
    """Open a run's page. A script error or a request for anything else fails the test."""
    faults = []

    def on_error(error):
        faults.append(error)

    def on_request(request):
        if not request.is_navigation_request() and not request.url.startswith(("data:", "blob:")):
            faults.append(request.url)

    def visit(rows=None, **summary):
        if rows is not None:
            write_page(write_run(tmp_path / "run", rows, **summary), tmp_path / "run/report.html")
        tab.goto((tmp_path / "run/report.html").as_uri())
        return tab

    tab.on("pageerror", on_error)
    tab.on("request", on_request)
    yield visit
    tab.remove_listener("pageerror", on_error)
    tab.remove_listener("request", on_request)
    assert not faults


def paths(page):
    return page.locator(".card .path").all_text_contents()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def export(page, folder):
    with page.expect_download() as download:
        page.click("#export")
    download.value.save_as(folder / "decisions.csv")
    return [astuple(decision)[:3] for decision in read_decisions(folder / "decisions.csv")]


def test_one_key_makes_each_decision_and_they_survive_a_reload(visit, tmp_path):
    rows = draw(pets(), tmp_path / "data")
    page = visit(rows)
    assert paths(page) == ["b.png", "a.png", "c.png", "d.png", "e.png"]
    press(page, "a", "k", "c", "f", "o", "Enter", "c", *"wolf", "Enter", "d")
    page.reload()
    assert page.inner_text("#tally") == "5 of 5 decided"
    assert export(page, tmp_path) == [
        ("a.png", "cat", "label"),
        ("b.png", "dog", "label"),
        ("c.png", "fox", "label"),
        ("d.png", "wolf", "label"),
        ("e.png", "", "drop"),
    ]
    assert read_columns(tmp_path / "decisions.csv")["sha256"] == [r["sha256"] for r in rows[:5]]


def test_the_matrix_and_the_menus_filter(visit):
    page = visit(pets())
    page.click("#matrix [data-given=cat][data-suggested=dog]")
    assert paths(page) == ["b.png", "a.png"]
    page.click("#reset")
    page.select_option("#verdict", "review")
    assert paths(page) == ["c.png", "d.png"]
    page.select_option("#suggested", "fox")
    assert paths(page) == ["d.png"]
    page.click(".chips [data-flag=duplicate]")
    assert paths(page) == ["e.png"]


def test_accept_all_takes_only_what_is_shown_and_undecided_and_can_be_undone(visit, tmp_path):
    page = visit(pets())
    assert page.inner_text("#accept-all") == "Accept all 4"  # the fifth is only a duplicate
    page.select_option("#given", "dog")
    press(page, "k")
    page.click("#accept-all")
    assert export(page, tmp_path) == [("c.png", "dog", "label"), ("d.png", "fox", "label")]
    press(page, "z")
    assert export(page, tmp_path) == [("c.png", "dog", "label")]


def test_an_opened_suspect_shows_its_similar_images_and_copies(visit, tmp_path):
    page = visit(draw(pets(), tmp_path / "data"))
    page.click(".card .picture")
    assert page.locator(".similar figcaption").all_text_contents() == ["dog", "cat"]
    page.wait_for_function("() => document.querySelector('.similar img').naturalWidth === 24")
    page.click("#detail [data-do=accept]")
    press(page, "ArrowRight", "ArrowRight", "ArrowRight")
    assert page.locator(".copies .path").all_text_contents() == ["f.png"]
    assert page.inner_text("#tally") == "1 of 5 decided"


def test_earlier_decisions_are_exported_and_not_asked_about_again(visit, tmp_path):
    rows = [*pets(), row("i.png", "cat", "fox", 0.99, decision="label")]
    rows.append(row("j.png", "cat", verdict="unchecked", decision="drop"))
    lost = {"path": "lost.png", "label": "cat", "action": "label", "sha256": "ab"}
    page = visit(rows, unmatched_decisions=[lost])
    assert len(paths(page)) == 5
    press(page, "a")
    assert export(page, tmp_path) == [
        ("lost.png", "cat", "label"),
        ("i.png", "fox", "label"),
        ("j.png", "", "drop"),
        ("b.png", "dog", "label"),
    ]


def test_names_stay_text_in_the_page_and_in_the_export(visit, tmp_path):
    names = [
        "</script><img src=x>",
        '=1+1,"a"',
        "'@b",
        "-1",
        "caf\udce9\\udc80",
        "{{ 1 }}",
        "__proto__",
    ]
    rows = [row(f"{name}.png", "cat", name, 0.99) for name in names]
    page = visit(rows, notes=[names[0]])
    assert page.locator("img").count() == 0
    assert page.inner_text("#notes li") == names[0]
    assert page.locator(".card .suggested").first.text_content() == names[0]
    page.click("#accept-all")
    assert export(page, tmp_path) == [(f"{name}.png", name, "label") for name in names]
    labels = [entry["label"] for entry in read_rows(tmp_path / "decisions.csv")]
    assert labels[1:4] == ['\'=1+1,"a"', "''@b", "-1"]


def test_a_long_grid_fills_as_it_is_scrolled_and_later_pages_go_on_from_it(visit, tmp_path):
    page = visit([row(f"{n}.png", "cat", "dog", 0.99 - n / 1000) for n in range(100)])
    page.locator("#end").scroll_into_view_if_needed()
    playwright.expect(page.locator(".card")).to_have_count(100)
    labelfix("report", tmp_path / "run", "--skip", 98, "--html", tmp_path / "rest.html")
    page.goto((tmp_path / "rest.html").as_uri())
    assert paths(page) == ["98.png", "99.png"]


def test_a_browser_that_stores_nothing_says_so_and_still_exports(visit, tmp_path):
    page = visit(pets())
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    press(page, "a", "a")
    assert page.is_visible("#unsaved")
    assert len(export(page, tmp_path)) == 2
    page.once("dialog", lambda dialog: dialog.accept())
    page.reload()


def test_a_training_run_shows_its_curves_and_how_far_to_trust_it(visit, tmp_path):
    log = [{"epoch": 1, "loss": 2.0}, {"epoch": 2, "loss": 1.0, "test_accuracy": 0.5}]
    (tmp_path / "run").mkdir()
    (tmp_path / "run/epochs.jsonl").write_text("\n".join(map(json.dumps, log)))
    poor = {"score": 0.2, "grade": "poor", "inseparable": []}
    page = visit([r | {"alpha": "1.0"} for r in pets()], test_accuracy=0.5, separation=poor)
    assert page.get_attribute("[aria-label=Loss] polyline", "points").split() == [
        "0.0,0.0",
        "300.0,110.0",
    ]
    assert page.locator(".chart").count() == 3
    assert "50.00%" in page.inner_text(".training table")
    assert "labelfix train-dulc" in page.inner_text("#advice")


def test_a_real_run_learns_from_the_export_and_has_nothing_left_to_ask(
    visit, tmp_path, monkeypatch
):
    table, features = write_blobs(tmp_path / "data")
    labelfix("clean", table, "--features", features, "--out", tmp_path / "run")
    page = visit()
    page.click("#accept-all")
    first = export(page, tmp_path)
    assert len(first) >= 28
    printed = shlex.split(page.locator("aside .command").last.text_content())
    monkeypatch.chdir(tmp_path)
    assert labelfix(*printed[1:], "--out", "run").code == 0
    page = visit()
    assert not set(paths(page)) & {path for path, _, _ in first}
    assert export(page, tmp_path) == first
