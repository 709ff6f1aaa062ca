"""Measures how near 31 conditions come to a model on test rows, beside other learners.

The parts are `classes`, `numbers`, `rare` and `speed`. Name some as arguments to run only those.
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import modelled_tables as tables
import numpy as np
import surrogates
from common import data_folder, print_machine, print_table, rulescope, timed
from sklearn.datasets import load_iris
from sklearn.metrics import f1_score
from surrogates import BUDGET, tuned

import rulescope as rs

SEEDS = (0, 1)
LIST, LINEAR = {"list": {}}, {"list --linear": {"linear": True}}
CLASS_PEERS = {
    "CART": surrogates.cart,
    "pystreed": surrogates.streed,
    "FIGS": surrogates.figs,
    "Trustee": surrogates.trustee,
}
NUMBER_PEERS = {"CART": surrogates.cart, "pystreed": surrogates.streed, "Cubist": surrogates.cubist}


def ours(table, seeds=SEEDS, **options):
    """Return the test predictions of our rules, for each seed."""
    found = [rs.extract(table.model, table.train, seed=seed, **options).rules for seed in seeds]
    assert all(rules.conditions <= BUDGET for rules in found)
    return [np.asarray(rules.predict(table.test)) for rules in found]


def disagreement(one, other):
    return float((one.astype(str) != other.astype(str)).mean())


def relative_rmse(found, wanted):
    return float(np.sqrt(((found - wanted) ** 2).mean()) / wanted.std())


def compare(names, peers, methods, loss):
    """Print each learner's loss on each table, and how ours stand against the best peer on each."""
    losses, between_seeds = {name: [] for name in [*peers, *methods]}, []
    for table in map(tables.load, names):
        wanted = table.ask(table.test)
        for name, peer in peers.items():
            found = tuned(peer, table, loss)
            losses[name].append(np.nan if found is None else loss(found, wanted))
        for name, options in methods.items():
            runs = ours(table, **options)
            losses[name].append(np.mean([loss(found, wanted) for found in runs]))
            between_seeds += [] if options else [loss(*runs)]
    best = np.nanmin([losses[name] for name in peers], axis=0)
    rows = [
        [name, *(f"{each:.1%}" for each in own), f"{np.mean(own / best) - 1:+.0%}"]
        for name, own in losses.items()
    ]
    rows.append(["between our two seeds", *(f"{each:.1%}" for each in between_seeds), ""])
    print_table(["Method", *names, "Against the best peer"], rows)


def classes():
    methods = {**LIST, **LINEAR, "trepan": {"method": "trepan"}}
    for names in (tables.STORED, tables.UNTOUCHED):
        compare(names, CLASS_PEERS, methods, disagreement)
    compare(["credit"], {"CART": surrogates.cart}, LIST, disagreement)


def numbers():
    methods = {"tree": {}, "tree --linear": {"linear": True}}
    compare(tables.NUMBERS_UNTOUCHED, NUMBER_PEERS, methods, relative_rmse)


def rare():
    """Print the F1 of the class that the adult model gives from a probability of 0.9."""
    table = tables.load("adult")

    def is_rare(rows):
        return np.array([each[">50K"] for each in table.ask(rows, output=1)]) >= 0.9

    def loss(found, wanted):
        return -f1_score(wanted, found)

    peers = {
        "CART": lambda *given: (
            tree
            for weight in (1, 2, 4, 8)
            for tree in surrogates.cart(*given, class_weight={False: 1, True: weight})
        ),
        "RIPPER": surrogates.ripper,
    }
    answers, score = is_rare(table.with_queries[0]), partial(f1_score, is_rare(table.test))
    rows = [
        [name, f"{score(tuned(peer, table, loss, answers)):.2f}"] for name, peer in peers.items()
    ]
    for flags in ([], ["balanced"], ["linear"], ["balanced", "linear"]):
        runs = ours(table, threshold=0.9, **dict.fromkeys(flags, True))
        f1 = np.mean([score(found == ">50K") for found in runs])
        rows.append([" --".join(["list", *flags]), f"{f1:.2f}"])
    print_table(["Method", "F1"], rows)


def speed():
    """Print the seconds of whole processes, start-up included, once the search is compiled."""
    adult, rows = data_folder("tabular") / "adult", []
    with tempfile.TemporaryDirectory() as folder:
        iris, model = Path(folder) / "iris.csv", Path(folder) / "iris.onnx"
        load_iris(as_frame=True).frame.to_csv(iris, index=False)
        rs.train(iris, target="target", output=model)
        given = [(model, "--data", iris), (adult / "model.onnx", "--data", adult / "train.csv")]
        for flags, options in [
            ([], {}),
            (["--linear"], {"linear": True}),
            (["--method", "trepan"], {"method": "trepan"}),
        ]:
            rulescope("extract", *given[0], *flags)
            seconds = [rulescope("extract", *each, *flags).seconds for each in given]
            rs.extract(model, iris, **options)
            seconds.append(timed(rs.extract, model, iris, **options)[1])
            rows.append([" ".join(["extract", *flags]), *(f"{each:.1f} s" for each in seconds)])
    print_table(["Command", "iris", "adult", "iris, after start-up"], rows)


if __name__ == "__main__":
    print_machine()
    warnings.simplefilter("ignore", rs.RulescopeWarning)
    parts = {part.__name__: part for part in (classes, numbers, rare, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
