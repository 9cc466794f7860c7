"""apply: a run's corrections and a person's decisions, made in a copy or in the dataset."""

import os
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from labelfix.apply.copy import lay_out, require_free, write_copy
from labelfix.apply.current import dataset_of
from labelfix.apply.in_place import carry_out, prepare, take_back
from labelfix.apply.plan import Plan, make_plan
from labelfix.apply.renaming import record_renames
from labelfix.apply.select import LABELFIX, PERSON
from labelfix.data.names import natural_order
from labelfix.errors import InputError
from labelfix.own_files import CHANGES
from labelfix.progress import note
from labelfix.runs.changes import Change
from labelfix.runs.journal import home_beside, locked, next_folder, read_journals
from labelfix.runs.run import Run, is_run, read_run
from labelfix.settings.apply import ApplySettings
from labelfix.settings.fields import step


@dataclass(frozen=True)
class Applied:
    changes: list[Change]
    summary: dict[str, Any]


@step(ApplySettings)
def apply(settings: ApplySettings) -> Applied:
    """Relabel and drop rows, in a new folder (`to`) or `in_place` with a journal for undo."""
    if bool(settings.to) == settings.in_place and (settings.to or not settings.dry_run):
        raise InputError("Give either --to DIR, for a cleaned copy, or --in-place.")
    if settings.link and not settings.to:
        raise InputError("--link goes with --to.")
    if settings.only_decided and settings.min_confidence is not None:
        raise InputError("Give --only-decided or --min-confidence, not both.")
    if settings.only_decided and settings.label_unlabelled:
        raise InputError("Give --only-decided or --label-unlabelled, not both.")
    run = read_run(Path(os.path.abspath(settings.run)))
    source = dataset_of(run)

    if settings.to:
        target = Path(os.path.abspath(settings.to))
        require_free(target, source)
        plan = make_plan(run, settings)
        copy = lay_out(plan, target)
        if not settings.dry_run:
            write_copy(copy, settings.link)
            record_renames(run, plan.renames)
        return _result(plan, copy.changes, settings, copy.dataset, target)

    if source.is_file() and is_run(source.parent):
        raise InputError(f"{source} is part of a run, not a dataset to change. Use --to DIR.")
    home = _home(run, source)
    if settings.dry_run:
        plan = make_plan(run, settings)
        return _result(plan, prepare(plan, next_folder(home)).changes, settings, source, None)
    with locked(home):
        for journal in reversed(read_journals(source)):
            if not journal.done:
                note("Taking back an apply or undo that was interrupted.")
                for file, why in take_back(journal).left_alone:
                    note(f"{file}: {why}")
        plan = make_plan(run, settings)
        intent = prepare(plan, next_folder(home))
        if intent.changes:
            carry_out(intent)
            record_renames(run, plan.renames)
    folder = intent.journal.folder if intent.changes else None
    return _result(plan, intent.changes, settings, source, folder)


def _home(run: Run, source: Path) -> Path:
    """Return the folder for the journals: beside the dataset, and never among class folders."""
    if journals := read_journals(source):
        return journals[-1].folder.parent
    if source.is_file() and source.parent.name:
        classes = {os.path.join(source.parent, name) for name in run.summary["classes"]}
        if sum(map(os.path.isdir, classes)) > 1:
            return home_beside(source.parent)
    return home_beside(source)


def _result(
    plan: Plan, changes: list[Change], settings: ApplySettings, out: Path, folder: Path | None
) -> Applied:
    counts = Counter(key for change in changes for key in (change.action, change.chosen_by))
    summary = {
        "run": os.path.abspath(settings.run),
        "data": str(plan.current.source),
        "out": str(out),
        "in_place": not settings.to,
        "dry_run": settings.dry_run,
        "rows": len(plan.current.hashes) - counts["drop"],
        "relabelled": counts["label"],
        "dropped": counts["drop"],
        "chosen_by": {who: counts[who] for who in (PERSON, LABELFIX)},
        "sizes": _sizes(plan),
        "renamed": plan.renames,
        "already_done": plan.already_done,
        "awaiting_review": plan.awaiting_review,
        "left_alone": [{"path": path, "reason": why} for path, why in plan.left_alone],
        "unmatched_decisions": [asdict(decision) for decision in plan.unmatched],
        "changes_file": str(folder / CHANGES) if folder and not settings.dry_run else None,
        "changes": [asdict(change) for change in changes],
    }
    return Applied(changes, summary)


def _sizes(plan: Plan) -> list[dict[str, Any]]:
    """Count the rows of each class in each split, before and after."""
    listing = plan.current.listing
    before = Counter(zip(listing.labels, listing.splits, strict=True))
    after = before.copy()
    for row, correction in plan.corrections.items():
        after[listing.labels[row], listing.splits[row]] -= 1
        if correction.label:
            after[correction.label, listing.splits[row]] += 1
    order = {name: place for place, name in enumerate(natural_order(label for label, _ in after))}
    return [
        {"class": key[0], "split": key[1], "before": before[key], "after": after[key]}
        for key in sorted(after, key=lambda key: (order.get(key[0], len(order)), key[1]))
    ]
