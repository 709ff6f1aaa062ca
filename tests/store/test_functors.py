"""Built-in functions, ranges and counters in our own Datalog."""

import random
import re

import pytest
from programs import clingo_closure

import rulescope as rs
from rulescope.core import limits


def values(program, query="p(X)"):
    return [answer.arguments[0] for answer in rs.closure(program, query=query).answers]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('cat("a", b, 7, 0.5)', ["ab70.5"]),
        ('strlen("héllo") + bytelen("é")', [7]),
        ('substr("hello", 1, 3)', ["ell"]),
        ('cat(substr("hello", 9, 1), substr("hello", -1, 1), substr("hello", 3, -1))', ["lo"]),
        ("to_string(12)", ["12"]),
        ("to_string(2 / 3, 2)", ["0.67"]),
        ('to_number(" -1.50 ")', [-1.5]),
        ('to_number("9007199254740993") + 0', [2**53 + 1]),
        ('to_number("12 kg")', []),
        ('to_integer("0x1f kg") + to_integer(-2.9) + to_float("1.5kg")', [30.5]),
        ("min(3, 1.5, 2) + max(-1, abs(-4))", [5.5]),
        ("max(b, a)", ["b"]),
        ("min(unknown, 99)", []),
        ('strlen("2024-01-05 00:00:00")', [19]),
        ("2 ^ 3 ^ 2", [512]),
        ("-2 ^ 2 + (-2) ** 3 + 2 ^ -1", [-11.5]),
        ("3 ^ 39", [3**39]),
        ("(-8) ^ 0.5", []),
        ("0 ^ -1", []),
        ("1 bor 6 band 3 bxor 8", [11]),
        ("1 bshl 1 + 2 bshr 1", [4]),
        ("bnot(5) + lnot(0) + (2 land 3) + (0 lor 0) + (1 lxor 7)", [-4]),
        ("1.5 band 1", []),
        ("to_signed(to_unsigned(-1)) + to_unsigned(-1)", [2**32 - 2]),
        ("range(1, 4) * 10", [10, 20, 30]),
        ("range(3, 0)", [1, 2, 3]),
        ("range(0, 1, 0.25)", [0, 0.25, 0.5, 0.75]),
        ("range(5, 9, 0)", [5]),
        ("range(5, 9, -1)", []),
        ("range(2 ^ 60, 2 ^ 60 + 2)", [2**60, 2**60 + 1]),
        ("range(a, 3)", []),
        ("#mean { Y : Y = range(1, 5) }", [2.5]),
        ("#mean { Y : Y = range(1, 1) }", []),
    ],
)
def test_a_function_gives_its_value_and_prints_as_it_parses(expression, expected):
    program = rs.load_program(f"p({expression}).")
    assert values(program) == expected
    assert rs.load_program(str(program)) == program


def random_expression(rng, depth):
    """Return one expression as we write it and as clingo does."""
    if not depth:
        return (leaf := rng.choice(["A", "B", "2", "-3", "5"])), leaf
    (a, x), (b, y) = random_expression(rng, depth - 1), random_expression(rng, rng.randrange(depth))
    ours, theirs = rng.choice(
        [
            *[("({}) band ({})", "({})&({})"), ("({}) bor ({})", "({})?({})")],
            *[("({}) bxor ({})", "({})^({})"), ("({}) + ({})", "({})+({})")],
            *[("bnot({})", "~({})"), ("abs({})", "|{}|"), ("(({}) band 7) ^ 2", "(({})&7)**2")],
            ("range({}, ({}) + 1, 1)", "(({})..({}))"),
        ]
    )
    return ours.format(a, b), theirs.format(x, y)


def test_operators_and_ranges_equal_clingos():
    facts, rule = "n(-2). n(0). n(3). n(6). ", "p(A, B, X) :- n(A), n(B), X = {}."
    for seed in range(150):
        ours, theirs = random_expression(random.Random(seed), 3)
        program = rs.load_program(facts + rule.format(ours))
        expected = {f for f in clingo_closure(facts + rule.format(theirs)) if f.startswith("p")}
        for copy in (program, str(program)):
            assert set(map(str, rs.closure(copy, query="p(A, B, X)").answers)) == expected, ours


@pytest.mark.parametrize("call", ["0, 10, 3", "10, 0, -4", "0, 1, 0.1", "2, 2", "4, 9, 0", "7, 3"])
def test_a_bound_value_is_in_a_range_just_if_the_range_gives_it(call):
    listed = values(f"p(range({call})).")
    facts = "".join(f"n({n})." for n in [*listed, *range(-2, 12), 0.35, "a"])
    assert values(f"{facts} p(X) :- n(Y), X = Y, Y = range({call}), X = range({call}).") == listed


def test_a_huge_range_is_tested_without_listing_it():
    assert values("n(5). n(-1). p(X) :- n(X), X = range(0, 1000000000000).") == [5]
    with pytest.raises(rs.LimitError, match="a range has over 100,000,000 values"):
        rs.closure("p(range(0, 10 ^ 12)).")


def test_text_functions_equal_pythons():
    rng = random.Random(0)
    words = {"".join(rng.choices("abé", k=rng.randrange(5))) for _ in range(40)}
    program = "".join(f'w("{word}").' for word in words) + (
        'p(Z) :- w(X), w(Y), Z = cat(substr(X, 1, 2), Y), #match("a+.b?", X), not #contains(Y, X).'
        "q(Z) :- p(Z), w(X), strlen(X) = 4, Z < X, cat(Z, a) > X."
    )
    pairs = [(x, y) for x in words for y in words if re.fullmatch("a+.b?", x) and y not in x]
    made = {x[1:3] + y for x, y in pairs}
    between = {z for z in made for x in words if len(x) == 4 and z < x < z + "a"}
    assert values(program) == sorted(made)
    assert values(program, "q(X)") == sorted(between)
    assert values(program + "r(Z) :- p(Z), Z > b.", "r(X)") == sorted(z for z in made if z > "b")


def test_texts_are_numbered_as_they_appear():
    assert values("n(z). n(a). n(m). p(X) :- n(X), ord(X) < ord(m).") == ["a", "z"]
    made = "n(a). n(b). p(ord(cat(X, X))) :- n(X)."
    assert len(set(values(made))) == 2
    assert values(made) == values(made, "p(X), X != bb")


def test_a_proof_shows_the_calls():
    program = 'n(ann). p(Y) :- n(X), #match("a.*", X), Y = cat(X, "!"), K = range(0, 2).'
    proof = str(rs.closure(program, why='p("ann!")'))
    assert '#match("a.*", ann)  % holds' in proof
    assert '"ann!" = cat(ann, "!")  % holds' in proof


def test_the_names_of_functions_stay_free_for_predicates_and_symbols():
    program = "contains(box, band). cat(tom). range(1, 2). p(X) :- contains(_, X); cat(X)."
    assert values(program.replace("; ", ". p(X) :- ")) == ["band", "tom"]


def test_a_test_that_is_written_as_an_atom_is_pointed_out():
    with pytest.warns(rs.RulescopeWarning, match="the built-in test is written #match"):
        assert values('n(a). p(X) :- n(X), match("a", X).') == []


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("p(strln(a)).", "column 3: 'strln' is no built-in .* did you mean 'strlen'"),
        ("p(substr(a, 1)).", "substr takes 3 arguments, not 2"),
        ("p(cat(a)).", "cat takes 2 arguments or more, not 1"),
        ('p(X) :- n(X), #match("(?=a)", X).', "column 15: the pattern .* cannot be used"),
        ('p(X) :- n(X), #match("a{x}", X).', "a { that starts no count"),
        ("p(X) :- n(X), #match(X, X).", r"line 2: the pattern '\(5' cannot be used"),
        ("p(abs(X)) :- n(X).", "X is computed with, but may be the text"),
        ("p(max(X, 0)) :- n(X).", "X is computed with"),
        ("p(X) :- n(X), substr(X, 1, 1) > 7.", "orders the text substr"),
        ("p(substr(X, 1, 1) + 1) :- n(X).", "put it in to_number"),
        ("p(Y + 1) :- n(X), Y = substr(X, 1, 1).", "Y is computed with, but is text"),
    ],
)
def test_a_wrong_call_is_named(rule, message):
    with pytest.raises(rs.RulesError, match=message):
        rs.closure(f'n("(5").\n{rule}')


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("s(a). s(cat(X, X)) :- s(X).", "characters of text"),
        ("p(2 ^ (10 ^ 300 * 10 ^ 300)).", "a function is given a number that is too large"),
        ("p(to_string(1e308 * 10)).", "a function is given"),
        ("p(range(0, 10 ^ 300 * 10 ^ 300, 0.5)).", "a range is given"),
        ("f(1e16). s(10). r(X ^ 16) :- s(X).", "both a whole number and a float"),
        ("p(9 ^ 9 ^ 9).", r"a result of \^ is too large"),
        ("p(1 bshl 10 ^ 12).", "a result of bshl is too large"),
    ],
)
def test_what_grows_too_large_is_stopped(program, message, monkeypatch):
    monkeypatch.setattr(limits, "NEW_CHARACTERS", 10_000)
    with pytest.raises(rs.LimitError, match=message):
        rs.closure(program)


def test_a_pattern_is_matched_in_linear_time():
    assert values(f'n({"a" * 200}). p(X) :- n(X), #match("(a*)*b", X).') == []


@pytest.mark.parametrize(
    ("rules", "facts"),
    [
        ("n(X + 1) :- n(X), X < 1200.", 1201),
        ("n(X - 2) :- n(X), X != -700.", 351),
        ("end(350). n(Y) :- n(X), end(E), Y = X + 1, E >= Y.", 351),
        ("m(X) :- n(X), X * X < 40000. n(X + 1) :- m(X).", 201),
        ("n(min(X + 1, 400)) :- n(X).", 401),
        ("n(Y) :- n(X), Y = X + 1, Y = range(0, 400).", 400),
        ("n(X + 1) :- n(X), X < 1000000000000.", None),
        ("n(X + 1) :- n(X), X >= 0.", None),
        ("n(X + 1) :- n(X), X mod 7 != 9.", None),
        ("n(X + 2) :- n(X), X != 301.", None),
    ],
)
def test_a_counter_runs_for_as_long_as_it_nears_a_bound(rules, facts, monkeypatch):
    monkeypatch.setattr(limits, "COUNTING_ROUNDS", 100)
    if facts is None:
        with pytest.raises(rs.LimitError, match="may count without end"):
            rs.closure(f"n(0). {rules}")
    else:
        assert rs.closure(f"n(0). {rules}").counts["n"] == facts


def test_a_stated_bound_makes_room_for_its_numbers(monkeypatch):
    monkeypatch.setattr(limits, "NEW_CONSTANTS", 10)
    assert rs.closure("p(range(0, 5000)).").counts == {"p": 5000}
    with pytest.raises(rs.LimitError, match="new values, which is the limit"):
        rs.closure("p(range(0, 5 ^ 5)).")


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ("q(cat(X, Y)) :- a(X), b(Y).", "q(Z) :- b(B), a(A), Z = cat(A, B).", "proved"),
        ("q(cat(X, Y)) :- a(X), b(Y).", "q(cat(Y, X)) :- a(X), b(Y).", "refuted"),
        ('q(X) :- a(X), #match("c.", X).', 'q(X) :- a(X), not #match("c.", X).', "refuted"),
        (
            "q(Y, Z) :- a(X), Y = range(0, X), Z = range(0, X).",
            "q(Y, Y) :- a(X), Y = range(0, X).",
            "refuted",
        ),
        ("q(X ^ X) :- a(X).", "q(X ^ X) :- a(X), X < 1000.", "unknown"),
        (
            "q(X) :- a(X), b(P), #match(P, X).",
            'q(X) :- a(X), b(P), #match(P, X), X != "(".',
            "unknown",
        ),
        ("q(ord(X)) :- a(X).", "q(ord(X)) :- a(X). q(ord(X)) :- a(X), b(other).", "refuted"),
    ],
)
def test_programs_with_functions_are_compared_soundly(first, second, status):
    assert rs.verify(rs.load_program(first), rs.load_program(second)).status == status


def test_a_store_keeps_calls_apart(tmp_path):
    store = rs.Store(tmp_path / "s.db")
    rules = 'p(X) :- n(X), #match("a", X). p(X) :- n(X), not #match("a", X). p(X band 1) :- n(X).'
    assert store.add(rules).rules == 3
    assert rs.load_program(store.path) == rs.load_program(rules)
