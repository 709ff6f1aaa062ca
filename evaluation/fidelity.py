"""Measures extracted rules against the model's answers and the true labels."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array, Indices
from ..core.errors import DataError
from ..logic.evaluate import (
    NO_PREDICTION,
    Evaluator,
    amounts_at,
    classes_at,
    classify,
    estimate,
    leaves_reached,
)
from ..logic.printer import Place
from ..logic.rules import Rules
from .measure import answered_by_class, figures_by_class, jaccard_by_class, rule_figures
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
    shares: dict[str, Any] = {}
    if rules.abstains:
        is_answered = predicted != NO_PREDICTION
        by_class = answered_by_class(rules.target.classes, is_answered, unseen.answers)
        shares = {"coverage": float(is_answered.mean()), "coverage_by_class": by_class}
        shares["coverage_interval"] = unseen.interval(int(is_answered.sum()))
        unseen, predicted = answered(rules, unseen), predicted[is_answered]
        labelled = labelled and answered(rules, labelled)
    agreeing = int((predicted == unseen.answers).sum())
    return {
        **shares,
        "band_shares": band_shares(rules, whole.frame),
        "fidelity": agreeing / len(unseen),
        "fidelity_interval": unseen.interval(agreeing),
        "fidelity_on": unseen.description,
        "fidelity_rows": len(unseen),
        "jaccard": jaccard_by_class(rules.target.classes, predicted, unseen.answers),
        **figures_by_class(rules.target.classes, predicted, unseen.answers),
        "per_rule": rule_figures(rules, leaves, on_whole == whole.answers),
        **_accuracies(rules, labelled),
    }


def answered(rules: Rules, rows: AnsweredRows) -> AnsweredRows:
    """Return the rows to which the rules give a class. Raise DataError if there are none."""
    kept = np.flatnonzero(classify(rules, rows.frame) != NO_PREDICTION)
    if not len(kept):
        raise DataError(f"the rules answer none of {rows.description}, so nothing can be measured")
    words = f"the {len(kept):,} that the rules answer among {rows.description}"
    return replace(rows.part(kept, words), is_everything=rows.is_everything)


def band_shares(rules: Rules, frame: pd.DataFrame) -> dict[Place, float]:
    """Return the share of rows to which each band and slope of the scores gives points."""
    return {
        (score.name, at): float(rows.mean())
        for score in rules.scores
        for at, (rows, _) in enumerate(Evaluator(frame, rules.used_concepts).awards(score))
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
        "band_shares": band_shares(rules, whole.frame),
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
