"""The claims about models that the prover and its certificates are measured on."""

from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import workloads
import xgboost
from baselines import veritas
from common import data_folder

import rulescope as rs

SECONDS = 10
MONOTONE = "total_debit_limit"
LENDING_POLICIES = [
    'if term = 60 and debt_to_income > 30 and inquiries_last_12m >= 5 then 0 else "any"',
    "if term = 36 and debt_to_income < 10 and total_debit_limit > 50000 and delinq_2y = 0"
    ' and accounts_opened_24m <= 2 then 1 else "any"',
]


class Claim(NamedTuple):
    """Holds the arguments of `verify`, any known verdict, and a call that asks Veritas the same."""

    sides: tuple
    options: dict
    expected: str | None = None
    ask_veritas: Any = None


def compile_prover(**options):
    """Prove a small claim about a network and about trees, so that no timed call compiles."""
    rs.verify("a", rs.train_formula("a", epochs=200).model, boolean=True, **options)
    rows, boosters = workloads.plain_boosters((MONOTONE,))
    rs.verify(boosters[0], data=rows[:2], near=0.01, **options)


def everyday(name):
    """Yield what a lender might ask of one model of the loans."""
    table = workloads.load(name)
    return _of_a_lender(table.model, table.train)


def large_boosters(kind):
    """Yield the same about 500 trees, and the policies again with thresholds that are harder."""
    rows, model = workloads.large_booster(kind)
    yield from _of_a_lender(model, rows)
    shared = {"data": rows, "time_limit": SECONDS}
    for policy, thresholds in zip(LENDING_POLICIES, ((0.99, 0.9999), (0.01, 1e-4)), strict=True):
        for threshold in thresholds:
            yield Claim((policy, model), shared | {"implies": True, "threshold": threshold})
    yield Claim((model,), shared | {"ignores": "tax_liens"})


def large_monotone_boosters():
    for kind in ("xgboost", "lightgbm"):
        rows, model = workloads.large_booster(kind, (MONOTONE,))
        for claim in ({}, {"tolerance": 0}):
            options = {"data": rows, "time_limit": SECONDS, "increasing": MONOTONE}
            yield Claim((model,), options | claim, "proved")


def _of_a_lender(model, rows):
    shared = {"data": rows, "time_limit": SECONDS}
    for policy in LENDING_POLICIES:
        yield Claim((policy, model), shared | {"implies": True})
    for claim in (
        {"ignores": "state"},
        {"increasing": "annual_income"},
        {"decreasing": "debt_to_income"},
    ):
        yield Claim((model,), shared | claim)


def acas():
    """Yield the 186 instances of VNN-COMP 2021 in its order, with its verdicts."""
    folder = data_folder("acasxu")
    networks = [f"{a}_{b}" for a, b in product(range(1, 6), range(1, 10))]
    instances = [*product(range(1, 5), networks)]
    instances += zip(range(5, 11), ["1_1", "1_1", "1_9", "2_9", "3_3", "4_5"], strict=True)
    false_on = {
        2: set(networks) - {"1_1", "1_7", "1_8", "1_9", "3_3", "4_2"},
        **dict.fromkeys((3, 4), ("1_7", "1_8", "1_9")),
        **dict.fromkeys((7, 8), networks),
    }
    for number, network in instances:
        files = folder / f"ACASXU_run2a_{network}_batch_2000.onnx", folder / f"prop_{number}.vnnlib"
        verdict = "refuted" if network in false_on.get(number, ()) else "proved"
        yield Claim(files, {"time_limit": 116}, verdict)


def vnncomp(seconds):
    """Yield the instances in `vnncomp/instances.csv`, with their verdicts in the competitions."""
    folder = data_folder("vnncomp")
    for row in pd.read_csv(folder / "instances.csv").itertuples():
        files = folder / row.network, folder / row.property
        yield Claim(files, {"time_limit": seconds}, row.verdict)


def tree_policies():
    """Yield claims that a booster's score in a random box stays below a bound.

    The bounds lie 1 and 4 logits above the highest score that sampling finds there.
    """
    (rows, boosters), rng = workloads.plain_boosters(), np.random.default_rng(0)
    for booster, _ in product(boosters, range(2)):
        low, high = _random_box(rows, rng)
        sample = pd.DataFrame(rng.integers(low, high + 1, (20_000, len(low))), columns=rows.columns)
        box = " and ".join(f"{c} >= {low[c]} and {c} <= {high[c]}" for c in rows)
        for margin in float(_margins(booster, sample).max()) + np.array([1, 4]):
            threshold = float(1 / (1 + np.exp(-margin)))
            options = {"data": rows, "time_limit": SECONDS, "implies": True, "threshold": threshold}
            ask = partial(veritas.policy, booster, [*zip(low, high, strict=True)], margin, SECONDS)
            yield Claim((f'if {box} then 0 else "any"', booster), options, None, ask)


def _margins(booster, rows):
    if isinstance(booster, xgboost.Booster):
        return booster.predict(xgboost.DMatrix(rows), output_margin=True)
    return booster.predict(rows, raw_score=True)


def monotone_trees():
    """Yield claims of monotonicity that are true, since training enforced them."""
    rows, boosters = workloads.plain_boosters((MONOTONE,))
    box = [*zip(rows.min(), rows.max(), strict=True)]
    for booster in boosters:
        ask = partial(veritas.increasing, booster, box, rows.columns.get_loc(MONOTONE), SECONDS)
        options = {"data": rows, "time_limit": SECONDS, "increasing": MONOTONE, "tolerance": 0}
        yield Claim((booster,), options, "proved", ask)


def changed_columns(kind):
    """Yield claims that in a random box a score `ignores` a column, or is `increasing` in it."""
    (rows, boosters), rng = workloads.plain_boosters(), np.random.default_rng(1)
    for booster, _ in product(boosters, range(6)):
        low, high = _random_box(rows, rng)
        at = rng.integers(rows.shape[1])
        low.iloc[at], high.iloc[at] = rows.iloc[:, at].min(), rows.iloc[:, at].max()
        ask = partial(getattr(veritas, kind), booster, [*zip(low, high, strict=True)], at, SECONDS)
        box = {column: (low[column], high[column], "integer") for column in rows}
        yield Claim(
            (booster,),
            {"box": box, "time_limit": SECONDS, "tolerance": 0, kind: rows.columns[at]},
            None,
            ask,
        )


def _random_box(rows, rng):
    """Return the ends of a box in which half of the columns lie near a row's values."""
    row, low, high = rows.iloc[rng.integers(len(rows))], rows.min(), rows.max()
    for column in rng.choice(rows.columns, len(row) // 2, replace=False):
        reach = (high[column] - low[column]) // 8
        low[column] = max(low[column], row[column] - reach)
        high[column] = min(high[column], row[column] + reach)
    return low, high


def stored_policies():
    """Yield the policies in `policies/claims.csv`, about the model in `tabular/adult`."""
    adult = data_folder("tabular/adult")
    shared = {"data": adult / "train.csv", "implies": True, "time_limit": 60}
    for row in pd.read_csv(data_folder("policies") / "claims.csv").itertuples():
        options = shared | {"threshold": row.threshold}
        yield Claim((row.claim, adult / "model.onnx"), options, row.verdict)


def stored_fairness():
    """Yield the claims in `fairness/claims.csv`, that a network ignores a column within a box."""
    folder = data_folder("fairness")
    for row in pd.read_csv(folder / "claims.csv").itertuples():
        options = {"ignores": row.ignores, "box": folder / row.box, "time_limit": 60}
        yield Claim((folder / row.network,), options)
