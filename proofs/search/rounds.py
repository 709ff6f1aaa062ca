"""Runs the search in rounds on all cores, and replays what it finds between them.

A round's jobs depend only on the rounds before, so the result is the same on any number of cores.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Integers, Mask
from ...core.compiled import compiling
from ...core.effort import Effort
from .arrays import NONE, Node, Problem, Work
from .exploring import BRANCHES, CANDIDATE, FINDS, SIZE, STUCK, TIE, TOUCHES, explore
from .transcript import Numbering, Pieces, Transcript, pieces_of

NEAR_MISSES = 16  # that a root keeps

_JOBS = 8  # of a round
_NODES_OF_A_JOB, _DEPTH, _FINDS = 4, 96, 256
_FIRST_BUDGET, _ROUND_WORK = 8, 3e8  # nodes of a job at first, and then multiplications
_EAGER_ROUNDS = 30
_MOST_STUCK = 2_000
_FIRST_LOG_SIZE = 1 << 21
_SORTED_BYTES = 200e6  # beyond that the newest nodes go first, which keeps their number down


@dataclass
class Root:
    """Holds the search in one box. `stuck` are the ends of the boxes that it had to leave open.

    `near_misses` are inputs that seemed to break the claim, and did not when they were replayed.
    `settled` counts the nodes that were closed on the word of such a replay.
    """

    start: Array
    box: tuple[Array, Array]
    open: list[Array]
    stuck: list[Array] = field(default_factory=list)
    counterexample: Array | None = None
    near_misses: list[Array] = field(default_factory=list)
    settled: int = 0
    branches: int = 0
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
    with compiling("the prover", effort):
        _run_jobs(problem, [(Node.root(problem).state[None], 0, True)], None)
    most = max(_FIRST_BUDGET, int(_ROUND_WORK / _work_of_a_node(problem)))
    with _workers(effort) as run:
        for number in range(1 << 62):
            active = [root for root in roots if _goes_on(root, most_branches)]
            active = [root for root in active if not (is_enough and is_enough(root))]
            if not active or effort.must_stop():
                return
            budget = min(
                _FIRST_BUDGET << min(number, 20),
                max(_FIRST_BUDGET, most * _JOBS // max(_JOBS, len(active))),
            )
            jobs = [
                (root, nodes)
                for root in active
                for nodes in _next_nodes(root, -(-_JOBS // len(active)))
            ]
            shares = [jobs[at::_JOBS] for at in range(min(_JOBS, len(jobs)))]
            is_eager = number < _EAGER_ROUNDS and not is_enough
            tasks = [
                partial(_run_jobs, problem, [(n, budget, is_eager) for _, n in share], numbering)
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


def _work_of_a_node(problem: Problem) -> float:
    """Estimate a node's multiplications, so that a round takes about as long for any model."""
    passes = 20 + (len(problem.hidden.bias) - problem.hidden.start) / 2
    return float(
        passes * len(problem.hidden.weights)
        + 20 * len(problem.trees.test_of)
        + 100 * len(problem.gates.kinds)
        + 2e4
    )


def _next_nodes(root: Root, jobs: int) -> list[Array]:
    """Put the nodes with the highest bounds first, and deal some of them to each job."""
    if len(root.open) * root.open[0].nbytes < _SORTED_BYTES:
        root.open.sort(key=lambda state: -state[0])
    else:
        newest = jobs * _NODES_OF_A_JOB
        root.open[:] = [*root.open[-newest:], *root.open[:-newest]]
    chosen = root.open[: jobs * _NODES_OF_A_JOB]
    return [np.array(chosen[at::jobs][::-1]) for at in range(min(jobs, len(chosen)))]


def _run_jobs(
    problem: Problem, jobs: list[tuple[Array, int, bool]], numbering: Numbering | None
) -> list[_Outcome]:
    """Explore from each job's nodes for its budget."""
    work, outcomes = Work.of(problem, _FIRST_LOG_SIZE if numbering else 0), []
    stack = np.empty((_NODES_OF_A_JOB + _DEPTH, len(work.node.state)))
    finds = np.empty((_FINDS, 1 + 3 * len(work.node.low)))
    for nodes, budget, is_eager in jobs:
        while True:
            counts = np.zeros(4, np.int64)
            stack[: len(nodes)], counts[SIZE], work.log.size[0] = nodes, len(nodes), 0
            explore(problem, work, stack, counts, budget, finds, is_eager)
            if not numbering or work.log.size[0] <= len(work.log.entries):
                break
            work = Work.of(problem, 2 * work.log.size[0])
        pieces = pieces_of(work.log.entries[: work.log.size[0]], numbering) if numbering else None
        left, found = stack[: counts[SIZE]].copy(), finds[: counts[FINDS]].copy()
        outcomes.append(_Outcome(left, counts, found, pieces))
    return outcomes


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
        root.touches += int(outcome.counts[TOUCHES])


@contextmanager
def _workers(
    effort: Effort,
) -> Iterator[Callable[[Sequence[Callable[[], list[_Outcome]]]], list[list[_Outcome]]]]:
    """Yield a function that runs tasks. Rounds are too short for joblib, except on a cluster."""
    if effort.has_cluster:
        yield lambda tasks: effort.run_parallel(tasks, lambda _: None)
        return
    with ThreadPoolExecutor(effort.jobs if effort.jobs > 0 else os.cpu_count()) as pool:
        yield lambda tasks: list(pool.map(lambda task: task(), tasks))
