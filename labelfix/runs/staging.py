"""Building a run beside its place, so that a failure leaves any earlier run whole."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from labelfix.atomic import replacing
from labelfix.errors import InputError
from labelfix.own_files import LOCK_SUFFIX, MARKER, RUNS
from labelfix.progress import note
from labelfix.runs.review_log import LOG, append_step, read_steps
from labelfix.runs.run import SUMMARY, is_run, read_run
from labelfix.shortages import writing_to


@dataclass
class Stage:
    command: str
    folder: Path
    """Where the run is built."""
    target: Path
    """Where it goes when it is whole."""
    whole: bool = False

    def checkpoints(self) -> list[Path]:
        return sorted(self.folder.glob("checkpoint*"))

    def commit(self) -> None:
        """Put the run in place, keeping whatever the user added to an earlier one."""
        self.whole = True
        try:
            if self.target.exists():
                _require_replaceable(self.target, self.command)
                self.target.rename(_aside(self.target))
            self.folder.rename(self.target)
        except (OSError, InputError) as error:
            with suppress(OSError):
                _finish_swap(self.target)
            why = str(error)
            if isinstance(error, OSError):
                why = (
                    f"Cannot replace {self.target} ({error.strerror}). Close any of its files "
                    "that a program holds open, such as labels.csv in Excel."
                )
            raise InputError(f"{why} The finished run is kept as {self._rescue()}.") from error
        (self.target / MARKER).unlink()
        _finish_swap(self.target)

    def _rescue(self) -> Path:
        """Move a whole run to a free name, where the next command will not clear it away."""
        kept = _unused(f"{self.target}-new")
        try:
            self.folder.rename(kept)
        except OSError:
            kept = self.folder
        with suppress(OSError):
            (kept / MARKER).unlink()
            summary = json.loads((kept / SUMMARY).read_bytes())
            for key in ("run", "data"):  # the table of a data frame lies in the run
                if (old := Path(summary[key])).is_relative_to(self.target):
                    summary[key] = str(kept / old.relative_to(self.target))
            with replacing(kept / SUMMARY) as temporary:
                temporary.write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
        return kept


@contextmanager
def staged(
    out: str | os.PathLike[str] | None, command: str, resume: bool = False, owner: bool = True
) -> Iterator[Stage]:
    """Yield the stage for a run at `out`. After a failure it is kept only for its checkpoint.

    Of the processes that torchrun starts, only the `owner` touches the folder.
    """
    if resume and out is None:
        raise InputError("--resume needs the --out of the run to go on with.")
    fresh = f"{RUNS}/{time.strftime('%Y%m%d-%H%M%S')}-{command}"
    target = Path(out).resolve() if out else _unused(fresh)
    if os.path.ismount(target):
        raise InputError(f"{target} is a mount point. Name a folder inside it: --out {target}/run")
    stage = Stage(command, target.with_name(target.name + ".partial"), target)
    if not owner:
        yield stage
        return
    with _locked(target):
        _finish_swap(target)
        if target.exists():
            _require_replaceable(target, command)
        marker = stage.folder / MARKER
        if stage.folder.exists() and not marker.exists() and any(stage.folder.iterdir()):
            raise InputError(
                f"{stage.folder} is not labelfix's, and in the way. Pick another --out."
            )
        stage.folder.mkdir(exist_ok=True)
        marker.touch()
        if not resume:
            _set_checkpoints_aside(stage)
            for file in stage.folder.iterdir():
                if file != marker:
                    file.unlink()
        try:
            with writing_to(target):
                yield stage
        finally:
            if stage.folder.exists() and not (stage.whole or stage.checkpoints()):
                shutil.rmtree(stage.folder)


@contextmanager
def _locked(target: Path) -> Iterator[None]:
    """The lock lies beside the run, since Windows renames no folder that holds an open file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_name(f".{target.name}{LOCK_SUFFIX}"), timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(f"Another labelfix is writing {target}. Pick another --out.") from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows deletes it on release instead
            os.unlink(lock.lock_file)
        lock.release()


def _set_checkpoints_aside(stage: Stage) -> None:
    """Forgetting --resume must not cost hours of training."""
    if checkpoints := stage.checkpoints():
        other = _unused(f"{stage.target}-interrupted")
        (folder := Path(f"{other}.partial")).mkdir()
        (folder / MARKER).touch()
        for file in checkpoints:
            file.rename(folder / file.name)
        note(f"Starting afresh. The interrupted training goes on with: --resume --out {other}")


def _unused(stem: str) -> Path:
    names = (Path(f"{stem}-{n}" if n > 1 else stem) for n in count(1))
    return next(p.resolve() for p in names if not p.exists() and not Path(f"{p}.partial").exists())


def _aside(target: Path) -> Path:
    return target.with_name(f".{target.name}.replaced")


def _require_replaceable(target: Path, command: str) -> None:
    if Path.cwd().is_relative_to(target):
        raise InputError(f"--out {target} holds the working directory. Name a folder of its own.")
    if target.is_dir() and not any(target.iterdir()):
        return
    if not is_run(target):
        raise InputError(
            f"{target} exists and is not a run, so it is left alone. Pick another --out."
        )
    if (earlier := read_run(target).summary.get("command")) != command:
        raise InputError(
            f"{target} is a run of {earlier}, so it is left alone. Pick another --out."
        )


def _finish_swap(target: Path) -> None:
    """Clear away a replaced run, or bring it back if a kill came before its successor landed."""
    aside = _aside(target)
    if not aside.exists():
        return
    if not target.exists():
        aside.rename(target)
        return
    summary = aside / SUMMARY
    ours = set(json.loads(summary.read_bytes())["files"]) if summary.exists() else set()
    # The review comes over first, as a person may be at work, and the list of files goes last.
    for file in sorted(aside.iterdir(), key=lambda file: (file.name != LOG, file == summary)):
        if file.name in ours or file.name == MARKER:
            file.unlink()
        elif file.name == LOG and (target / LOG).exists():
            for step in read_steps(file):
                append_step(target / LOG, step)
            file.unlink()
        else:
            names = (target / ("earlier-" * n + file.name) for n in count())
            file.rename(next(name for name in names if not name.exists()))
    aside.rmdir()
