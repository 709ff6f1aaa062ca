import itertools
import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from tables import loan_table, uniform_table

import rulescope as rs
from rulescope.evaluation.holdout import hold_out
from rulescope.extraction.trees import trepan
from rulescope.logic.conditions import all_of, conjuncts
from rulescope.logic.printer import print_body

METHODS = [{"method": "list"}, {"method": "list", "linear": True}, {"method": "trepan"}]
every_method = pytest.mark.parametrize("options", METHODS, ids=["list", "linear", "trepan"])
TABLE = uniform_table()


def ring(rows):
    radius = np.hypot(rows["a"] - 0.5, rows["b"] - 0.5) + 0.1 * rows["c"]
    return np.array(["core", "ring", "edge"])[np.digitize(radius, [0.3, 0.5])]


@every_method
@pytest.mark.usefixtures("short_search")
def test_figures_are_those_of_the_printed_rules(options, loans, tmp_path):
    table, test = loans.table, loan_table(500, seed=1)
    result = rs.extract(
        loans.model, table, test=test, max_conditions=8, output=tmp_path / "r.rules", **options
    )
    rules = rs.load_rules(tmp_path / "r.rules")
    assert rules == result.rules
    assert result.conditions <= 8

    def ask(rows):
        feed = {n: rows[[n]].to_numpy(object if n == "region" else "f4") for n in rows.columns[:-1]}
        return onnxruntime.InferenceSession(loans.model).run(None, feed)[0]

    said, ruled = ask(test), rules.predict(test)
    assert result.fidelity == (said == ruled).mean() > 0.93
    assert result.fidelity_interval[0] < result.fidelity < result.fidelity_interval[1]
    assert result.fidelity_on.startswith("500 rows")
    both, either = (said == "deny") & (ruled == "deny"), (said == "deny") | (ruled == "deny")
    assert result.jaccard["deny"] == both.sum() / either.sum()
    assert result.model_accuracy == (said == test["decision"]).mean()
    assert result.rules_accuracy == (ruled == test["decision"]).mean()
    fired = rs.predict(rules, table, show_rule=True)
    agrees = (fired["prediction"] == ask(table)).groupby(fired["rule"])
    assert [r.share for r in result.per_rule if r.rows] == (agrees.size() / len(table)).tolist()
    assert [r.agreement for r in result.per_rule if r.rows] == agrees.mean().tolist()
    assert (rs.parse_rules(str(result)).predict(test) == ruled).all()
    assert json.loads(json.dumps(result.to_dict()))["conditions"] == rules.conditions


@every_method
@pytest.mark.usefixtures("short_search")
@pytest.mark.filterwarnings("ignore:the rules miss most rows")
def test_the_search_never_sees_the_rows_that_measure_it(options):
    changed = TABLE.copy()
    held_out = hold_out(len(TABLE), seed=0)[1]
    changed.iloc[held_out] = uniform_table(len(held_out), seed=9).to_numpy()
    first, second = (rs.extract(ring, t, max_conditions=6, **options) for t in (TABLE, changed))
    assert first.rules.nodes == second.rules.nodes
    assert first.fidelity_rows == len(held_out)
    assert second.fidelity == (second.rules.predict(changed) == ring(changed))[held_out].mean()


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.usefixtures("short_search")
@pytest.mark.filterwarnings("ignore:the rules miss most rows")
def test_one_seed_gives_one_result_on_any_number_of_jobs(linear):
    def rules(**options):
        return rs.extract(ring, TABLE, max_conditions=10, linear=linear, **options).rules

    assert rules(jobs=1) == rules(jobs=2) != rules(jobs=2, seed=1)


def test_a_planted_list_is_recovered_with_nothing_to_spare():
    planted = rs.parse_rules(
        'if age is missing then "ask"\n'
        'if region in {"007", "NA"} and age > 40 then "grant"\n'
        'if owner and `debt ratio` > 0.5 then "watch"\n'
        'else "deny"'
    )
    result = rs.extract(planted, loan_table(4000).drop(columns="decision"), max_conditions=12)
    fresh = loan_table(2000, seed=5)
    assert (result.rules.predict(fresh) == planted.predict(fresh)).mean() > 0.998
    assert result.conditions <= 6


@pytest.mark.parametrize("method", ["list", "trepan"])
def test_m_of_n_is_found(method):
    table = pd.DataFrame(itertools.product([False, True], repeat=8), columns=list("abcdefgh"))
    result = rs.extract(
        lambda rows: rows[list("abcde")].sum(axis=1) >= 3, table, method=method, max_conditions=9
    )
    assert (result.fidelity, result.conditions) == (1, 5)
    assert "at least 3 of" in str(result.rules)


def test_linear_finds_a_sparse_sum_in_the_users_units():
    table = TABLE * [1000, 1, 1, 1]
    result = rs.extract(
        lambda rows: rows["a"] / 1000 + 2 * rows["b"] > 1.5, table, linear=True, max_conditions=6
    )
    assert result.fidelity > 0.995
    assert result.conditions == 2
    assert "b + 0.0005 * a" in print_body(result.rules)


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.usefixtures("short_search")
def test_no_rule_is_dead_and_no_condition_redundant(linear):
    rules = rs.extract(ring, TABLE, max_conditions=16, linear=linear).rules
    assert rs.predict(rules, TABLE, show_rule=True)["rule"].nunique() == rules.leaves
    *cases, default = rules.as_list()
    dense = uniform_table(50_000, seed=3)
    for at, (test, label) in enumerate(cases):
        for dropped in conjuncts(test):
            weaker = (all_of(item for item in conjuncts(test) if item != dropped), label)
            edited = [*cases[:at], weaker, *cases[at + 1 :]]
            other = rs.Rules.from_list(rules.features, rules.target, edited, default.label)
            assert (other.predict(dense) != rules.predict(dense)).any()


def test_trepan_asks_under_each_path_and_grows_best_first(monkeypatch):
    expanded, expand = [], trepan._Grower.expand

    def watch(grower, node, test):
        assert grower._holds(all_of(node.path), node.sample.rows).all()
        assert len(node.sample) >= trepan.ROWS_PER_NODE
        children = expand(grower, node, test)
        expanded.append((node, children))
        return children

    monkeypatch.setattr(trepan._Grower, "expand", watch)
    result = rs.extract(ring, TABLE[:300], method="trepan", max_conditions=8)
    assert max(len(node.path) for node, _ in expanded) >= 2
    waiting = [expanded[0][0]]
    for node, children in expanded:
        assert node.errors == max(leaf.errors for leaf in waiting if leaf.split)
        waiting = [leaf for leaf in waiting + children if leaf is not node]
    assert result.to_dict()["nodes"] == 2 * result.rules.leaves - 1


@every_method
@pytest.mark.usefixtures("short_search")
def test_ctrl_c_keeps_the_best_rules_so_far(options):
    def interrupt(done, state):
        if done > 0.2:
            raise KeyboardInterrupt

    result = rs.extract(ring, TABLE, progress=interrupt, **options)
    assert result.stop_reason == "interrupted"
    assert result.conditions > 0
    assert "Ctrl-C" in str(result)


@every_method
@pytest.mark.usefixtures("short_search")
def test_the_time_limit_keeps_the_best_rules_so_far(options, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(
        "rulescope.core.effort.time", type("Clock", (), {"monotonic": lambda: clock[0]})
    )

    def pass_time(done, state):
        clock[0] += 100 * (done > 0.2)

    result = rs.extract(ring, TABLE, progress=pass_time, time_limit=10, **options)
    assert result.stop_reason == "time limit"
    assert result.conditions > 0


@pytest.mark.parametrize("options", [*METHODS, {"min_fidelity": 0.9}, {"scores": "value"}], ids=str)
def test_a_search_that_had_no_time_gives_no_figure_and_no_file(options, tmp_path):
    model = (lambda rows: 10 * rows["a"]) if "scores" in options else ring
    with pytest.raises(rs.LimitError, match=r"time limit .* before any rule"):
        rs.extract(model, TABLE, time_limit=1e-9, output=tmp_path / "r.rules", **options)
    assert not list(tmp_path.iterdir())


def test_ctrl_c_leaves_an_earlier_result_as_it_was(tmp_path):
    def interrupt(done, state):
        if done > 0.2:
            raise KeyboardInterrupt

    (path := tmp_path / "r.rules").write_text("earlier")
    with pytest.warns(rs.RulescopeWarning, match="stays as it was"):
        found = rs.extract(ring, TABLE, method="trepan", progress=interrupt, output=path)
    assert path.read_text() == "earlier"
    assert rs.load_rules(tmp_path / "r.partial.rules") == found.rules


@every_method
@pytest.mark.usefixtures("short_search")
def test_a_model_of_one_class_gets_one_default_rule(options):
    with pytest.warns(rs.RulescopeWarning, match="'same' for every row"):
        result = rs.extract(lambda rows: ["same"] * len(rows), TABLE, **options)
    assert (print_body(result.rules), result.fidelity) == ('else "same"\n', 1)


@every_method
@pytest.mark.usefixtures("short_search")
def test_awkward_columns(options):
    table = pd.DataFrame(
        {
            "constant": 1.0,
            "empty": np.nan,
            "no text": pd.Series([None] * 12, dtype=object),
            "huge": [1e300, -1e300] * 6,
            "id": [f"row {n}" for n in range(12)],
        }
    )
    result = rs.extract(lambda rows: rows["huge"] > 0, table, max_conditions=2, **options)
    assert (result.fidelity, result.conditions) == (1, 1)


@pytest.mark.usefixtures("short_search")
def test_labels_that_are_not_the_classes_give_a_warning_and_no_accuracy():
    table = TABLE.assign(label=np.where(TABLE["a"] > 0.5, "high", "low"))
    options = {"target": "label", "method": "trepan", "max_conditions": 1}
    with pytest.warns(rs.RulescopeWarning, match="--classes"):
        assert rs.extract(lambda r: r["a"] > 0.5, table, **options).model_accuracy is None
    named = rs.extract(lambda r: r["a"] > 0.5, table, classes=["low", "high"], **options)
    assert named.model_accuracy == 1


def test_monk2_is_matched_on_every_test_row(shared):
    folder = shared / "tabular" / "monk2"
    result = rs.extract(folder / "model.onnx", folder / "train.csv", test=folder / "test.csv")
    assert (result.fidelity, result.conditions) == (1, 12)


@pytest.mark.parametrize("seed", [3, 9])
def test_an_exact_list_shrinks_to_its_m_of_n_tests(seed):
    table = pd.DataFrame(np.random.default_rng(0).random((600, 10)) < 0.5, columns=[*"abcdefghij"])
    result = rs.extract(lambda rows: rows[[*"abcde"]].sum(axis=1) == 3, table, seed=seed)
    assert (result.fidelity, result.conditions) == (1, 10)
