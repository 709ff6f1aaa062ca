"""The lines around each activation hold exactly, as the floats that they are."""

import numpy as np
import pytest
from mpmath import mp, mpf

from rulescope.checker import lines

RNG = np.random.default_rng(0)
ENDS = RNG.normal(size=(250, 2)) * 10.0 ** RNG.integers(-9, 4, (250, 1))
LOW, HIGH = np.sort(ENDS + RNG.normal(size=(250, 1)) * RNG.choice([0, 1, 30], (250, 1))).T


def sigmoid(z):
    return 1 / (1 + mp.exp(-z))


def inside(low, high, slopes=()):
    """The ends, some points between, and those where the sigmoid has one of these slopes."""
    turns = [2 * mp.acosh(1 / mp.sqrt(4 * mpf(slope))) for slope in slopes if 0 < slope <= 0.25]
    points = [*map(mpf, np.linspace(low, high, 9)), mpf(0), *turns, *(-turn for turn in turns)]
    return [z for z in points if low <= z <= high]


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(80):
        yield


@pytest.mark.parametrize(
    ("enclose", "function"),
    [(lines.relu_lines, lambda z: max(z, 0)), (lines.sigmoid_lines, sigmoid)],
)
def test_the_lines_enclose_the_activation(enclose, function):
    for low, high, (a, b, c, d) in zip(LOW, HIGH, enclose(LOW, HIGH).T.tolist(), strict=True):
        for z in inside(low, high, [a, c]):
            assert a * z + b <= function(z) <= c * z + d


def test_no_slope_of_the_sigmoid_is_steeper_than_its_bound():
    for low, high, most in zip(LOW, HIGH, lines.steepest_sigmoid(LOW, HIGH), strict=True):
        assert all(sigmoid(z) * sigmoid(-z) <= most for z in inside(low, high))


def test_the_lines_of_a_difference_enclose_both_extremes():
    enclosed = lines.difference_lines(LOW, HIGH, 0.2).T.tolist()
    for low, high, (a, b, c, d) in zip(LOW, HIGH, enclosed, strict=True):
        for z in inside(low, high):
            assert a * z + b <= min(0, 0.2 * z)
            assert max(0, 0.2 * z) <= c * z + d
