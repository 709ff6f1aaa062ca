"""Calls the compiled search with one thread's arrays, and stops it when the time is up."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ...core.arrays import Array, Integers
from ...core.effort import Effort
from ...core.references import by_reference
from .arrays import Problem
from .exploring import FINDS, explore
from .workspace import Work

_MANY_WEIGHTS = 100_000  # beyond which one node can take a noticeable time


class Worker:
    """Holds a problem with the arrays to search it, and a `stack` of this many nodes."""

    def __init__(self, problem: Problem, depth: int, finds: int, log_size: int = 0) -> None:
        self.work, self._is_slow = (
            Work.of(problem, log_size),
            len(problem.hidden.weights) > _MANY_WEIGHTS,
        )
        self.references = by_reference(problem), by_reference(self.work)
        self.stack = np.empty((depth, len(self.work.node.state)))
        self._finds = np.empty((finds, 1 + 3 * len(self.work.node.low)))

    def explore(
        self, counts: Integers, budget: int, most_spent: float, *, eager: bool, spare: int = 0
    ) -> Array:
        """Search from the top of the stack, keeping `spare` rows of it free. Return the finds."""
        counts[FINDS], stack = 0, self.stack[: len(self.stack) - spare]
        explore(*self.references, stack, counts, budget, most_spent, self._finds, eager)
        return self._finds[: counts[FINDS]]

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
