"""The linear programs that go to HiGHS: steps our simplex cannot decide, centres and facets."""

import numpy as np
from scipy.optimize import linprog

from ...core.arrays import Array
from ...core.errors import LimitError
from .ec_dt import ROOT, SPLIT, Branch, Part
from .problem import CUT_OFF, CUT_ON, NOISE, OFF, ON, Problem, Signs, scaled
from .simplex import THINNEST

_OPTIONS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
_INFEASIBLE = 2


def step(problem: Problem, signs: Signs) -> Part:
    """Decide the position after `signs` as `walk` would, but with HiGHS."""
    planes, noises, choice = planes_along(problem, signs)
    hidden, is_cut = problem.starts[-2], signs >= CUT_OFF
    sided = planes[: len(signs)][is_cut] * np.where(signs[is_cut] & ON, 1, -1)[:, None]
    cuts, plane, slots = np.vstack([problem.cuts, scaled(sided)]), planes[-1:], np.array([ROOT])
    if len(signs) >= hidden and choice < 0:
        return Part(slots, np.array([~choice]), 0 * plane, int(CUT_OFF not in signs[hidden:]), [])
    if np.abs(plane[0, :-1]).sum() <= noises[-1]:
        is_above, is_below = plane[0, -1] > noises[-1], False
    else:
        is_above, is_below = (highest(side * scaled(plane[0]), cuts) > THINNEST for side in (1, -1))
    if is_above and is_below:
        sides = [
            Branch(1, np.append(signs, np.int8(CUT_OFF))),
            Branch(0, np.append(signs, np.int8(CUT_ON))),
        ]
        return Part(slots, np.array([SPLIT]), scaled(plane), 0, sides)
    further = Branch(ROOT, np.append(signs, np.int8(ON if is_above else OFF)))
    return Part(slots[:0], slots[:0], plane[:0], 0, [further])


def planes_along(problem: Problem, signs: Signs) -> tuple[Array, Array, int]:
    """Return the planes of `signs` and the next position, their noise, and the choice reached."""
    forms, sizes, starts = [problem.first], [np.abs(problem.first[:, -1])], problem.starts
    for before, start, end in zip(starts, starts[1:], starts[2:], strict=False):
        if len(signs) >= start:
            weights = problem.weights[start:end, : start - before] * (signs[before:start] & ON)
            sizes.append(
                np.abs(weights) @ np.abs(forms[-1]).sum(axis=1) + np.abs(problem.bias[start:end])
            )
            forms.append(weights @ forms[-1])
            forms[-1][:, -1] += problem.bias[start:end]
    hidden, choice = starts[-2], 0 if len(problem.choices) else ~0
    form, size = np.vstack(forms), np.concatenate(sizes)
    planes, noises = [*form[:hidden]], [*size[:hidden]]
    for position in range(hidden, len(signs) + 1):
        one, other = hidden + problem.choices[choice, :2] if choice >= 0 else (None, None)
        planes.append(np.zeros(form.shape[1]) if one is None else form[one] - form[other])
        noises.append(0 if one is None else size[one] + size[other])
        if position < len(signs):
            choice = problem.choices[choice, 3 - (signs[position] & ON)]
    return np.array(planes[: len(signs) + 1]), NOISE * np.array(noises[: len(signs) + 1]), choice


def highest(plane: Array, cuts: Array) -> float:
    """Return the maximum of `plane` in the unit cube where no cut is below 0, or -inf if empty."""
    point = _maximise(plane[:-1], cuts)
    return -np.inf if point is None else float(plane[:-1] @ point + plane[-1])


def centre(cuts: Array) -> tuple[Array, float]:
    """Return the centre and radius of the largest ball within the cuts and the unit cube."""
    size = cuts.shape[1] - 1
    faces = np.block([[np.eye(size), np.zeros((size, 1))], [-np.eye(size), np.ones((size, 1))]])
    planes = np.vstack([cuts, faces])
    with_radius = np.insert(planes, size, -np.linalg.norm(planes[:, :-1], axis=1), axis=1)
    point = _maximise(np.eye(size + 1)[-1], with_radius)
    return (np.full(size, 0.5), 0.0) if point is None else (point[:-1], float(point[-1]))


def facets(cuts: Array) -> list[int]:
    """Return the indices of the cuts that remain after dropping, in turn, each redundant one."""
    cuts = scaled(cuts)
    kept = np.flatnonzero(np.minimum(cuts[:, :-1], 0).sum(axis=1) + cuts[:, -1] < 0).tolist()
    for at in reversed(kept.copy()):
        others = [other for other in kept if other != at]
        kept = kept if highest(-cuts[at], cuts[others]) > THINNEST else others
    return kept


def _maximise(objective: Array, cuts: Array) -> Array | None:
    """Return a point of the polytope that maximises `objective`, or None if it is empty."""
    for method in ("highs-ds", "highs-ipm"):
        found = linprog(
            -objective, -cuts[:, :-1], cuts[:, -1], bounds=(0, 1), method=method, options=_OPTIONS
        )
        if found.success or found.status == _INFEASIBLE:
            return np.asarray(found.x) if found.success else None
    raise LimitError(f"a linear program is too ill-conditioned for HiGHS: {found.message}")
