import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest

from labelfix.report import wording
from labelfix.report.wording import command
from tests.making import labelfix, write_blobs, write_rows
from tests.report.handmade import pets, row, write_run

TRUTH = {"a": "dog", "b": "fox", "c": "dog", "d": "fox", "e": "fox", "f": "fox", "g": "cat"}


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run", pets()).folder


def commands(output):
    lines = [line.strip() for line in output.splitlines()]
    return [shlex.split(line) for line in lines if line.startswith("labelfix ")]


def test_it_prints_the_estimate_the_classes_and_the_worst_rows_first(run):
    out = labelfix("report", run, "--top", 3).out
    assert "40.5% (25.0% to 62.5%)" in out
    assert ["cat", "3", "2", "0", "0", "10.0%", "0.87"] in map(str.split, out.splitlines())
    assert out.index("b.png") < out.index("a.png") < out.index("c.png")
    assert "d.png" not in out
    assert "a copy of another image" in out


def test_a_run_that_checked_no_row_claims_no_error_rate(tmp_path):
    rows = [row("a.png", "cat", verdict="unchecked"), row("b.png", "dog", verdict="unchecked")]
    write_run(tmp_path / "run", rows, estimated_error_rate=None)
    out = labelfix("report", tmp_path / "run", "--html", tmp_path / "page.html").out
    assert "Estimated wrong labels: unknown (no label could be checked)" in out
    assert 'id="estimate">unknown<' in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_the_truth_scores_the_run_as_worked_out_by_hand(run, tmp_path):
    table = [("path", "label", "true_label"), *((f"{k}.png", "cat", v) for k, v in TRUTH.items())]
    truth = write_rows(tmp_path / "truth.csv", table)
    assert labelfix("report", run, "--truth", truth, "--json").json["truth"] == pytest.approx(
        {
            "rows": 7,
            "rows_without_truth": 1,
            "given_error_rate": 4 / 7,
            "precision": 3 / 4,
            "recall": 3 / 4,
            "f1": 3 / 4,
            "relabel_precision": 1 / 2,
            "wrong_left_automatic": 3 / 7,
            "wrong_left": 3 / 7,
        },
        abs=1e-6,
    )
    assert "75.00%" in labelfix("report", run, "--truth", truth).out


def test_the_truth_is_matched_by_file_before_spelling(run, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "data")
    table = [("path", "label"), ("link/a.png", "dog"), ("a.png", "cat")]
    scores = labelfix("report", run, "--truth", write_rows(tmp_path / "t.csv", table), "--json")
    assert (scores.json["truth"]["rows"], scores.json["truth"]["precision"]) == (1, 1)


@pytest.mark.parametrize(
    ("line", "message"), [(("z.png", "cat"), "none of this run's rows"), (("a.png", "0"), "names")]
)
def test_a_truth_for_other_data_is_refused(run, tmp_path, line, message):
    truth = write_rows(tmp_path / "truth.csv", [("path", "label"), line])
    result = labelfix("report", run, "--truth", truth)
    assert result.code == 2
    assert message in result.err


def test_a_real_run_is_scored_against_its_own_table(tmp_path):
    table, features = write_blobs(tmp_path)
    labelfix("clean", table, "--features", features, "--out", tmp_path / "run")
    truth = labelfix("report", tmp_path / "run", "--truth", table, "--json").json["truth"]
    assert truth["given_error_rate"] == 0.1
    assert truth["wrong_left"] < 0.02


def test_a_poor_run_says_so_and_prints_commands_that_survive_a_shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "-it's $(a) run"
    poor = {"score": 0.2, "grade": "poor", "inseparable": [["cat", "dog"]]}
    write_run(tmp_path / name, pets(), separation=poor)
    out = labelfix("report", tmp_path / name).out
    assert "little was changed" in out
    assert "cat and dog" in out
    assert [words[1:4] for words in commands(out)] == [
        ["review", f"./{name}"],
        ["clean", f"./{name}", "--backbone"],
        ["apply", f"./{name}", "--to"],
    ]


def test_training_is_advised_only_where_the_classes_are_large(tmp_path):
    rows = [row(f"{number}.png", ["cat", "dog", "fox"][number % 3]) for number in range(750)]
    poor = {"score": 0.2, "grade": "poor", "inseparable": []}
    out = labelfix("report", write_run(tmp_path, rows, separation=poor).folder).out
    assert "train-dulc" in [words[1] for words in commands(out)]


def test_notes_skipped_files_and_training_figures_are_shown(tmp_path):
    extra = {"test_accuracy": 0.9123, "partition": {"hard": 77}, "skipped": {"not an image": 3}}
    out = labelfix("report", write_run(tmp_path, pets(), notes=["Mind it."], **extra).folder).out
    for words in ("Mind it.", "Skipped 3: not an image", "91.23%", "77"):
        assert words in out


def test_names_stay_text_in_the_terminal(tmp_path):
    rows = [row("\x1b[2J.png", "[/red]", ":cat:", 0.99), row("b.png", ":cat:")]
    out = labelfix("report", write_run(tmp_path, rows, notes=["[bold]\x07"]).folder).out
    assert "\x1b" not in out
    for words in ("[/red]", ":cat:", "\\x1b[2J.png", "[bold]\\x07"):
        assert words in out


def test_bad_requests_are_refused_and_change_nothing(run, tmp_path):
    before = (run / "labels.csv").read_bytes()
    assert labelfix("report", run, "--html", run / "labels.csv").code == 2
    assert labelfix("report", run, "--skip", 2).code == 2
    assert labelfix("report", tmp_path / "nothing").code == 2
    assert (run / "labels.csv").read_bytes() == before


def test_it_never_imports_torch(run, tmp_path):
    truth = write_rows(tmp_path / "truth.csv", [("path", "label"), ("a.png", "dog")])
    words = ["report", run, "--truth", truth, "--html", tmp_path / "page.html"]
    command = [sys.executable, "-X", "importtime", "-m", "labelfix", *words]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "labelfix.report.page" in imports
    assert " torch\n" not in imports


def test_on_windows_commands_are_quoted_for_its_shell(monkeypatch):
    monkeypatch.setattr(wording, "sys", SimpleNamespace(platform="win32"))
    assert command("apply", r"C:\my runs\a&b", "--to", r"C:\x") == (
        r'labelfix apply "C:\my runs\a&b" --to C:\x'
    )


def test_a_run_from_another_system_gets_its_page(tmp_path):
    rows = [entry | {"sha256": "ab"} for entry in pets()]
    run = write_run(tmp_path / "run", rows, root=r"C:\photos", data=r"C:\photos")
    assert labelfix("report", run.folder, "--html", tmp_path / "page.html").code == 0


def test_piped_output_never_breaks_a_path(tmp_path):
    path = "/".join(["a folder with a long name"] * 8) + "/1.png"
    run = write_run(tmp_path, [*pets(), row(path, "cat", "dog", 0.999)])
    assert path in labelfix("report", run.folder).out
