"""The prover on the models that users ship, beside Marabou and Veritas.

Each part runs alone by its name. Times are of `rulescope.verify` once it is compiled, with reading
the model and replaying the counterexample. The peers' times leave out their start-up too.
"""

import argparse
import time
from statistics import median

import numpy as np
import pandas as pd
from common import data_folder, print_machine, print_table

import rulescope as rs

ADULT = data_folder("tabular") / "adult"
MONOTONE = ["capital_gain", "education_num", "hr_per_week"]


def verified(*sides, **options):
    start = time.perf_counter()
    verdict = rs.verify(*sides, **options)
    return verdict.status, time.perf_counter() - start


def summary(name, results, expected=None):
    """One row of figures. `expected` are the right verdicts, where any are known."""
    statuses, seconds = zip(*results, strict=True)
    wrong = (
        ""
        if expected is None
        else sum("unknown" != s != e for s, e in zip(statuses, expected, strict=True))
    )
    counts = [statuses.count(status) for status in ("proved", "refuted", "unknown")]
    return [name, len(results), *counts, wrong, *(f"{f(seconds):.2f}" for f in (median, max, sum))]


def policies(_):
    claims, shared = (
        pd.read_csv(data_folder("policies") / "claims.csv"),
        {"data": ADULT / "train.csv", "implies": True},
    )
    results = [
        verified(c.claim, ADULT / "model.onnx", threshold=c.threshold, time_limit=60, **shared)
        for c in claims.itertuples()
    ]
    yield summary("Policies on adult", results, claims["verdict"])


def acas(options):
    folder = data_folder("acasxu")
    cases = pd.read_csv(folder / "instances.csv")
    files = [(folder / case.network, folder / case.property) for case in cases.itertuples()]
    ours = [verified(*pair, time_limit=116) for pair in files]
    yield summary("ACAS Xu", ours, cases["verdict"])
    if step := options.marabou_every:
        from baselines import marabou

        limit, expected = options.marabou_seconds, cases["verdict"][::step]
        yield summary(f"ACAS Xu, one in {step}", ours[::step], expected)
        yield summary(
            f"The same by Marabou, {limit:g} s each",
            [marabou.solve(*pair, limit, 2) for pair in files[::step]],
            expected,
        )


def fairness(_):
    folder = data_folder("fairness")
    claims = pd.read_csv(folder / "claims.csv").itertuples()
    yield summary(
        "Fairness",
        [
            verified(folder / c.network, ignores=c.ignores, box=folder / c.box, time_limit=60)
            for c in claims
        ],
    )


def near(_):
    rows, start = pd.read_csv(ADULT / "test.csv").head(1000), time.perf_counter()
    verdict = rs.verify(ADULT / "model.onnx", data=rows, near=0.01)
    counts = verdict.proved_rows, verdict.refuted_rows, verdict.unknown_rows
    yield [
        "--near 0.01 on adult's rows",
        len(rows),
        *counts,
        "",
        "",
        "",
        f"{time.perf_counter() - start:.2f}",
    ]


def boosters(rows, labels, *, is_monotone):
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


def tree_policies(booster, rows, rng):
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


def trees(options):
    """Text columns are given as ordered codes, which Veritas needs."""
    from baselines import veritas

    table = pd.read_csv(ADULT / "train.csv")
    labels, rng = table.pop("income") == ">50K", np.random.default_rng(0)
    rows = table.apply(
        lambda column: column if column.dtype.kind == "i" else column.astype("category").cat.codes
    ).astype(int)
    whole, shared = list(zip(rows.min(), rows.max(), strict=True)), {"data": rows, "time_limit": 10}
    results = {
        name: ([], [])
        for name in ("policies", "--ignores", "--increasing", "--increasing, constrained")
    }

    def add(name, ours, peer, *arguments):
        results[name][0].append(ours)
        results[name][1].append(peer(*arguments, 10) if options.veritas else ("unknown", 0))

    for booster in boosters(rows, labels, is_monotone=False):
        for low, high, margin in tree_policies(booster, rows, rng):
            box = " and ".join(f"{c} >= {low[c]} and {c} <= {high[c]}" for c in rows)
            ours = verified(
                f'if {box} then 0 else "any"',
                booster,
                implies=True,
                threshold=1 / (1 + np.exp(-margin)),
                **shared,
            )
            add(
                "policies", ours, veritas.policy, booster, list(zip(low, high, strict=True)), margin
            )
        for column in ("sex", "race", "country"):
            add(
                "--ignores",
                verified(booster, ignores=column, **shared),
                veritas.ignores,
                booster,
                whole,
                rows.columns.get_loc(column),
            )
        for column in MONOTONE:
            add(
                "--increasing",
                verified(booster, increasing=column, **shared),
                veritas.increasing,
                booster,
                whole,
                rows.columns.get_loc(column),
            )
    for booster in boosters(rows, labels, is_monotone=True):
        for column in MONOTONE:
            ours = verified(booster, increasing=column, **shared)
            add(
                "--increasing, constrained",
                ours,
                veritas.increasing,
                booster,
                whole,
                rows.columns.get_loc(column),
            )
    for name, (ours, theirs) in results.items():
        yield summary(f"Trees, {name}", ours)
        if options.veritas:  # it counts as wrong where it contradicts us
            yield summary(
                "The same by Veritas",
                theirs,
                [s if s != "unknown" else t for (s, _), (t, _) in zip(ours, theirs, strict=True)],
            )


PARTS = {part.__name__: part for part in (policies, acas, fairness, near, trees)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--marabou-every", type=int, default=1, help="0 leaves Marabou out")
    parser.add_argument("--marabou-seconds", type=float, default=116)
    parser.add_argument("--no-veritas", dest="veritas", action="store_false")
    options = parser.parse_args()
    print_machine()
    rs.verify("a", rs.train_formula("a", epochs=200).model, boolean=True)  # compiles the prover
    header = [
        "Work",
        "Claims",
        "Proved",
        "Refuted",
        "Unknown",
        "Wrong",
        "Median s",
        "Most s",
        "Total s",
    ]
    for part in options.parts:
        print_table(header, list(PARTS[part](options)))
