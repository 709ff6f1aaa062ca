"""Reads the transformers that reshape each column's distribution: by a power, or by quantiles."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.special import ndtr

from ...core.arrays import Array
from ..curves import Curve
from ..graph import UnreadableModel
from ..symbolic.builder import Builder
from ..symbolic.curving import Exact, curved
from ..symbolic.elements import Element, Values
from ..symbolic.splits import below, last_at_most
from ..symbolic.trees import stepped
from .transformation import Transformation, output_of

QUANTILE_MARGIN = 1e-7
"""For a normal output, a value this near to an outer quantile counts as beyond it."""
_FLOATS_OF_A_NEAR_TIE = 32


def powers(work: Transformation) -> list[Element]:
    """Read a PowerTransformer, up to its scaler."""

    def read(at: int, element: Element) -> Element:
        power, run = float(work.step.lambdas_[at]), output_of(work.alone(at, standardize=False))
        if (
            work.step.method == "yeo-johnson"
            and abs(power) > 1
            and work.builder.ends(element)[0] > 1
        ):
            # The curve is huge here, or nearly a constant that would drown its changes in bounds.
            def lower(x: Element) -> Element:
                return _box_cox(work.builder, power, work.builder.weighted_sum((1, x), (1, 1)))

            return work.function_of(element, run, lower, rises=True)
        if work.step.method == "yeo-johnson":
            return curved(work.builder, [element], Curve("yeo_johnson", (power,)), run)[0]
        if (least := work.builder.ends(element)[0]) <= 0:
            raise UnreadableModel(f"Box-Cox takes only positive values, and may get {least:.3g}")
        return work.function_of(element, run, partial(_box_cox, work.builder, power), rises=True)

    return [read(at, element) for at, element in enumerate(work.inputs)]


def quantiles(work: Transformation) -> list[Element]:
    """Read a QuantileTransformer."""

    def read(at: int, element: Element) -> Element:
        run, own = output_of(work.alone(at)), work.step.quantiles_[:, at]
        if np.isnan(own).any():
            raise UnreadableModel("one of its columns had no values in training")
        if issparse(work.rows) and (work.step.output_distribution == "normal" or own[0] < 0):
            raise UnreadableModel("it skips the zeros of a sparse matrix, and would change them")
        return work.function_of(element, run, partial(_ranked, work, own, run), rises=True)

    return [read(at, element) for at, element in enumerate(work.inputs)]


def _box_cox(builder: Builder, power: float, x: Element) -> Element:
    if not power:
        return builder.activate([x], Curve("log"))[0]
    scale = builder.ends(x)[int(power > 0)]  # so that the unit lies between 0 and 1
    (raised,) = builder.activate([builder.weighted_sum((1 / scale, x))], Curve("power", (power,)))
    return builder.weighted_sum((scale**power / power, raised), (-1 / power, 1))


def _ranked(work: Transformation, own: Array, run: Exact, x: Element) -> Element:
    """Return straight lines between the quantiles, plus one tree for the jumps where they tie."""
    builder, is_normal = work.builder, work.step.output_distribution == "normal"
    knots = _knots(work.step, own, work.dtype)
    shares = run(knots).astype(np.float64)
    shares = ndtr(shares) if is_normal else shares
    is_adjacent = np.nextafter(knots[:-1], np.inf) == knots[1:]
    jumps = np.where(is_adjacent, np.diff(shares), 0)
    levels, is_kept = np.append(0, np.cumsum(jumps)), np.append(True, ~is_adjacent)
    lines = Curve.through(knots[is_kept].astype(np.float64), (shares - levels)[is_kept])
    form = builder.as_affine(x)  # the lines start from the first of some adjacent knots
    rounding = form.rounding + 2 * max(map(abs, builder.ends(x)))
    (share,) = builder.activate([replace(form, rounding=rounding)], lines)
    if jumps.any():
        rows = levels[np.append(True, jumps != 0), None]
        (level,) = stepped(builder, x, knots[:-1][jumps != 0].tolist(), rows, np.float64)
        share = builder.weighted_sum((1, share), (1, level))
    return builder.activate([share], Curve("probit"))[0] if is_normal else share


def _knots(step: Any, own: Array, dtype: Any) -> Values:
    """Return the floats at which a column's share of the quantiles bends, and beside each jump."""
    values, counts = np.unique(own.astype(dtype), return_counts=True)
    tied = values[counts > 1]
    knots = [values, np.nextafter(tied, -np.inf), np.nextafter(tied, np.inf)]
    # Interpolation in training leaves some ties a few floats apart.
    is_near = np.diff(values) <= _FLOATS_OF_A_NEAR_TIE * abs(np.spacing(values[1:]))
    knots += [*np.linspace(values[:-1][is_near], values[1:][is_near], 4 * _FLOATS_OF_A_NEAR_TIE)]
    if step.output_distribution == "normal":
        margin, reach = dtype(QUANTILE_MARGIN), 1 + 2 * abs(own).max()
        for shift, limit in ((-margin, below(own[:1])), (margin, own[-1:])):
            moved = partial(_shifted, shift=shift)
            last = last_at_most(moved, limit, np.array([-reach, reach], np.float64)).astype(dtype)
            knots += [last, np.nextafter(last, np.inf)]
        knots.append(np.interp([QUANTILE_MARGIN, 1 - QUANTILE_MARGIN], step.references_, own))
    return np.unique(np.concatenate(knots).astype(dtype))


def _shifted(values: Array, shift: Any) -> Array:
    return np.asarray(values.astype(shift.dtype) + shift, np.float64)
