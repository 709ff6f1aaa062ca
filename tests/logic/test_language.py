import random

import pandas as pd
import pytest
from generated import frame_of, plain_predict, rules_and_rows

import rulescope as rs
from rulescope.core import limits
from rulescope.logic.features import Boolean, Category, Number

EXAMPLE = """\
# rulescope rules 3
feature age: number in [17, 90]
feature marital: {"Divorced", "Married", "Never-married"}
feature `hours per week`: number or missing
feature union_member: bool
target income: {"<=50K", ">50K"}

let settled = marital = "Married" and age > 35

if settled then ">50K"
if at least 2 of (age > 50, union_member, `hours per week` > 45)
   then ">50K"
if 0.4 * age + `hours per week` > 80 then ">50K"
else "<=50K"
"""
TREE = """\
# rulescope rules 3
feature a: bool
feature x: number
target class: {0, 1, 2}

let tail =
  if x > 0.0025 then 2
  else 0

if a then
  if x > 5 then 1
  else tail
else if x < -1 then 1
else tail
"""


@pytest.mark.parametrize("text", [EXAMPLE, TREE])
def test_printed_text_is_exact(text):
    assert str(rs.parse_rules(text)) == text


@pytest.mark.parametrize("seed", range(300))
def test_printing_then_parsing_gives_the_same_value(seed):
    rules, _ = rules_and_rows(seed)
    again = rs.parse_rules(str(rules))
    assert again == rules
    assert hash(again) == hash(rules)


@pytest.mark.parametrize("seed", range(100))
def test_prediction_equals_a_plain_interpreter(seed):
    rules, rows = rules_and_rows(seed)
    assert list(rules.predict(frame_of(rows))) == [plain_predict(rules, row) for row in rows]


@pytest.mark.parametrize(
    "spelling",
    [
        "(f1 & f2) | (f3 & ~f4)",
        "f1 and f2 or f3 and not f4",
        "f1 ∧ f2 ∨ f3 ∧ ¬f4",
        "f1 AND f2 || f3 && !f4",
    ],
)
def test_a_formula_has_many_spellings(spelling):
    expected = "if (f1 and f2) or (f3 and not f4) then 1\nelse 0\n"
    assert str(rs.parse_rules(spelling)).endswith(expected)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("3 < x", "x > 3"),
        ("1 < x ≤ 5", "x > 1 and x <= 5"),
        ("x > y + 2", "x - y > 2"),
        ("2 * (x - y) + 1 == x * -3", "2 * x - 2 * y + 3 * x = -1"),
        ("'a' = c", 'c = "a"'),
        ("b and x + 2 * (b) > 1", "b and x + 2 * (b = 1) > 1"),
        ("x - ( # late\n b) > 1 or b is missing or b", "x - (b = 1) > 1 or b is missing or b"),
        ("2 * (x) > (y) and (b) and (c) = 'a'", "2 * x > y and b and c = 'a'"),
        ("not x > 3 and y", "(not (x > 3)) and y"),
    ],
)
def test_other_ways_to_write_a_test(written, meant):
    assert rs.parse_rules(written) == rs.parse_rules(meant)


def test_undeclared_features_take_their_kind_from_their_use():
    rules = rs.parse_rules('c is missing or a and x > 1 and c = "u"')
    assert rules.features == (Category("c", None, or_missing=True), Boolean("a"), Number("x"))


def test_a_comparison_with_a_missing_value_is_false():
    row = pd.DataFrame({"x": [None], "c": [None]})
    for test in ["x > 3", "x <= 3", "x != 3", "0 * x < 1", 'c = "a"', 'c != "a"', "x"]:
        assert rs.parse_rules(test).predict(row).tolist() == [0]
        assert rs.parse_rules(f"not {test}").predict(row).tolist() == [1]


def test_a_range_bounds_prediction_only_when_the_rules_say_so():
    text = "feature x: number in [0, 1]\n{}\nx > 0.5"
    rows = [[0.7], [9.0]]
    assert rs.parse_rules(text.format("")).predict(rows).tolist() == [1, 1]
    assert rs.parse_rules(text.format("only within ranges")).predict(rows).tolist() == [1, None]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (EXAMPLE, 2 + 1 + 3 + 2),
        (TREE, 4),
        ('feature c: {"a", "b", "c", "d", "e"}\nc in {"a", "b", "c"}', 2),
        ('feature c: {"a", "b", "c", "d", "e"}\nc not in {"a"}', 1),
        ("let p = a and b\nlet unused = c\nif p and c then 1 if not p then 0 else 1", 2 + 2 + 1),
        ('2 * (c = "a") + x > 1', 2),
        ("else 1", 0),
    ],
)
def test_conditions_are_counted_as_documented(text, count):
    assert rs.parse_rules(text).conditions == count


@pytest.mark.parametrize(
    ("text", "line", "column", "cause"),
    [
        ("if x > then 1\nelse 0", 1, 8, "found 'then'"),
        ("if x > 1 then 1\n", 1, 16, "'else'.*found the end"),
        ("a &\n  $b", 2, 3, r"found '\$'"),
        ('c = "open', 1, 5, "never closed"),
        ("feature age: number\n\nagee > 3", 3, 1, "did you mean 'age'"),
        ('feature c: {"red"}\ntrue and c = "rad"', 2, 10, "did you mean 'red'"),
        ('feature c: {"red"}\nc > 3', 2, 1, "no order"),
        ("feature x: number\nif x then 1 else 0", 2, 4, "is a number, but is used as a Boolean"),
        ('target t: {"a", "b"}\nif x then "c" else "a"', 2, 11, "not a class"),
        ("if x then yes else no", 1, 11, "a class is quoted"),
        ("feature x: bool\nfeature x: bool\nx", 2, 1, "given twice"),
        ("feature x: number in [2, 1]\nx > 1", 1, 1, "above its end"),
        ("at least 3 of (a, b)", 1, 1, "cannot count 3 of 2"),
        ("x * y > 1", 1, 1, "cannot be multiplied"),
        ("x + y", 1, 1, "not a condition"),
        ("x > 1e999", 1, 1, "finite"),
        ("let a = a\na", 1, 1, "given twice"),
        ("", 1, 1, "found the end"),
    ],
)
def test_errors_name_the_place_and_the_cause(text, line, column, cause):
    with pytest.raises(rs.RulesError, match=cause) as raised:
        rs.parse_rules(text)
    assert (raised.value.line, raised.value.column) == (line, column)


def test_a_newer_format_is_refused():
    with pytest.raises(rs.RulesError, match="version 4"):
        rs.parse_rules("# rulescope rules 4\nelse 0")


@pytest.mark.parametrize(
    "text",
    [
        "~" * 5000 + "a",
        "(a & (b | " * 3000 + "c" + "))" * 3000,
        "2 * (" * 3000 + "x" + ")" * 3000 + " > 1",
        "if a then " * 3000 + "1" + " else 0" * 3000,
        "a | " * limits.RULES_CHARACTERS,
        '{"format": ' + "[" * 100_000,
    ],
    ids=["not", "brackets", "sums", "blocks", "size", "json"],
)
def test_input_past_a_limit_is_refused(text):
    with pytest.raises(rs.RulesError, match=r"limit|deeper"):
        rs.parse_rules(text)


def test_a_long_chain_of_else_if_is_not_deep():
    chain = " else ".join(f"if x > {n} then 0" for n in range(4000))
    assert rs.parse_rules(f"{chain} else 1").leaves == 4001


def test_a_long_list_is_not_deep():
    text = "".join(f"if x < {k} then {k}\n" for k in range(3000)) + "else -1"
    rules = rs.parse_rules(text)
    assert rs.parse_rules(str(rules)) == rules
    assert rules.predict([[2998.5]]).tolist() == [2999]


@pytest.mark.parametrize("form", ["text", "json"])
def test_damaged_text_gives_only_our_own_errors(form):
    rng, refused = random.Random(0), 0
    for seed in range(60):
        text = rs.export(rules_and_rows(seed)[0], form)
        pieces = [*text.split(), "null", "[]", "{}", "-1", "1e999", "\\", "\0", "(", "true", '""']
        for _ in range(25):
            words = text.split(" ")
            words[rng.randrange(len(words))] = rng.choice(pieces) + rng.choice(["", ","])
            try:
                str(rs.parse_rules(" ".join(words)))
            except rs.RulesError:
                refused += 1
    assert refused > 500
