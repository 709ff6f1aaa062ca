"""Tests of ratios beyond those on generated rules, which draw ratios too."""

from itertools import product
from pathlib import Path

import pandas as pd
import pytest
import sympy
from engines import ENGINES
from generated import RELATIONS, holds

import rulescope as rs
from rulescope.logic.printer import print_condition
from rulescope.logic.ratios import multiplied_out

SAVED = Path(__file__).parents[1] / "saved"
WHOLE = "feature a: integer in [-12, 12]  feature b: integer in [-12, 12]  "


def condition_of(text):
    return rs.parse_rules(text).nodes[0].test


@pytest.mark.parametrize(
    "text",
    [
        "loan / income > 0.5",
        "(debt + loan) / income <= 0.4",
        "loan / (income + 1) > 0.5",
        "(1 + a - 2 + b) / (3 - c) != -1",
        "100 * loan / income >= 40",
        "-a / -b = 1",
        "a / (2 * b) < 1",
        "1 / a > 2",
        "a / 12 > 3000",
        '(c = "u") / (a + (b / a > 1)) > 0',
    ],
)
def test_a_ratio_prints_as_written(text):
    assert print_condition(condition_of(text)) == text


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("0.5 < (a / b)", "a / b > 0.5"),
        ("0.2 < a / b <= 0.5", "a / b > 0.2 and a / b <= 0.5"),
        ("-(a + 1) / b > 1 / 4", "(-a - 1) / b > 0.25"),
        ("1 / 4 * a > 1 / 2", "0.25 * a > 0.5"),
        ("a * 100 / b > 5", "100 * a / b > 5"),
    ],
)
def test_other_spellings(text, printed):
    assert print_condition(condition_of(text)) == printed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *(
            (text, "a ratio must stand alone")
            for text in ("a / b > c", "c > a / b", "a / b > c / d", "a / b + 1 > 2")
        ),
        *(
            (text, "stand alone")
            for text in ("a / b * 100 > 2", "a / b / c > 1", "a / (b / 2) > 1")
        ),
        ("target t: number  else a / b", "stand alone"),
        ("a / b", "a ratio is not a condition"),
        ("a / (1 - 1) > 1", "cannot divide by 0"),
        ("a > 1 / 0", "cannot divide by 0"),
        ('c = "u" and a / c > 1', "'c' is a category"),
        ("a" + " / 2" * 5000 + " > 1", "nest deeper"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_no_test_of_a_ratio_is_refused(text, message):
    with pytest.raises(rs.RulesError, match=message):
        rs.parse_rules(text)


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize("bound", [0.3, 0.1, -0.7, 0, 1 / 3, 5 / 7, 2])
def test_whole_rows_on_the_boundary_get_what_division_gives(relation, bound):
    rules = rs.parse_rules(f"{WHOLE} a / (b + 1) {relation} {bound}")
    rows = [{"a": a, "b": b} for a, b in product(range(-12, 13), repeat=2)]
    expected = [r["b"] != -1 and RELATIONS[relation](r["a"] / (r["b"] + 1), bound) for r in rows]
    assert rules.predict(pd.DataFrame(rows)).tolist() == expected
    linear = multiplied_out(rules.nodes[0].test)
    assert [holds(linear, row, {}) for row in rows] == expected


@pytest.mark.parametrize("engine", ENGINES)
def test_sql_divides_integer_columns_as_floats_and_never_by_zero(engine):
    rules = rs.parse_rules("if a / b > 0.3 then 2 if not a / b <= 0.3 then 1 else 0")
    rows = [{"a": a, "b": b} for a, b in [(4, 10), (3, 10), (-4, -10), (1, 0), (0, 0), (1, None)]]
    assert ENGINES[engine]().run(rules, rows, {"a": "INTEGER", "b": "INTEGER"}) == [
        2,
        0,
        2,
        1,
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ("a / b > 0.5", "a > 0.5 * b", "refuted"),
        ("b > 0 and a / b > 0.5", "b > 0 and a > 0.5 * b", "proved"),
        ("a / b > 0.5", "not a / b <= 0.5", "refuted"),
        ("a / b > 0.5", "b != 0 and not a / b <= 0.5", "proved"),
        ("a / -2 > 1", "a < -2", "proved"),
        ("1 / a > 2", "0 < a < 0.5", "proved"),
        (WHOLE + "a / b > 0.3", "a / b >= 0.3", "refuted"),
        (WHOLE + "a / b = 1 / 3", "b = 3 * a and a != 0", "proved"),
        (WHOLE + "a / b > 1 / 3", "3 * a / b >= 1", "refuted"),
    ],
)
def test_verdicts(first, second, status):
    assert rs.verify(first, second).status == status


def test_a_shortest_cover_keeps_a_ratio_whole():
    rules = rs.minimize("a / b > 1 and c or a / b > 1 and not c").rules
    assert print_condition(rules.nodes[0].test) == "a / b > 1"


def test_sympy_in_both_directions():
    a, b = sympy.symbols("a b")
    assert rs.verify((a + 1) / (2 * b) > 0.3, "(a + 1) / b > 0.6")
    formula = rs.parse_rules("a / b > 0.3").to_sympy()[1]
    assert rs.verify(formula, "a / b > 0.3")
    run = sympy.lambdify([a, b], formula)
    assert [run(3, 10), run(4, 10), run(4, 0)] == [False, True, False]


def test_saved_rules_with_ratios():
    rules = rs.load_rules(SAVED / "rules-2-ratios.rules")
    assert rules == rs.load_rules(SAVED / "rules-2-ratios.json")
    rows = pd.DataFrame({"debt": [1, 1, 1, 0], "loan": [2, 3, 3, 9], "income": [9, 9, -1, None]})
    assert rules.predict(rows).tolist() == ["grant", "deny", "grant", "grant"]
