"""Runs Soufflé programs and reads their files of facts."""

from pathlib import Path

import pytest

import rulescope as rs
from rulescope.core import limits

ROADS = """
// Distances between towns.
.type Town <: symbol
.type Km = number
.decl road(from: Town, to: Town, km: Km)
.input road
.decl route, direct(from: Town, ?to: Town, km: Km) btree
.decl shortest(to: Town, km: Km)
.decl stats(town: Town, roads: number, km: number, mean_km: float)
.decl quiet(town: Town)
.output shortest, stats(IO=file)
.output quiet()

route(a, A, d), direct(a, A, d) :- road(a, A, d); road(A, a, d).  /* both ways */
route(a, c, d + e) :- route(a, b, d), direct(b, c, e), a != c, d + e < 40.
shortest(?t, min d : route("007", ?t, d)) :- route("007", ?t, _).
stats(t, n, k % 100, 7.0 / 2) :- road(t, _, _),
    n = count : { road(t, _, _) }, k = sum d : road(t, _, d).
quiet(t) :- road(_, t, d), !(road(t, _, _); !!(d / 4 != 2, true); false).
"""


@pytest.fixture
def roads(tmp_path):
    (tmp_path / "facts").mkdir()
    (tmp_path / "facts" / "road.facts").write_bytes(b"007\tb c\t9\r\n007\td\t9\r\n\r\nd\te\t12")
    (tmp_path / "roads.dl").write_text(ROADS)
    return tmp_path / "roads.dl"


@pytest.mark.parametrize("given", [[], ["facts"], ["facts/road.facts"]])
def test_a_program_runs_as_it_is(roads, cli, given):
    assert cli("closure", roads, *given, "-o", "out").code == 0
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {
        "shortest.csv": "b c\t9\nd\t9\ne\t21\n",
        "stats.csv": "007\t2\t18\t3.5\nd\t1\t12\t3.5\n",
        "quiet.csv": "b c\n",
    }


def test_it_can_be_written_in_our_own_datalog(roads):
    program = rs.load_program(roads)
    assert rs.closure(str(program)).counts == rs.closure(program).counts


def test_types_decide_what_division_does():
    text = ".decl f, g(x: float)\n.decl i, j(x: number)\nf(7). i(7).\n"
    text += "g(y) :- f(x), y = x / 2. j(y) :- i(x), y = x / 2."
    assert str(rs.closure(text, query="g(A), j(B)")) == "A = 3.5, B = 3"


@pytest.mark.parametrize(
    ("rules", "answers"),
    [
        ("b(x) :- a(x), x = max x : a(x).", [5]),
        ("b(x) :- x = min x : a(x).", [2]),
        ("b(n + x) :- a(x), n = sum x * 2 : a(x).", [16, 19]),
        ("b(n) :- a(x), n = sum y : { a(y), y <= x }.", [2, 7]),
        ("f(7 / 2). b(7 / 2) :- f(y), y = 7 / 2, y > 3.25.", [3]),
        ("f(1.5). f(2.5). b(7 / count : f(x)).", [3]),
        ("b(x) :- a(x), a(x). .plan 0:(2,1),\n 1:(1,2) b(9).", [2, 5, 9]),
    ],
)
def test_scopes_types_and_hints_are_read_as_souffle_does(rules, answers):
    text = f".decl a, b(x: number)\n.decl f(x: float)\na(2). a(5).\n{rules}"
    assert [answer.arguments[0] for answer in rs.closure(text, query="b(X)").answers] == answers


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ("q(x) :- a(x), b(1).", "q(x) :- a(x).", "refuted"),
        ("b(x) :- a(x). q(x) :- b(x).", "b(x) :- a(x). q(x) :- a(x).", "refuted"),
        ("b(1). q(x) :- a(x), b(1).", "b(1). q(x) :- a(x).", "proved"),
        (".decl h(x: number) output\nh(x) :- a(x). q(x) :- h(x).", "q(x) :- a(x).", "refuted"),
    ],
)
def test_a_proof_covers_any_input_and_every_output(tmp_path, first, second, status):
    for name in "ab":
        (tmp_path / f"{name}.facts").write_text("1\n")
    for name, rules in (("first.dl", first), ("second.dl", second)):
        (tmp_path / name).write_text(f".decl a, b, q(x: number)\n.input a, b\n{rules}")
    assert rs.verify(tmp_path / "first.dl", tmp_path / "second.dl").status == status


def test_an_equivalence_relation():
    assert rs.closure(".decl e(a: number, b: number) eqrel\ne(1, 2). e(3, 2).").counts == {"e": 9}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (".init g = Graph", "column 1: the component 'Graph' is not declared"),
        (".comp A { .init a = A } .init a = A", "one holds itself"),
        (".comp A : B { } .comp B : A { } .init a = A", "one holds itself"),
        (".comp A<T> { } .init a = A", "A has 1 parameters, not 0"),
        (".type Day =\n  Monday {} | Friday {}", "algebraic data types"),
        (".decl q(x: number) choice-domain x", "choice"),
        ('#include "other.dl"', "preprocessor"),
        ("p([1, 2]).", "column 3: .* records"),
        ("p(autoinc()).", "functor: autoinc"),
        ("p(as(1.5, number)).", "cast from float to number"),
        ("p(x) <= p(y) :- x < y.", "subsumption"),
        (".input p(IO=sqlite)", "input with IO=sqlite"),
        ("p(x) :- q(x).", "column 9: 'q' is not declared"),
        ("p(x) :- p(x, x).", "column 9: 'p' has arity 2 here, but 1"),
        (".decl p(x: symbol)", "'p' is declared twice"),
        ("p(x) :- p(y).", "column 3: X in p"),
    ],
)
def test_what_we_do_not_run_is_named(line, message):
    with pytest.raises(rs.RulesError, match=f"line 2.*{message}"):
        rs.closure(f".decl p(x: number)\n{line}\n")


@pytest.mark.parametrize(
    ("facts", "message"),
    [("a\tb\t1\na\tb\n", "expected 3 values"), ("a\tb\t1\na\tb\tfar\n", "value 3")],
)
def test_a_bad_fact_names_its_line(roads, facts, message):
    (roads.parent / "facts" / "road.facts").write_text(facts)
    with pytest.raises(rs.DataError, match=f"road.facts, line 2: {message}"):
        rs.closure(roads)


def test_our_own_datalog_reads_a_folder_too(roads):
    result = rs.closure("far(A) :- road(A, _, K), K > 10.", roads.parent / "facts", query="far(A)")
    assert str(result) == "far(d)."


def test_a_column_of_decimals_needs_no_declaration(tmp_path):
    (tmp_path / "price.facts").write_text("1.10\t2 \n007\t0.50\n")
    result = rs.closure(tmp_path / "price.facts", query="price(Part, Price)")
    assert [answer.arguments for answer in result.answers] == [("007", 0.5), ("1.10", 2)]


def written(text, tmp_path):
    """Run a program, and return the text of each file that it writes."""
    rs.closure(text, *([tmp_path] if ".input" in text else []), output=tmp_path / "out")
    files = (path for path in (tmp_path / "out").rglob("*") if path.is_file())
    return {path.name: path.read_text() for path in files}


SYMBOLS = ["", " ", "007", "2024-01-05", "2024-01-05 10:00:00.50Z", "2024-01-05T00:00:00", "=1+1"]


def test_symbols_stay_as_they_are_written_wherever_the_program_goes(tmp_path):
    (tmp_path / "e.facts").write_text(lines := "".join(f"{symbol}\n" for symbol in SYMBOLS))
    text = ".decl e, o, m(t: symbol)\n.input e\n.output o\no(t) :- e(t).\n"
    text += 'm(t) :- e(t), t = "2024-01-05T00:00:00".'
    assert written(text, tmp_path) == {"o.csv": lines}
    program, store = rs.load_program(text, tmp_path), rs.Store(tmp_path / "s.db")
    store.add(program)
    for copy in (program, str(program), store.path, store.export()):
        assert [a.arguments[0] for a in rs.closure(copy, query="o(T)").answers] == SYMBOLS
        (answer,) = rs.closure(copy, query='m("2024-01-05T00:00:00")').answers
        assert answer.arguments == ("2024-01-05T00:00:00",)
    assert store.remove(program).facts == len(SYMBOLS)


@pytest.mark.parametrize(
    ("rule", "value"),
    [
        ("u(x - 5) :- a(x).", 2**32 - 2),
        ("u(y) :- a(x), y = (x - 5) / 2.", 2**31 - 1),
        ("u(x * 4294967295 / 4) :- a(x).", (2**32 - 3) // 4),
        ("u(1) :- a(x), x - 4 > x.", 1),
        ("u(1) :- 3u - 4u > 5u.", 1),
        ("a(4294967295). u(s) :- s = sum x : a(x).", 2),
        ("u(n) :- n = count : a(_).", 1),
    ],
)
def test_unsigned_numbers_wrap_around(rule, value):
    program = rs.load_program(f".decl a, u(x: unsigned)\na(3).\n{rule}")
    for copy in (program, str(program)):
        assert [answer.arguments for answer in rs.closure(copy, query="u(X)").answers] == [(value,)]


def test_a_negative_number_is_not_unsigned(tmp_path):
    (tmp_path / "a.facts").write_text("0x10\n-1\n")
    with pytest.raises(rs.DataError, match="line 2: value 1 should be an unsigned"):
        rs.closure(".decl a(x: unsigned)\n.input a", tmp_path)
    with pytest.raises(rs.RulesError, match="-1 is no unsigned"):
        rs.closure(".decl a(x: unsigned)\na(-1).")


def test_the_parameters_of_input_and_output_hold(tmp_path):
    (tmp_path / "in.txt").write_text('a,b,c\n"x, ""y""",skipped,7\n')
    text = """.decl r(n: number, s: symbol)
    .input r(filename="in.txt", rfc4180=true, headers=true, columns="2:0")
    .output r(filename="more/one.txt", delimiter="|", headers=true)
    .output r(rfc4180=true)"""
    assert written(text, tmp_path) == {"one.txt": 'n|s\n7|x, "y"\n', "r.csv": '7,"x, ""y"""\n'}


@pytest.mark.parametrize("parameter", ["IO=sqlite", "compress=true", 'filename="../r.csv"'])
def test_an_output_that_cannot_be_written_as_asked_is_refused(tmp_path, parameter):
    with pytest.raises(rs.OptionError, match="output"):
        written(f".decl r(n: number)\nr(1).\n.output r({parameter})", tmp_path)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("kind", "first", "second", "counterexample"),
    [
        ("number", "x > 1", "x >= 2", None),
        ("float", "x > 1.0", "x >= 2.0", {"a(1.5)": True}),
        ("unsigned", "x >= 0", "true", None),
        ("number", "true", "b(x)", {"a(1)": True}),
    ],
)
def test_a_counterexample_has_the_declared_types(kind, first, second, counterexample):
    declared = f".decl a, b, q(x: {kind})\n.input a, b\n.output q\n"
    verdict = rs.verify(*(f"{declared}q(x) :- a(x), {test}." for test in (first, second)))
    assert verdict.counterexample == counterexample


@pytest.mark.parametrize(
    ("kind", "rule", "answers"),
    [
        ("symbol", 'o("a" + x + to_string(1.5) + to_string(2)) :- x = "b".', ["ab1.5000002"]),
        ("symbol", 'o(substr("éa", strlen("é"), 1)).', ["a"]),
        ("symbol", 'o(x) :- (x = "a1"; x = "b"), match("[a-z][[:digit:]]", x).', ["a1"]),
        ("symbol", 'o(x) :- (x = "a1"; x = "b"), !contains("1", x).', ["b"]),
        ("symbol", 'o(max("a", "c", "b")).', ["c"]),
        ("number", "o(2 ^ -1). o(-2 ^ 2). o(0xffffffff). o(0b11).", [-4, -1, 0, 3]),
        (
            "number",
            "o(1 bshl 31). o(-8 bshr 1). o(-1 bshru 28). o(1 bshl 33).",
            [-(2**31), -4, 2, 15],
        ),
        ("number", 'o(to_number("12ab")). o(to_number(-2.7)). o(bnot 0 band 6).', [-2, 6, 12]),
        ("number", "o(to_number(7 / to_float(2) * 10)). o(to_number(4294967295u)).", [-1, 35]),
        ("number", "o(x) :- x = range(0, 9, 4), min(x, 5) <= 4.", [0, 4]),
        ("unsigned", "o(bnot 1). o(to_unsigned(-1)). o(2 ^ 32).", [0, 2**32 - 2, 2**32 - 1]),
        ("unsigned", "o(as(-1, unsigned)).", [2**32 - 1]),
        ("float", "o(2 ^ -1). o(mean y : a(_, y)).", [0.5, 4]),
        ("number", "o(x) :- _ = max y : a(x, y).", [2, 3]),
        ("number", "o(x + m) :- m = min x + y : a(x, y).", [4]),
    ],
)
def test_functors_follow_the_types(kind, rule, answers):
    facts = ".decl a(x: number, y: number)\na(1, 2). a(2, 5). a(3, 5).\n"
    facts = facts.replace("y: number", "y: float") if kind == "float" else facts
    program = rs.load_program(f"{facts}.decl o(x: {kind})\n{rule}")
    for copy in (program, str(program)):
        assert [answer.arguments[0] for answer in rs.closure(copy, query="o(X)").answers] == answers


COMPONENTS = """
.type Town <: symbol
.decl extra(x: number)
extra(9).
.comp Graph<Node> {
    .decl edge, reach(a: Node, b: Node) overridable
    reach(a, b) :- edge(a, b).
    reach(a, c) :- reach(a, b), edge(b, c).
    .output reach
}
.comp OneStep<N> : Graph<N> {
    .override reach
    reach(a, b), reach(b, a) :- edge(a, b).
}
.comp Pair<Kind> {
    .type Id = number
    .init left = Kind<Id>
    left.edge(1, 2). left.edge(2, x) :- extra(x).
}
.init roads = Graph<Town>
.init all = Pair<Graph>
.init near = Pair<OneStep>
roads.edge("a", "b"). roads.edge("b", "c").
"""


def test_components_are_expanded(tmp_path):
    assert written(COMPONENTS, tmp_path) == {
        "roads.reach.csv": "a\tb\na\tc\nb\tc\n",
        "all.left.reach.csv": "1\t2\n1\t9\n2\t9\n",
        "near.left.reach.csv": "1\t2\n2\t1\n2\t9\n9\t2\n",
    }
    assert str(rs.closure(COMPONENTS, query="all.left.reach(1, X), X > 2")) == "X = 9"


def test_components_that_multiply_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "EXPANDED_STATEMENTS", 1_000)
    levels = (f".comp C{n + 1} {{ .init a = C{n} .init b = C{n} }}\n" for n in range(60))
    with pytest.raises(rs.RulesError, match="pass the limit of 1,000 statements"):
        rs.closure(".comp C0 { }\n" + "".join(levels) + ".init c = C60")


def test_programs_are_compared_without_their_input_files():
    declared = ".decl a, q(x: number)\n.input a\n.output q\n"
    assert rs.verify(declared + "q(x) :- a(x), a(_).", declared + "q(y) :- a(y).")


def test_a_line_of_spaces_is_no_fact(tmp_path):
    (tmp_path / "e.facts").write_text("1\t2\n  \n2\t3\n")
    assert rs.closure(tmp_path).counts == {"e": 2}
