"""Renaming and merging classes."""

from collections.abc import Sequence

from labelfix.data.names import as_label, some
from labelfix.errors import InputError
from labelfix.runs.review_log import LOG, append_step, asked_renames, fingerprint, read_steps
from labelfix.runs.run import Run


def choose_renames(run: Run, asked: Sequence[str]) -> dict[str, str]:
    """Return the review's renames, and over them those of --rename. All take effect at once."""
    classes, stated = run.summary["classes"], dict[str, str]()
    for text in asked:
        cuts = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
        pairs = [(as_label(old), as_label(new)) for old, new in cuts if new.strip()]
        if not pairs:
            raise InputError(f'--rename takes OLD=NEW, not "{text}".')
        if not (known := [(old, new) for old, new in pairs if old in classes]):
            raise InputError(
                f'--rename: the run has no class "{pairs[0][0]}". It has {some(classes, 20)}.'
            )
        old, new = known[-1]
        if stated.setdefault(old, new) != new:
            raise InputError(f'--rename gives "{old}" two new names. Keep one.')
    renames = asked_renames(read_steps(run.folder / LOG), classes) | stated
    return {old: new for old, new in renames.items() if old != new}


def record_renames(run: Run, renames: dict[str, str]) -> None:
    """Tell the review's log, or its decisions would bring the old names back in the next run."""
    step = {"dataset": fingerprint(run.dataset), "renamed": renames}
    steps = read_steps(log := run.folder / LOG)
    if renames and steps and not any(step.items() <= earlier.items() for earlier in steps):
        append_step(log, step)
