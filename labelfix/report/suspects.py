"""Which rows deserve a look, and in what order."""

from collections import Counter
from collections.abc import Mapping, Sequence

from labelfix.runs.run import Run

DOUBTED = ("relabel", "review")
PLACES_PER_FLAGGED = 10
RUNNERS_UP = 48
"""Kept rows on the page. Real errors hide among them, however clean a dataset looks."""

Rows = Mapping[str, Sequence[str]]


def ranked_rows(rows: Rows) -> list[int]:
    """Return the undecided rows whose label was checked, most doubtful first."""
    error, decisions = rows["error_probability"], rows["decision"]
    checked = [row for row, cell in enumerate(error) if cell and not decisions[row]]
    return sorted(checked, key=lambda row: -float(error[row]))


def offered_label(rows: Rows, row: int) -> str:
    """Return the class to show beside a row's label. An image of no class gets none."""
    suggested = rows["suggested_label"][row]
    same = suggested == rows["given_label"][row] and rows["error_probability"][row]
    return (rows["alternative_label"][row] or suggested) if same else suggested


def suspect_rows(run: Run) -> list[int]:
    """Return the undecided rows that deserve a look, in order.

    That is: rows that fail a gate or that it doubts, doubted rows, rows with a flag, the most
    doubtful of those that were kept, outliers, and unchecked rows.
    """
    rows, failing = run.rows, run.arrays.failing
    verdicts, flags, ranked = rows["verdict"], rows["flags"], ranked_rows(rows)
    undecided = [row for row, decision in enumerate(rows["decision"]) if not decision]
    marks = rows.get("gate")
    kept = [row for row in ranked if verdicts[row] == "keep" and rows["alternative_label"][row]]
    in_order = [
        *(row for row in ranked if failing[row] or (marks and marks[row] == "doubted")),
        *(row for row in ranked if verdicts[row] in DOUBTED),
        *(row for row in undecided if flags[row] not in ("", "outlier")),
        *kept[:RUNNERS_UP],
        *(row for row in ranked if flags[row]),
        *(row for row in undecided if verdicts[row] == "unchecked"),
    ]
    return list(dict.fromkeys(in_order))


def in_page_order(rows: Rows, suspects: list[int]) -> list[int]:
    """Return the order in which suspects go to pages: worst first, but with room for each flag.

    Otherwise thousands of wrong labels would push a handful of leaks to the last page.
    """
    seen: Counter[str] = Counter()
    places = {}
    for place, row in enumerate(suspects):
        flags = [flag for flag in rows["flags"][row].split(";") if flag]
        seen.update(flags)
        places[row] = min([place, *(PLACES_PER_FLAGGED * seen[flag] for flag in flags)])
    return sorted(suspects, key=places.__getitem__)
