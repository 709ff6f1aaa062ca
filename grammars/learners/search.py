"""Runs one of the learners, and keeps the best machine if time ends first."""

import math
from contextlib import suppress

import numpy as np

from ...core.errors import LimitError
from . import ga, paper, sat
from .lesson import Lesson
from .scope import Found, Scope

_SHARE_FOR_CHECK = 0.1
_DEVIATIONS = 2.5


def allowed_errors(labels: list[bool], rate: float) -> int:
    """What this rate of noise may do by chance. Never so many that one label can be ignored."""
    likely = rate * len(labels) + _DEVIATIONS * math.sqrt(len(labels) * rate * (1 - rate))
    return min(math.ceil(likely), min(labels.count(True), labels.count(False)) // 2)


def search(lesson: Lesson, scope: Scope, method: str, desired: tuple[int, int]) -> Found | None:
    """None if no machine passed. `lesson.best` then has the one that came nearest."""
    with (
        lesson.effort.interruptible(),
        lesson.effort.reserving(_SHARE_FOR_CHECK),
        suppress(LimitError),
    ):
        if method == "paper":
            return paper.learn(lesson, scope, desired)
        if method == "sat" and not lesson.allowed_errors:
            return sat.learn(lesson, scope)
        found = ga.learn(lesson, scope)
        return _tidied(found, lesson, scope) if found and method == "sat" else found
    return None


def _tidied(found: Found, lesson: Lesson, scope: Scope) -> Found:
    """Counting errors stalls a solver, so evolution picks the labels to overrule for SAT."""
    labels = lesson.labels ^ np.isin(range(len(lesson.labels)), lesson.wrong(found.network))
    corrected = Lesson(lesson.alphabet, zip(lesson.words, labels, strict=True), lesson.effort)
    within = Scope(scope.symbols, *found.kind, found.network.shape.working + 1)
    with lesson.effort.interruptible(), suppress(LimitError):
        return (sat.learn(corrected, within) or found)._replace(is_least=False)
    return found
