import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_score, recall_score

import rulescope as rs

TABLE, TEST = (
    pd.DataFrame(np.random.default_rng(seed).random((3_000, 3)), columns=["debt", "b", "c"])
    for seed in (0, 1)
)


def corner(rows):
    """About 4% are bad, in a corner that no single threshold fits."""
    return np.where(rows["debt"] + rows["b"] > 1.72, "bad", "good")


@pytest.mark.usefixtures("short_search")
def test_precision_and_recall_are_those_of_scikit_learn():
    result = rs.extract(corner, TABLE, test=TEST, max_conditions=2)
    said, ruled = corner(TEST), result.rules.predict(TEST)
    for label in ("bad", "good"):
        assert result.precision[label] == precision_score(said, ruled, pos_label=label)
        assert result.recall[label] == recall_score(said, ruled, pos_label=label)
    assert result.precision["bad"] != result.recall["bad"]
    assert result.constant_fidelity == (said == "good").mean()
    assert result.to_dict()["recall"] == result.recall
    assert f"against {result.constant_fidelity:.1%} for one class always" in str(result)


@pytest.mark.usefixtures("short_search")
def test_a_lost_class_is_a_warning_and_a_note():
    with pytest.warns(rs.RulescopeWarning, match="miss most rows .* 'bad'; try --balanced"):
        result = rs.extract(corner, TABLE, max_conditions=1)
    assert result.recall["bad"] < 1 / 3
    assert "The rules miss most rows to which the model gives 'bad'." in result.notes


def test_balancing_finds_more_of_a_rare_class():
    plain, balanced = (
        rs.extract(corner, TABLE, test=TEST, max_conditions=2, balanced=each)
        for each in (False, True)
    )
    assert balanced.recall["bad"] > plain.recall["bad"] + 0.03
    assert balanced.precision["bad"] > 0.6


@pytest.mark.usefixtures("short_search")
def test_min_fidelity_keeps_a_class_that_it_could_do_without():
    result = rs.extract(corner, TABLE, test=TEST, min_fidelity=0.9)
    assert result.constant_fidelity > 0.95
    assert result.recall["bad"] > 0.5


def test_a_tree_is_not_balanced():
    with pytest.raises(
        rs.OptionError, match="--balanced goes with --method auto, list or scorecard"
    ):
        rs.extract(corner, TABLE, method="trepan", balanced=True)
