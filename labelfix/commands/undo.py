"""undo: take back the latest apply --in-place."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labelfix.apply.current import dataset_of
from labelfix.apply.in_place import Restoration, take_back
from labelfix.data.formats import may_hold_labels
from labelfix.errors import InputError
from labelfix.own_files import CHANGES
from labelfix.runs.changes import read_changes
from labelfix.runs.journal import homes_of, locked, read_journals
from labelfix.runs.run import is_run, read_run
from labelfix.settings.apply import UndoSettings
from labelfix.settings.fields import step


@dataclass(frozen=True)
class Undone:
    summary: dict[str, Any]


@step(UndoSettings)
def undo(settings: UndoSettings) -> Undone:
    """Restore the dataset to what it was before its latest apply. Call again for earlier ones."""
    source = Path(os.path.abspath(settings.data))
    if is_run(source):
        source = dataset_of(read_run(source))
    if not source.exists():
        raise InputError(f"{source} does not exist. Give the dataset that was changed, or its run.")
    source = _changed(source)
    journals = read_journals(source)
    changes = read_changes(journals[-1].folder / CHANGES) if journals else []
    counts = Counter(change.action for change in changes)
    restoration = Restoration()
    if not settings.dry_run:
        for home in filter(Path.is_dir, homes_of(source)):
            with locked(home):  # which also clears away an apply killed before it had a journal
                if journals and journals[-1].folder.parent == home:
                    if read_journals(source) != journals:
                        raise InputError(f"Another apply or undo changed {source}. Run undo again.")
                    restoration = take_back(journals[-1])
    return Undone(
        {
            "data": str(source),
            "dry_run": settings.dry_run,
            "undone": bool(journals),
            "relabelled": counts["label"],
            "dropped": counts["drop"],
            "left_alone": [{"path": path, "reason": why} for path, why in restoration.left_alone],
            "kept": str(restoration.kept) if restoration.kept else None,
            "applies_left": len(journals[:-1]),
        }
    )


def _changed(source: Path) -> Path:
    """The user may name the dataset through a link, or name the folder that holds its table."""
    tables = sorted(file for file in source.glob("*") if may_hold_labels(file.name))
    return next(filter(read_journals, [source, source.resolve(), *tables]), source)
