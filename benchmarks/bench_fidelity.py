"""Measures disagreement with the model at 31 conditions, on test rows, beside CART and Trustee.

Our methods run as whole processes with default settings. They are given `train.csv` alone, and keep
a fifth of it from the search as they always do. The peers learn from all of it. The row "best
peer" is not run: it is read from `best_peer.csv`.
"""

import json
import tempfile
import time
import warnings
from pathlib import Path
from statistics import mean, stdev

import numpy as np
import onnxruntime
import pandas as pd
from common import data_folder, print_machine, print_table, rulescope
from sklearn.tree import DecisionTreeClassifier
from trustee import ClassificationTrustee

import rulescope as rs

BUDGET = 31
SEEDS = range(5)
AVERAGED = ["adult", "car", "magic", "segment", "splice"]
OURS = {"list": [], "list --linear": ["--linear"], "trepan": ["--method", "trepan"]}


class Task:
    """Holds one data set, and its model's answers from onnxruntime rather than our own loader."""

    def __init__(self, name):
        self.folder = data_folder("tabular") / name
        self.session = onnxruntime.InferenceSession(self.folder / "model.onnx")
        train, test = (pd.read_csv(self.folder / f"{part}.csv") for part in ("train", "test"))
        self.target = train.columns[-1]
        self.train, self.test = train.iloc[:, :-1], test.iloc[:, :-1]
        self.train_answers, self.test_answers = self.ask(self.train), self.ask(self.test)
        encoded = pd.get_dummies(pd.concat([self.train, self.test])).to_numpy(float)
        self.train_matrix, self.test_matrix = np.split(encoded, [len(train)])

    def ask(self, rows):
        """Return the model's class for each row, as text."""
        feed = {
            port.name: (rows[[port.name]] if port.name in rows else rows).to_numpy(
                object if "string" in port.type else np.float32
            )
            for port in self.session.get_inputs()
        }
        return self.session.run(None, feed)[0].astype(str)

    def ours(self, options, seed):
        """Run `extract`, and return its rules' predictions for the test rows and its time."""
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder) / "found.rules"
            done = rulescope(
                "extract", self.folder / "model.onnx", "--data", self.folder / "train.csv",
                "--target", self.target, "--seed", seed, "-o", output, "--json", *options,
            )  # fmt: skip
            assert json.loads(done.out)["conditions"] <= BUDGET
            return rs.load_rules(output).predict(self.test), done.seconds

    def cart(self, seed):
        """Return the test predictions of a CART tree fitted to the model's answers."""
        tree = DecisionTreeClassifier(max_leaf_nodes=BUDGET + 1, random_state=seed)
        return tree.fit(self.train_matrix, self.train_answers).predict(self.test_matrix)

    def trustee(self, seed):
        """Return the test predictions of Trustee's tree."""
        # Trustee asks only about rows that it was given, so a look-up stands in for the model.
        classes, codes = np.unique(self.train_answers, return_inverse=True)
        known = dict(zip(map(bytes, self.train_matrix), codes, strict=True))

        class Expert:
            def predict(self, rows):
                return np.array([known[row.tobytes()] for row in np.array(rows, float, order="C")])

        np.random.seed(seed)
        peer = ClassificationTrustee(Expert())
        size = {"max_leaf_nodes": BUDGET + 1, "top_k": BUDGET + 1}
        peer.fit(self.train_matrix, codes, samples_size=0.7, num_iter=20, **size)
        return classes[peer.explain()[0].predict(self.test_matrix)]

    def measure(self, method, seed):
        """Return a method's share of disagreement on the test rows, and its time."""
        if method in OURS:
            answers, seconds = self.ours(OURS[method], seed)
        else:
            start = time.perf_counter()
            with warnings.catch_warnings(action="ignore"):
                answers = {"CART": self.cart, "Trustee": self.trustee}[method](seed)
            seconds = time.perf_counter() - start
        return float((answers != self.test_answers).mean()), seconds


def main():
    print_machine()
    best_peer = 1 - pd.read_csv(data_folder("tabular") / "best_peer.csv", index_col=0).test_fidelity
    tasks = {name: Task(name) for name in [*AVERAGED, "monk2"]}
    for options in OURS.values():  # compile before timing
        tasks["monk2"].ours(options, 0)
    rows = [["best peer, as recorded", *(f"{best_peer[name]:.1%}" for name in tasks), "", ""]]
    for method in ["CART", "Trustee", *OURS]:
        runs = {
            name: [task.measure(method, seed) for seed in SEEDS] for name, task in tasks.items()
        }
        errors = {name: [error for error, _ in runs[name]] for name in tasks}
        change = mean(mean(errors[name]) / best_peer[name] - 1 for name in AVERAGED)
        slowest = max(seconds for name in tasks for _, seconds in runs[name])
        cells = [f"{mean(errors[name]):.1%} ± {100 * stdev(errors[name]):.1f}" for name in tasks]
        rows.append([method, *cells, f"{change:+.0%}", f"{slowest:.1f} s"])
    print_table(["Method", *tasks, "Against best peer", "Slowest run"], rows)


if __name__ == "__main__":
    main()
