import itertools
import random

import pytest
from programs import CONSTANTS, clingo_closure, random_program

import rulescope as rs

GRAND = "g(X, Y) :- a(X, Z), a(Z, Y)."
PATH = "p(X, Y) :- e(X, Y). p(X, Y) :- e(X, Z), p(Z, Y)."

SISTER = "s(X, Y) :- d(X, Z), m(Z, Y), X != Y."
FAR = "far(X, Y) :- n(X), n(Y), not p(X, Y)."
REACH = "r(a). r(Y) :- r(X), e(X, Y). q(X) :- r(X), n(X)."
DEGREE = "d(X, N) :- n(X), N = #count { Y : e(X, Y) }."


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        (GRAND, "0.9 :: g(A, B) :- a(M, B), a(A, M).", "proved"),
        (GRAND, "g(X, Y) :- a(X, Z), a(Z, Y), a(X, _).", "proved"),
        (GRAND, "h(X, Y) :- a(Y, X). g(X, Y) :- h(Z, X), h(Y, Z).", "proved"),
        (GRAND, GRAND + " g(X, X) :- a(X, X).", "proved"),
        (GRAND, "g(X, Y) :- a(X, Z), a(Y, Z).", "refuted"),
        (GRAND, GRAND + " g(c1, Y) :- a(c1, Y).", "refuted"),
        (GRAND, GRAND + " a(u, v).", "refuted"),
        (GRAND, "other(X, Y) :- a(X, Z), a(Z, Y).", "refuted"),
        (GRAND, "g(X, Y) :- a(X, Z), a(Z, Y), X != Y.", "refuted"),
        (GRAND, "g(X, Y) :- a(X, Z), a(Z, Y), not b(Z).", "refuted"),
        ("q(X) :- n(X), X > 17.", "q(X) :- n(X), X >= 18.", "refuted"),
        (PATH, "p(X, Y) :- e(X, Y). p(X, Y) :- e(X, Z), e(Z, Y).", "refuted"),
        (PATH, "p(X, Y) :- e(X, Y). p(X, Y) :- p(X, Z), p(Z, Y).", "unknown"),
        (SISTER, SISTER, "proved"),
        (SISTER, "s(A, B) :- m(C, B), d(A, C), B != A.", "proved"),
        (SISTER, SISTER.replace("!=", "<") + SISTER.replace("!=", ">"), "proved"),
        (SISTER, SISTER.replace("!=", "<"), "refuted"),
        ("q(X) :- n(X).", "q(X) :- n(X), b(X). q(X) :- n(X), not b(X).", "proved"),
        ("q(X) :- n(X), X > 5, X > 3.", "q(X) :- n(X), 5 < X.", "proved"),
        ("q(X) :- n(X), X > 5.", "q(X) :- n(X), X > 5, X != 5.25.", "refuted"),
        ("q :- e(X, Y), e(Y, X).", "q :- e(X, Y), e(Y, X), X <= Y.", "proved"),
        ("q(X) :- n(X), not e(X, _).", "h(X) :- e(X, Y). q(X) :- n(X), not h(X).", "proved"),
        ("q(X) :- n(X), not e(X, _).", "q(X) :- n(X), not e(X, X).", "refuted"),
        ("h(X) :- n(X), not b(X). q(X) :- n(X), not h(X).", "q(X) :- n(X), b(X).", "proved"),
        (PATH, PATH + "p(X, Y) :- e(X, A), e(A, Y).", "proved"),
        (PATH + FAR, (PATH + FAR).replace("p(", "r("), "proved"),
        (
            PATH + FAR,
            PATH.replace("p(", "r(") + "r(X, Y) :- e(X, A), e(A, Y). " + FAR.replace("p(", "r("),
            "proved",
        ),
        ("b(X) :- l(X). b(X) :- t(X), b(Y).", "b(X) :- l(X). b(X) :- t(X), l(Y).", "proved"),
        ("q(N) :- e(K, M), N = K * M.", "q(B * A) :- e(A, B).", "proved"),
        ("q(N) :- e(K, M), N = K - M.", "q(B - A) :- e(A, B).", "refuted"),
        ("q(X) :- n(X).", "q(X) :- n(X), X + 0 = X + 0.", "refuted"),
        (DEGREE, "d(A, M) :- M = #count { B : e(A, B) }, n(A).", "proved"),
        (DEGREE, "d(A, M) :- M = #count { B : e(B, A) }, n(A).", "refuted"),
        ("w(X) :- h(X). h(X) :- w(X).", "w(X) :- h(X), n(X). h(X) :- w(X).", "refuted"),
        ("w(X) :- h(X). h(X) :- w(X).", "h(A) :- w(A). w(A) :- h(A).", "proved"),
        (GRAND, GRAND + "u(X) :- n(X). u(X) :- v(X). v(X) :- u(X).", "refuted"),
        (GRAND + "k(1).", GRAND + "k(2).", "refuted"),
        (REACH, REACH.replace("r(", "seen("), "proved"),
        ("q(X + 1e18) :- n(X).", "q(X + 1000000000000000000) :- n(X).", "refuted"),
        (":- e(X, X).", ":- e(X, Y), X = Y.", "proved"),
    ],
)
def test_known_verdicts(first, second, status):
    assert rs.verify(first, second).status == rs.verify(second, first).status == status


def test_a_proof_names_the_predicates_that_may_have_no_stored_facts():
    verdict = rs.verify("p(X) :- e(X). q(X) :- p(X).", "p(X) :- e(X). q(X) :- e(X).")
    assert verdict.notes == ("This assumes that no further facts are stored for 'p'.",)


def test_the_counterexample_is_small():
    verdict = rs.verify(GRAND + "\n", "g(X, Y) :- a(X, Z), a(Z, Y), b(X).\n")
    assert str(verdict).splitlines()[:3] == [
        "refuted: on these facts, the first program gives g(c1, c2), "
        "but the second program does not.",
        "  a(c1, c3).",
        "  a(c3, c2).",
    ]
    assert rs.verify("g(X, Y) :- a(X, Z), a(Z, Y), b(X).", GRAND, implies=True)


def test_verdicts_hold_up_in_clingo():
    seen = []
    for seed in range(60):
        rng, first = random.Random(seed), random_program(seed, plain=True)
        lines = first.splitlines()
        lines.pop(rng.randrange(len(lines)))
        second = "\n".join(lines[::-1]).replace("W", "Q") + "\n"
        verdict = rs.verify(first, second)
        seen.append(verdict.status)
        if verdict.status == "refuted":
            facts = "".join(f"{fact}." for fact in verdict.counterexample)
            assert clingo_closure(first + facts) != clingo_closure(second + facts)
            continue
        inputs = {p: n for p, n in rs.load_program(first).arities.items() if p[0] == "e"}
        possible = [
            f"{p}({','.join(row)})."
            for p, n in inputs.items()
            for row in itertools.product(CONSTANTS, repeat=n)
        ]
        for share in (0.05, 0.1, 0.3) * 3:
            facts = "".join(fact for fact in possible if rng.random() < share)
            assert clingo_closure(first + facts) == clingo_closure(second + facts)
    assert set(seen) == {"proved", "refuted"}


def test_some_of_the_rules_imply_all_of_them():
    whole = PATH + "p(X, Y) :- f(X, Y), X != Y, not e(Y, X). top(X) :- p(X, X)."
    assert rs.verify(PATH + "top(X) :- p(X, X).", whole, implies=True)
    assert rs.verify(whole, PATH + "top(X) :- p(X, X).", implies=True).status == "refuted"


def test_more_rules_below_a_negation_give_fewer_answers():
    assert (
        rs.verify(PATH + FAR, PATH + FAR + "p(X, Y) :- f(X, Y).", implies=True).status == "refuted"
    )


def small_rule(rng, head):
    """Return a rule for p or q over few predicates, so that two such rules often overlap."""
    usable = ["e(X, Y)", "e(Y, X)", "e(X, X)", "n(X)", "p(X)", "p(Y)"]
    body = [rng.choice(["e(X, Y)", "e(Y, X)", "n(X), n(Y)"]), *rng.sample(usable, rng.randrange(2))]
    tests = ["X < Y", "X >= Y", "X != Y", "X = Y", "X > 1", "Y <= 1", "not n(Y)", "not e(Y, _)"]
    body += rng.sample(tests + ["not p(X)", "not p(Y)"] * 2 * (head == "q"), rng.randrange(3))
    return f"{head}(X) :- {', '.join(body)}."


def test_the_prover_never_proves_what_a_small_case_refutes():
    from rulescope.core.effort import Effort
    from rulescope.store.containment import Containment

    facts = [f"n({a})." for a in range(3)] + [f"e({a},{b})." for a in range(3) for b in range(3)]
    proved = 0
    for seed in range(70):
        rng = random.Random(seed)
        first = [small_rule(rng, head) for head in "ppqq"]
        second = [*rng.sample(first, 3), *(small_rule(rng, rng.choice("pq")) for _ in range(2))]
        texts = ["".join(rules) for rules in (first, second)]
        arities = {"e": 2, "n": 1, "p": 1, "q": 1}
        prover = Containment(list(map(rs.load_program, texts)), ["e", "n"], arities, Effort())
        if prover.proves(["q"], both_ways=False):
            proved += 1
            for share in (0.2, 0.35, 0.6) * 4:
                given = "".join(fact for fact in facts if rng.random() < share)
                ours, theirs = (clingo_closure(text + given) for text in texts)
                assert {fact for fact in ours if fact[0] == "q"} <= theirs, (texts, given)
    assert 15 < proved < 65


@pytest.mark.parametrize(
    ("limit", "first", "second"),
    [
        ("CONTAINMENT_ROUNDS", SISTER, SISTER.replace("!=", "<")),
        ("UNFOLDINGS", GRAND, "g(X, Y) :- a(X, Z), a(Y, Z)."),
    ],
)
def test_a_proof_that_meets_its_limit_is_no_proof(monkeypatch, limit, first, second):
    monkeypatch.setattr(f"rulescope.core.limits.{limit}", 1)
    assert rs.verify(first, second).status == "refuted"
