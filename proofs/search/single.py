"""Searches one box after another in the calling thread, and can go on in a part of a box."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.effort import Effort
from .arrays import Node, Problem
from .exploring import BRANCHES, CANDIDATE, SIZE, STUCK, TIE
from .worker import BETWEEN_LOOKS, Worker

_DEPTH, _FINDS = 400, 4


class Searched(NamedTuple):
    """Holds whether a box is proved to have no violation, or else any input that is one."""

    is_proved: bool
    counterexample: Array | None
    branches: int


class BoxSearch:
    """Holds the arrays for many short searches of one problem. Inputs are rows of input units.

    `breaks` replays an input, and is told why it was found. `count_values` takes the ends of boxes,
    and returns for each box and column 0, 1 or more. With `settles_ties`, one input speaks for a
    node of equal scores.
    """

    def __init__(
        self,
        problem: Problem,
        breaks: Callable[[Array, int], bool],
        count_values: Callable[[Array, Array], Array],
        effort: Effort,
        *,
        settles_ties: bool,
    ) -> None:
        self._left_open = (STUCK,) if settles_ties else (STUCK, TIE)
        self._worker, self._root = Worker(problem, _DEPTH, _FINDS), Node.root(problem)
        self._effort, self._breaks, self._count_values = effort, breaks, count_values
        self._whole = self._root.state.copy()
        self._stack = self._worker.stack
        self._counts, self._is_stuck = np.zeros(4, np.int64), False
        self._last: tuple[Array, Array] | None = None

    def run(self, low: Array, high: Array, most_branches: int) -> Searched:
        """Search a box depth first, up to its first counterexample.

        If it is a part of the last box, what is already proved of that is not searched again.
        Raises LimitError once the time is up.
        """
        last = None if self._is_stuck else self._last
        if last is not None and (last[0] <= low).all() and (high <= last[1]).all():
            self._narrow(low, high)
        else:
            self._counts[SIZE], self._is_stuck = 0, False
            self._push(low, high)
        self._last = low.copy(), high.copy()
        return self._go_on(most_branches)

    def _narrow(self, low: Array, high: Array) -> None:
        """Cut the open nodes down to a box, and drop those that lie outside it."""
        nodes, inputs = self._stack[: self._counts[SIZE]], len(self._root.low)
        lows, highs = (nodes[:, start : start + len(low)] for start in (1, 1 + inputs))
        lows[:], highs[:] = np.maximum(lows, low), np.minimum(highs, high)
        left = nodes[self._count_values(lows, highs).all(axis=1)]
        self._stack[: len(left)], self._counts[SIZE] = left, len(left)

    def _go_on(self, most_branches: int) -> Searched:
        counts, counterexample = self._counts, None
        counts[BRANCHES] = 0
        while 0 < counts[SIZE] < _DEPTH - _FINDS and counts[BRANCHES] < most_branches:
            self._effort.check()
            with self._worker.heeding(self._effort):
                finds = self._worker.explore(
                    counts, most_branches, BETWEEN_LOOKS, eager=True, spare=_FINDS
                )
            for find in finds:
                reason, (found, low, high) = int(find[0]), find[1:].reshape(3, 1, -1)
                if self._breaks(found, reason):
                    counterexample = found.copy()
                    if reason != CANDIDATE:  # its node was closed on the word of this input
                        self._push(low[0], high[0])
                elif reason in self._left_open and (self._count_values(low, high) > 1).any():
                    self._is_stuck = True
            if counterexample is not None:
                return Searched(False, counterexample, int(counts[BRANCHES]))
        return Searched(not counts[SIZE] and not self._is_stuck, None, int(counts[BRANCHES]))

    def _push(self, low: Array, high: Array) -> None:
        self._root.state[:] = self._whole
        self._root.low[: len(low)], self._root.high[: len(high)] = low, high
        self._stack[self._counts[SIZE]] = self._root.state
        self._counts[SIZE] += 1
