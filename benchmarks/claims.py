"""The claims about models that the prover and its certificates are measured on."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import data_folder

ADULT = data_folder("tabular") / "adult"
MONOTONE = ["capital_gain", "education_num", "hr_per_week"]
TREE_SECONDS = 10


class Claim(NamedTuple):
    """Holds the arguments of `verify`, any known verdict, and a call that asks Veritas the same."""

    name: str
    sides: tuple
    options: dict
    expected: str | None = None
    ask_veritas: Any = None


def policies():
    shared = {"data": ADULT / "train.csv", "implies": True, "time_limit": 60}
    for row in pd.read_csv(data_folder("policies") / "claims.csv").itertuples():
        options = shared | {"threshold": row.threshold}
        yield Claim(row.claim, (row.claim, ADULT / "model.onnx"), options, row.verdict)


def acas():
    folder = data_folder("acasxu")
    for row in pd.read_csv(folder / "instances.csv").itertuples():
        files = folder / row.network, folder / row.property
        yield Claim(f"{row.network} {row.property}", files, {"time_limit": 116}, row.verdict)


def fairness():
    folder = data_folder("fairness")
    for row in pd.read_csv(folder / "claims.csv").itertuples():
        options = {"ignores": row.ignores, "box": folder / row.box, "time_limit": 60}
        yield Claim(f"{row.network} {row.ignores}", (folder / row.network,), options)


def near():
    options = {"data": pd.read_csv(ADULT / "test.csv").head(1000), "near": 0.01}
    yield Claim("--near 0.01 on adult's rows", (ADULT / "model.onnx",), options)


def trees():
    """Text columns are given as ordered codes, which Veritas needs."""
    table = pd.read_csv(ADULT / "train.csv")
    labels, rng = table.pop("income") == ">50K", np.random.default_rng(0)
    rows = table.apply(
        lambda column: column if column.dtype.kind == "i" else column.astype("category").cat.codes
    ).astype(int)
    shared = {"data": rows, "time_limit": TREE_SECONDS}

    def about_column(name, booster, kind, column):
        whole = list(zip(rows.min(), rows.max(), strict=True))
        ask = partial(_veritas, kind, booster, whole, rows.columns.get_loc(column))
        return Claim(name, (booster,), shared | {kind: column}, None, ask)

    for booster in _boosters(rows, labels, is_monotone=False):
        for low, high, margin in _tree_policies(booster, rows, rng):
            box = " and ".join(f"{c} >= {low[c]} and {c} <= {high[c]}" for c in rows)
            options = shared | {"implies": True, "threshold": 1 / (1 + np.exp(-margin))}
            ask = partial(_veritas, "policy", booster, list(zip(low, high, strict=True)), margin)
            yield Claim("policies", (f'if {box} then 0 else "any"', booster), options, None, ask)
        for column in ("sex", "race", "country"):
            yield about_column("--ignores", booster, "ignores", column)
        for column in MONOTONE:
            yield about_column("--increasing", booster, "increasing", column)
    for booster in _boosters(rows, labels, is_monotone=True):
        for column in MONOTONE:
            yield about_column("--increasing, constrained", booster, "increasing", column)


def _veritas(kind, *arguments):
    from baselines import veritas

    return getattr(veritas, kind)(*arguments, TREE_SECONDS)


def _boosters(rows, labels, *, is_monotone):
    import lightgbm
    import xgboost

    signs = [int(is_monotone and column in MONOTONE) for column in rows]
    settings = {"n_estimators": 100, "max_depth": 6, "learning_rate": 0.1, "random_state": 0}
    yield (
        xgboost.XGBClassifier(**settings, monotone_constraints=tuple(signs))
        .fit(rows, labels)
        .get_booster()
    )
    yield (
        lightgbm.LGBMClassifier(**settings, num_leaves=64, monotone_constraints=signs, verbose=-1)
        .fit(rows, labels)
        .booster_
    )


def _tree_policies(booster, rows, rng):
    """Boxes around random rows, each with a threshold from its own highest sampled score."""
    import xgboost

    for _ in range(6):
        row, low, high = rows.iloc[rng.integers(len(rows))], rows.min(), rows.max()
        for column in rng.choice(rows.columns, 6, replace=False):
            reach = (high[column] - low[column]) // 8
            low[column], high[column] = (
                max(low[column], row[column] - reach),
                min(high[column], row[column] + reach),
            )
        sample = pd.DataFrame(rng.integers(low, high + 1, (20_000, len(low))), columns=rows.columns)
        is_xgboost = isinstance(booster, xgboost.Booster)
        scores = (
            booster.predict(xgboost.DMatrix(sample), output_margin=True)
            if is_xgboost
            else booster.predict(sample, raw_score=True)
        )
        for beyond in (0.25, 2):
            yield low, high, float(scores.max()) + beyond


SETS = {each.__name__: each for each in (policies, fairness, near, trees, acas)}
