"""Checks proofs against the model as it runs: the cast to float32, and the rounding of its sums."""

from itertools import product

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from networks import linear_model, network_to_onnx, random_mlp
from small_domain import EVERY, MODELS, fitted

import rulescope as rs
from rulescope.api.inputs.binding import Binding
from rulescope.files.reading import Reading
from rulescope.models.network import Layer, Network
from rulescope.models.options import ModelOptions

pytestmark = pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
LOGIT = {"scores": "logit", "jobs": 1}


def run(model, rows):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {session.get_inputs()[0].name: np.float32(rows)})[0]


def on_large_numbers(seed):
    """Return a network of two whole inputs far above 2^24, all its inputs, and their classes."""
    rng = np.random.default_rng(seed)
    starts = rng.integers(2 * 10**7, 3 * 10**8, 2)
    every = pd.DataFrame(product(*(range(s, s + 60) for s in starts)), columns=["f1", "f2"])
    weights = np.float32(rng.normal(size=(2, 3)) / 10).astype(float)
    hidden = Layer(weights, rng.normal(size=3) - (starts + 30) @ weights, "relu")
    last = Layer(rng.normal(size=(3, 1)), np.zeros(1), "none")
    last.bias[:] = -np.quantile(Network((hidden, last)).outputs(every.to_numpy()), 0.4) + 0.01
    model = network_to_onnx(Network((hidden, last)))
    return model, every, (run(model, every)[:, 0] > 0).astype(int)


@pytest.mark.parametrize("name", MODELS)
def test_the_bound_on_rounding_covers_the_run_time_and_is_small(name):
    source, table, probabilities = fitted(name)
    binding = Binding(source, table, ModelOptions(), Reading())
    graph = binding.model.graph(binding.model.features, "probability")
    error = abs(graph.scores(binding.rows.frame)[:, 1] - probabilities[:, 1]).max()
    assert error <= graph.rounding[1] + 1e-15 < 1e-2


@pytest.mark.parametrize("seed", range(6))
def test_the_bound_covers_sums_that_cancel(seed):
    model, every, _ = on_large_numbers(seed)
    bound = Binding(model, every, ModelOptions(scores="logit"), Reading()).model
    graph = bound.graph(bound.features, "raw")
    error = abs(graph.scores(every.astype(float)) - run(model, every)).max()
    assert 1e-3 < error <= graph.rounding[0]


@pytest.mark.parametrize("seed", range(6))
def test_a_policy_on_large_numbers_is_decided_as_the_model_runs(seed, only_the_search):
    model, every, classes = on_large_numbers(seed)
    rng, statuses = np.random.default_rng(seed), []
    edges = np.flatnonzero(np.diff(classes))
    for at in rng.choice(edges, 6):
        (one, other), reach = every.iloc[at], rng.integers(3)
        policy = f"f1 = {one} and f2 >= {other - 5} and f2 <= {other + reach}"
        inside = every.eval(policy.replace(" = ", " == ")).to_numpy()
        claim = f'if {policy} then {classes[at]} else "any"'
        verdict = rs.verify(claim, model, data=every, implies=True, **LOGIT)
        assert verdict.status == ("proved" if np.ptp(classes[inside]) == 0 else "refuted")
        assert verdict.holds_as_run == (True if verdict else None)
        statuses.append(verdict.status)
    assert "refuted" in statuses


@pytest.mark.parametrize("seed", range(4))
def test_reasons_and_changes_on_large_numbers_agree_with_brute_force(seed):
    model, every, classes = on_large_numbers(seed)
    rows = np.random.default_rng(seed).choice(len(every), 5, replace=False)
    for at, found in zip(rows, rs.why(model, every, row=rows + 1, **LOGIT).rows, strict=True):
        assert found.verdict == "proved"
        covered = rs.predict(found.reason, every)["prediction"].to_numpy(bool)
        assert (classes[covered] == classes[at]).all()
        moves = abs(every[classes != classes[at]] - every.iloc[at]).to_numpy()
        least = min(zip((moves > 0).sum(axis=1), moves.max(axis=1), strict=True))
        if found.change_verdict == "least":
            own = [abs(value - every.iloc[at][name]) for name, value in found.change.items()]
            assert (len(own), max(own)) == least
        assert found.change_verdict != "impossible"


def test_the_cast_of_a_real_number_refutes_a_claim_that_the_weights_keep(only_the_search):
    model, box = linear_model([1], -1.5e9), {"f1": (1.4e9, 1.6e9)}
    verdict = rs.verify("f1 > 1500000020", model, box=box, implies=True, **LOGIT)
    assert run(model, [[verdict.counterexample["f1"]]]) <= 0
    assert rs.verify("f1 > 1500009000", model, box=box, implies=True, **LOGIT).holds_as_run


def test_a_thin_place_is_run_also_where_the_inputs_are_small(only_the_search):
    model, box = linear_model([1], -0.5), {"f1": (0, 1)}
    verdict = rs.verify("f1 > 0.5", model, box=box, implies=True, **LOGIT)
    assert 0.5 < verdict.counterexample["f1"] < 0.5 + 1e-7


def test_a_proof_says_whether_it_allows_for_rounding():
    model, box = linear_model([1], -0.5), {"f1": (0, 1)}
    wide = rs.verify("f1 > 0.6", model, box=box, implies=True, **LOGIT)
    thin = rs.verify("f1 >= 0.50000006", model, box=box, implies=True, **LOGIT)
    assert (wide.holds_as_run, thin.status, thin.holds_as_run) == (True, "proved", False)
    assert "as the model runs" in " ".join(wide.notes)
    assert "real arithmetic" in " ".join(thin.notes)
    assert "the model was run on" in " ".join(thin.notes)


def test_a_claim_that_only_rounding_makes_true_is_not_said_to_hold_over_the_reals():
    table = pd.DataFrame({"f1": [2**25 - 10, 2**25 + 10]})
    claim = f'if f1 <= {2**25 + 2} then 0 else "any"'
    verdict = rs.verify(claim, linear_model([1], -(2**25)), data=table, implies=True, **LOGIT)
    assert verdict.holds_as_run
    assert "real arithmetic" not in str(verdict)


def test_a_small_domain_is_run_whole_if_the_margin_is_thin():
    model = network_to_onnx(random_mlp(np.random.default_rng(0), [3, 4, 1], "tanh"))
    rows = EVERY[["age", "kids", "debt"]].dropna()
    verdict = rs.verify(model, model, data=rows, **LOGIT)
    assert (verdict.status, verdict.holds_as_run) == ("proved", True)
