"""Rules that were learned from a table hold none of its identifiers."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import rulescope as rs
from rulescope.logic.features import Category, Number

ROWS = np.arange(300)
TABLE = pd.DataFrame(
    {
        "email": [f"user{n}@mail.test" for n in ROWS],
        "account": 731_554_021 + ROWS,
        "branch": [f"branch-{n % 30}" for n in ROWS],
        "team": [f"team-{n % 3}" for n in ROWS],
        "debt": ROWS * 7 % 300 / 300,
    }
)


def everything_written(found, folder):
    found.save(folder / "saved.rules")
    forms = ("text", "json", "python", "sql", "datalog", "sympy", "dot")
    shown = [found._repr_html_(), json.dumps(found.to_dict()), (folder / "saved.rules").read_text()]
    return "".join([*shown, *(rs.export(found, form) for form in forms)])


def test_only_the_tested_values_are_written_and_the_columns_keep_their_order(tmp_path):
    def model(rows):
        return (rows["branch"] == "branch-7") | (rows["debt"] > 0.5)

    found = rs.extract(model, TABLE, method="trepan", max_conditions=2, curve=True)
    text = everything_written(found, tmp_path) + "".join(str(p.rules) for p in found.curve)
    assert [name for name in set(TABLE["branch"]) if f'"{name}"' in text] == ["branch-7"]
    assert not [secret for secret in ("@mail", "team-", "731554") if secret in text]
    assert [feature.name for feature in found.rules.features] == list(TABLE)
    assert found.rules.features[1] == Number("account", (7.3e8, 7.4e8))
    assert found.rules.predict(TABLE).tolist() == model(TABLE).astype(int).tolist()


def test_no_rule_names_a_single_row(tmp_path):
    chosen = set(TABLE["email"][:20])
    with pytest.warns(rs.RulescopeWarning, match="miss most rows"):
        found = rs.extract(lambda r: r["email"].isin(chosen), TABLE[["email"]], method="trepan")
    assert "@mail" not in everything_written(found, tmp_path)


def test_a_short_list_of_tested_categories_stays_and_the_rules_still_verify():
    rows = TABLE[["branch", "team"]]
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), list(rows)))
    model = make_pipeline(encoder, DecisionTreeClassifier(random_state=0))
    model.fit(rows, (rows["team"] == "team-1").astype(int))
    rules = rs.extract(model, rows, method="trepan").rules
    assert rules.features == (Category("branch"), Category("team", ("team-0", "team-1", "team-2")))
    assert rs.verify(rules, model, data=rows).status == "proved"


def test_a_refined_theory_lists_no_identifiers():
    table = TABLE[["email"]].assign(a=ROWS % 2 == 0, y=ROWS % 2 == 0)[:40]
    assert "@mail" not in str(rs.refine("ok :- a.", table, target="y", folds=2).rules)
