import itertools

import numpy as np
import pandas as pd
import pytest
from networks import dnf_network, dnf_text

import rulescope as rs
from rulescope.extraction.boolean.truth_tables import leaves_of_dnf
from rulescope.logic.evaluate import leaves_reached
from rulescope.models.points import all_points, frame_of

HIDDEN = "(f1 & f2) | (f3 & ~f4)"
BIASED = [row for row in itertools.product([0, 1], repeat=4) if row[3] == (row[0] and row[1])]
TERMS = [[2, -11, 13], [-1, 30, 31, -40], [5, 6, 7, 8, 9], [-2, 20]]


@pytest.mark.parametrize("seed", range(5))
def test_the_hidden_formula_comes_back(seed):
    training = rs.train_formula(HIDDEN, seed=seed)
    assert (training.accuracy, training.accuracy_on) == (1, "all 16 inputs")
    tree = rs.extract(training.model, boolean=True, method="id3").to_dict()
    assert tree["entropy"] == pytest.approx(0.988699, abs=1e-6)
    assert list(tree["gains"].values()) == pytest.approx([0.105843] * 4, abs=1e-6)
    assert (tree["nodes"], tree["fidelity"], tree["verdict"]) == (13, 1, "proved")
    assert tree["paths"] == ["~f1 & f3 & ~f4", "f1 & ~f2 & f3 & ~f4", "f1 & f2"]
    least = rs.extract(training.model, boolean=True, method="dnf")
    assert least.details == {"terms": 2, "literals": 4, "optimal": True}
    assert HIDDEN in str(least)
    assert rs.verify(least.rules, HIDDEN)
    assert rs.verify(training.model, HIDDEN, boolean=True)


def test_the_hidden_formula_has_two_primes_and_both_are_essential():
    from rulescope.core.effort import Effort
    from rulescope.logic.covers.of_rules import RuleSpace

    with RuleSpace(rs.parse_rules(HIDDEN), (), Effort()).function(1) as function:
        first, second = function.primes()
        assert function.uncovered([first], 1)
        assert function.uncovered([second], 1)


@pytest.mark.parametrize("seed", range(5))
def test_the_biased_sample_is_faithfully_wrong(seed):
    model = rs.train_formula("f1 & f2", inputs=4, rows=BIASED, seed=seed).model
    found = rs.extract(model, boolean=True, method="id3")
    assert len(found.rules.nodes) == 3
    assert rs.verify(found.rules, "f4")
    report = rs.audit(found.rules, model, boolean=True, truth="f1 & f2")
    assert (report.fidelity, report.truth_agreement) == (16 / 16, 8 / 16)
    assert report.diagnosis.startswith("faithfully wrong")
    assert (report.extra_features, report.missed_features) == (("f4",), ("f1", "f2"))
    assert rs.verify("f4", "f1 & f2").status == "refuted"


def test_a_relu_network_learns_a_formula_too():
    assert (
        rs.train_formula(
            "exactly 1 of (a, b)", hidden=[12], activation="relu", rate=0.3, l1=1e-4
        ).accuracy
        == 1
    )


@pytest.mark.parametrize("method", ["id3", "dnf"])
def test_any_black_box_of_twenty_inputs(method):
    def model(x):
        return np.where(
            x[:, 18] != x[:, 19], "odd", np.where(x[:, :10].all(axis=1), "rare", "even")
        )

    result = rs.extract(model, boolean=True, inputs=20, method=method)
    assert (result.verdict.status, result.fidelity_on) == ("proved", "all 1,048,576 inputs")
    assert result.conditions == {"id3": 43, "dnf": 28}[method]
    rows = np.random.default_rng(0).random((3000, 20)) < 0.8
    assert (result.rules.predict(rows) == model(rows)).all()


def test_id3_refuses_more_inputs_than_it_can_try():
    with pytest.raises(rs.OptionError, match="limit of 20 inputs"):
        rs.extract(dnf_network(TERMS, 40), boolean=True, method="id3")


@pytest.mark.parametrize("seed", range(5))
def test_filling_subcubes_equals_testing_rows(seed):
    table = np.random.default_rng(seed).integers(3, size=64)
    rules = rs.extract(
        lambda x: table[(x @ 2 ** np.arange(6)).astype(int)], boolean=True, inputs=6, method="dnf"
    ).rules
    expected = leaves_reached(rules, frame_of(all_points(6), rules.features))
    assert (leaves_of_dnf(rules) == expected).all()


def test_a_wide_formula_is_learned_and_proved_with_terms_that_no_sample_shows():
    rare = [2, 11, *range(21, 41)]
    result = rs.extract(dnf_network([*TERMS, rare], 40), boolean=True, method="dnf")
    assert result.verdict.status == "proved"
    assert (result.details["terms"], result.details["optimal"]) == (5, True)
    assert rs.verify(result.rules, dnf_text([*TERMS, rare]))


def test_a_model_with_no_short_dnf_gets_its_best_rules_and_an_input_where_they_differ():
    def model(x):
        return (x[:, 0] * x[:, 1] > 0) | (x[:, 2:].sum(axis=1) >= 22)

    result = rs.extract(model, boolean=True, inputs=30, method="dnf")
    assert rs.verify(result.rules, "f1 & f2")
    assert (result.verdict.status, result.details["optimal"]) == ("refuted", False)
    row = np.array([list(result.verdict.counterexample.values())], float)
    assert model(row)[0] != result.rules.predict(row)[0]


def test_a_wide_function_is_never_called_proved():
    result = rs.extract(lambda x: x[:, 3] > x[:, 7], boolean=True, inputs=30, method="dnf")
    assert (result.fidelity, result.verdict.status, result.details["optimal"]) == (
        1,
        "unknown",
        False,
    )


@pytest.mark.parametrize("method", ["list", "trepan"])
@pytest.mark.parametrize("width", [4, 40])
@pytest.mark.usefixtures("short_search")
def test_the_searches_try_a_proof_too(method, width):
    model = dnf_network([[1, 2], [3, -4]], width)
    assert (
        rs.extract(model, boolean=True, method=method, max_conditions=10).verdict.status == "proved"
    )
    short = rs.extract(model, boolean=True, method=method, max_conditions=1)
    assert short.verdict.status == "refuted"


def test_a_table_names_the_inputs():
    table = pd.DataFrame({"rain": [0, 1], "wind": [1, 1], "label": [1, 0]})
    model = dnf_network([[-1, 2]], 2)
    result = rs.extract(model, table, target="label", boolean=True, method="dnf")
    assert rs.verify(result.rules, "wind & ~rain")
    assert result.rules_accuracy == 1
    with pytest.raises(rs.DataError, match="'wind' holds '2'"):
        rs.extract(model, table.assign(wind=2), target="label", boolean=True)


def test_public_networks_give_up_their_formulas(shared):
    cases = pd.read_csv(shared / "boolean" / "cases.csv")
    for name, _, _, formula in cases[cases.verdict == "proved"].to_numpy()[::2]:
        result = rs.extract(shared / "boolean" / name, boolean=True, method="dnf")
        assert result.verdict.status == "proved"
        assert rs.verify(result.rules, formula)
