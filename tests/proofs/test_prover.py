"""Claims about networks of Boolean inputs, and the limits of the search."""

import numpy as np
import pandas as pd
import pytest
from certified import certified
from networks import dnf_network, dnf_text, network_to_onnx, onnx_model, random_mlp

import rulescope as rs
from rulescope.proofs.prover import Prover

TERMS = [[2, -11, 13], [-1, 30, 31, -40], [5, 6, 7, 8, 9], [-2, 20]]


@pytest.fixture
def no_sampling(monkeypatch):
    monkeypatch.setattr(Prover, "_among_random", lambda *_: None)


@pytest.mark.parametrize(
    ("activation", "sizes"),
    [
        ("relu", [9, 6, 4, 1]),
        ("relu", [9, 5, 3]),
        ("sigmoid", [9, 6, 1]),
        ("tanh", [9, 6, 4, 1]),
    ],
    ids=str,
)
def test_the_prover_equals_enumeration(activation, sizes, no_sampling):
    rng = np.random.default_rng(len(sizes))
    model = network_to_onnx(random_mlp(rng, sizes, activation))
    exact = rs.extract(model, boolean=True, method="id3").rules
    verdict = certified(exact, model, boolean=True)
    assert verdict.status == "proved"
    assert "bounds on the weights" in verdict.reason
    for point in rng.integers(2, size=(2, 9)):
        term = dnf_text([[(k + 1) * (1 if on else -1) for k, on in enumerate(point)]])
        wrong = (exact.predict([point])[0] + 1) % len(exact.target.classes)
        head, body = str(exact).split("\n\n", 1)
        edited = rs.parse_rules(f"{head}\nif {term} then {wrong}\n{body}")
        verdict = rs.verify(model, edited, boolean=True)
        assert list(verdict.counterexample.values()) == (point == 1).tolist()
        assert rs.verify(model, edited, boolean=True, assume=f"~({term})")


def test_a_wide_network_with_one_odd_input_among_2_to_the_40():
    odd = [n if n % 3 else -n for n in range(1, 41)]
    odd[1], odd[19], odd[10] = 2, -20, 11
    model = dnf_network([*TERMS, odd], 40)
    assert rs.verify(dnf_network(TERMS, 40), dnf_text(TERMS), boolean=True)
    verdict = rs.verify(model, dnf_text(TERMS), boolean=True)
    assert verdict.counterexample == {f"f{abs(n)}": n > 0 for n in odd}
    assert list(verdict.answers.values()) == [1, 0]
    assert rs.verify(dnf_text(TERMS), model, boolean=True, implies=True)
    assert not rs.verify(model, dnf_text(TERMS), boolean=True, implies=True)


def test_two_networks(no_sampling):
    first, second = dnf_network(TERMS, 40), dnf_network([*TERMS[::-1], [2, -11, 13, 17]], 40)
    assert certified(first, second, boolean=True)
    assert rs.verify(first, dnf_network(TERMS[1:], 40), boolean=True).status == "refuted"


def test_inputs_on_the_threshold_are_run_through_the_model():
    tie = onnx_model(
        [("MatMul", ["x", "w"], "y")], {"w": [[1], [-1], *[[0]] * 38]}, ["N", 40], ["N", 1]
    )
    verdict = rs.verify(tie, "f1 & ~f2", boolean=True)
    assert verdict.status == "proved"
    assert rs.verify(tie, "f1 | ~f2", boolean=True, threshold=0.5)


def test_what_cannot_be_read_is_never_proved_by_sampling():
    def smooth(width):
        weights = {"w": np.eye(width, 1), "b": -0.25}
        nodes = [("MatMul", ["x", "w"], "z"), ("Softsign", ["z"], "a"), ("Add", ["a", "b"], "y")]
        return onnx_model(nodes, weights, ["N", width], ["N", 1])

    for width in (4, 40):
        verdict = rs.verify(smooth(width), "f1", boolean=True)
        assert verdict.status == "unknown"
        assert "Softsign" in verdict.reason
        assert rs.verify(smooth(width), "f2", boolean=True).status == "refuted"
    assert rs.verify(smooth(4), "f1", boolean=True, every_input=True)
    assert rs.verify(lambda x: x[:, 0] > 0, "f1", boolean=True, inputs=4)
    assert rs.verify(lambda x: x[:, 0] > 0, "f1", boolean=True, inputs=40).status == "unknown"


def test_a_limit_gives_unknown():
    network = random_mlp(np.random.default_rng(0), [60, 20, 1], "tanh")
    model = network_to_onnx(network)
    assert rs.verify(model, model, boolean=True).branches < 10
    network.layers[0].weights[:] = network.layers[0].weights[:, ::-1].copy()
    network.layers[0].bias[:], network.layers[1].weights[:] = (
        network.layers[0].bias[::-1].copy(),
        network.layers[1].weights[::-1].copy(),
    )
    verdict = rs.verify(model, network_to_onnx(network), boolean=True, time_limit=1)
    assert (verdict.status, verdict.reason) == ("unknown", "the time limit of 1 s was reached")


def test_declared_features_name_an_unnamed_tensor():
    rules = rs.parse_rules(
        "feature rain: bool\nfeature wind: bool\nfeature sun: bool\n"
        'target go: {"no", "yes"}\nsun & ~rain'
    )
    assert rs.verify(rules, dnf_network([[-1, 3]], 3), boolean=True)
    with pytest.raises(rs.RulesError, match="uses 'f9', which the model lacks"):
        rs.verify("f9", dnf_network([[1]], 3), boolean=True)


def test_public_cases(shared):
    for name, status, _, formula in pd.read_csv(shared / "boolean" / "cases.csv").to_numpy():
        assert rs.verify(shared / "boolean" / name, formula, boolean=True).status == status, name
