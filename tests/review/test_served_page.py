"""What only the served page does."""

import errno

from labelfix import Review
from tests.making import labelfix, write_blobs
from tests.report.handmade import draw, pets, row, write_run
from tests.review.browsing import card, expect, press, settled, shows, start_server


def test_a_kill_loses_nothing_that_was_shown_as_made_and_is_shown_at_once(tab, tmp_path):
    process, url = start_server(write_run(tmp_path / "run", pets()).folder)
    try:
        tab.goto(url)
        expect(tab.locator(".card")).to_have_count(8)
        press(tab, "a", "d")
        expect(card(tab, "a.png")).to_have_attribute("data-outcome", "drop")
    finally:
        process.kill()
        process.wait()
    expect(tab.locator("#unsaved")).to_contain_text("The server has stopped")
    press(tab, "k")
    settled(tab)
    expect(card(tab, "c.png")).to_have_attribute("data-outcome", "")
    assert Review(tmp_path / "run").decisions == {1: "dog", 0: None}


def test_a_full_disk_is_shown_and_the_card_stays_undecided(served, monkeypatch):
    page = served(pets())

    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    press(page, "a")
    expect(page.locator("#unsaved")).to_contain_text("No space left")
    page.wait_for_timeout(700)  # past the next poll
    expect(page.locator(".current")).to_have_attribute("data-outcome", "")
    expect(page.locator(".current .path")).to_have_text("b.png")


def test_two_tabs_agree(served):
    one = served(pets())
    other = one.context.new_page()
    other.goto(one.url)
    card(other, "c.png").get_by_text("Drop").click()
    expect(card(one, "c.png")).to_have_attribute("data-outcome", "drop")
    card(one, "c.png").get_by_text("Keep").click()
    expect(card(other, "c.png")).to_have_attribute("data-outcome", "keep")


def test_answers_reorder_what_is_below_the_screen_and_nothing_on_it(served):
    rows = [row(f"cat-{n}.png", "cat", "dog", 0.7 - n / 1e4) for n in range(200)]
    page = served(rows + [row(f"fox-{n}.png", "fox", "owl", 0.6) for n in range(50)])
    seen = page.evaluate(
        "[...document.querySelectorAll('.card')].filter((c) => c.offsetTop < innerHeight).length"
    )
    press(page, *"kkkk")
    expect(page.locator(".card .path").nth(seen + 12)).to_contain_text("fox")
    paths = page.locator(".card .path").all_text_contents()
    assert paths[:seen] == [f"cat-{n}.png" for n in range(seen)]
    expect(page.locator("#tally")).to_contain_text("0 of the last 4 were wrong")


def test_any_class_is_browsed_and_any_row_decided_and_opened_in_full(served, tmp_path):
    page = served(draw(pets(), tmp_path / "data", side=300))
    page.click("[data-view=browse]")
    page.select_option("#given", "cat")
    shows(page, "b.png", "a.png", "h.png")
    page.select_option("#order", "typical")
    shows(page, "h.png", "a.png", "b.png")
    page.click(".card .picture")
    page.wait_for_function("() => document.querySelector('#detail img').naturalWidth === 300")
    press(page, "d")
    settled(page)
    assert Review(tmp_path / "run").decisions == {7: None}


def test_an_audit_shows_nothing_of_a_row_but_its_picture(served, tmp_path):
    page = served(draw(pets(), tmp_path / "data"))
    page.click("[data-view=audit]")
    page.fill("#audit-count", "3")
    page.click("text=Draw a sample")
    expect(page.locator("#audit-place")).to_have_text("1 of 3")
    assert ".png" not in page.inner_html("#audit")
    drawn = [pets()[number]["path"] for number in Review(tmp_path / "run").unanswered()]
    page.click("[data-view=browse]")
    expect(page.locator(".card")).to_have_count(5)
    assert not set(drawn) & set(page.locator(".card .path").all_text_contents())
    page.click("[data-view=audit]")
    for place, key in enumerate("12d", 1):
        expect(page.locator("#audit-place")).to_have_text(f"{place} of 3")
        press(page, key)
    expect(page.locator("#audited")).to_contain_text("from 3 answers")
    assert list(Review(tmp_path / "run").decisions.values()) == ["cat", "dog", None]


def test_classes_are_merged_from_the_page(served, tmp_path):
    page = served(pets(), class_advice={"merge": [["dog", "fox"]], "split": []})
    page.click("[data-view=classes]")
    page.click("text=Merge fox into dog")
    page.click("#confirm .primary")
    expect(page.locator("#class-advice")).to_contain_text("dog (was fox)")
    assert Review(tmp_path / "run").ledger.renames == {"fox": "dog"}


def test_the_page_follows_a_run_that_is_replaced(served, tmp_path):
    table, features = write_blobs(tmp_path / "data")
    clean = ["clean", table, "--features", features, "--out", tmp_path / "run"]
    labelfix(*clean)
    page = served()
    press(page, "k")
    settled(page)
    write_blobs(tmp_path / "data", rows=330)
    labelfix(*clean)
    expect(page.locator(".scope")).to_contain_text("330 rows")
    expect(page.locator("#tally")).to_contain_text("1 decided")
