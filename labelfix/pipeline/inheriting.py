"""What a command takes over from a run that is given as DATA. Its own options win."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from labelfix.runs.run import Run, is_run, read_run
from labelfix.settings.method import MethodSettings


def input_run(settings: MethodSettings) -> Run | None:
    return read_run(Path(settings.data)) if is_run(Path(settings.data)) else None


def inherit[S: MethodSettings](settings: S, run: Run | None, *groups: Sequence[str]) -> S:
    """Take each group of settings from the run, unless one of the group was given."""
    unsaid = [group for group in groups if not any(getattr(settings, name) for name in group)]
    saved = run.settings if run else {}
    return replace(settings, **{n: saved[n] for group in unsaid for n in group if n in saved})
