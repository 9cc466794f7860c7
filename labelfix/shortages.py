"""Running out of memory or of disk, which each library reports in its own way."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from labelfix.errors import InputError

# Only CUDA's allocator has an error type for it. MPS, the CPU's allocator, cuBLAS and OpenVINO
# raise a plain RuntimeError.
_NO_MEMORY = re.compile(
    "out of memory|can't allocate memory|not enough memory|invalid buffer size|alloc_failed"
    "|failed to allocate|bad_alloc",
    re.IGNORECASE,
)
# Libraries in Rust give the text alone, and numpy only counts the bytes that it wrote.
_NO_SPACE = re.compile(r"No space left on device|not enough space on the disk|\d+ requested and")
LESS_MEMORY = (
    "Close other programs, or use fewer rows or a smaller --backbone. On a GPU, --device cpu has "
    "more room."
)


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return isinstance(error, RuntimeError) and bool(_NO_MEMORY.search(str(error)))


@contextmanager
def needing_memory(advice: str = LESS_MEMORY) -> Iterator[None]:
    """Turn a failed allocation, on any device, into an InputError."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise InputError(f"Ran out of memory. {advice}") from error


def is_disk_full(error: BaseException) -> bool:
    full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    return full or (not isinstance(error, InputError) and bool(_NO_SPACE.search(str(error))))


@contextmanager
def writing_to(place: str | os.PathLike[str]) -> Iterator[None]:
    """Name `place` if the disk fills. A write to a file that is already open names nothing."""
    try:
        yield
    except Exception as error:
        if not is_disk_full(error) or getattr(error, "filename", None):
            raise
        code = getattr(error, "errno", None) or errno.ENOSPC
        raise OSError(code, os.strerror(code), os.fspath(place)) from error
