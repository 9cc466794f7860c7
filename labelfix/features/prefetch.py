"""Working ahead of a consumer."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

from labelfix.features.devices import cores

T = TypeVar("T")
R = TypeVar("R")

TASKS_PER_WORKER = 3
MOST_THREADS = 8
"""More would only wait for the interpreter's lock."""


def prefetch(
    work: Callable[[T], R],
    tasks: Iterable[T],
    workers: int,
    executor: Callable[[int], Executor] = ThreadPoolExecutor,
    lead: int = 0,
) -> Iterator[R]:
    """Map in order. Executor.map would queue every task at once, and hold every result.

    `lead` further tasks are kept ready, for a consumer that takes so many at a time.
    """
    waiting: deque[Future[R]] = deque()
    with executor(workers) as pool:
        for task in tasks:
            waiting.append(pool.submit(work, task))
            if len(waiting) > TASKS_PER_WORKER * workers + lead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def in_threads(work: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """Map array work over the cores. Small products gain nothing from the threads of BLAS."""
    with threadpool_limits(1, "blas"):
        yield from prefetch(work, tasks, min(cores(), MOST_THREADS))
