"""A run's review log: a line of JSON for each step that a person took. See docs/formats.md.

It is only ever appended to, so several programs can write it, and a kill loses no whole line.
"""

import errno
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from labelfix.data.dataset import Dataset
from labelfix.errors import InputError
from labelfix.issues.decisions import Decision
from labelfix.versions import require_known

FORMAT = 1
LOG = "review.jsonl"

Step = Mapping[str, Any]


def append_step(file: Path, step: Step) -> int:
    """Return, once the step is on disk, the number of bytes that it took."""
    line = json.dumps({"format": FORMAT, **step}, default=_stated).encode() + b"\n"
    try:
        with file.open("a+b", buffering=0) as log:
            log.seek(max((size := log.seek(0, os.SEEK_END)) - 1, 0))
            line = line if log.read(1) in (b"", b"\n") else b"\n" + line
            try:
                if log.write(line) < len(line):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                os.fsync(log.fileno())
            except OSError:
                log.truncate(size)
                raise
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}. Nothing was decided.") from error
    return len(line)


def _stated(decision: Decision) -> dict[str, Any]:
    return {name: value for name, value in vars(decision).items() if value}


def read_steps(file: Path) -> list[Step]:
    """A line that a kill or a full disk cut short was never shown as made, and is passed over."""
    steps = []
    for line in file.read_bytes().splitlines() if file.exists() else []:
        with suppress(ValueError):
            steps.append(json.loads(line))
    for step in steps:
        if not isinstance(step, dict) or "format" not in step:
            raise InputError(f"{file} is not a review log of labelfix. Move it away.")
        require_known(step["format"], FORMAT, file)
    return steps


def as_decisions(entries: Sequence[Mapping[str, Any]]) -> list[Decision]:
    blank: dict[str, Any] = {"path": "", "label": "", "sha256": ""}
    return [Decision(**{**blank, **entry}) for entry in entries]


def logged_decisions(steps: Sequence[Step], dataset: Dataset) -> list[Decision]:
    """Return every decision in order, under the names that an apply has since given the classes."""
    decisions = [decision for step in steps for decision in as_decisions(step.get("decide", []))]
    classes, before = set(dataset.classes), 0
    for step in steps:
        before += len(step.get("decide", []))
        names = step.get("renamed", {})
        # After a swap the old name is still a class, but it means another.
        reused = set(names.values()) if names and step["dataset"] != fingerprint(dataset) else ()
        for index, decision in enumerate(decisions if names else []):
            old = decision.label
            if old in names and (old not in classes or (old in reused and index < before)):
                decisions[index] = replace(decision, label=names[old])
    return decisions


def asked_renames(steps: Sequence[Step], classes: Sequence[str]) -> dict[str, str]:
    """Return the new name that a person has given each of these classes, if any."""
    latest: Step = next((step["rename"] for step in reversed(steps) if "rename" in step), {})
    return {old: latest[old] for old in classes if old in latest}


def fingerprint(dataset: Dataset) -> str:
    """Equal for datasets with the same rows and labels, in the same order."""
    text = "\0".join(map("\n".join, (dataset.paths, dataset.hashes, dataset.labels)))
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:24]
