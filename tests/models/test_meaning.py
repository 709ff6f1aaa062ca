"""What a model's output is comes from its structure or from the user, and is never guessed."""

import json
from decimal import Decimal

import numpy as np
import onnx.parser
import pandas as pd
import pytest
from opening import answers, bound, graph_of
from scipy.special import expit
from skl2onnx import to_onnx
from sklearn.base import BaseEstimator
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import rulescope as rs

pytestmark = pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
ROWS = np.random.default_rng(0).normal(size=(300, 2)).astype(np.float32)
LOGITS = ROWS @ [3, -2] + 0.5
POSITIVE = (LOGITS > 0).astype(int).tolist()
LABELS = np.where(LOGITS + np.random.default_rng(1).normal(size=300) * 2 > 0, "yes", "no")


def ending_in(steps, output="float[N,1]"):
    """A model that has the logit z and the two logits pair, and makes its output y from those."""
    return onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> g (float[N,2] x) => ({output} y)'
        "<float[2,1] w = {3, -2}, float[1] b = {0.5}, float[2,2] v = {1, 4, 1, -1},"
        " float[2] c = {0, 0.5}, int64[1] second = {1}, float tiny = {0.001}, float most = {0.999},"
        " float one = {1}, float half = {0.5}, float big = {1000}>"
        f"{{ z = Gemm(x, w, b) pair = Gemm(x, v, c) {steps} }}"
    )


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ("y = Identity(z)", "as a logit (by default): class 1 above 0."),
        ("y = Sigmoid(z)", "as a probability (it ends in a sigmoid): class 1 above 0.5."),
        ("p = Sigmoid(z) y = Clip(p, tiny, most)", "as a probability"),
        ("p = Sigmoid(z) q = Max(p, tiny) y = Min(most, q)", "as a probability"),
        ("n = Neg(z) p = Sigmoid(n) y = Sub(one, p)", "as a probability"),
        ("p = Softmax(pair) y = Gather<axis=1>(p, second)", "(it ends in a softmax)"),
        ("k = ArgMax<axis=1>(pair) y = Cast<to=1>(k)", "as labels"),
        ("p = Sigmoid(z) k = Greater(p, half) y = Cast<to=1>(k)", "as labels"),
    ],
)
def test_the_structure_of_an_onnx_graph_says_what_its_output_is(steps, words):
    model = ending_in(steps)
    assert answers(model, ROWS) == POSITIVE
    assert words in bound(model, ROWS).model.how_read()
    graph_of(model, ROWS)


@pytest.mark.parametrize(
    ("steps", "finding", "scores"),
    [
        ("e = Exp(z) s = Add(e, one) y = Div(e, s)", "within 0 and 1", "probability"),
        ("y = Gather<axis=1>(pair, second)", "one column cut", None),
        ("k = Gather<axis=1>(pair, second) y = Mul(half, k)", "one column cut", None),
        ("p = Softmax(pair) y, q = Split<axis=1>(p)", "one column cut", None),
        ("y = Add(z, big)", "both sides of 0", None),
        ("p = Sigmoid(z) y = Log(p)", "both sides of 0", None),
        ("y = Ceil(z)", "whole numbers", "logit"),
    ],
)
def test_values_that_speak_against_a_logit_stop_the_run(steps, finding, scores):
    with pytest.raises(rs.ModelError, match=f"{finding}.*--scores"):
        answers(ending_in(steps), ROWS)
    if scores:
        assert answers(ending_in(steps), ROWS, scores=scores) == POSITIVE


def test_what_the_user_states_must_fit_the_model():
    with pytest.raises(rs.ModelError, match="since it ends in a sigmoid, not a logit"):
        answers(ending_in("y = Sigmoid(z)"), ROWS, scores="logit")
    for kind in ("probability", "label"):
        with pytest.raises(rs.ModelError, match=f"which is no {kind}"):
            answers(ending_in("y = Identity(z)"), ROWS, scores=kind)


def test_a_label_as_a_float_keeps_all_its_classes():
    model = ending_in("three = Concat<axis=1>(z, pair) k = ArgMax<axis=1>(three) y = Cast<to=1>(k)")
    scores = np.c_[LOGITS, ROWS @ [[1, 4], [1, -1]] + [0, 0.5]]
    assert answers(model, ROWS) == scores.argmax(axis=1).tolist()
    assert len(set(scores.argmax(axis=1))) == 3


def test_outputs_of_0_and_1_are_labels_only_until_another_value_shows():
    model = ending_in("r = Relu(z) y = Min(r, one)")
    opened = bound(model, np.array([[5.0, 0], [-5, 0]])).model
    with pytest.raises(rs.ModelError, match=r"gives 0\.5, which is no label"):
        opened.predict(pd.DataFrame({"f1": [0.0], "f2": [0.0]}))


def test_a_rare_class_is_looked_for_before_asking():
    weights = ",".join(["-1"] * 30)
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[N,30] x) => (float[N,1] y)'
        f"<float[30,1] w = {{{weights}}}, float[1] b = {{29.5}}> {{ y = Gemm(x, w, b) }}"
    )
    assert rs.verify(" | ".join(f"~f{n}" for n in range(1, 31)), model, boolean=True)


def test_several_labels_per_row_are_refused():
    network = MLPClassifier((8,), max_iter=200, random_state=0).fit(ROWS, (ROWS > 0) * 1)
    sigmoids = ending_in("y = Sigmoid(pair)", "float[N,2]")
    exported = to_onnx(network, ROWS[:1], options={"zipmap": False})
    for model in (network, exported, sigmoids, network.predict, network.predict_proba):
        with pytest.raises(rs.ModelError, match="several labels per row"):
            answers(model, ROWS)
    assert answers(sigmoids, ROWS, scores="probability") == POSITIVE


@pytest.mark.parametrize("labels", [LABELS, np.digitize(LOGITS, [-1, 1]) * 10])
def test_the_classes_are_the_outputs_and_not_an_inner_classifiers(labels):
    model = OneVsRestClassifier(LogisticRegression()).fit(ROWS, labels)
    exported = to_onnx(model, ROWS[:1], options={"zipmap": False})
    assert answers(exported, ROWS) == model.predict(ROWS).tolist()


@pytest.mark.parametrize(
    "regressor", [LinearRegression(), MLPRegressor(max_iter=2, random_state=0)]
)
def test_a_regressor_is_read_only_against_a_stated_value(regressor):
    expected = (regressor.fit(ROWS, LOGITS).predict(ROWS) >= 0.1).astype(int).tolist()
    for model in (regressor, make_pipeline(regressor), to_onnx(regressor, ROWS[:1])):
        with pytest.raises(rs.ModelError, match="is a regressor"):
            answers(model, ROWS)
        assert answers(model, ROWS, scores="value", threshold=0.1) == expected
        graph_of(model, ROWS, scores="value", threshold=0.1)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x @ [3, -2] + 0.5 > 0,
        lambda x: [float(z > 0) for z in x @ [3, -2] + 0.5],
        lambda x: np.eye(2)[(x @ [3, -2] + 0.5 > 0) * 1],
        LogisticRegression(C=1e9, max_iter=999).fit(ROWS, POSITIVE).predict_proba,
    ],
    ids=["bool", "list", "one-hot", "predict_proba"],
)
def test_what_a_function_may_return_without_saying(function):
    assert answers(function, ROWS) == POSITIVE


@pytest.mark.parametrize(
    ("function", "scores"),
    [
        (lambda x: x @ [3, -2] + 0.5, "logit"),
        (lambda x: expit(x @ [3, -2] + 0.5), "probability"),
        (lambda x: np.c_[0 * x[:, 0], x @ [3, -2] + 0.5], "logit"),
        (lambda x: [Decimal(z) for z in x @ [3, -2] + 0.5], "logit"),
    ],
    ids=["logit", "probability", "scores", "decimals"],
)
def test_a_functions_floats_have_no_meaning_until_it_is_stated(function, scores):
    with pytest.raises(rs.ModelError, match=r"may be amounts.*--scores"):
        answers(function, ROWS)
    assert answers(function, ROWS, scores=scores) == POSITIVE


def test_whole_amounts_are_not_taken_for_classes():
    class Price(BaseEstimator):
        def fit(self, rows, labels):
            self.fitted_ = True
            return self

        def predict(self, rows):
            return rows[:, 0].round() * 50

    def fee(rows):
        return np.where(rows[:, 0] > 0, 250, 100)

    rounded = ending_in("s = Mul(z, big) y = Cast<to=7>(s)", "int64[N,1]")
    for model in (fee, Price().fit(ROWS, LOGITS), rounded):
        with pytest.raises(rs.ModelError, match="may be amounts"):
            answers(model, ROWS)
    assert answers(fee, ROWS, scores="label") == fee(ROWS).tolist()
    assert bound(fee, ROWS, scores="value").model.target.is_number
    tens = LogisticRegression().fit(ROWS, fee(ROWS))
    assert answers(tens.predict, ROWS) == tens.predict(ROWS).tolist()


@pytest.mark.parametrize(
    ("steps", "output", "amounts"),
    [
        ("y = Identity(z)", "float[N,1]", LOGITS),
        ("y = Identity(z)", "float[N,1]", LOGITS.round().clip(-2, 2)),
        ("y = Identity(z)", "float[N,1]", [f"${z:.2f}" for z in LOGITS]),
        ("y = Sigmoid(z)", "float[N,1]", expit(LOGITS).round(1)),
        ("y = Identity(pair)", "float[N,2]", LOGITS),
    ],
    ids=["real", "whole", "text", "rates", "two outputs"],
)
def test_a_target_of_amounts_speaks_against_a_classifier(steps, output, amounts):
    model, table = ending_in(steps, output), pd.DataFrame(ROWS, columns=["a", "b"])
    with pytest.raises(rs.ModelError, match=r"the target 'y' holds .* regressor"):
        answers(model, table.assign(y=amounts), target="y")
    assert answers(model, table.assign(y=LABELS), target="y") == POSITIVE


def test_so_does_a_column_beside_the_inputs_that_the_output_follows():
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[N,1] a, float[N,1] b) => (float[N,1] y)'
        "{ y = Add(a, b) }"
    )
    table = pd.DataFrame(ROWS, columns=["a", "b"]).assign(name="x", other=LOGITS[::-1])
    assert answers(model, table) == (ROWS.sum(axis=1) > 0).tolist()
    with pytest.raises(rs.ModelError, match="close to the column 'profit'"):
        answers(model, table.assign(profit=ROWS.sum(axis=1).round(1)))


def test_several_logits_with_a_target_of_flags_are_not_taken_for_rival_classes():
    model = ending_in("y = Concat<axis=1>(z, pair)", "float[N,3]")
    with pytest.raises(rs.ModelError, match="several labels per row"):
        answers(model, pd.DataFrame(ROWS, columns=["a", "b"]).assign(y=POSITIVE), target="y")


@pytest.mark.parametrize("positive", [None, 0, "1"])
@pytest.mark.parametrize(
    ("steps", "output"),
    [
        ("y = Identity(z)", "float[N,1]"),
        ("p = Sigmoid(z) y = Clip(p, tiny, most)", "float[N,1]"),
        ("y = Identity(pair)", "float[N,2]"),
        ("y = Softmax(pair)", "float[N,2]"),
        ("y = LogSoftmax(pair)", "float[N,2]"),
    ],
)
def test_a_threshold_is_on_the_positive_class_in_every_form_of_output(steps, output, positive):
    expected = expit(-LOGITS) < 0.8 if positive == 0 else expit(LOGITS) >= 0.8
    model, options = ending_in(steps, output), {"threshold": 0.8, "positive": positive}
    assert answers(model, ROWS, **options) == expected.astype(int).tolist()
    assert not graph_of(model, ROWS, **options).layers


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), RandomForestClassifier(4, random_state=0)]
)
def test_a_threshold_takes_the_place_of_a_models_own_label(estimator, exported):
    probabilities = estimator.fit(ROWS, LABELS).predict_proba(ROWS)
    model = to_onnx(estimator, ROWS[:1]) if exported else estimator
    expected = np.where(probabilities[:, 0] >= 0.25, "no", "yes").tolist()
    assert answers(model, ROWS, threshold=0.25, positive="no") == expected


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (LogisticRegression(), {"raw_scores": True}),
        (GradientBoostingClassifier(n_estimators=20), {"raw_scores": True}),
        (SGDClassifier(alpha=0.1, random_state=0), None),
    ],
)
@pytest.mark.parametrize("positive", ["no", "yes"])
def test_a_logit_beside_its_negation_is_not_doubled(estimator, options, positive):
    probability = expit(estimator.fit(ROWS, LABELS).decision_function(ROWS))
    is_yes = probability >= 0.7 if positive == "yes" else 1 - probability < 0.7
    model = to_onnx(estimator, ROWS[:1], options=options)
    found = answers(model, ROWS, scores="logit", threshold=0.7, positive=positive)
    assert found == np.where(is_yes, "yes", "no").tolist()


@pytest.mark.parametrize("positive", [False, "False", "false", "0", "0.0"])
def test_a_boolean_class_may_be_named_as_the_table_spells_it(positive):
    model = LogisticRegression().fit(ROWS, LABELS == "yes")
    expected = (model.predict_proba(ROWS)[:, 0] < 0.8).astype(int).tolist()
    assert answers(model, ROWS, threshold=0.8, positive=positive) == expected


def test_a_fixed_threshold_needs_no_fitting_of_its_own():
    frame = pd.DataFrame(ROWS, columns=["a", "b"])
    model = FixedThresholdClassifier(LogisticRegression().fit(frame, LABELS), threshold=0.8)
    expected = np.where(model.estimator.predict_proba(frame)[:, 1] >= 0.8, "yes", "no")
    assert answers(model, frame[["b", "a"]]) == expected.tolist()


def test_of_several_outputs_the_one_that_is_read_is_named():
    model = ending_in("y = Sigmoid(z)", "float[N,2] pair, float[N,1]")
    assert "read at its output 'pair', as 2 scores" in bound(model, ROWS).model.how_read()


def test_an_estimator_that_predicts_none_of_its_classes_is_refused():
    class GivesMargins(LogisticRegression):
        def predict(self, rows):
            return self.decision_function(rows)

    with pytest.raises(rs.ModelError, match="none of its classes"):
        answers(GivesMargins().fit(ROWS, LABELS), ROWS)


@pytest.mark.parametrize(
    "wrapper",
    [
        FixedThresholdClassifier(LogisticRegression(), threshold=0.8),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.8, pos_label="no"),
        FixedThresholdClassifier(LinearSVC(), threshold=0.4, pos_label="no"),
        TunedThresholdClassifierCV(make_pipeline(StandardScaler(), LogisticRegression())),
        GridSearchCV(FixedThresholdClassifier(LogisticRegression()), {"threshold": [0.2]}),
    ],
)
def test_a_wrappers_own_threshold_is_read(wrapper):
    model = make_pipeline(StandardScaler(), wrapper).fit(ROWS, LABELS)
    assert answers(model, ROWS) == model.predict(ROWS).tolist()
    assert "is at least 0." in bound(model, ROWS).model.how_read()
    graph_of(model, ROWS)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (lambda x: x[:, 0], {"threshold": 1}, "between 0 and 1"),
        (lambda x: x[:, 0], {"positive": 1}, "so give that too"),
        (
            lambda x: x[:, 0],
            {"threshold": 0.5, "positive": "yes", "scores": "logit"},
            "names no class",
        ),
        (lambda x: x[:, 0] > 0, {"threshold": 0.5}, "gives labels"),
        (lambda x: x[:, [0, 1, 1]], {"threshold": 0.5, "scores": "logit"}, "for two classes"),
        (LinearSVC().fit(ROWS, LABELS), {"threshold": 0.5}, "LinearSVC gives none"),
    ],
)
def test_options_that_do_not_fit_are_named(model, options, message):
    with pytest.raises(rs.RulescopeError, match=message):
        answers(model, ROWS, **options)


def test_every_command_takes_a_threshold_and_says_how_it_read_the_model(cli, short_search):
    onnx.save(ending_in("y = Sigmoid(z)"), "m.onnx")
    pd.DataFrame(ROWS, columns=["f1", "f2"]).to_csv("rows.csv", index=False)
    pd.DataFrame({"feature": ["f1", "f2"], "low": -4, "high": 4}).to_csv("box.csv", index=False)
    rules = "3 * f1 - 2 * f2 > 0.886294"  # 0.5 less than the logit of 0.8
    commands = [
        ["extract", "m.onnx", "--data", "rows.csv", "--method", "exact"],
        ["audit", rules, "--model", "m.onnx", "--data", "rows.csv"],
        ["explain", "m.onnx", "--data", "rows.csv", "--row", "1"],
        ["verify", "3 * f1 - 2 * f2 > 0.9", "m.onnx", "--implies", "--box", "box.csv"],
    ]
    for command in commands:
        done = cli(*command, "--threshold", "0.8", "--json")
        found = json.loads(done.out)
        assert (done.code, found.get("fidelity", 1)) == (0, 1)
        assert any("1 where its probability is at least 0.8" in note for note in found["notes"])
    assert cli("verify", "3 * f1 - 2 * f2 > 0.8", *commands[-1][2:], "--threshold", "0.8").code == 1
    assert cli("regions", "m.onnx", "--box", "box.csv", "--threshold", "0.8").out == "1\n"
    assert "probability is at least 0.8" in rs.report(rules, "m.onnx", "rows.csv", threshold=0.8)


@pytest.mark.parametrize("method", ["list", "exact", "audit", "report"])
def test_one_answer_for_all_rows_is_never_just_faithful(method):
    model = ending_in("s = Add(z, big) y = Sigmoid(s)")
    with pytest.warns(rs.RulescopeWarning, match="gives 1 for every row"):
        result = (
            getattr(rs, method)("f1 > -99", model, ROWS)
            if method in ("audit", "report")
            else rs.extract(model, ROWS, method=method)
        )
    assert "agreeing with it shows nothing" in str(result)
