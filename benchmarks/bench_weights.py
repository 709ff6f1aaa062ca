"""Times exact trees beside affinitree, compares five methods, and refines the promoter theory."""

import json
import os
import sys
import tempfile
import warnings
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import affinitree
import numpy as np
import pandas as pd
from common import data_folder, print_machine, print_table, rulescope, timed
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import rulescope as rs
from rulescope.api.inputs.boxes import Ranges, boxed_model
from rulescope.core.effort import Effort
from rulescope.extraction.trees.entropy import entropy
from rulescope.files.tables import Reading
from rulescope.logic.box import Box
from rulescope.models.network import with_score_per_class
from rulescope.models.options import ModelOptions
from rulescope.models.weights import relu_network
from rulescope.proofs.regions.problem import Problem
from rulescope.proofs.regions.tree import grow


def fastest(work, repeats=1):
    """Return the result and the time of the fastest of some calls."""
    return min((timed(work) for _ in range(repeats)), key=lambda call: call[1])


def our_tree(model, network, box):
    tree = grow(Problem.of_classes(network, box), 10**6, Effort())
    return tree, tree.as_rules(box, [feature.name for feature in model.features], model.target)


@contextmanager
def silenced():
    """Discard standard output at the file descriptor, since affinitree prints from Rust."""
    sys.stdout.flush()
    with open(os.devnull, "w") as nowhere, open(os.dup(1), "w") as kept:
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 1)


def affinitree_tree(network, box):
    size = len(box.low)
    layers = affinitree.Architecture(size)
    for layer in with_score_per_class(network).layers:
        layers.linear(affinitree.AffFunc.from_mats(layer.weights.T.copy(), layer.bias))
        layers.relu() if layer.activation == "relu" else layers.argmax()
    cube = affinitree.Polytope.hyperrectangle(size, list(zip(*box, strict=True)))
    start = affinitree.AffTree.from_poly(cube, affinitree.AffFunc.identity(size), None)
    return affinitree.builder.from_layers(layers, start, None)


def trees(cases):
    """Time our exact trees and affinitree's, from the same weights and box to a tree of classes."""
    rows, ratios = [], []
    for path, box_path, expected in cases:
        model = boxed_model(path, Ranges(box_path, Reading()), ModelOptions())
        network, box = relu_network(model, model.features), Box.of(model.features)
        (tree, rules), ours = fastest(partial(our_tree, model, network, box), 3)
        with silenced():
            peer, theirs = fastest(partial(affinitree_tree, network, box), 3)
        points = box.sample(200, np.random.default_rng(0))
        assert [peer.evaluate(point)[0] for point in points] == rules.predict(points).tolist()
        assert tree.regions == expected
        ratios.append(theirs / ours)
        counts = [f"{tree.regions:,}", f"{len(rules.nodes):,}"]
        rows.append([path.stem, *counts, f"{ours:.3f} s", f"{theirs:.2f} s", f"{ratios[-1]:.0f}"])
    print_table(["Network", "Regions", "Nodes", "Ours", "affinitree", "Times as fast"], rows)
    print(f"Geometric mean: {geometric_mean(ratios):.0f} times as fast.\n")


def acas(path, box, expected):
    """Time counting the regions of an ACAS Xu network, and writing its exact tree."""
    with tempfile.TemporaryDirectory() as folder:
        tree = ["--method", "exact", "--argmin", "-o", Path(folder) / "tree.json"]
        rulescope("regions", path, "--box", box)  # compile before timing
        runs = {
            "`regions`": rulescope("regions", path, "--box", box, "--json"),
            "`extract --method exact -o`": rulescope(
                "extract", path, "--box", box, *tree, "--json"
            ),
        }
    assert all(json.loads(run.out)["regions"] == expected for run in runs.values())
    rows = [[name, f"{run.seconds:.1f} s", f"{run.megabytes:.0f} MB"] for name, run in runs.items()]
    _, seconds = fastest(partial(rs.count_regions, path, box), 2)
    rows.insert(0, ["`count_regions`, once Python has loaded", f"{seconds:.1f} s", ""])
    print_table(["ACAS Xu", "Time", "Peak memory"], rows)


def methods(cases):
    """Print the fidelity, accuracy, size and time of four methods and CART on each network."""
    rows = []
    for path, box, _ in cases:
        table = pd.read_csv(path.with_suffix(".csv"))
        # The box was taken before the rows were rounded, which put a few just outside it.
        ends = pd.read_csv(box, index_col=0)
        table[ends.index] = table[ends.index].clip(ends["low"], ends["high"], axis=1)
        train, test = train_test_split(
            table, test_size=0.3, random_state=0, stratify=table["label"]
        )
        extract = partial(rs.extract, path, train, target="label", test=test, box=box)
        for method in ("exact", "cnet", "trepan", "list"):
            found, seconds = fastest(partial(extract, method=method), 2)
            rows.append(
                [path.stem, method, found.fidelity, found.rules_accuracy, found.conditions, seconds]
            )
        model = boxed_model(path, Ranges(box, Reading()), ModelOptions())
        known, unseen = (part.drop(columns="label") for part in (train, test))
        cart = DecisionTreeClassifier(max_leaf_nodes=32, random_state=0)
        _, seconds = fastest(partial(cart.fit, known, model.predict(known)))
        shares = cart.score(unseen, model.predict(unseen)), cart.score(unseen, test["label"])
        rows.append([path.stem, "CART", *shares, cart.get_n_leaves() - 1, seconds])
    print_table(
        ["Network", "Method", "Fidelity", "Accuracy", "Conditions", "Time"],
        [[n, m, f"{f:.1%}", f"{a:.1%}", f"{c:,}", f"{s:.2f} s"] for n, m, f, a, c, s in rows],
    )


def id3_prediction(rows, labels, row):
    """Predict `row` by ID3 with a branch for each value, growing only the path that it takes."""
    while labels.any() and not labels.all():
        counts = np.array([[(rows[labels == side] == v).sum(0) for side in (0, 1)] for v in "acgt"])
        counts = counts.transpose(2, 0, 1)
        best = (counts.sum(axis=2) * entropy(counts + 1e-12)).sum(axis=1).argmin()
        if (same := rows[:, best] == row[best]).all() or not same.any():
            break
        rows, labels = rows[same], labels[same]
    return labels.mean() > 0.5


def promoters():
    """Print leave-one-out errors on the promoter data, beside backpropagation and ID3."""
    folder = data_folder("promoters")
    table = pd.read_csv(folder / "promoters.csv")
    run = rulescope(
        "refine", folder / "promoters.theory", folder / "promoters.csv",
        "--target", "class", "--folds", len(table), "--json",
    )  # fmt: skip
    found, labels = json.loads(run.out), (table.pop("class") == "promoter").to_numpy()
    # Its weight decay is chosen inside each fold, as KBANN's penalty is.
    network = GridSearchCV(
        MLPClassifier((23,), activation="logistic", solver="lbfgs", max_iter=100, random_state=0),
        {"alpha": [0.001, 0.03, 0.3, 1]},
        scoring="neg_brier_score",
        cv=4,
    )
    inputs, cells = pd.get_dummies(table).to_numpy(float), table.to_numpy(str)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        plain = cross_val_predict(network, inputs, labels, cv=LeaveOneOut())
    id3 = [
        id3_prediction(cells[kept], labels[kept], cells[left][0])
        for kept, left in LeaveOneOut().split(cells)
    ]
    errors = [found[f"{name}_errors"] for name in ("theory", "network", "rule")]
    print_table(
        [
            "Theory",
            "KBANN",
            "Its rules",
            "Backpropagation",
            "ID3",
            "Conditions",
            "Time of `refine`",
        ],
        [
            [
                *errors,
                (plain != labels).sum(),
                (id3 != labels).sum(),
                found["conditions"],
                f"{run.seconds:.0f} s",
            ]
        ],
    )


def main():
    print_machine()
    folder = data_folder("relu")
    listed = pd.read_csv(folder / "regions.csv").itertuples(index=False)
    *small, large = [(folder / model, folder / box, count) for model, box, count in listed]
    acas(*large)
    trees(small)
    methods(small)
    promoters()


if __name__ == "__main__":
    main()
