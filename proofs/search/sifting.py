"""Searches many small boxes on all cores, each only up to its first candidate."""

from functools import partial

import numpy as np

from ...core.arrays import Array, Indices
from ...core.compiled import compiling
from ...core.effort import Effort
from .arrays import Problem
from .exploring import LEFT_OPEN
from .worker import Worker, threads

_DEPTH, _TASKS = 100, 8


def sift(
    problem: Problem, lows: Array, highs: Array, most_branches: int, effort: Effort
) -> tuple[Indices, Array]:
    """Return whether each box is PROVED, has a FIND or is LEFT_OPEN, and each find's input."""
    boxes = np.empty((len(lows), 2, problem.columns.ends.shape[1]))
    boxes[:] = problem.columns.ends
    boxes[:, 0, : lows.shape[1]], boxes[:, 1, : lows.shape[1]] = lows, highs
    boxes = np.hstack([np.full((len(lows), 1), float(LEFT_OPEN)), boxes.reshape(len(lows), -1)])
    with compiling("the prover", effort):
        _sifted(problem, boxes[:0], most_branches, effort)
    parts = np.array_split(boxes, min(_TASKS, 1 + len(boxes) // 64))
    with threads(effort) as run:
        boxes = np.vstack(run([partial(_sifted, problem, p, most_branches, effort) for p in parts]))
    return boxes[:, 0].astype(np.intp), boxes[:, 1 : 1 + lows.shape[1]]


def _sifted(problem: Problem, boxes: Array, most_branches: int, effort: Effort) -> Array:
    worker, boxes = Worker(problem, _DEPTH, 4), boxes.copy()
    done = worker.sift(boxes[:0], most_branches)
    while done < len(boxes) and not effort.must_stop():
        with worker.heeding(effort):
            done += worker.sift(boxes[done:], most_branches)
    return boxes
