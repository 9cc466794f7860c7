"""A run's report, in the terminal."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from labelfix.report import wording
from labelfix.report.console import (
    COLOURS,
    print_advice,
    print_heading,
    print_line,
    print_table,
    text,
)
from labelfix.report.suspects import offered_label, ranked_rows
from labelfix.report.wording import counted, percent
from labelfix.runs.run import REPORT, Run
from labelfix.settings.report import WORST_ROWS

MOST_CLASSES = 20
MOST_PAIRS = 5


def print_run(run: Run, top: int = WORST_ROWS, page: Path | None = None) -> None:
    """Print the estimate, the tables, the `top` worst rows and what to type next."""
    summary, folder = run.summary, wording.nearby(run.folder)
    trust = wording.trust(summary, folder)
    rows = counted(summary["rows"], "row")
    classes = counted(len(summary["classes"]), "class", "classes")
    print_line(text(wording.nearby(summary["data"]), "bold"), f": {rows} in {classes}")
    rate, interval = wording.estimate(summary)
    print_line("Estimated wrong labels: ", text(rate, "bold"), f" ({interval})")
    print_line(f" {wording.BLIND_SPOT}")
    if audited := wording.audited(summary):
        print_line("Audited wrong labels: ", text(audited[0], "bold"), f" ({audited[1]})")
    grade = text(trust.grade, f"bold {COLOURS[trust.grade]}")
    print_line("Class separation: ", grade, f". {trust.text}")
    if sources := wording.judged_by(summary):
        print_line(f"Judged by: {sources}")

    _print_counts(summary)
    _print_classes(summary)
    named = partial(wording.in_words, summary)
    pairs = [
        (named(pair["given"]), named(pair["suggested"]), f"{pair['rows']:,}")
        for pair in summary["confusions"][:MOST_PAIRS]
    ]
    print_table("Most confused", ["Given", "Suggested", ">Rows"], pairs)
    _print_worst(run, top)
    print_table(wording.HELD_OUT_TITLE, ["Figure", ">Value"], wording.held_out_figures(summary))
    print_table("Training", ["Figure", ">Value"], wording.training_figures(summary))
    if "truth" in summary:
        print_table("Against the truth", ["Figure", ">Value"], wording.truth_figures(summary))
    if remarks := wording.remarks(summary):
        print_heading("Notes")
        for remark in remarks:
            print_line(f" {remark}")

    print_heading("Next")
    print_advice([wording.review_advice(folder)])
    print_line(" Or open, or send to a colleague, the report:")
    print_line("   ", text(wording.nearby(page or run.folder / REPORT), "cyan"))
    print_advice(trust.advice)
    if summary["verdicts"]["relabel"] or any(run.rows["decision"]):
        print_advice([wording.apply_advice(summary, folder)])


def _print_counts(summary: Mapping[str, Any]) -> None:
    verdicts = [
        (text(name, COLOURS[name]), f"{n:,}", percent(n / summary["rows"]), meaning)
        for name, meaning in wording.VERDICT_MEANINGS.items()
        for n in [summary["verdicts"][name]]
    ]
    print_table("Verdicts", ["Verdict", ">Rows", ">Share", "Meaning"], verdicts)
    flags = [(f, f"{n:,}", wording.FLAG_MEANINGS[f]) for f, n in summary["flags"].items() if n]
    print_table("Flags", ["Flag", ">Rows", "Meaning"], flags)


def _print_classes(summary: Mapping[str, Any]) -> None:
    title, classes = "Classes", summary["per_class"]
    if len(classes) > MOST_CLASSES:
        title = f"The worst {MOST_CLASSES} of {len(classes):,} classes (--json lists them all)"
        classes = sorted(classes, key=lambda c: -(c["estimated_error_rate"] or 0))[:MOST_CLASSES]
    rows = [
        (
            wording.in_words(summary, entry["name"]),
            *(f"{entry[key]:,}" for key in ("rows", "relabel", "review", "unchecked")),
            percent(entry["estimated_error_rate"]),
            "-" if entry["separation"] is None else f"{entry['separation']:.2f}",
        )
        for entry in classes
    ]
    headings = ["Class", ">Rows", ">Relabel", ">Review", ">Unchecked", ">Wrong", ">Separation"]
    print_table(title, headings, rows)


def _print_worst(run: Run, top: int) -> None:
    rows = run.rows
    worst = [
        (
            rows["path"][row],
            wording.in_words(run.summary, rows["given_label"][row]),
            wording.in_words(run.summary, offered_label(rows, row)) or "(no class)",
            percent(float(rows["error_probability"][row])),
            text(rows["verdict"][row], COLOURS[rows["verdict"][row]]),
        )
        for row in ranked_rows(rows)[:top]
    ]
    print_table("Most doubtful rows", ["Path", "Given", "Alternative", ">Wrong", "Verdict"], worst)
