"""Measures how near 31 conditions come to a model on test rows, beside other learners.

`tuning` is for choosing settings. `stored` takes each folder in $RULESCOPE_DATA/tabular, with
train.csv and test.csv (label last) and a classifier in model.onnx.
"""

import warnings

import numpy as np
import workloads
from baselines import surrogates
from common import data_folder, print_table, run_parts

import rulescope as rs

SEEDS = (0, 1)
LISTS = {"list": {"method": "list"}, "list --linear": {"method": "list", "linear": True}}
CLASS_METHODS = LISTS | {"trepan": {"method": "trepan"}}
NUMBER_METHODS = {"tree": {}, "tree --linear": {"linear": True}}
CLASS_PEERS = {
    "CART": surrogates.cart,
    "pystreed": surrogates.streed,
    "FIGS": surrogates.figs,
    "Trustee": surrogates.trustee,
}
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
    best = np.nanmin([losses[name] for name in peers], axis=0)
    rows = [
        [name, *(f"{each:.1%}" for each in own), f"{np.mean(own / best) - 1:+.0%}"]
        for name, own in losses.items()
    ]
    rows.append(["between our two seeds", *(f"{each:.1%}" for each in between_seeds), ""])
    print_table(["Method", *names, "Against the best peer"], rows)


def everyday():
    peers = {name: CLASS_PEERS[name] for name in ("CART", "FIGS")}
    compare(workloads.EVERYDAY, peers, LISTS, disagreement)


def classes():
    compare(workloads.CLASSES, CLASS_PEERS, CLASS_METHODS, disagreement)


def numbers():
    compare(workloads.NUMBERS, NUMBER_PEERS, NUMBER_METHODS, relative_rmse)


def tuning():
    recipes, cart = workloads.FOR_TUNING, {"CART": surrogates.cart}
    regressors = [name for name in recipes if recipes[name].kind.startswith("regression")]
    compare([name for name in recipes if name not in regressors], cart, LISTS, disagreement)
    compare(regressors, cart, NUMBER_METHODS, relative_rmse)


def stored():
    names = sorted(path.parent.name for path in data_folder("tabular").glob("*/model.onnx"))
    compare(names, CLASS_PEERS, CLASS_METHODS, disagreement)


if __name__ == "__main__":
    warnings.simplefilter("ignore", rs.RulescopeWarning)
    run_parts(everyday, classes, numbers, optional=(tuning, stored))
