import numpy as np
import onnxruntime
import pandas as pd
import pytest
from generated import Generator
from networks import dnf_network, dnf_text, network_to_onnx, onnx_model, random_mlp

import rulescope as rs
from rulescope.core.activations import ACTIVATIONS
from rulescope.logic.evaluate import classify
from rulescope.logic.features import Boolean
from rulescope.models.points import all_points, frame_of
from rulescope.proofs.boolean import verify
from rulescope.proofs.boolean.subcubes import Subcubes, possible_classes
from rulescope.proofs.bounds import Relaxation, rounding_margin, with_score_per_class
from rulescope.proofs.relaxation import enclose

every_activation = pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh"])
TERMS = [[2, -11, 13], [-1, 30, 31, -40], [5, 6, 7, 8, 9], [-2, 20]]


@pytest.fixture
def no_sampling(monkeypatch):
    """So that branch and bound itself must find every counterexample."""
    monkeypatch.setattr(verify, "_FIRST_SAMPLE", 0)


@every_activation
def test_the_lines_enclose_the_activation(activation):
    rng = np.random.default_rng(0)
    low = rng.normal(size=4000) * 10 ** rng.uniform(-3, 3, 4000)
    high = low + (rng.random(4000) > 0.1) * 10 ** rng.uniform(-8, 3, 4000)
    lines, z = enclose(activation, low, high), np.linspace(low, high, 200)
    assert (lines.lower_slope * z + lines.lower_offset <= ACTIVATIONS[activation](z) + 1e-10).all()
    assert (lines.upper_slope * z + lines.upper_offset >= ACTIVATIONS[activation](z) - 1e-10).all()


@every_activation
def test_bounds_hold_at_sampled_points_and_close_in_on_a_point(activation):
    rng = np.random.default_rng(0)
    for sizes in ([12, 3], [12, 8, 3], [12, 8, 6, 5, 3]):
        network, targets = random_mlp(rng, sizes, activation), rng.normal(size=(50, 4, 3))
        low = rng.normal(size=(50, 12))
        high = low + rng.random((50, 12)) * np.linspace(0, 1, 50)[:, None] ** 3
        least = Relaxation(network, low, high).bound(targets).least
        for _ in range(100):
            share = rng.random(low.shape).round(rng.integers(2))
            values = np.einsum("btk,bk->bt", targets, network.outputs(low + share * (high - low)))
            assert (least <= values + 1e-9).all()
        assert least[0] == pytest.approx(values[0])


@every_activation
def test_the_margin_covers_float32(activation):
    network = random_mlp(np.random.default_rng(0), [12, 16, 8, 1], activation)
    session = onnxruntime.InferenceSession(network_to_onnx(network).SerializeToString())
    run = session.run(None, {"x": all_points(12).astype("f4")})[0]
    margin = rounding_margin(with_score_per_class(network), np.zeros(12), np.ones(12))
    assert np.abs(run - network.outputs(all_points(12))).max() < margin < 0.05


@pytest.mark.parametrize("seed", range(40))
def test_rules_on_a_subcube_allow_for_every_point_in_it(seed):
    generator, rng = Generator(seed), np.random.default_rng(seed)
    generator.features = [Boolean(name) for name in "abcdef"]
    generator.pick = lambda *kinds: generator.rng.choice(generator.features)
    original = generator.condition

    def boolean_condition(depth):
        while True:
            try:
                return original(depth)
            except AttributeError:  # a test of a category, of which there are none
                continue

    generator.condition = boolean_condition
    rules, points = generator.rules(), all_points(6)
    said = classify(rules, frame_of(points, rules.features))
    low = rng.random((60, 6)) < 0.4
    cubes = Subcubes(low, low | (rng.random((60, 6)) < np.linspace(0, 1, 60)[:, None]))
    for low, high, possible, doubt in zip(*cubes, *possible_classes(rules, cubes), strict=True):
        inside = ((points >= low) & (points <= high)).all(axis=1)
        assert possible[said[inside]].all()
        assert possible.sum() == 1 or low[doubt] != high[doubt]


@every_activation
@pytest.mark.parametrize("sizes", [[12, 6, 1], [12, 6, 4, 1], [12, 5, 3]], ids=str)
def test_the_prover_equals_enumeration(activation, sizes, no_sampling):
    rng = np.random.default_rng(len(sizes))
    model = network_to_onnx(random_mlp(rng, sizes, activation))
    exact = rs.extract(model, boolean=True, method="id3").rules
    verdict = rs.verify(exact, model, boolean=True)
    assert verdict.status == "proved"
    assert "bounds on the weights" in verdict.reason
    for point in rng.integers(2, size=(2, 12)):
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
    assert rs.verify(first, second, boolean=True)
    assert rs.verify(first, dnf_network(TERMS[1:], 40), boolean=True).status == "refuted"


def test_inputs_within_the_margin_are_run_through_the_model():
    tie = onnx_model(
        [("MatMul", ["x", "w"], "y")], {"w": [[1], [-1], *[[0]] * 38]}, ["N", 40], ["N", 1]
    )
    verdict = rs.verify(tie, "f1 & ~f2", boolean=True)
    assert verdict.status == "proved"
    assert "2 inputs within it" in str(verdict)


def test_what_cannot_be_read_is_never_proved_by_sampling():
    def smooth(width):
        weights = {"w": np.eye(width, 1), "b": -1.0}
        nodes = [("MatMul", ["x", "w"], "z"), ("Softplus", ["z"], "a"), ("Add", ["a", "b"], "y")]
        return onnx_model(nodes, weights, ["N", width], ["N", 1])

    for width in (4, 40):
        verdict = rs.verify(smooth(width), "f1", boolean=True)
        assert verdict.status == "unknown"
        assert "Softplus" in verdict.reason
        assert rs.verify(smooth(width), "f2", boolean=True).status == "refuted"
    assert rs.verify(smooth(4), "f1", boolean=True, every_input=True)
    assert rs.verify(lambda x: x[:, 0] > 0, "f1", boolean=True, inputs=4)
    assert rs.verify(lambda x: x[:, 0] > 0, "f1", boolean=True, inputs=40).status == "unknown"


def test_a_limit_gives_unknown():
    model = network_to_onnx(random_mlp(np.random.default_rng(0), [60, 20, 1], "tanh"))
    verdict = rs.verify(model, model, boolean=True, time_limit=1)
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
