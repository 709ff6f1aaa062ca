"""A KBANN starts equal to its theory, and refinement corrects that theory."""

import itertools
import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulescope as rs
from rulescope.extraction.theories.circuit import Circuit, units_of
from rulescope.extraction.theories.m_of_n import Vote
from rulescope.logic.conditions import Flag
from rulescope.logic.evaluate import Evaluator
from rulescope.logic.features import Boolean
from rulescope.logic.theory import parse_theory
from rulescope.neural.kbann import Kbann

NAMES = list("abcdefgh")
EVERY_ROW = pd.DataFrame(itertools.product([0.0, 1.0], repeat=len(NAMES)), columns=NAMES)


def generated_theory(seed):
    """Return a theory's text, and its conclusion on every row. Each head uses the one before it."""
    rng, values, lines = random.Random(seed), {n: EVERY_ROW[n] == 1 for n in NAMES}, []
    for head in (f"h{at}" for at in range(rng.randint(1, 6))):
        holds = False
        for clause in range(rng.randint(1, 4)):
            names = set(rng.sample(sorted(values), rng.randint(1, 4)))
            if clause == 0:
                names.add([*values][-1])
            signs = {name: rng.random() < 0.35 for name in sorted(names)}
            literals = (f"not {name}" if sign else name for name, sign in signs.items())
            lines.append(f"{head} :- {', '.join(literals)}.")
            holds |= np.all([values[name] != sign for name, sign in signs.items()], axis=0)
        values[head] = holds
    return "\n".join(rng.sample(lines, len(lines))), holds


def inserted(text):
    circuit = Circuit.of(
        units_of(parse_theory(text).clauses(map(Boolean, NAMES)), NAMES), list(map(Flag, NAMES))
    )
    network = Kbann.of(len(circuit.tests), circuit.gates(), np.random.default_rng(0))
    return network, circuit.inputs(EVERY_ROW)


@pytest.mark.parametrize("seed", range(40))
def test_the_untrained_network_equals_its_theory(seed):
    text, expected = generated_theory(seed)
    network, rows = inserted(text)
    assert ((network.probabilities(rows) > 0.5) == expected).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_equals_finite_differences(seed):
    network, rows = inserted(generated_theory(seed)[0])
    network.weights[:] *= 0.2
    labels = np.random.default_rng(seed).random(len(rows)) < 0.5
    gradient = network.gradient(rows, labels)

    def loss(at, step):
        network.weights[at] += step
        probabilities = network.probabilities(rows)
        network.weights[at] -= step
        return -np.log(np.where(labels, probabilities, 1 - probabilities)).mean()

    for at in zip(*network.links.nonzero(), strict=True):
        assert gradient[at] == pytest.approx((loss(at, 1e-5) - loss(at, -1e-5)) / 2e-5, abs=1e-7)


@pytest.mark.parametrize("seed", range(60))
def test_a_vote_reads_as_a_condition_that_equals_it(seed):
    rng = random.Random(seed)
    heavy, sources = rng.randint(1, 4), rng.sample(range(8), rng.randint(0, 8))
    weights = {rng.choice([s, ~s]): rng.choice([1, heavy]) for s in sources}
    vote = Vote(weights, rng.randint(0, sum(weights.values()) + 1))
    total = sum(w * (EVERY_ROW[NAMES[max(s, ~s)]] == (s >= 0)) for s, w in weights.items())
    holds = Evaluator(EVERY_ROW).holds(vote.condition(list(map(Flag, NAMES))))
    assert (holds == (total >= vote.need)).all()


def test_a_wrong_theory_is_mended_and_keeps_its_concepts(cli):
    rows = EVERY_ROW == 1
    truth = rows.a & rows.b & rows.g | rows.c & ~rows.d
    rows.assign(fit=np.where(truth, "yes", "no")).to_csv("rows.csv", index=False)
    Path("t.theory").write_text("ok :- left.\nok :- right.\nleft :- a, b.\nright :- c, not d, e.")
    done = cli("refine", "t.theory", "rows.csv", "--target", "fit", "-o", "t.rules", "--json")
    found = json.loads(done.out)
    assert found["theory_errors"] == (truth != (rows.a & rows.b | rows.c & ~rows.d & rows.e)).sum()
    assert found["network_errors"] == found["rule_errors"] == 0
    assert rs.verify("t.rules", "a & b & g | c & ~d")
    assert {"left", "right"} <= rs.load_rules("t.rules").used_concepts.keys()
    news = [name for c in found["changes"] for name in (*c["added"], *c["removed"])]
    assert {"e", "g"} <= set(news)


def test_no_fold_learns_from_its_own_rows():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.random((60, 60)) < 0.5).add_prefix("x")
    result = rs.refine(
        "y :- x0, x1.", noise.assign(label=rng.random(60) < 0.5), target="label", folds=2
    )
    assert min(result.network_errors, result.rule_errors) >= 18


def test_the_promoter_theory_improves(shared):
    folder = shared / "promoters"
    files = folder / "promoters.theory", folder / "promoters.csv"
    result = rs.refine(*files, target="class", folds=2)
    assert result.theory_errors == 53
    assert max(result.network_errors, result.rule_errors) < 16
    assert "minus_35" in str(result)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("y :- p.\np :- q, a.\nq :- p.", r"line [23]: the theory has a cycle: . -> . -> ."),
        ("y :- a,\n  bb.", r"line 2: 'bb' is neither a column nor a head; did you mean 'b'"),
        ("y :- a.\nz :- b.", "one conclusion"),
        ("y :- a b.", "line 1, column 8"),
        ("y :- a > high.", "does not fit the values of 'a'"),
    ],
)
def test_a_bad_theory_is_named(text, cause):
    with pytest.raises(rs.RulesError, match=cause):
        rs.refine(text, EVERY_ROW.assign(label=EVERY_ROW.a == 1), target="label")
