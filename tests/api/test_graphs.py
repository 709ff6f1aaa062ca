import json
import runpy
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulescope as rs
from graphs import as_facts, random_triples

METHODS = ["weighted", "neural-lp", "drum"]
every_method = pytest.mark.parametrize("method", METHODS)
CHAIN = "t(X, Y) :- a(X, Z), b(Z, Y)."
PLANTED = {
    "inverse": "t(X, Y) :- a(Z, X), b(Z, Y).",
    "three steps": "t(X, Y) :- a(X, Z1), c(Z2, Z1), b(Z2, Y).",
    "two for one head": f"{CHAIN} t(X, Y) :- c(X, Z), a(Y, Z).",
}
BASE = random_triples(0, 150, "abcd", 180)


def implied(truth):
    answers = rs.closure(as_facts(BASE), truth, query="t(X, Y)").answers
    return [(atom.arguments[0], "t", atom.arguments[1]) for atom in answers]


def save(triples, name="graph.tsv", separator="\t"):
    Path(name).write_text("".join(separator.join(triple) + "\n" for triple in triples), "utf-8")
    return name


@pytest.fixture(scope="module")
def exhibit():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / "grand_advisor.py"))


@pytest.mark.parametrize("seed", range(3))
def test_the_exhibit(exhibit, seed):
    triples, facts, truth = exhibit["TRIPLES"], exhibit["FACTS"], exhibit["TRUTH"]
    model = rs.learn_graph(triples, method="neural-lp", relations="grandAdvisor", seed=seed).model
    found = model.rules()
    top = found.program.clauses[0]
    assert (found.bodies, found.rules, found.mass_left_out) == (111, 109, 0)
    assert sum(c.confidence for c in found.program.clauses) + found.idle_mass == pytest.approx(1)
    assert top.confidence > 0.99
    assert str(top).endswith(f":: {truth}")

    options = {"facts": facts, "truth": truth, "model": model, "queries": ["alice", "bob"]}
    drowned, perfect, empty = rs.triad(found.program, cutoffs=[0, 0.5, 1], **options).rows
    assert (drowned.soundness < 0.3, drowned.completeness) == (True, 1)
    assert (perfect.rules, perfect.fidelity, perfect.soundness, perfect.completeness) == (1,) * 4
    assert (empty.answers, empty.soundness) == (0, None)

    base = as_facts(triple for triple in triples if triple[1] != "grandAdvisor")
    answers = rs.closure(
        str(top), base, "advises(erin, frank).", query="grandAdvisor(X, Y)"
    ).answers
    assert [a.arguments for a in answers] == [
        ("alice", "carol"),
        ("bob", "erin"),
        ("carol", "frank"),
    ]


@pytest.mark.parametrize(
    ("method", "case"),
    # One chain of Neural-LP cannot hold two unrelated rules, which is what DRUM is for.
    [(m, c) for m in METHODS for c in PLANTED if (m, c) != ("neural-lp", "two for one head")],
)
def test_planted_rules_are_recovered(method, case):
    truth = PLANTED[case]
    length = 3 if case == "three steps" and method != "weighted" else None
    learned = rs.learn_graph(BASE, implied(truth), method=method, relations="t", length=length)
    assert learned.length == (3 if case == "three steps" else 2)
    found = learned.model.rules(faithful=True)
    assert (found.rules, found.fidelity) == (truth.count(":-"), 1)
    (row,) = rs.triad(
        found.program, facts=as_facts(BASE), truth=truth, model=learned.model, cutoffs=[0]
    ).rows
    assert (row.soundness, row.completeness > 0.98, row.fidelity) == (1, True, 1)
    best = rs.triad(learned.model.rules().program, facts=as_facts(BASE), truth=truth).best
    assert (best.soundness, best.completeness > 0.98) == (1, True)


@every_method
def test_a_rule_is_recovered_under_noise(method):
    true = implied(CHAIN)
    noise = random_triples(1, 150, "t", len(true) // 10)
    kept = [triple for at, triple in enumerate(true) if at % 10]
    model = rs.learn_graph(BASE, kept, noise, method=method, relations="t").model
    (rule,) = model.rules(faithful=True).program.clauses
    assert [str(atom) for atom in rule.atoms] == ["a(X, Z)", "b(Z, Y)"]
    assert model.rank(true[::10]).mrr > 0.9


@every_method
def test_a_saved_model_is_the_same_model_on_any_number_of_jobs(method, tmp_path):
    triples, path = random_triples(3, 12, "ab", 25), tmp_path / "model"
    first = rs.learn_graph(triples, method=method, jobs=1, output=path).model
    for other in (rs.GraphModel.load(path), rs.learn_graph(triples[::-1], method=method).model):
        assert str(other.rules()) == str(first.rules())
        assert other.predict("a(X, e1)") == first.predict("a(X, e1)")


@every_method
def test_predictions_come_with_real_paths(method):
    true = implied(CHAIN)
    (head, _, tail), facts = true[0], {f"{r}({h}, {t})" for h, r, t in BASE + true[1:]}
    model = rs.learn_graph(BASE, true[1:], method=method, relations="t").model
    for query in (f"t({head}, X)", f"t(Who, {tail})", f"t({head}, {tail})"):
        best = model.predict(query, new=True).answers[0]
        assert (best.atom, best.known, best.probability > 0.5) == (
            f"t({head}, {tail})",
            False,
            True,
        )
        assert sum(reason.score for reason in best.reasons) == pytest.approx(best.score, rel=0.05)
        assert {fact for r in best.reasons for path in r.paths for fact in path} <= facts
    (unreached,) = model.predict(f"t({head}, {head})").answers
    assert (unreached.score, unreached.probability, unreached.reasons) == (0, 0, ())


def test_the_empty_body_runs_in_the_store():
    triples = [(f"e{n}", r, f"e{n + (r == 'next')}") for n in range(8) for r in ("same", "next")]
    program = rs.learn_graph(triples, relations="same", length=1).model.rules().program
    assert str(program.clauses[0]).endswith("same(X, X) :- entity(X).")
    assert rs.closure(program, "next(p, q).").counts["same"] == 2


def test_the_mass_left_out_is_reported():
    model = rs.learn_graph(random_triples(3, 12, "ab", 25), method="drum", relations="a").model
    every, few = model.rules(), model.rules(max_rules=2)
    rest = sum(clause.confidence or 0 for clause in every.program.clauses[2:])
    assert few.mass_left_out == pytest.approx(rest, rel=1e-5)
    assert rest > 1e-6


@every_method
def test_ctrl_c_keeps_a_model(method):
    def interrupt(_, state):
        if state.startswith(("round 2", "rules of length 2")):
            raise KeyboardInterrupt

    learned = rs.learn_graph(BASE, implied(CHAIN), method=method, progress=interrupt)
    assert learned.stop_reason == "interrupted"
    assert learned.model.rank([("e1", "a", "nobody")]).facts == 1


@pytest.mark.parametrize("by_rules", [False, True])
def test_facts_that_the_graph_holds_are_left_out_of_a_ranking(by_rules):
    held = [(f"c{n}", "child", f"p{n}") for n in range(5)]
    facts = [*held, *((tail, "parent", head) for head, _, tail in held)]
    if by_rules:
        rank = partial(rs.graph_rank, "child(X, Y) :- parent(Y, X).", facts=facts)
    else:
        rank = rs.learn_graph(facts, length=1).model.rank
    unseen = [("c0", "child", "p1")]  # no rule gives it, so it ties with 8 others from each end
    ranking = rank(unseen + held)
    assert (ranking.mrr, ranking.facts, ranking.in_graph) == (1 / 5, 1, 5)
    assert str(ranking).endswith("Left out: 5 facts that the graph holds.")
    with pytest.raises(rs.DataError, match="holds every test fact"):
        rank(held)


def test_unknown_names_are_misses():
    true = implied(CHAIN)
    model = rs.learn_graph(BASE, true[1:], relations="t").model
    with pytest.warns(rs.RulescopeWarning, match="1 fact of relations that were not learned"):
        ranking = model.rank([true[0], ("nobody", "t", "e1"), BASE[0]])
    assert (ranking.mrr, ranking.hits10, ranking.facts, ranking.misses) == (0.5, 0.5, 2, 1)


NAMES = ["http://x.org/a#b", "007", "7", "Ann Lee", "X", 'say "hi"', "O'Neil (jr)", "not", "Zoë"]
ODD = [(a, "Is Before", b) for a, b in pairwise(NAMES)]
ODD += [(b, "http://x.org/after", a) for a, _, b in ODD]


def test_any_names_survive_the_trip_through_datalog(cli):
    assert cli("graph", "learn", save(ODD[:-1]), "-o", "m.npz").code == 0
    assert cli("graph", "rules", "m.npz", "--faithful", "-o", "r.dl").code == 0
    closed = rs.closure("r.dl", "graph.tsv", query='"http://x.org/after"(X, Y)').answers
    assert {tuple(map(str, atom.arguments)) for atom in closed} == {(h, t) for h, _, t in ODD[8:]}
    for head, relation, tail in ODD[:7]:
        for query in (f"{relation}({head}, _)", f'"{relation}"({json.dumps(head)}, Y).'):
            done = cli("graph", "predict", "m.npz", query, "--json")
            assert json.loads(done.out)["answers"][0]["tail"] == tail, query


def test_every_form_of_a_file_gives_one_model(cli):
    triples = random_triples(3, 12, "ab", 25)
    frame = pd.DataFrame(triples, columns=["Subject", "Predicate", "Object"]).iloc[:, ::-1]
    frame.to_excel("g.xlsx", index=False)
    frame.to_parquet("g.parquet")
    frame.to_csv("g.csv", index=False, encoding="utf-16")
    forms = [save(triples * 2), save(triples, "g.txt", ", "), "g.xlsx", "g.parquet", "g.csv", frame]
    expected = str(rs.learn_graph(triples).model.rules())
    for form in forms:
        assert str(rs.learn_graph(form).model.rules()) == expected


def test_the_commands_from_triples_to_the_triad(cli):
    true = implied(CHAIN)
    files = save(BASE), save(true[20:], "train.tsv"), "--valid", save(true[:10], "valid.tsv")
    learned = cli("graph", "learn", *files, "--relation", "t", "-o", "m.npz", "--json")
    assert json.loads(learned.out)["length"] == 2
    test = save(true[10:20], "test.tsv")
    ranked = cli("graph", "rank", "m.npz", test, "--known", "valid.tsv", "--json")
    assert json.loads(ranked.out).items() >= {"mrr": 1, "hits1": 1, "hits10": 1}.items()
    read = cli("graph", "rules", "m.npz", "--cutoff", 1, "-o", "r.dl", "--json")
    assert json.loads(read.out).items() >= {"rules": 1, "fidelity": 1}.items()
    assert rs.load_program("r.dl").clauses[0].origin.model == "m.npz"
    options = "--facts", "graph.tsv", "--truth", CHAIN, "--model", "m.npz", "--json"
    (row,) = json.loads(cli("triad", "r.dl", *options).out)["rows"]
    assert (row["fidelity"], row["soundness"]) == (1, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "learn bad.tsv -o x.npz",
            "bad.tsv, line 2: a triple has three fields, and this line has 2",
        ),
        ("learn graph.tsv --relation likez -o x.npz", "did you mean 'likes'?"),
        ("learn graph.tsv --length 0 -o x.npz", "--length lies between 1 and 8"),
        ("learn graph.tsv --rank 2 -o x.npz", "--rank is an option of --method drum"),
        ("learn graph.tsv -o graph.tsv", "would replace an input"),
        ("predict m.npz likes(Anne,X)", "no entity 'Anne'; did you mean 'Ann'?"),
        ("predict m.npz likes(Ann,zed)", "no entity 'zed'"),
        ("predict m.npz likes", "a query looks like"),
        ("predict m.npz knows(Ann,X)", "not trained for the relation 'knows'"),
        ("rules graph.tsv", "give --facts"),
        ("predict graph.tsv likes(Ann,X)", "graph.tsv: this is not a rulescope graph model"),
        ("rules cut.npz", "or it is damaged"),
        ("rules wild.npz", "or it is damaged"),
        ("rules newer.npz", "format version 4; upgrade"),
    ],
)
def test_bad_input_is_named(arguments, message, cli):
    save([("Ann", "likes", "Bob"), ("Bob", "knows", "Ann")])
    Path("bad.tsv").write_text("a\tr\tb\na\tr\n")
    rs.learn_graph("graph.tsv", relations="likes", output="m.npz")
    Path("cut.npz").write_bytes(Path("m.npz").read_bytes()[:300])
    with np.load("m.npz") as arrays:
        header = arrays["header"].tobytes().replace(b'"version": 3', b'"version": 4')
        np.savez("newer.npz", **{**arrays, "header": np.frombuffer(header, np.uint8)})
        np.savez("wild.npz", **{**arrays, "facts": arrays["facts"] + 5})
    done = cli("graph", *arguments.split())
    assert (done.code, done.out, Path("x.npz").exists()) == (2, "", False)
    assert message in done.err
