"""Shares short pieces of numpy work among the cores. numpy runs them without Python's lock."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def thread_count(jobs: int) -> int:
    """Return how many threads `jobs` asks for, where -1 is all the cores that we may use."""
    if jobs > 0:
        return jobs
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    work: Callable[[Piece], Result], pieces: Sequence[Piece], threads: int
) -> list[Result]:
    """Apply `work` to each piece, and return the results in order. It must not call this again.

    The threads are kept between calls, so a piece of a millisecond is worth sharing.
    """
    if threads == 1 or len(pieces) < 2:
        return list(map(work, pieces))
    return list(_pool(threads, os.getpid()).map(work, pieces))


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Return the pool of a process. A forked one has none of its parent's threads."""
    return ThreadPoolExecutor(threads, "rulescope")
