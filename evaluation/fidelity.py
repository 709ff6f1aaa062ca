"""Measures extracted rules against the model's answers and the true labels."""

from typing import Any

import numpy as np

from ..core.arrays import Array, Indices
from ..logic.evaluate import amounts_at, classes_at, classify, estimate, leaves_reached
from ..logic.rules import Rules
from .measure import figures_by_class, jaccard_by_class, rule_figures
from .residuals import Residuals, answered_rows, residuals_by_rule
from .rows import NO_LABEL, AnsweredRows, labels_for_accuracy


def measure_rules(
    rules: Rules,
    whole: AnsweredRows,
    unseen: AnsweredRows,
    labelled: AnsweredRows | None,
    leaves: Indices | None = None,
) -> dict[str, Any]:
    """Return the measured fields of an extraction's result.

    Fidelity is measured on `unseen`, each rule's figures on `whole` and the accuracies on
    `labelled`. `leaves` are those that the rows of `whole` reach, if already known.
    """
    leaves = leaves_reached(rules, whole.frame) if leaves is None else leaves
    if rules.target.is_number:
        return _measure_numbers(rules, whole, unseen, labelled, leaves)
    on_whole = classes_at(rules, leaves)
    predicted = on_whole if unseen is whole else classify(rules, unseen.frame)
    agreeing = int((predicted == unseen.answers).sum())
    return {
        "fidelity": agreeing / len(unseen),
        "fidelity_interval": unseen.interval(agreeing),
        "fidelity_on": unseen.description,
        "fidelity_rows": len(unseen),
        "jaccard": jaccard_by_class(rules.target.classes, predicted, unseen.answers),
        **figures_by_class(rules.target.classes, predicted, unseen.answers),
        "per_rule": rule_figures(rules, leaves, on_whole == whole.answers),
        **_accuracies(rules, labelled),
    }


def _measure_numbers(
    rules: Rules,
    whole: AnsweredRows,
    unseen: AnsweredRows,
    labelled: AnsweredRows | None,
    leaves: Indices,
) -> dict[str, Any]:
    estimates = estimate(rules, unseen.frame)
    rows, description = answered_rows(estimates, unseen.description)
    found = Residuals.of(estimates[rows], unseen.answers[rows], is_everything=unseen.is_everything)
    on_whole = amounts_at(rules, whole.frame, leaves)
    return {
        "fidelity": found.r2,
        "fidelity_interval": found.r2_interval,
        "fidelity_on": description,
        "fidelity_rows": len(rows),
        "jaccard": {},
        "residuals": found,
        "per_rule": residuals_by_rule(rules, leaves, on_whole, whole.answers),
        **(
            {}
            if labelled is None
            else errors_against_truth(estimate(rules, labelled.frame), labelled)
        ),
    }


def errors_against_truth(estimates: Array, rows: AnsweredRows) -> dict[str, float]:
    """Return the RMSE of the model and of the estimates against the rows' true numbers, if any."""
    if rows.labels is None:
        return {}
    truth = rows.labels.to_numpy(np.float64)
    if not (is_known := np.isfinite(truth) & np.isfinite(estimates)).any():
        return {}
    return {
        "model_rmse": Residuals.of(rows.answers[is_known], truth[is_known]).rmse,
        "rules_rmse": Residuals.of(estimates[is_known], truth[is_known]).rmse,
    }


def _accuracies(rules: Rules, rows: AnsweredRows | None) -> dict[str, float]:
    if rows is None or (truth := labels_for_accuracy(rows.labels, rules.target.classes)) is None:
        return {}
    labelled = truth != NO_LABEL
    return {
        "model_accuracy": float((rows.answers == truth)[labelled].mean()),
        "rules_accuracy": float((classify(rules, rows.frame) == truth)[labelled].mean()),
    }
