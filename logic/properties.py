"""What must never happen to the inputs and outputs of networks, as both versions of VNN-LIB say."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ..core.errors import RulesError
from .conditions import (
    MIRRORED,
    RELATIONS,
    Compare,
    Condition,
    Constant,
    Relation,
    Term,
    all_of,
    conjuncts,
    threshold,
)
from .decimals import exact
from .intervals import WHOLE_LINE, Interval, implied_intervals

CONSTANT = ""
Sum = dict[str, Fraction]
"""The weight of each variable, and the constant under CONSTANT."""


class Network(NamedTuple):
    """Holds the variables that are a network's inputs and outputs, each in the tensor's order.

    `model` numbers the models that the user must give, since two networks may be the same one.
    """

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    model: int = 0
    shape: tuple[int, ...] | None = None  # of the input


@dataclass(frozen=True)
class Property:
    """States what one or two networks must never do.

    `violation` is the conjunction of all asserts. `box` has a closed range for each input, and
    holds every input that can meet `violation`.
    """

    networks: tuple[Network, ...]
    box: dict[str, tuple[float, float]]
    violation: Condition


class Asserts:
    """Collects asserts, and the ranges of the `inputs` that they imply."""

    def __init__(self, inputs: Collection[str]) -> None:
        self._inputs, self._conditions = inputs, list[Condition]()
        self._intervals: dict[str, Interval] = {}

    @property
    def violation(self) -> Condition:
        return all_of(self._conditions)

    def add(self, condition: Condition) -> None:
        """Add an assert. Raises RulesError if no input is left."""
        implied = implied_intervals(condition, self._inputs.__contains__)
        if implied is None:
            raise RulesError("the box is empty: no input meets this assert")
        for name, interval in implied.items():
            self._intervals[name] = interval & self._intervals.get(name, WHOLE_LINE)
            if self._intervals[name].is_empty:
                cause = f"no value of {name} meets this assert and those before it"
                raise RulesError(f"the box is empty: {cause}")
        self._conditions.append(condition)

    def pass_on_ranges(self) -> None:
        """Give an input the ends that it lacks, where a sum ties it to inputs that have them."""
        sums = [
            each
            for each in conjuncts(self.violation)
            if isinstance(each, Compare) and each.relation != "!=" and len(each.terms) > 1
        ]
        for each in sums + sums[::-1]:
            for sign in {"=": (1, -1), "<": (1,), "<=": (1,)}.get(each.relation, (-1,)):
                weights = {str(term.source): sign * Fraction(term.weight) for term in each.terms}
                self._pass_on(weights, sign * Fraction(each.bound))

    def range_of(self, name: str) -> tuple[float, float]:
        """Return the ends of an input's range. Raises RulesError if one is infinite."""
        low, high = self._intervals.get(name, WHOLE_LINE).ends
        if absent := [side for side, end in (("lower", low), ("upper", high)) if math.isinf(end)]:
            raise RulesError(
                f"{name} has no {' or '.join(absent)} bound; "
                "each input needs both, and in every branch of an 'or' that bounds it"
            )
        if low > high:
            raise RulesError(f"the box is empty: no value of {name} meets all asserts")
        return low, high

    def _pass_on(self, weights: Sum, most: Fraction) -> None:
        """Use that a sum is at most a number. A term is largest where all the others are least."""
        ends = {name: self._intervals.get(name, WHOLE_LINE).ends for name in weights}
        least = {name: ends[name][weight < 0] for name, weight in weights.items()}
        finite = {n: weights[n] * Fraction(end) for n, end in least.items() if math.isfinite(end)}
        room = most - sum(finite.values())
        for name, weight in weights.items():
            is_wanted = name in self._inputs and math.isinf(ends[name][weight > 0])
            if is_wanted and len(finite) - (name in finite) == len(weights) - 1:
                end = to_float(true := (room + finite.get(name, 0)) / weight)
                if weight * (Fraction(end) - true) < 0:
                    end = math.nextafter(end, math.inf if weight > 0 else -math.inf)
                interval = Interval.where("<=" if weight > 0 else ">=", end)
                self._intervals[name] = interval & self._intervals.get(name, WHOLE_LINE)


def comparison(left: Sum, relation: Relation, right: Sum) -> Condition:
    """Return the comparison of two sums, as a plain threshold if it has one variable."""
    weights = total([left, negated(right)])
    bound = -weights.pop(CONSTANT, Fraction(0))
    if not weights:
        return Constant(RELATIONS[relation](0, bound))
    if len(weights) == 1:
        ((name, weight),) = weights.items()
        relation = relation if weight > 0 else MIRRORED[relation]
        return threshold(name, relation, to_float(bound / weight))
    terms = tuple(Term(to_float(weight), name) for name, weight in weights.items())
    return Compare(terms, relation, to_float(bound))


def applied(operator: str, operands: list[Sum]) -> Sum:
    """Return what +, - or * makes of sums. A minus of one sum negates it."""
    first, *rest = operands
    if operator == "-":
        return total([first, *map(negated, rest)]) if rest else negated(first)
    return total(operands) if operator == "+" else _product(operands)


def total(sums: Iterable[Sum]) -> Sum:
    """Add sums, and drop the weights that cancel."""
    weights: Sum = defaultdict(Fraction)
    for summand in sums:
        for name, weight in summand.items():
            weights[name] += weight
    return {name: weight for name, weight in weights.items() if weight}


def negated(summand: Sum) -> Sum:
    return {name: -weight for name, weight in summand.items()}


def to_float(number: Fraction | float | str) -> float:
    """Return the nearest float. Raises RulesError if the number is beyond them all."""
    try:
        nearest = float(number)
    except OverflowError:
        nearest = math.inf
    if math.isinf(nearest):
        raise RulesError("this number is too large for a float")
    return nearest


def _product(factors: Iterable[Sum]) -> Sum:
    """Multiply sums, of which at most one may hold variables.

    Each step is rounded to a float, so that a long product cannot grow without limit.
    """
    *constants, last = sorted(factors, key=_has_variables)
    scale = Fraction(1)
    for factor in constants:
        if _has_variables(factor):
            raise RulesError("variables cannot be multiplied with each other")
        scale = exact(to_float(scale * factor.get(CONSTANT, 0)))
    return {name: exact(to_float(scale * weight)) for name, weight in last.items()}


def _has_variables(summand: Sum) -> bool:
    return any(name != CONSTANT for name in summand)
