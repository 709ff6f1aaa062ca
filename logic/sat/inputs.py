"""Finds inputs that make literals true: SAT proposes them, and exact arithmetic checks them."""

import math
from collections.abc import Container, Iterator, Sequence
from fractions import Fraction
from itertools import count

from ...core.errors import LimitError
from ..decimals import exact, shortest_between
from ..features import Boolean, Category, Feature
from ..verdict import Value
from .arithmetic import Constraint, Unknown, form_of, solve_whole
from .encoder import RuleEncoder
from .solver import Solver

Point = dict[Unknown, Fraction]
_LARGEST = Fraction(10) ** 308
_MOST_UNDECIDED = 10


def inputs_where(encoder: RuleEncoder, required: Sequence[int]) -> Iterator[dict[str, Value]]:
    """Yield inputs that make all `required` literals true, each from a different region.

    Nothing is yielded only if no such input exists, with whole features as integers and other
    numbers as reals. Raise LimitError at the end if a region's whole numbers were left undecided.
    """

    def variables_summed(variable: int) -> list[int]:
        form = encoder.half_spaces[variable].form if variable in encoder.half_spaces else ()
        return [unknown for unknown, _ in form if isinstance(unknown, int)]

    required = [*required, *encoder.definitions]
    whole, check, undecided = encoder.whole, encoder.effort.check, 0
    with Solver(encoder) as solver:
        while undecided < _MOST_UNDECIDED and solver.solve(required):
            needed = list(encoder.circuit.justification(required, solver.holds, variables_summed))
            constraints = _constraints(encoder, solver, needed)
            outcome = solve_whole(constraints, whole, check)
            if outcome is None:
                undecided += 1
                solver.add(-literal for literal in needed)
                continue
            if isinstance(outcome, list):
                solver.add(-reason for reason in outcome)
                continue
            # A point off every boundary survives the rounding to floats.
            inner = [
                constraint._replace(strict=constraint.strict or len(constraint.form) > 1)
                for constraint in constraints
            ]
            if isinstance(inside := solve_whole(inner, whole, check), dict):
                outcome, constraints = inside, inner
            point = _shortened(outcome, constraints, whole)
            yield {f.name: _value(f, encoder, solver, point) for f in encoder.features.values()}
            solver.add(-literal for literal in needed)
    if undecided:
        raise LimitError("the search for whole numbers that meet the sums met its limit")


def _constraints(encoder: RuleEncoder, solver: Solver, needed: list[int]) -> list[Constraint]:
    """Return the linear constraints that the `needed` literals of a solution impose."""
    constraints = []
    for literal in needed:
        if constraint := encoder.half_spaces.get(abs(literal)):
            failing = Constraint(
                constraint.form, -1, constraint.bound, not constraint.strict, literal
            )
            constraints.append(constraint if literal > 0 else failing)
    for unknown in dict.fromkeys(
        unknown for constraint in constraints for unknown, _ in constraint.form
    ):
        if isinstance(unknown, str):
            constraints += encoder.range_constraints(unknown)
        else:
            is_one, form = solver.holds(unknown), form_of(unknown)
            constraints.append(
                Constraint(form, 1, Fraction(is_one), False, unknown if is_one else 0)
            )
            constraints.append(
                Constraint(form, -1, Fraction(is_one), False, 0 if is_one else -unknown)
            )
    return constraints


def _shortened(point: Point, constraints: list[Constraint], whole: Container[str]) -> Point:
    """Move each number to the shortest decimal that the constraints allow, given the others."""
    numbers = [name for name in point if isinstance(name, str)]
    for name in [*numbers, *numbers]:  # a later move may leave more room for an earlier number
        own = [constraint for constraint in constraints if name in dict(constraint.form)]
        lows, highs = [], []
        for constraint in own:
            slope = constraint.sign * dict(constraint.form)[name]
            end = _to_float(point[name] - constraint.slack(point) / slope)
            if slope > 0:
                lows.append(math.nextafter(end, math.inf) if constraint.strict else end)
            else:
                highs.append(end if constraint.strict else math.nextafter(end, math.inf))
        reach = _to_float(2 + 2 * exact(max(map(abs, lows + highs))))
        low, high = max(lows, default=-reach), min(highs, default=reach)
        if low < high:
            near = low if not highs else high if not lows else None
            moved = point | {name: exact(shortest_between(low, high, near))}
            is_allowed = name not in whole or moved[name].denominator == 1
            if is_allowed and all(constraint.holds(moved) for constraint in own):
                point = moved
    return point


def _value(feature: Feature, encoder: RuleEncoder, solver: Solver, point: Point) -> Value:
    """Return a feature's value in the solution, or any allowed value if it is unconstrained."""
    name = feature.name
    if solver.holds(encoder.missing[name]):
        return None
    if isinstance(feature, Boolean):
        return solver.holds(encoder.flags[name])
    if isinstance(feature, Category):
        variables = encoder.categories[name]
        others = (f"other {n}" if n else "other" for n in count())
        fallback = (value for value in feature.values or others if value not in variables)
        return next((v for v in variables if solver.holds(variables[v])), None) or next(fallback)
    if name in point:
        return _to_float(point[name])
    low, high = feature.range or (0.0, 0.0)
    return shortest_between(low, high) if low < high else low


def _to_float(number: Fraction) -> float:
    """Return the nearest float, clipped so that it stays finite."""
    return float(max(-_LARGEST, min(number, _LARGEST)))
