"""The changes that an apply will make, before any is made."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from labelfix.applying.choosing import Wish, choose_drops, choose_labels
from labelfix.applying.placing import new_places
from labelfix.applying.present import Present, read_present
from labelfix.runs.changes import Change
from labelfix.runs.decisions import Decision, match_decisions
from labelfix.runs.run import Run
from labelfix.settings.apply import ApplySettings


@dataclass
class Plan:
    """Rows are those of `present.listing`."""

    present: Present
    unmatched: list[Decision]
    wishes: dict[int, Wish] = field(default_factory=dict)
    moves: dict[str, str | None] = field(default_factory=dict)
    """Where each file goes within a dataset that is a folder. None takes it out."""
    left_alone: list[tuple[str, str]] = field(default_factory=list)
    """A path, and why what was asked for it is not done."""
    already_done: int = 0
    awaiting_review: int = 0

    def changes(self, files: Sequence[str]) -> list[Change]:
        """`files` says where each wish's image ends up."""
        listing = self.present.listing
        return [
            Change(
                path=file,
                label=wish.label or "",
                action="label" if wish.label else "drop",
                sha256=self.present.hashes[row],
                old_path=listing.paths[row],
                old_label=listing.labels[row],
                chosen_by=wish.chosen_by,
                reason=wish.reason,
            )
            for (row, wish), file in zip(self.wishes.items(), files, strict=True)
        ]


def make_plan(run: Run, settings: ApplySettings, earlier: Sequence[Change]) -> Plan:
    """`earlier` holds the changes that former applies made to this dataset."""
    present, rows = read_present(run), run.rows
    listing = present.listing
    files = [Path(file) for file in settings.decisions]
    decisions = match_decisions(files, rows["path"], rows["sha256"], run.files)
    plan = Plan(present, decisions.unmatched)
    wishes = choose_labels(rows, decisions, settings)

    dropped = defaultdict(set)
    for change in earlier:
        if change.action == "drop":
            dropped[change.sha256].add(change.old_path)
    for row, wish in list(wishes.items()):
        # A decision to drop one of two copies finds the other by its hash once the first is gone.
        spent = rows["sha256"][row] and dropped.get(rows["sha256"][row])
        if wish.label is None and spent and row in present.rows and row not in decisions.by_path:
            del wishes[row]
            why = f"its copy {min(spent)} was dropped already; name this path to drop it too"
            plan.left_alone.append((rows["path"][row], why))

    wishes |= choose_drops(rows, wishes, present.rows, settings.drop)
    plan.awaiting_review = sum(
        verdict == "review" and row not in wishes for row, verdict in enumerate(rows["verdict"])
    )
    for row, wish in sorted(wishes.items()):
        now = present.rows.get(row)
        given = rows["given_label"][row]
        if now is None and rows["path"][row] in dropped.get(rows["sha256"][row], ()):
            if wish.label is None:
                plan.already_done += 1
                continue
            why = "dropped by an earlier apply; undo that first"
        elif now is None:
            why = (
                "changed since the run" if os.path.lexists(run.files[row]) else "gone since the run"
            )
        elif listing.labels[now] == wish.label:
            plan.already_done += wish.label != given
            continue
        elif wish.label and row not in decisions.labels and listing.labels[now] != given:
            why = "relabelled since the run"
        else:
            plan.wishes[now] = wish
            continue
        plan.left_alone.append((rows["path"][row], why))

    if listing.tables and listing.tree:
        inside = {os.path.join(listing.root, *parts) for parts in listing.tree.images}
        uses = Counter(file for row, file in enumerate(listing.files) if not _drops(plan, row))
        gone = [row for row in plan.wishes if not uses[listing.files[row]]]
        plan.moves = {listing.files[row]: None for row in gone if listing.files[row] in inside}
    elif listing.tree:
        _place(plan, settings.in_place)
    return plan


def _drops(plan: Plan, row: int) -> bool:
    return row in plan.wishes and plan.wishes[row].label is None


def _place(plan: Plan, in_place: bool) -> None:
    listing = plan.present.listing
    labels = {row: wish.label for row, wish in plan.wishes.items()}
    plan.moves, refused = new_places(listing, labels, in_place)
    for row, why in refused.items():
        del plan.wishes[row]
        plan.left_alone.append((listing.paths[row], why))
