"""Products, ratios and curves that see a known function in the pieces that an exporter wrote.

`x * sigmoid(x)` as one curve is bounded far more tightly than as a product. Each case is an
identity on the elements' own weights, so it holds however the pieces were ordered or scaled.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from scipy.interpolate import PPoly

from ..curves import EXP, LINE, PRODUCT, RELU, SIGMOID, TANH, Curve
from ..graph import UnreadableModel
from ..matrices import dense
from . import linear, nonlinear
from .builder import Builder
from .curving import Exact
from .elements import Affine, Choice, Element, Lookup
from .tensor import Tensor, Value, arithmetic, elements_of, where

_SQUARE, _SQUARE_ROOT, _INVERSE_ROOT = (Curve("power", (p,)) for p in (2.0, 0.5, -0.5))
_SOFTPLUS = Curve("softplus")
_SAME = 1e-12  # as a share of the weights, which were folded in float64
_SAME_IN_FLOAT32 = 1e-6
LEAST_THRESHOLD = 15
"""A softplus may turn into a line from here on, since they then differ by under 4e-7."""
_MOST_EXPONENT = 80  # beyond which a run-time's own exp may overflow
_MOST_PRODUCTS = 1 << 13
_DEEPEST_POLYNOMIAL = 8


class _Fused(NamedTuple):
    """Stands for `factor * curve(inner) + rest`, which may be `error` from what it replaces."""

    curve: Curve
    inner: Element
    factor: float
    rest: Element = 0.0
    error: float = 0.0


def product(left: Value, right: Value) -> Tensor:
    """Multiply element by element."""
    if not (isinstance(left, Tensor) and isinstance(right, Tensor)) or left.dtype.kind != "f":
        return arithmetic(operator.mul, left, right)
    builder, arrays = left.builder, np.broadcast_arrays(left.elements, right.elements)
    pairs = list(zip(*(array.flat for array in arrays), strict=True))
    forms = {
        id(each): _plain_form(builder, each)
        for pair in pairs
        for each in pair
        if pair[0] is not pair[1]
    }
    both = ((forms.get(id(a)), forms.get(id(b))) for a, b in pairs)
    known = {at: (a, b) for at, (a, b) in enumerate(both) if a and b}
    fused = {
        at: found
        for at, (a, b) in known.items()
        if (found := _gated(builder, a, b) or _gated(builder, b, a))
    }
    results = _built(builder, fused)
    for at, element in results.items():
        (a, b), sizes = known[at], [max(map(abs, builder.ends(each))) for each in known[at]]
        rounding = a.rounding * sizes[1] + b.rounding * sizes[0] + 2 * sizes[0] * sizes[1]
        results[at] = replace(element, rounding=rounding + fused[at].error / builder.epsilon)
    others = [at for at in range(len(pairs)) if at not in results]
    sides = (left.holding([pairs[at][side] for at in others], -1) for side in (0, 1))
    results |= zip(others, arithmetic(operator.mul, *sides).flat if others else (), strict=True)
    # A clip that changes no value tells bounds what they cannot see: a norm limits its parts.
    limited: dict[int, _Fused] = {}
    for at in known.keys() & set(others):
        if limit := _norm_limit(builder, *known[at]) or _norm_limit(builder, *known[at][::-1]):
            limited[at] = _Fused(Curve("clip", (-limit, limit)), results[at], 1.0)
    results |= _built(builder, limited)
    return left.holding([results[at] for at in range(len(pairs))], arrays[0].shape)


def quotient(left: Value, right: Value) -> Tensor:
    """Divide element by element."""
    if not isinstance(right, Tensor) or not all(isinstance(each, Affine) for each in right.flat):
        return arithmetic(operator.truediv, left, right)
    if isinstance(left, Tensor) and (logits := _logits(left, right)):
        return nonlinear.softmax(logits, -1)
    return product(left, power(right, -1))


def power(x: Tensor, exponent: float, exact: Exact | None = None) -> Tensor:
    """Raise each element to a constant power."""
    if exponent == -1 and (roots := _before(x, _SQUARE_ROOT)) and not any(u[2] for u in roots):
        inverse = nonlinear.power(x.holding([inner for inner, _, _ in roots]), -0.5)
        return arithmetic(operator.truediv, inverse, np.reshape([u[1] for u in roots], x.shape))
    if exponent == -1 and (found := _one_plus_exp(x)):
        share = nonlinear.activation(arithmetic(operator.mul, found[0], np.array(-1.0)), SIGMOID)
        return arithmetic(operator.truediv, share, found[1])
    is_bounded = exponent >= 0 and exponent % 1 == 0
    return nonlinear.power(x if is_bounded else _in_halves(x), exponent, exact)


def logarithm(x: Tensor, exact: Exact | None = None) -> Tensor:
    """Take the natural logarithm of each element."""
    if (found := _one_plus_exp(x)) and all(
        x.builder.ends(z)[1] < _MOST_EXPONENT for z in found[0].flat
    ):
        return arithmetic(operator.add, nonlinear.activation(found[0], _SOFTPLUS), np.log(found[1]))
    return nonlinear.activation(_in_halves(x), "log", exact)


def picked(condition: Value, if_true: Value, otherwise: Value) -> Tensor:
    """Pick between two values. A softplus that turns into its line far out stays a softplus."""
    values = condition, if_true, otherwise
    if not isinstance(otherwise, Tensor) or len({value.shape for value in values}) > 1:
        return where(*values)
    results = [
        _far_line(otherwise.builder, *each)
        for each in zip(*(elements_of(v).flat for v in values), strict=True)
    ]
    return otherwise.holding(results) if all(results) else where(*values)


def are_softplus(x: Value | None) -> bool:
    return isinstance(x, Tensor) and bool(_before(x, _SOFTPLUS))


def is_softmax(x: Tensor) -> bool:
    """Tell whether the elements are all the probabilities of one softmax."""
    units = [x.builder.single_unit(element) for element in x.flat]
    layers = {unit[0] if unit and unit[2:] == (1, 0) else None for unit in units}
    if len(layers) > 1 or not (layer := layers.pop()) or layer.function.name != "probability":
        return False
    shares = x.builder.stack(x.flat).weights.sum(axis=1)
    return len(layer.bias) == len(units) == np.count_nonzero(shares)


def matmul(left: Value, right: Value) -> Tensor:
    """Multiply as numpy does, also where both sides depend on the input."""
    if not (isinstance(left, Tensor) and isinstance(right, Tensor)):
        return linear.matmul(left, right)
    shape = np.matmul(np.zeros(left.shape), np.zeros(right.shape)).shape
    if math.prod(shape) * left.shape[-1] > _MOST_PRODUCTS:
        raise UnreadableModel(f"it passes the limit of {_MOST_PRODUCTS:,} products")
    rows = left.moved(lambda each: np.atleast_2d(each)[..., None])
    columns = right.moved(lambda each: (each[:, None] if each.ndim == 1 else each)[..., None, :, :])
    return linear.total(product(rows, columns), [-2], keep=False).reshaped(shape)


def least_sum_of_exponentials(builder: Builder, element: Element) -> float:
    """Bound a sum of exponentials from below by their tangents at 0, which see what cancels."""
    if not isinstance(element, Affine) or not (parts := _parts(builder, element, EXP)):
        return -np.inf
    step, weights = builder.stack([z for _, z in parts]), np.array([weight for weight, _ in parts])
    tangents = Affine(step.sources, step.weights @ weights, (step.bias + 1) @ weights)
    return builder.ends(tangents)[0] + element.bias


def _plain_form(builder: Builder, element: Element) -> Affine | None:
    if isinstance(element, Lookup) or builder.present(element)[1]:
        return None
    form = builder.as_affine(element)
    return form if form.weights.any() else None


def _built(builder: Builder, fused: dict[int, _Fused]) -> dict[int, Element]:
    """Add one layer for each curve."""
    places, results = defaultdict[Curve, list[int]](list), {}
    for at in sorted(fused):
        places[fused[at].curve].append(at)
    for curve, own in places.items():
        for at, unit in zip(
            own, builder.activate([fused[at].inner for at in own], curve), strict=True
        ):
            results[at] = builder.as_affine(
                builder.weighted_sum((fused[at].factor, unit), (1, fused[at].rest))
            )
    return results


def _gated(builder: Builder, x: Affine, gate: Affine) -> _Fused | None:
    """Return the one curve for `x * gate`, if the gate is a known function of `x`."""
    if not (found := builder.single_unit(gate)):
        return None
    (curve, z), (height, base) = (found[0].function, found[1]), found[2:]
    inner = _inside(builder, z, _SOFTPLUS) if curve == TANH else None
    if inner and (scale := _multiple(builder, x, inner)):
        return _Fused(Curve("mish"), inner, scale * height, _times(builder, base, x))
    if curve == TANH and (cubic := _polynomial(builder, z, x, _DEEPEST_POLYNOMIAL)):
        weights: list[float] = np.append(cubic.coef, np.zeros(4)).astype(float).tolist()
        constant, first, second, third, *more = weights
        rate = first / math.sqrt(2 / math.pi)
        error = abs(third / (0.044715 * first * rate**2) - 1) if first else np.inf
        if error < _SAME_IN_FLOAT32 and max(map(abs, (constant, second, *more))) < _SAME:
            factor, rest = 2 * height / rate, _times(builder, base - height, x)
            return _Fused(
                Curve("gelu_tanh"), _times(builder, rate, x), factor, rest, error * abs(factor)
            )
    if curve == SIGMOID and (scale := _multiple(builder, x, z)):
        return _Fused(Curve("silu"), z, scale * height, _times(builder, base, x))
    if curve.name == "erf" and (scale := _multiple(builder, x, z)):
        inner, rest = _times(builder, math.sqrt(2), z), _times(builder, base - height, x)
        return _Fused(Curve("gelu"), inner, math.sqrt(2) * scale * height, rest)
    if (
        curve.name == "clip"
        and np.isfinite(curve.parameters).all()
        and (line := _line(builder, x, z))
    ):
        zero = round(-line[1] / line[0], 12)  # so that a layer's units share one curve
        return _Fused(
            ramped(zero, *curve.parameters), z, line[0] * height, _times(builder, base, x)
        )
    return None


def ramped(zero: float, low: float, high: float) -> Curve:
    """Return the curve `(z - zero) * clip(z, low, high)`."""
    knots = [low - 1, low, high, high + 1]
    values = [(low - 1 - zero) * low, (low - zero) * low, (high - zero) * high]
    return Curve.of_pieces(PPoly([[0, 1, 0], [low, 2 * low - zero, high], values], knots))


def _far_line(builder: Builder, test: Element, line: Element, smooth: Element) -> Affine | None:
    """Return `smooth`, if it is a softplus and `line` takes its place only where the two meet."""
    found, key = builder.single_unit(smooth), getattr(test, "key", None)
    if not (found and isinstance(key, Choice) and isinstance(line, Affine)):
        return None
    if found[0].function != _SOFTPLUS or found[3] or test.values.tolist() != [False, True]:
        return None
    threshold, compared = key.scores
    if not (isinstance(threshold, float | np.floating) and isinstance(compared, Affine)):
        return None
    rate, slope = _multiple(builder, found[1], compared), _multiple(builder, line, found[1])
    if (
        not rate
        or rate < 0
        or rate * threshold < LEAST_THRESHOLD
        or not math.isclose(slope or 0, found[2])
    ):
        return None
    jump = abs(found[2]) * math.exp(-rate * threshold) / builder.epsilon
    return replace(smooth, rounding=max(smooth.rounding, line.rounding) + jump)  # type: ignore[no-any-return]


def _in_halves(x: Tensor) -> Tensor:
    """Write a bent line such as `abs(z) + 1` as two ReLUs, whose bounds show its least value."""
    builder = x.builder

    def halved(element: Element) -> Element:
        if (
            not isinstance(element, Affine)
            or builder.ends(element)[0] > 0
            or not element.weights.any()
        ):
            return element
        is_last = np.arange(len(element.weights)) == np.flatnonzero(element.weights)[-1]
        bend = Affine(element.sources, element.weights * is_last, 0.0)
        if not (found := builder.single_unit(bend)) or found[0].function != RELU:
            return element
        if not (
            line := _line(builder, replace(element, weights=element.weights * ~is_last), found[1])
        ):
            return element
        (other,) = builder.activate([_times(builder, -1, found[1])], RELU)
        result = builder.weighted_sum(
            (1 + line[0] / found[2], bend), (-line[0], other), (line[1], 1)
        )
        return replace(builder.as_affine(result), rounding=element.rounding)

    return x.holding(list(map(halved, x.flat)))


def _norm_limit(builder: Builder, x: Affine, scale: Affine) -> float | None:
    """Bound `x * scale`, if the scale is the inverse root of a sum of squares that holds `x`."""
    found = builder.single_unit(scale)
    if not found or found[0].function != _INVERSE_ROOT or found[3] or found[1].bias < 0:
        return None
    for weight, part in _parts(builder, found[1], _SQUARE):
        if multiple := _multiple(builder, x, _inside(builder, part, LINE) or part):
            return float(np.float32(abs(multiple * found[2]) / math.sqrt(weight) * (1 + 1e-6)))
    return None


def _logits(shares: Tensor, totals: Tensor) -> Tensor | None:
    """Return the scores, if these are their exponentials and the sums along the last axis."""
    builder, units = shares.builder, _before(shares, EXP)
    if not units or totals.shape != (*shares.shape[:-1], 1) or any(u[1:] != (1, 0) for u in units):
        return None
    for row, total in zip(shares.elements.reshape(-1, shares.shape[-1]), totals.flat, strict=True):
        step = builder.stack([*row, total])
        if step.bias[-1] or (step.weights[:, :-1].sum(axis=1) != step.weights_of(-1)).any():
            return None
    is_safe = all(max(map(abs, builder.ends(z))) < _MOST_EXPONENT for z, _, _ in units)
    return shares.holding([z for z, _, _ in units]) if is_safe else None


def _one_plus_exp(x: Tensor) -> tuple[Tensor, np.ndarray] | None:
    """For `factor * (1 + exp(z))` with a positive factor, return z and the factor."""
    units = _before(x, EXP)
    if not units or min(min(unit[1:]) for unit in units) <= 0:
        return None
    shifts = np.reshape([np.log(slope / offset) for _, slope, offset in units], x.shape)
    scores = arithmetic(operator.add, x.holding([z for z, _, _ in units]), shifts)
    return scores, np.reshape([offset for _, _, offset in units], x.shape)


def _before(x: Tensor, curve: Curve) -> list[tuple[Element, float, float]]:
    """If each element is `slope * curve(inner) + offset`, return those three for each."""
    units = [x.builder.single_unit(element) for element in elements_of(x).flat]
    return [u[1:] for u in units if u] if all(u and u[0].function == curve for u in units) else []


def _inside(builder: Builder, element: Affine, curve: Curve) -> Affine | None:
    """Return what goes into the curve, if the element is just that curve."""
    found = builder.single_unit(element)
    return found[1] if found and found[0].function == curve and found[2:] == (1, 0) else None


def _parts(builder: Builder, total: Affine, curve: Curve) -> Sequence[tuple[float, Affine]]:
    """If a sum has only units of this curve with positive weights, return what goes into each."""
    parts = []
    for at in np.flatnonzero(total.weights):
        found = builder.single_unit(Affine(total.sources[[at]], total.weights[[at]], 0.0))
        if not found or found[0].function != curve or found[2] < 0:
            return []
        parts.append((found[2], found[1]))
    return parts


def _times(builder: Builder, factor: float, x: Element) -> Element:
    return builder.weighted_sum((factor, x)) if factor else 0.0


def _line(builder: Builder, y: Affine, x: Affine) -> tuple[float, float] | None:
    """Return the slope and the offset, if `y` is a line of `x` that is not level."""
    step = builder.stack([y, x])
    ys, xs = dense(step.weights).T
    if not xs.any() or not (slope := ys[at := abs(xs).argmax()] / xs[at]):
        return None
    if not np.allclose(ys, slope * xs, rtol=_SAME, atol=_SAME * abs(ys[at]) * 1e-3):
        return None
    offset = y.bias - slope * x.bias
    return float(slope), 0.0 if abs(offset) <= _SAME * abs(y.bias) else float(offset)


def _multiple(builder: Builder, y: Affine, x: Affine) -> float | None:
    line = _line(builder, y, x)
    return line[0] if line and not line[1] else None


def _polynomial(builder: Builder, y: Affine, x: Affine, depth: int) -> Polynomial | None:
    """Return `y` as a polynomial of `x`, if its products and powers make one."""
    is_own = np.isin(y.sources, x.sources[x.weights != 0])
    others, own = np.flatnonzero(~is_own & (y.weights != 0)), replace(y, weights=y.weights * is_own)
    line = _line(builder, own, x) if own.weights.any() else (0.0, y.bias)
    if line is None or len(others) > min(depth, 2):
        return None
    total = Polynomial(line[::-1])
    for at in others:
        if not (found := builder.layer_of(int(y.sources[at]))):
            return None
        layer, place = found
        weights, curve = layer.weights_of(place), layer.function
        factors = [Affine(layer.sources, weights, float(layer.bias[place]))]
        if curve == PRODUCT:
            factors = [Affine(layer.sources[[i]], np.ones(1), 0.0) for i in np.flatnonzero(weights)]
        elif curve.name == "power" and curve.parameters[0] in (2, 3):
            factors *= int(curve.parameters[0])
        elif curve != LINE:
            return None
        term = Polynomial(y.weights[[at]])
        for factor in factors:
            if (part := _polynomial(builder, factor, x, depth - 1)) is None:
                return None
            term *= part
        total += term
    return total
