import json

import numpy as np
import pandas as pd
import pytest
from opening import bound
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from tables import uniform_table

import rulescope as rs
from rulescope.api.inputs.subject import labelled_rows
from rulescope.evaluation.audit import with_other_values
from rulescope.evaluation.diagnosis import kappa
from rulescope.files.reading import Reading

TABLE = uniform_table(1000)
RULES = 'if a > 0.5 then "yes" if b > 0.9 then "yes" else "no"'


def model(rows):
    return np.where(((rows["a"] > 0.5) & (rows["c"] < 0.98)) | (rows["b"] > 0.9), "yes", "no")


@pytest.mark.parametrize(
    ("rules", "truth", "diagnosis"),
    [
        (RULES, None, "faithful:"),
        ('if d > 0.5 then "yes" else "no"', None, "unfaithful:"),
        (RULES, "a > 0.5 & c < 0.98 | b > 0.9", "faithful and right"),
        (RULES, "b > 0.9", "faithfully wrong"),
        (
            'if d > 0.5 then "yes" else "no"',
            "a > 0.5 & c < 0.98 | b > 0.9",
            "unfaithful: the model fits",
        ),
        ('if d > 0.5 then "yes" else "no"', "d > 0.5", "unfaithful, and the model is wrong"),
    ],
)
def test_diagnoses(rules, truth, diagnosis):
    assert rs.audit(rules, model, TABLE, truth=truth).diagnosis.startswith(diagnosis)


def test_a_rare_class_does_not_flatter_empty_rules():
    report = rs.audit("false", lambda rows: rows["a"] > 0.97, TABLE)
    assert report.fidelity > 0.95
    assert report.diagnosis.startswith("unfaithful")


def test_kappa_is_cohens():
    from sklearn.metrics import cohen_kappa_score

    first, second = np.random.default_rng(0).choice(3, (2, 99), p=[0.7, 0.2, 0.1])
    assert kappa(first, second) == pytest.approx(cohen_kappa_score(first, second))


def test_labels_serve_as_the_truth():
    labels = np.where(TABLE["a"] > 0.5, "yes", "no")
    report = rs.audit(RULES, model, TABLE.assign(y=labels), target="y")
    assert report.truth_agreement == (rs.parse_rules(RULES).predict(TABLE) == labels).mean()
    assert report.model_truth_agreement == (model(TABLE) == labels).mean()


def test_the_worst_rules_come_with_rows_that_show_it():
    (fault,) = rs.audit(RULES, model, TABLE).worst_rules
    wrong = TABLE[(TABLE["a"] > 0.5) & (model(TABLE) == "no")]
    assert (fault.rule, fault.text, fault.disagreements) == (1, 'if a > 0.5 then "yes"', len(wrong))
    assert [example.row - 1 for example in fault.examples] == list(wrong.index[:2])
    assert fault.examples[0].values == wrong.iloc[0][["a", "b"]].to_dict()


def test_rules_that_decay_under_a_shift_are_named():
    same = uniform_table(1000, seed=1)
    shifted = uniform_table(1000, seed=2) + np.array([0, 0, 0.5, 0])
    report = rs.audit(RULES, model, [TABLE, same, shifted])
    assert [[decay.rule for decay in table.decayed] for table in report.tables] == [[], [], [1]]
    assert (
        report.tables[2].fidelity
        == (rs.parse_rules(RULES).predict(shifted) == model(shifted)).mean()
    )
    assert "decays from" in str(report)


def test_a_suspect_column_is_changed_alone(tmp_path):
    table = TABLE.assign(sex=np.where(TABLE["d"] > 0.5, "f", "m"))

    def unfair(rows):
        return (rows["a"] > 0.8) | ((rows["a"] > 0.6) & (rows["sex"] == "m"))

    report = rs.audit("a > 0.7", unfair, table, suspect="sex", output=tmp_path / "label.csv")
    flipping = table[(table["a"] > 0.6) & (table["a"] <= 0.8)].reset_index(drop=True)
    assert report.suspect.flip_rate == len(flipping) / len(table)
    written = pd.read_csv(tmp_path / "label.csv")
    assert written[list("abcd")].equals(flipping[list("abcd")])
    assert (written["sex"] != flipping["sex"]).all()
    assert (written["model after"] == unfair(written)).all()
    assert written["label"].isna().all()
    assert json.loads(json.dumps(report.to_dict()))["suspect"]["flips"] == len(flipping)
    assert rs.audit("a > 0.7", unfair, table, suspect="b").suspect.flips == 0


def test_every_cell_gets_another_value_that_the_column_holds():
    column = pd.Series([1.0, 1, 1, 2, 3, 1, 2] * 30)
    other = with_other_values(column, 0)
    assert (other != column).all()
    assert set(other) == {1, 2, 3}


@pytest.mark.filterwarnings("ignore::rulescope.RulescopeWarning")
@pytest.mark.parametrize(("suffix", "gaps"), [("csv", 10), ("parquet", 0)])
def test_a_word_for_a_gap_is_one_only_in_a_table_without_types(suffix, gaps, tmp_path):
    table = pd.DataFrame({"job": ["a", "b", "NA"] * 10})
    getattr(table, f"to_{suffix}")(path := tmp_path / f"t.{suffix}", index=False)
    rules = rs.parse_rules('feature job: {"a", "b"} or missing  job is missing')
    pipeline = make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier())
    pipeline.fit(pd.DataFrame({"job": ["a", "b", None]}), [0, 0, 1])
    assert rs.predict(rules, path)["prediction"].sum() == gaps
    assert labelled_rows(rules, path, None, Reading()).frame["job"].isna().sum() == gaps
    assert bound(pipeline, path).rows.frame["job"].isna().sum() == gaps
