"""A domain that is small enough to list, and a model of each kind that is fitted on it."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

VALUES = {
    "age": range(20, 29),
    "debt": [*range(-2, 4), np.nan],
    "kids": range(3),
    "job": ["clerk", "cook", "nurse", "vet"],
    "sex": ["f", "m"],
}
EVERY = pd.DataFrame(product(*VALUES.values()), columns=list(VALUES)).astype(
    {"job": object, "sex": object}
)
NUMBERS = ["age", "debt", "kids"]
EVERY[NUMBERS] = EVERY[NUMBERS].astype(float)


def boosted(library, **options):
    module = pytest.importorskip(library)
    if library == "xgboost":
        return module.XGBClassifier(n_estimators=12, max_depth=3, n_jobs=1, **options)
    return module.LGBMClassifier(n_estimators=12, num_leaves=7, n_jobs=1, verbose=-1, **options)


LEARNERS = {
    "relu": lambda: MLPClassifier((12, 6), max_iter=40, learning_rate_init=0.01),
    "tanh": lambda: MLPClassifier((6, 3), "tanh", max_iter=40, learning_rate_init=0.01),
    "sigmoid": lambda: MLPClassifier((5,), "logistic", max_iter=40, learning_rate_init=0.03),
    "linear": LogisticRegression,
    "forest": lambda: RandomForestClassifier(6, max_depth=4),
    "boosting": lambda: GradientBoostingClassifier(n_estimators=10),
    "histogram": lambda: HistGradientBoostingClassifier(max_iter=8, max_depth=3),
    "xgboost": lambda: boosted("xgboost"),
    "lightgbm": lambda: boosted("lightgbm"),
}
MODELS = [*LEARNERS, "relu in onnx", "boosting in onnx", "pytorch"]


def labels_for(seed, classes=2):
    rng, debt = np.random.default_rng(seed), EVERY["debt"].fillna(2.5)
    score = np.sin(EVERY["age"] / 1.5) + debt * (EVERY["kids"] - 1) / 2 + (EVERY["job"] == "cook")
    score += 0.5 * (EVERY["sex"] == "f") * EVERY["kids"] + rng.normal(size=len(EVERY)) / 2
    return np.digitize(score, np.quantile(score, np.arange(1, classes) / classes))


def pipeline_of(learner, labels):
    fills_gaps = not type(learner).__name__.startswith(("Hist", "XGB", "LGBM"))
    numbers = make_pipeline(*[SimpleImputer()][:fills_gaps], StandardScaler())
    columns = make_column_transformer(
        (numbers, NUMBERS), (OneHotEncoder(), ["job", "sex"]), sparse_threshold=0
    )
    return make_pipeline(columns, learner).fit(EVERY, labels)


def pytorch_model(classes):
    torch = pytest.importorskip("torch")
    nn, functional = torch.nn, torch.nn.functional

    class Tabular(nn.Module):
        def __init__(self):
            super().__init__()
            self.job, self.sex, self.norm = (
                nn.Embedding(4, 2),
                nn.Embedding(2, 1),
                nn.BatchNorm1d(6),
            )
            self.first, self.last = nn.Linear(6, 6), nn.Linear(6, classes)

        def forward(self, numbers, categories):
            numbers = torch.where(numbers.isnan(), 1.0, numbers) - torch.tensor([24.0, 0, 1])
            x = torch.cat([numbers / 2, self.job(categories[:, 0]), self.sex(categories[:, 1])], 1)
            return self.last(x + functional.leaky_relu(self.norm(self.first(x)), 0.1)).softmax(1)

    torch.manual_seed(1)
    module, table = Tabular().eval(), EVERY.astype({"job": "category", "sex": "category"})
    codes = np.c_[table["job"].cat.codes, table["sex"].cat.codes]
    with torch.no_grad():
        return (
            module,
            table,
            module(torch.tensor(EVERY[NUMBERS].to_numpy("f4")), torch.tensor(codes).long()).numpy(),
        )


@cache
def fitted(name, classes=2, seed=0):
    """A model, a table of every input, and its probabilities there."""
    if name == "pytorch":
        return pytorch_model(classes)
    learner = LEARNERS[name.removesuffix(" in onnx")]().set_params(random_state=seed)
    pipeline = pipeline_of(learner, labels_for(seed, classes))
    if not name.endswith("onnx"):
        return pipeline, EVERY, pipeline.predict_proba(EVERY)
    import onnxruntime

    rows = EVERY.astype(dict.fromkeys(NUMBERS, "f4"))
    model = to_onnx(pipeline, rows[:1], options={"zipmap": False})
    feed = {column: rows[[column]].to_numpy() for column in rows}
    return model, EVERY, onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)[1]
