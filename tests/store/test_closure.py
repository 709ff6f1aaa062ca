import random

import pandas as pd
import pytest
from generated import plain_predict, rules_and_rows
from programs import clingo_closure, random_program

import rulescope as rs
from rulescope.core.effort import Effort
from rulescope.logic.features import Category
from rulescope.store import joins, key_sets, relation
from rulescope.store.from_rules import from_rules
from rulescope.store.parser import parse_program
from rulescope.store.premises import Atom, unifier
from rulescope.store.program import Program
from rulescope.store.proofs import Proof, explain
from rulescope.store.semi_naive import Database
from rulescope.store.terms import canonical_number
from rulescope.store.universe import HerbrandUniverse

FAMILY = """
parent(ann, bob). parent(bob, cy). parent(cy, di). age(bob, 17). banned(di).
ancestor(X, Y) :- parent(X, Y).
ancestor(X, Y) :- parent(X, Z), ancestor(Z, Y).
heir(X, Y) :- ancestor(X, Y), not banned(Y).
voter(X) :- age(X, A), A >= 18.
"""


def all_facts(database):
    return {fact for name in database.relations for fact in database.facts_of(name)}


@pytest.mark.parametrize("way", ["bitmaps", "pages", "runs in small chunks", "wide keys"])
def test_closures_equal_clingos(way, monkeypatch):
    if way == "runs in small chunks":
        monkeypatch.setattr(relation, "_LARGEST_BITMAP", 0)
        monkeypatch.setattr(joins, "ROWS_AT_A_TIME", 7)
    if way == "pages":  # which run out for some relations
        monkeypatch.setattr(key_sets, "_LARGEST_WITHOUT_PAGES", 0)
        monkeypatch.setattr(key_sets, "_PAGE_NUMBER_BITS", 4)
        monkeypatch.setattr(relation, "_BITMAP_BYTES", 6)
        monkeypatch.setattr(relation, "_BITMAP_BYTES_PER_FACT", 0)
    if way != "bitmaps":  # so that threads share even a few facts
        monkeypatch.setattr(joins, "SECONDS_FOR_A_THREAD", 0)
        monkeypatch.setattr(key_sets, "_KEYS_FOR_A_THREAD", 2)
        monkeypatch.setattr(relation, "_MOST_PENDING", 4)
    padding = [Atom("unused", tuple(range(100, 70_100)))] if way == "wide keys" else []
    derived = 0
    for seed in range(30 if padding else 150):
        text = random_program(seed)
        program = parse_program(text)
        database = Database(program, HerbrandUniverse([program], padding), Effort(jobs=3)).close(
            program.clauses
        )
        assert set(map(str, all_facts(database))) == clingo_closure(text), seed
        derived += database.size - len(set(program.stated()))
    assert derived > 300


def plain_heights(program, closed):
    """Naive rounds over all rules at once. Negation looks at the finished closure."""
    heights = dict.fromkeys(program.stated(), 0)
    for height in range(1, 99):
        facts = Program.of_facts(heights)
        step = Database(Program(program.clauses) + facts, closed.universe, Effort())
        step.joiner.complete_relations = closed.relations
        given = step.apply_once(program.clauses)
        new = {a for p, r in given.items() for a in closed.universe.atoms(p, r.keys(), r.arity)}
        if not new - heights.keys():
            return heights
        heights = dict.fromkeys(new, height) | heights
    raise AssertionError


@pytest.mark.parametrize("seed", range(40))
def test_every_proof_replays_and_has_the_least_height(seed):
    text = random_program(seed)
    program, true = parse_program(text), clingo_closure(text)
    closed = Database.closure(program)
    heights = plain_heights(program, closed)
    for fact in sorted(heights, key=lambda fact: (-heights[fact], str(fact)))[:5]:
        proof = explain(closed, fact)
        assert isinstance(proof, Proof)
        for conclusion, step in proof.steps.items():
            assert step.height == heights[conclusion]
            if step.rule is None:
                assert conclusion in set(program.stated())
                continue
            below = [p for p in step.premises if isinstance(p, Atom) and not p.negated]
            assert step.height == 1 + max(proof.steps[premise].height for premise in below)
            tests = [str(premise) for premise in step.premises if premise not in below]
            check = f"holds :- {', '.join([*tests, '0 = 0'])}."
            assert "holds" in clingo_closure("".join(f"{f}." for f in true) + check)
            general, special = (
                Atom("", tuple(a for part in parts for a in part.arguments))
                for parts in ([step.rule.head, *step.rule.body], [conclusion, *step.premises])
            )
            assert unifier(general, special) is not None


@pytest.mark.parametrize("seed", range(10))
def test_rules_with_two_recursive_premises_equal_clingos(seed):
    rng = random.Random(seed)
    text = """
        p(Y, X) :- address(Y, X).
        p(Y, W) :- load(Y, X), p(X, Z), p(Z, W), not store(Y, Z).
        p(Z, W) :- store(Y, X), p(Y, Z), p(X, W), X < W.
        p(X, X) :- load(X, 3), p(X, _), p(_, X).
    """
    for name in rng.choices(["address", "load", "store"], k=50):
        text += f"{name}({rng.randrange(20)}, {rng.randrange(20)}).\n"
    expected = clingo_closure(text)
    assert set(map(str, all_facts(Database.closure(parse_program(text))))) == expected
    assert sum(rs.closure(text, max_facts=len(expected)).counts.values()) == len(expected)


def test_a_proof_is_exact_text():
    assert str(rs.closure(FAMILY, why="heir(ann, cy)")).splitlines() == [
        "heir(ann, cy)  % by heir(X, Y) :- ancestor(X, Y), not banned(Y).",
        "  ancestor(ann, cy)  % by ancestor(X, Y) :- parent(X, Z), ancestor(Z, Y).",
        "    parent(ann, bob)  % stored",
        "    ancestor(bob, cy)  % by ancestor(X, Y) :- parent(X, Y).",
        "      parent(bob, cy)  % stored",
        "  not banned(cy)  % holds",
    ]


def test_height_counts_across_strata():
    text = "s. a :- s. b :- a. c :- b. goal :- c. x :- s. x :- goal. goal :- x."
    assert rs.closure(text, why="goal").proof.to_dict()["height"] == 2


def test_a_very_deep_proof():
    chain = "".join(f"next({n}, {n + 1})." for n in range(1500))
    proof = rs.closure(chain + "at(0). at(Y) :- at(X), next(X, Y).", why="at(1500)").proof
    assert (proof.to_dict()["height"], len(str(proof).splitlines())) == (1500, 3001)


@pytest.mark.parametrize(
    ("fact", "held", "failed"),
    [
        ("heir(ann, di)", ["ancestor(ann, di)"], ["not banned(di)"]),
        ("voter(bob)", ["age(bob, 17)"], ["17 >= 18"]),
        ("voter(nobody)", [], ["age(nobody, A)"]),
        ("ancestor(bob, ann)", ["parent(bob, cy)"], ["ancestor(cy, ann)"]),
        ("parent(di, ann)", [], []),
    ],
)
def test_a_fact_that_fails_shows_the_nearest_rule(fact, held, failed):
    found = rs.closure(FAMILY, why=fact).to_dict()["proof"]
    assert (found["holds"], found["held"], found["failed"]) == (False, held, failed)


def test_queries_counts_and_cutoffs():
    result = rs.closure(
        FAMILY, "0.2 :: voter(X) :- parent(X, _).", query="ancestor(bob, _)", cutoff=0.5
    )
    assert result.counts == {
        "age": 1,
        "ancestor": 6,
        "banned": 1,
        "heir": 3,
        "parent": 3,
        "voter": 0,
    }
    assert str(result) == "ancestor(bob, cy).\nancestor(bob, di)."
    assert rs.closure(FAMILY, query="ancestor(X, X)").answers == ()
    assert rs.closure(FAMILY, query="ancestor(zed, X)").answers == ()


def test_a_closure_that_outgrows_its_limit_stops():
    numbers = "".join(f"n({k})." for k in range(3000))
    with pytest.raises(rs.LimitError, match="--max-facts"):
        rs.closure(numbers + "p(A, B, C, D) :- n(A), n(B), n(C), n(D).", max_facts=100_000)


ODD = r"""
% a comment. with p(x). in it
"has space"(a, "A b", 'it\'s', "007", -1.5, 1e3, "not"). p(a).p(b). p("x.y"). p("%").
0.5 :: p(c).   q(1,2).
%@ {"model": "m.onnx", "fidelity": 0.9}
0.999 :: r(X, Y) :- q(X, Y), \+ p(Y), X =< -2 * (Y - 1.5) + -3, a != X,
  p(a).
t :-
  p(b).
über(größe). p(1.0). q(3,
 4).
"""


@pytest.mark.parametrize("text", [ODD, *map(random_program, range(30))], ids=range(31))
def test_the_bulk_path_equals_the_grammar_and_printing_parses_back(text):
    program = parse_program(text)
    assert program == parse_program(text, bulk=False) == parse_program(str(program))


def test_damaged_text_fares_alike_on_both_paths():
    rng, refused = random.Random(0), 0
    for _ in range(600):
        at, outcomes = rng.randrange(len(ODD)), []
        text = ODD[:at] + rng.choice([*'.,()"%\n1X_\\', ":-", ""]) + ODD[at + rng.randrange(2) :]
        for bulk in (True, False):
            try:
                outcomes.append(parse_program(text, bulk=bulk))
            except rs.RulesError:
                outcomes.append(None)
        assert outcomes[0] == outcomes[1], text
        refused += outcomes[0] is None
    assert 100 < refused < 500


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p(a).\nq(X, Y) :- p(X).", r"line 2, column 6: Y in q\(X, Y\) is unsafe"),
        ("p(a).\nq(X) :- p(X), not r(Y).", "line 2, column 21: Y in not r"),
        ("p(1).\nq(X) :- p(X), Y = Z + 1.", "line 2, column 19: Z in Y = Z"),
        ("p(X).", "line 1, column 3: X in p"),
        (
            "a :- b.\nb :- c.\n\nc :- not a.",
            "line 4: negation runs in a cycle: c -> not a -> b -> c",
        ),
        ("q :- p(a).\np(a).\np(a, b).", r"line 1, column 6: 'p' has arity 1 here, but 2 in line 3"),
        ("p(a).\np(b). p(c) p(d).", "line 2, column 12: expected"),
        ("p(1).\np(N) :- N = #count { X : p(X) }.", "line 2: an aggregate runs in a cycle"),
        ("q(N) :- N = #count { X : p(Y) }.", "line 1, column 22: X in N = #count"),
        ("q :- 1 = #max { N : N = #min { X : p(X) } }.", "column 25: an aggregate cannot hold"),
        ("q :- p(1e999).", "line 1, column 8: the number 1e999"),
        ("% rulescope datalog 4\n", "version 4"),
        ("q :- 1 < " + "-(" * 5000 + "1" + ")" * 5000 + ".", "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_faults_name_the_file_and_line(text, message, tmp_path):
    (path := tmp_path / "f.dl").write_text(text)
    with pytest.raises(rs.RulesError, match=message) as raised:
        rs.closure(path)
    assert str(raised.value).startswith(str(path))


@pytest.mark.parametrize("seed", range(60))
def test_rules_as_datalog_answer_as_predict_does(seed):
    rules, rows = rules_and_rows(seed, 20)
    facts = [Atom("row", (at,)) for at in range(len(rows))]
    for at, row in enumerate(rows):
        for name, value in row.items():
            if isinstance(rules.feature_by_name[name], Category) and value is not None:
                facts.append(Atom("text", (at, name, value)))
            elif value is not None:
                facts.append(Atom("number", (at, name, canonical_number(float(value)))))
    program = parse_program(rs.export(rules, "datalog"))
    assert program == from_rules(rules)
    answers = rs.closure(program, Program.of_facts(facts), query="prediction(R, C)").answers
    expected = [(at, plain_predict(rules, row)) for at, row in enumerate(rows)]
    assert [a.arguments for a in answers] == [pair for pair in expected if pair[1] is not None]


def test_a_table_gives_exported_rules_their_rows(loans):
    rules = """
        if age is missing then "ask"
        if region = "007" & owner | `debt ratio` > 0.9 then "no" else "yes"
    """
    answers = rs.closure(rs.export(rules, "datalog"), loans.data, query="prediction(R, C)").answers
    assert [a.arguments[1] for a in answers] == rs.predict(rules, loans.data)["prediction"].tolist()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.txt", "Ann B\tknows\t007\n\n7\tknows\tAnn B\r\n7\tknows\tAnn B"),
        ("g.csv", "Ann B,knows,007\n7,knows,Ann B\n"),
        ("g.csv", "My graph\nTail;Head;Relation\n007;Ann B;knows\nAnn B;7;knows\n"),
        ("g.tsv", "head\trelation\ttail\nAnn B\tknows\t007\n7\tknows\tAnn B\n"),
        ("Knows.csv", "who,whom\nAnn B,007\n7,Ann B\n"),
        ("knows.tsv", "who\twhom\nAnn B\t007\n7\tAnn B\n"),
    ],
)
def test_facts_from_triples_and_tables(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    result = rs.closure("p(X) :- knows(X, _).", tmp_path / name, query="knows(X, Y)")
    assert str(result) == 'knows(7, "Ann B").\nknows("Ann B", "007").'


def test_faults_in_fact_files(tmp_path):
    (tmp_path / "g.txt").write_text("a\tr\tb\na\tr\n")
    with pytest.raises(rs.DataError, match=r"g\.txt, line 2: a triple has three fields"):
        rs.closure(tmp_path / "g.txt")
    pd.DataFrame({"a": [1, None], "b": [1, 2]}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(rs.DataError, match="'a' is empty in row 2"):
        rs.closure(tmp_path / "t.csv")


def test_programs_convert_to_sympy():
    import sympy

    text = "g(X, Y) :- a(X, Z), a(Z, Y). g(X, X) :- n(X), not b(X), X > 2."
    first, second, n, b = map(sympy.Symbol, ["a(X1, Y1)", "a(Y1, X2)", "n(X1)", "b(X1)"])
    x1, x2 = sympy.symbols("X1 X2")
    expected = (first & second) | (sympy.Eq(x2, x1) & n & ~b & (x1 > 2))
    assert rs.load_program(text).to_sympy() == {sympy.Symbol("g(X1, X2)"): expected}
    exec(rs.export(text, "sympy"), script := {})
    assert script["definitions"] == {"g(X1, X2)": expected}
    with pytest.raises(rs.RulesError, match="recursion"):
        rs.load_program("p(X, Y, Z) :- p(Y, Z, X).").to_sympy()
