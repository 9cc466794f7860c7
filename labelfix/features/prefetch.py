"""Working ahead of a consumer, in threads or processes."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack

from threadpoolctl import threadpool_limits

from labelfix.features.devices import cores

TASKS_PER_WORKER = 3
MOST_THREADS = 8
"""More would only wait for the interpreter's lock, and each may hold a large decoded image."""


def prefetch[T, R](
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


def in_threads[T, R](work: Callable[[T], R], tasks: Sequence[T]) -> Iterator[R]:
    """Map array work over the cores, all of it: BLAS by itself shares out only the products."""
    if len(tasks) < 2:
        yield from map(work, tasks)
        return
    with ONE_BLAS_THREAD:
        yield from prefetch(work, tasks, min(cores(), MOST_THREADS))


class _OneBlasThread:
    """Counts its users, since generators that are read side by side end in any order."""

    def __init__(self) -> None:
        self.lock, self.users, self.limits = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.limits.enter_context(threadpool_limits(1, "blas"))
            self.users += 1

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.limits.close()


ONE_BLAS_THREAD = _OneBlasThread()
