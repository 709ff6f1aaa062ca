"""What makes large models fast, held against plain computations."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from networks import network_to_onnx, random_mlp
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rulescope as rs
from rulescope.core import effort
from rulescope.proofs.prover import Prover

pytestmark = pytest.mark.filterwarnings("ignore:Stochastic Optimizer")


def steps_of(path):
    from rulescope.checker.document import load

    document = load(str(path))
    return document, [step for step in document["proofs"][0]["steps"] if step != "leaf"]


def test_memory_grows_with_the_categories_and_not_with_their_square():
    def peak_with(categories):
        rows = pd.DataFrame({"zip": [f"z{at}" for at in range(categories)] * 2})
        rows["a"] = np.random.default_rng(0).random(len(rows))
        encoder = make_column_transformer((OneHotEncoder(), ["zip"]), remainder="passthrough")
        model = make_pipeline(encoder, LogisticRegression()).fit(rows, (rows.a > 0.5) * 1)
        tracemalloc.start()
        verdict = rs.verify("a > 0.9", model, data=rows, implies=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert verdict.status == "proved"
        return peak

    peak_with(100)  # which compiles
    assert peak_with(3_000) < 4 * peak_with(1_000)


def test_gradients_find_what_no_sample_meets():
    network = random_mlp(np.random.default_rng(0), [60, 40, 40, 1], "relu")
    scores = network.outputs(np.random.default_rng(0).random((100_000, 60)))
    box = {f"x{at}": (0, 1) for at in range(60)}
    level = float(scores.max() + scores.std())
    options = {"box": box, "implies": True, "scores": "value"}
    verdict = rs.verify(
        f'if x0 >= 0 then at most {level} else "any"', network_to_onnx(network), **options
    )
    assert (verdict.status, verdict.branches) == ("refuted", 0)


@pytest.mark.parametrize(("activation", "kind"), [("relu", "lines"), ("tanh", "cut")])
def test_tuned_ranges_and_cuts_are_checked_and_prove_nothing_false(activation, kind, tmp_path):
    from rulescope.checker.check import check_document

    rng = np.random.default_rng(1)
    sizes = [40, 24, 24, 24, 1] if activation == "relu" else [40, 3, 1]
    network, reach = random_mlp(rng, sizes, activation), 0.03 if activation == "relu" else 1
    model, box = network_to_onnx(network), {f"x{at}": (-reach, reach) for at in range(40)}
    options = {"box": box, "implies": True, "scores": "value", "certificate": tmp_path / "c.json"}

    def verdict_at(level):
        return rs.verify(f'if x0 >= -9 then at most {level} else "any"', model, **options)

    reached = float(network.outputs(np.zeros((1, 40)))[0, 0])
    while not (verdict := verdict_at(level := round(reached + 0.1, 4))):
        reached = float(network.outputs(np.array([[*verdict.counterexample.values()]]))[0, 0])
    document, steps = steps_of(tmp_path / "c.json")
    assert any(step[0] == kind and len(step) in (4, 6) for step in steps)
    assert check_document(document, [model], lambda *_: None)
    false = repr(round(reached - 1e-3, 4)).lstrip("-")
    text = (tmp_path / "c.json").read_text().replace(repr(level).lstrip("-"), false)
    (tmp_path / "c.json").write_text(text)
    assert not check_document(steps_of(tmp_path / "c.json")[0], [model], lambda *_: None)


@pytest.mark.parametrize("kind", ["ignores", "increasing", "decreasing"])
@pytest.mark.parametrize("learner", [HistGradientBoostingClassifier, MLPClassifier])
def test_the_rows_that_fail_are_those_that_running_every_value_finds(learner, kind):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.normal(size=300), "b": rng.normal(size=300)})
    rows["n"] = rng.integers(100, size=300)
    model = learner(max_iter=30, random_state=0)
    model.fit(rows, rows.a + np.sin(rows.n / 5) + rows.n / 50 * rows.b > 0)
    answers = np.array([model.predict(rows.assign(n=n)) for n in range(100)], int).T
    own = answers[np.arange(300), rows.n][:, None]
    rise = (answers - own) * np.sign(np.arange(100) - rows.n.to_numpy()[:, None])
    fails = {"ignores": rise != 0, "increasing": rise < 0, "decreasing": rise > 0}[kind]
    verdict = rs.verify(model, data=rows, **{kind: "n"})
    assert verdict.failing_rows == fails.any(axis=1).sum()
    assert verdict.row == (fails.any(axis=1).argmax() + 1 if fails.any() else verdict.row)


def test_trees_that_were_trained_to_rise_need_no_search_although_the_table_has_gaps():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1_500, 8))).add_prefix("x")
    labels = rows.sum(axis=1) + rng.normal(size=len(rows)) > 0
    rows = rows.mask(rng.random(rows.shape) < 0.1)
    model = HistGradientBoostingClassifier(max_iter=25, monotonic_cst={"x0": 1}).fit(rows, labels)
    verdict = rs.verify(model, data=rows, increasing="x0")
    assert (verdict.status, verdict.branches) == ("proved", 1)


def test_the_time_limit_ends_the_reading_of_a_model(monkeypatch):
    model = network_to_onnx(random_mlp(np.random.default_rng(0), [3, 4, 1], "relu"))
    monkeypatch.setattr(effort, "_GRACE", 0)
    monkeypatch.setattr(Prover, "_decide", lambda *_: pytest.fail("the search began"))
    verdict = rs.verify("f1", model, boolean=True, time_limit=1e-9)
    assert (verdict.status, "time limit" in verdict.reason) == ("unknown", True)
