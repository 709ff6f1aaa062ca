import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from networks import linear_model
from opening import answers, bound, graph_of
from skl2onnx import to_onnx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from tables import uniform_table

import rulescope as rs
from rulescope.logic.features import Category

TABLE = uniform_table(101)
WEIGHTS = [1, -1, 0.5, -0.5]
LOGITS = TABLE.to_numpy() @ WEIGHTS + 1e-4
POSITIVE = (LOGITS > 0).astype(int).tolist()


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"last": "Sigmoid"},
        {"batch": 1},
        {"batch": 8},
        {"input_shape": ["N", 1, 2, 2]},
        {"input_shape": [1, 1, 1, 4], "batch": 1},
        {"input_shape": [2, 2], "batch": 1},
        {"input_shape": [4], "batch": 1},
        {"input_shape": ["N", "M"]},
    ],
    ids=str,
)
def test_onnx_forms(form):
    assert answers(linear_model(WEIGHTS, 1e-4, **form), TABLE) == POSITIVE


def test_classes_name_unnamed_outputs():
    model = linear_model(np.eye(4)[:, :3])
    best = TABLE.to_numpy()[:, :3].argmax(axis=1)
    assert answers(model, TABLE) == best.tolist()
    assert answers(model, TABLE, classes=["z", "y", "x"]) == ["zyx"[at] for at in best]
    with pytest.raises(rs.ModelError, match="has 3 classes, but 2 names"):
        answers(model, TABLE, classes=["a", "b"])


def test_weights_in_a_file_beside_the_model(tmp_path):
    model = linear_model(WEIGHTS, 1e-4)
    onnx.save(
        model, tmp_path / "m.onnx", save_as_external_data=True, location="w", size_threshold=0
    )
    assert answers(tmp_path / "m.onnx", TABLE) == POSITIVE
    (tmp_path / "w").unlink()
    with pytest.raises(rs.ModelError, match="weights file"):
        answers(tmp_path / "m.onnx", TABLE)


@pytest.fixture(scope="module")
def pipeline():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "width (cm)": rng.random(200).round(2).astype(np.float32),
            "code": rng.choice(["007", "010", "7"], 200),
            "answer": rng.choice(["yes", "no", "none"], 200),
        }
    )
    labels = np.where(table["code"] == "007", "a", np.where(table["answer"] == "none", "b", "c"))
    columns = make_column_transformer((StandardScaler(), [0]), (OneHotEncoder(), [1, 2]))
    return make_pipeline(columns, LogisticRegression()).fit(table, labels), table


@pytest.mark.parametrize("form", ["estimator", "zipmap", "tensors"])
@pytest.mark.parametrize("source", ["frame", "file"])
def test_a_pipeline_gets_its_columns_by_name_and_its_text_as_spelled(
    pipeline, form, source, tmp_path
):
    model, table = pipeline
    expected = model.predict(table).tolist()
    if form != "estimator":
        model = to_onnx(model, table[:1], options={"zipmap": form == "zipmap"})
    data = table.iloc[:, ::-1].assign(unused=1)
    if source == "file":
        data.to_csv(data := tmp_path / "t.csv", index=False)
    assert answers(model, data) == expected
    binding = bound(model, data)
    assert [feature.name for feature in binding.model.features] == list(table)


@pytest.mark.parametrize("form", ["one-hot", "ordinal", "imputed", "one tensor", "train"])
def test_an_export_knows_its_categories_wherever_its_encoder_stands(form, tmp_path, monkeypatch):
    table = pd.DataFrame({"size": ["s", "m", "l"] * 20, "sex": ["f", "m"] * 30}, dtype=object)
    labels, model = (table["sex"] == "f").astype(int), tmp_path / "m.onnx"
    if form == "train":
        monkeypatch.setattr("rulescope.neural.training._MOST_ROUNDS", 2)
        rs.train(table.assign(y=labels), target="y", hidden=[2], output=model)
    else:
        steps = [OneHotEncoder(handle_unknown="ignore")]
        if form == "ordinal":
            steps = [OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)]
        if form == "imputed":
            steps.insert(0, SimpleImputer(missing_values="", strategy="most_frequent"))
        encoder = make_column_transformer((make_pipeline(*steps), [0, 1]))
        rows = table.to_numpy(str).astype(object) if form == "one tensor" else table
        pipeline = make_pipeline(encoder, LogisticRegression()).fit(rows, labels)
        model = to_onnx(pipeline, rows.astype(str) if form == "one tensor" else rows)
    (data := tmp_path / "t.csv").write_text("size,sex\nxl,f\ns,NA\nl,s\n")
    with pytest.warns(rs.RulescopeWarning) as caught:
        frame = bound(model, data).rows.frame
    assert frame["sex"].isna().tolist() == [False, True, False]
    assert [str(warning.message) for warning in caught] == [
        "in 'size', 1 row has a category unknown to the model: 'xl'",
        "in 'sex', 1 row has a category unknown to the model: 's'",
    ]


def test_a_function_gets_the_types_that_it_was_shown():
    table = pd.DataFrame(
        {
            "n": [1, 2, 3],
            "flag": [True, False, True],
            "level": pd.Categorical([10, 20, 10]),
            "text": ["a", None, "b"],
            5: np.float32([0.1, 0.2, np.nan]),
        }
    )

    def model(rows):
        pd.testing.assert_series_equal(rows.dtypes, table.dtypes)
        return rows["text"].fillna("gap")

    assert answers(model, table) == ["a", "gap", "b"]


def test_a_label_does_not_hide_nan():
    rows = TABLE.to_numpy(np.float32)
    classifier = LogisticRegression().fit(rows, POSITIVE)
    classifier.coef_[0, 0] = np.nan
    for model in (classifier, to_onnx(classifier, rows[:1]), linear_model([np.nan, 1, 1, 1])):
        with pytest.raises(rs.ModelError, match="returns NaN"):
            answers(model, rows)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(), "not fitted"),
        (StandardScaler(), "no classifier"),
        (42, "not a int|not of type int"),
        (lambda rows: [1], "must answer each row"),
        (lambda rows: rows["absent"], "KeyError: 'absent'"),
    ],
)
def test_what_is_no_classifier_is_named(model, message):
    with pytest.raises(rs.ModelError, match=message):
        answers(model, TABLE)


@pytest.mark.parametrize("name", ["adult", "car", "magic", "monk2", "segment", "splice"])
def test_public_tabular_models_answer_as_onnxruntime_does(shared, name):
    folder = shared / "tabular" / name
    table = pd.read_csv(folder / "test.csv")
    target, inputs = table.columns[-1], table.iloc[:, :-1]
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    feed = {
        port.name: (inputs if port.name == "X" else inputs[[port.name]]).to_numpy(
            object if "string" in port.type else np.float32
        )
        for port in session.get_inputs()
    }
    expected = session.run(None, feed)[0].tolist()
    assert answers(folder / "model.onnx", folder / "test.csv", target=target) == expected
    if (path := folder / "model_torch.onnx").exists():
        classes = json.loads(path.with_suffix(".classes.json").read_text())
        found = answers(path, folder / "test.csv", target=target, classes=classes)
        assert (table[target] == found).mean() > 0.8


def test_public_exports_answer_as_onnxruntime_does(shared):
    paths = sorted((shared / "onnx").glob("*.onnx"))
    assert paths
    for path in paths:
        session = onnxruntime.InferenceSession(path)
        (port,) = session.get_inputs()
        shape = [size if isinstance(size, int) else 1 for size in port.shape]
        rows = np.random.default_rng(0).normal(size=(20, np.prod(shape))).astype(np.float32)
        scores = [session.run(None, {port.name: row.reshape(shape)})[0].ravel() for row in rows]
        assert answers(path, rows, scores="logit") == [
            s.argmax() if len(s) > 1 else s[0] > 0 for s in scores
        ], path


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner, *_: CalibratedClassifierCV(inner, cv=2),
        lambda inner, *rows: CalibratedClassifierCV(FrozenEstimator(inner.fit(*rows))),
        lambda inner, *_: TunedThresholdClassifierCV(GridSearchCV(inner, {}, cv=2), cv=2),
        lambda inner, *_: VotingClassifier([("only", inner)]),
        lambda inner, *_: OutputCodeClassifier(inner, code_size=4, random_state=0),
        lambda *_: HistGradientBoostingClassifier(max_iter=5, categorical_features=["zone"]),
    ],
    ids=["calibrated", "frozen", "tuned and searched", "voting", "codes", "histogram boosting"],
)
def test_an_encoder_inside_a_wrapper_makes_codes_categories(wrap, tmp_path):
    table = pd.DataFrame({"x": np.arange(90.0), "zone": [10, 20, 30] * 30})
    columns = make_column_transformer((OneHotEncoder(), [False, True]), remainder=StandardScaler())
    labels = table["zone"] == 20
    model = wrap(make_pipeline(columns, LogisticRegression()), table, labels).fit(table, labels)
    table.astype(float).to_csv(tmp_path / "t.csv", index=False)
    assert bound(model, tmp_path / "t.csv").model.features[1] == Category(
        "zone", ("10", "20", "30")
    )
    assert answers(model, tmp_path / "t.csv") == model.predict(table).tolist()


def test_a_column_declared_categorical_is_tested_by_sets_and_given_as_numbers(tmp_path):
    pd.DataFrame({"zone": list(range(8)) * 30}).to_csv(tmp_path / "t.csv", index=False)
    result = rs.extract(
        lambda rows: rows["zone"] % 3 == 1, tmp_path / "t.csv", categorical="Zone", method="trepan"
    )
    assert (result.conditions, result.fidelity) == (3, 1)
    with pytest.raises(rs.DataError, match="no column 'area' for --categorical"):
        answers(lambda rows: rows["zone"], tmp_path / "t.csv", categorical="area")


def test_a_batch_of_gaps_is_still_a_column_of_text(tmp_path):
    table = pd.DataFrame({"x": range(30), "savings": [np.nan, "low", "high"] * 10})
    columns = make_column_transformer((OneHotEncoder(), ["savings"]), remainder="passthrough")
    model = make_pipeline(columns, LogisticRegression()).fit(table, table["savings"].isna())
    table.to_csv(tmp_path / "t.csv", index=False)
    assert answers(model, tmp_path / "t.csv") == [1, 0, 0] * 10


def test_names_from_numpy_become_plain_text():
    model = LogisticRegression().fit(TABLE, POSITIVE)
    model.feature_names_in_ = np.array(TABLE.columns, str)
    assert {type(feature.name) for feature in bound(model, TABLE).model.features} == {str}


def test_a_column_of_integers_is_not_rounded_for_the_model():
    model = bound(lambda rows: rows["n"] > 1.2, pd.DataFrame({"n": [0, 2]})).model
    assert model.predict(pd.DataFrame({"n": [1.5]})).tolist() == [1]


@pytest.mark.parametrize("in_union", [False, True])
def test_the_weights_of_transformers_are_read_and_hide_no_encoder(in_union):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.normal(size=99), "code": rng.integers(3, size=99)})
    parts = [("codes", OneHotEncoder(), ["code"]), ("sizes", "passthrough", ["size"])]
    weights = {"codes": 3, "sizes": -0.5}
    if in_union:
        members = [(part[0], ColumnTransformer([part])) for part in parts]
        first = FeatureUnion(members, transformer_weights=weights)
    else:
        first = ColumnTransformer(parts, transformer_weights=weights)
    model = make_pipeline(first, LogisticRegression()).fit(frame, frame["size"] > frame["code"] - 1)
    assert graph_of(model, frame).inputs.features[1] == Category("code", ("0", "1", "2"))


@pytest.mark.parametrize("as_file", [False, True])
def test_an_encoded_boolean_is_a_boolean_unless_rules_declare_its_categories(as_file, tmp_path):
    data = frame = pd.DataFrame({"owner": [False, True] * 10, "job": list("aabb") * 5})
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(frame, frame["owner"] * 1)
    if as_file:
        frame.to_csv(data := tmp_path / "rows.csv", index=False)
    assert rs.verify("owner", model, data=data).status == "proved"
    spelled = 'feature owner: {"False", "True"}\nif owner = "True" then 1\nelse 0'
    assert rs.verify(spelled, model, data=data).status == "proved"
    assert rs.audit(spelled, model=model, data=data).fidelity == 1
