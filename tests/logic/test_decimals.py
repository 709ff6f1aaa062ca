import random
from fractions import Fraction
from math import ceil

import pytest

from rulescope.logic.decimals import shortest_between


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (35, 36, 35),
        (0.00249, 0.00251, 0.0025),
        (-3, 0.5, 0),
        (-0.37, -0.31, -0.34),
        (6849, 7298, 7000),
        (0.1, 0.10000000000000002, 0.1),
        (1e300, 3e300, 2e300),
    ],
)
def test_known_gaps(low, high, expected):
    assert shortest_between(low, high) == expected


def test_no_shorter_decimal_lies_in_the_gap():
    rng = random.Random(0)
    for _ in range(2000):
        low = round(rng.uniform(0.001, 50), rng.randrange(3, 6))
        high = low + 10 ** rng.uniform(-5, 0)
        found = shortest_between(low, high)
        assert low <= found < high
        if decimals := len(repr(found).removesuffix(".0").partition(".")[2]):
            scale = 10 ** (decimals - 1)
            assert ceil(Fraction(repr(low)) * scale) / scale >= high
