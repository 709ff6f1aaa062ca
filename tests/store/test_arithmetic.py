"""Checks assignment, aggregates, constraints and queries of several premises."""

import random

import numpy as np
import pytest
from programs import clingo_closure

import rulescope as rs
from rulescope.core import limits
from rulescope.store import arithmetic
from rulescope.store.parser import parse_program
from rulescope.store.proofs import Proof, explain
from rulescope.store.semi_naive import Database

BIKE = """
part(bike, wheel, 2). part(wheel, spoke, 32). part(wheel, rim, 1).
price(spoke, 0.5). price(rim, 16).
needs(A, P, N) :- part(A, P, N).
needs(A, P, N) :- part(A, B, K), needs(B, P, M), N = K * M.
cost(A, C) :- part(A, _, _), C = #sum { N * E, P : needs(A, P, N), price(P, E) }.
"""
PEOPLE = 'age(ann, 30). age(bob, unknown). known(ann). pay(ann, 3). pay(bob, "$5").'


def values(program, query):
    return [answer.arguments for answer in rs.closure(program, query=query).answers]


def counting_program(seed):
    rng = random.Random(seed)

    def expression(depth):
        if not depth or rng.random() < 0.3:
            return rng.choice(["X", "Y", "X", "Y", "2", "-3", "0"])
        one, operator, other = expression(depth - 1), rng.choice("+-*/\\"), expression(depth - 1)
        return rng.choice(["({} {} {})", "{} {} {}", "-({} {} {})"]).format(one, operator, other)

    def relation():
        return rng.choice(["<", "<=", "=", "!=", ">"])

    constants = [*range(-4, 7), "a"]
    lines = [f"e({rng.choice(constants)}, {rng.choice(constants)})." for _ in range(25)]
    function, terms = rng.choice(["count", "sum", "min", "max"]), rng.choice(["Y", "Y, Z", "Z, Y"])
    # Of no tuples, clingo's least and greatest are infinite, and ours do not exist.
    guard = ", X != N, N < zzz, N > -99" if function in ("min", "max") else ""
    inner = rng.choice(["e(X, Y), e(Y, Z)", "e(Y, Z), Z > X", "e(Y, Z), not e(Z, X)", "e(Y, Z)"])
    lines += [
        # clingo simplifies `X + 0` to X, even for text, so only numbers go into long expressions.
        "n(X, Y) :- e(X, Y), X < a, Y < a.",
        f"v(X, N) :- N = {expression(3)}, n(X, Y).",
        f"t(X, Y) :- n(X, Y), {expression(2)} {relation()} {expression(2)}.",
        f"m(X, Y) :- e(X, Y), X * 2 {relation()} Y.",
        "w(X, Z) :- e(X, Y), e(Y + 1, Z), not e(Z - 1, _).",
        "d(X, 0) :- e(X, 1). d(Y, N + 1) :- d(X, N), e(X, Y), N < 4.",
        f"g(X, N) :- e(X, _), N = #{function} {{ {terms} : {inner} }}{guard}.",
        f"h(X) :- e(X, _), #count {{ Y, N : d(Y, N), e(X, Y) }} {relation()} 3.",
    ]
    return "\n".join(lines)


@pytest.mark.parametrize("exact_below", [2.0**53, 3])
def test_closures_equal_clingos(exact_below, monkeypatch):
    monkeypatch.setattr(arithmetic, "EXACT_BELOW", exact_below)
    for seed in range(60):
        program = parse_program(text := counting_program(seed), version=2)  # clingo's meaning
        assert parse_program(str(program)) == program
        closed = Database.closure(program)
        facts = [fact for name in closed.relations for fact in closed.facts_of(name)]
        assert set(map(str, facts)) == clingo_closure(text), text
        for fact in random.Random(seed).sample(facts, 2):
            assert isinstance(explain(closed, fact), Proof)


@pytest.mark.parametrize("name", arithmetic._ON_NUMBERS)
def test_arrays_of_floats_compute_as_single_numbers_do(name):
    numbers = [0, 1, -1, 7, -7, 2.5, -0.1, 2**53 - 1, 3 - 2**53, 94906267, 1e-300, np.nan]
    left, right = np.array([(a, b) for a in numbers for b in numbers]).T
    for one, other in zip(left.tolist(), right.tolist(), strict=True):
        (fast,) = arithmetic._apply(name, np.array([one]), np.array([other])).tolist()
        plain = arithmetic.apply_exactly(name, one, other)
        assert fast == plain or (fast != fast and plain != plain), (one, other)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("7 / 2", 3.5),
        ("7 div 2", 3),
        ("-7 div 2", -3),
        ("18014398509481986 / 2", 2**53 + 1),
        ("7.00 / 2", 3.5),
        ("7 over 2", 3.5),
        ("7.5 / 2", 3.75),
        ("-7 \\ 2", -1),
        ("-7 mod 2", 1),
        ("2 + 3 * 4 - 1", 13),
        ("1700000000000000100 - 1700000000000000001", 99),
        ("94906267 * 94906267", 9007199515875289),
        ("9223372036854775806 + 1", 2**63 - 1),
    ],
)
def test_known_values(expression, value):
    assert values(f"v(N) :- N is {expression}.", "v(N)") == [(value,)]


def test_whole_numbers_compare_and_add_exactly():
    facts = "e(a, 1700000000000000001). e(b, 1700000000000000100)."
    assert values(facts, "e(X, S), e(Y, T), T - S > 98, T - S < 100")[0][::2] == ("a", "b")
    assert values(facts, "N = #sum { T, X : e(X, T) }") == [(3400000000000000101,)]


def test_a_bill_of_materials():
    assert values(BIKE, "cost(A, C)") == [("bike", 64), ("wheel", 32)]
    lines = [
        line.partition("%")[0].rstrip()
        for line in str(rs.closure(BIKE, why="cost(wheel, 32)")).splitlines()
    ]
    assert lines[2].startswith("  32 = #sum")
    assert {"    needs(wheel, spoke, 32)", "      part(wheel, rim, 1)", "    16 = 32 * 0.5"} < set(
        lines
    )
    assert "65 = #sum" in rs.closure(BIKE, why="cost(bike, 65)").to_dict()["proof"]["failed"][0]


def test_new_numbers_are_listed_in_order():
    program = "n(5). n(X - 2) :- n(X), X > 0. m(a). m(X) :- n(X)."
    assert values(program, "m(X)") == [(-1,), (1,), (3,), (5,), ("a",)]


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("n(2).\nn(X * X) :- n(X).", "line 2: overflow: 1.845e\\+19 does not fit"),
        ("n(0.5).\nn(X * X + 1e10) :- n(X).", "line 2: overflow"),
        ("n(0).\nn(X + 1) :- n(X).", "line 2: .* may count without end"),
    ],
)
def test_overflow_and_endless_counting_are_errors(program, message, monkeypatch):
    monkeypatch.setattr(limits, "COUNTING_ROUNDS", 100)
    with pytest.raises(rs.LimitError, match=message):
        rs.closure(program)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("age(P, A), A > 18", "A > 18 orders the text unknown"),
        ("age(P, A), A < 65, A < 70", "orders the text unknown"),
        ('age(ann, A), A > "18"', 'orders the text "18"'),
        ("N = #count { P : age(P, A), A > 18 }", "orders the text unknown"),
        ("M = #max { A : age(_, A) }, M > 18", "M > 18 orders text"),
        ("pay(P, A), B = A * 2", 'A is computed with, but may be the text "\\$5"'),
        ("S = #sum { A, P : pay(P, A) }", "A is computed with"),
        ("S = #max { A : pay(_, A) }", "A is computed with"),
    ],
)
def test_text_that_is_taken_for_a_number_is_asked_about(query, message):
    with pytest.raises(rs.RulesError, match=message):
        values(PEOPLE, query)


@pytest.mark.parametrize(
    ("query", "answers"),
    [
        ('age(P, A), A > 18, A < ""', [("ann", 30)]),
        ('age(P, A), A >= ""', [("bob", "unknown")]),
        ("age(P, A), A > 18, known(P)", [("ann", 30)]),
        ('S = #sum { A, P : pay(P, A), A < "" }', [(3,)]),
        ("S = #sum { A, P : age(P, A) }", [(30,)]),
    ],
)
def test_text_that_the_rule_keeps_apart_is_no_fault(query, answers):
    assert values(PEOPLE, query) == answers


def test_a_sum_that_would_skip_equal_values_must_say_so():
    facts, rule = "p(a, 2). p(b, 2).", "s(N) :- N = #sum { V : p(_, V) }."
    with pytest.raises(rs.RulesError, match="would add equal values only once"):
        rs.closure(facts, rule)
    older = rs.load_program(f"% rulescope datalog 2\n{facts} {rule}")
    assert older == rs.load_program(facts, rule.replace("V :", "V, V :"))
    assert values(older, "s(N)") == [(2,)]


@pytest.mark.parametrize(
    "facts", ["f(1e16). w(10000000000000000).", "w(10000000000000000). f(1e16)."]
)
def test_a_large_number_that_is_written_whole_anywhere_is_exact(facts):
    assert values(facts, "w(X), Y = X + 1") == [(10**16, 10**16 + 1)]


def test_a_broken_constraint_is_shown_and_exits_with_1(cli):
    done = cli("closure", BIKE + ":- needs(A, P, N), N > 40. :- needs(A, A, _).")
    assert done.code == 1
    assert done.out.splitlines()[-2:] == [
        "broken: :- needs(A, P, N), N > 40.  % in 1 case",
        "  needs(bike, spoke, 64), 64 > 40",
    ]


def test_a_query_of_several_premises():
    result = rs.closure(BIKE, query="needs(bike, P, N), price(P, _), N > 2")
    assert (str(result), result.to_dict()["bindings"]) == (
        "P = spoke, N = 64",
        [{"P": "spoke", "N": 64}],
    )


def test_a_rule_that_version_1_stored_multiplied_out_is_still_found(tmp_path):
    store = rs.Store(tmp_path / "s.db")
    store.add("q(X) :- p(X), 2 * X - 2 * 3 > 1.")
    assert store.add(typed := "q(X) :- p(X), 2 * (X - 3) > 1.").rules == 0
    assert store.remove(typed).rules == 1


def test_why_not_survives_an_overflow_that_the_rule_guards_against():
    text = f"p({2**63 - 1}). q(1) :- p(X), X < 5, Y = X + 1, Y > 7."
    assert str(rs.closure(text, why="q(1)").proof.failed[0]) == f"{2**63 - 1} < 5"


def test_show_hides_nothing_that_follows_it():
    assert rs.closure("p(1). #show p/1. q(2).").counts == {"p": 1, "q": 1}


def test_a_store_tells_a_product_from_a_copy(tmp_path):
    store = rs.Store(tmp_path / "rules.db")
    assert store.add("q(Y) :- p(X), Y = X * 1. q(Y) :- p(X), Y = X.").rules == 2


def test_a_fraction_inside_an_aggregate_does_not_change_a_division():
    text = "% rulescope datalog 2\np(1). p(2). p(3). q(N) :- N = 10 / #count { X : p(X), X > 0.5 }."
    assert values(text, "q(N)") == [(3,)]


@pytest.mark.parametrize(
    ("query", "answers"),
    [
        ("p(X + 1), p(X)", [(1,)]),
        ("not p(X + 1), p(X)", [(2,), (5,)]),
        ("p(X), X > 1 + #count { Y : p(Y + 1), p(Y) }", [(5,)]),
    ],
)
def test_an_answer_has_only_the_variables_of_the_query(query, answers):
    assert values("p(1). p(2). p(5).", query) == answers


def test_a_rule_may_begin_on_the_line_of_a_show():
    assert values("q(1). #show p/1. p(X) :- q(X),\n q(1).", "p(X)") == [(1,)]


def test_a_store_knows_its_rules_whatever_their_variables_are_called(tmp_path):
    (store := rs.Store(tmp_path / "s.db")).add(BIKE)
    assert (store.add(BIKE).rules, store.remove(BIKE.replace("E", "F")).rules) == (0, 3)
