"""Every kind of claim on every kind of model, against brute force on a small domain.

Each claim is set just inside and just outside the true extreme. The prover gets the domain but no
rows and no random inputs to try, so that only its search can find what there is to find.
"""

from itertools import cycle, product

import numpy as np
import pandas as pd
import pytest
from certified import certified
from scipy.special import expit, logit
from sklearn.ensemble import (
    RandomForestClassifier,
)
from sklearn.neural_network import MLPClassifier
from small_domain import EVERY, MODELS, VALUES, boosted, fitted, labels_for, pipeline_of

import rulescope as rs

pytestmark = [
    pytest.mark.usefixtures("only_the_search"),
    pytest.mark.filterwarnings("ignore:Stochastic Optimizer"),
]
POLICIES = [
    "age > 23 and job != 'vet'",
    "debt is missing or (kids = 1 and not age <= 26)",
    "at least 2 of (age < 22, debt >= 1, sex = 'f', job in {'cook', 'vet'})",
    "0.5 * age - 1.5 * debt + kids > 14.5",
    "age + 3 * (job = 'cook') - 2 * (debt > 0) = 25",
]
HAIR = 2e-4  # in logits
SOME = slice(None, None, 11)  # rows that still have every value of each column


def in_turn(name, cases):
    """Two of the cases, which are others for the next model."""
    first = MODELS.index(name) // 2
    return [cases[first % len(cases)], cases[(first + 2) % len(cases)]]


def position_of(values):
    row = pd.Series(values).reindex(EVERY.columns).fillna(np.nan)
    (at,) = np.flatnonzero(((row == EVERY) | (EVERY.isna() & row.isna())).all(axis=1))
    return at


def on_grid(values):
    return np.reshape(values, [len(each) for each in VALUES.values()])


@pytest.mark.parametrize("name", MODELS)
def test_a_policy_holds_up_to_its_true_extreme(name):
    model, table, probabilities = fitted(name)
    for number, policy in in_turn(name, [*enumerate(POLICIES)]):
        holds = rs.predict(policy, EVERY)["prediction"].to_numpy(bool)
        label = number % 2  # the policy's class needs the threshold on one side of every input
        edge = logit(np.clip(probabilities[holds, 1], 1e-3, 1 - 1e-3).astype(float))
        edge, inward = (edge.min(), HAIR) if label else (edge.max(), -HAIR)
        for shift in (-inward, inward):
            threshold, claim = expit(edge + shift), f'if {policy} then {label} else "any"'
            breaks = holds & ((probabilities[:, 1] >= threshold) != label)
            verdict = certified(claim, model, implies=True, data=table, threshold=threshold)
            assert verdict.status == ("refuted" if breaks.any() else "proved"), (policy, shift)
            assert verdict or breaks[position_of(verdict.counterexample)]


@pytest.mark.parametrize("name", MODELS[1::2])
def test_a_tolerance_holds_up_to_the_largest_change(name):
    model, table, probabilities = fitted(name)
    grid = on_grid(probabilities[:, 1].astype(float))
    present = grid[:, :-1]
    largest = [
        ({"ignores": "sex"}, np.ptp(grid, axis=4).max()),
        ({"ignores": ["debt", "job"]}, np.ptp(grid, axis=(1, 3)).max()),
        ({"increasing": "age"}, (np.maximum.accumulate(grid, axis=0) - grid).max()),
        ({"decreasing": "debt"}, (present - np.minimum.accumulate(present, axis=1)).max()),
    ]
    for claim, change in in_turn(name, largest):
        assert certified(model, **claim, tolerance=change + 1e-4, data=table).status == "proved"
        if change > 1e-4:
            verdict = certified(model, **claim, tolerance=change - 1e-4, data=table)
            one, other = map(position_of, (verdict.counterexample, verdict.counterexample_other))
            assert abs(probabilities[one, 1] - probabilities[other, 1]) > change - 1e-4


@pytest.mark.parametrize("name", MODELS[::2])
def test_a_change_of_class_is_found_just_where_there_is_one(name):
    model, table, probabilities = fitted(name)
    seen, rng = set(), np.random.default_rng(0)
    for threshold in rng.choice(probabilities[:, 1], 5).astype(float):
        threshold, kids, job = (
            float(np.clip(threshold - 1e-5, 0.01, 0.99)),
            *rng.integers(3, size=2),
        )
        classes = on_grid(probabilities[:, 1] >= threshold).astype(int)[:, 4:6, kids, job]
        assume = f"debt >= 2 and kids = {kids} and job = '{VALUES['job'][job]}'"
        for claim, fails in (
            ({"ignores": "sex"}, np.ptp(classes, axis=2).any()),
            ({"increasing": "age"}, (np.diff(classes, axis=0) < 0).any()),
            ({"decreasing": "debt"}, (np.diff(classes, axis=1) > 0).any()),
        ):
            verdict = certified(model, **claim, assume=assume, data=table, threshold=threshold)
            assert verdict.status == ("refuted" if fails else "proved"), (claim, assume)
            seen.add(verdict.status)
    assert seen == {"proved", "refuted"}


@pytest.mark.parametrize(("name", "classes"), list(zip(MODELS, cycle([2, 3]))))
def test_each_row_is_robust_just_where_its_neighbours_agree(name, classes):
    model, table, probabilities = fitted(name, classes)
    grid = on_grid(probabilities.argmax(axis=1))
    is_robust = np.ones(grid.shape, bool)
    for age, debt in product(range(9), range(7)):  # a fifth of the range is 1 for both
        debts = slice(6, 7) if debt == 6 else slice(max(debt - 1, 0), min(debt + 2, 6))
        is_robust[age, debt] = (grid[max(age - 1, 0) : age + 2, debts] == grid[age, debt]).all(
            axis=(0, 1)
        )
    verdict = certified(model, near=0.2, data=table[SOME])
    is_robust = is_robust.ravel()[SOME]
    assert verdict.row_verdicts == tuple(np.where(is_robust, "proved", "refuted"))
    assert (verdict.proved_rows, verdict.unknown_rows) == (is_robust.sum(), 0)


@pytest.mark.parametrize("name", ["relu", "forest"])
def test_a_row_is_fair_only_if_neither_direction_changes_it(name):
    model, table, probabilities = fitted(name)
    is_fair = (
        np.ptp(on_grid(probabilities.argmax(axis=1)), axis=4, keepdims=True).repeat(2, axis=4) == 0
    )
    verdict = certified(model, ignores="sex", near=0, data=table[SOME])
    assert verdict.row_verdicts == tuple(np.where(is_fair.ravel()[SOME], "proved", "refuted"))


@pytest.mark.parametrize(
    ("first", "second", "seed", "classes"),
    [
        ("relu", "relu in onnx", 0, 2),
        ("relu", "relu", 1, 3),
        ("relu", "forest", 0, 2),
        ("boosting", "boosting", 1, 3),
    ],
)
def test_two_models_are_equal_just_where_they_are(first, second, seed, classes):
    (one, table, these), (other, _, those) = fitted(first, classes), fitted(second, classes, seed)
    differs = these.argmax(axis=1) != those.argmax(axis=1)
    for assume in (
        "age > 0",
        *(f"age = {age} and kids = 0 and job = 'cook'" for age in (20, 23, 26)),
    ):
        breaks = differs & rs.predict(assume, EVERY)["prediction"].to_numpy(bool)
        verdict = certified(one, other, assume=assume, data=table)
        assert verdict.status == ("refuted" if breaks.any() else "proved")
        assert verdict or breaks[position_of(verdict.counterexample)]


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_model_with_monotone_constraints_is_proved_monotone(library):
    signs = (1, -1, *[0] * 7)
    learner = boosted(library, monotone_constraints=signs if library == "xgboost" else list(signs))
    model, real = (
        pipeline_of(learner, 1 * (labels_for(0) + EVERY["age"] / 4 > 6.5)),
        EVERY.assign(age=EVERY["age"] + 0.5),
    )
    for table, tolerance in product((EVERY, real), (None, 0)):
        assert certified(model, increasing="age", tolerance=tolerance, data=table)
        assert certified(model, decreasing="debt", tolerance=tolerance, data=table)
    assert np.ptp(on_grid(model.predict(EVERY)), axis=0).any()
    assert certified(model, decreasing="age", data=EVERY).status == "refuted"


def test_a_network_of_positive_weights_is_proved_monotone_on_real_numbers():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(99, 6)), columns=list("abcdef"))
    network = MLPClassifier((16, 8), max_iter=5, random_state=0).fit(rows, rows["a"] > 0)
    network.coefs_ = [
        np.vstack([abs(network.coefs_[0][:1]), network.coefs_[0][1:]]),
        *map(abs, network.coefs_[1:]),
    ]
    network.intercepts_[-1] -= 3
    assert certified(network, increasing="a", data=rows).branches < 10
    assert certified(network, increasing="a", tolerance=0, data=rows)
    assert certified(network, increasing="b", tolerance=0, data=rows).status == "refuted"
    network.coefs_[0][2] = 0
    assert certified(network, ignores="c", data=rows)


def test_ties_between_the_votes_of_a_forest_go_as_they_do_when_it_runs():
    model = pipeline_of(RandomForestClassifier(2, random_state=0), labels_for(0))
    is_tie = model.predict_proba(EVERY)[:, 1] == 0.5
    age, debt, kids, job, sex = EVERY[is_tie].dropna().iloc[0]
    cell = f"age = {age} and debt = {debt} and kids = {kids} and job = '{job}' and sex = '{sex}'"
    for label, threshold, status in ((0, None, "proved"), (1, None, "refuted"), (1, 0.5, "proved")):
        claim = f'if {cell} then {label} else "any"'
        assert (
            certified(claim, model, implies=True, data=EVERY, threshold=threshold).status == status
        )
