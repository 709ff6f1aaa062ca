"""Frames with every awkward kind of cell, and a model of each framework that depends on them."""

from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest

WORDS = [
    "nurse", "nurse ", " nurse", "Nurse", "Zürich", "Zu\u0308rich", "東京", "大阪", "é", "007", "7",
    "NA", "None", "a  b", " ", "2024-01-05 00:00:00",
]  # fmt: skip
GAPS_BY_TYPE = {
    "object": [None, np.nan, pd.NA, ""],
    "str": [np.nan, ""],
    "string": [pd.NA, ""],
    "category": [np.nan, ""],
}
ROWS = 120


class Fitted(NamedTuple):
    """Holds a model, the frame that its user has, and the model's own answers on that."""

    model: Any
    frame: pd.DataFrame
    answers: list


def odd_text(rng, types=tuple(GAPS_BY_TYPE), gaps=None):
    """Return a column of four odd words and one kind of gap, and a number for each of the five."""
    dtype = types[rng.integers(len(types))]
    kinds = [g for g in GAPS_BY_TYPE[dtype] if gaps is None or any(g is each for each in gaps)]
    cells = [*map(str, rng.choice(WORDS, 4, replace=False)), kinds[rng.integers(len(kinds))]]
    codes = rng.permutation(ROWS) % 5
    column = pd.Series([cells[code] for code in codes], dtype=object)
    if dtype == "category":
        dtype = pd.CategoricalDtype([cell for cell in cells if isinstance(cell, str)])
    return column.astype(dtype), codes


def odd_numbers(rng):
    """Return a column of numbers or flags with gaps, as databases and pandas hold them."""
    numbers = [None, 0, 1, 1] if rng.random() < 0.3 else [None, 0, 3, 12]
    cells = [numbers[at] for at in rng.permutation(ROWS) % 4]
    makers = [bool, int] if numbers[-1] == 1 else [int, float, Decimal, "{}.50".format]
    if rng.random() < 0.4:
        return pd.Series(cells, dtype=["Int64", "Float32", "float32"][rng.integers(3)])
    make, gap = makers[rng.integers(len(makers))], [None, np.nan, pd.NA][rng.integers(3)]
    return pd.Series([gap if cell is None else make(cell) for cell in cells], dtype=object)


def _table(rng, **options):
    """Return a frame, and labels that its gaps and one of its words decide."""
    text, codes = odd_text(rng, **options)
    frame = pd.DataFrame({"size": rng.integers(9, size=ROWS), "job": text})
    return frame.set_axis(rng.permutation(ROWS) + 50), np.isin(codes, (1, 4)).astype(int)


def function(rng):
    frame = _table(rng)[0].reset_index(drop=True).assign(paid=odd_numbers(rng))
    known = {repr(cell) for _, column in frame.items() for cell in column.astype(object)}
    chosen = {cell for cell in sorted(known) if rng.random() < 0.5}

    def model(rows):
        assert rows.dtypes.tolist() == frame.dtypes.tolist()
        return sum(np.isin([*map(repr, c.astype(object))], [*chosen]) for _, c in rows.items())

    return Fitted(model, frame, model(frame).tolist())


def _pipeline(rng, steps, **options):
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.tree import DecisionTreeClassifier

    frame, labels = _table(rng, **options)
    last = [LogisticRegression(C=100), DecisionTreeClassifier(random_state=0)][rng.integers(2)]
    columns = make_column_transformer((make_pipeline(*steps), [1]), remainder="passthrough")
    return make_pipeline(columns, last), frame, labels


def scikit_learn(rng):
    from sklearn.preprocessing import OneHotEncoder

    encoder = OneHotEncoder(handle_unknown="ignore")
    model, frame, labels = _pipeline(rng, [encoder], gaps=(None, np.nan, ""))
    if frame["job"].dtype == object and rng.random() < 0.5:
        frame = frame.to_numpy()
    return Fitted(model.fit(frame, labels), frame, model.predict(frame).tolist())


def onnx(rng):
    import onnxruntime
    from skl2onnx import to_onnx
    from sklearn.preprocessing import OneHotEncoder

    encoder = OneHotEncoder(handle_unknown="ignore")
    model, frame, labels = _pipeline(rng, [encoder], types=["object"], gaps=(None, np.nan, ""))
    frame = frame.astype({"size": np.float32})
    exported = to_onnx(model.fit(frame, labels), frame[:1], options={"zipmap": False})
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    own = session.run(None, {name: frame[[name]].to_numpy() for name in frame})[0]
    return Fitted(exported, frame, own.tolist())


def _estimator_or_booster(rng, estimator, booster_of):
    frame, labels = _table(rng, types=["category"])
    model = estimator.fit(frame, labels)
    return Fitted(
        booster_of(model) if rng.random() < 0.5 else model, frame, model.predict(frame).tolist()
    )


def xgboost(rng):
    library = pytest.importorskip("xgboost")
    estimator = library.XGBClassifier(n_estimators=3, enable_categorical=True, n_jobs=1)
    return _estimator_or_booster(rng, estimator, lambda model: model.get_booster())


def lightgbm(rng):
    library = pytest.importorskip("lightgbm")
    estimator = library.LGBMClassifier(n_estimators=3, learning_rate=1, verbose=-1, n_jobs=1)
    return _estimator_or_booster(rng, estimator, lambda model: model.booster_)


def catboost(rng):
    library = pytest.importorskip("catboost")
    frame, labels = _table(rng, gaps=("",))
    model = library.CatBoostClassifier(
        iterations=5,
        learning_rate=1,
        one_hot_max_size=9,
        verbose=0,
        thread_count=1,
        allow_writing_files=False,
    ).fit(frame, labels, cat_features=["job"])
    return Fitted(model, frame[["job", "size"]], model.predict(frame).tolist())


def pytorch(rng):
    torch = pytest.importorskip("torch")
    frame, _ = _table(rng, types=["category"], gaps=("",))

    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.table = torch.nn.Embedding.from_pretrained(
                torch.tensor([[-9.0], [9], [-9], [-9], [9]])
            )

        def forward(self, x, x_cat):
            return torch.sigmoid(self.table(x_cat[:, 0]) + x / 2)

    codes = torch.tensor(frame["job"].cat.codes.to_numpy(np.int64))[:, None]
    own = Network()(torch.tensor(frame[["size"]].to_numpy(np.float32)), codes)
    return Fitted(Network(), frame, (own[:, 0] > 0.5).int().tolist())


FRAMEWORKS = [function, scikit_learn, onnx, xgboost, lightgbm, catboost, pytorch]
