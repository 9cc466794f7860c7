"""Notes and progress, on stderr: bars in a terminal and plain lines elsewhere."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

SECONDS_BETWEEN_LINES = 10


def printable(text: str) -> str:
    """Spell out control characters and undecodable bytes, which a terminal would act on."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def is_follower() -> bool:
    """Whether this is one of torchrun's processes, other than the first."""
    return "LOCAL_RANK" in os.environ and os.environ.get("RANK", "0") != "0"


def note(text: str) -> None:
    """Tell the user something. Under torchrun only the first rank speaks."""
    if not is_follower():
        with suppress(BrokenPipeError):  # nobody is listening, which is no reason to stop
            print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each further count of `unit` that is done."""
    start = last_line = time.monotonic()
    done = first = 0

    def count_in(count: int) -> None:
        nonlocal done, first, start, last_line
        if not done:  # start-up, such as loading a network, says nothing about the rate
            first, start, last_line = count, time.monotonic(), time.monotonic()
        done += count

    def status() -> str:
        rate = (done - first) / max(time.monotonic() - start, 1e-9)
        left = timedelta(seconds=round((total - done) / rate)) if rate else "?"
        return f"{done:,}/{total:,} {unit}, {rate:,.1f}/s, {left} left"

    if is_follower() or not sys.stderr.isatty():

        def advance_lines(count: int) -> None:
            nonlocal last_line
            count_in(count)
            if time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                note(f"{title}: {status()}")

        yield advance_lines
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = [TextColumn("{task.description}", markup=False), BarColumn(), "{task.fields[status]}"]
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:  # type: ignore[arg-type]
        task = bar.add_task(title, total=total, status=status())

        def advance_bar(count: int) -> None:
            count_in(count)
            bar.update(task, completed=done, status=status())

        yield advance_bar
