import itertools
import random

import pytest
from programs import CONSTANTS, clingo_closure, random_program

import rulescope as rs

GRAND = "g(X, Y) :- a(X, Z), a(Z, Y)."
PATH = "p(X, Y) :- e(X, Y). p(X, Y) :- e(X, Z), p(Z, Y)."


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
    ],
)
def test_known_verdicts(first, second, status):
    assert rs.verify(first, second).status == rs.verify(second, first).status == status


def test_the_counterexample_is_small():
    verdict = rs.verify(GRAND + "\n", "g(X, Y) :- a(X, Z), a(Z, Y), b(X).\n")
    assert str(verdict).splitlines()[-3:] == [
        "  a(c1, c3).",
        "  a(c3, c2).",
        "the first side gives g(c1, c2), and the second side does not",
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
