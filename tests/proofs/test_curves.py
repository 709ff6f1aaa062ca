"""Holds each curve's slope, table and lines against dense sampling."""

import numpy as np
import pytest
from numba import njit
from scipy.interpolate import CubicSpline

from rulescope.core.linking import KERNEL_PIPELINE
from rulescope.models.curves import SHAPES, Curve
from rulescope.models.tabulating import table_of
from rulescope.proofs.joining import _end_to_end
from rulescope.proofs.search import curves

_KNOTS = np.sort(np.random.default_rng(0).uniform(-8, 8, 30))
_VALUES = np.random.default_rng(1).normal(size=30)
WITH_PARAMETERS = {
    "elu": [(Curve("elu", (alpha,)), -30, 30) for alpha in (0.5, 1.67)],
    "power": [
        (Curve("power", (2.0,)), -300, 50),
        (Curve("power", (3.0,)), -30, 30),
        (Curve("power", (0.5,)), 0, 1e6),
        (Curve("power", (-1.0,)), 1e-3, 1e5),
        (Curve("power", (-1.0,)), -40, -0.5),
        (Curve("power", (-0.5,)), 1e-5, 1e3),
    ],
    "yeo_johnson": [(Curve("yeo_johnson", (p,)), -50, 1e4) for p in (-0.7, 0.0, 0.4, 2.0, 2.5)],
    "clip": [(Curve("clip", (-1.0, 2.0)), -9, 9), (Curve("clip", (0.0, np.inf)), -9, 9)],
    "pieces": [
        (Curve.through(_KNOTS, _VALUES), -12, 12),
        (Curve.through(np.array([0, 1, np.nextafter(1, 2), 2]), np.array([0, 1, 5, 4.0])), -1, 3),
        (Curve.of_pieces(CubicSpline(_KNOTS[::3], _VALUES[::3])), -9, 9),
    ],
    "log": [(Curve("log"), 1e-4, 1e7)],
    "probit": [(Curve("probit"), 1e-7, 1 - 1e-7)],
    "exp": [(Curve("exp"), -40, 25)],
    "unknown": [],
}
CASES = [c for name in SHAPES for c in WITH_PARAMETERS.get(name, [(Curve(name), -60, 40)])]


@njit(pipeline_class=KERNEL_PIPELINE)
def drawn(tables, low, high):
    return (
        curves.line_beside(tables, 0, -1.0, low, high),
        curves.line_beside(tables, 0, 1.0, low, high),
        (curves.extreme(tables, 0, -1.0, low, high), curves.extreme(tables, 0, 1.0, low, high)),
        curves.slopes_within(tables, 0, low, high),
    )


def ranges_within(low, high):
    """Yield the whole range, single points, and ranges of every width around the bends."""
    rng = np.random.default_rng(0)
    yield from [(low, high), (low, low), (high, high)]
    for _ in range(150):
        middle = rng.choice([rng.uniform(low, high), rng.normal() * 2, 1.0])
        ends = middle + rng.normal(size=2) * 10.0 ** rng.uniform(-6, 2)
        yield tuple(np.sort(np.clip(ends, low, high)))


@pytest.mark.parametrize(("curve", "start", "end"), CASES, ids=lambda each: str(each)[:40])
def test_the_lines_enclose_the_curve_closely(curve, start, end):
    table = table_of(curve, float(start), float(end))
    tables = _end_to_end([table])
    for low, high in ranges_within(start, end):
        sums = np.unique([*np.linspace(low, high, 400), *curve.cuts(low, high)])
        values, (below, above, ends, slopes) = curve(sums), drawn(tables, float(low), float(high))
        size = max(abs(values).max(), 1e-3)
        noise = 1e-13 * (size + max(abs(below[0]), abs(above[0])) * abs(sums).max())
        assert (below[0] * sums + below[1] <= values + noise).all()
        assert (above[0] * sums + above[1] >= values - noise).all()
        for least, most in (ends, np.ravel(table.extremes(curve, sums[:1], sums[-1:]))):
            assert least - noise <= values.min() <= values.max() <= most + noise
        rises, widths = np.diff(values), np.diff(sums)
        assert (rises >= slopes[0] * widths - noise).all()
        assert (rises <= slopes[1] * widths + noise).all()
        gap = (above[0] - below[0]) * (low + high) / 2 + above[1] - below[1]
        assert gap <= 1.1 * np.ptp(values) + 1e-4 * max(size, 1)


@pytest.mark.parametrize(
    ("curve", "low", "high"),
    [
        (Curve("log"), 0.0, 1.0),
        (Curve("power", (-1.0,)), -1.0, 1.0),
        (Curve("power", (0.5,)), -1.0, 1.0),
        (Curve("exp"), 0.0, 1e4),
        (Curve("sin"), 0.0, 1e9),
    ],
    ids=str,
)
def test_there_is_no_table_where_a_curve_cannot_be_enclosed(curve, low, high):
    assert table_of(curve, low, high) is None
