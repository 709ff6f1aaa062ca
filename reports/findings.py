"""Measures rules for a page: against a model, against a table's labels, or against nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..evaluation.audit import audit_numbers
from ..evaluation.comparison import Comparison, NumberComparison, against_truth
from ..evaluation.rows import NO_LABEL, AnsweredRows, notes_on
from ..logic.rules import Rules
from ..logic.verdict import Verdict
from ..models.model import Model, require_same_kind


@dataclass(frozen=True)
class Findings:
    """Holds what is known about the rules. `against` says what they were compared with."""

    comparison: Comparison | NumberComparison | None = None
    against: str | None = None
    audit: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    reading: str | None = None  # how the model was read
    verdict: Verdict | None = None


def without_a_model(rules: Rules, rows: AnsweredRows, *, has_labels: bool) -> Findings:
    """Run the rules on rows, whose answers are the true labels if there are any."""
    if rules.target.is_number:
        return Findings(NumberComparison(rules, rows), "the true values" if has_labels else None)
    if not has_labels:  # no row then has a class, least of all "any"
        rows = replace(rows, answers=np.full(len(rows), NO_LABEL))
    comparison = Comparison(rules, "the rules", rules, rows)
    return Findings(comparison, "the labels" if has_labels else None)


def against_model(rules: Rules, model: Model, rows: AnsweredRows, truth: Rules | None) -> Findings:
    """Compare the rules with the model's answers, and both with the truth or else the labels."""
    require_same_kind(rules, model)
    if rules.target.is_number:
        errors = NumberComparison(rules, rows)
        judged = audit_numbers([errors], model, truth)
        return Findings(errors, "the model", vars(judged), reading=model.how_read())
    comparison = Comparison(rules, "the rules", model, rows)
    audit = against_truth(comparison, truth, model)
    reading, *warnings = notes_on(model, rows.answers)
    notes = (*comparison.weak_class(), *comparison.notes, *warnings)
    return Findings(comparison, "the model", audit, notes, reading)
