"""Measures how fidelity grows with size, by cutting the same rules short."""

import heapq
from itertools import count

import numpy as np
import pandas as pd

from ..core.arrays import Indices
from ..logic.conditions import Concept, Condition, condition_count, scores_read, walk
from ..logic.evaluate import Evaluator
from ..logic.nodes import Leaf
from ..logic.rules import Rules

_MOST_STEPS = 2_000


def fidelity_by_size(
    rules: Rules, frame: pd.DataFrame, predicted: Indices, answers: Indices
) -> list[tuple[int, float]]:
    """Return (conditions, fidelity) as the tests that most rows reach are added one by one.

    Rows that the tests so far leave undecided all get the commonest of their `answers`.
    """
    evaluator, size, order = Evaluator(frame, rules.used_concepts), _SizeCounter(rules), count()
    pending: list[tuple[int, int, int, Indices, int]] = []

    def reach(index: int, rows: Indices) -> int:
        """Queue the node's test, and return how many rows are right if the rules end here."""
        if isinstance(rules.nodes[index], Leaf) or not len(rows):
            return int((predicted[rows] == answers[rows]).sum())
        right = int(np.bincount(answers[rows][answers[rows] >= 0], minlength=1).max())
        heapq.heappush(pending, (-len(rows), next(order), index, rows, right))
        return right

    right = reach(0, np.flatnonzero(evaluator.holds(rules.domain)))
    points = {0: right}
    while pending and len(size.nodes) < _MOST_STEPS:
        _, _, index, rows, before = heapq.heappop(pending)
        split = rules.nodes[index]
        assert not isinstance(split, Leaf)
        passed = evaluator.holds(split.test, rows)
        right += reach(split.then, rows[passed]) + reach(split.otherwise, rows[~passed]) - before
        points[size.with_test(index, split.test)] = right
    points[rules.conditions] = int((predicted == answers).sum())
    return [(conditions, right / len(frame)) for conditions, right in points.items()]


class _SizeCounter:
    """Counts the conditions of the tests added so far, each node, concept and score once."""

    def __init__(self, rules: Rules) -> None:
        self.nodes: set[int] = set()
        self._features, self._uncounted = rules.feature_by_name, dict(rules.used_concepts)
        self._scores, self._total = set(rules.scores), 0

    def with_test(self, node: int, test: Condition) -> int:
        """Add a node's test, and return the total."""
        pending = [] if node in self.nodes else [test]
        self.nodes.add(node)
        for condition in pending:
            self._total += condition_count(condition, self._features)
            for score in self._scores.intersection(
                s for part in walk(condition) for s in scores_read(part)
            ):
                self._scores.remove(score)
                pending += score.tests
            names = {part.name for part in walk(condition) if isinstance(part, Concept)}
            pending += [self._uncounted.pop(name) for name in names & self._uncounted.keys()]
        return self._total
