"""Refines the theory of the promoters, beside a plain network and ID3, by leave-one-out."""

import json
import warnings

import numpy as np
import pandas as pd
from common import data_folder, print_table, rulescope, run_parts
from scipy.stats import entropy
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits


def id3_prediction(rows, labels, row):
    """Predict `row` by ID3 with a branch for each value, growing only the path that it takes."""
    while labels.any() and not labels.all():
        counts = np.array([[(rows[labels == side] == v).sum(0) for side in (0, 1)] for v in "acgt"])
        counts = counts.transpose(2, 0, 1)
        best = (counts.sum(axis=2) * entropy(counts + 1e-12, base=2, axis=2)).sum(axis=1).argmin()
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
    errors += [(plain != labels).sum(), (id3 != labels).sum()]
    header = ["Theory", "KBANN", "Its rules", "Backpropagation", "ID3", "Conditions"]
    print_table(header, [[*errors, found["conditions"]]])


if __name__ == "__main__":
    run_parts(promoters)
