"""Applies numpy's elementwise functions to piecewise functions of one value."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from ...core.arrays import Mask
from ..curves import EXP, SIGMOID, TANH, Curve
from ..graph import UnreadableModel
from .elements import Values
from .piecewise import (
    ONE,
    Function,
    Piecewise,
    chosen_by,
    compacted,
    fixed_at,
    picked_by,
    rounded,
    scaled_by,
    shifted_by,
    summed,
    times,
    with_starts,
)


def softplus(values: Values) -> Values:
    return np.asarray(np.logaddexp(values, 0))


CURVES: dict[Function, tuple[Curve, float, float]] = {
    np.exp: (EXP, 0, 0),
    np.expm1: (EXP, 0, -1),
    np.log: (Curve("log"), 0, 0),
    np.log1p: (Curve("log"), 1, 0),
    np.sqrt: (Curve("power", (0.5,)), 0, 0),
    np.square: (Curve("power", (2.0,)), 0, 0),
    np.tanh: (TANH, 0, 0),
    np.arctan: (Curve("arctan"), 0, 0),
    np.arcsinh: (Curve("arcsinh"), 0, 0),
    special.expit: (SIGMOID, 0, 0),
    softplus: (Curve("softplus"), 0, 0),
    special.erf: (Curve("erf"), 0, 0),
}
"""For each function, its curve and what is added before and after that."""
COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)

_ROUNDING_AT = {np.floor: 0.0, np.ceil: 0.0, np.trunc: 0.0, np.rint: 0.5}
_MOST_STAIRS = 128
_OF_A_CURVE = 8


def applied(function: Function, *operands: Any) -> Piecewise:
    """Apply an elementwise function to numpy's numbers, and to chains from one root.

    A function that is not known by name gets a formula only where its operands are fixed.
    """
    with np.errstate(all="ignore"):
        parts = _aligned(operands)
        is_twice = function in (np.subtract, np.divide) and operands[0] is operands[1]
        turning = _turning(function, parts)
        parts, slack = (parts, 0.0) if turning is None else _cut_at_zero(turning, parts)
        stairs = _stairs(function, parts[0])
        for stair in stairs or ():
            parts, own = _cut_at_zero(shifted_by(parts[0], -stair), parts)
            slack = max(slack, own)
        run = _in_the_middles(function, parts)
        first, last = parts[0], parts[-1]
        result, is_fixed = _formula(function, parts), np.all([p.is_fixed for p in parts], axis=0)
        is_known = np.all([~np.isnan(part.error) for part in parts], axis=0)
        if function in (*COMPARISONS, np.sign) and turning is not None:
            is_fixed |= _is_clear(turning.on(first.starts)) | (is_known & _has_no_number(parts))
        elif stairs is not None:
            is_fixed |= first.is_line & (first.slopes != 0)
        elif is_twice:
            is_fixed |= first.is_line if function is np.divide else is_known
        elif function in (np.isnan, np.isinf, np.isfinite):
            is_fixed |= is_known
        elif function is np.multiply and run.dtype.kind != "f":
            is_fixed |= np.any([p.is_fixed & (p.weights[ONE] == 0) for p in (first, last)], axis=0)
        if run.dtype.kind == "f":
            is_fixed |= ~np.isnan(result.error) & ~np.isfinite(run) & ~_overflows(result, run)
            result = replace(result, error=np.where(_overflows(result, run), np.nan, result.error))
        result = picked_by(is_fixed, fixed_at(first, run), result)
    slack = max(slack, *(part.slack for part in parts))
    return replace(
        compacted(result), dtype=run.dtype, slack=slack, step=function, operands=operands
    )


def converted(x: Piecewise, dtype: Any) -> Piecewise:
    """Change the type."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return applied(np.not_equal, x, x.dtype.type(0))
    if dtype.kind != "f" and x.dtype.kind == "f":
        x = applied(np.trunc, x)
    result = applied(lambda values: values.astype(dtype), x)
    if dtype.kind != "f":
        return result
    result = result.on(np.union1d(result.starts, x.starts))
    same = x.on(result.starts)
    same = replace(same, error=same.error + times(dtype.itemsize < x.dtype.itemsize, same.sizes))
    return picked_by(same.is_fixed, result, same)


def position_of_least(rivals: Sequence[Any]) -> Piecewise:
    """Return the position of the first least among chains from one root, and numbers."""

    def step(*values: Values) -> Values:
        return np.asarray(np.argmin(np.broadcast_arrays(*values), axis=0))

    parts, slack = _aligned(rivals), 0.0
    with np.errstate(all="ignore"):
        for _ in range(len(parts)):  # each round finds at least one more rival that leads somewhere
            leads = np.argmin([part.at(part.spans) for part in parts], axis=0)
            margin = summed(chosen_by(leads[0], parts), chosen_by(leads[1], parts), -1)
            parts, own = _cut_at_zero(margin, parts)
            slack = max(slack, own)
            if len(parts[0].starts) == len(margin.starts):
                break
        run = _in_the_middles(step, parts)
        margins = [summed(part, chosen_by(run, parts), -1) for part in parts]
        is_clear = np.all([_is_clear(m) | (run == at) for at, m in enumerate(margins)], axis=0)
    result = replace(fixed_at(parts[0], run), error=np.where(is_clear, 0, np.nan))
    slack = max(slack, *(part.slack for part in parts))
    return replace(compacted(result), dtype=run.dtype, slack=slack, step=step, operands=(*rivals,))


def _aligned(operands: Sequence[Any]) -> list[Piecewise]:
    chains = [each for each in operands if isinstance(each, Piecewise)]
    if len({chain.root for chain in chains}) != 1:
        raise UnreadableModel("it joins several values")
    if any(
        np.asarray(o).dtype.kind not in "biuf" for o in operands if not isinstance(o, Piecewise)
    ):
        raise UnreadableModel("it computes with text")
    like = chains[0].on(starts := np.unique(np.concatenate([chain.starts for chain in chains])))
    return [
        each.on(starts)
        if isinstance(each, Piecewise)
        else fixed_at(like, np.full(len(starts), each, np.asarray(each).dtype))
        for each in operands
    ]


def _turning(function: Function, parts: list[Piecewise]) -> Piecewise | None:
    """Return what is 0 wherever the function changes its formula."""
    if function in (*COMPARISONS, np.maximum, np.minimum):
        return summed(parts[0], parts[1], -1)
    if function in CURVES:
        return shifted_by(parts[0], CURVES[function][1])
    if function in (np.absolute, np.sign, np.power):
        return parts[0]
    return parts[1] if function is np.divide else None


def _stairs(function: Function, x: Piecewise) -> list[float] | None:
    """Return the values at which a function that rounds may step, if those are few."""
    if function not in _ROUNDING_AT or not np.isfinite(values := x.at(x.spans)).all():
        return None
    low, high = np.floor(values.min()) - 1, np.ceil(values.max()) + 1
    return (
        list(np.arange(low, high) + _ROUNDING_AT[function]) if high - low < _MOST_STAIRS else None
    )


def _formula(function: Function, parts: list[Piecewise]) -> Piecewise:
    """Return the function's formula on each interval, once those are cut where it turns."""
    first, last = parts[0], parts[-1]
    unknown = replace(fixed_at(first, 0 * first.starts), error=np.full(len(first.starts), np.nan))
    if function in (np.maximum, np.minimum):
        is_second = _in_the_middles(np.less if function is np.maximum else np.greater, parts)
        both = picked_by(is_second | np.isnan(last.weights[ONE]), last, first)
        both = replace(both, error=np.maximum(first.error, last.error))
        return picked_by(summed(first, last, -1).is_line | _has_no_number(parts), both, unknown)
    if function is np.where:
        return picked_by(
            first.is_fixed, picked_by(first.weights[ONE] != 0, parts[1], last), unknown
        )
    if any(part.dtype.kind != "f" for part in parts if not part.is_fixed.all()):
        return unknown
    if function is np.negative:
        return scaled_by(first, np.array(-1.0))
    if function is np.absolute:
        signs = np.where(_in_the_middles(np.signbit, parts), -1.0, 1.0)
        return picked_by(first.is_line, scaled_by(first, signs), unknown)
    if function in (np.add, np.subtract):
        return rounded(summed(first, last, 1 if function is np.add else -1))
    if function is np.multiply:
        result = picked_by(first.is_fixed, scaled_by(last, first.weights[ONE]), unknown)
        result = picked_by(last.is_fixed, scaled_by(first, last.weights[ONE]), result)
        return rounded(result)
    if function is np.divide:
        inverse = scaled_by(_curved(last, Curve("power", (-1.0,))), first.weights[ONE])
        result = picked_by(first.is_fixed, inverse, unknown)
        return rounded(picked_by(last.is_fixed, scaled_by(first, 1 / last.weights[ONE]), result))
    if function in CURVES:
        curve, before, after = CURVES[function]
        return shifted_by(_curved(shifted_by(first, before), curve), after)
    exponents = np.unique(last.weights[ONE])
    if function is np.power and last.is_fixed.all() and len(exponents) == 1:
        return _curved(first, Curve("power", (float(exponents[0]),)))
    return unknown


def _curved(x: Piecewise, curve: Curve) -> Piecewise:
    lines = np.array([x.slopes, x.weights[ONE]]).T
    is_open = x.is_line & ~x.is_fixed
    weights = {ONE: np.where(x.is_fixed, curve(x.weights[ONE]), 0)}
    for line in np.unique(lines[is_open], axis=0).tolist():
        weights[curve, line[0], line[1]] = 1.0 * (is_open & (lines == line).all(axis=1))
    low, high = np.sort(np.nan_to_num(x.at(x.spans)), axis=0)
    reach = np.nan_to_num(x.error) * x.root.builder.epsilon
    steepest = np.nan_to_num(curve.steepest(low - reach, high + reach), nan=np.inf, posinf=np.inf)
    sizes = np.fmax(abs(curve([low, high])).max(axis=0), not curve.shape.spans_scales)
    error = np.where(x.is_line, times(x.error, steepest) + _OF_A_CURVE * sizes, np.nan)
    return replace(x, weights=weights, error=error)


def _cut_at_zero(margin: Piecewise, parts: list[Piecewise]) -> tuple[list[Piecewise], float]:
    """Give each zero of a margin an interval of its own. Return the slack of those, too."""
    zeros, slacks = -margin.weights[ONE] / margin.slopes, margin.error / abs(margin.slopes)
    reach = slacks * margin.root.builder.epsilon + abs(np.spacing(zeros.astype(margin.root.dtype)))
    is_met = (
        margin.is_line & (margin.spans[0] - reach <= zeros) & (zeros <= margin.spans[1] + reach)
    )
    is_met &= np.isfinite(zeros)
    nearest = zeros[is_met].astype(margin.root.dtype)
    starts = with_starts(margin, np.append(nearest, np.nextafter(nearest, np.inf)))
    return [part.on(starts) for part in parts], float(slacks[is_met].max(initial=0))


def _is_clear(margin: Piecewise) -> Mask:
    """Tell where rounding cannot change a margin's sign, other than next to a zero."""
    size, reach = abs(margin.weights[ONE]), margin.error * margin.root.builder.epsilon
    return np.asarray(margin.is_line & ((margin.slopes != 0) | (size > reach) | (reach == 0)))


def _has_no_number(parts: list[Piecewise]) -> Mask:
    return np.asarray(np.any([~np.isfinite(part.weights[ONE]) for part in parts], axis=0))


def _overflows(x: Piecewise, run: Values) -> Mask:
    """Tell where a formula passes the largest float, other than at a single point."""
    is_wide = (x.spans[0] < x.spans[1]) & (~x.is_line | (x.slopes != 0))
    return np.asarray(is_wide & (x.sizes > np.finfo(run.dtype).max))


def _in_the_middles(function: Function, parts: list[Piecewise]) -> Values:
    middles = (parts[0].spans / 2).sum(axis=0).astype(parts[0].root.dtype).astype(np.float64)
    values = (np.where(np.isnan(p.error), 0, p.at(middles)).astype(p.dtype) for p in parts)
    return np.asarray(function(*values))
