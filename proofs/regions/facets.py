"""Finds the tests of a region that the box and the other tests do not imply."""

import numpy as np
from scipy.optimize import linprog

from ...core.arrays import Array, Mask
from ...logic.box import Box
from .exact import as_integers, beyond_rounding, has_point

_OPTIONS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
_CLEARLY = 1e-7  # of the box; HiGHS is not trusted with less
_MOST_EXACT_WEIGHTS = 1_000


def facets(cuts: Array, is_strict: Mask, box: Box) -> list[int]:
    """Return the indices of the cuts that remain after dropping, in turn, each redundant one.

    A cut holds where its plane is at least 0 or, if it `is_strict`, above 0. One stays if in doubt.
    """
    inner = box.to_unit_planes(cuts)
    varying = np.flatnonzero(inner[:, :-1].any(axis=1))
    inner[varying] /= np.abs(inner[varying, :-1]).sum(axis=1, keepdims=True)
    least = np.minimum(inner[:, :-1], 0).sum(axis=1) + inner[:, -1]
    kept: list[int] = varying[least[varying] < _CLEARLY].tolist()

    def can_fail(at: int, others: list[int]) -> bool:
        if abs(lowest := _lowest(inner[at], inner[others])) > _CLEARLY:
            return lowest < 0
        if cuts[kept].size > _MOST_EXACT_WEIGHTS:
            return True
        *exact, own = as_integers(cuts[[*others, at]])[0]
        broken = (-own, False) if is_strict[at] else (beyond_rounding(-own), True)
        return has_point([*zip(exact, is_strict[others], strict=True), broken], box, lambda: None)

    for at in reversed(kept.copy()):
        others = [other for other in kept if other != at]
        kept = kept if can_fail(at, others) else others
    return kept


def _lowest(plane: Array, cuts: Array) -> float:
    """Return the minimum of a plane in the unit cube where no cut is below 0, or 0 if unsure."""
    found = linprog(
        plane[:-1], -cuts[:, :-1], cuts[:, -1], bounds=(0, 1), method="highs-ds", options=_OPTIONS
    )
    return float(found.fun + plane[-1]) if found.success else 0.0
