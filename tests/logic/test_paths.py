"""Checks the wording of the way to each leaf of a tree."""

import itertools

import numpy as np
import pandas as pd
import pytest

import rulescope as rs
from rulescope.logic.evaluate import leaves_reached
from rulescope.logic.nodes import leaves_of
from rulescope.logic.printer import RulePrinter

HEAD = 'feature x: number\nfeature y: number or missing\nfeature c: {"a", "b", "c"} or missing\n'
TESTS = ["x > 1", "x >= 1", "x <= 2", "x = 2", "y > 1", "y < 2", "y is missing", "x + y > 2"]
TESTS += ['c = "a"', 'c != "b"', "y <= 1 or y is missing", "x > 0 and y > 0", "not y > 2"]


def conditions(rules, gaps=()):
    return list(map(RulePrinter(rules, gaps).condition, leaves_of(rules.nodes)))


def test_a_path_has_no_not_and_no_idle_bound():
    rules = rs.parse_rules(
        f"{HEAD}if x > 1 then\n  if x > 2 then 1\n  else 2\n"
        "if y > 5 then 3\nif y > 3 then 4\nelse 5"
    )
    assert conditions(rules) == [
        "if x > 2",
        "if x > 1 and x <= 2",
        "if x <= 1 and y > 5",
        "if x <= 1 and y <= 5 and y > 3",
        "if x <= 1 and (y <= 3 or y is missing)",
    ]
    assert conditions(rules, ["x"])[2] == "if (x <= 1 or x is missing) and y > 5"


@pytest.mark.parametrize("seed", range(8))
def test_a_path_holds_on_just_the_rows_of_its_leaf(seed):
    rng, numbers = np.random.default_rng(seed), [0, 1, 1.5, 2, 3, np.nan]
    rows = pd.DataFrame(itertools.product(numbers, numbers, [*"abc", None]), columns=[*"xyc"])

    def tree(depth):
        test = f"if {rng.choice(TESTS)} then"
        return f"{test}\n{tree(depth - 1)}\n{tree(depth - 1)}" if depth else f"{test} 0 else 1"

    rules = rs.parse_rules(HEAD + tree(3))
    reached = leaves_reached(rules, rows.astype({"c": "category"}))
    for leaf, text in zip(leaves_of(rules.nodes), conditions(rules, ["x"]), strict=True):
        alone = rs.parse_rules(f"{HEAD}{text} then 0 else 1")
        holds = leaves_reached(alone, rows.astype({"c": "category"})) == leaves_of(alone.nodes)[0]
        assert (holds == (reached == leaf)).all(), text
