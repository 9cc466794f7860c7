"""What apply and undo did, in the terminal."""

from collections.abc import Mapping
from typing import Any

from rich.text import Text

from labelfix.report.console import print_advice, print_heading, print_line, print_table, text
from labelfix.report.wording import Advice, command, counted, nearby

MOST_CHANGES = 10
MOST_PLANNED = 100
MOST_CLASSES = 30
MOST_LEFT_ALONE = 20


def print_applied(summary: Mapping[str, Any]) -> None:
    changes, planned = summary["changes"], summary["dry_run"]
    relabelled, out = counted(summary["relabelled"], "row"), nearby(summary["out"])
    if planned:
        headline = f"Would relabel {relabelled} and drop {summary['dropped']:,}."
        print_line(text(headline, "bold"), " This is a dry run: nothing was changed.")
    elif changes or not summary["in_place"]:
        headline = f"Relabelled {relabelled} and dropped {summary['dropped']:,}."
        print_line(text(headline, "bold"), f" {out} has {counted(summary['rows'], 'row')}.")
    else:
        print_line(text("Nothing to change.", "bold"))
    if summary["chosen_by"]["person"]:
        print_line(
            "A person chose {person:,}, and labelfix {labelfix:,}.".format(**summary["chosen_by"])
        )
    for old, new in summary["renamed"].items():
        print_line(f'The class "{old}" becomes "{new}".')
    if summary["already_done"]:
        print_line(f"Made by an earlier apply: {counted(summary['already_done'], 'change')}.")
    if summary["awaiting_review"]:
        waiting = counted(summary["awaiting_review"], "row")
        print_line(f"Left as given until a person decides: {waiting} marked review.")

    if changes:
        _print_sizes(summary["sizes"])
    shown = changes[: MOST_PLANNED if planned else MOST_CHANGES]
    title = "Changes"
    if len(shown) < len(changes):
        title += f" ({len(shown)} of {len(changes):,}; --json lists them all)"
    rows = [
        (
            c["old_path"],
            c["old_label"],
            c["label"] or text("dropped", "red"),
            c["chosen_by"],
            c["reason"],
        )
        for c in shown
    ]
    print_table(title, ["Path", "Was", "Becomes", "Chosen by", "Why"], rows)
    unmatched = [
        {"path": decision["path"] or decision["sha256"], "reason": "the decision matches no row"}
        for decision in summary["unmatched_decisions"]
    ]
    _print_left_alone(summary["left_alone"] + unmatched)

    if summary["changes_file"]:
        print_heading("Next")
        print_line(" Every change is listed in:")
        print_line("   ", text(nearby(summary["changes_file"]), "cyan"))
        if summary["in_place"]:
            print_advice([Advice("Take it all back", command("undo", out))])


def print_undone(summary: Mapping[str, Any]) -> None:
    data = nearby(summary["data"])
    if not summary["undone"]:
        print_line(f"Nothing to undo: no journal of an apply --in-place lies beside {data}.")
        return
    what = f"{counted(summary['relabelled'], 'relabel')} and {counted(summary['dropped'], 'drop')}"
    verb = "Would take back" if summary["dry_run"] else "Took back"
    but = ", but for the files below" if summary["left_alone"] else ""
    print_line(text(f"{verb} {what} in {data}{but}.", "bold"))
    _print_left_alone([{**left, "path": nearby(left["path"])} for left in summary["left_alone"]])
    if summary["kept"]:
        print_line(f"The journal and its files are kept in {nearby(summary['kept'])}")
    if left := summary["applies_left"]:
        print_line(f"Run undo again for {counted(left, 'earlier apply', 'earlier applies')}.")


def _print_sizes(sizes: list[dict[str, Any]]) -> None:
    """Print a line for each class and a column for each split: of many, those that shrink most."""
    cells = {(size["class"], size["split"]): size for size in sizes}
    classes, splits = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    title = "Rows before and after"
    if len(classes) > MOST_CLASSES:
        title += f" ({MOST_CLASSES} of {len(classes):,} classes; --json lists them all)"
        worst = sorted(sizes, key=lambda size: (size["after"] + 1) / (size["before"] + 1))
        classes = list(dict.fromkeys(size["class"] for size in worst))[:MOST_CLASSES]

    def cell(name: str, split: str) -> Text:
        before, after = (cells.get((name, split), {}).get(when, 0) for when in ("before", "after"))
        words = f"{before:,}" if before == after else f"{before:,} -> {after:,}"
        return text(words, "bold red" if before and not after else "")

    rows = [
        [
            text(name) if name else text("(no label)", "dim"),
            *(cell(name, split) for split in splits),
        ]
        for name in classes
    ]
    print_table(title, ["Class", *(f">{split or 'Rows'}" for split in splits)], rows)


def _print_left_alone(entries: list[dict[str, str]]) -> None:
    more = f"; {MOST_LEFT_ALONE} shown, --json lists them all" * (len(entries) > MOST_LEFT_ALONE)
    rows = [(entry["path"], entry["reason"]) for entry in entries[:MOST_LEFT_ALONE]]
    print_table(f"Left alone ({len(entries):,}{more})", ["Path", "Why"], rows)
