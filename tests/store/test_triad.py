import json
from pathlib import Path

import pytest

import rulescope as rs

FACTS = "advises(alice, bob). advises(bob, carol). advises(carol, erin). knows(alice, dan)."
TRUTH = "grand(X, Y) :- advises(X, Z), advises(Z, Y)."
RULES = (
    f"0.9 :: {TRUTH}\n0.05 :: grand(X, Y) :- knows(X, Y).\n0.01 :: grand(X, Y) :- advises(X, Y)."
)
MODEL = {"grand(alice, carol)": 0.8, "grand(bob, erin)": 0.1, "grand(alice, dan)": 0.09}


def figures(result):
    return [(r.rules, r.answers, r.fidelity, r.soundness, r.completeness) for r in result.rows]


def test_the_sweep_drowns_is_perfect_and_then_is_empty():
    result = rs.triad(RULES, facts=FACTS, truth=TRUTH, model=MODEL, cutoffs=[0.01, 0.05, 0.9, 0.95])
    assert figures(result) == [
        (3, 6, 2 / 6, 2 / 6, 1), (2, 3, 2 / 3, 2 / 3, 1), (1, 2, 1, 1, 1), (0, 0, 0, None, 0),
    ]  # fmt: skip
    assert [row.diagnosis.split(":")[0] for row in result.rows[1:3]] == [
        "too many rules",
        "the model is right and the rules capture it",
    ]
    assert result.rows[1].unsound == ("grand(alice, dan)",)
    assert result.rows[3].missed == ("grand(alice, carol)", "grand(bob, erin)")
    swept = rs.triad(RULES, facts=FACTS, truth=TRUTH)
    assert ([row.cutoff for row in swept.rows], swept.best.cutoff) == ([0.01, 0.05, 0.9], 0.9)
    assert swept.best.fidelity is None


def test_queries_restrict_all_three_sets_and_are_named():
    for queries in (["alice"], ["grand(alice, Y)"], ["alice\tgrand"]):
        result = rs.triad(
            RULES,
            facts=FACTS,
            truth=TRUTH,
            model=MODEL,
            queries=queries,
            cutoffs=[0.05],
            answer_cutoff=0.05,
        )
        assert figures(result) == [(2, 2, 1, 1 / 2, 1)]
        assert result.rows[0].diagnosis.startswith("faithfully wrong")
        assert "Queries: grand(alice, " in str(result)
        assert "reach 0.05" in str(result)


def test_one_application_is_the_default():
    theory = "above(X, Y) :- advises(X, Y). above(X, Y) :- advises(X, Z), above(Z, Y)."
    once, closed = (rs.triad(theory, facts=FACTS, truth=theory, fixpoint=f) for f in (False, True))
    assert figures(once) == [(2, 3, None, 1, 1 / 2)]
    assert once.rows[0].diagnosis == "a cautious partial theory"
    assert figures(closed) == [(2, 6, None, 1, 1)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.csv", "head,relation,tail,score\nalice,grand,carol,0.8\nalice,grand,dan,0.01\n"),
        ("m.csv", "Relation;x;y;Score\ngrand;alice;carol;0,8\n"),
        ("m.csv", 'answer,score\n"grand(alice, carol)",0.8\n'),
        ("m.tsv", "x\ty\tscore\nalice\tcarol\t0.8\n"),
        ("m.dl", "0.8 :: grand(alice, carol). 0.01 :: grand(alice, dan)."),
    ],
)
def test_the_command_reads_scored_answers(cli, name, content):
    for path, text in {name: content, "r.dl": RULES, "f.dl": FACTS, "t.dl": TRUTH}.items():
        Path(path).write_text(text)
    done = cli(
        "triad",
        "r.dl",
        "--facts",
        "f.dl",
        "--truth",
        "t.dl",
        "--model",
        name,
        "--cutoff",
        0.5,
        "--json",
    )
    (row,) = json.loads(done.out)["rows"]
    assert (
        row.items()
        >= {"cutoff": 0.5, "rules": 1, "answers": 2, "fidelity": 0.5, "soundness": 1}.items()
    )
    assert cli("closure", "r.dl", "f.dl", "--max-facts", 5).code == 3
    assert "did you mean 'grand'" in cli("closure", "r.dl", "--query", "grnd(X, Y)").err


def test_other_columns_beside_triples_and_answers_are_passed_over(tmp_path):
    for name, text in {
        "g.csv": "note,head,relation,tail\nnew,a,r,b\n,b,r,c\n",
        "g.tsv": "head\trelation\ttail\tnote\na\tr\tb\tnew\nb\tr\tc\t\n",
    }.items():
        (tmp_path / name).write_text(text)
        assert rs.load_program(tmp_path / name) == rs.load_program("r(a, b). r(b, c).")
    (tmp_path / "s.csv").write_text('note,answer,score\nnew,"p(a)",0.9\n')
    rules = "p(X) :- q(X)."
    assert rs.triad(rules, facts="q(a).", truth=rules, model=tmp_path / "s.csv").best.fidelity == 1


@pytest.mark.parametrize(
    ("given", "true", "modelled", "diagnosis"),
    [
        (20, 20, None, "the rules are right"),
        (20, 20, 20, "the model is right and the rules capture it"),
        (20, 20, 19, "the rules are right, with a fidelity of 95.0%"),
        (20, 19, None, "the rules are 95.0% sound and 100% complete"),
        (19, 20, 19, "the rules are 100% sound and 95.0% complete, with a fidelity of 100%"),
        (19, 20, 5, "the rules are 100% sound and 95.0% complete, but they are not the model's"),
    ],
)
def test_only_what_makes_no_error_is_called_right(given, true, modelled, diagnosis):
    result = rs.triad(
        f"q(X) :- p(X), X < {given}.",
        facts=" ".join(f"p({n})." for n in range(20)),
        truth=f"q(X) :- p(X), X < {true}.",
        model=modelled and {f"q({n})": 1 for n in range(modelled)},
    )
    assert result.best.diagnosis == diagnosis
