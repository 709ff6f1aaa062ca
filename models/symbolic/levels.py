"""Values that stay level for a stretch, and so know a better way to be held against a threshold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Array
from ..curves import Curve
from .builder import Builder
from .elements import Affine, Element, Lookup, compared

_OF_A_LINE = 8  # epsilons

Passes = Callable[[float, bool], Lookup | None]
"""Takes a cutoff and whether reaching it is enough. It gives None if it has no better way."""


@dataclass(frozen=True, eq=False)
class Levelled(Affine):
    """Stands for a value whose comparison with a number follows from something before it.

    That keeps only the outcome, so it serves a class and never a claim about the value itself.
    """

    passes: Passes = lambda *_: None


def levelled(element: Element, passes: Passes) -> Element:
    """Return the same value, with its own way to be compared."""
    return Levelled(**vars(element), passes=passes) if type(element) is Affine else element


def own_comparison(element: Element, cutoff: float, *, or_equal: bool) -> Lookup | None:
    """Return the symbol for the value passing the cutoff, if it has a way of its own."""
    return element.passes(cutoff, or_equal) if isinstance(element, Levelled) else None


def rising_through(builder: Builder, x: Element, knots: Array, values: Array) -> Element:
    """Return straight lines through points that never fall. A threshold moves through them."""

    def passes(cutoff: float, or_equal: bool) -> Lookup | None:
        side: Any = "left" if or_equal else "right"
        if not 0 < (at := int(np.searchsorted(values, cutoff, side))) < len(values):
            return None
        run = (knots[at] - knots[at - 1]) / (values[at] - values[at - 1])
        turn = float(np.interp(cutoff, values[at - 1 : at + 1], knots[at - 1 : at + 1]))
        form, own = builder.as_affine(x), _OF_A_LINE * (abs(turn) + run * abs(values).max())
        return compared(replace(form, rounding=form.rounding + own), turn, or_equal=or_equal)

    (value,) = builder.activate([x], Curve.through(knots, values))
    return levelled(value, passes) if (np.diff(values) >= 0).all() else value
