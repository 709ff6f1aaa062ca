"""Interval arithmetic on arrays, which is rounded outward.

No library bounds the error of `exp`, so each function is a series in + - * / alone. Each of those
is off by a share of at most 2**-53, and each series ends where the rest is below 2**-60 of it.
An end is NaN where the result is undefined.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from statistics import NormalDist
from typing import Any

import numpy as np

_ULP, _TINY, _LOG_2 = 2.0**-51, 1e-300, 0.6931471805599453
_EXP = [1 / math.factorial(n) for n in reversed(range(18))]
_ATANH = [1 / (2 * n + 1) for n in reversed(range(21))]
_ERF = [float(Fraction(1, math.prod(range(1, 2 * n + 2, 2)))) for n in reversed(range(130))]
_SIN = [(-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(16))]


class Interval:
    """Holds numbers that lie from `low` to `high`. A float stands for itself."""

    __array_ufunc__ = None  # so that an array leaves its sums and products with one to this class

    def __init__(self, low: Any, high: Any = None) -> None:
        self.low, self.high = low, low if high is None else high

    def padded(self, error: Any = 0) -> "Interval":
        """Move the ends outward by this error, and by more than one rounding."""
        low, high = self.low - error, self.high + error
        return Interval(low - _ULP * abs(low), high + _ULP * abs(high))

    def clipped(self, least: float, most: float) -> "Interval":
        return Interval(*(np.minimum(np.maximum(e, least), most) for e in (self.low, self.high)))

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __add__(self, other: Any) -> "Interval":
        other = other if isinstance(other, Interval) else Interval(other)
        return Interval(self.low + other.low, self.high + other.high).padded()

    def __sub__(self, other: Any) -> "Interval":
        return self.__add__(-other)

    def __mul__(self, other: Any) -> "Interval":
        ends = (other.low, other.high) if isinstance(other, Interval) else (other,)
        products = np.array([own * end for own in (self.low, self.high) for end in ends])
        underflow = _TINY * (ends[0] != 0) + _TINY * (ends[-1] != 0)
        underflow = underflow * ((self.low != 0) | (self.high != 0))
        return Interval(products.min(axis=0), products.max(axis=0)).padded(underflow)

    __radd__, __rmul__ = __add__, __mul__

    def inverse(self) -> "Interval":
        one = np.where((self.low > 0) | (self.high < 0), 1, np.nan)
        return Interval(one / self.high, one / self.low).padded(_TINY)


PI = Interval(math.pi).padded()


def _rising(series: Any) -> Callable[[Interval], Interval]:
    """Make a function of intervals from a rising one, which gives values and their errors."""

    def function(z: Interval) -> Interval:
        values, errors = series(np.array([z.low, z.high]))
        return Interval(values[0], values[1]).padded(errors.max(axis=0))

    return function


@_rising
def exp(z: Any) -> Any:
    """exp(z) is 2**k exp(r), where r = z - k log(2) is within 0.35 of 0, and off by |z| 2**-51."""
    twos = np.rint((z := np.clip(z, -800, 800)) / _LOG_2)
    value = np.ldexp(np.polyval(_EXP, z - twos * _LOG_2), twos.astype(np.int32))
    return value, value * (16 + abs(z)) * 2.0**-49 + _TINY


@_rising
def log(z: Any) -> Any:
    """log(2**k m) is k log(2) + 2 atanh(u), where u = (m - 1) / (m + 1) is within 1/3 of 0."""
    rest, twos = np.frexp(np.where(z > 0, z, np.nan))
    u = (rest - 1) / (rest + 1)
    return twos * _LOG_2 + 2 * u * np.polyval(_ATANH, u * u), (16 + abs(twos)) * 2.0**-50


@_rising
def arctan(z: Any) -> Any:
    """Three halvings of the angle bring its tangent within 0.2 of 0, and each is a contraction."""
    z = np.clip(z, -1e100, 1e100)
    for _ in range(3):
        z = z / (1 + np.sqrt(1 + z * z))
    return 8 * z * np.polyval(_ATANH, -z * z), np.full(z.shape, 2.0**-44)


@_rising
def normal(z: Any) -> Any:
    """The normal distribution is 1/2 + density(z) times the sum of z**(2n + 1) / (2n + 1)!!.

    These terms have one sign. Beyond 8.5 the distribution changes by less than 1e-17.
    """
    z = np.clip(z, -8.5, 8.5)
    factor, series = density(Interval(z)), z * np.polyval(_ERF, z * z)
    return 0.5 + factor.low * series, (factor.high - factor.low) * abs(series) + 2.0**-44


@_rising
def probit(p: Any) -> Any:
    """Take a library's word for the inverse of `normal` only as far as `normal` confirms it."""
    z = np.vectorize(lambda v: NormalDist().inv_cdf(v) if 0 < v < 1 else np.nan, [float])(p)
    reach = 2.0**-41 * (1 + z * z / 8) / density(Interval(z)).low
    around = normal(Interval(np.array([z - reach, z + reach])))
    return np.where((around.high[0] <= p) & (p <= around.low[1]), z, np.nan), reach


def density(z: Interval) -> Interval:
    return exp(z * z * -0.5) * Interval(1 / math.sqrt(math.tau)).padded().padded()


def sin(z: Interval) -> Interval:
    """Take off whole turns. The sine changes by no more than its argument does."""
    rest = z - PI * (2 * np.rint(z.low / math.tau))
    value = rest.low * np.polyval(_SIN, rest.low * rest.low)
    error = np.where(abs(rest.low) < 3.2, rest.high - rest.low + 2.0**-42, np.nan)
    return Interval(value).padded(error)


def sigmoid(z: Interval) -> Interval:
    return (1 + exp(-z.clipped(-600, 600))).inverse().padded(1e-260).clipped(0, 1)


def power(z: Interval, exponent: float, less: int = 0) -> Interval:
    """Raise to `exponent - less`. Unless that is a small whole number, z must not be below 0."""
    if exponent % 1 or abs(exponent) > 16:
        result = exp(log(z) * (Interval(exponent) - less))
        is_zero = (z.low == 0) & (z.high <= 0) & (exponent > less)
        return Interval(*(np.where(is_zero, 0, end) for end in (result.low, result.high)))
    factor = z if exponent >= less else z.inverse()
    return math.prod([factor] * abs(int(exponent) - less), start=Interval(np.ones_like(z.low)))
