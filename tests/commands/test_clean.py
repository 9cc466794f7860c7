import json
import shutil
from unittest import mock

import numpy as np
import pytest
import yaml
from PIL import Image

import labelfix as api
from labelfix.report import thumbnails
from labelfix.runs.run import COLUMNS
from tests.making import labelfix, read_rows, tiny_backbone, write_blobs, write_colours, write_rows


@pytest.fixture
def blobs(tmp_path):
    table, features = write_blobs(tmp_path / "data")
    return [table, "--features", features]


@pytest.fixture
def colours(tmp_path, monkeypatch):
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str(tmp_path / "cache"))
    return [write_colours(tmp_path / "photos"), *tiny_backbone(tmp_path)]


def test_flipped_labels_are_corrected_and_the_rest_kept(tmp_path, blobs):
    result = labelfix("clean", *blobs, "--out", tmp_path / "run", "--json")
    rows, truth = read_rows(tmp_path / "run/labels.csv"), read_rows(blobs[0])
    assert result.json == json.loads((tmp_path / "run/summary.json").read_text())
    assert tuple(rows[0]) == (*COLUMNS, "alternative_label")
    assert [row["path"] for row in rows] == [row["path"] for row in truth]
    assert [row["label"] for row in rows] == [row["true_label"] for row in truth]
    assert result.json["verdicts"] == {"keep": 270, "relabel": 30, "review": 0, "unchecked": 0}
    low, high = result.json["estimated_error_interval"]
    assert 0.05 < low < 0.1 < high < 0.15
    assert result.json["files"] == sorted(file.name for file in (tmp_path / "run").iterdir())


def test_images_in_the_wrong_folder_are_found(tmp_path, colours):
    assert labelfix("clean", *colours, "--out", tmp_path / "run").code == 0
    for row in read_rows(tmp_path / "run/labels.csv"):
        assert row["path"].split("/")[1].startswith(row["label"])


def test_the_answer_is_the_same_from_a_cold_a_warm_and_a_half_warm_cache(
    tmp_path, colours, monkeypatch
):
    def answer():
        assert labelfix("clean", *colours, "--out", tmp_path / "run").code == 0
        return (tmp_path / "run/labels.csv").read_bytes()

    cold, warm = answer(), answer()
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str(tmp_path / "other"))
    labelfix("extract-features", colours[0] / "red", *colours[1:], "--out", tmp_path / "red.npy")
    assert cold == warm == answer()


def test_an_unreadable_image_is_unchecked_and_the_run_goes_on(tmp_path, colours):
    (colours[0] / "red/page.jpg").write_text("<html>Not found</html>")
    labelfix("clean", *colours, "--out", tmp_path / "run")
    (row,) = [row for row in read_rows(tmp_path / "run/labels.csv") if "page" in row["path"]]
    assert (row["verdict"], row["flags"], row["label"]) == ("unchecked", "unreadable", "red")
    assert row["error_probability"] == row["suggested_label"] == ""
    assert row["reason"]


def test_copies_conflicts_and_leaks_are_flagged(tmp_path, colours):
    root = tmp_path / "split"
    shutil.copytree(colours[0], root / "train")
    (root / "test/red").mkdir(parents=True)
    shutil.copy(root / "train/red/red-9.png", root / "test/red/leaked.png")
    Image.open(root / "train/red/red-8.png").save(root / "train/blue/big.bmp")
    labelfix("clean", root, *colours[1:], "--out", tmp_path / "run")
    rows = {row["path"]: row for row in read_rows(tmp_path / "run/labels.csv")}
    flags = {path: set(row["flags"].split(";")) - {"", "outlier"} for path, row in rows.items()}
    assert {path: found for path, found in flags.items() if found} == {
        "test/red/leaked.png": {"leak"},
        "train/red/red-9.png": {"leak", "duplicate"},
        "train/blue/big.bmp": {"conflict"},
        "train/red/red-8.png": {"conflict", "duplicate"},
    }
    assert rows["train/red/red-8.png"]["duplicate_of"] == "train/blue/big.bmp"

    with mock.patch("labelfix.issues.duplicates.find_copies", side_effect=AssertionError):
        labelfix("clean", root, *colours[1:], "--out", tmp_path / "again")
    assert read_rows(tmp_path / "again/labels.csv") == list(rows.values())
    shutil.copy(root / "train/red/red-7.png", root / "test/red/leaked.png")
    labelfix("clean", root, *colours[1:], "--out", tmp_path / "run")
    leaks = {r["path"] for r in read_rows(tmp_path / "run/labels.csv") if "leak" in r["flags"]}
    assert leaks == {"test/red/leaked.png", "train/red/red-7.png"}


def test_held_out_rows_are_judged_but_never_changed(tmp_path, blobs):
    rows = [
        (r["path"], r["label"], "test" if i % 3 == i % 2 else "train")
        for i, r in enumerate(read_rows(blobs[0]))
    ]
    table = write_rows(tmp_path / "split.csv", [("path", "label", "split"), *rows])
    labelfix("clean", table, *blobs[1:], "--out", tmp_path / "run")
    for row, truth in zip(read_rows(tmp_path / "run/labels.csv"), read_rows(blobs[0]), strict=True):
        wrong = truth["label"] != truth["true_label"]
        flagged = "review" if row["split"] == "test" else "relabel"
        assert row["verdict"] == (flagged if wrong else "keep")


def test_decisions_are_the_truth_and_are_not_asked_about_again(tmp_path, blobs):
    truth = read_rows(blobs[0])
    wrong = next(row for row in truth if row["label"] != row["true_label"])
    first, second = [row for row in truth if row["label"] == row["true_label"]][:2]
    decisions = write_rows(
        tmp_path / "decisions.csv",
        [
            ("path", "label", "action"),
            (wrong["path"], wrong["label"], "label"),
            (first["path"], "new", "label"),
            (second["path"], "", "drop"),
            ("gone.png", "c0", "label"),
        ],
    )
    run = api.clean(blobs[0], features=blobs[2], decisions=[decisions], out=tmp_path / "run")
    rows = {row["path"]: row for row in read_rows(run.folder / "labels.csv")}
    found = [(rows[r["path"]]["verdict"], rows[r["path"]]["label"]) for r in (wrong, first, second)]
    assert found == [("keep", wrong["label"]), ("relabel", "new"), ("unchecked", second["label"])]
    assert [decision["path"] for decision in run.summary["unmatched_decisions"]] == ["gone.png"]


def test_a_row_without_a_label_gets_a_suggestion(tmp_path, blobs):
    truth = read_rows(blobs[0])
    rows = [(row["path"], row["label"] if number else "") for number, row in enumerate(truth)]
    table = write_rows(tmp_path / "gap.csv", [("path", "label"), *rows])
    labelfix("clean", table, *blobs[1:], "--out", tmp_path / "run")
    row = read_rows(tmp_path / "run/labels.csv")[0]
    assert (row["verdict"], row["label"], row["suggested_label"]) == ("unchecked", "", "c0")


def test_saved_settings_replay_the_run_from_any_directory(tmp_path, blobs, monkeypatch):
    monkeypatch.chdir(tmp_path / "data")
    labelfix("clean", "labels.csv", "--features", "features.npy", "--seed", 3, "--out", "../one")
    monkeypatch.chdir(tmp_path)
    assert yaml.safe_load((tmp_path / "one/settings.yaml").read_text())["seed"] == 3
    again = labelfix("clean", "--config", "one/settings.yaml", "--json").json["run"]
    assert again.startswith(str(tmp_path / "labelfix-runs"))
    assert read_rows(f"{again}/labels.csv") == read_rows("one/labels.csv")


def test_a_run_as_data_brings_its_given_labels(tmp_path, blobs):
    labelfix("clean", *blobs, "--out", tmp_path / "one")
    labelfix("clean", tmp_path / "one", *blobs[1:], "--out", tmp_path / "two")
    assert read_rows(tmp_path / "two/labels.csv") == read_rows(tmp_path / "one/labels.csv")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x[:-1], "299 rows"),
        (lambda x: np.where(np.arange(300)[:, None] == 40, np.nan, x), "row 41"),
        (lambda x: x[:, 0], "shape (300,)"),
        (lambda x: x.astype(object), "not a whole .npy"),
    ],
)
def test_bad_features_are_refused(tmp_path, blobs, spoil, message):
    np.save(blobs[2], spoil(np.load(blobs[2])))
    result = labelfix("clean", *blobs, "--out", tmp_path / "run", "--json")
    assert result.code == 2
    assert message in result.json["error"]
    assert [file.name for file in tmp_path.iterdir()] == ["data"]


@pytest.mark.parametrize("kind", ["float16", "float64"])
def test_features_may_be_any_float_type(tmp_path, blobs, kind):
    np.save(blobs[2], np.load(blobs[2]).astype(kind))
    summary = labelfix("clean", *blobs, "--out", tmp_path / "run", "--json").json
    assert summary["verdicts"]["relabel"] == 30


def test_a_missing_path_an_empty_folder_and_one_class_are_refused(tmp_path, colours):
    (tmp_path / "empty").mkdir()
    shutil.copytree(colours[0] / "red", tmp_path / "one/red")
    for name in ("missing", "empty", "one"):
        result = labelfix("clean", tmp_path / name, *colours[1:], "--out", tmp_path / "run")
        assert result.code == 2
        assert name in result.err
        assert "Traceback" not in result.err


def test_a_run_as_data_keeps_its_decisions(tmp_path, blobs):
    wrong = next(row for row in read_rows(blobs[0]) if row["label"] != row["true_label"])
    kept = write_rows(tmp_path / "d.csv", [("path", "label"), (wrong["path"], wrong["label"])])
    labelfix("clean", *blobs, "--decisions", kept, "--out", tmp_path / "one")
    kept.unlink()
    labelfix("clean", tmp_path / "one", *blobs[1:], "--out", tmp_path / "two")
    assert read_rows(tmp_path / "two/labels.csv") == read_rows(tmp_path / "one/labels.csv")


def test_a_broken_file_is_unreadable_even_with_features_of_its_own(tmp_path, colours):
    np.save(tmp_path / "f.npy", np.repeat(np.eye(3), 20, axis=0))
    (colours[0] / "red/red-9.png").write_bytes(b"")
    run = api.clean(colours[0], features=tmp_path / "f.npy", out=tmp_path / "run")
    assert run.summary["flags"]["unreadable"] == run.summary["verdicts"]["unchecked"] == 1


def test_outputs_never_replace_the_input_or_a_file_of_the_users_own(tmp_path, blobs):
    run = tmp_path / "run"
    labelfix("clean", *blobs, "--out", run)
    mine = [tmp_path / name for name in ("index.html", "notes.csv", "g.npy.json")]
    for file in mine:
        file.write_text("\nmine")
    for arguments in [
        ("clean", run / "labels.csv", *blobs[1:], "--out", run),
        ("report", run, "--html", mine[0]),
        ("predict", run, *blobs, "--out", mine[1]),
        ("extract-features", blobs[0], "--out", tmp_path / "g.npy"),
    ]:
        result = labelfix(*arguments)
        assert result.code == 2
        assert "another --" in result.err
    assert {file.read_text() for file in mine} == {"\nmine"}


def test_large_files_are_decoded_once_for_features_and_page(tmp_path, colours, monkeypatch):
    monkeypatch.setattr("labelfix.data.pictures.SLOW_BYTES", 1)
    run = tmp_path / "run"
    with mock.patch.object(thumbnails, "open_image", side_effect=AssertionError):
        assert labelfix("clean", *colours, "--out", run).code == 0
    page = (run / "report.html").read_text(encoding="utf-8")
    assert page.count("UklGR") > 6  # how WebP starts, in base64
    for file in (tmp_path / "cache").glob("pictures*"):
        file.unlink()
    assert labelfix("clean", *colours, "--out", run).code == 0
    assert (run / "report.html").read_text(encoding="utf-8") == page


def test_a_few_wrong_decisions_move_little_else(tmp_path):
    table, features = write_blobs(tmp_path, rows=1200, classes=6, spread=1.3)
    before = api.clean(table, features=features, out=tmp_path / "run").rows
    surest = np.argsort(np.array(before["error_probability"], float))[-5:]
    kept = [(before["path"][row], before["given_label"][row]) for row in surest]
    decisions = write_rows(tmp_path / "d.csv", [("path", "label"), *kept])
    after = api.clean(table, features=features, decisions=[decisions], out=tmp_path / "run").rows
    assert before["verdict"].count("relabel") > 80
    assert np.not_equal(before["verdict"], after["verdict"]).sum() <= 5 + 5


def test_a_blank_image_confirms_no_label_unless_its_class_is_blank(tmp_path, colours):
    (colours[0] / "empty").mkdir()
    for shade in range(6):
        Image.new("RGB", (32, 32), (shade * 9,) * 3).save(colours[0] / f"empty/{shade}.png")
    for shade in (190, 195, 200):
        Image.new("RGB", (32, 32), (shade, 45, 45)).save(colours[0] / f"red/flat-{shade}.png")
    labelfix("clean", *colours, "--out", tmp_path / "run")
    rows = read_rows(tmp_path / "run/labels.csv")
    blank = [row for row in rows if row["reason"] == "a blank image"]
    assert [row["path"] for row in blank] == [f"red/flat-{s}.png" for s in (190, 195, 200)]
    assert {(r["verdict"], r["suggested_label"], r["label"]) for r in blank} == {
        ("review", "", "red")
    }
    applied = labelfix("apply", tmp_path / "run", "--min-confidence", 0, "--to", tmp_path / "new")
    assert applied.code == 0
    assert len(list((tmp_path / "new/red").glob("flat-*"))) == 3


def test_the_most_doubtful_rows_are_listed_when_none_is_flagged(tmp_path):
    table, features = write_blobs(tmp_path, noise=0, spread=1)
    result = labelfix("clean", table, "--features", features, "--out", tmp_path / "run")
    rows = read_rows(tmp_path / "run/labels.csv")
    assert {row["verdict"] for row in rows} == {"keep"}
    assert min(float(row["error_probability"]) for row in rows) > 0
    worst = max(rows, key=lambda row: float(row["error_probability"]))
    listed = result.out.partition("Most doubtful rows")[2].splitlines()[3].split()
    assert listed[:3] == [worst["path"], worst["given_label"], worst["alternative_label"]]
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    cards = json.loads(page.partition('application/json">')[2].partition("</")[0])["cards"]
    assert (worst["path"], worst["alternative_label"]) in [
        (c["path"], c["suggested"]) for c in cards.values()
    ]
    assert "cannot be seen" in result.out
    assert "cannot be seen" in page
