"""Chooses the order in which the premises of a body are joined."""

import math
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from .premises import (
    Atom,
    Comparison,
    Premise,
    bound_variables,
    computed_variable,
    is_positive,
    matched_variables,
)
from .relation import Relation
from .terms import Variable, is_call

_MOST_KEPT = 10_000
_USUAL_RANGE = 100


class Step(NamedTuple):
    """Holds a premise, and the variables that are still needed before and after it is joined."""

    premise: Premise
    needed_before: frozenset[Variable]
    needed_after: frozenset[Variable]
    may_multiply: bool
    creates: bool  # whether it may give a constant that no fact has


class Planner:
    """Plans joins over some relations, and keeps each plan until one of them doubles in size."""

    def __init__(self, relations: Mapping[str, Relation]) -> None:
        self._relations = relations
        self._plans: dict[Any, list[Step]] = {}

    def plan(
        self, body: tuple[Premise, ...], given: tuple[Variable, ...], wanted: frozenset[Variable]
    ) -> list[Step]:
        """Return the steps that lead from the `given` variables to the `wanted` ones."""
        sizes = [self._relations[p.predicate].size.bit_length() for p in body if is_positive(p)]
        if (steps := self._plans.get(key := (body, given, wanted, *sizes))) is None:
            if len(self._plans) == _MOST_KEPT:
                self._plans.clear()
            steps = self._plans[key] = self._steps(body, given, wanted)
        return steps

    def _steps(
        self, body: tuple[Premise, ...], given: tuple[Variable, ...], wanted: frozenset[Variable]
    ) -> list[Step]:
        bindable, matched = bound_variables(body, given), matched_variables(body)
        bound, left, chosen = set(given), list(body), []
        while left:
            growths = [self._growth(premise, bound, bindable) for premise in left]
            premise = left.pop(growths.index(min(growths)))
            computed = computed_variable(premise, bound)
            new = matched_variables([premise]) - bound
            chosen.append((premise, bool(new), computed not in matched))
            bound |= {computed} if computed else new
        steps, needed = [], wanted
        for premise, may_multiply, creates in reversed(chosen):
            steps.append(
                Step(premise, needed.union(premise.variables), needed, may_multiply, creates)
            )
            needed = steps[-1].needed_before
        return steps[::-1]

    def _growth(
        self, premise: Premise, bound: Collection[Variable], bindable: Collection[Variable]
    ) -> float:
        """Estimate how much a premise multiplies the rows. Tests come as soon as they can."""
        free = [v for v in premise.variables if v not in bound and v in bindable]
        if isinstance(premise, Atom) and not premise.negated:
            size = self._relations[premise.predicate].size
            return float(size ** (len(free) / len(premise.arguments))) if free and size else 0
        if not free:
            return -1
        if not computed_variable(premise, bound):
            return math.inf
        if not isinstance(premise, Comparison) or not is_call(premise.right, "range"):
            return 1
        ends = [end for end in premise.right.operands[:2] if isinstance(end, int | float)]
        return abs(ends[1] - ends[0]) if len(ends) == 2 else _USUAL_RANGE
