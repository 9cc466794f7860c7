"""What report.html and the served page must both do."""

from labelfix.data.cells import read_columns
from tests.making import labelfix, read_rows, write_blobs, write_rows
from tests.report.handmade import draw, pets, row
from tests.review.browsing import card, expect, export, load, press, settled, shows


def suspects():
    return pets()[:4]


def test_one_key_makes_each_decision_and_they_survive_a_reload(visit, tmp_path):
    rows = draw([*suspects(), row("e.png", "fox", "cat", 0.55)], tmp_path / "data")
    page = visit(rows)
    shows(page, "b.png", "a.png", "c.png", "d.png", "e.png")
    press(page, "a", "k", "c", "f", "o", "Enter", "c", *"wolf", "Enter", "d")
    settled(page)
    load(page)
    assert export(page, tmp_path) == [
        ("a.png", "cat", "label"),
        ("b.png", "dog", "label"),
        ("c.png", "fox", "label"),
        ("d.png", "wolf", "label"),
        ("e.png", "", "drop"),
    ]
    assert set(read_columns(tmp_path / "decisions.csv")["sha256"]) == {r["sha256"] for r in rows}


def test_the_matrix_and_the_menus_filter_and_count_only_what_is_undecided(visit):
    page = visit(pets())
    cell = page.locator("#matrix [data-given=cat][data-suggested=dog]")
    expect(cell).to_have_text("2")
    cell.click()
    shows(page, "b.png", "a.png")
    press(page, "k")
    expect(cell).to_have_text("1")
    page.click("#reset")
    page.select_option("#verdict", "review")
    shows(page, "c.png", "d.png")
    page.select_option("#suggested", "fox")
    shows(page, "d.png")
    page.click(".chips [data-flag=duplicate]")
    shows(page, "e.png")
    press(page, "d")
    expect(page.locator(".chips [data-flag=duplicate] b")).to_have_text("0")


def test_accept_all_asks_spares_test_rows_and_outliers_and_is_undone_after_a_reload(
    visit, tmp_path
):
    spared = [row("t.png", "cat", "dog", 0.8, split="test")]
    spared += [row("o.png", "cat", "dog", 0.8, flags="outlier")]
    page = visit([*pets(), *spared])
    expect(page.locator("#accept-all")).to_have_text("Accept all 4")
    press(page, "k")
    expect(page.locator("#accept-all")).to_have_text("Accept all 3")
    page.click("#accept-all")
    page.click("#confirm >> text=Cancel")
    assert len(export(page, tmp_path)) == 1
    page.click("#accept-all")
    page.click("#confirm .primary")
    expect(page.locator("#accept-all")).to_have_text("Accept all 0")
    assert [path for path, *_ in export(page, tmp_path)] == ["a.png", "b.png", "c.png", "d.png"]
    load(page)
    press(page, "z")
    expect(page.locator("#accept-all")).to_have_text("Accept all 3")


def test_an_opened_suspect_shows_similar_and_typical_images(visit, tmp_path):
    page = visit(draw(pets(), tmp_path / "data"))
    page.click(".card .picture")
    expect(page.locator(".similar figcaption")).to_have_text(["dog", "cat"])
    expect(page.locator(".typical h2")).to_have_text(["Typical of cat", "Typical of dog"])
    page.wait_for_function(
        "() => [...document.querySelectorAll('#detail img')].map((i) => i.naturalWidth) + ''"
        " === '24,24,24,24,24'"
    )


def test_a_word_typed_in_a_filter_decides_nothing(visit, tmp_path):
    page = visit([row(f"{n}.png", "cardboard", "dog", 0.9) for n in range(6)] + suspects())
    page.focus("#given")
    page.keyboard.type("cardboard", delay=20)
    expect(page.locator(".card")).to_have_count(6)
    press(page, "Escape", "k")
    assert export(page, tmp_path) == [("0.png", "cardboard", "label")]


def test_a_double_click_is_one_decision(visit, tmp_path):
    page = visit(suspects())
    card(page, "c.png").get_by_text("Drop").dblclick()
    page.click(".card .picture")
    page.dblclick("#detail [data-do=drop]")
    assert export(page, tmp_path) == [("b.png", "", "drop"), ("c.png", "", "drop")]


def test_a_key_too_many_changes_no_decision(visit, tmp_path):
    page = visit(suspects()[:2])
    press(page, "k", "k", "d", "a")
    assert export(page, tmp_path) == [("a.png", "cat", "label"), ("b.png", "cat", "label")]


def test_keys_work_on_a_layout_without_latin_letters(visit, tmp_path):
    page = visit(suspects())
    page.dispatch_event("body", "keydown", {"key": "л", "code": "KeyK"})
    page.dispatch_event("body", "keydown", {"key": "a", "code": "KeyQ"})  # AZERTY
    assert export(page, tmp_path) == [("a.png", "dog", "label"), ("b.png", "cat", "label")]


def test_a_key_first_shows_a_card_that_is_off_screen(visit, tab, tmp_path):
    tab.set_viewport_size({"width": 420, "height": 500})
    page = visit(suspects())
    press(page, "d")
    expect(card(page, "b.png")).to_be_in_viewport()
    press(page, "k")
    assert export(page, tmp_path) == [("b.png", "cat", "label")]
    assert page.evaluate("document.documentElement.scrollWidth") <= 420


def test_many_are_selected_and_decided_in_one_step(visit, tmp_path):
    page = visit(suspects())
    card(page, "a.png").locator("input").click()
    card(page, "d.png").locator(".path").click(modifiers=["Shift"])
    press(page, "c", *"fox", "Enter")
    assert export(page, tmp_path) == [(f"{name}.png", "fox", "label") for name in "acd"]
    press(page, "z")
    expect(page.locator('.card:not([data-outcome=""])')).to_have_count(0)


def test_copies_stand_side_by_side_and_the_last_goes_only_after_a_warning(visit, tmp_path):
    long = "a-very-long-name-that-cannot-fit-on-a-card.png"
    rows = [row(long, "fox", split="test", flags="leak"), *suspects()]
    rows += [row("copy.png", "fox", split="train", flags="duplicate;leak", duplicate_of=long)]
    page = visit(draw(rows, tmp_path / "data"))
    page.click("[data-view=copies]")
    shows(page, long, "copy.png")
    facts = ["test · 24 × 24, 2 kB", "train · 24 × 24, 2 kB"]
    expect(page.locator(".card .facts")).to_have_text(facts)
    press(page, "d", "d")
    expect(page.locator("#confirm")).to_contain_text("last image")
    press(page, "Escape")
    assert export(page, tmp_path) == [(long, "", "drop")]


def test_a_decision_of_an_earlier_round_can_be_seen_changed_and_taken_back(visit, tmp_path):
    rows = [*suspects(), row("i.png", "cat", "fox", 0.99, decision="label")]
    rows.append(row("j.png", "cat", verdict="unchecked", decision="drop"))
    lost = {"path": "lost.png", "label": "cat", "action": "label", "sha256": "ab"}
    page = visit(rows, unmatched_decisions=[lost])
    shows(page, "b.png", "a.png", "c.png", "d.png")
    page.click("[data-view=decided]")
    card(page, "i.png").get_by_text("Keep").click()
    card(page, "j.png").get_by_text("Drop").click()
    assert export(page, tmp_path) == [
        ("i.png", "cat", "label"),
        ("j.png", "", "clear"),
        ("lost.png", "cat", "label"),
    ]


def test_names_stay_text_in_the_page_and_in_the_export(visit, tmp_path):
    names = ["</script><b id=x>", '=1+1,"a"', "'@b", "-1", "caf\udce9\\udc80", "{{ 1 }}"]
    rows = [row(f"{name}.png", "cat", name, 0.99) for name in [*names, "__proto__"]]
    page = visit(rows, notes=[names[0]])
    assert page.inner_text("#notes li") == names[0]
    expect(page.locator(".card .suggested").first).to_have_text(names[0])
    assert page.locator("#x").count() == 0
    press(page, *"a" * 7)
    made = sorted((entry["path"], entry["suggested_label"], "label") for entry in rows)
    assert export(page, tmp_path) == made
    labels = [entry["label"] for entry in read_rows(tmp_path / "decisions.csv")]
    assert labels[1:4] == ['\'=1+1,"a"', "''@b", "-1"]


def test_a_long_grid_fills_as_it_is_scrolled(visit):
    page = visit([row(f"{n}.png", "cat", "dog", 0.99 - n / 1000) for n in range(150)])
    page.wait_for_function(
        "() => (scrollTo(0, 1e6), document.querySelectorAll('.card').length === 150)"
    )
    shows(page, *(f"{n}.png" for n in range(150)))


def test_a_failed_gate_says_so_and_accept_corrects_the_row(visit, tmp_path):
    rows = [*suspects(), row("new.png", "cat", error=0.3, gate="doubted", alternative_label="fox")]
    rows = [{"gate": "", "alternative_label": ""} | entry for entry in rows]
    failed = {"name": "error rate", "status": "failed", "message": "Too many."}
    gate = {"status": "failed", "checks": [failed | {"findings": [{"path": "new.png"}]}]}
    page = visit(rows, gate=gate)
    expect(page.locator("#gate")).to_contain_text("The gate failed")
    expect(page.locator(".card .badge").first).to_have_text("fails the gate")
    press(page, "a")
    assert export(page, tmp_path) == [("new.png", "fox", "label")]


def test_of_a_path_listed_twice_one_row_can_be_dropped(visit, tmp_path):
    table, features = write_blobs(tmp_path / "data", noise=0)
    rows = [[entry["path"], entry["label"]] for entry in read_rows(table)]
    write_rows(table, [["path", "label"], *rows[:3], rows[0], *rows[4:]])
    labelfix("clean", table, "--features", features, "--out", tmp_path / "run")
    page = visit()
    page.click("[data-view=copies]")
    shows(page, "0.png", "0.png")
    press(page, "k", "d")
    export(page, tmp_path)
    for _ in range(2):
        options = ["--decisions", tmp_path / "decisions.csv", "--in-place"]
        assert labelfix("apply", tmp_path / "run", *options).code == 0
        assert [entry["path"] for entry in read_rows(table)].count("0.png") == 1
