"""Finds inputs that make literals true: SAT proposes, and exact arithmetic checks."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import count

from ..decimals import shortest_between
from ..features import Boolean, Category, Feature
from ..verdict import Value
from .arithmetic import Constraint, Unknown, alone, exact, solve
from .encoder import RuleEncoder
from .solver import Solver

Point = dict[Unknown, Fraction]
_LARGEST = Fraction(10) ** 308


def inputs_where(encoder: RuleEncoder, required: Sequence[int]) -> Iterator[dict[str, Value]]:
    """Inputs from different regions. There is none only if no real-valued input exists."""

    def counted_in(variable: int) -> list[int]:
        form = encoder.half_spaces[variable].form if variable in encoder.half_spaces else ()
        return [unknown for unknown, _ in form if isinstance(unknown, int)]

    with Solver(encoder) as solver:
        while solver.solve(required):
            needed = list(encoder.circuit.justification(required, solver.holds, counted_in))
            limits = _limits(encoder, solver, needed)
            outcome = solve(limits, encoder.effort.check)
            if isinstance(outcome, list):
                solver.add(-reason for reason in outcome)
                continue
            # A point off every boundary survives the rounding to floats.
            inner = [limit._replace(strict=limit.strict or len(limit.form) > 1) for limit in limits]
            if not isinstance(inside := solve(inner, encoder.effort.check), list):
                outcome, limits = inside, inner
            point = _shortened(outcome, limits)
            yield {f.name: _value(f, encoder, solver, point) for f in encoder.features.values()}
            solver.add(-literal for literal in needed)


def _limits(encoder: RuleEncoder, solver: Solver, needed: list[int]) -> list[Constraint]:
    limits = []
    for literal in needed:
        if limit := encoder.half_spaces.get(abs(literal)):
            failing = Constraint(limit.form, -1, limit.bound, not limit.strict, literal)
            limits.append(limit if literal > 0 else failing)
    for unknown in dict.fromkeys(unknown for limit in limits for unknown, _ in limit.form):
        if isinstance(unknown, str):
            limits += encoder.range_limits(unknown)
        else:
            is_one, form = solver.holds(unknown), alone(unknown)
            limits.append(Constraint(form, 1, Fraction(is_one), False, unknown * is_one))
            limits.append(Constraint(form, -1, Fraction(is_one), False, -unknown * (not is_one)))
    return limits


def _shortened(point: Point, limits: list[Constraint]) -> Point:
    """Move each number to the shortest decimal that the others leave room for."""
    for name in [name for name in point if isinstance(name, str)] * 2:
        own = [limit for limit in limits if name in dict(limit.form)]
        lows, highs = [], []
        for limit in own:
            pull = limit.sign * dict(limit.form)[name]
            end = _to_float(point[name] - limit.slack(point) / pull)
            if pull > 0:
                lows.append(math.nextafter(end, math.inf) if limit.strict else end)
            else:
                highs.append(end if limit.strict else math.nextafter(end, math.inf))
        reach = _to_float(2 + 2 * exact(max(map(abs, lows + highs))))
        low, high = max(lows, default=-reach), min(highs, default=reach)
        if low < high:
            near = low if not highs else high if not lows else None
            moved = point | {name: exact(shortest_between(low, high, near))}
            point = moved if all(limit.holds(moved) for limit in own) else point
    return point


def _value(feature: Feature, encoder: RuleEncoder, solver: Solver, point: Point) -> Value:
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
    return float(max(-_LARGEST, min(number, _LARGEST)))
