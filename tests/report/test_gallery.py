import base64
import io
import json

from PIL import Image

from labelfix.report import gallery
from labelfix.report.page import write_page
from tests.report.handmade import draw, pets, row, write_run


def pictures(run):
    return json.loads(gallery.build_gallery(run, [0, 1]).json)["pictures"]


def test_pictures_are_shrunk_and_cached_by_content(tmp_path, monkeypatch):
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str(tmp_path / "cache"))
    run = write_run(tmp_path / "run", draw(pets(), tmp_path / "data", side=300))
    first = pictures(run)
    sides = {r: Image.open(io.BytesIO(base64.b64decode(p))).width for r, p in first.items()}
    large, small = gallery.FULL_SIDE, gallery.SIMILAR_SIDE
    assert sides == {"0": large, "1": large, "6": small, "7": small}
    (tmp_path / "data").rename(tmp_path / "gone")
    assert pictures(run) == first


def test_a_file_that_changed_since_the_run_is_not_shown_in_its_place(tmp_path, monkeypatch):
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str(tmp_path / "cache"))
    run = write_run(tmp_path / "run", draw(pets(), tmp_path / "data"))
    Image.new("RGB", (8, 8)).save(tmp_path / "data" / "a.png")
    assert set(pictures(run)) == {"1", "6", "7"}


def test_the_page_keeps_to_its_size_and_says_how_to_get_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_BYTES", 40_000)
    monkeypatch.setattr(gallery, "LEAST_BYTES", 0)
    rows = [row(f"{n}.png", "cat", "dog", 0.99 - n / 1000) for n in range(40)]
    run = write_run(tmp_path / "run", draw(rows, tmp_path / "data", side=48))
    built = gallery.build_gallery(run, list(range(40)))
    assert 35_000 < len(built.json) <= 40_000
    assert json.loads(built.json)["suspects"] == list(range(built.shown))
    write_page(run, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert f"holds {built.shown} of 40 suspects" in page
    assert f"--skip {built.shown} --html" in page


def test_pages_hold_each_suspect_once_and_the_first_has_room_for_a_leak(tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_SUSPECTS", 20)
    rows = [row(f"{n}.png", "cat", "dog", 0.99 - n / 1000) for n in range(50)]
    run = write_run(tmp_path, [*rows, row("leak.png", "cat", flags="leak")])
    built = [gallery.build_gallery(run, list(range(51)), skip) for skip in (0, 20, 40)]
    pages = [json.loads(page.json)["suspects"] for page in built]
    assert pages == [[*range(19), 50], list(range(19, 39)), list(range(39, 50))]
