import itertools

import numpy as np
import pandas as pd
import pytest

import rulescope as rs
from rulescope.core.figures import wilson_interval
from rulescope.extraction.atoms import Style
from rulescope.extraction.lists.tidy import tidy
from rulescope.extraction.sample import Sample
from rulescope.extraction.thresholds import information_gain
from rulescope.logic.evaluate import classify
from rulescope.logic.frames import typed_frame
from rulescope.logic.printer import print_body
from rulescope.models.points import to_matrix

HEAD = 'feature x: number\nfeature y: number\nfeature c: {"a", "b", "c", "d", "e"}\n'
GRID = pd.DataFrame(itertools.product(range(10), range(10), "abcde"), columns=["x", "y", "c"])


def tidied(text, real="true"):
    rules = rs.parse_rules(HEAD + text)
    frame = typed_frame(GRID, rules.features, needed_by="")
    sample = Sample(to_matrix(frame, rules.features), classify(rules, frame))
    result = tidy(rules, sample, rs.parse_rules(HEAD + real).predict(GRID) == 1, Style())
    return " ".join(print_body(result).split())


@pytest.mark.parametrize(
    ("untidy", "expected"),
    [
        ("x > 3 and x > 5", "if x > 5 then 1 else 0"),
        ("if x > 5 and x <= 2 then 1 if y > 4 then 1 else 0", "if y > 4 then 1 else 0"),
        ("if x > 2 then 1 if x > 5 then 0 else 0", "if x > 2 then 1 else 0"),
        (
            "if x > 2 then 1 if x <= 2 and y > 3 then 2 else 0",
            "if x > 2 then 1 if y > 3 then 2 else 0",
        ),
        ("if x > 2 then 1 if x <= 2 then 2 else 0", "if x > 2 then 1 else 2"),
        ("at least 2 of (x > 3, x <= 3, y > 3)", "if y > 3 then 1 else 0"),
        ('c != "a" and c != "b"', 'if c not in {"a", "b"} then 1 else 0'),
        ('c = "a" or c = "b" or c = "d"', 'if c not in {"c", "e"} then 1 else 0'),
        (
            'at least 3 of (c != "a", c != "b", x > 3)',
            'if c not in {"a", "b"} and x > 3 then 1 else 0',
        ),
        ("0.7312 * x + 1.4631 * y > 7.68", "if y + 0.5 * x > 5 then 1 else 0"),
        ("-3.3 * x + 0.001 * y > -11", "if x < 4 then 1 else 0"),
        ('2.1 * (c = "a") - 1.9 * (x > 3) > 1', 'if x <= 3 and c = "a" then 1 else 0'),
    ],
)
def test_tidying(untidy, expected):
    assert tidied(untidy) == expected


def test_a_rule_that_only_queries_reach_is_dead():
    assert (
        tidied("if x > 8 then 2 if y > 3 then 1 else 0", real="x <= 8") == "if y > 3 then 1 else 0"
    )


def test_the_interval_is_wilsons():
    from scipy.stats import binomtest

    for hits, trials in [(0, 10), (81, 263), (60, 60)]:
        expected = binomtest(hits, trials).proportion_ci(method="wilson")
        assert wilson_interval(hits, trials) == pytest.approx(tuple(expected))


def test_information_gain_is_in_bits():
    gains = information_gain(np.array([[8, 0], [4, 4], [4, 0]]), np.array([8, 8]))
    assert gains == pytest.approx([1, 0, 0.311278], abs=1e-6)
