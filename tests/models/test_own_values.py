"""The model gets exactly the user's value, and has one answer for it."""

from itertools import count

import numpy as np
import odd_frames
import onnx.parser
import pandas as pd
import pytest
from networks import linear_model
from opening import answers, bound, graph_of
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import rulescope as rs
from rulescope.files.model_files import sha256_of
from rulescope.models.graph import UnreadableModel
from rulescope.models.onnx.runner import OnnxRunner

SEEDS = range(6)


@pytest.mark.parametrize("fit", odd_frames.FRAMEWORKS)
def test_every_framework_answers_odd_frames_as_it_does_for_its_user(fit):
    for seed in SEEDS:
        model, frame, own = fit(np.random.default_rng(seed))
        opened = (binding := bound(model, frame)).model
        rows = binding.rows.frame
        assert [opened.target.classes[at] for at in opened.predict(rows)] == own, seed
        is_gap = rows.isna().any(axis=1).to_numpy()  # alone, gaps must not change a column's type
        assert (opened.predict(rows[is_gap]) == opened.predict(rows)[is_gap]).all(), seed
        if fit not in (odd_frames.function, odd_frames.catboost):
            graph = opened.graph(opened.features)
            assert [opened.target.classes[at] for at in graph.predict(rows)] == own, seed


def jobs(*cells):
    return pd.DataFrame({"job": pd.Series([*cells] * 12, dtype=object)})


def one_hot(frame, labels, last=None):
    last = last or LogisticRegression(C=100)
    return make_pipeline(OneHotEncoder(handle_unknown="ignore"), last).fit(frame, labels * 12)


@pytest.mark.parametrize("gap", [None, np.nan, ""])
@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize("form", ["frame", "csv"])
def test_a_model_that_a_gap_decides_does_not_ignore_its_column(gap, exported, form, tmp_path):
    data = frame = jobs("a", "b", gap).assign(n="x")
    model = one_hot(frame, [0, 0, 1])
    if exported:
        model = to_onnx(model, frame[:1])
    if form == "csv":
        frame.to_csv(data := tmp_path / "t.csv", index=False)
    assert answers(model, data) == [0, 0, 1] * 12
    assert rs.verify(model, data=data, ignores="job").status == "refuted"


@pytest.mark.parametrize("gaps", [(None, np.nan), ("", None), (np.nan, "")])
def test_kinds_of_gap_in_one_column_must_be_alike_to_the_model(gaps):
    frame = jobs("a", *gaps)
    for model in (one_hot(frame, [0, 0, 1]), lambda r: r["job"].map(repr) == repr(gaps[1])):
        with pytest.raises(rs.ModelError, match=r"a gap in 'job' may be .* tells apart"):
            answers(model, frame)
    alike = one_hot(frame, [0, 1, 1], DecisionTreeClassifier())
    assert graph_of(alike, frame).predict(bound(alike, frame).rows.frame).tolist() == [0, 1, 1] * 12


def test_kinds_of_gap_that_differ_only_beyond_the_rows_stop_a_proof():
    frame = pd.DataFrame(
        {"job": pd.Series([None, np.nan, "a"], dtype=object), "n": [0, 0, 100_000]}
    )
    with pytest.raises(rs.ModelError, match="tells apart"):
        rs.verify(
            "n < 0",
            lambda r: (r["job"].map(repr) == "nan") & (r["n"] == 77_777),
            data=frame,
            every_input=True,
        )
    near = pd.DataFrame({"job": pd.Series([np.nan] * 3 + [None], dtype=object), "n": [6, 7, 8, 7]})
    columns = make_column_transformer((OneHotEncoder(), ["job"]), remainder="passthrough")
    seen = pd.concat([frame, near.assign(n=near["n"] + 70_000)])
    tree = make_pipeline(columns, DecisionTreeClassifier(random_state=0)).fit(
        seen, [0, 0, 0, 0, 1, 0, 0]
    )
    with pytest.raises(rs.ModelError, match="tells apart"):
        graph_of(tree, frame)


def test_an_imputer_gets_the_gap_that_it_looks_for_from_a_file(tmp_path):
    frame = jobs("a", "a", "b", None).assign(n="x")
    steps = SimpleImputer(missing_values=None, strategy="constant", fill_value="b"), OneHotEncoder()
    model = make_pipeline(*steps, LogisticRegression(C=100)).fit(frame, [0, 0, 1, 1] * 12)
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert answers(model, tmp_path / "t.csv") == [0, 0, 1, 1] * 12


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_file_keeps_its_spaces_and_its_case(suffix, tmp_path):
    frame, path = jobs("a", "a ", "A", "2024-01-05 00:00:00"), tmp_path / f"t.{suffix}"
    getattr(frame, f"to_{suffix}")(path, index=False)
    model = one_hot(frame, [0, 1, 2, 3])
    for each in (model, to_onnx(model, frame[:1]), lambda rows: model.predict(rows)):
        assert answers(each, path) == [0, 1, 2, 3] * 12


def test_a_file_gives_a_function_the_types_that_pandas_would(tmp_path):
    (path := tmp_path / "t.csv").write_text("n,x,gaps,flag\n1,1.0,1,True\n2,2.0,,False\n")
    types = pd.read_csv(path).dtypes.tolist()
    model = bound(lambda rows: ~rows["flag"] & (rows["n"].astype(str) == "2"), path).model
    frame = bound(lambda rows: rows["flag"], path).rows.frame
    assert model.runner.restorer.restore(frame, {}).dtypes.tolist() == types
    assert model.predict(frame).tolist() == [0, 1]


def test_spaces_that_pad_a_whole_column_are_layout(tmp_path):
    (tmp_path / "t.csv").write_text("n, job\n1, a\n2, b\n")
    assert answers(one_hot(jobs("a", "b"), [0, 1]), tmp_path / "t.csv") == [0, 1]
    assert answers(one_hot(jobs(" a", " b"), [0, 1]), tmp_path / "t.csv") == [0, 1]


def test_a_file_that_spells_every_category_otherwise_is_refused(tmp_path):
    jobs("A", "B").to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.warns(rs.RulescopeWarning), pytest.raises(rs.DataError, match="knows only 'a'"):
        rs.verify(one_hot(jobs("a", "b"), [0, 1]), data=path, ignores="job")


def test_parquet_tells_empty_text_from_null(tmp_path):
    jobs("a", "", None).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(rs.ModelError, match="tells apart"):
        answers(lambda rows: rows["job"].isna(), tmp_path / "t.parquet")


def test_a_second_table_brings_its_own_gaps():
    binding = bound(lambda rows: rows["job"].map(repr) == "None", jobs("a", "b"))
    assert binding.model.predict(binding.read(jobs("c", None)).frame).tolist() == [0, 1] * 12


def test_values_that_we_cannot_tell_apart_stop_the_run():
    with pytest.raises(rs.ModelError, match="row 2 differently as it stands"):
        answers(lambda rows: rows["job"].map(repr) == "1", jobs(1, "1", "a"))


def test_a_graph_is_held_against_the_users_own_rows(monkeypatch):
    rows, values = np.random.default_rng(0).normal(size=(50, 2)), OnnxRunner._values

    def odd_on_one_row(self, session, names, frame):
        is_odd = (frame.to_numpy() == rows[7]).all(axis=1, keepdims=True)
        return {name: v + is_odd for name, v in values(self, session, names, frame).items()}

    rows[7] = 0.01, 0.02
    monkeypatch.setattr(OnnxRunner, "_values", odd_on_one_row)
    with pytest.raises(UnreadableModel, match="own outputs"):
        graph_of(linear_model([1, -1]), rows)


POINTS = pd.DataFrame({"x": np.arange(300) % 100, "y": np.arange(300) // 100})


def rarely_random(seed):
    dice = np.random.default_rng(seed)
    return lambda r: (r["x"] > 50) | ((r["x"] == 3) & (r["y"] == 0) & (dice.random(len(r)) < 0.5))


def test_a_model_that_answers_at_random_is_refused():
    calls = count()
    noisy = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[N,2] x) => (float[N,2] y)'
        "{ noise = RandomNormalLike(x) y = Add(x, noise) }"
    )
    for model in (
        *map(rarely_random, range(4)),
        lambda rows: rows["x"] > 50 + next(calls) % 2,
        DummyClassifier(strategy="uniform", random_state=0).fit(POINTS, POINTS["y"]),
        noisy,
    ):
        with pytest.raises(rs.ModelError, match="at random"):
            answers(model, POINTS)
    dice = np.random.default_rng(0)
    for domain in ({"boolean": True, "inputs": 2}, {"box": {"f1": (0, 1), "f2": (0, 1)}}):
        with pytest.raises(rs.ModelError, match="at random"):
            rs.verify("f1", lambda x: x[:, 0] > dice.random(len(x)) - 0.5, **domain)


def test_a_row_is_answered_without_regard_to_the_others():
    with pytest.raises(rs.ModelError, match="by that row alone"):
        answers(lambda rows: rows["x"] > rows["x"].median(), POINTS)
    rng = np.random.default_rng(0)
    rows, labels = rng.integers(2, size=(700, 17)) * 1.0, rng.integers(2, size=700)
    ties = KNeighborsClassifier().fit(rows, labels)
    assert answers(ties, rows) == ties.predict(rows).tolist()


def test_unnamed_inputs_take_the_order_that_rules_declare_and_name_it():
    model, table = linear_model([1, 0], -50.5), POINTS[["y", "x"]].assign(unused=0)
    rules = "feature x: number\nfeature y: number\nx > 50.5"
    verdict = rs.verify(rules, model, data=table, scores="logit")
    assert verdict.status == "proved"
    assert any("in this order: 'x', 'y'" in note for note in verdict.notes)
    assert rs.audit(rules, model=model, data=table).fidelity == 1
    assert "order: 'y', 'x'" in bound(model, table[["y", "x"]], scores="logit").model.how_read()
    assert "order" not in bound(lambda rows: rows["x"] > 5, table).model.how_read()


def test_a_hash_covers_the_weights_beside_a_model(tmp_path):
    for weight in (1, 2):
        (folder := tmp_path / str(weight)).mkdir()
        external = {"save_as_external_data": True, "location": "w", "size_threshold": 0}
        onnx.save(linear_model([weight]), folder / "m", **external)
    assert (tmp_path / "1/m").read_bytes() == (tmp_path / "2/m").read_bytes()
    assert sha256_of(tmp_path / "1/m") != sha256_of(tmp_path / "2/m")
