"""Checks rules for users' own models, the figures of each rule, and files of rules and of RDF."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulescope as rs
from graphs import as_facts, random_triples
from rulescope.api.graph_model import predictor_of
from rulescope.files import triples as triple_files
from rulescope.graphs.imitating.embeddings import score_tails
from rulescope.graphs.predictors import learning

BASE = random_triples(0, 60, "abc", 110)
BASE += [(f"e{n}", "kind", "big" if n % 2 else "small") for n in range(60)]
NAMES = sorted({name for head, _, tail in BASE for name in (head, tail)})
CHAIN = "t(X, Y) :- a(X, Z), b(Z, Y), X != Y."
NARROW = "t(X, Y) :- a(X, Z), b(Z, Y), kind(X, big), X != Y."


def pairs(rules, facts=BASE, relation="t"):
    return {
        a.arguments for a in rs.closure(as_facts(facts), rules, query=f"{relation}(X, Y)").answers
    }


def graph_with(true):
    return BASE + [(head, "t", tail) for head, tail in sorted(true)[::2]]


def save(triples, name="graph.tsv"):
    Path(name).write_text("".join("\t".join(map(str, triple)) + "\n" for triple in triples))
    return name


@pytest.mark.parametrize("truth", [CHAIN, NARROW, "t(X, e7) :- kind(X, small), X != e7."])
@pytest.mark.parametrize("kind", ["function", "frame", "file"])
def test_the_rule_that_a_model_follows_is_found(truth, kind, cli):
    true = pairs(truth)
    table = pd.DataFrame(
        [(h, "t", t, 5.0 * ((h, t) in true) - 9) for h, t in product(NAMES, NAMES)]
    )
    table = table.set_axis(["head", "relation", "tail", "score"], axis=1)
    table.to_csv("scores.csv", index=False)

    def function(heads, _, tails):
        return [pair in true for pair in zip(heads, tails, strict=True)]

    model = {"function": function, "frame": table, "file": "scores.csv"}[kind]
    found = rs.graph_rules(model, facts=graph_with(true), relations="t")
    assert (found.rules, found.fidelity, pairs(found.program)) == (1, 1, true)
    assert found.qualities[0].precision == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("scoring", ["transe-l1", "transe-l2", "distmult", "complex", "rotate"])
def test_embeddings_score_as_their_papers_say(scoring):
    vectors = np.random.default_rng(0).normal(size=(2, 7, 3))
    vectors = vectors[0] + 1j * vectors[1] if scoring in ("complex", "rotate") else vectors[0]
    formula = {
        "transe-l1": lambda h, r, t: -sum(abs(h + r - t)),
        "transe-l2": lambda h, r, t: -(sum((h + r - t) ** 2) ** 0.5),
        "distmult": lambda h, r, t: sum(h * r * t),
        "complex": lambda h, r, t: sum(h * r * t.conjugate()).real,
        "rotate": lambda h, r, t: -sum(abs(h * r - t)),
    }[scoring]
    expected = [[formula(head, vectors[6], tail) for tail in vectors[2:6]] for head in vectors[:2]]
    assert score_tails(scoring, vectors[:2], vectors[6], vectors[2:6]) == pytest.approx(
        np.array(expected)
    )


def test_embeddings_from_the_command_line(cli):
    names = [f"n{n}" for n in range(40)]
    facts = [(names[n], "next", names[n + 1]) for n in range(39)]
    facts += [(names[n], "skip", names[n + 2]) for n in range(0, 38, 3)]
    arrays = {"entity_names": names, "entities": np.arange(40.0)[:, None]}
    np.savez("kge.npz", **arrays, relation_names=["skip", "next"], relations=[[2.0], [1.0]])
    command = "graph", "rules", "kge.npz", "--facts", save(facts), "--relation", "skip"
    done = cli(*command, "--scoring", "transe-l1", "--score-cutoff", -0.5, "--json")
    (rule,) = json.loads(done.out)["program"]
    assert rule.endswith("skip(X, Y) :- next(X, Z), next(Z, Y).")
    for options, message in [
        ([], "say with --scoring"),
        (["--scoring", "complex"], "must hold complex numbers"),
    ]:
        done = cli(*command, *options)
        assert (done.code, message in done.err) == (2, True)


def test_a_distance_is_not_taken_for_a_score():
    def distance(*triples):
        return [triple not in BASE for triple in zip(*triples, strict=True)]

    with pytest.raises(rs.ModelError, match="no higher than other pairs"):
        rs.graph_rules(distance, facts=BASE, relations="a")


def test_a_pykeen_model():
    models = pytest.importorskip("pykeen.models")
    factory = pytest.importorskip("pykeen.triples").TriplesFactory.from_labeled_triples(
        np.array(BASE)
    )
    model = models.DistMult(triples_factory=factory, embedding_dim=4, random_seed=0)
    arrays = {
        "entity_names": list(factory.entity_to_id),
        "entities": model.entity_representations[0]().detach().numpy(),
        "relation_names": list(factory.relation_to_id),
        "relations": model.relation_representations[0]().detach().numpy(),
    }
    options = {"facts": BASE, "score_cutoff": 0.05, "relations": "a"}
    expected = rs.graph_rules(arrays, scoring="distmult", **options)
    assert str(rs.graph_rules((model, factory), **options)) == str(expected)


def test_the_figures_of_each_rule_equal_a_plain_count():
    facts = random_triples(1, 12, "at", 25)
    found = rs.learn_graph(facts, relations="t", length=3).model.rules(max_rules=12)
    stored = {(head, tail) for head, relation, tail in facts if relation == "t"}
    assert any(atom.predicate == "t" for clause in found.program.clauses for atom in clause.atoms)
    for clause, quality in zip(found.program.clauses, found.qualities, strict=True):
        rule = "out" + str(clause).partition(":: t")[2]
        given = pairs(rule, facts, "out") - stored
        true = {
            (h, t) for h, t in stored if (h, t) in pairs(rule, set(facts) - {(h, "t", t)}, "out")
        }
        end = "XY".index(quality.known_end)
        known = [pair for pair in given | true if pair[end] in {each[end] for each in stored}]
        assert (quality.support, quality.answers, quality.pca_answers) == (
            len(true),
            len(given | true),
            len(known),
        )


@pytest.mark.parametrize("method", ["weighted", "drum"])
def test_a_stored_fact_is_not_its_own_evidence(method):
    facts = [(f"p{n}", r, f"{r}{n % 12}") for n in range(60) for r in ("works", "lives")]
    model = rs.learn_graph(facts, [("p0", "lives", "moon")], method=method, length=3).model
    (stray,) = model.predict("lives(p0, moon)").answers
    assert (stray.known, stray.score, stray.reasons) == (True, 0, ())
    assert model.predict("lives(p0, X)").answers[0].tail == "lives0"


def with_constants(model):
    plain = predictor_of(model)
    fits = {
        relation: (own.rules, np.ones(1), own.repeats) for relation, own in plain.learned.items()
    }
    return rs.GraphModel(
        learning._calibrated(plain.graph, "weighted", fits, learning.Effort(), ["constants"])
    )


def test_rules_with_constants_are_learned_where_they_help(tmp_path):
    facts = [(f"p{n}", "speaks", f"tongue{n % 3}") for n in range(300)]
    born = [(f"p{n}", "born", f"town{n % 3 if n % 10 else 3 + n}") for n in range(300)]
    learned = rs.learn_graph(
        facts, born[60:], valid=born[:30], relations="born", output=tmp_path / "m"
    )
    assert rs.graph_rules(learned).program == learned.model.rules().program
    with_constants(learned.model).save(tmp_path / "m")
    model = rs.GraphModel.load(tmp_path / "m")
    (best,) = model.predict("born(p31, X)", top=1).answers
    reasons = {reason.rule: reason.paths for reason in best.reasons}
    assert reasons["born(X, town1) :- speaks(X, tongue1)."] == (("speaks(p31, tongue1)",),)
    assert model.predict("born(X, town1)", top=200, new=True).answers[0].score == pytest.approx(
        best.score
    )
    by_file = rs.graph_rank(model.rules().program, born[30:60], facts=facts + born[60:])
    assert by_file.mrr == pytest.approx(model.rank(born[30:60]).mrr)


def test_rules_rank_by_their_best_weight_and_then_the_next():
    facts = [
        ("x", "a", "one"),
        ("x", "a", "two"),
        ("x", "b", "two"),
        ("x", "b", "three"),
        ("x", "c", "three"),
    ]
    rules = "0.9 :: t(X, Y) :- a(X, Y). 0.6 :: t(X, Y) :- b(X, Y). 0.5 :: t(X, Y) :- c(X, Y)."

    def rank(tail, combine):
        return 1 / (
            2 * rs.graph_rank(rules, [("x", "t", tail)], facts=facts, combine=combine).mrr - 1
        )

    assert [rank(tail, "max") for tail in ("two", "one", "three")] == pytest.approx([1, 2, 3])
    assert [rank(tail, "sum") for tail in ("two", "three", "one")] == pytest.approx([1, 2, 3])


@pytest.mark.parametrize("form", ["datalog", "anyburl", "amie"])
def test_a_file_of_rules_loads_back_and_ranks(form, cli):
    true = sorted(pairs(CHAIN))
    cli("graph", "learn", save(graph_with(true)), "--relation", "t", "--length", 2, "-o", "m.npz")
    assert cli("graph", "rules", "m.npz", "--max-rules", 1, "--to", form, "-o", "r.txt").code == 0
    path = Path("r.txt").rename("r.dl") if form == "datalog" else "r.txt"
    assert [str(atom).split("(")[0] for atom in rs.load_program(path).clauses[0].atoms] == [
        "a",
        "b",
    ]
    test = save([(head, "t", tail) for head, tail in true[1::2]], "test.tsv")
    done = cli("graph", "rank", path, test, "--facts", "graph.tsv", "--json")
    assert json.loads(done.out)["mrr"] > 0.9


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        (
            "9\t3\t0.25\tr(X,Y) <= s(X,A), s(Y,A)",
            "r(X, Y) :- s(X, A), s(Y, A), X != Y, X != A, Y != A.",
        ),
        ("9\t3\t0.25\tr(X,a,_b) <= s(07,X)", 'r(X, "a,_b") :- s("07", X), X != "a,_b", X != "07".'),
        ("9\t3\t0.25\tr(X,me_myself_i) <= s(X,A)", "r(X, X) :- s(X, A), X != A."),
        (
            "?b  <s>  ?f  ?f  s  c   => ?b  r  c\t0.1\t0,2\t0,25\t3",
            'r(B, c) :- "<s>"(B, F), s(F, c).',
        ),
    ],
)
def test_the_rules_of_other_miners(line, rule, tmp_path):
    (tmp_path / "rules.txt").write_text(f"{line}\r\n")
    assert str(rs.load_program(tmp_path / "rules.txt").clauses[0]) == f"0.25 :: {rule}"
    (tmp_path / "rules.txt").write_text(f"{line}\n{line.replace('r', '').replace('(', '')}\n")
    with pytest.raises(rs.RulesError, match="line 2: this is not a rule"):
        rs.load_program(tmp_path / "rules.txt")


def test_turtle_and_n_triples(tmp_path):
    (tmp_path / "g.ttl").write_text('@prefix : <x:> .\n:a :r :b, [ :r 5 ], "hi"@en .\n')
    (tmp_path / "g.nt").write_text("<x:a> <x:r> <x:b> .\n<x:a> <x:r> oops .\n")
    facts = {atom.arguments for atom in rs.load_program(tmp_path / "g.ttl").stated()}
    (blank,) = (head for head, _ in facts if head.startswith("_:"))
    assert facts == {("x:a", "x:b"), ("x:a", blank), (blank, 5), ("x:a", "hi@en")}
    with pytest.raises(rs.DataError, match=r"g\.nt, line 2"):
        rs.learn_graph(tmp_path / "g.nt")


@pytest.mark.parametrize(
    "odd",
    [
        "a{0}r{0}b",
        " a{0}r{0}b",
        "a{0}{0}b",
        "a{0}r",
        "",
        "-{0}-{0}-",
        "a\xa0b{0}r{0}2024-01-05 00:00",
    ],
)
@pytest.mark.parametrize("first", ["", "head{0}relation{0}tail\n", "tail{0}relation{0}head\n"])
@pytest.mark.parametrize("separator", "\t,")
def test_splitting_plain_triples_equals_the_careful_reader(odd, first, separator, monkeypatch):
    monkeypatch.setattr(triple_files, "_HEAD_CHARACTERS", 200)
    lines = "".join(f"n{n}{{0}}r{{0}}n{n + 1}\n" for n in range(90))
    text = f"{first}{lines}{odd}\n{lines}".format(separator)
    fast = triple_files._plain_triples(text, None)
    assert fast is None or fast == triple_files.find_triples(
        list(triple_files.records(text)), triple_files.Reading(), ""
    )
    assert (fast is not None) == (odd.startswith(("a{0}r{0}", "a\xa0")) and first[:4] != "tail")


def test_the_triad_without_a_truth_and_with_a_graph_as_truth():
    rules = "0.9 :: t(X, Y) :- a(X, Y). 0.2 :: t(X, Y) :- b(X, Y). 0.5 :: u(X, Y) :- a(Y, X)."
    facts = "a(p, q). b(q, r)."
    alone = rs.triad(rules, facts=facts, model={"t(p, q)": 1, "u(q, p)": 1})
    assert (alone.best.cutoff, alone.best.fidelity, alone.best.soundness) == (0.5, 1, None)
    low, high = rs.triad(rules, facts=facts, truth="a(p, q). t(p, q). t(r, p).").rows
    assert (low.rules, low.soundness, high.rules, high.soundness, high.completeness) == (
        2,
        0.5,
        1,
        1,
        0.5,
    )


def test_rules_with_constants_do_not_crowd_out_a_chain(monkeypatch):
    monkeypatch.setattr("rulescope.graphs.reading.faithful._CANDIDATES", 20)
    first, second = np.random.default_rng(0).integers(600, size=(2, 600))
    relations = {"p": first, "q": second, "r": second[first]}
    facts = [
        (f"e{x}", name, f"e{y}") for name, ends in relations.items() for x, y in enumerate(ends)
    ]
    model = with_constants(rs.learn_graph(facts, length=4).model)
    heaviest = rs.graph_rules(model, relations="r", max_rules=6).program.clauses
    assert [str(rule.head) == "r(X, Y)" for rule in heaviest] == [True] * 3 + [False] * 3
    assert rs.graph_rules(model, relations="r", faithful=True).fidelity > 0.9
