import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from tables import loan_table, uniform_table

import rulescope as rs


def test_the_saved_model_takes_the_columns_by_name(loans):
    onnx.checker.check_model(loans.model)
    session = onnxruntime.InferenceSession(loans.model)
    assert [port.name for port in session.get_inputs()] == list(loans.table.columns[:-1])
    fresh = loan_table(500, seed=4)
    feed = {n: fresh[[n]].to_numpy(object if n == "region" else "f4") for n in fresh.columns[:-1]}
    assert (session.run(None, feed)[0] == fresh["decision"]).mean() > 0.92


def test_any_names_gaps_and_classes(monkeypatch):
    monkeypatch.setattr("rulescope.neural.training._MOST_ROUNDS", 30)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "label": rng.normal(size=300),
            "x0": rng.choice(["a", None], 300),
            "probabilities": np.nan,
            "größe (cm)": rng.random(300),
        }
    )
    table["y"] = np.where(table["x0"].isna(), 7, np.where(table["label"] > 0, -1, 3))
    training = rs.train(table, target="y", hidden=[8])
    assert training.accuracy > 0.9
    result = rs.extract(training.model, table, method="trepan", max_conditions=2)
    assert result.rules.target.classes == (-1, 3, 7)
    assert result.rules_accuracy > 0.9


@pytest.mark.parametrize("repeats", [1, 3, 40])
def test_a_model_holds_no_identifiers(repeats, monkeypatch):
    monkeypatch.setattr("rulescope.neural.training._MOST_ROUNDS", 2)
    people = np.arange(480) // repeats
    table = pd.DataFrame(
        {
            "mail": [f"user{n}@firm.example" for n in people],
            "surname": [f"Surname{n}" for n in np.arange(480) // min(repeats, 3)],
            "job": ["astronaut", *["clerk", "nurse "] * 239, "clerk"],
            "y": np.arange(480) % 2,
        }
    )
    with pytest.warns(rs.RulescopeWarning, match="left out 'mail', 'surname'"):
        saved = rs.train(table, target="y", hidden=[2]).model.SerializeToString()
    words = (b"@firm", b"Surname", b"astronaut", b"clerk", b"nurse ")
    assert [word for word in words if word in saved] == [b"clerk", b"nurse "]


def test_one_seed_gives_one_model(monkeypatch):
    monkeypatch.setattr("rulescope.neural.training._MOST_ROUNDS", 5)
    table = uniform_table(100).assign(y=lambda t: t["a"] > 0.5)
    first, again, other = (rs.train(table, target="y", hidden=[4], seed=s).model for s in (0, 0, 1))
    assert first == again != other


def test_accuracy_is_measured_on_rows_kept_from_training():
    noise = uniform_table(150, "abcdefgh").assign(
        y=np.random.default_rng(1).choice(["u", "v"], 150)
    )
    assert rs.train(noise, target="y").accuracy < 0.75


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["same"] * 100, "two or more classes"), (np.arange(100) / 7, "not regressors")],
)
def test_a_target_that_holds_no_classes(labels, message):
    with pytest.raises(rs.DataError, match=message):
        rs.train(uniform_table(100).assign(y=labels), target="y")
