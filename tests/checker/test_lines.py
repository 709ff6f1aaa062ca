"""The lines around each unit hold exactly, as the floats that they are, whatever their slopes."""

from itertools import product

import numpy as np
import pytest
from mpmath import mp, mpf

from rulescope.checker import lines
from rulescope.checker.curves import SHAPES, Curve
from rulescope.checker.intervals import Interval
from rulescope.models import curves as of_prover

RNG = np.random.default_rng(0)
ENDS = RNG.normal(size=(250, 2)) * 10.0 ** RNG.integers(-9, 4, (250, 1))
LOW, HIGH = np.sort(ENDS + RNG.normal(size=(250, 1)) * RNG.choice([0, 1, 30], (250, 1))).T
STARTS, CUBICS = (
    (-2.0, 0.0, 1.0, 4.0),
    ((1.0, -2.0, 0.5, 1.0), (-1.0, 1.0, 2.0, 2.0), (0.0, 0.0, -1.0, 4.0)),
)


def sigmoid(z):
    return 1 / (1 + mp.exp(-z))


def yeo_johnson(z, p):
    return ((1 + z) ** p - 1) / p if z >= 0 else (1 - (1 - z) ** (2 - mpf(p))) / (2 - mpf(p))


def pieces(z, starts, rows):
    at = sum(start <= z for start in starts[1:-1])
    if len(rows) == len(starts):
        share = (z - starts[at]) / (starts[at + 1] - starts[at])
        return rows[at] + share * (rows[at + 1] - rows[at])
    return sum(c * (z - starts[at]) ** power for power, c in enumerate(reversed(rows[at])))


TRUE = {
    "sigmoid": sigmoid,
    "tanh": mp.tanh,
    "exp": mp.exp,
    "log": mp.log,
    "softplus": lambda z: mp.log1p(mp.exp(z)),
    "elu": lambda z, alpha: z if z > 0 else alpha * mp.expm1(z),
    "gelu": lambda z: z * mp.ncdf(z),
    "gelu_tanh": lambda z: z * sigmoid(mp.sqrt(8 / mp.pi) * (z + mpf("0.044715") * z**3)),
    "silu": lambda z: z * sigmoid(z),
    "mish": lambda z: z * mp.tanh(mp.log1p(mp.exp(z))),
    "erf": mp.erf,
    "probit": lambda p: mp.sqrt(2) * mp.erfinv(2 * p - 1),
    "power": lambda z, p: z**p,
    "yeo_johnson": yeo_johnson,
    "arctan": mp.atan,
    "arcsinh": mp.asinh,
    "sin": mp.sin,
    "cos": mp.cos,
    "probability": lambda z: mp.exp(min(z, 0)),
    "clip": lambda z, low, high: min(max(z, low), high),
    "pieces": pieces,
}
PARAMETERS = {
    "elu": [(0.5,), (1.7,)],
    "power": [(2.0,), (3.0,), (-1.0,), (0.5,), (-0.3,), (1.7,)],
    "yeo_johnson": [(-0.7,), (0.4,), (2.6,)],
    "clip": [(-1.0, 2.0), (0.5, np.inf)],
    "pieces": [(STARTS, CUBICS), (STARTS, (1.0, 1.0, 3.0, 1.5))],
}
every_curve = pytest.mark.parametrize(
    "curve",
    [Curve(name, each) for name in SHAPES for each in PARAMETERS.get(name, [()])],
    ids=lambda curve: f"{curve.name}{str(curve.parameters)[:9]}",
)


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(60), np.errstate(all="ignore"):
        yield


def ranges_for(curve, count):
    rng = np.random.default_rng(1)
    ends = rng.normal(size=(2, count)) * rng.choice([0.01, 1, 3, 9], count) + rng.normal(size=count)
    if curve.name == "probit":
        ends = np.clip(1 / (1 + np.exp(ends)), 1e-7, 1 - 1e-7)
    elif curve.name == "log" or (curve.name == "power" and curve.parameters[0] not in (2, 3)):
        ends = np.exp(ends / 3)
    return np.sort(ends, axis=0)


def test_it_knows_every_curve_of_the_prover():
    assert {*SHAPES, "relu", "none", "unknown"} == of_prover.SHAPES.keys()


@every_curve
def test_values_and_slopes_lie_in_narrow_intervals(curve):
    def true(z):
        return TRUE[curve.name](z, *curve.parameters)

    points = ranges_for(curve, 12).ravel()
    values, slopes = curve.at(points)
    for at, z in enumerate(map(mpf, points)):
        slope = (true(z + mpf("1e-25")) - true(z)) / mpf("1e-25")
        assert values.low[at] <= true(z) <= values.high[at]
        assert slopes.low[at] - mpf("1e-18") <= slope <= slopes.high[at] + mpf("1e-18")
    allowed = 1e-5 if curve.name == "probit" else 1e-10
    assert (values.high - values.low <= allowed * (1 + abs(values.low))).all()


@every_curve
def test_offsets_are_safe_and_tight_for_any_slope(curve):
    low, high = ranges_for(curve, 40)
    grid = np.linspace(low, high, 1001)
    values, slopes = curve.at(grid)
    chords = (values.low[-1] - values.low[0]) / (high - low)
    given = np.array([chords, slopes.low[300], 0 * low, RNG.normal(size=40)])
    found, steepness = curve.offsets(low, high, given), curve.slopes(low, high)
    assert (steepness.low <= slopes.high).all()
    assert (slopes.low <= steepness.high).all()
    for side, ends in ((1, found.high), (-1, found.low)):
        heights = side * ((values.low + values.high) / 2 - given[:, None] * grid)
        excess = side * ends - heights.max(axis=1)
        size = 1 + abs(heights).max(axis=1)
        assert (excess >= -1e-13 * size).all()
        assert (excess <= abs(np.diff(heights, 2, axis=1)).max(axis=1) + 1e-5 * size).all()


@pytest.mark.parametrize(
    ("curve", "low", "high"),
    [
        (Curve("log"), 0, 1),
        (Curve("power", (-1.0,)), -1, 2),
        (Curve("power", (0.5,)), -1e-9, 1),
        (Curve("probit"), 0.2, 1),
    ],
)
def test_nothing_encloses_a_curve_where_it_is_undefined(curve, low, high):
    found = curve.offsets(np.array([low], float), np.array([high], float), np.zeros((1, 1)))
    assert not np.isfinite([found.low, found.high]).any()


def test_a_root_is_enclosed_from_0_on():
    found = Curve("power", (0.5,)).offsets(np.zeros(1), np.full(1, 4.0), np.full((1, 1), 0.5))
    assert np.allclose([found.low, found.high], [[[0]], [[0.5]]], atol=1e-7)


def test_the_lines_enclose_relu():
    enclosed = lines.relu_lines(LOW, HIGH, RNG.random(250) < 0.5).T.tolist()
    for low, high, (a, b, c, d) in zip(LOW, HIGH, enclosed, strict=True):
        for z in map(mpf, (low, np.clip(0, low, high), high)):
            assert a * z + b <= max(z, 0) <= c * z + d


@pytest.mark.parametrize("given", [np.nan, RNG.normal(size=(2, 250))], ids=["chords", "any"])
def test_the_lines_of_a_difference_enclose_both_extremes(given):
    enclosed = lines.kink_lines(LOW, HIGH, Interval(-0.1, 0.7), given).T.tolist()
    for low, high, (a, b, c, d) in zip(LOW, HIGH, enclosed, strict=True):
        for z, rise in product(map(mpf, (low, np.clip(0, low, high), high)), (-0.1, 0.7)):
            assert a * z + b <= rise * z <= c * z + d


def test_the_planes_enclose_a_product():
    one, other = np.array([LOW, HIGH]), np.array([LOW, HIGH])[:, ::-1]
    planes, ends = lines.product_lines(one, other, RNG.normal(size=(2, 250)))
    for at, (s, below, t, above) in enumerate(planes.T.tolist()):
        for a, b in product(map(mpf, one[:, at]), map(mpf, other[:, at])):
            assert below <= a * b - s * a - t * b <= above
            assert ends[0, at] <= a * b <= ends[1, at]
