"""The changes that an apply will make, before any is made."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from labelfix.apply.current import CurrentDataset, dataset_of, read_current
from labelfix.apply.placing import link_targets, new_places
from labelfix.apply.renaming import choose_renames
from labelfix.apply.select import PERSON, Correction, choose_drops, choose_labels
from labelfix.data.walking import Tree
from labelfix.errors import InputError
from labelfix.issues.decisions import Decision
from labelfix.runs.changes import Change, earlier_drops
from labelfix.runs.decisions import occurrences
from labelfix.runs.journal import read_journals
from labelfix.runs.matching import given_decisions, log_of, match_decisions
from labelfix.runs.run import Run
from labelfix.settings.apply import ApplySettings

RENAMED = "class renamed"


@dataclass
class Plan:
    """Rows are those of `current.listing`."""

    current: CurrentDataset
    unmatched: list[Decision]
    earlier_drops: list[Change]
    renames: dict[str, str]
    corrections: dict[int, Correction] = field(default_factory=dict)
    moves: dict[str, str | None] = field(default_factory=dict)
    """Where each file goes within a dataset that is a folder. None takes it out."""
    left_alone: list[tuple[str, str]] = field(default_factory=list)
    """A path, and why what was asked for it is not done."""
    already_done: int = 0
    awaiting_review: int = 0

    def changes(self, files: Sequence[str]) -> list[Change]:
        """`files` says where each correction's image ends up."""
        listing = self.current.listing
        return [
            Change(
                path=file,
                label=correction.label or "",
                action="label" if correction.label else "drop",
                sha256=self.current.hashes[row],
                old_path=listing.paths[row],
                old_label=listing.labels[row],
                chosen_by=correction.chosen_by,
                reason=correction.reason,
            )
            for (row, correction), file in zip(self.corrections.items(), files, strict=True)
        ]


def make_plan(run: Run, settings: ApplySettings) -> Plan:
    source, rows = dataset_of(run), run.rows
    if not all(journal.done for journal in read_journals(source)):
        raise InputError(
            f"An apply or undo on {source} is under way or was interrupted. Run labelfix undo, "
            "or the apply --in-place again."
        )
    decisions = given_decisions(run)
    as_run, known = dict(decisions.latest), set(decisions.unmatched)
    match_decisions([*map(Path, settings.decisions), *log_of(run.folder)], run.dataset, decisions)
    fresh = {row for row in decisions.labels if decisions.latest[row] is not as_run.get(row)}
    corrections = choose_labels(rows, decisions, settings)

    earlier = earlier_drops(source)
    drops = {(change.old_path, change.sha256) for change in earlier}
    named = zip(rows["path"], rows["sha256"], strict=True)
    dropped = {row for row, key in enumerate(named) if key in drops}
    # Of two rows that list one path, the list of changes cannot say which was dropped.
    unwanted = (dropped - occurrences(rows["path"]).keys()) | decisions.dropped
    current = read_current(run, unwanted)
    listing = current.listing
    unmatched = [d for d in decisions.unmatched if settings.decisions or d not in known]
    plan = Plan(current, unmatched, earlier, choose_renames(run, settings.rename))

    asked, spared = choose_drops(rows, corrections, current.rows, settings.drop)
    corrections |= asked
    plan.left_alone += [(rows["path"][row], "a person kept it") for row in sorted(spared)]
    plan.awaiting_review = sum(
        verdict == "review" and row not in corrections
        for row, verdict in enumerate(rows["verdict"])
    )
    for row in current.rows:
        if row not in corrections and rows["given_label"][row] in plan.renames:
            corrections[row] = Correction(rows["given_label"][row], PERSON, RENAMED)
    for row, chosen in sorted(corrections.items()):
        now, given = current.rows.get(row), rows["given_label"][row]
        correction = replace(
            chosen, label=chosen.label and plan.renames.get(chosen.label, chosen.label)
        )
        if now is None and row in dropped:
            if correction.label is None:
                plan.already_done += 1
                continue
            why = "dropped by an earlier apply; undo that first"
        elif now is None:
            why = (
                "changed since the run" if os.path.lexists(run.files[row]) else "gone since the run"
            )
        elif listing.labels[now] == correction.label:
            plan.already_done += correction.label != given
            continue
        elif (
            correction.label
            and row not in fresh
            and listing.labels[now] not in (given, chosen.label)
        ):
            why = "relabelled since the run"
        else:
            plan.corrections[now] = correction
            continue
        plan.left_alone.append((rows["path"][row], why))

    ended = plan.renames.keys() - plan.renames.values()
    for now, label in enumerate(listing.labels):  # rows that the run did not see go along
        if label in ended:
            plan.corrections.setdefault(now, Correction(plan.renames[label], PERSON, RENAMED))

    if listing.tables and listing.tree:
        _set_aside(plan, listing.tree, settings.in_place)
    elif listing.tree:
        _place(plan, settings.in_place)
    return plan


def _set_aside(plan: Plan, tree: Tree, in_place: bool) -> None:
    """Take out of a folder with tables the images that no row needs any longer."""
    listing = plan.current.listing
    drops = {row for row, correction in plan.corrections.items() if correction.label is None}
    needed = {file for row, file in enumerate(listing.files) if row not in drops}
    spare = {os.path.join(listing.root, *parts) for parts in tree.images} - needed
    is_target = link_targets(needed if in_place else ())
    files = (listing.files[row] for row in sorted(drops))
    plan.moves = {file: None for file in files if file in spare and not is_target(file)}


def _place(plan: Plan, in_place: bool) -> None:
    listing = plan.current.listing
    labels = {row: correction.label for row, correction in plan.corrections.items()}
    plan.moves, refused = new_places(listing, labels, in_place)
    for row, why in refused.items():
        del plan.corrections[row]
        plan.left_alone.append((listing.paths[row], why))
