import itertools
import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import sympy
from generated import NUMBERS, VALUES, Generator, frame_of, plain_predict
from pysat.formula import CNF
from pysat.solvers import Glucose4
from scipy.optimize import linprog

import rulescope as rs
from rulescope.logic import conditions as c
from rulescope.logic.features import Boolean, Category, Number
from rulescope.logic.nodes import Split
from rulescope.logic.sat.arithmetic import Constraint, solve


class ExactGenerator(Generator):
    """Rules that a finite grid decides: a sum has one number at most, and whole weights."""

    def comparison(self):
        return super().comparison()[0], self.rng.choice([-1.0, 0.0, 1.0, 2.0])

    def ratio(self, depth):
        """One number stands above or below, and every boundary is a small whole number."""
        number = (c.Term(1.0, self.pick(Number).name), self.rng.choice([-1.0, 0.0, 2.0]))
        test = self.rng.choice([c.Flag(self.pick(Boolean).name), c.Not(self.condition(depth))])
        other = (c.Term(self.rng.choice([-2.0, 2.0]), test), self.rng.choice([0.0, 2.0]))
        return c.Ratio(*self.rng.sample([number, other], 2), *self.comparison())

    def condition(self, depth):
        test = super().condition(depth)
        if not isinstance(test, c.Compare):
            return test
        numbers = {f.name for f in self.features if isinstance(f, Number)}
        first = next((t for t in test.terms if t.source in numbers), None)
        terms = [c.Term(1.0, first.source)] if first else []
        terms += [
            c.Term(round(2 * t.weight), t.source) for t in test.terms if t.source not in numbers
        ]
        return replace(test, terms=tuple(terms))


def grid(features):
    def values(feature):
        if isinstance(feature, Number):
            low, high = feature.range or (-99, 99)
            present = [half / 2 for half in range(-41, 42) if low <= half / 2 <= high]
        elif isinstance(feature, Category):
            present = feature.values or [*VALUES[:3], "something else"]
        else:
            present = [False, True]
        return [*present, None] if feature.or_missing else present

    names = [feature.name for feature in features]
    return frame_of(itertools.product(*map(values, features))).set_axis(names, axis=1)


def pair_of_rules(seed):
    generator = ExactGenerator(seed)
    generator.features = generator.features[1:]
    rules = replace(generator.rules(), only_within_ranges=False)
    nodes = list(rules.nodes)
    splits = [at for at, node in enumerate(nodes) if isinstance(node, Split)]
    for at in generator.rng.sample(splits, min(1, len(splits))):
        join = generator.rng.choice([c.And, c.Or])
        nodes[at] = replace(nodes[at], test=join((nodes[at].test, generator.condition(2))))
    return rules, replace(rules, nodes=tuple(nodes))


def test_verdicts_equal_brute_force_on_every_kind_of_condition():
    seen = []
    for seed in range(150):
        first, second = pair_of_rules(seed)
        rows = grid(first.features)
        are_equal = (first.predict(rows) == second.predict(rows)).all()
        verdict = rs.verify(first, second)
        assert verdict.status == ("proved" if are_equal else "refuted"), seed
        if not are_equal:
            predicted = [plain_predict(rules, verdict.counterexample) for rules in (first, second)]
            assert predicted == list(verdict.answers.values())
            assert predicted[0] != predicted[1]
        seen.append(verdict.status)
    assert min(seen.count("proved"), seen.count("refuted")) > 30


@pytest.mark.parametrize("seed", range(60))
def test_real_sums_are_never_proved_against_a_sampled_difference(seed):
    generator = Generator(seed)
    first, second = (
        rs.Rules.from_formula(generator.features, generator.condition(2)) for _ in "ab"
    )
    is_empty = rs.verify(first, "false")  # and so no claim
    verdict = is_empty or rs.verify(first, second, implies=True)
    if verdict.status == "refuted":
        assert [plain_predict(r, verdict.counterexample) for r in (first, second)] == [1, 0]
        return
    for row in generator.rows(300):
        for feature in generator.features:
            if isinstance(feature, Number) and row[feature.name] is not None:
                row[feature.name] = generator.rng.uniform(*(feature.range or (-3, NUMBERS[-2])))
        if "never seen" not in row.values():
            assert plain_predict(first, row) <= plain_predict(second, row)


def test_the_simplex_agrees_with_highs():
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(200):
        matrix, bounds = rng.integers(-3, 4, (7, 3)), rng.integers(-4, 5, 7)
        matrix[:, 0] = 1
        signs, strict = rng.choice([-1, 1], 7), rng.random(7) < 0.5
        limits = [
            Constraint(tuple((n, Fraction(int(w))) for n, w in zip("xyz", row, strict=True) if w),
                  int(signs[at]), Fraction(int(bounds[at])), bool(strict[at]), at + 1)
            for at, row in enumerate(matrix)
        ]  # fmt: skip

        def is_feasible(rows, matrix=matrix, bounds=bounds, signs=signs, strict=strict):
            sides = np.c_[-signs[:, None] * matrix, strict][rows], (-signs * bounds)[rows]
            best = linprog([0, 0, 0, -1], *sides, bounds=[(None, None)] * 3 + [(0, 1)])
            return best.status == 0 and best.x[3] > 1e-9

        outcome = solve(limits, lambda: None)
        outcomes.append(isinstance(outcome, dict))
        assert outcomes[-1] == is_feasible(np.arange(7))
        if outcomes[-1]:
            assert all(limit.holds(outcome) for limit in limits)
        else:
            assert not is_feasible(np.array(outcome) - 1)
    assert 40 < sum(outcomes) < 160


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ("(f1 & f2) | (f3 & ~f4)", "(f1 | f3) & (f1 | ~f4) & (f2 | f3) & (f2 | ~f4)", "proved"),
        ("f4", "f1 & f2", "refuted"),
        ("x + y > 1", "2 * y + 2 * x > 2", "proved"),
        ("x + y > 1", "x + y >= 1", "refuted"),
        ("x > y and y > z", "x > y and y > z and x > z", "proved"),
        ("x > 1 and y > 1", "x > 1 and y > 1 and x + y > 2.001", "refuted"),
        ("0.1 * a + 0.2 * b >= 0.3 and (a | b | true)", "false", "refuted"),
        ("feature x: number in [0, 1]\nx > 1", "false", "proved"),
        ("feature x: number\nx > 1", "not x <= 1", "proved"),
        ("feature x: number or missing\nx > 1", "not x <= 1", "refuted"),
        ('feature c: {"u", "v"}\nc = "u"', 'c != "v"', "proved"),
        ('c = "u"', 'c != "v"', "refuted"),
        ("feature doors: {2, 4}\ndoors = 2", "doors != 4", "proved"),
        ("feature a: bool\nfeature b: bool\na & b", "a + b = 2", "proved"),
        ("x > 0.1 and x < 0.10000000000000002", "false", "unknown"),
        (sympy.Xor(*sympy.symbols("a b")), "exactly 1 of (a, b)", "proved"),
    ],
)
def test_known_verdicts(first, second, status):
    assert rs.verify(first, second).status == status


def test_a_sum_of_many_booleans_falls_back_to_arithmetic():
    weights = [f"{1 + 1.37**k % 1:.6f} * f{k}" for k in range(1, 41)]
    head = "".join(f"feature f{k}: bool\n" for k in range(1, 41))
    total = " + ".join(weights)
    assert rs.verify(f"{head}{total} > 30", f"{total} > 29", implies=True)
    assert rs.verify(f"{head}{total} > 30", "f1", implies=True).status == "refuted"


def test_a_refutation_is_in_the_users_terms():
    head = (
        'feature age: number in [17, 90]\nfeature city: {"Oslo", "Rome"} or missing\n'
        'feature `is owner`: bool\ntarget loan: {"no", "yes"}\n'
    )
    verdict = rs.verify(
        head + 'if age > 35 and city is missing and `is owner` then "yes" else "no"',
        head + 'if age > 36 and city is missing and `is owner` then "yes" else "no"',
    )
    assert verdict.counterexample == {"age": 36, "city": None, "is owner": True}
    assert verdict.headline == (
        'on this input, the first rule set gives "yes", but the second rule set gives "no".'
    )
    assert "  age = 36, city is missing, `is owner` = true" in str(verdict).splitlines()


def test_implication_and_assumption():
    assert rs.verify("a & b", "a", implies=True)
    assert rs.verify("a", "a & b", implies=True).counterexample == {"a": True, "b": False}
    assert rs.verify("a", "a & b", assume="b")
    policy = 'if age < 21 then "deny" if debt > 5 then "review" else "grant"'
    assert rs.verify('if age < 18 then "deny" else "any"', policy, implies=True)
    assert not rs.verify('if age < 25 then "deny" else "any"', policy, implies=True)


@pytest.mark.parametrize(
    ("first", "second", "options", "message"),
    [
        ("feature age: number\nage > 1", "agee > 1", {}, "'agee'.*did you mean 'age'"),
        ("feature a: bool\na", "feature b: bool\nb", {}, "uses 'b'"),
        (
            "feature a: number\na > 1",
            "feature a: bool\na",
            {},
            "'a' is a number in .* a Boolean in",
        ),
        ('feature c: {"u"}\nc = "u"', 'feature c: {"v"}\nc = "v"', {}, "share no category"),
        ("feature x: number in [0, 1]\nx > 0", "feature x: number in [2, 3]\nx > 0", {}, "overlap"),
        ('if a then "u" else "v"', 'if a then "x" else "y"', {}, "classes do not fit"),
        ('if a then "u" if b then "v" else "w"', "a", {}, "classes do not fit"),
        ("a", 'if a then "u" if b then "v" else "w"', {"implies": True}, 'then "u" else "any"'),
        ("a", "a", {"assume": "z"}, "neither side has the feature 'z'"),
        ("a", "~a", {"assume": "a & ~a"}, "never holds"),
    ],
)
def test_sides_that_do_not_fit(first, second, options, message):
    with pytest.raises(rs.RulesError, match=message):
        rs.verify(first, second, **options)


def test_the_time_limit_stops_the_solver():
    pigeons, holes = range(15), range(14)
    housed = [" | ".join(f"p{p}_{h}" for h in holes) for p in pigeons]
    apart = [f"~p{p}_{h} | ~p{q}_{h}" for h in holes for p, q in itertools.combinations(pigeons, 2)]
    verdict = rs.verify(" & ".join(f"({c})" for c in housed + apart), "false", time_limit=1.5)
    assert (verdict.status, verdict.reason) == ("unknown", "the time limit of 1.5 s was reached")


@pytest.mark.parametrize("seed", range(10))
def test_dimacs_has_one_solution_for_each_true_input(seed):
    rng, names = random.Random(seed), "abcde"
    items = ", ".join(rng.choice(["", "~"]) + name for name in rng.sample(names, 4))
    rules = rs.parse_rules(
        "".join(f"feature {n}: bool\n" for n in names) + f"exactly 2 of ({items}) | a & e"
    )
    with Glucose4(CNF(from_string=rs.export(rules, "dimacs")).clauses) as solver:
        found = sorted(tuple(v > 0 for v in model[:5]) for model in solver.enum_models())
    rows = list(itertools.product([False, True], repeat=5))
    assert found == [row for row, label in zip(rows, rules.predict(rows), strict=True) if label]
