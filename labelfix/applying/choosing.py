"""What should become of each row of a run: a person's word first, then labelfix's."""

from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass

from labelfix.data.dataset import is_held_out
from labelfix.issues.decisions import Decisions
from labelfix.settings.apply import ApplySettings

PERSON, LABELFIX = "person", "labelfix"

Rows = Mapping[str, list[str]]
"""The columns of a run's labels.csv."""


@dataclass(frozen=True)
class Wish:
    label: str | None
    """None drops the row."""
    chosen_by: str
    reason: str


def choose_labels(rows: Rows, decisions: Decisions, settings: ApplySettings) -> dict[int, Wish]:
    """Return the relabels, and the drops that a person asked for."""
    wishes = {}
    for row, suggested in enumerate(rows["suggested_label"]):
        if row in decisions.labels or row in decisions.dropped:
            wishes[row] = Wish(decisions.labels.get(row), PERSON, "decided")
        elif not rows["decision"][row] and _is_accepted(rows, row, settings):
            reason = f"{float(rows['confidence'][row]):.1%} sure"
            wishes[row] = Wish(suggested, LABELFIX, reason)
    return {row: wish for row, wish in wishes.items() if wish.label != ""}


def _is_accepted(rows: Rows, row: int, settings: ApplySettings) -> bool:
    verdict = rows["verdict"][row]
    if settings.only_decided or verdict not in ("relabel", "review"):
        return False
    if rows["suggested_label"][row] in ("", rows["given_label"][row]):
        return False
    if settings.min_confidence is None:
        return verdict == "relabel"
    sure = float(rows["confidence"][row] or 0) >= settings.min_confidence
    return sure and not _held_out(rows, row) and not _flagged(rows, row, "outlier")


def choose_drops(
    rows: Rows, wishes: Mapping[int, Wish], present: Container[int], kinds: Container[str]
) -> dict[int, Wish]:
    """Return the drops that --drop asks for. The last copy of an image is never a duplicate."""
    drops: dict[int, Wish] = {}

    def staying() -> list[int]:
        gone = {row for row, wish in wishes.items() if wish.label is None} | drops.keys()
        return [row for row in range(len(rows["path"])) if row in present and row not in gone]

    if "unreadable" in kinds:
        unreadable = [row for row in staying() if _flagged(rows, row, "unreadable")]
        drops |= {row: Wish(None, LABELFIX, rows["reason"][row]) for row in unreadable}
    if "leaks" in kinds:
        leak = Wish(None, LABELFIX, "leaks into validation or test")
        drops |= dict.fromkeys(_leaking(rows, staying()), leak)
    if "duplicates" in kinds:
        drops |= _spare_copies(rows, staying(), wishes)
    return drops


def _leaking(rows: Rows, staying: list[int]) -> set[int]:
    """Return the training rows that a chain of copies and groups ties to a held-out row."""
    leaks = [row for row in staying if _flagged(rows, row, "leak")]

    def ties(row: int) -> list[tuple[str, str]]:
        group = rows["group"][row] if "group" in rows else ""
        return [("copy", _original(rows, row))] + [("group", group)] * bool(group)

    tied = defaultdict(list)
    for row in leaks:
        for tie in ties(row):
            tied[tie].append(row)
    reached = [row for row in leaks if _held_out(rows, row)]
    for row in reached:  # grows as it is walked; each tie is followed once
        reached += [other for tie in ties(row) for other in tied.pop(tie, [])]
    return {row for row in reached if not _held_out(rows, row)}


def _spare_copies(rows: Rows, staying: list[int], wishes: Mapping[int, Wish]) -> dict[int, Wish]:
    def doubt(row: int) -> tuple[int, ...]:
        decided = row in wishes and wishes[row].chosen_by == PERSON
        doubted = rows["verdict"][row] != "keep"
        return not decided, doubted, doubted and row not in wishes, not rows["given_label"][row]

    def traits(row: int) -> set[tuple[str, str | None]]:
        label = wishes[row].label if row in wishes else rows["given_label"][row]
        return {("label", label), ("content", rows["sha256"][row] or rows["file"][row])}

    copies = defaultdict(list)
    for row in staying:
        copies[_original(rows, row)].append(row)
    drops: dict[int, Wish] = {}
    for family in (family for family in copies.values() if len(family) > 1):
        # Validation and test each keep their copy, and then training needs none.
        best: dict[str, int] = {}
        for row in sorted([r for r in family if _held_out(rows, r)] or family, key=doubt):
            best.setdefault(rows["split"][row].lower() if _held_out(rows, row) else "", row)
        spare = Wish(None, LABELFIX, f"copy of {rows['path'][min(best.values())]}")
        # A lookalike under another label may differ in just the detail that the label is about.
        kept = {trait for row in best.values() for trait in traits(row)}
        drops |= {row: spare for row in family if row not in best.values() and traits(row) & kept}
    return drops


def _original(rows: Rows, row: int) -> str:
    return rows["duplicate_of"][row] or rows["path"][row]


def _held_out(rows: Rows, row: int) -> bool:
    return is_held_out(rows["split"][row])


def _flagged(rows: Rows, row: int, flag: str) -> bool:
    return flag in rows["flags"][row].split(";")
