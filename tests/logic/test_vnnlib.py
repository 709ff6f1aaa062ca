import itertools
import random
import subprocess
import sys

import pandas as pd
import pytest

import rulescope as rs
from rulescope.core import limits
from rulescope.logic import conditions as c
from rulescope.logic.features import Number, Target
from rulescope.logic.printer import print_condition
from rulescope.logic.vnnlib import parse_vnnlib

NAMES = ["X_0", "X_1", "Y_0", "Y_1"]
DECLARED = "".join(f"(declare-const {name} Real)\n" for name in NAMES)
BOUNDED = DECLARED + "(assert (and (<= -2 X_0 2) (<= -2 X_1 2)))\n"


def test_a_property_with_two_boxes_keeps_its_nesting():
    found = parse_vnnlib(f"""; two lanes
        {DECLARED}
        (assert (>= X_1 (- 0.5))) (assert (<= X_1 2.5e-1))  ; shared
        (assert (or (and (>= X_0 1) (<= X_0 2)) (and (>= X_0 -4) (< X_0 -3))))
        (assert (or (and (<= Y_0 Y_1)) (>= Y_0 3)))""")
    assert found.networks[0][:2] == (("X_0", "X_1"), ("Y_0", "Y_1"))
    assert found.box == {"X_0": (-4, 2), "X_1": (-0.5, 0.25)}
    assert print_condition(found.violation) == (
        "X_1 >= -0.5 and X_1 <= 0.25 and ((X_0 >= 1 and X_0 <= 2) or (X_0 >= -4 and X_0 < -3)) "
        "and (Y_0 - Y_1 <= 0 or Y_0 >= 3)"
    )


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("(<= 0.5 Y_0)", "Y_0 >= 0.5"),
        ("(< (* -2 Y_0) 1E0)", "Y_0 > -0.5"),
        ("(= (+ Y_0 Y_1 0.1 0.2) Y_1)", "Y_0 = -0.3"),
        ("(> (- Y_0 Y_1 1) (* 2 (+ X_0 1) 0.25))", "Y_0 - Y_1 - 0.5 * X_0 > 1.5"),
        ("(not (>= (- Y_0) .5))", "not Y_0 <= -0.5"),
        ("(< (* 0 Y_0) 1)", "true"),
    ],
)
def test_terms_are_gathered_on_the_left(formula, expected):
    violation = parse_vnnlib(f"{BOUNDED}(assert {formula})").violation
    assert print_condition(violation.items[-1]) == expected


def test_the_box_reads_negations_and_skips_empty_branches():
    found = parse_vnnlib(f"""{DECLARED}
        (assert (not (or (< X_0 0) (> X_0 1))))
        (assert (or (= X_1 3) false (and (> X_1 9) (<= X_1 9))))""")
    assert found.box == {"X_0": (0, 1), "X_1": (3, 3)}


def random_formula(rng, depth):
    """Return the text of a formula, and a function that says where it holds."""
    if depth == 0:
        name, relation = rng.choice(NAMES), rng.choice(["<", "<=", ">", ">=", "="])
        weight, bound = rng.choice([1, -1, 2]), rng.randint(-2, 2)
        text = f"({relation} (* {weight} {name}) {bound})"
        return text, lambda point: c.RELATIONS[relation](weight * point[name], bound)
    word = rng.choice(["and", "or", "not"])
    parts = [random_formula(rng, rng.randrange(depth)) for _ in range(1 if word == "not" else 2)]
    join = {"and": all, "or": any, "not": lambda values: not any(values)}[word]
    text = f"({word} {' '.join(text for text, _ in parts)})"
    return text, lambda point: join(holds(point) for _, holds in parts)


@pytest.mark.parametrize("seed", range(60))
def test_the_violation_and_the_box_agree_with_the_text(seed):
    text, holds = random_formula(random.Random(seed), 3)
    steps = [-2, -0.75, 0, 0.5, 2]
    points = [dict(zip(NAMES, row, strict=True)) for row in itertools.product(steps, repeat=4)]
    try:
        found = parse_vnnlib(f"{BOUNDED}(assert {text})")
    except rs.RulesError:
        assert not any(map(holds, points))
        return
    rules = rs.Rules.from_list(map(Number, NAMES), Target(), [(found.violation, 1)], 0)
    assert rules.predict(pd.DataFrame(points)).tolist() == list(map(holds, points))
    for point in filter(holds, points):
        assert all(low <= point[name] <= high for name, (low, high) in found.box.items())


@pytest.mark.parametrize(
    ("text", "line", "column", "cause"),
    [
        ("", 1, 1, "no input is declared"),
        ("(declare-const X_0 Real)", 1, 1, "no output is declared"),
        ("(declare-const X_0 Int)", 1, 20, "expected the sort 'Real', found 'Int'"),
        ("(declare-const x Real)", 1, 16, "a name such as X_0"),
        ("(declare-const X_0)", 1, 1, "a declaration is written as"),
        (DECLARED + "(declare-const X_1 Real)", 5, 16, "X_1 is declared twice"),
        (BOUNDED + "(declare-const Y_3 Real)", 6, 16, "Y_3 is declared, but Y_2 is not"),
        (DECLARED + "(assert (<= X_0 1))", 1, 16, "X_0 has no lower bound"),
        (DECLARED + "(assert (or (= X_0 1) (= Y_0 1)))", 1, 16, "X_0 has no lower or upper"),
        (BOUNDED + "(assert (> X_1 2))", 6, 1, "the box is empty: no value of X_1"),
        (BOUNDED + "(assert (< 1 X_0 0))", 6, 1, "the box is empty"),
        (BOUNDED + "(check-sat)", 6, 1, "found 'check-sat'"),
        (BOUNDED + "(assert)", 6, 1, "takes one condition, not 0"),
        (BOUNDED + "(assert ())", 6, 9, "expected a command or an operator"),
        (BOUNDED + "(assert Y_0)", 6, 9, "expected a condition"),
        (BOUNDED + "(assert (xor true true))", 6, 9, "found 'xor'"),
        (BOUNDED + "(assert (not true true))", 6, 9, "takes one condition, not 2"),
        (BOUNDED + "(assert (< Y_0))", 6, 9, "two or more terms"),
        (BOUNDED + "(assert (< Y_7 1))", 6, 12, "Y_7 is not declared"),
        (BOUNDED + "(assert (< Y_0 nan))", 6, 16, "expected a number or a variable"),
        (BOUNDED + "(assert (< Y_0 1e999))", 6, 16, "too large"),
        (BOUNDED + "(assert (< Y_0 (* 1e300 1e300)))", 6, 16, "too large"),
        (BOUNDED + "(assert (< (* Y_0 Y_1) 1))", 6, 12, "cannot be multiplied"),
        (BOUNDED + "(assert (< (/ Y_0 2) 1))", 6, 12, "found '/'"),
        (BOUNDED + "(assert (< Y_0 1)", 6, 18, "found the end of the text"),
    ],
)
def test_a_fault_is_named_with_its_place(text, line, column, cause):
    with pytest.raises(rs.RulesError, match=cause) as raised:
        parse_vnnlib(text)
    assert (raised.value.line, raised.value.column) == (line, column)


@pytest.mark.parametrize("depth", [limits.CONDITION_NESTING + 1, 50_000])
@pytest.mark.parametrize(("outer", "opening"), [("{}", "(not "), ("(< {} 1)", "(- ")])
def test_nesting_has_a_limit(depth, outer, opening):
    formula = outer.format(opening * depth + "true" + ")" * depth)
    with pytest.raises(rs.RulesError, match="deeper than the limit"):
        parse_vnnlib(f"{BOUNDED}(assert {formula})")


def test_size_has_a_limit():
    with pytest.raises(rs.RulesError, match="passes the limit"):
        parse_vnnlib(BOUNDED + " " * limits.VNNLIB_CHARACTERS)


def test_the_reader_loads_no_heavy_library():
    script = (
        "import sys, rulescope.logic.vnnlib; "
        "sys.exit(bool({'numpy', 'pandas', 'pysat', 'sympy'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
