"""Chooses and runs a learner, within the time limit."""

import math
from contextlib import suppress

import numpy as np

from ...core.choices import GrammarMethod
from ...core.errors import LimitError
from . import ga, paper_ga, sat
from .search_space import SearchSpace, Solution
from .task import LearningTask

_SHARE_FOR_CHECK = 0.1  # of the time, kept for checking the result
_DEVIATIONS = 2.5
_BRIEF_PROPAGATIONS, _BRIEF_RESTARTS = 40_000_000, 40


def allowed_errors(labels: list[bool], rate: float) -> int:
    """Return how many wrong labels this rate of noise may cause by chance.

    That is the mean plus 2.5 standard deviations, but at most half of the rarer label, so that a
    machine cannot pass by ignoring that label.
    """
    likely = rate * len(labels) + _DEVIATIONS * math.sqrt(len(labels) * rate * (1 - rate))
    return min(math.ceil(likely), min(labels.count(True), labels.count(False)) // 2)


def search(
    task: LearningTask,
    space: SearchSpace,
    method: GrammarMethod,
    desired: tuple[int, int],
    *,
    briefly: bool = False,
) -> Solution | None:
    """Return the learner's solution, or None if no machine passed. `task.best` is then nearest.

    With `briefly`, it gives up after a fixed amount of work.
    """
    with (
        task.effort.interruptible(),
        task.effort.reserving(_SHARE_FOR_CHECK),
        suppress(LimitError),
    ):
        if method == "paper":
            return paper_ga.learn(task, space, desired)
        if method == "sat" and not task.allowed_errors:
            return sat.learn(task, space, _BRIEF_PROPAGATIONS if briefly else math.inf)
        solution = ga.learn(task, space, _BRIEF_RESTARTS if briefly else None)
        return _minimised(solution, task, space) if solution and method == "sat" else solution
    return None


def _minimised(solution: Solution, task: LearningTask, space: SearchSpace) -> Solution:
    """Shrink an evolved machine by SAT, on the labels as that machine corrects them.

    Counting errors stalls the solver, so under noise evolution picks the labels to overrule.
    """
    labels = task.labels ^ np.isin(range(len(task.labels)), task.misclassified(solution.network))
    corrected = LearningTask(task.alphabet, zip(task.words, labels, strict=True), task.effort)
    within = SearchSpace(space.symbols, *solution.kind, solution.network.shape.working + 1)
    with task.effort.interruptible(), suppress(LimitError):
        return (sat.learn(corrected, within) or solution)._replace(is_minimal=False)
    return solution
