"""What should become of each row of a run: a person's word first, then labelfix's."""

from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass

from labelfix import tuning
from labelfix.data.dataset import is_held_out
from labelfix.issues.decisions import Decisions
from labelfix.settings.apply import ApplySettings

PERSON, LABELFIX = "person", "labelfix"
JUNK = ("blank", "dark", "blurry", "tiny")

Rows = Mapping[str, list[str]]
"""The columns of a run's labels.csv."""


@dataclass(frozen=True)
class Correction:
    label: str | None
    """None drops the row."""
    chosen_by: str
    reason: str


def choose_labels(
    rows: Rows, decisions: Decisions, settings: ApplySettings
) -> dict[int, Correction]:
    """Return the relabels, and the drops that a person asked for."""
    corrections = {}
    for row, suggested in enumerate(rows["suggested_label"]):
        if row in decisions.labels or row in decisions.dropped:
            corrections[row] = Correction(decisions.labels.get(row), PERSON, "decided")
        elif not rows["decision"][row] and _is_accepted(rows, row, settings):
            reason = f"{float(rows['confidence'][row]):.1%} sure"
            corrections[row] = Correction(suggested, LABELFIX, reason)
    return {row: correction for row, correction in corrections.items() if correction.label != ""}


def _is_accepted(rows: Rows, row: int, settings: ApplySettings) -> bool:
    verdict = rows["verdict"][row]
    if settings.label_unlabelled and not rows["given_label"][row]:
        least = tuning.SURE if settings.min_confidence is None else settings.min_confidence
        is_odd = _held_out(rows, row) or any(
            _flagged(rows, row, flag) for flag in ("outlier", *JUNK)
        )
        return float(rows["confidence"][row] or "nan") >= least and not is_odd
    if settings.only_decided or verdict not in ("relabel", "review"):
        return False
    if rows["suggested_label"][row] in ("", rows["given_label"][row]):
        return False
    if settings.min_confidence is None:
        return verdict == "relabel"
    sure = float(rows["confidence"][row] or 0) >= settings.min_confidence
    return sure and not _held_out(rows, row) and not _flagged(rows, row, "outlier")


def choose_drops(
    rows: Rows,
    corrections: Mapping[int, Correction],
    current: Container[int],
    kinds: Container[str],
) -> tuple[dict[int, Correction], set[int]]:
    """Return the drops that --drop asks for, and the rows that it spares as a person kept them."""
    drops, spared = dict[int, Correction](), set[int]()
    kept = {
        row
        for row, correction in corrections.items()
        if correction.chosen_by == PERSON and correction.label
    }

    def staying() -> list[int]:
        gone = {
            row for row, correction in corrections.items() if correction.label is None
        } | drops.keys()
        return [row for row in range(len(rows["path"])) if row in current and row not in gone]

    def drop(reasons: Mapping[int, str]) -> None:
        drops.update(
            {r: Correction(None, LABELFIX, why) for r, why in reasons.items() if r not in kept}
        )
        spared.update(kept & reasons.keys())

    if "unreadable" in kinds:
        drop({row: rows["reason"][row] for row in staying() if _flagged(rows, row, "unreadable")})
    for flag in (flag for flag in JUNK if flag in kinds):
        drop({row: f"a {flag} image" for row in staying() if _flagged(rows, row, flag)})
    if "outliers" in kinds:  # a test set without its hard images would flatter every model
        odd = (row for row in staying() if _flagged(rows, row, "outlier"))
        drop({row: "fits no class" for row in odd if not _held_out(rows, row)})
    if "leaks" in kinds:
        drop(dict.fromkeys(_leaking(rows, staying()), "leaks into validation or test"))
    if "duplicates" in kinds:
        drop(_spare_copies(rows, staying(), corrections, altered=False))
    if "variants" in kinds:
        drop(_spare_copies(rows, staying(), corrections, altered=True))
    return drops, spared


def _leaking(rows: Rows, staying: list[int]) -> set[int]:
    """Return the training rows that a chain of copies and groups ties to a held-out row."""
    leaks = [row for row in staying if _flagged(rows, row, "leak")]

    def ties(row: int) -> list[tuple[str, str]]:
        group = rows["group"][row] if "group" in rows else ""
        return [("copy", _original(rows, row, altered=True))] + [("group", group)] * bool(group)

    tied = defaultdict(list)
    for row in leaks:
        for tie in ties(row):
            tied[tie].append(row)
    reached = [row for row in leaks if _held_out(rows, row)]
    for row in reached:  # grows as it is walked; each tie is followed once
        reached += [other for tie in ties(row) for other in tied.pop(tie, [])]
    return {row for row in reached if not _held_out(rows, row)}


def _spare_copies(
    rows: Rows, staying: list[int], corrections: Mapping[int, Correction], altered: bool
) -> dict[int, str]:
    """Return the duplicates that can go or, with `altered`, the variants, each with its reason."""

    def label(row: int) -> str | None:
        return corrections[row].label if row in corrections else rows["given_label"][row]

    def can_replace(best: int, row: int) -> bool:
        """A variant under another label may differ in just what the label is about.

        So may a duplicate of a run without `detail`, which was matched on thumbnails alone.
        """
        if altered:
            return label(best) == label(row) and _original(rows, best) != _original(rows, row)
        contents = {rows["sha256"][one] or rows["file"][one] for one in (best, row)}
        return "detail" in rows or label(best) == label(row) or len(contents) == 1

    copies = defaultdict(list)
    for row in staying:
        copies[_original(rows, row, altered)].append(row)
    spare = {}
    for family in (family for family in copies.values() if len(family) > 1):
        # Validation and test each keep their copy, and then training needs none.
        best: dict[str, int] = {}
        for row in _best_first(
            rows, [r for r in family if _held_out(rows, r)] or family, corrections
        ):
            best.setdefault(rows["split"][row].lower() if _held_out(rows, row) else "", row)
        for row in (row for row in family if row not in best.values()):
            if others := [kept for kept in best.values() if can_replace(kept, row)]:
                spare[row] = f"{'altered copy' if altered else 'copy'} of {rows['path'][others[0]]}"
    return spare


def _best_first(rows: Rows, copies: list[int], corrections: Mapping[int, Correction]) -> list[int]:
    """Sort by a person's word, then by the likeliest label, then by detail."""
    doubts: dict[str, tuple[bool, float]] = {}
    for row in copies:  # copies under one label must not be ranked by their own small differences
        doubt = rows["verdict"][row] != "keep", float(rows["error_probability"][row] or 1)
        doubts[rows["given_label"][row]] = min(doubt, doubts.get(rows["given_label"][row], doubt))

    def order(row: int) -> tuple[object, ...]:
        decided = row in corrections and corrections[row].chosen_by == PERSON
        detail = int(rows["detail"][row] or 0) if "detail" in rows else 0
        return not decided, not rows["given_label"][row], doubts[rows["given_label"][row]], -detail

    return sorted(copies, key=order)


def _original(rows: Rows, row: int, altered: bool = False) -> str:
    first = rows["variant_of"][row] if altered and "variant_of" in rows else ""
    return first or rows["duplicate_of"][row] or rows["path"][row]


def _held_out(rows: Rows, row: int) -> bool:
    return is_held_out(rows["split"][row])


def _flagged(rows: Rows, row: int, flag: str) -> bool:
    return flag in rows["flags"][row].split(";")
