"""Fidelity against size: the same rules cut short, with the busiest tests put back first."""

import heapq
from itertools import count

import numpy as np
import pandas as pd

from ..core.arrays import Indices
from ..logic.conditions import Concept, Condition, walk
from ..logic.evaluate import Evaluator
from ..logic.nodes import Leaf
from ..logic.rules import Rules
from ..logic.size import condition_count

_MOST_STEPS = 2_000


def fidelity_by_size(
    rules: Rules, frame: pd.DataFrame, said: Indices, answers: Indices
) -> list[tuple[int, float]]:
    """Rows that a cut leaves undecided all get the commonest of their `answers`."""
    evaluator, ledger, order = Evaluator(frame, rules.used_concepts), _Ledger(rules), count()
    pending: list[tuple[int, int, int, Indices, int]] = []

    def reach(index: int, rows: Indices) -> int:
        """How many of the rows are right if the rules end here."""
        if isinstance(rules.nodes[index], Leaf) or not len(rows):
            return int((said[rows] == answers[rows]).sum())
        right = int(np.bincount(answers[rows][answers[rows] >= 0], minlength=1).max())
        heapq.heappush(pending, (-len(rows), next(order), index, rows, right))
        return right

    right = reach(0, np.flatnonzero(evaluator.holds(rules.domain)))
    points = {0: right}
    while pending and len(ledger.nodes) < _MOST_STEPS:
        _, _, index, rows, before = heapq.heappop(pending)
        split = rules.nodes[index]
        assert not isinstance(split, Leaf)
        passed = evaluator.holds(split.test, rows)
        right += reach(split.then, rows[passed]) + reach(split.otherwise, rows[~passed]) - before
        points[ledger.with_test(index, split.test)] = right
    points[rules.conditions] = int((said == answers).sum())
    return [(size, right / len(frame)) for size, right in points.items()]


class _Ledger:
    """Pays for each node, and for each concept, once."""

    def __init__(self, rules: Rules) -> None:
        self.nodes: set[int] = set()
        self._features, self._unpaid = rules.feature_by_name, dict(rules.used_concepts)
        self._total = 0

    def with_test(self, node: int, test: Condition) -> int:
        due = [] if node in self.nodes else [test]
        self.nodes.add(node)
        for condition in due:
            self._total += condition_count(condition, self._features)
            names = {part.name for part in walk(condition) if isinstance(part, Concept)}
            due += [self._unpaid.pop(name) for name in names & self._unpaid.keys()]
        return self._total
