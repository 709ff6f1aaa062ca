"""The checker reads the files of XGBoost and LightGBM as those libraries run them."""

from pathlib import Path

import numpy as np
import pytest
from checker_sums import Evaluation
from small_domain import EVERY, labels_for

import rulescope as rs
from rulescope.checker.check import check_document
from rulescope.checker.document import load
from rulescope.checker.domain import Column
from rulescope.checker.model import load_model, scores_of

xgboost, lightgbm = pytest.importorskip("xgboost"), pytest.importorskip("lightgbm")
TABLE = EVERY.astype({"job": "category", "sex": "category"}).assign(kids=EVERY["kids"] / 10 + 0.1)
POLICY = "if age > 22 and job != 'vet' then 0 else \"any\""
IN_POLICY = TABLE.eval("age > 22 and job != 'vet'").to_numpy()


def trained(library, objective, **options):
    """The path of a booster's file, and the library's outputs for every input."""
    labels = labels_for(0, options.get("num_class", 2)) + ("gamma" in objective)
    options |= {"objective": objective, "verbosity": 0, "nthread": 1, "max_depth": 3}
    if library == "xgboost":
        rows = xgboost.DMatrix(TABLE, labels, enable_categorical=True)
        booster, path = xgboost.train(options | {"max_cat_to_onehot": 3}, rows, 6), "model.json"
    else:
        rows, path = TABLE, "model.txt"
        booster = lightgbm.train(options | {"verbosity": -1}, lightgbm.Dataset(TABLE, labels), 6)
    booster.save_model(path)
    return path, booster.predict(rows)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("library", "objective", "options"),
    [
        ("xgboost", "binary:logistic", {"base_score": 0.3}),
        ("xgboost", "binary:logitraw", {"base_score": 0.3}),
        ("xgboost", "reg:squarederror", {"booster": "dart", "rate_drop": 0.5}),
        ("xgboost", "reg:gamma", {"num_parallel_tree": 2}),
        ("lightgbm", "binary", {"sigmoid": 0.7}),
        ("lightgbm", "poisson", {"use_missing": False}),
        ("lightgbm", "multiclassova", {"num_class": 3}),
        ("lightgbm", "huber", {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5}),
    ],
)
def test_its_sums_give_the_librarys_outputs(library, objective, options):
    path, outputs = trained(library, objective, **options)
    entries = [
        {"name": name, "kind": "category", "categories": list(own.cat.categories)}
        if own.dtype == "category"
        else {"name": name, "kind": "number", "range": [own.min(), own.max()], "missing": True}
        for name, own in TABLE.items()
    ]
    columns = {
        e["name"]: Column.of(e | {"range": [*map(float, e.get("range", ()))]}) for e in entries
    }
    entry = {"columns": list(columns), "output": "predict", "decision": {"kind": "values"}}
    points = TABLE.assign(job=TABLE["job"].cat.codes, sex=TABLE["sex"].cat.codes).to_numpy()
    evaluation = Evaluation(list(columns.values()), points[::5])
    read = [evaluation.of(s) for s in scores_of(load_model(path), entry, columns).sums.values()]
    assert np.allclose(np.transpose(read), outputs.reshape(len(TABLE), -1)[::5], atol=1e-5)


@pytest.mark.parametrize(
    ("library", "objective"), [("xgboost", "binary:logistic"), ("lightgbm", "binary")]
)
def test_a_certificate_is_about_the_file_that_ships(library, objective):
    path, outputs = trained(library, objective)
    level = float(outputs[IN_POLICY].max()) + 1e-4
    verdict = rs.verify(
        POLICY, path, implies=True, data=TABLE, threshold=level, certificate="p.json"
    )
    assert verdict.certificate_models == (path,)
    assert not Path("p.model.onnx").exists()
    assert "has 6 trees" in str(check := rs.check("p.json", path))
    assert check
    document = load("p.json")
    document["models"][0]["decision"]["cutoff"] = level - 2e-4
    assert not check_document(document, [load_model(path)])
    assert trained(library, objective, learning_rate=0.9)[1][IN_POLICY].max() > level
    assert not rs.check("p.json", path)
    Path(path).write_bytes(Path(path).read_bytes()[:900])
    with pytest.raises(rs.FileError, match="cannot read this booster"):
        rs.check("p.json", path)


@pytest.mark.parametrize(
    ("library", "objective", "options", "is_own"),
    [
        ("xgboost", "multi:softprob", {"num_class": 3}, True),
        ("lightgbm", "multiclass", {"num_class": 3}, True),
        ("lightgbm", "binary", {"zero_as_missing": True}, False),
    ],
)
def test_reasons_name_the_file_or_else_an_export(library, objective, options, is_own):
    path, _ = trained(library, objective, **options)
    found = rs.why(path, TABLE, row=[5, 700], certificate="p.json")
    assert found.certificate_models == (path if is_own else "p.model.onnx",)
    assert rs.check("p.json", *found.certificate_models)
