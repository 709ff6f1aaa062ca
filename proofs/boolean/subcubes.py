"""Sets of inputs in which some are fixed and the others free, and what rules can say on them."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ...core.arrays import Indices, Mask
from ...logic.conditions import (
    QUANTIFIERS,
    RELATIONS,
    And,
    Compare,
    Concept,
    Condition,
    Constant,
    Count,
    Flag,
    Not,
    Or,
    Relation,
    Term,
)
from ...logic.nodes import Leaf
from ...logic.rules import Rules
from ...models.points import Points

NO_INPUT = -1


class Subcubes(NamedTuple):
    """A row per subcube. An input is free where `low` is false and `high` true."""

    low: Points
    high: Points

    def where(self, chosen: Mask | slice) -> "Subcubes":
        return Subcubes(self.low[chosen], self.high[chosen])

    def halved(self, inputs: Indices) -> "Subcubes":
        """Both halves of each, side by side."""
        low, high = self.low.repeat(2, axis=0), self.high.repeat(2, axis=0)
        rows = 2 * np.arange(len(inputs))
        high[rows, inputs], low[rows + 1, inputs] = False, True
        return Subcubes(low, high)


class _Truth(NamedTuple):
    """Says where a condition must hold and may hold, and which input would settle more."""

    must: Mask
    may: Mask
    branch_input: Indices


def possible_classes(rules: Rules, cubes: Subcubes) -> tuple[Mask, Indices]:
    """The classes that the rules may give on each subcube, and an input that would tell more."""
    evaluator, count = _Evaluator(rules, cubes), len(cubes.low)
    possible = np.zeros((count, len(rules.target.classes)), np.bool_)
    branch_input = np.full(count, NO_INPUT)
    reaching: defaultdict[int, Mask] = defaultdict(lambda: np.zeros(count, np.bool_))
    reaching[0] |= True
    for index, node in enumerate(rules.nodes):
        if not (reached := reaching.pop(index, np.False_)).any():
            continue
        if isinstance(node, Leaf):
            possible[:, rules.target.classes.index(node.label)] |= reached
            continue
        test = evaluator.truth(node.test)
        reaching[node.then] |= reached & test.may
        reaching[node.otherwise] |= reached & ~test.must
        branch_input = np.where(
            (branch_input == NO_INPUT) & reached, test.branch_input, branch_input
        )
    return possible, branch_input


class _Evaluator:
    def __init__(self, rules: Rules, cubes: Subcubes) -> None:
        self.count = len(cubes.low)
        low, high = np.ascontiguousarray(cubes.low.T), np.ascontiguousarray(cubes.high.T)
        free_inputs = np.where(low == high, NO_INPUT, np.arange(len(low))[:, None])
        self.named = {
            f.name: _Truth(low[at], high[at], free_inputs[at])
            for at, f in enumerate(rules.features)
        }
        for name, condition in rules.used_concepts.items():
            self.named[name] = self.truth(condition)

    def truth(self, condition: Condition) -> _Truth:
        match condition:
            case Flag(name) | Concept(name):
                return self.named[name]
            case Not(item):
                must, may, branch_input = self.truth(item)
                return _Truth(~may, ~must, branch_input)
            case And(items) | Or(items):
                join = np.logical_and if isinstance(condition, And) else np.logical_or
                inner = [self.truth(item) for item in items]
                musts, mays, _ = zip(*inner, strict=True)
                return _joined(join.reduce(musts), join.reduce(mays), inner)
            case Count(quantifier, count, items):
                inner = [self.truth(item) for item in items]
                return self._sum([1.0] * len(items), inner, QUANTIFIERS[quantifier], count)
            case Compare(terms, relation, bound):
                inner = [self._source(term) for term in terms]
                return self._sum([term.weight for term in terms], inner, relation, bound)
        value = np.full(self.count, condition == Constant(True))  # and no input is ever missing
        return _Truth(value, value, np.full(self.count, NO_INPUT))

    def _source(self, term: Term) -> _Truth:
        return self.named[term.source] if isinstance(term.source, str) else self.truth(term.source)

    def _sum(
        self, weights: list[float], inner: list[_Truth], relation: Relation, bound: float
    ) -> _Truth:
        # Rounding is monotone, so these bound the float64 sum itself.
        low = high = np.zeros(self.count)
        for weight, (must, may, _) in zip(weights, inner, strict=True):
            low = low + weight * (must if weight > 0 else may)
            high = high + weight * (may if weight > 0 else must)
        outcomes = [RELATIONS[relation](at, bound) for at in (low, high, np.clip(bound, low, high))]
        return _joined(np.logical_and.reduce(outcomes), np.logical_or.reduce(outcomes), inner)


def _joined(must: Mask, may: Mask, inner: list[_Truth]) -> _Truth:
    branch_input = inner[-1].branch_input
    for part in reversed(inner[:-1]):
        branch_input = np.where(part.branch_input == NO_INPUT, branch_input, part.branch_input)
    return _Truth(must, may, np.where(must == may, NO_INPUT, branch_input))
