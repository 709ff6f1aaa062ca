import numpy as np
import pandas as pd
import pytest
from opening import answers, bound, graph_of
from sklearn.pipeline import make_pipeline

import rulescope as rs
from rulescope.logic.features import Category

xgboost, lightgbm = pytest.importorskip("xgboost"), pytest.importorskip("lightgbm")
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "net pay": np.where(RNG.random(400) < 0.1, np.nan, RNG.normal(size=400).round(2)),
        "job": pd.Categorical(RNG.choice(["cook", "clerk", "vet"], 400), ["vet", "cook", "clerk"]),
        "age": RNG.integers(18, 80, 400),
    }
)
LABELS = ((TABLE["net pay"] > 0) ^ (TABLE["job"] == "cook")).astype(int) + (TABLE["age"] > 60)


def trained(library, objective, table=TABLE, classes=2):
    """A booster, and its raw output on the table."""
    settings = {"objective": objective, "nthread": 1} | (
        {"num_class": classes} if classes > 2 else {}
    )
    labels = np.minimum(LABELS, classes - 1)
    if library is xgboost:
        rows = xgboost.DMatrix(table, labels, enable_categorical=True)
        return (booster := xgboost.train(settings, rows, 5)), booster.predict(rows)
    booster = lightgbm.train({**settings, "verbose": -1}, lightgbm.Dataset(table, labels), 10)
    return booster, booster.predict(table)


@pytest.mark.parametrize(
    ("library", "objective", "classes", "decide"),
    [
        (xgboost, "binary:logistic", 2, lambda p: p > 0.5),
        (xgboost, "binary:logitraw", 2, lambda z: z > 0),
        (xgboost, "binary:hinge", 2, lambda labels: labels),
        (xgboost, "multi:softprob", 3, lambda p: p.argmax(axis=1)),
        (xgboost, "multi:softmax", 3, lambda labels: labels),
        (lightgbm, "binary", 2, lambda p: p > 0.5),
        (lightgbm, "multiclass", 3, lambda p: p.argmax(axis=1)),
        (lightgbm, "multiclassova", 3, lambda p: p.argmax(axis=1)),
    ],
)
def test_a_booster_and_its_files_answer_by_their_objective(
    library, objective, classes, decide, tmp_path
):
    booster, outputs = trained(library, objective, classes=classes)
    expected = decide(outputs).astype(int).tolist()
    assert len(set(expected)) == classes
    TABLE.iloc[:, ::-1].to_csv(rows := tmp_path / "t.csv", index=False)
    assert answers(booster, TABLE) == expected
    for name in ("m.json", "m.ubj") if library is xgboost else ("m.txt",):
        booster.save_model(tmp_path / name)
        assert answers(tmp_path / name, rows) == expected
    assert objective in bound(booster, TABLE).model.how_read()


@pytest.mark.parametrize(
    ("library", "objective"), [(xgboost, "reg:squarederror"), (lightgbm, "regression")]
)
def test_a_regressor_is_refused(library, objective):
    with pytest.raises(rs.ModelError, match=f"is a regressor .*{objective}"):
        answers(trained(library, objective)[0], TABLE)


@pytest.mark.parametrize(
    ("library", "objective"), [(xgboost, "binary:logistic"), (lightgbm, "binary")]
)
def test_a_booster_of_an_array_takes_the_columns_in_order(library, objective):
    numbers = TABLE.drop(columns="job")
    booster, outputs = trained(library, objective, numbers.to_numpy())
    assert answers(booster, numbers, threshold=0.7) == (outputs >= 0.7).astype(int).tolist()


def test_lightgbm_knows_which_of_its_numbers_are_codes():
    codes = TABLE.assign(job=TABLE["job"].cat.codes)
    rows = lightgbm.Dataset(codes, LABELS > 0, categorical_feature=["job"])
    booster = lightgbm.train({"objective": "binary", "verbose": -1, "nthread": 1}, rows, 10)
    assert bound(booster, codes).model.features[1] == Category("job", ("0", "1", "2"))
    assert answers(booster, codes) == (booster.predict(codes) > 0.5).astype(int).tolist()


@pytest.mark.parametrize(
    "estimator",
    [
        xgboost.XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1),
        lightgbm.LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1),
    ],
    ids=["xgboost", "lightgbm"],
)
@pytest.mark.filterwarnings("ignore:the rules miss most rows")
def test_an_estimator_reads_a_file_and_its_rules_export_to_python_that_runs(estimator, tmp_path):
    estimator.fit(TABLE, LABELS)
    TABLE.to_csv(rows := tmp_path / "t.csv", index=False)
    assert answers(estimator, rows) == estimator.predict(TABLE).tolist()
    rules = rs.extract(estimator, rows, method="trepan", max_conditions=2).rules
    exec(rs.export(rules, "python"), module := {})
    assert module["predict"](TABLE.iloc[0].to_dict()) == rules.predict(TABLE)[0]


@pytest.mark.parametrize(
    ("library", "objective", "name"),
    [(xgboost, "binary:logistic", "m.json"), (lightgbm, "binary", "m.txt")],
)
def test_a_truncated_file_gets_a_message(library, objective, name, cli):
    trained(library, objective)[0].save_model(name)
    TABLE.to_csv("t.csv", index=False)
    with open(name, "r+b") as file:
        file.truncate(900)
    done = cli("extract", name, "--data", "t.csv")
    assert (done.code, done.err.count("\n")) == (2, 1)
    assert f"{name}: this model of {library.__name__} is damaged" in done.err


@pytest.mark.parametrize(
    "names",
    [["Bern", "Genf", "Zürich"], ["Zürich", "Bern", "東京", "Genf", "Évian"], ["Köln", "é", "Ulm"]],
)
def test_xgboost_gets_the_names_that_it_damages_when_it_saves_them(names, tmp_path):
    table = pd.DataFrame({"city": pd.Categorical(names * 30, names)})
    labels = table["city"].cat.codes.tolist()
    model = xgboost.XGBClassifier(n_estimators=2, enable_categorical=True, n_jobs=1)
    model.fit(table, labels).save_model(saved := tmp_path / "m.json")
    for rows in (len(table), 2):  # two rows lack some of the names
        table[:rows].to_csv(path := tmp_path / "t.csv", index=False)
        for each in (model, saved):
            assert answers(each, path) == labels[:rows]
            graph_of(each, path)


def test_names_that_xgboost_has_lost_are_not_guessed(tmp_path):
    table = pd.DataFrame({"city": pd.Categorical(["東京", "大阪", "京都"] * 30)})
    model = xgboost.XGBClassifier(n_estimators=2, enable_categorical=True, n_jobs=1)
    model.fit(table, [0, 1, 2] * 30)
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    with pytest.raises(rs.ModelError, match="does not say which in 'city' are"):
        answers(model, tmp_path / "t.csv")
    assert answers(model, tmp_path / "t.parquet") == model.predict(table).tolist()


@pytest.mark.parametrize("as_sets", ["auto", ["zone"], ["zone", "job"]])
@pytest.mark.parametrize("sizes", [[1, 2, 3], ["s", "m", "l"]])
def test_lightgbms_lists_of_categories_find_their_columns(as_sets, sizes, tmp_path):
    size = pd.Categorical.from_codes(np.arange(400) % 3, sizes, ordered=True)
    table = pd.DataFrame({"zone": np.arange(400) // 3 % 3, "size": size, "job": TABLE["job"]})
    labels = (table["zone"] == 1) ^ (size.codes > 0) ^ (table["job"] == "vet")
    model = lightgbm.LGBMClassifier(n_estimators=5, learning_rate=1, verbose=-1, n_jobs=1)
    model.fit(table, labels, categorical_feature=as_sets)
    table.to_csv(path := tmp_path / "t.csv", index=False)
    for each in (model, model.booster_):
        for data in (table, path):
            assert answers(each, data) == model.predict(table).tolist()
            graph_of(each, data)


def test_a_list_that_fits_two_columns_is_not_guessed(tmp_path):
    size = pd.Categorical(np.arange(400) % 2 + 1, [1, 2, 3], ordered=True)
    table = pd.DataFrame({"floor": np.arange(400) // 2 % 2 + 1, "size": size})
    settings = {"objective": "binary", "verbose": -1, "nthread": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(table, size.codes), 2)
    table.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(rs.ModelError, match="which columns its lists of categories belong to"):
        answers(booster, tmp_path / "t.csv")


def test_a_saved_regressor_stays_one_under_a_logistic_objective(tmp_path):
    model = xgboost.XGBRegressor(n_estimators=2, objective="reg:logistic", n_jobs=1)
    model.fit(TABLE[["age"]], TABLE["age"] / 100).save_model(tmp_path / "m.json")
    assert bound(tmp_path / "m.json", TABLE).model.target.is_number


def test_catboost_takes_its_columns_by_name_also_in_a_pipeline_or_from_its_file(tmp_path):
    catboost, table = pytest.importorskip("catboost"), TABLE[["net pay", "age"]]
    model = catboost.CatBoostClassifier(3, verbose=0, thread_count=1, allow_writing_files=False)
    pipeline = make_pipeline(model).fit(table, table["age"] > 40)
    model.save_model(path := str(tmp_path / "m.cbm"))
    for each in (model, pipeline, catboost.CatBoostClassifier().load_model(path)):
        assert answers(each, TABLE.iloc[:, ::-1]) == (model.predict(table) * 1).tolist()
