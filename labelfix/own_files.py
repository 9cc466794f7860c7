"""The names of what labelfix writes near a dataset, which is never part of one."""

from collections.abc import Set

RUNS = "labelfix-runs"
UNDO_SUFFIX = ".labelfix-undo"
LOCK_SUFFIX = ".labelfix-lock"
MARKER = ".labelfix-partial"
"""Shows that a partial folder is ours."""
CHANGES = "labelfix-changes.csv"
EARLIER_DROPS = "labelfix-earlier-drops.csv"
SUMMARY, LABELS, SETTINGS = "summary.json", "labels.csv", "settings.yaml"


def is_own_name(name: str) -> bool:
    return name in (RUNS, CHANGES, EARLIER_DROPS) or name.endswith((UNDO_SUFFIX, LOCK_SUFFIX))


def is_own_folder(names: Set[str]) -> bool:
    """Whether a folder that holds these names is a run, or something that we are still writing."""
    return MARKER in names or names >= {SUMMARY, LABELS, SETTINGS}
