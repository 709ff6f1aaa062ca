"""Follows a chain of steps on one value, as a formula for each interval of that value.

So a chain may branch, look up and pass through NaN, as exports and users' functions do, and still
be one function of one number. `splicing` turns the result into an element.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from ...core.arrays import Array, Mask
from ..curves import EXP, LINE, SIGMOID, TANH, Curve
from ..graph import UnreadableModel
from .builder import Builder
from .elements import Element, Scaled, Values

Term = tuple[Curve, float, float]
"""Stands for `curve(slope * root + offset)`. The curve only rises or falls within an interval."""
ONE: Term = (LINE, 0.0, 1.0)
ROOT: Term = (LINE, 1.0, 0.0)
Function = Callable[..., Any]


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
_DOUBLINGS = np.exp2(np.arange(-1.0, 128))


@dataclass(frozen=True, eq=False)
class Root:
    """Holds the value that a chain starts from, its ends, and the most that rounding makes it."""

    builder: Builder
    element: Element
    dtype: np.dtype[Any]
    ends: tuple[float, float]
    top: float


@dataclass(frozen=True, eq=False)
class Piecewise:
    """Stands for `step(*operands)`, which is a weighted sum of terms from each of `starts` on.

    By interval, `error` bounds the run-time's rounding in epsilons, and is NaN where no formula is
    known. The run-time may pass to the next formula up to `slack` epsilons from a start.
    """

    root: Root
    starts: Array
    weights: dict[Term, Array]
    error: Array
    dtype: np.dtype[Any]
    slack: float = 0.0
    step: Function | None = None
    operands: tuple[Any, ...] = ()

    @classmethod
    def of(
        cls, builder: Builder, element: Element, dtype: Any, least: float = -np.inf
    ) -> "Piecewise":
        """Start a chain at an element that is a float of this type, and is known to reach `least`."""
        present, dtype = builder.present(element)[0], np.dtype(dtype)
        feature = builder.inputs.features[present.column] if isinstance(present, Scaled) else None
        if feature and present.is_monotone and (given := getattr(feature, "range", None)):
            values = present.exact(np.array([*given, *[np.nan] * feature.or_missing]))
            low, high, reach = float(values.min()), float(values.max()), 0.0
        else:
            low, high = builder.ends(present)
            low = max(low, least)
            reach = np.nan_to_num(builder.as_affine(present).rounding, posinf=0) * builder.epsilon
        with np.errstate(over="ignore"):
            first, top = np.array([low - reach, high + reach]).astype(dtype).tolist()
        if not np.isfinite([first, top]).all():
            raise UnreadableModel("it is given a value that is not always finite")
        root = Root(builder, element, dtype, (low, high), top)
        whole = cls(
            root, np.array([first]), {ONE: np.zeros(1), ROOT: np.ones(1)}, np.zeros(1), dtype
        )
        # Rounding grows with a value's size, so each size gets an interval of its own.
        return whole.on(_with_starts(whole, np.append(_DOUBLINGS, -_DOUBLINGS)))

    @cached_property
    def spans(self) -> Array:
        """Return the first and the last value of the root in each interval, as two rows."""
        later, dtype = self.starts[1:].astype(self.root.dtype), self.root.dtype.type
        return np.array([self.starts, [*np.nextafter(later, dtype(-np.inf)), self.root.top]])

    @cached_property
    def is_fixed(self) -> Mask:
        """Tell by interval whether the run-time gives just one number."""
        return np.asarray((self.error == 0) & self.is_line & (self.slopes == 0))

    @cached_property
    def is_line(self) -> Mask:
        bent = [weights == 0 for term, weights in self.weights.items() if term[0] != LINE]
        return np.asarray(np.all([~np.isnan(self.error), *bent], axis=0))

    @property
    def slopes(self) -> Array:
        return self.weights.get(ROOT, 0 * self.starts)

    @property
    def is_known(self) -> bool:
        return not np.isnan(self.error).any()

    @cached_property
    def sizes(self) -> Array:
        """Bound the size of its values in each interval."""
        parts = self.parts(self.spans)
        line = abs(parts.pop(ONE) + parts.pop(ROOT, 0)).max(axis=0)
        return np.asarray(line + sum(abs(part).max(axis=0) for part in parts.values()))

    def parts(self, points: Array) -> dict[Term, Array]:
        """Return each term times its weight, at a point for each interval."""
        return {
            term: _times(weights, term[0](term[1] * points + term[2]))
            for term, weights in self.weights.items()
        }

    def at(self, points: Array) -> Array:
        """Return each interval's formula at a point of its own."""
        return np.asarray(sum(self.parts(points).values()))

    def on(self, starts: Array) -> "Piecewise":
        """Return the same function, with these intervals."""
        if np.array_equal(starts, self.starts):
            return self
        at = np.searchsorted(self.starts, starts, side="right") - 1
        weights = {term: own[at] for term, own in self.weights.items()}
        return replace(self, starts=starts, weights=weights, error=self.error[at])

    def exact(self, roots: Values, done: dict[int, Values] | None = None) -> Values:
        """Run its steps as the run-time does, on values of the root."""
        done = {} if done is None else done
        if self.step is None:
            return roots.astype(self.root.dtype)
        if id(self) not in done:
            inputs = [
                o.exact(roots, done) if isinstance(o, Piecewise) else o for o in self.operands
            ]
            with np.errstate(all="ignore"):
                done[id(self)] = np.asarray(self.step(*inputs))
        return done[id(self)]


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
            parts, own = _cut_at_zero(_shifted(parts[0], -stair), parts)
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
        result = _picked(is_fixed, _fixed(first, run), result)
    slack = max(slack, *(part.slack for part in parts))
    return replace(_compact(result), dtype=run.dtype, slack=slack, step=function, operands=operands)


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
    same = replace(same, error=same.error + _times(dtype.itemsize < x.dtype.itemsize, same.sizes))
    return _picked(same.is_fixed, result, same)


def position_of_least(rivals: Sequence[Any]) -> Piecewise:
    """Return the position of the first least among chains from one root, and numbers."""

    def step(*values: Values) -> Values:
        return np.argmin(np.broadcast_arrays(*values), axis=0)

    parts, slack = _aligned(rivals), 0.0
    with np.errstate(all="ignore"):
        for _ in range(len(parts)):  # each round finds at least one more rival that leads somewhere
            leads = np.argmin([part.at(part.spans) for part in parts], axis=0)
            margin = _sum(_chosen(leads[0], parts), _chosen(leads[1], parts), -1)
            parts, own = _cut_at_zero(margin, parts)
            slack = max(slack, own)
            if len(parts[0].starts) == len(margin.starts):
                break
        run = _in_the_middles(step, parts)
        margins = [_sum(part, _chosen(run, parts), -1) for part in parts]
        is_clear = np.all([_is_clear(m) | (run == at) for at, m in enumerate(margins)], axis=0)
    result = replace(_fixed(parts[0], run), error=np.where(is_clear, 0, np.nan))
    slack = max(slack, *(part.slack for part in parts))
    return replace(_compact(result), dtype=run.dtype, slack=slack, step=step, operands=(*rivals,))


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
        else _fixed(like, np.full(len(starts), each, np.asarray(each).dtype))
        for each in operands
    ]


def _turning(function: Function, parts: list[Piecewise]) -> Piecewise | None:
    """Return what is 0 wherever the function changes its formula."""
    if function in (*COMPARISONS, np.maximum, np.minimum):
        return _sum(*parts, sign=-1)
    if function in CURVES:
        return _shifted(parts[0], CURVES[function][1])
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
    unknown = replace(_fixed(first, 0 * first.starts), error=np.full(len(first.starts), np.nan))
    if function in (np.maximum, np.minimum):
        is_second = _in_the_middles(np.less if function is np.maximum else np.greater, parts)
        both = _picked(is_second | np.isnan(last.weights[ONE]), last, first)
        both = replace(both, error=np.maximum(first.error, last.error))
        return _picked(_sum(first, last, -1).is_line | _has_no_number(parts), both, unknown)
    if function is np.where:
        return _picked(first.is_fixed, _picked(first.weights[ONE] != 0, parts[1], last), unknown)
    if any(part.dtype.kind != "f" for part in parts if not part.is_fixed.all()):
        return unknown
    if function is np.negative:
        return _scaled(first, np.array(-1.0))
    if function is np.absolute:
        signs = np.where(_in_the_middles(np.signbit, parts), -1.0, 1.0)
        return _picked(first.is_line, _scaled(first, signs), unknown)
    if function in (np.add, np.subtract):
        return _rounded(_sum(first, last, 1 if function is np.add else -1))
    if function is np.multiply:
        result = _picked(first.is_fixed, _scaled(last, first.weights[ONE]), unknown)
        result = _picked(last.is_fixed, _scaled(first, last.weights[ONE]), result)
        return _rounded(result)
    if function is np.divide:
        inverse = _scaled(_curved(last, Curve("power", (-1.0,))), first.weights[ONE])
        result = _picked(first.is_fixed, inverse, unknown)
        return _rounded(_picked(last.is_fixed, _scaled(first, 1 / last.weights[ONE]), result))
    if function in CURVES:
        curve, before, after = CURVES[function]
        return _shifted(_curved(_shifted(first, before), curve), after)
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
    error = np.where(x.is_line, _times(x.error, steepest) + _OF_A_CURVE * sizes, np.nan)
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
    starts = _with_starts(margin, np.append(nearest, np.nextafter(nearest, np.inf)))
    return [part.on(starts) for part in parts], float(slacks[is_met].max(initial=0))


def _with_starts(x: Piecewise, more: Array) -> Array:
    return np.union1d(x.starts, more[(x.starts[0] < more) & (more <= x.root.top)])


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


def _times(factors: Any, values: Any) -> Array:
    """Multiply, so that a factor of 0 gives 0 even for an infinite value."""
    with np.errstate(all="ignore"):
        return np.where(factors == 0, 0, factors * values)


def _fixed(like: Piecewise, values: Values) -> Piecewise:
    return Piecewise(
        like.root, like.starts, {ONE: 1.0 * values.astype(float)}, 0 * like.starts, values.dtype
    )


def _scaled(x: Piecewise, factors: Array) -> Piecewise:
    weights = {term: _times(own, factors) for term, own in x.weights.items()}
    error = np.where(np.isnan(x.error) | np.isinf(factors), np.nan, _times(abs(factors), x.error))
    return replace(x, weights=weights, error=np.where(np.isnan(factors), x.error, error))


def _shifted(x: Piecewise, offset: float) -> Piecewise:
    return replace(x, weights=x.weights | {ONE: x.weights[ONE] + offset})


def _sum(left: Piecewise, right: Piecewise, sign: int) -> Piecewise:
    weights = {
        term: np.asarray(left.weights.get(term, 0) + sign * right.weights.get(term, 0))
        for term in left.weights | right.weights
    }
    return replace(left, weights=weights, error=left.error + right.error)


def _rounded(x: Piecewise) -> Piecewise:
    return replace(x, error=x.error + np.nan_to_num(x.sizes, posinf=np.inf))


def _picked(holds: Mask, first: Piecewise, second: Piecewise) -> Piecewise:
    weights = {
        term: np.where(holds, first.weights.get(term, 0.0), second.weights.get(term, 0.0))
        for term in first.weights | second.weights
    }
    return replace(first, weights=weights, error=np.where(holds, first.error, second.error))


def _chosen(positions: Values, parts: list[Piecewise]) -> Piecewise:
    result = parts[0]
    for at in np.unique(positions).tolist():
        result = _picked(positions == at, parts[at], result)
    return result


def _compact(x: Piecewise) -> Piecewise:
    """Leave out unused terms, and join neighbours that are the same number."""
    weights = {term: own for term, own in x.weights.items() if term == ONE or own.any()}
    values, is_fixed = weights[ONE], x.is_fixed
    is_same = (values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))
    is_joined = np.append(False, is_same & is_fixed[1:] & is_fixed[:-1])
    return replace(x, weights=weights).on(x.starts[~is_joined])
