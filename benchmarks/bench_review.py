"""Measures what a reviewer asks next: what does hold, where things differ, and the main reasons."""

import tempfile
import warnings
from pathlib import Path

import claims
import numpy as np
import pandas as pd
import workloads
from common import print_table, run_parts, timed
from sklearn.base import clone
from sklearn.metrics import f1_score, precision_score, recall_score
from sklearn.tree import DecisionTreeClassifier

import rulescope as rs

LOANS = [f"loans-{kind}" for kind in ("logistic", "mlp", "xgboost", "lightgbm")]


def _tightened(name, sides, options):
    with tempfile.TemporaryDirectory() as folder:
        verdict, seconds = timed(rs.verify, *sides, tighten=Path(folder, "p.rules"), **options)
    if not verdict:
        return [name, "none found", "", f"{seconds:.1f}"]
    added = rs.parse_rules(verdict.policy).conditions - rs.parse_rules(sides[0]).conditions
    return [name, f"{verdict.share_kept:.1%}", added, f"{seconds:.1f}"]


def tighten():
    refuted = [each for each in claims.stored_policies() if each.expected == "refuted"]
    _tightened("", *refuted[0][:2])  # compiles the prover
    rows = (_tightened(f"adult, {at}", *each[:2]) for at, each in enumerate(refuted, 1))
    print_table(["Policy", "Rows kept", "Conditions added", "Seconds"], rows)


def tighten_loans():
    shared = {"implies": True, "time_limit": 60}
    rows = (
        _tightened(f"{table.name}, {at}", (policy, table.model), shared | {"data": table.train})
        for table in map(workloads.load, LOANS)
        for at, policy in enumerate(claims.LENDING_POLICIES, 1)
    )
    print_table(["Policy", "Rows kept", "Conditions added", "Seconds"], rows)


def _new_models():
    """Yield LightGBM models that were trained again, after each kind of change."""
    old, (rows, targets, _) = workloads.load("loans-lightgbm").model, workloads.split(LOANS[-1])
    segment = (rows["homeownership"] == "RENT") & (rows["debt_to_income"] > 20)
    small = (rows["loan_amount"] < 8_000) & (rows["inquiries_last_12m"] >= 3)
    yield "Renters in debt are declined", clone(old).fit(rows, targets.mask(segment, 0))
    yield "Small loans are granted", clone(old).fit(rows, targets.mask(small, 1))
    yield "A column is left out", clone(old).fit(rows.assign(term=36), targets)
    yield "A fifth fewer rows", clone(old).fit(rows[len(rows) // 5 :], targets[len(rows) // 5 :])


def _best_cart(rows, is_changed, test):
    """Fit trees of 16 leaves, and keep the one with the best F1 on a fifth of the rows."""
    both = pd.get_dummies(pd.concat([rows, test])).to_numpy(float)
    x, end = both[: len(rows)], len(rows) * 4 // 5
    trees = [
        DecisionTreeClassifier(
            max_leaf_nodes=leaves, class_weight={False: 1, True: weight}, random_state=0
        ).fit(x[:end], is_changed[:end])
        for leaves in (4, 8, 16)
        for weight in (1, 2, 4, 8, 16)
    ]
    best = max(trees, key=lambda tree: f1_score(is_changed[end:], tree.predict(x[end:])))
    return best.predict(both[len(rows) :])


def differences():
    """Print how well rules find the test rows on which two LightGBM models differ."""
    old, rows = workloads.load("loans-lightgbm"), []
    for change, new in _new_models():
        seen, unseen = (old.ask(each) != new.predict(each) for each in (old.train, old.test))
        diff, seconds = timed(rs.diff, old.model, new, old.train)
        found = (
            np.asarray(diff.rules.predict(old.test)) != "same",
            _best_cart(old.train, seen, old.test),
        )
        shares = [
            f"{precision_score(unseen, each):.0%}, {recall_score(unseen, each):.0%}"
            for each in found
        ]
        rows.append([change, f"{unseen.mean():.1%}", *shares, f"{seconds:.1f}"])
    print_table(["Change", "Rows changed", "diff: precision, recall", "CART", "Seconds"], rows)


def principal():
    rows = []
    for table in map(workloads.load, LOANS):
        asked = table.test[:1_000]
        _, seconds = timed(rs.why, table.model, table.train, rows=asked, principal_only=True)
        rows.append([table.name, f"{seconds:.1f}"])
    print_table(["Model", "Seconds for the principal reasons of 1,000 rows"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(tighten, tighten_loans, differences, principal)
