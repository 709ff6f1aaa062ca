"""Measures how near 31 conditions come to a model on test rows, beside other learners.

`tuning` is for choosing settings. The other optional parts take folders in $RULESCOPE_DATA/tabular,
each with train.csv and test.csv (label last) and a classifier in model.onnx.
"""

import warnings

import numpy as np
import workloads
from baselines import release, surrogates
from common import print_table, run_parts, timed

import rulescope as rs

SEEDS = (0, 1)
AUTO = {"auto": {}, "auto --linear": {"linear": True}}
CLASS_METHODS = AUTO | {"list": {"method": "list"}}
NUMBER_METHODS = AUTO | {"tree": {"method": "list"}}
TREE_PEERS = {
    "CART": surrogates.cart,
    "pystreed": surrogates.streed,
    "FIGS": surrogates.figs,
    "Trustee": surrogates.trustee,
}
CLASS_PEERS = TREE_PEERS | {
    "ConTree": surrogates.contree,
    "L1 logistic": surrogates.l1_logistic,
    "FasterRisk": surrogates.fasterrisk,
}
STORED = ("adult", "car", "magic", "segment", "splice")
NUMBER_PEERS = {"CART": surrogates.cart, "pystreed": surrogates.streed, "Cubist": surrogates.cubist}


def ours(table, options):
    """Return the test predictions of our rules, for each seed."""
    found = [rs.extract(table.model, table.train, seed=s, jobs=1, **options).rules for s in SEEDS]
    assert all(rules.conditions <= surrogates.BUDGET for rules in found)
    return [np.asarray(rules.predict(table.test)) for rules in found]


def disagreement(one, other):
    return float((one.astype(str) != other.astype(str)).mean())


def relative_rmse(found, wanted):
    return float(np.sqrt(((found - wanted) ** 2).mean()) / wanted.std())


def compare(names, peers, methods, loss):
    """Print each learner's loss on each table, and how ours stand against the best peer on each."""
    losses, between_seeds = {name: [] for name in [*peers, *methods]}, []
    for table in map(workloads.load, names):
        wanted, prepared = table.ask(table.test), surrogates.Prepared(table)
        for name, peer in peers.items():
            found = prepared.tuned(peer, loss)
            losses[name].append(np.nan if found is None else loss(found, wanted))
        runs = {name: ours(table, options) for name, options in methods.items()}
        for name, own in runs.items():
            losses[name].append(np.mean([loss(found, wanted) for found in own]))
        between_seeds.append(loss(*next(iter(runs.values()))))
    bests = [
        np.nanmin([losses[name] for name in peers if name in some], axis=0)
        for some in (TREE_PEERS, peers)
    ]
    rows = [
        [
            name,
            *(f"{each:.1%}" for each in own),
            *(f"{np.nanmean(own / b) - 1:+.0%}" for b in bests),
        ]
        for name, own in losses.items()
    ]
    rows.append(["between our two seeds", *(f"{each:.1%}" for each in between_seeds), "", ""])
    print_table(["Method", *names, "Against the best tree", "Against the best peer"], rows)


def everyday():
    peers = {name: CLASS_PEERS[name] for name in ("CART", "FIGS", "L1 logistic")}
    compare(workloads.EVERYDAY, peers, CLASS_METHODS, disagreement)


def classes():
    compare(workloads.CLASSES, CLASS_PEERS, CLASS_METHODS, disagreement)


def numbers():
    compare(workloads.NUMBERS, NUMBER_PEERS, NUMBER_METHODS, relative_rmse)


def tuning():
    recipes, cart = workloads.FOR_TUNING, {"CART": surrogates.cart}
    regressors = [name for name in recipes if recipes[name].kind.startswith("regression")]
    compare([name for name in recipes if name not in regressors], cart, CLASS_METHODS, disagreement)
    compare(regressors, cart, NUMBER_METHODS, relative_rmse)


def stored():
    compare(STORED, CLASS_PEERS, CLASS_METHODS, disagreement)


def abstaining():
    rows = []
    for table in map(workloads.load, STORED):
        found = rs.extract(table.model, table.train, test=table.test, agree=0.98)
        theirs = surrogates.purest_leaves(surrogates.Prepared(table), 0.98)
        rows.append(
            [table.name, *(f"{each:.1%}" for each in (found.coverage, found.fidelity, theirs))]
        )
    print_table(["Table", "Answered", "Agreeing", "Answered by CART"], rows)


def rare_classes():
    """Print how much of the rarer class is found, for the loans and at a high threshold."""
    rows = []
    for name, options in [
        *((name, {}) for name in workloads.EVERYDAY),
        ("adult", {"threshold": 0.9}),
    ]:
        table = workloads.load(name)
        found = rs.extract(table.model, table.train, test=table.test, **options)
        recall, label = min((share, label) for label, share in found.recall.items())
        f1 = 2 / (1 / recall + 1 / found.precision[label])
        rows.append([name, f"{recall:.1%}", f"{f1:.3f}"])
    print_table(["Table", "Least recall", "F1 of that class"], rows)


def on_adult():
    table = workloads.load("adult")
    rs.extract(table.model, table.train[:500])  # which compiles
    return timed(rs.extract, table.model, table.train)[1]


def speed():
    print(f"adult: {on_adult():.1f} s, and {release.result_of(on_adult):.1f} s with release 0.1.0")


if __name__ == "__main__":
    warnings.simplefilter("ignore", rs.RulescopeWarning)
    run_parts(
        everyday, classes, numbers, optional=(tuning, stored, abstaining, rare_classes, speed)
    )
