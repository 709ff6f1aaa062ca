"""Scores and `no answer`, beyond the generated rules that every export is tested on."""

import random
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
from generated import plain_predict
from small_domain import EVERY, fitted

import rulescope as rs

SAVED = Path(__file__).parents[1] / "saved"
CARD = """\
let points = sum of (
  +5
  if debt > 0.6      then -40
  else if debt > 0.4 then -25
  if owner           then +10
  +0.5 * age above 30
)

if points >= 15 then "grant"
if points <= -20 then "deny"
else no answer
"""
PEOPLE = pd.DataFrame(
    {"debt": [0.7, 0.5, 0.1, None], "owner": [1, 0, 1, 0], "age": [35, 20, None, 49]}
)


def test_a_card_prints_as_written_and_counts_each_test_once():
    rules = rs.parse_rules(CARD)
    assert str(rules).endswith(CARD)
    assert (rules.conditions, rules.leaves, rules.default) == (5, 3, None)


def test_predict_gives_each_rows_points():
    found = rs.predict(CARD, PEOPLE, show_points=True)
    assert found["points"].tolist() == [-22.5, -20, 15, 14.5]
    assert found["prediction"].fillna("none").tolist() == ["deny", "deny", "grant", "none"]
    assert rs.parse_rules(CARD).predict(PEOPLE)[3] is None


def test_the_first_of_equal_scores_wins():
    text = """let a = sum of (if x > 1 then 2)  let b = sum of (2)  let c = sum of (1 * x)
        if a is highest then 1  if b is highest by 1 then 2
        if c is highest then 3  else no answer"""
    assert rs.parse_rules(text).predict([[2], [1], [3], [1.0001]]).tolist() == [1, 2, 3, 1]


def test_a_score_as_the_outcome_makes_a_regressor():
    rules = rs.parse_rules("let price = sum of (10  if big then 5  -2 * age below 3)  else price")
    assert rules.predict([[1, 1], [0, None]]).tolist() == [11, 10]


@pytest.mark.parametrize("name", ["sum", "no", "answer", "highest", "by", "above", "below"])
def test_the_new_words_remain_names(name):
    rules = rs.parse_rules(
        f"let a = x  let s = sum of (2 * {name} above 1)  {name} > 1 and s > 0 and a"
    )
    assert rs.parse_rules(str(rules)) == rules


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("let s = sum of (1) s", "'s' is a score; compare it with a number"),
        ("let s = sum of (1) s is highest", "the only score"),
        ("x is highest", "only a score can be highest"),
        ("let s = sum of (1) let a = s > 1  a", "only a rule can use the score 's'"),
        ("let s = sum of (1) let t = sum of (if s > 0 then 1) t > 0", "only a rule can use"),
        ("let s = sum of (1) s / x > 1", "cannot be part of a ratio"),
        ("let s = sum of (if true then 1) s > 1", "needs a test"),
        ('let s = sum of (if c = "a" then 1  2 * c) s > 1', "'c' is a category"),
        ("feature s: bool  let s = sum of (1) s > 1", "given twice"),
        ("target t: number  if a then 1 else no answer", "cannot give no answer"),
    ],
)
def test_what_is_refused(text, message):
    with pytest.raises(rs.RulesError, match=message):
        rs.parse_rules(text)


def test_what_needs_every_answer_says_so():
    for work in (
        rs.minimize,
        lambda text: rs.export(text, "pla"),
        lambda t: rs.export(t, "dimacs"),
    ):
        with pytest.raises(rs.RulesError, match="rules that always answer"):
            work("if a then 1 if b then 0 else no answer")


@pytest.mark.parametrize("suffix", ["rules", "json"])
def test_saved_scorecards_open(suffix):
    assert rs.load_rules(SAVED / f"rules-3.{suffix}") == rs.parse_rules(CARD)


def random_card(rng):
    """A card on the small domain, with gaps in `debt`."""
    tests = ["age > 24", "debt <= 1", "debt is missing", 'job = "cook"', 'kids > 0 and sex = "f"']
    slopes = ["age above 23", "debt", "debt below 1", "kids"]
    lines = [
        f"if {a} then {rng.randint(-4, 4)} else if {b} then 2" for a, b in [rng.sample(tests, 2)]
    ]
    lines += [f"{rng.choice([-2, -0.5, 1, 1.5])} * {each}" for each in rng.sample(slopes, 2)]
    return f"let s = sum of ({'  '.join(lines)})"


@pytest.mark.parametrize("seed", range(12))
def test_two_cards_are_compared_as_listing_every_input_does(seed):
    rng = random.Random(seed)
    head = """feature age: integer in [20, 28]  feature debt: integer in [-2, 3] or missing
        feature kids: integer in [0, 2]  feature job: {"clerk", "cook", "nurse", "vet"}
        feature sex: {"f", "m"}"""
    one, other = (f"{head} {random_card(rng)}" for _ in range(2))
    first = rs.parse_rules(f"{one} if s >= 3 then 1 else no answer")
    rows = EVERY[first.predict(EVERY) == 1]
    if len(rows):
        least = rs.predict(f"{other} s > 0", rows, show_points=True)["s"].min()
        assert rs.verify(first, f"{other} s >= {least}").status == "proved"
        verdict = rs.verify(first, f"{other} s > {least}")
        assert plain_predict(first, verdict.counterexample) == 1


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.usefixtures("only_the_search")
@pytest.mark.parametrize(
    ("name", "seed"), list(product(["relu in onnx", "boosting in onnx"], range(5)))
)
def test_a_card_holds_against_a_model_up_to_its_true_edge(name, seed, tmp_path):
    model, table, probabilities = fitted(name)
    card = random_card(random.Random(seed))
    points = rs.predict(f"{card} s > 0", table, show_points=True)["s"].to_numpy(float)
    edge = points[probabilities[:, 1] < 0.5].max()
    assert (
        rs.verify(f"{card} if s >= {edge} then 1 else no answer", model, data=table).status
        == "refuted"
    )
    # One more line lifts the rows that the model likes best above that edge.
    best = table.iloc[probabilities[:, 1].argmax()].dropna()
    row = " and ".join(f"{column} = {value!r}" for column, value in best.to_dict().items())
    row += "" if "debt" in best else " and debt is missing"
    policy = f"{card[:-1]} if {row} then 99) if s > {edge} then 1 else no answer"
    verdict = rs.verify(policy, model, data=table, certificate=tmp_path / "c.json")
    assert verdict.status == "proved"
    assert rs.check(tmp_path / "c.json", *verdict.certificate_models)
    text = (tmp_path / "c.json").read_text()
    assert "clipped" in text


def test_a_regressor_stays_within_its_true_distance_of_a_card():
    from sklearn.linear_model import LinearRegression

    rows = pd.DataFrame(product(range(10), range(5)), columns=["a", "b"])
    model = LinearRegression().fit(rows, 2 * rows.a + rows.b)
    card = "let v = sum of (4  2 * a above 2  if b > 2 then 3) else v"
    assert rs.verify(card, model, data=rows, tolerance=4.01).status == "proved"
    assert rs.verify(card, model, data=rows, tolerance=3.99).status == "refuted"
