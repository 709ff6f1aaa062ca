"""Reads the transformers that make new columns: bins, splines, products and shares of a norm."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial, reduce
from typing import Any

import numpy as np
from scipy.interpolate import PPoly

from ...core.arrays import Array
from ..curves import Curve
from ..graph import UnreadableModel
from ..symbolic import linear, nonlinear
from ..symbolic.curving import Exact, curved, filled
from ..symbolic.elements import Element, Scaled, Values
from ..symbolic.splits import below, steps_between
from ..symbolic.tensor import Tensor, arithmetic, cast, comparison, where
from ..symbolic.trees import stepped
from .transformation import Transformation, as_numbers, output_of

_MOST_PERIODS = 200
_LEAST_JUMP = 1e-9  # of a spline, whose values lie within 0 and 1; the rest is rounding


def bins(work: Transformation) -> list[Element]:
    """Read a KBinsDiscretizer."""
    step, outputs = work.step, []
    work.require_no_gaps()
    dtype = work.dtype if step.dtype is None else np.dtype(step.dtype).type
    for element, edges in zip(work.inputs, step.bin_edges_, strict=True):
        count = len(edges) - 1
        rows = np.arange(count)[:, None] if step.encode == "ordinal" else np.eye(count)
        outputs += _in_steps(work, element, below(edges[1:-1]), rows, dtype)
    return outputs


def flags(work: Transformation) -> list[Element]:
    """Read a Binarizer."""
    work.require_no_gaps()
    nearest = np.array([work.step.threshold], work.dtype)  # numpy may compare in either type
    cut = below(nearest) if work.alone(0)(nearest).item() else nearest.astype(np.float64)
    rows = np.array([[0], [1]])
    return [_in_steps(work, element, cut, rows, work.dtype)[0] for element in work.inputs]


def splines(work: Transformation) -> list[Element]:
    """Read a SplineTransformer."""
    step, outputs = work.step, []
    if not (fills_gaps := getattr(step, "handle_missing", "error") == "zeros"):
        work.require_no_gaps()
    if step.extrapolation == "linear" and step.degree < 2 and len(work.inputs) > 1:
        raise UnreadableModel(
            "with a degree below 2, scikit-learn extrapolates columns after the first from the "
            "wrong knots; give each column a step of its own"
        )
    count = step.n_features_out_ // len(work.inputs)
    for at, element in enumerate(work.inputs):
        run = work.alone(at, bsplines_=[step.bsplines_[at]], n_features_out_=count)
        pieces = cache(partial(_spline_pieces, work, step.bsplines_[at], run))
        for place in range(count):
            lower = partial(_spline, work, pieces, run, place)
            result = work.function_of(element, output_of(run, place), lower, rises=False)
            outputs.append(filled(work.builder, result, 0.0) if fills_gaps else result)
    return outputs


def polynomials(work: Transformation) -> list[Element]:
    """Read PolynomialFeatures."""
    work.require_no_gaps()

    @cache
    def raised(at: int, power: int) -> Element:
        def run(values: Values) -> Values:
            return reduce(operator.mul, [as_numbers(values, work.dtype)] * power)

        element, curve = work.inputs[at], Curve("power", (float(power),))
        return element if power == 1 else curved(work.builder, [element], curve, run)[0]

    factors = [
        [raised(at, power) for at, power in enumerate(row) if power] or [1.0]
        for row in work.step.powers_.tolist()
    ]
    while longer := [each for each in factors if len(each) > 1]:  # one layer for each round
        sides = (work.as_row([each.pop() for each in longer]) for _ in range(2))
        for each, product in zip(longer, arithmetic(operator.mul, *sides).flat, strict=True):
            each.append(product)
    return [only for (only,) in factors]


def shares_of_norm(work: Transformation) -> list[Element]:
    """Read a Normalizer."""
    work.require_no_gaps()
    x, exponent = work.as_row(), 2 if work.step.norm == "l2" else 1
    sizes = (
        nonlinear.power(x, 2) if exponent == 2 else x.holding(list(map(partial(_size, x), x.flat)))
    )
    if work.step.norm == "max":
        norm = reduce(nonlinear.maximum, [x.holding([each], (1, 1)) for each in sizes.flat])
    else:
        norm = linear.total(sizes, [1], keep=True)
    # A row whose norm is all but 0 is left as it is.
    least = np.array(10 * float(np.finfo(work.dtype).eps)) ** exponent
    if work.builder.ends(norm.flat[0])[0] > 2 * least:
        scale = nonlinear.power(norm, -1 / exponent)
    else:
        kept = nonlinear.activation(norm, Curve("clip", (float(least), np.inf)))
        is_tiny = comparison(operator.lt, norm, least)
        scale = where(is_tiny, np.array(1.0), nonlinear.power(kept, -1 / exponent))
    # The clip changes no value. It tells bounds what they cannot see.
    return nonlinear.activation(arithmetic(operator.mul, x, scale), Curve("clip", (-1.0, 1.0))).flat


def _size(like: Tensor, element: Element) -> Element:
    if like.builder.ends(element)[0] >= 0:
        return element
    return curved(like.builder, [element], Curve.of_pieces(PPoly([[-1, 1], [1, 0]], [-1, 0, 1])))[0]


def _in_steps(
    work: Transformation, element: Element, cuts: Array, rows: Values, dtype: Any
) -> list[Element]:
    """Return the row for the interval that the element lies in, which includes its upper end."""

    def run(values: Values) -> Values:
        return np.asarray(rows[np.searchsorted(cuts, as_numbers(values, dtype))], dtype)

    if dtype == np.float32:
        (element,) = cast(work.as_row([element]), dtype).flat
    levels = cache(lambda: stepped(work.builder, element, cuts.tolist(), rows, np.float64))

    def lower(place: int, _: Element) -> Element:
        return levels()[place]

    outputs = [
        work.function_of(
            element,
            output_of(run, place),
            partial(lower, place),
            rises=bool((np.diff(column) >= 0).all()),
        )
        for place, column in enumerate(rows.T)
    ]
    if not (isinstance(element, Scaled) and element.is_monotone):
        return outputs
    steps = steps_between(element, work.builder.inputs.features[element.column], cuts)
    return [replace(each, steps=steps) if isinstance(each, Scaled) else each for each in outputs]


def _spline_pieces(
    work: Transformation, spline: Any, run: Exact, low: float, high: float
) -> tuple[Array, Array]:
    """Return knots that cover a range, and the coefficients by power, interval and output."""
    kind, degree = work.step.extrapolation, spline.k
    knots = np.unique(spline.t[degree : len(spline.t) - degree])
    first, last = knots[[0, -1]]
    reach = max(last - first, 1e-3 * abs(last)) or 1.0
    starts = np.append(first - reach, knots) if kind != "periodic" or first == last else knots[:-1]
    pieces = np.array([spline(starts, nu) / math.factorial(nu) for nu in range(degree, -1, -1)])
    if kind == "periodic" and first < last:
        if high - low > _MOST_PERIODS * (last - first):
            raise UnreadableModel(f"its splines repeat over {_MOST_PERIODS} times in the domain")
        turns = np.arange((low - first) // (last - first) - 1, (high - first) // (last - first) + 2)
        starts = (starts + (last - first) * turns[:, None]).ravel()
        return np.append(starts, starts[-1] + reach), np.tile(pieces, (1, len(turns), 1))
    if kind in ("constant", "linear", "periodic"):
        values = run(np.array([first - reach, last + reach])).astype(np.float64)
        pieces = pieces[:, :, : values.shape[1]]
        pieces[:, [0, -1]] = 0
        pieces[-1, [0, -1]] = values
        if kind == "linear" and degree:
            pieces[-2, [0, -1]] = spline([first, last], 1)[:, : values.shape[1]]
            pieces[-1, -1] -= reach * pieces[-2, -1]
    return np.append(starts, last + reach), pieces


def _spline(
    work: Transformation,
    pieces_for: Callable[[float, float], tuple[Array, Array]],
    run: Exact,
    place: int,
    x: Element,
) -> Element:
    """Return one spline as polynomials that join, plus one tree for any jumps at its knots."""
    builder = work.builder
    knots, pieces = pieces_for(*builder.ends(x))
    pieces, inner = pieces[:, :, place].copy(), knots[1:-1]
    before, after = np.polyval(pieces[:, :-1], np.diff(knots)[:-1]), pieces[-1, 1:]
    if work.step.extrapolation == "error":  # it gives nothing beyond its knots
        before[0], after = after[0], np.append(after[:-1], before[-1])
        pieces[:, [0, -1]] = 0
        pieces[-1, [0, -1]] = before[0], after[-1]
    is_jump = abs(after - before) > _LEAST_JUMP
    # With tied knots, the value at a knot may be that of neither side.
    at_knots = run(inner)[:, place] if work.dtype == np.float64 else after
    is_jump |= abs(at_knots - after) > _LEAST_JUMP
    if is_jump.any() and work.step.extrapolation == "periodic":
        raise UnreadableModel("its periodic splines jump")
    jumps = np.where(is_jump, [at_knots - before, after - at_knots], 0)
    pieces[-1, 1:] -= np.cumsum(jumps.sum(axis=0))
    (smooth,) = builder.activate([x], Curve.of_pieces(PPoly(pieces, knots)))
    if not is_jump.any():
        return smooth
    cuts = np.column_stack([below(inner), inner])[is_jump].ravel().tolist()
    levels = np.append(0, np.cumsum(jumps.T[is_jump]))[:, None]
    return builder.weighted_sum((1, smooth), (1, stepped(builder, x, cuts, levels, np.float64)[0]))
