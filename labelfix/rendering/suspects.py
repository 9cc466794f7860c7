"""Which rows deserve a look, and in what order."""

from collections import Counter
from collections.abc import Mapping, Sequence

DOUBTED = ("relabel", "review")
PLACES_PER_FLAGGED = 10

Rows = Mapping[str, Sequence[str]]


def doubted_rows(rows: Rows) -> list[int]:
    """Return the undecided rows whose label is probably wrong, worst first."""
    verdicts, decisions = rows["verdict"], rows["decision"]
    error, confidence = rows["error_probability"], rows["confidence"]
    doubted = [row for row, v in enumerate(verdicts) if v in DOUBTED and not decisions[row]]
    return sorted(doubted, key=lambda row: (-float(error[row] or 0), -float(confidence[row] or 0)))


def suspect_rows(rows: Rows) -> list[int]:
    """Return the doubted rows, then the other undecided ones with a flag, then the unchecked.

    New rows that `check` doubts come before them all.
    """
    verdicts, flags = rows["verdict"], rows["flags"]
    others = [
        row
        for row, verdict in enumerate(verdicts)
        if verdict not in DOUBTED
        and (flags[row] or verdict == "unchecked")
        and not rows["decision"][row]
    ]
    marks = enumerate(rows.get("gate", ()))
    named = [row for row, mark in marks if mark == "doubted" and not rows["decision"][row]]
    named.sort(key=lambda row: -float(rows["error_probability"][row]))
    others.sort(key=lambda row: not flags[row])
    return list(dict.fromkeys(named + doubted_rows(rows) + others))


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
