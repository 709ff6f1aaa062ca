import itertools
import json
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rulescope as rs
from rulescope.files.boxes import Ranges
from rulescope.files.reading import Reading
from rulescope.logic.features import Number
from rulescope.logic.sat import arithmetic
from rulescope.models.points import sample_of

TWO = "feature x: integer\nfeature y: integer\n"


@pytest.mark.parametrize(
    ("kind", "feature"),
    [
        ("integer", Number("x", whole=True)),
        ("integer or missing", Number("x", None, True, True)),
        ("INTEGER in [-2.5, 7.9]", Number("x", (-2, 7), whole=True)),
        ("integer in [-0.5, 0.5] or missing", Number("x", (0, 0), True, True)),
    ],
)
def test_whole_features_are_saved(kind, feature):
    rules = rs.parse_rules(f"feature x: {kind}\nx > 1")
    assert rules.features == (feature,)
    text, document = rs.export(rules), rs.export(rules, "json")
    assert text.startswith("# rulescope rules 3\n")
    assert json.loads(document)["version"] == 3
    assert rs.parse_rules(text) == rs.parse_rules(document) == rules


def test_a_column_may_be_named_integer():
    text = (
        "# rulescope rules 3\nfeature integer: number\ntarget class: {0, 1}\n\n"
        "if integer > 1 then 1\nelse 0\n"
    )
    assert str(rs.parse_rules(text)) == text
    assert rs.parse_rules("feature integer: integer integer > 1").features[0].whole


def test_a_range_without_a_whole_number_is_refused():
    with pytest.raises(rs.RulesError, match="holds no whole number") as raised:
        rs.parse_rules("\nfeature x: integer in [0.2, 0.8]\nx > 1")
    assert raised.value.line == 2
    with pytest.raises(rs.RulesError, match="holds no whole number"):
        rs.verify("feature x: integer\nx > 1", "feature x: number in [0.2, 0.8]\nx > 1")


@pytest.mark.parametrize(
    "text",
    [
        "x > 9007199254740993",
        "x > -9007199254740993.0",
        "9.007199254740993e15 * x > 1",
        "feature x: integer in [-9007199254740993, 0]\nx > 1",
    ],
)
def test_a_whole_number_that_a_float_would_round_is_refused(text):
    with pytest.raises(rs.RulesError, match="9007199254740992"):
        rs.parse_rules(text)


@pytest.mark.parametrize("number", ["9007199254740992", "1e23", "1e+300", str(2**70), "0.1"])
def test_exact_and_printable_numbers_are_read(number):
    rules = rs.parse_rules(f"x > {number}")
    assert rules.nodes[0].test.bound == float(number)
    assert rs.parse_rules(str(rules)).nodes == rules.nodes


def test_a_feature_is_whole_if_either_side_says_so():
    whole, real = "feature x: integer\nx > 2", "feature x: number in [0, 9.5]\nx >= 3"
    assert rs.verify(whole, real).status == rs.verify(real, whole).status == "proved"
    assert "whole numbers" in " ".join(rs.verify(whole, "x > 2.5").notes)
    assert rs.verify("x > 2", real).status == "refuted"


def test_minimising_keeps_predictions_between_whole_numbers():
    rules = rs.parse_rules("feature x: integer\nx > 2.2 and x < 2.8")
    assert rs.minimize(rules).rules.predict(pd.DataFrame({"x": [2.5]})).tolist() == [1]


def test_sums_of_whole_numbers_need_no_range():
    assert rs.verify(TWO + "2 * x + 4 * y = 7", "false").status == "proved"
    found = rs.verify(TWO + "7 * x - 5 * y = 1 and x > 10", "false").counterexample
    assert found["x"] % 1 == found["y"] % 1 == 0
    assert 7 * found["x"] - 5 * found["y"] == 1


def test_a_real_feature_beside_a_whole_one_stays_real():
    rules = "feature x: integer\nfeature r: number in [0, 0.4]\nx + r = "
    assert rs.verify(rules + "2.25", "false").counterexample == {"x": 2, "r": 0.25}
    assert rs.verify(rules + "2.5", "false").status == "proved"


def test_an_endless_search_is_unknown(monkeypatch):
    monkeypatch.setattr(arithmetic, "MOST_BRANCHES", 30)
    verdict = rs.verify(TWO + "feature z: integer\nx = 2 * y and x = 2 * z + 1", "false")
    assert verdict.status == "unknown"
    assert "whole numbers" in verdict.reason


def random_test(rng):
    names = rng.sample(["x", "y", "z", "(b)", "(x > 0.5)"], rng.choice([1, 1, 2, 3]))
    total = " ".join(f"{rng.choice('+-')} {rng.choice([0.5, 1, 2, 3])} * {name}" for name in names)
    return (
        f"{total} {rng.choice(['<', '<=', '>', '>=', '=', '=', '!='])} {rng.randint(-12, 12) / 4}"
    )


@pytest.mark.parametrize("seed", range(150))
def test_verdicts_agree_with_trying_every_input(seed):
    rng = random.Random(seed)
    declared = (
        "feature x: integer in [-3, 3]\nfeature y: integer in [0, 4] or missing\n"
        "feature z: integer in [-1, 2]\nfeature b: bool\n"
    )
    shared = " and ".join(random_test(rng) for _ in range(rng.randint(1, 3)))
    first, second = (rs.parse_rules(f"{declared}{shared} and {random_test(rng)}") for _ in range(2))
    rows = list(itertools.product(range(-3, 4), [*range(5), None], range(-1, 3), [False, True]))
    frame = pd.DataFrame(rows, columns=["x", "y", "z", "b"])
    differing = list(itertools.compress(rows, first.predict(frame) != second.predict(frame)))
    verdict = rs.verify(first, second)
    assert verdict.status == ("refuted" if differing else "proved")
    if differing:
        assert tuple(verdict.counterexample.values()) in differing


def test_a_box_gives_kinds_in_a_column_or_a_dict(tmp_path):
    path = tmp_path / "box.csv"
    path.write_text("feature,low,high,Kind\na,0.5,3.5,Integer\nb,0,1,\nc,0,1,NUMBER\n")
    expected = [Number("a", (1, 3), whole=True), Number("b", (0, 1)), Number("c", (0, 1))]
    as_dict = {"a": (0.5, 3.5, "integer"), "b": (0, 1), "c": (0, 1, "number")}
    for box in (path, as_dict):
        assert Ranges(box, Reading()).features(["a", "b", "c"]) == expected


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ((0, 1, "int"), "'a' has the kind 'int'"),
        ((0.2, 0.8, "integer"), "holds no whole number"),
        ((0, 1, "integer", 2), "'a' needs .low, high."),
        (3, "'a' needs .low, high."),
    ],
)
def test_a_bad_entry_of_a_box_is_named(entry, cause):
    with pytest.raises(rs.DataError, match=f"the box: .*{cause}"):
        Ranges({"a": entry}, Reading())


def test_a_box_makes_the_features_of_rules_whole():
    assert rs.verify("x > 2", "x >= 3", box={"x": (0, 9, "integer")}).status == "proved"
    assert rs.verify("feature x: integer\nx > 2", "x >= 3", box={"x": (0, 9)}).status == "proved"


def test_whole_features_are_sampled_evenly():
    whole = Number("a", (-1, 2), whole=True)
    frame = sample_of([whole, replace(whole, name="b", whole=False)], 4000, 0)
    shares = frame["a"].value_counts(normalize=True).to_dict()
    assert shares == pytest.approx(dict.fromkeys([-1, 0, 1, 2], 0.25), abs=0.03)
    assert frame["b"].nunique() == 4000


@pytest.mark.parametrize("method", ["list", "trepan"])
def test_rules_extracted_in_a_whole_box_declare_real_numbers(method, short_search):
    box = {"f1": (0, 5, "integer"), "f2": (0, 5, "integer")}
    found = rs.extract(lambda rows: np.asarray(rows)[:, 0] > 2, box=box, method=method)
    assert not any(feature.whole for feature in found.rules.features)
    assert found.fidelity > 0.99
