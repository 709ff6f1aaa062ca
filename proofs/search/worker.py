"""Calls the compiled search with one thread's arrays, and stops it when the time is up."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...core.arrays import Array, Integers
from ...core.effort import Effort
from ...core.references import by_reference
from ...core.threads import thread_count
from .arrays import Problem
from .exploring import FINDS, explore
from .workspace import Work

BETWEEN_LOOKS = 1e9  # multiplications between two looks at the clock

_NO_BOXES = np.empty((0, 0))
_MANY_WEIGHTS = 100_000  # beyond which one node can take a noticeable time


class Worker:
    """Holds a problem with the arrays to search it, and a `stack` of this many nodes."""

    def __init__(self, problem: Problem, depth: int, finds: int, log_size: int = 0) -> None:
        self.work, self._is_slow = (
            Work.of(problem, log_size),
            len(problem.hidden.weights) > _MANY_WEIGHTS,
        )
        self._root = self.work.node.state.copy()
        self.references = by_reference(problem), by_reference(self.work)
        self.stack = np.empty((depth, len(self.work.node.state)))
        self._finds = np.empty((finds, 1 + 3 * len(self.work.node.low)))

    def explore(
        self, counts: Integers, budget: int, most_spent: float, *, eager: bool, spare: int = 0
    ) -> Array:
        """Search from the top of the stack, keeping `spare` rows of it free. Return the finds."""
        counts[FINDS], stack = 0, self.stack[: len(self.stack) - spare]
        explore(*self.references, stack, counts, budget, most_spent, self._finds, eager, _NO_BOXES)
        return self._finds[: counts[FINDS]]

    def sift(self, boxes: Array, budget: int) -> int:
        """Search some of these boxes alone, as `explore` describes. Return how many."""
        self.stack[-1], counts = self._root, np.zeros(4, np.int64)
        return explore(
            *self.references, self.stack, counts, budget, BETWEEN_LOOKS, self._finds, True, boxes
        )

    @contextmanager
    def heeding(self, effort: Effort) -> Iterator[None]:
        """Have the kernels in the block stop at the time limit, even in the middle of a node."""
        if not (self._is_slow and math.isfinite(left := effort.seconds_left)):
            yield
            return
        timer = threading.Timer(left, self.work.must_stop.fill, [True])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            self.work.must_stop.fill(False)


@contextmanager
def threads(
    effort: Effort,
) -> Iterator[Callable[[Sequence[Callable[[], Any]]], list[Any]]]:
    """Yield a function that runs tasks. Rounds are too short for joblib, except on a cluster."""
    if effort.has_cluster:
        yield lambda tasks: effort.run_parallel(tasks, lambda _: None)
        return
    with ThreadPoolExecutor(thread_count(effort.jobs)) as pool:
        yield lambda tasks: list((pool.map if len(tasks) > 1 else map)(lambda task: task(), tasks))
