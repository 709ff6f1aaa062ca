"""The functions of one number that the checker knows. A new one is one entry of `SHAPES`.

An entry gives intervals for the value and the slope at some floats, with both slopes at a kink.
Between two of its *bends* the function is convex or concave. An irrational bend is off by less than
1e-13, over which the slope changes by far less than the width of its interval.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from .intervals import PI, Interval, arctan, density, exp, log, normal, power, probit, sigmoid, sin

_Pair = tuple[Interval, Interval]
_CUBIC = Interval(0.044715).padded()
_ROOT_8_BY_PI, _ROOT_2 = (Interval(math.sqrt(v)).padded().padded() for v in (8 / math.pi, 2))
_FAR, _SHARES = np.exp(np.linspace(-20, 60, 16001)), 1 / (1 + np.exp(np.linspace(25, -25, 4001)))


def _is_above(z: Interval, point: float) -> Interval:
    return Interval(1.0 * (z.low > point), 1.0 * (z.high >= point))


def _sigmoid(z: Interval) -> _Pair:
    return (value := sigmoid(z)), (value * (-value + 1)).clipped(0, 1)


def _tanh(z: Interval) -> _Pair:
    value, slope = _sigmoid(2 * z)
    return (2 * value - 1).clipped(-1, 1), (4 * slope).clipped(0, 1)


def _softplus(z: Interval) -> _Pair:
    small = exp(z.clipped(-math.inf, 0) - z.clipped(0, math.inf))
    return (z.clipped(0, math.inf) + log(1 + small)).clipped(0, math.inf), sigmoid(z)


def _elu(z: Interval, alpha: float) -> _Pair:
    low, is_high = exp(z.clipped(-math.inf, 0)), _is_above(z, 0)
    slope = is_high + (alpha * low * _is_above(-z, 0))
    return z.clipped(0, math.inf) + alpha * (low - 1), slope.clipped(min(alpha, 0), max(alpha, 1))


def _probability(z: Interval) -> _Pair:
    return (value := exp(z.clipped(-math.inf, 0))), (value * _is_above(-z, 0)).clipped(0, 1)


def _gated(z: Interval, gate: _Pair, inner_slope: Any = 1) -> _Pair:
    return z * gate[0], gate[0] + z * gate[1] * inner_slope


def _gelu_tanh(z: Interval) -> _Pair:
    cubic = _CUBIC * z * z
    return _gated(z, _sigmoid(_ROOT_8_BY_PI * z * (1 + cubic)), _ROOT_8_BY_PI * (1 + 3 * cubic))


def _yeo_johnson(z: Interval, p: float) -> _Pair:
    sign = np.where(z.low < 0, -1.0, 1.0)
    excess, size = (Interval(p) - 1) * sign, log(1 + z * sign)
    return (exp(size * (excess + 1)) - 1) * (excess + 1).inverse() * sign, exp(size * excess)


def _arcsinh(z: Interval) -> _Pair:
    sign, root = np.where(z.low < 0, -1.0, 1.0), power(1 + z * z, 0.5)
    return log(z * sign + root) * sign, root.inverse()


def _pieces(z: Interval, knots: Any, numbers: Any) -> _Pair:
    """Polynomials in the distance from their first knots, or else lines through listed values.

    At a knot this covers both pieces that meet.
    """
    at = np.array([knots[1:-1].searchsorted(z.low, side) for side in ("left", "right")])
    rest, value, slope = z - knots[at], Interval(0.0 * at), Interval(0.0 * at)
    if numbers.ndim == 1:
        width = Interval(knots[at + 1]) - knots[at]
        slope = (Interval(numbers[at + 1]) - numbers[at]) * width.inverse()
        value = slope * rest + numbers[at]
    for coefficient in np.moveaxis(numbers[at], -1, 0) if numbers.ndim > 1 else ():
        value, slope = value * rest + coefficient, slope * rest + value
    value, slope = (Interval(each.low.min(0), each.high.max(0)) for each in (value, slope))
    return value, slope


def _bends_of_pieces(knots: Any, numbers: Any) -> Any:
    curved = zip(knots, numbers, strict=False) if numbers[0].size > 3 else ()
    return np.concatenate([knots, *(at + np.roots(np.polyder(c, 2)).real for at, c in curved)])


def _turns(first: float) -> Any:
    """Return the bends of a wave, and NaN for all those beyond 1,000 half turns from 0."""
    return np.append(first + math.pi * np.arange(-1000, 1001), math.nan)


SHAPES: dict[str, tuple[Callable[..., _Pair], Any]] = {
    "sigmoid": (_sigmoid, [0]),
    "tanh": (_tanh, [0]),
    "exp": (lambda z: (exp(z).clipped(0, math.inf),) * 2, [0]),
    "log": (lambda z: (log(z), z.inverse()), [0]),
    "softplus": (_softplus, [0]),
    "elu": (_elu, [0]),
    "gelu": (lambda z: _gated(z, (normal(z), density(z))), [-math.sqrt(2), math.sqrt(2)]),
    "gelu_tanh": (_gelu_tanh, [-1.41850400879083, 1.41850400879083]),
    "silu": (lambda z: _gated(z, _sigmoid(z)), [-2.39935728051547, 2.39935728051547]),
    "mish": (
        lambda z: _gated(z, _tanh((inner := _softplus(z))[0]), inner[1]),
        [-2.25637639636079, 1.49057117948543],
    ),
    "erf": (lambda z: (2 * normal(_ROOT_2 * z) - 1, 2 * _ROOT_2 * density(_ROOT_2 * z)), [0]),
    "probit": (lambda p: ((z := probit(p)), density(z).inverse()), [0, 0.5, 1]),
    "power": (lambda z, p: (power(z, p), p * power(z, p, 1)), [0]),
    "yeo_johnson": (_yeo_johnson, [0]),
    "arctan": (lambda z: (arctan(z), (1 + z * z).inverse()), [0]),
    "arcsinh": (_arcsinh, [0]),
    "sin": (lambda z: (sin(z), sin(z + 0.5 * PI)), _turns(0)),
    "cos": (lambda z: (sin(z + 0.5 * PI), -sin(z)), _turns(math.pi / 2)),
    "probability": (_probability, [0]),
    "clip": (
        lambda z, a, b: (z.clipped(a, b), (_is_above(z, a) * _is_above(-z, -b)).clipped(0, 1)),
        lambda *ends: ends,
    ),
    "pieces": (_pieces, _bends_of_pieces),
}


@dataclass(frozen=True)
class Curve:
    """Names an entry of `SHAPES` with its parameters, or else "relu", "none" or "product"."""

    name: str
    parameters: tuple[Any, ...] = ()

    def at(self, z: Any) -> _Pair:
        """Return the values and the slopes at some floats."""
        return SHAPES[self.name][0](Interval(z), *self._arguments)

    def offsets(self, low: Any, high: Any, slopes: Any) -> Interval:
        """Bound `curve(z) - slope * z` for z from `low` to `high`, for each row of slopes.

        Between two neighbouring points it lies on one side of its chord, and on the other of
        both tangents. So the points where it turns need only be guessed.
        """
        points = self._points(low, high, slopes)
        value, slope = self.at(points)
        height, rise = value - Interval(points) * slopes[:, None], slope - slopes[:, None]
        steps = np.diff(points, axis=0) * (1 + 2.0**-48)

        def most(height: Interval, rise: Interval) -> Any:
            ahead = height.high[:, :-1] + np.maximum(rise.high[:, :-1], 0) * steps
            behind = height.high[:, 1:] - np.minimum(rise.low[:, 1:], 0) * steps
            between = np.where(steps > 0, np.fmin(ahead, behind), -math.inf)
            return np.maximum(height.high.max(axis=1), between.max(axis=1))

        return Interval(-most(-height, -rise), most(height, rise)).padded()

    def slopes(self, low: Any, high: Any) -> Interval:
        """Bound its slope from `low` to `high`."""
        slope = self.at(self._points(low, high, np.empty((0, len(low)))))[1]
        return Interval(slope.low.min(axis=0), slope.high.max(axis=0))

    @cached_property
    def jumps(self) -> float:
        """Bound the sum of its jumps, which rounded polynomials have at their knots."""
        if self.name != "pieces" or self._is_straight:
            return 0.0
        value = self.at(self._arguments[0])[0]
        return 2 * float((value.high - value.low).sum())

    @cached_property
    def is_sheer(self) -> bool:
        """Tell whether a whole piece lies between two floats that are all but equal."""
        return self._is_straight and any(np.diff(self._bends) <= 1e-12 * abs(self._bends[1:]))

    @cached_property
    def _is_straight(self) -> bool:
        return self.name == "pieces" and self._arguments[1].ndim == 1

    @cached_property
    def _arguments(self) -> list[Any]:
        return [np.array(each) if type(each) is tuple else each for each in self.parameters]

    @cached_property
    def _bends(self) -> Any:
        bends = SHAPES[self.name][1]
        return np.unique(np.array(bends(*self._arguments) if callable(bends) else bends, float))

    def _points(self, low: Any, high: Any, slopes: Any) -> Any:
        """Return rising rows: the ends, the floats at each bend, and about where it has a slope."""
        bends = self._bends
        first, last = bends.searchsorted(low.min()), bends.searchsorted(high.max(), "right")
        if np.isnan(bends[-1]) and not 0 < first <= last < len(bends) - 1:
            raise FloatingPointError
        near = np.nextafter(bends[first:last], [[-math.inf], [math.inf]])
        points = [low[None], high[None], np.append(near, bends[first:last])[:, None] + 0 * low]
        for piece in range(first, last + 1) if len(slopes) and not self._is_straight else ():
            own, rows = _samples(self, piece)
            points += [np.interp(slopes, own, row) for row in rows] if len(own) else []
        return np.sort(np.clip(np.vstack(points), low, high), axis=0)


@lru_cache(4096)
def _samples(curve: Curve, piece: int) -> tuple[Any, Any]:
    """Return rising slopes between two bends, and for each three points that are near its own."""
    start, end = np.concatenate([[-math.inf], curve._bends, [math.inf]])[piece : piece + 2]
    z = start + (end - start) * _SHARES
    z = end - _FAR if start == -math.inf else start + _FAR if end == math.inf else z
    slope, rows = curve.at(z)[1], z + np.gradient(z) * np.array([[-0.05], [0], [0.05]])
    known = np.flatnonzero(slope.high - slope.low < 1e-3 * abs(slope.low))
    known = known[np.argsort(slope.low[known], kind="stable")]
    return slope.low[known], rows[:, known]


RELU, LINE, PRODUCT, SIGMOID, TANH, EXP = map(
    Curve, ("relu", "none", "product", "sigmoid", "tanh", "exp")
)
