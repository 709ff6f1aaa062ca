"""Runs the search in rounds on all cores, and replays what it finds between them.

A round's jobs depend only on the rounds before, so the result is the same on any number of cores.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, Integers, Mask
from ...core.compiled import compiling
from ...core.effort import Effort
from .arrays import NONE, Node, Problem
from .exploring import BRANCHES, CANDIDATE, SIZE, STUCK, TIE, TOUCHES
from .transcript import Numbering, Pieces, Transcript, pieces_of
from .worker import Worker, threads

NEAR_MISSES = 16  # that a root keeps

_JOBS = 8  # of a round
_NODES_OF_A_JOB, _DEPTH, _FINDS = 4, 96, 256
_FIRST_BUDGET = 8  # nodes of a job, which double with each round
_OF_A_TASK, _LEAST_OF_A_JOB = 4e8, 2e7  # multiplications
_EAGER_ROUNDS = 30
_MOST_STUCK = 2_000
_FIRST_LOG_SIZE = 1 << 21
_SORTED_BYTES = 200e6  # beyond that the newest nodes go first, which keeps their number down


@dataclass
class Root:
    """Holds the search in one box. `stuck` are the ends of the boxes that it had to leave open.

    `near_misses` are inputs that seemed to break the claim, and did not when they were replayed.
    `settled` counts the nodes that were closed on the word of such a replay. `spent` estimates
    the multiplications so far.
    """

    start: Array
    box: tuple[Array, Array]
    open: list[Array]
    stuck: list[Array] = field(default_factory=list)
    counterexample: Array | None = None
    near_misses: list[Array] = field(default_factory=list)
    settled: int = 0
    branches: int = 0
    spent: float = 0.0
    touches: int = 0
    transcript: Transcript = field(default_factory=Transcript)

    @classmethod
    def of(cls, problem: Problem, low: Array, high: Array) -> "Root":
        """Start with a box that is given by the ends of its input units."""
        node = Node.root(problem)
        node.low[: len(low)], node.high[: len(high)] = low, high
        return cls(node.state, (low, high), [node.state])

    def reopen(self) -> None:
        """Make ready for a search with less slack. It starts anew if it had to drop any node."""
        self.near_misses = []
        if self.stuck:
            self.open, self.transcript, self.settled = [self.start], Transcript(), 0
            self.stuck = []

    @property
    def is_proved(self) -> bool:
        return not self.open and not self.stuck and self.counterexample is None


class Replay(NamedTuple):
    """Holds two functions of rows of input units.

    One tells which of the inputs break the claim. The other tells which boxes, given by their two
    ends, hold only one input. With `settles_ties`, one input speaks for a node of equal scores.
    """

    breaks: Callable[[Array], Mask]
    is_point: Callable[[Array, Array], Mask]
    settles_ties: bool = True


class _Outcome(NamedTuple):
    nodes: Array
    counts: Integers
    spent: float
    finds: Array
    pieces: Pieces | None


def search(
    problem: Problem,
    roots: Sequence[Root],
    replay: Replay,
    effort: Effort,
    *,
    most_branches: int,
    report: Callable[[], None],
    numbering: Numbering | None = None,
    is_enough: Callable[[Root], bool] | None = None,
) -> None:
    """Search each root until it is closed or refuted, passes `most_branches`, or the time is up.

    With the `numbering` of a certificate, each root gets a transcript. A root also stops once it
    `is_enough`.
    """
    runner = _Runner(problem, numbering, effort)
    with compiling("the prover", effort):
        runner.run([Node.root(problem).state[None]], 0, 0.0, is_eager=True)
    with threads(effort) as run:
        for number in range(1 << 62):
            active = [root for root in roots if _goes_on(root, most_branches)]
            active = [root for root in active if not (is_enough and is_enough(root))]
            if not active or effort.must_stop():
                return
            jobs = [
                (root, nodes)
                for root in active
                for nodes in _next_nodes(root, -(-_JOBS // len(active)))
            ]
            shares = [jobs[at::_JOBS] for at in range(min(_JOBS, len(jobs)))]
            budget = _FIRST_BUDGET << min(number, 20)
            most_spent = max(_LEAST_OF_A_JOB, _OF_A_TASK / len(shares[0]))
            is_eager = number < _EAGER_ROUNDS and not is_enough
            tasks = [
                partial(runner.run, [n for _, n in share], budget, most_spent, is_eager=is_eager)
                for share in shares
            ]
            outcomes = [outcome for results in run(tasks) for outcome in results]
            _take_in([root for share in shares for root, _ in share], outcomes, replay)
            # Only now do the nodes leave, so that Ctrl-C cannot lose any and feign a proof.
            for root, nodes in jobs:
                del root.open[: len(nodes)]
            report()


def _goes_on(root: Root, most_branches: int) -> bool:
    is_within_limits = root.branches < most_branches and len(root.stuck) < _MOST_STUCK
    return bool(root.open) and root.counterexample is None and is_within_limits


def _next_nodes(root: Root, jobs: int) -> list[Array]:
    """Put the nodes with the highest bounds first, and deal some of them to each job."""
    if len(root.open) * root.open[0].nbytes < _SORTED_BYTES:
        root.open.sort(key=lambda state: -state[0])
    else:
        newest = jobs * _NODES_OF_A_JOB
        root.open[:] = [*root.open[-newest:], *root.open[:-newest]]
    chosen = root.open[: jobs * _NODES_OF_A_JOB]
    return [np.array(chosen[at::jobs][::-1]) for at in range(min(jobs, len(chosen)))]


class _Runner:
    """Runs jobs in any thread, or on another machine, and keeps the arrays for the next."""

    def __init__(self, problem: Problem, numbering: Numbering | None, effort: Effort) -> None:
        self._problem, self._numbering, self._effort = problem, numbering, effort
        self._idle: list[Worker] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return _Runner, (self._problem, self._numbering, self._effort)

    def run(
        self, jobs: list[Array], budget: int, most_spent: float, *, is_eager: bool
    ) -> list[_Outcome]:
        """Explore from each job's nodes, for this many nodes and multiplications."""
        numbering, outcomes = self._numbering, list[_Outcome]()
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = self._worker(_FIRST_LOG_SIZE if numbering else 0)
        while len(outcomes) < len(jobs):
            nodes, log, counts = jobs[len(outcomes)], worker.work.log, np.zeros(4, np.int64)
            worker.stack[: len(nodes)], counts[SIZE], log.size[0] = nodes, len(nodes), 0
            with worker.heeding(self._effort):
                own = 0 if self._effort.must_stop() else budget
                finds = worker.explore(counts, own, most_spent, eager=is_eager).copy()
            if numbering and log.size[0] > len(log.entries):
                worker = self._worker(2 * log.size[0])
                continue
            pieces = pieces_of(log.entries[: log.size[0]], numbering) if numbering else None
            outcomes.append(
                _Outcome(
                    worker.stack[: counts[SIZE]].copy(),
                    counts,
                    float(worker.work.spent[0]),
                    finds,
                    pieces,
                )
            )
        self._idle.append(worker)
        return outcomes

    def _worker(self, log_size: int) -> Worker:
        return Worker(self._problem, _NODES_OF_A_JOB + _DEPTH, _FINDS, log_size)


def _take_in(roots: list[Root], outcomes: list[_Outcome], replay: Replay) -> None:
    """Replay the finds of a round, and give each root its counts and the nodes that are left."""
    finds = np.concatenate([outcome.finds for outcome in outcomes])
    if len(finds):
        owners = [
            root for root, outcome in zip(roots, outcomes, strict=True) for _ in outcome.finds
        ]
        reasons, (points, lows, highs) = finds[:, 0], np.hsplit(finds[:, 1:], 3)
        for at in np.flatnonzero(breaks := replay.breaks(points))[::-1]:
            owners[at].counterexample = points[at]
        # An exception on a boundary is often a short number that the search has missed by a hair.
        is_open = (reasons == STUCK) | ((reasons == TIE) & (not replay.settles_ties))
        stuck = np.flatnonzero(is_open & ~breaks)
        rounded = points[stuck].astype(np.float32).astype(np.float64)
        for at in np.flatnonzero(replay.breaks(rounded))[::-1]:
            owners[stuck[at]].counterexample = rounded[at]
        for at in stuck[~replay.is_point(lows[stuck], highs[stuck])]:
            owners[at].stuck.append(np.append(lows[at], highs[at]))
        for at in np.flatnonzero(~breaks):
            owners[at].settled += bool(reasons[at] != CANDIDATE)
            if len(owners[at].near_misses) < NEAR_MISSES:
                owners[at].near_misses.append(points[at])
    for root, outcome in zip(roots, outcomes, strict=True):
        if outcome.pieces:
            new = np.flatnonzero(outcome.nodes[:, -1] == NONE)[::-1]  # the top is searched first
            outcome.nodes[new, -1] = root.transcript.add(outcome.pieces, len(new))
        root.open.extend(state.copy() for state in outcome.nodes)
        root.branches += int(outcome.counts[BRANCHES])
        root.spent += outcome.spent
        root.touches += int(outcome.counts[TOUCHES])
