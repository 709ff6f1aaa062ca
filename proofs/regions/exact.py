"""Decides in exact arithmetic the steps that are too close to call in floats.

One outlier can make a box so wide that all other rows lie in a billionth of it.
"""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np
import numpy.typing as npt

from ...core.arrays import Array
from ...logic.box import Box
from ...logic.sat.arithmetic import Constraint, form_of, is_feasible
from .ec_dt import ROOT, SPLIT, Branch, Part
from .problem import CUT_OFF, CUT_ON, NOISE, OFF, ON, Problem, Signs

Exact = npt.NDArray[Any]
"""An array of Python's integers or fractions."""
Side = tuple[Exact, bool]
"""A plane that must be at least 0, and whether it must be above 0."""


def step(problem: Problem, signs: Signs, check: Callable[[], None]) -> Part:
    """Decide the position after `signs` as `walk` would. `check` may raise to stop the work."""
    hidden, slots = problem.starts[-2], np.array([ROOT])
    planes, choice = _planes_along(problem, signs)
    if len(signs) >= hidden and choice < 0:
        regions = int(CUT_OFF not in signs[hidden:])
        return Part(slots, np.array([~choice]), np.zeros_like(problem.first[:1]), regions, [])
    cuts = [
        (plane, True) if sign == CUT_ON else (-plane, False)
        for plane, sign in zip(planes, signs, strict=False)
        if sign >= CUT_OFF
    ]
    plane, is_unit = planes[-1], len(signs) < hidden
    # A unit is 0 on its plane whichever side that joins, but a tie of outputs has its own class.
    sides = [(plane, True), (-plane, is_unit)]
    if is_unit:
        sides = [(beyond_rounding(side), True) for side, _ in sides]
    box = Box(problem.low[problem.high > problem.low], problem.high[problem.high > problem.low])
    is_above = has_point([*cuts, sides[0]], box, check)
    if is_above and has_point([*cuts, sides[1]], box, check):
        branches = [
            Branch(1, np.append(signs, np.int8(CUT_OFF))),
            Branch(0, np.append(signs, np.int8(CUT_ON))),
        ]
        largest = max(map(abs, plane[:-1]))
        rounded = np.array([[float(Fraction(value, largest)) for value in plane]])
        return Part(slots, np.array([SPLIT]), rounded, 0, branches)
    further = Branch(ROOT, np.append(signs, np.int8(ON if is_above else OFF)))
    return Part(slots[:0], slots[:0], problem.first[:0], 0, [further])


def beyond_rounding(plane: Exact) -> Exact:
    """Return the plane lowered by the rounding error of its constant.

    Folding a scaler into the weights parts planes that met in one point by about that much.
    """
    return np.array([*plane[:-1], plane[-1] - abs(plane[-1]) * Fraction(NOISE)], object)


def has_point(sides: Iterable[Side], box: Box, check: Callable[[], None]) -> bool:
    """Return whether some point of the box lies on all these sides."""
    constraints = [
        Constraint(form_of(axis), sign, Fraction(end), False, 0)
        for sign, ends in ((1, box.low), (-1, box.high))
        for axis, end in enumerate(ends.tolist())
    ]
    for (*weights, constant), is_strict in sides:
        if first := next(filter(None, weights), 0):
            form = tuple((at, Fraction(w, first)) for at, w in enumerate(weights) if w)
            bound = Fraction(-constant, first)
            constraints.append(Constraint(form, 1 if first > 0 else -1, bound, is_strict, 0))
        elif constant < 0 or (is_strict and not constant):
            return False
    return is_feasible(constraints, check)


def as_integers(values: Array) -> tuple[Exact, int]:
    """Return floats as numerators over one denominator."""
    ratios = [value.as_integer_ratio() for value in values.ravel().tolist()]
    common = math.lcm(*(denominator for _, denominator in ratios))
    numerators = [numerator * (common // denominator) for numerator, denominator in ratios]
    return np.array(numerators, object).reshape(values.shape), common


def _planes_along(problem: Problem, signs: Signs) -> tuple[list[Exact], int]:
    """Return the planes of `signs` and of the next position, and the choice that is reached.

    Each is over the free features in their own units, times some positive number.
    """
    is_free, starts, hidden = problem.high > problem.low, problem.starts, problem.starts[-2]
    inputs = np.column_stack([np.eye(len(is_free))[:, is_free], np.where(is_free, 0, problem.low)])
    (forms, scale), layer = as_integers(inputs), problem.unscaled
    planes: list[Exact] = []
    for at, end in enumerate(starts[1:]):
        weights, denominator = as_integers(layer)
        forms = weights[:, :-1] @ forms
        forms[:, -1] += weights[:, -1] * scale
        planes += list(forms)
        if len(signs) < end or at == len(starts) - 2:
            break
        is_on, later = signs[starts[at] : end] & ON == ON, slice(end, starts[at + 2])
        layer = np.column_stack([problem.weights[later, : len(forms)] * is_on, problem.bias[later]])
        scale *= denominator
    outputs, choice = planes[hidden:], 0 if len(problem.choices) else ~0
    del planes[hidden:]
    for position in range(hidden, len(signs) + 1):
        if choice >= 0:
            one, other = problem.choices[choice, :2]
            planes.append(outputs[one] - outputs[other])
        if position < len(signs):
            choice = problem.choices[choice, 3 - (signs[position] & ON)]
    return planes[: len(signs) + 1], choice
