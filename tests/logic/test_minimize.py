import itertools
import random
from dataclasses import replace

import pandas as pd
import pytest
from generated import Generator, frame_of
from networks import dnf_text

import rulescope as rs
from rulescope.core import limits
from rulescope.core.effort import Effort
from rulescope.logic.covers import of_rules
from rulescope.logic.covers.cubes import literal
from rulescope.logic.covers.truth_table import TruthTable
from rulescope.logic.covers.wide import all_primes


def random_pla(seed, inputs):
    rng = random.Random(seed)
    values = {p: rng.choice("1110-") if rng.random() < 0.7 else "0" for p in points(inputs)}
    lines = [f"{''.join(point)} {value}" for point, value in values.items()]
    return "\n".join([f".i {inputs}", ".o 1", *lines]), values


def points(inputs):
    return list(itertools.product("01", repeat=inputs))


def plain_primes(values, inputs):
    """By trying every cube. Each comes with the points in it."""
    spans = {
        cube: {p for p in values if all(c in ("-", v) for c, v in zip(cube, p, strict=True))}
        for cube in itertools.product("01-", repeat=inputs)
    }
    implicants = {c: span for c, span in spans.items() if all(values[p] != "0" for p in span)}
    return {c: s for c, s in implicants.items() if not any(s < t for t in implicants.values())}


def as_cube(text):
    return sum(literal(at, char == "1") for at, char in enumerate(text) if char != "-")


@pytest.fixture(params=["truth table", "cubes"])
def either_way(request, monkeypatch):
    if request.param == "cubes":
        monkeypatch.setattr(of_rules, "_MOST_TABLE_VARIABLES", -99)


@pytest.mark.parametrize("seed", range(20))
def test_both_ways_to_the_primes_equal_trying_every_cube(seed):
    _, values = random_pla(seed, 5)
    expected = sorted(map(as_cube, plain_primes(values, 5)))
    off = sum(1 << int("".join(p[::-1]), 2) for p in values if values[p] == "0")
    assert TruthTable(0, off, 5, Effort()).primes() == expected
    assert all_primes([as_cube(p) for p in values if values[p] != "0"], 5, Effort()) == expected


@pytest.mark.parametrize("seed", range(25))
def test_the_cover_is_as_small_as_brute_force_finds(seed, either_way):
    text, values = random_pla(seed, 4)
    on, primes = {p for p in values if values[p] == "1"}, plain_primes(values, 4).values()
    least = next(
        size
        for size in itertools.count()
        if any(on <= set().union(*chosen) for chosen in itertools.combinations(primes, size))
    )
    result = rs.minimize(text)
    assert (result.terms, result.optimal) == (least, True)
    predicted = result.rules.predict([list(map(int, point)) for point in values])
    assert all(value in ("-", str(s)) for value, s in zip(values.values(), predicted, strict=True))


@pytest.mark.parametrize("seed", range(6))
def test_both_ways_agree_on_larger_functions(seed, monkeypatch):
    text, _ = random_pla(seed, 7)
    by_table = rs.minimize(text)
    monkeypatch.setattr(of_rules, "_MOST_TABLE_VARIABLES", -99)
    by_cubes = rs.minimize(text)
    assert (by_cubes.terms, by_cubes.optimal, by_table.optimal) == (by_table.terms, True, True)


@pytest.mark.parametrize("seed", range(60))
def test_any_rules_predict_alike_afterwards(seed):
    generator = Generator(seed)
    rules = replace(generator.rules(depth=1), only_within_ranges=False)
    rows = frame_of(generator.rows(200))
    result = rs.minimize(rules)
    if not rules.has_sums:
        assert result.optimal
        assert (result.rules.predict(rows) == rules.predict(rows)).all()
    assert rs.verify(rules, result.rules)


@pytest.mark.parametrize(
    ("formula", "options", "terms", "literals"),
    [
        ("(~f1 & f3 & ~f4) | (f1 & ~f2 & f3 & ~f4) | (f1 & f2)", {}, 2, 4),
        ("a | ~a", {}, 1, 0),
        ("a & ~a", {}, 0, 0),
        ("at least 3 of (a, b, c, d, e)", {}, 10, 30),
        ("a & b", {"dont_care": "~b"}, 1, 1),
        ("x > 1 & x <= 2 | x > 2 & x <= 3", {}, 1, 2),
        ('c = "u" & c != "v" | c = "u" & c = "w"', {}, 1, 1),
    ],
)
def test_known_minima(formula, options, terms, literals, either_way):
    result = rs.minimize(formula, **options)
    assert (result.terms, result.literals, result.optimal) == (terms, literals, True)


def test_a_wide_formula_is_minimised_on_cubes():
    core = [[3 * k + 1, -(3 * k + 2), 3 * k + 3] for k in range(50)]
    split = [[*term, side * (151 + k % 7)] for k, term in enumerate(core) for side in (1, -1)]
    result = rs.minimize(dnf_text(split))
    assert (result.terms, result.literals, result.optimal) == (50, 150, True)


def test_optimal_is_never_claimed_past_a_limit(monkeypatch):
    monkeypatch.setattr(limits, "PRIME_IMPLICANTS", 3)
    result = rs.minimize(random_pla(0, 6)[0])
    assert not result.optimal
    assert "limit of 3 prime implicants" in str(result)
    assert not rs.minimize("x + y > 1 & x > 1 | y > 1").optimal


PLA = ".i 3\n.o 2\n.ilb a b c\n.ob y z\n.type {}\n11- 1~\n001 -4\n000 0~\n.e\n"


@pytest.mark.parametrize(
    ("kind", "same", "different"),
    [
        ("f", "a & b", "a & b | ~a & ~b & c"),
        ("fd", "a & b | ~a & ~b & c", "b"),
        ("fr", "b", "c"),
        ("fdr", "a | c", "true"),
        ("r", "a | b | c", "a | b"),
        ("dr", "a | b", "a"),
    ],
)
def test_the_types_of_pla(kind, same, different):
    assert rs.verify(PLA.format(kind), same, output_index=0)
    assert rs.verify(PLA.format(kind), different, output_index=0).status == "refuted"


def test_a_pla_as_people_write_it(tmp_path):
    text = "My function\n# note\n.I 3\n.O 1\n\n1 1 2 | 4  # same as 11-\n00\n1 1\n111 3\n.end\njunk"
    (path := tmp_path / "f.txt").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    assert rs.verify(path, "f1 & f2 | ~f1 & ~f2 & f3")


def test_a_written_pla_keeps_every_input_in_order(tmp_path):
    source = ".i 4\n.o 1\n.ilb d x<1> b a\n1-01 1\n1-00 1\n"
    rs.minimize(source, output=tmp_path / "least.pla")
    expected = ".i 4\n.o 1\n.ilb d x<1> b a\n.ob class\n.p 1\n1-0- 1\n.e\n"
    assert (tmp_path / "least.pla").read_text().partition("\n")[2] == expected
    for formula in (
        "if a then 0 if b then 1 else 0",
        "exactly 2 of (a, b, c)",
        "a & ~a | b",
        "a | ~a",
    ):
        assert rs.verify(rs.export(formula, "pla"), formula)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (".i 2\n.o 1\n1x 1", "line 3: expected one of 0 1 - 2, found 'x'"),
        (".i 2\n.o 1\n111 1", "line 3: a cube has 2 inputs"),
        (".i 2\n.o 1\n1 1\n.e", "line 4: the last cube, 11, is cut short"),
        (".i 2\n11 1", "lacks its .o line"),
        (".i 2\n.o 1\n.ilb a", "line 3: .ilb has 1 names"),
        (".i 2\n.o 1\n.type q", "not one of"),
        (".i 2\n.o 2\n11 11", "--output-index"),
        (".mv 3 2 4", "not supported"),
        (".i 999999999\n.o 1", "limit"),
        (".i 2\n.o 1\n.type fr\n1- 1\n-1 0", "the input 11 is in both"),
    ],
)
def test_a_faulty_pla(text, message):
    with pytest.raises(rs.RulescopeError, match=message):
        rs.minimize(text)


def test_public_minima(shared):
    for name, output, least, _ in pd.read_csv(shared / "pla" / "minima.csv").to_numpy():
        result = rs.minimize(shared / "pla" / name, output_index=output)
        assert (result.terms, result.optimal) == (least, True), name
    assert rs.minimize(shared / "pla" / "o64.pla").terms == 65


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ('c = "a" | c = "b"', "No DNF over the same tests has"),  # c in {"a", "b"} is one term
        ("if a then 1 if b | c then 2 else 0", "No DNF of any one class has"),
    ],
)
def test_least_is_said_only_of_what_was_searched(source, claim):
    assert claim in str(rs.minimize(source))


def test_no_time_gives_no_size():
    with pytest.raises(rs.LimitError, match="time limit"):
        rs.minimize("a & b | a & ~b | c", time_limit=1e-9)
