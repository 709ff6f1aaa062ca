"""Where two models differ: planted changes, honest figures and proofs."""

import json

import numpy as np
import onnx
import pandas as pd
import pytest
from networks import dnf_network, linear_model
from small_domain import EVERY

import rulescope as rs
from rulescope.extraction.changes.covering import Cutter
from rulescope.logic.evaluate import Evaluator
from rulescope.models.points import to_frame, to_matrix


def applicants(count, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(count, 4)).round(3), columns=list("abcd"))
    table["d"] = table["d"].mask(rng.random(count) < 0.1)
    return table.assign(age=rng.integers(18, 80, count), job=rng.choice(list("pqrstu"), count))


def old(rows):
    return np.where(rows["a"] + np.sin(rows["b"]) > 0.2, "grant", "deny")


REGIONS = [
    lambda rows: (rows["age"] < 35) & rows["job"].isin(["q", "t"]) & (rows["c"] > 0.45),
    lambda rows: ~(rows["d"] <= 1) & (rows["age"] > 50) & (rows["b"] < -0.65),
]


@pytest.mark.parametrize("region", REGIONS)
def test_a_planted_change_of_three_conditions_is_recovered(region):
    def new(rows):
        return np.where(region(rows) ^ (old(rows) == "grant"), "grant", "deny")

    table, fresh = applicants(4_000, 0), applicants(20_000, 1)
    result = rs.diff(old, new, table.assign(truth=old(table)), target="truth")
    assert result.changed == region(table).mean() == pytest.approx(0.03, abs=0.005)
    said, truth = result.rules.predict(fresh), region(fresh)
    assert min(truth[said != "same"].mean(), (said != "same")[truth].mean()) > 0.95
    assert (said == np.char.add(np.char.add(old(fresh), " -> "), new(fresh)))[truth].mean() > 0.8
    assert min(result.precision, result.recall) > 0.9
    assert (result.old_accuracy_changed, result.new_accuracy_changed) == (1, 0)
    assert result.conditions <= 20


def test_a_rule_and_the_rest_are_proved_where_they_hold(cli):
    onnx.save(dnf_network([[1, 2]], 6), "old.onnx")
    onnx.save(dnf_network([[1, 2], [-1, 3, 4]], 6), "new.onnx")
    onnx.save(dnf_network([[1, 2], [-1, -2, -3, -4, -5, -6]], 6), "rare.onnx")
    bits = pd.DataFrame(np.random.default_rng(0).integers(2, size=(300, 6))).add_prefix("x")
    bits[bits.any(axis=1)].to_csv("bits.csv", index=False)
    found = json.loads(
        cli("diff", "old.onnx", "new.onnx", "--data", "bits.csv", "-o", "d.rules", "--json").out
    )
    assert [(rule["class"], rule["verdict"]) for rule in found["per_rule"]] == [
        ("0 -> 1", "proved"),
        ("same", "proved"),
    ]
    assert (found["precision"], found["recall"], found["conditions"]) == (1, 1, 3)
    assert rs.load_rules("d.rules").target.classes == ("same", "0 -> 1")
    hidden = rs.diff("old.onnx", "rare.onnx", "bits.csv")
    assert (hidden.changed, hidden.precision, hidden.to_dict()["rest"]) == (0, None, "refuted")
    assert not any(hidden.per_rule[-1].verdict.counterexample.values())


@pytest.mark.parametrize("seed", range(5))
def test_each_cut_passes_just_the_rows_of_its_printed_condition(seed):
    rng = np.random.default_rng(seed)
    table = EVERY.assign(job=EVERY["job"].mask(EVERY["age"] == 20), flag=EVERY["kids"] > 0)
    features = rs.parse_rules(
        "feature debt: number or missing\nfeature age: number\nfeature flag: bool\n"
        'feature job: {"clerk", "cook", "nurse", "vet"} or missing\nelse 0'
    ).features
    points = to_matrix(table.astype({"job": "category"}), features)
    evaluator, rows = Evaluator(to_frame(points, features)), np.arange(len(points))
    for feature, values in zip(features, points.T, strict=True):
        for _ in range(8):
            gains = rng.normal(size=40)[np.nan_to_num(values, nan=-9).astype(int)]
            wanted, unwanted = np.maximum(gains, 0), np.maximum(-gains, 0)
            value, build = Cutter(feature, values).best(
                rows, wanted, unwanted, lambda a, b, _: a - b
            )
            assert np.array_equal(build().passes, evaluator.holds(build().condition))
            assert value == pytest.approx(gains[build().passes].sum())


def test_changes_along_the_threshold_are_not_passed_off_as_a_region():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1_500, 12)).round(2)).add_prefix("x")
    diff = rs.diff(linear_model([1] * 12, 0), linear_model([1] * 12, 0.3), table, max_conditions=4)
    assert diff.borderline == 1
    assert "100% are among the fifth of all rows" in " ".join(str(diff).replace("#", "").split())
