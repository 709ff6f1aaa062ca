"""Scorecards, the choice among forms, and rules that abstain."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import rulescope as rs
from rulescope.extraction.abstaining import abstaining
from rulescope.extraction.atoms import Atoms
from rulescope.extraction.sample import Sample
from rulescope.extraction.scorecards.bins import Binned
from rulescope.extraction.scorecards.losses import ManyClassLoss, TwoClassLoss
from rulescope.logic.evaluate import Evaluator
from rulescope.logic.features import Boolean, Category, Number
from rulescope.models.points import to_frame


@cache
def table(rows=400):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(10, size=(rows, 5)) * 1.0, columns=list("abcde"))
    return frame.assign(
        job=rng.choice(["cook", "vet", "nurse"], rows),
        gap=frame.a.shift().where(rng.random(rows) < 0.7),
    )


def additive(x):
    points = 3 * (x.a > 4) + 2 * (x.a > 7) + 2 * (x.b <= 2) + 4 * (x.job == "vet") + 2 * (x.c > 3)
    return points + 3 * ((x.d > 5) & (x.e > 5)) + 3 * (x.gap <= 3)


def test_a_planted_card_is_found_where_no_list_comes_near():
    found = rs.extract(lambda x: additive(x) >= 7, table(), max_conditions=8)
    assert (found.method, found.fidelity, found.conditions) == ("scorecard", 1, 8)
    assert "auto chose a scorecard" in str(found)
    (score,) = found.rules.scores
    assert all(band.points == round(band.points) for line in score.lines for band in line)
    assert "  if a > 7" in str(found.rules) or "  if a <= 4" in str(found.rules)
    assert rs.parse_rules(str(found.rules)) == found.rules


def test_auto_keeps_a_list_that_is_exact():
    found = rs.extract(lambda x: (x.a > 4) & (x.job != "vet"), table())
    assert (found.method, found.conditions, found.fidelity) == ("list", 2, 1)


def test_many_classes_each_get_a_score_and_cores_do_not_matter():
    def model(x):
        return np.array(["job", "p", "q"])[
            np.argmax(
                [2.5 + 0 * x.a, 2 * (x.a > 4) + 2 * (x.b > 4), 3 * (x.c > 6) + 2 * (x.d > 4)],
                axis=0,
            )
        ]

    one, other = (
        rs.extract(model, table(), method="scorecard", max_conditions=4, jobs=n) for n in (1, 2)
    )
    assert one.rules == other.rules
    assert ([score.name for score in one.rules.scores], one.fidelity) == (["job_2", "p", "q"], 1)


def test_a_regressor_gets_its_own_amounts_and_slopes():
    def model(x):
        return (
            100 + 2.5 * np.maximum(x.a - 4, 0) - 3 * x.b + 20 * (x.job == "vet") + 7 * x.gap.isna()
        )

    found = rs.extract(
        model, table(), scores="value", method="scorecard", linear=True, max_conditions=5
    )
    assert found.rmse < 0.01, str(found)
    assert "+2.5 * a above 4" in str(found.rules)


@pytest.mark.filterwarnings("ignore:the rules miss most rows")
@pytest.mark.parametrize("budget", [0, 1, 2, 3])
@pytest.mark.parametrize("linear", [False, True])
def test_a_tiny_budget_holds(budget, linear):
    options = {"method": "scorecard", "max_conditions": budget, "linear": linear}
    assert (
        rs.extract(lambda x: additive(x) // 5, table(60), scores="label", **options).conditions
        <= budget
    )


def test_bins_pass_the_rows_that_their_tests_do_and_find_the_best_one():
    rng = np.random.default_rng(0)
    features = [
        Number("x"),
        Number("y", or_missing=True),
        Category("c", ("a", "b", "c"), True),
        Boolean("b", True),
    ]
    rows = (
        np.column_stack(
            [rng.integers(6, size=(200, 2)), rng.integers(3, size=200), rng.integers(2, size=200)]
        )
        * 1.0
    )
    rows[:, 1:][rng.random((200, 3)) < 0.2] = np.nan
    binned, evaluator = (
        Binned.of(atoms := Atoms.of(rows, features), rows),
        Evaluator(to_frame(rows, features)),
    )
    pulls, gains = rng.normal(size=200).astype(np.float32), []
    for atom in range(len(atoms.tests)):
        for negated in range(1 + (not atoms.has_gaps[atom])):
            passing = evaluator.holds(atoms.literal(atom, negated=bool(negated)))
            assert (binned.passing((2 * atom + negated,)) == passing).all()
            gains.append(pulls[passing].sum())
    assert binned.best_literals(np.arange(200), pulls)[0].max() == pytest.approx(max(gains), 1e-5)


@pytest.mark.parametrize(("kind", "totals"), [(TwoClassLoss, 1), (ManyClassLoss, 3)])
def test_pulls_are_the_slopes_of_the_loss(kind, totals):
    rng = np.random.default_rng(0)
    loss = kind(1.0 * (rng.integers(3, size=9) == np.arange(totals)[:, None]), rng.random(9), 0.4)
    at, step = rng.normal(size=(totals, 9)), 1e-6 * rng.normal(size=(totals, 9))
    assert loss(at) - loss(at + step) == pytest.approx(
        (loss.derivatives(at).pulls * step).sum(), 1e-4
    )


def slanted(x):
    return x.a + 0.8 * x.b - x.c + np.sin(3 * x.d) > 3


@pytest.mark.parametrize(("method", "size"), [("auto", 8), ("list", 12)])
def test_rules_abstain_and_say_how_much_they_answer(method, size, tmp_path):
    rows = table(1_200)
    found = rs.extract(
        slanted,
        rows,
        agree=0.9 if method == "list" else 0.97,
        max_conditions=size,
        method=method,
        output=tmp_path / "r.rules",
    )
    answers = rs.load_rules(tmp_path / "r.rules").predict(new := table(20_000))
    is_answered = pd.notna(answers)
    assert (answers == slanted(new))[is_answered].mean() >= (0.9 if method == "list" else 0.97)
    assert found.to_dict()["coverage"] == pytest.approx(is_answered.mean(), abs=0.1)
    assert 0.3 < found.coverage < 1
    assert set(found.coverage_by_class) == {0, 1}
    audit = rs.audit(found, slanted, new)
    assert audit.coverage == is_answered.mean()
    assert audit.fidelity == (answers == slanted(new))[is_answered].mean()


def test_a_small_table_is_told_how_many_rows_it_needs():
    with pytest.raises(rs.DataError, match=r"needs 149 .* at least 373; this has 300"):
        rs.extract(slanted, table(300), agree=0.98)
    assert rs.extract(lambda x: x.a > 4, table(373), agree=0.98).coverage == 1


def test_the_guarantee_holds_as_often_as_it_says():
    """The share of errors among the answers rises slowly through 10%, which is the hardest case."""
    rules = rs.parse_rules("let s = sum of (1 * x) s >= 0")
    grid = np.arange(-50, 50)[:, None] + 0.5
    risks = 0.24 - 0.0044 * abs(grid[:, 0])
    rng = np.random.default_rng(0)

    def sample(size):
        at = rng.integers(100, size=size)
        return Sample(grid[at], 1 * ((grid[at, 0] > 0) != (rng.random(size) < risks[at])))

    broken, searched = [], sample(20_000)
    for _ in range(100):
        try:
            answered = pd.notna(abstaining(rules, searched, sample(3_000), 0.9).rules.predict(grid))
        except rs.LimitError:
            continue
        broken.append(risks[answered].mean() > 0.1)
    assert len(broken) > 50
    assert 0 < sum(broken) <= 0.05 * 100
