"""Audits rules of classes or of numbers: each table, the worst rules, and a suspect column."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import DataError, RulesError
from ..core.streams import Stream
from ..logic.evaluate import estimate
from ..logic.features import Boolean, Label
from ..logic.frames import match_columns
from ..logic.rules import Rules
from ..models.model import Model, require_same_kind
from .audit_report import (
    Audit,
    Decay,
    Example,
    NumberAudit,
    RuleError,
    RuleFault,
    Suspect,
    TableErrors,
    TableFidelity,
)
from .comparison import Comparison, NumberComparison, against_truth, frame_for
from .diagnosis import (
    RIGHT_R2_BY_LABELS,
    RIGHT_R2_BY_RULES,
    WRONG_R2_BY_LABELS,
    decays,
    diagnose_numbers,
    error_decays,
    is_right,
)
from .fidelity import errors_against_truth
from .measure import RuleFigures
from .residuals import Residuals
from .rows import AnsweredRows, notes_on

_WORST_RULES = 3
_EXAMPLES = 2


def audit_rules(
    rules: Rules,
    model: Model,
    tables: Sequence[AnsweredRows],
    *,
    truth: Rules | None,
    suspect: str | None,
    seed: int,
) -> Audit | NumberAudit:
    """Audit the rules on the first table, and compare their figures on the others with it."""
    require_same_kind(rules, model)
    if rules.target.is_number:
        return audit_numbers(
            [NumberComparison(rules, t) for t in tables], model, truth, suspect, seed
        )
    comparisons = [Comparison(rules, "the rules", model, rows) for rows in tables]
    first = comparisons[0]
    fidelities = [_fidelity(comparison, first) for comparison in comparisons]
    return Audit(
        fidelity=fidelities[0].fidelity,
        fidelity_interval=fidelities[0].fidelity_interval,
        fidelity_on=fidelities[0].fidelity_on,
        rows_in_scope=len(first.rows),
        coverage=first.coverage,
        **first.by_class(),
        **against_truth(first, truth, model),
        worst_rules=_worst_rules(first),
        tables=tuple(fidelities),
        suspect=None
        if suspect is None
        else _flips(model, tables[0], first.class_names, suspect, seed),
        notes=(
            *filter(None, [first.rows.caveat]),
            *first.weak_class(),
            *first.notes,
            *notes_on(model, tables[0].answers),
        ),
    )


def _with_changed_column(
    model: Model, frame: pd.DataFrame, suspect: str, seed: int
) -> tuple[str, pd.DataFrame]:
    """Return the suspect column's name, and the frame with another value of it in each row."""
    (name,) = match_columns(
        [suspect], frame.columns, needed_by="--suspect among the model's inputs"
    )
    is_flag = isinstance(model.features[list(frame.columns).index(name)], Boolean)
    if not is_flag and frame[name].nunique(dropna=False) < 2:
        raise DataError(f"{name!r} has one value in all rows, so there is no other to give it")
    changed = frame.copy(deep=False)
    changed[name] = 1 - frame[name].fillna(0) if is_flag else with_other_values(frame[name], seed)
    return name, changed


def with_other_values(column: "pd.Series[Any]", seed: int) -> "pd.Series[Any]":
    """Give each cell the value of a random row that differs from it. Some row must differ."""
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    counts, rng = np.bincount(codes), Stream.SUSPECT_VALUES.rng(seed)
    starts = np.cumsum(counts) - counts
    draws = rng.integers(len(codes) - counts[codes])
    draws += np.where(draws >= starts[codes], counts[codes], 0)  # skips rows of the same value
    return column.iloc[np.argsort(codes, kind="stable")[draws]].set_axis(column.index)


def _fidelity(comparison: Comparison, first: Comparison) -> TableFidelity:
    """Measure one table, and find the rules that agree less on it than on the first."""
    rows, printer = comparison.rows, comparison.printer
    agreeing = int(comparison.agrees.sum())
    decayed = tuple(
        Decay(at, printer.rule(new.node), old.agreement or 0, new.agreement or 0)
        for at, (old, new) in enumerate(zip(first.per_rule, comparison.per_rule, strict=True), 1)
        if decays(old, new)
    )
    return TableFidelity(agreeing / len(rows), rows.interval(agreeing), rows.description, decayed)


def _worst_rules(comparison: Comparison) -> tuple[RuleFault, ...]:
    ranked = sorted(enumerate(comparison.per_rule, 1), key=lambda entry: -entry[1].disagreements)
    printer = comparison.printer
    return tuple(
        RuleFault(
            at, printer.rule(rule.node), rule.rows, rule.disagreements, _examples(comparison, rule)
        )
        for at, rule in ranked[:_WORST_RULES]
        if rule.disagreements
    )


def _examples(comparison: Comparison, rule: RuleFigures) -> tuple[Example, ...]:
    wrong = np.flatnonzero((comparison.leaves == rule.node) & ~comparison.agrees)
    names: list[Label | None] = [*comparison.class_names, None]
    answers = comparison.rows.answers
    return tuple(
        Example(comparison.row_number(row), comparison.values(row), names[answers[row]])
        for row in wrong[:_EXAMPLES].tolist()
    )


def _flips(
    model: Model, table: AnsweredRows, names: Sequence[Label], suspect: str, seed: int
) -> Suspect:
    """Change only the column `suspect` in every row, and collect the rows whose answer flips."""
    frame, before = table.frame, table.answers
    name, changed = _with_changed_column(model, frame, suspect, seed)
    after = model.predict(changed)
    flipped = np.flatnonzero(after != before)
    classes = pd.Index(list(names), dtype=object)
    added = {
        f"{name} before": frame[name].array[flipped],
        "model before": pd.Categorical.from_codes(before[flipped], classes),
        "model after": pd.Categorical.from_codes(after[flipped], classes),
        "label": np.nan,
    }
    rows = changed.iloc[flipped].reset_index(drop=True)
    for title, values in added.items():
        rows.insert(rows.shape[1], f"{title} (audit)" if title in frame else title, values)
    interval = table.interval(len(flipped))
    return Suspect(name, len(flipped), len(flipped) / len(frame), interval, rows)


def audit_numbers(
    comparisons: Sequence[NumberComparison],
    model: Model,
    truth: Rules | None,
    suspect: str | None = None,
    seed: int = 0,
) -> NumberAudit:
    """Audit the rules on the first table, and compare their error on the others with it."""
    first, change = comparisons[0], None
    rows, residuals = first.rows, first.residuals
    if truth is not None:
        rows = replace(rows, labels=_true_values(truth, rows))
    errors, judgement = errors_against_truth(first.estimates, rows), None
    if errors and rows.labels is not None and rows.labels.nunique() > 1:
        true = rows.labels.to_numpy(np.float64)
        r2 = Residuals.of(rows.answers[np.isfinite(true)], true[np.isfinite(true)]).r2
        wrong, right = (
            (RIGHT_R2_BY_RULES,) * 2 if truth else (WRONG_R2_BY_LABELS, RIGHT_R2_BY_LABELS)
        )
        judgement = is_right(r2, wrong_below=wrong, right_from=right)
    if suspect is not None:
        suspect, changed = _with_changed_column(model, rows.frame, suspect, seed)
        change = float(abs(model.answers(changed) - rows.answers).mean())
    return NumberAudit(
        rmse=residuals.rmse,
        rmse_interval=residuals.rmse_interval,
        r2=residuals.r2,
        fidelity=residuals.r2,
        fidelity_on=rows.description,
        diagnosis=diagnose_numbers(residuals.r2, model_is_right=judgement),
        model_rmse=errors.get("model_rmse"),
        rules_rmse=errors.get("rules_rmse"),
        worst_rules=tuple(_largest_errors(first)),
        tables=tuple(_errors_on(comparison, first) for comparison in comparisons),
        suspect=suspect,
        suspect_change=change,
        notes=(*filter(None, [rows.caveat]), *notes_on(model, rows.answers)),
    )


def _true_values(truth: Rules, rows: AnsweredRows) -> "pd.Series[float]":
    if not truth.target.is_number:
        raise RulesError("the truth gives classes, and the rules give numbers")
    return pd.Series(estimate(truth, frame_for(truth, rows.frame, "the truth")))


def _errors_on(comparison: NumberComparison, first: NumberComparison) -> TableErrors:
    pairs = enumerate(zip(first.per_rule, comparison.per_rule, strict=True), 1)
    decayed = tuple(number for number, (old, new) in pairs if error_decays(old, new))
    return TableErrors(comparison.rows.description, comparison.residuals, decayed)


def _largest_errors(comparison: NumberComparison) -> Iterator[RuleError]:
    ranked = sorted(enumerate(comparison.per_rule, 1), key=lambda entry: -entry[1].squared_error)
    total = sum(rule.squared_error for _, rule in ranked)
    answers, estimates = comparison.rows.answers, comparison.estimates
    for number, rule in ranked[:_WORST_RULES]:
        if rule.residuals and rule.squared_error:
            row = int(
                np.where(comparison.leaves == rule.node, abs(estimates - answers), -1).argmax()
            )
            yield RuleError(
                rule=number,
                text=comparison.printer.rule(rule.node),
                rows=rule.rows,
                rmse=rule.residuals.rmse,
                error_share=rule.squared_error / total,
                row=comparison.row_number(row),
                values=comparison.values(row),
                model=float(answers[row]),
                estimate=float(estimates[row]),
            )
