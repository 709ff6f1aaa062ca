"""The functions of one number that a graph can hold. A new one is one entry of `SHAPES`.

An entry has the function's value, its slope, and its *bends*: the points between which it is smooth
and either convex or concave. That is all that a proof needs to enclose it between lines.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import special
from scipy.interpolate import PPoly

from ..core.arrays import Array

_MOST_PERIODS = 200

Formula = Callable[..., Any]
"""Takes the numbers, and then the curve's parameters."""


class Shape(NamedTuple):
    """Holds a kind of curve. `bends` takes the two ends of a range, and then the parameters.

    A curve with an `inverse` rises everywhere. One that `spans_scales` is enclosed to a share of
    each value, and any other to a share of 1.
    """

    value: Formula
    slope: Formula
    bends: Callable[..., Iterable[float]] = lambda *_: ()
    inverse: Formula | None = None
    spans_scales: bool = False


def _at(*points: float) -> Callable[..., Iterable[float]]:
    return lambda *_: points


def _every(period: float, first: float) -> Callable[..., Iterable[float]]:
    def bends(low: float, high: float) -> Array:
        if high - low > _MOST_PERIODS * period:
            raise OverflowError
        turns = np.arange(np.ceil((low - first) / period), np.floor((high - first) / period) + 1)
        return np.asarray(first + period * turns)

    return bends


def _density(z: Array) -> Any:
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def _softplus(z: Array) -> Any:
    return np.logaddexp(0, z)


def _gate(z: Array) -> Any:
    """Return what GELU's approximation by tanh takes for the normal distribution."""
    return special.expit(np.sqrt(8 / np.pi) * (z + 0.044715 * z**3))


def _gate_slope(z: Array) -> Any:
    return np.sqrt(8 / np.pi) * (1 + 3 * 0.044715 * z * z) * _gate(z) * _gate(-z)


def _mish_slope(z: Array) -> Any:
    gate = np.tanh(_softplus(z))
    return gate + z * (1 - gate * gate) * special.expit(z)


def _yeo_johnson(z: Array, power: float) -> Any:
    return np.sign(z) * special.boxcox1p(abs(z), np.where(z < 0, 2 - power, power))


def _pieces(knots: tuple[float, ...], *coefficients: tuple[float, ...]) -> Any:
    return PPoly(np.array(coefficients), np.array(knots))


def _bends_of_pieces(low: float, high: float, knots: tuple[float, ...], *rest: Any) -> Array:
    turns = _pieces(knots, *rest).derivative(2).roots(discontinuity=False) if len(rest) > 3 else []
    return np.append(knots, turns)


SHAPES: dict[str, Shape] = {
    "unknown": Shape(np.asarray, np.asarray),
    "none": Shape(lambda z: z, np.ones_like),
    "relu": Shape(lambda z: np.maximum(z, 0), lambda z: 1.0 * (z > 0), _at(0)),
    "sigmoid": Shape(
        special.expit, lambda z: special.expit(z) * special.expit(-z), _at(0), special.logit
    ),
    "tanh": Shape(np.tanh, lambda z: np.cosh(z) ** -2, _at(0), np.arctanh),
    "exp": Shape(np.exp, np.exp, inverse=np.log, spans_scales=True),
    "log": Shape(np.log, np.reciprocal),
    "softplus": Shape(_softplus, special.expit),
    "elu": Shape(
        lambda z, alpha: np.where(z > 0, z, alpha * np.expm1(np.minimum(z, 0))),
        lambda z, alpha: np.where(z > 0, 1, alpha * np.exp(np.minimum(z, 0))),
        _at(0),
    ),
    "gelu": Shape(
        lambda z: z * special.ndtr(z),
        lambda z: special.ndtr(z) + z * _density(z),
        _at(-np.sqrt(2), np.sqrt(2)),
    ),
    "gelu_tanh": Shape(
        lambda z: z * _gate(z),
        lambda z: _gate(z) + z * _gate_slope(z),
        _at(-1.41850400879083, 1.41850400879083),
    ),
    "silu": Shape(
        lambda z: z * special.expit(z),
        lambda z: special.expit(z) * (1 + z * special.expit(-z)),
        _at(-2.39935728051547, 2.39935728051547),
    ),
    "mish": Shape(
        lambda z: z * np.tanh(_softplus(z)), _mish_slope, _at(-2.25637639636079, 1.49057117948543)
    ),
    "erf": Shape(special.erf, lambda z: 2 / np.sqrt(np.pi) * np.exp(-z * z), _at(0)),
    "probit": Shape(special.ndtri, lambda p: 1 / _density(special.ndtri(p)), _at(0.5)),
    "power": Shape(np.power, lambda z, p: p * z ** (p - 1), _at(0), spans_scales=True),
    "yeo_johnson": Shape(_yeo_johnson, lambda z, p: (1 + abs(z)) ** ((p - 1) * np.sign(z)), _at(0)),
    "arctan": Shape(np.arctan, lambda z: 1 / (1 + z * z), _at(0)),
    "arcsinh": Shape(np.arcsinh, lambda z: 1 / np.hypot(1, z), _at(0)),
    "sin": Shape(np.sin, np.cos, _every(np.pi, 0)),
    "cos": Shape(np.cos, lambda z: -np.sin(z), _every(np.pi, np.pi / 2)),
    # A probability from its logarithm, which bounds cannot show to be at most 0.
    "probability": Shape(
        lambda z: np.exp(np.minimum(z, 0)), lambda z: np.exp(np.minimum(z, 0)) * (z < 0), _at(0)
    ),
    "clip": Shape(
        np.clip, lambda z, low, high: 1.0 * ((low < z) & (z < high)), lambda _, __, *ends: ends
    ),
    # Polynomials that join at knots, as scipy's PPoly has them. The outer two go on for ever.
    "pieces": Shape(
        lambda z, *pieces: _pieces(*pieces)(z),
        lambda z, *pieces: _pieces(*pieces)(z, 1),
        _bends_of_pieces,
    ),
}


@dataclass(frozen=True)
class Curve:
    """Names an entry of `SHAPES`, with its parameters. It is called on an array."""

    name: str
    parameters: tuple[Any, ...] = ()

    @classmethod
    def through(cls, knots: Array, values: Array) -> "Curve":
        """Return straight lines through points, level outside them. The knots must rise.

        A jump is two knots that are neighbouring floats.
        """
        slopes = np.diff(values) / np.diff(knots)
        reach = max(1.0, abs(knots).max())
        knots = np.concatenate([[knots[0] - reach], knots, [knots[-1] + reach]])
        return cls.of_pieces(PPoly([[0, *slopes, 0], [values[0], *values]], knots))

    @classmethod
    def of_pieces(cls, pieces: PPoly) -> "Curve":
        """Return polynomials as a curve. They must join without a jump."""
        return cls("pieces", (tuple(pieces.x.tolist()), *map(tuple, pieces.c.tolist())))

    def __call__(self, z: Any) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.shape.value(np.asarray(z, np.float64), *self.parameters))

    @property
    def shape(self) -> Shape:
        return SHAPES[self.name]

    def slope(self, z: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.shape.slope(z, *self.parameters), np.float64)

    def steepest(self, low: Array, high: Array) -> Array:
        """Return the largest size of its slope in each range. It is NaN where that is undefined."""
        try:
            cuts = self.cuts(low.min(), high.max())
        except OverflowError:
            return np.full(len(low), np.inf)
        points = np.append(np.nextafter(cuts, -np.inf), np.nextafter(cuts, np.inf))
        is_inside = (low[:, None] <= points) & (points <= high[:, None])
        inner = np.where(is_inside, abs(self.slope(points)), 0).max(axis=1)
        at_ends = abs(self.slope(np.array([low, high]))) + 0 * self([low, high])
        return np.asarray(np.maximum(inner, at_ends.max(axis=0)))

    def cuts(self, low: float, high: float) -> Array:
        """Return the ends of a range and the bends between them, in order."""
        bends = np.fromiter(self.shape.bends(low, high, *self.parameters), np.float64)
        return np.unique([low, *bends[(low < bends) & (bends < high)], high])


@dataclass(frozen=True)
class Unknown(Curve):
    """Stands for a step that cannot be read, but can be run. A proof knows nothing of its values.

    Its one parameter names the step.
    """

    name: str = "unknown"
    run: Callable[[Array], Any] = field(default=np.asarray, repr=False)

    def __call__(self, z: Any) -> Array:
        return np.asarray(self.run(np.ravel(z)), np.float64).reshape(np.shape(z))

    def steepest(self, low: Array, high: Array) -> Array:
        return np.full(len(low), np.inf)


LINE, RELU, SIGMOID, TANH, EXP = map(Curve, ("none", "relu", "sigmoid", "tanh", "exp"))
PRODUCT = Curve("product")
"""Stands in the place of a curve where a unit multiplies its two sources."""
