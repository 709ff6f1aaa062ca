"""Our older formats and those of other programs keep their meaning, and our output reads back."""

import csv
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import rulescope as rs
from rulescope.store.premises import Atom
from rulescope.store.program import file_text

SAVED = Path(__file__).parents[1] / "saved"
XSD = "http://www.w3.org/2001/XMLSchema#"


def values(*sources, query, **options):
    return [answer.arguments for answer in rs.closure(*sources, query=query, **options).answers]


def copy_of(name, folder):
    return Path(shutil.copy(SAVED / name, folder))


@pytest.mark.parametrize(
    "name", ["datalog-2-division.dl", "store-2-division.db", "datalog-3.dl", "store-3.db"]
)
def test_saved_division_keeps_its_meaning(name, tmp_path):
    program = rs.load_program(copy_of(name, tmp_path))
    for copy in (program, str(program)):
        assert values(copy, query="half(P, Cut, Kept)") == [(7, 3, 3.5), (7.5, 3.75, 3.75)]
        assert values(copy, query="distinct(S)") == [(14.5,)]


@pytest.mark.parametrize("name", ["store-1.db", "store-2.db", "store-2-division.db"])
@pytest.mark.parametrize("change", [rs.Store.add, rs.Store.remove])
def test_an_older_store_is_migrated_only_when_it_is_written_to(tmp_path, name, change):
    store = rs.Store(copy_of(name, tmp_path))
    before = store.export()
    assert store.path.read_bytes() == (SAVED / name).read_bytes()
    change(store, rs.Program())
    with closing(sqlite3.connect(store.path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (3,)
    assert store.export() == before


def test_a_migrated_store_tells_the_two_divisions_apart(tmp_path):
    store = rs.Store(copy_of("store-2-division.db", tmp_path))
    assert store.add("new(H) :- price(pen, P), H = P / 2.").rules == 1
    assert store.add("q(Y) :- price(_, X), Y = X + 1.", SAVED / "datalog-2-division.dl").rules == 1
    assert values(store.path, query="half(7, Cut, _), new(H)") == [(3, 3.5)]


@pytest.mark.parametrize(
    ("pragma", "message"), [("max_page_count = 1", "is full"), ("query_only = 1", "is read-only")]
)
def test_a_store_that_cannot_be_written_says_why(tmp_path, monkeypatch, pragma, message):
    store, connect = rs.Store(tmp_path / "s.db"), sqlite3.connect
    store.add("p(0).")

    def limited(*arguments, **options):
        (database := connect(*arguments, **options)).execute(f"PRAGMA {pragma}")
        return database

    monkeypatch.setattr(sqlite3, "connect", limited)
    with pytest.raises(rs.FileError, match=message):
        store.add(" ".join(f"p({n})." for n in range(2_000)))
    assert store.list().counts == {"p": 1}


def test_no_output_replaces_an_input(tmp_path):
    (table := tmp_path / "knows.csv").write_text(text := "parent,child\nann,bob\n")
    with pytest.raises(rs.FileError, match="replace an input"):
        rs.closure("a(X) :- knows(X, _). knows(X, Y) :- knows(Y, X).", table, output=tmp_path)
    assert (table.read_text(), (tmp_path / "a.csv").exists()) == (text, False)
    (store := rs.Store(tmp_path / "s.db")).add("p(1).")
    with pytest.raises(rs.FileError, match="replace an input"):
        store.export(store.path)


@pytest.mark.parametrize("arity", [1, 3])
def test_written_facts_hold_no_formula_and_read_back_alike(tmp_path, arity):
    rng, pieces = random.Random(arity), [*"=+-@'\",;| a7.", "1.5", "()", "NA", "2024-01-05 00:00"]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(5))) for _ in range(600)]
    constants = [*texts, -5, 1.5, 1e-7, 1e300, 2**70]
    rows = {(value, *rng.choices(constants, k=arity - 1)) for value in constants}
    head = f"({', '.join('XYZ'[:arity])})"
    facts = rs.Program.of_facts(Atom("p", row) for row in rows)
    rs.closure(facts, f"q{head} :- p{head}. done :- p{head}.", output=tmp_path / "out")
    assert set(values(tmp_path / "out", query=f"q{head}, done", header=False)) == rows
    lines = (tmp_path / "out" / "q.csv").read_text().splitlines()
    for separator in "\t,;":
        for cell in (cell for row in csv.reader(lines, delimiter=separator) for cell in row):
            assert cell.lstrip()[:1] not in tuple("=+-@") or cell.partition("\t")[0] == "-5"


def test_a_written_file_reads_back_as_a_table_too(tmp_path):
    rs.closure('q("=1+1", "7"). q("a,-b", x). q(X, Y) :- q(X, Y).', output=tmp_path)
    found = values(tmp_path / "q.csv", query="q(X, Y)", header=False)
    assert found == [("=1+1", "7"), ("a,-b", "x")]


def test_edited_rules_lose_their_fidelity():
    text = file_text(rs.load_program('%@ {"method": "m", "fidelity": 0.9}\nq(X) :- p(X), X > 5.'))
    origins = [
        rs.load_program(t).clauses[0].origin for t in (f"{text}p(1).", text.replace("> 5", "> 6"))
    ]
    assert [(each.method, each.fidelity) for each in origins] == [("m", 0.9), ("m", None)]


def test_mined_rules_that_could_never_apply_to_an_rdf_file_are_refused(tmp_path):
    (graph := tmp_path / "g.nt").write_text("<u:ann> <u:parent> <u:bob> .")
    (mined := tmp_path / "m.tsv").write_text("?b  p0:parent  ?a   => ?a  p0:child  ?b\t1\t1\t1\n")
    with pytest.raises(rs.RulesError, match="line 1: the rules name no relation"):
        rs.closure(mined, graph)


def test_learned_rules_find_the_literals_that_they_name(tmp_path):
    (path := tmp_path / "g.ttl").write_text('<u:a> <u:v> 1.5; <u:zip> "42" .')
    assert values(path, '0.9 :: q(X) :- "u:v"(X, "1.5"), "u:zip"(X, 42).', query="q(X)") == [
        ("u:a",)
    ]


def test_blank_nodes_belong_to_their_file(tmp_path):
    store = rs.Store(tmp_path / "s.db")
    for name, city in ("ann", "Oslo"), ("bob", "Rome"):
        path = tmp_path / f"{name}.ttl"
        path.write_text(f'<u:{name}> <u:home> [ <u:city> "{city}" ], _:x . _:x <u:city> "Bonn" .')
        assert (store.add(path).facts, store.add(path).facts) == (4, 0)
    found = values(store.path, query='"u:home"("u:ann", H), "u:city"(H, C)')
    assert sorted(city for _, city in found) == ["Bonn", "Oslo"]
    assert store.remove(path).facts == 4


def test_numeric_literals_are_numbers_and_strings_are_not(tmp_path):
    literals = f'07, +7.0, 1.50, -2e1, "3"^^<{XSD}unsignedByte>, "42", "1"^^<{XSD}boolean>'
    (path := tmp_path / "g.ttl").write_text(f"<u:a> <u:v> {literals} .")
    found = values(path, query='"u:v"("u:a", V)')
    assert [value for _, value in found] == [-20, 1.5, 3, 7, "42", "true"]


@pytest.mark.parametrize(
    ("names", "weight"),
    [
        ("Standard Confidence\tPca Confidence", 0.7),
        ("Pca Confidence\tSupport", 0.6),
        ("Standard Confidence\tSupport", 0.6),
    ],
)
@pytest.mark.parametrize(
    "rule",
    [
        "?a  in  New York  ?b  knows  ?a  ?a!=?b  => ?a  knows  ?b",
        "knows(?a,?b) <= in(?a,New York), knows(?b,?a), differentFrom(?a,?b)",
        "in(?a,New York) knows(?b,?a) differentFrom(?a,?b) => knows(?a,?b)",
    ],
)
def test_each_form_that_amie_writes(tmp_path, names, weight, rule):
    text = f"Loading files...\nRule\tHead Coverage\t{names}\n{rule}\t0.5\t0.6\t0.7\n1 rules mined."
    (path := tmp_path / "mined.tsv").write_text(text)
    (clause,) = rs.load_program(path).clauses
    assert str(clause) == f'{weight} :: knows(A, B) :- in(A, "New York"), knows(B, A), A != B.'


@pytest.mark.parametrize(
    ("suffix", "end", "child"), [("nt", ".", "u:child"), ("tsv", "", "<u:child>")]
)
def test_amies_rules_apply_to_the_graph_that_they_came_from(tmp_path, suffix, end, child):
    age = f'"5"^^<{XSD}integer>'
    graph, mined = tmp_path / f"g.{suffix}", tmp_path / "mined.tsv"
    graph.write_text(f"<u:ann>\t<u:parent>\t<u:bob>{end}\n<u:bob>\t<u:age>\t{age}{end}\n")
    rule = f"?b  <u:parent>  ?a  ?a  <u:age>  {age}   => ?a  <u:child>  ?b"
    mined.write_text(f"{rule}\t0.5\t0.6\t0.7\t9\t9\t9\t?a\n")
    store = rs.Store(tmp_path / "s.db")
    for source in (mined, graph):
        store.add(source)
    assert rs.closure(mined, graph).counts[child] == rs.closure(store.path).counts[child] == 1


@pytest.mark.parametrize(
    "first",
    [
        "q(X) :- p(X), X > 5, X < 3.",
        "q(X) :- p(X), not p(X).",
        "h(a) :- p(_). q(X) :- p(X), h(b).",
        "h(X) :- p(X), X != X. q(X) :- p(X), h(X).",
    ],
)
def test_an_implication_whose_first_side_gives_nothing_is_an_error(first):
    with pytest.raises(rs.RulescopeError, match="covers no input"):
        rs.verify(first, "q(X) :- p(X).", implies=True)


@pytest.mark.parametrize(
    ("test", "status"),
    [
        ("X - 50 > 100", "proved"),
        ("X * 7 = 4900", "proved"),
        ("#count { Y : e(X, Y) } > 5", "proved"),
        ("X + 1 < X", "unknown"),
    ],
)
def test_an_implication_is_proved_only_with_facts_that_it_covers(test, status):
    assert rs.verify(f"q(X) :- p(X), {test}.", "q(X) :- p(X).", implies=True).status == status
