"""Audits rules that give numbers: how far they lie from the model, and which rules lie farthest."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import RulesError
from ..core.figures import amount, counted, explained, percent
from ..core.text import printable
from ..logic.evaluate import amounts_at, estimate, leaves_reached
from ..logic.printer import RulePrinter
from ..logic.rules import Rules
from ..logic.verdict import Value, input_lines
from ..models.model import Model
from .audit import with_changed_column
from .comparison import frame_for, gaps_in, values_of
from .diagnosis import (
    RIGHT_R2_BY_LABELS,
    RIGHT_R2_BY_RULES,
    WRONG_R2_BY_LABELS,
    diagnose_numbers,
    is_right,
)
from .fidelity import errors_against_truth
from .residuals import Residuals, RuleResiduals, answered_rows, residuals_by_rule, told_apart
from .rows import AnsweredRows, notes_on

_WORST_RULES = 3
_FEWEST_ROWS = 10  # below which the interval of an RMSE means little


class NumberComparison:
    """Runs rules that give numbers on answered rows, and keeps the rows that they answer too."""

    def __init__(self, rules: Rules, rows: AnsweredRows, name: str = "the rules") -> None:
        frame = frame_for(rules, rows.frame, name)
        leaves = leaves_reached(rules, frame)
        estimates = amounts_at(rules, frame, leaves)
        kept, description = answered_rows(estimates, rows.description)
        self.rules, self.rows = (
            rules,
            rows if len(kept) == len(rows) else rows.part(kept, description),
        )
        self.all_rows, self.all_frame = rows, frame
        self.frame, self.leaves, self.estimates = frame.iloc[kept], leaves[kept], estimates[kept]
        answers = self.rows.answers
        self.residuals = Residuals.of(
            self.estimates, answers, is_everything=self.rows.is_everything
        )
        self.per_rule = tuple(
            replace(each, share=each.rows / len(rows))  # of all rows, answered or not
            for each in residuals_by_rule(rules, self.leaves, self.estimates, answers)
        )

    def row_number(self, row: int) -> int:
        """Return the number, counted from 1, that one of `rows` has in its table."""
        return int(self.rows.frame.index[row]) + 1


@dataclass(frozen=True)
class RuleError:
    """Describes a rule by its share of the squared error, with the row on which it is most off."""

    rule: int  # counted from 1
    text: str
    rows: int
    rmse: float
    error_share: float
    row: int  # counted from 1
    values: dict[str, Value]
    model: float
    estimate: float


@dataclass(frozen=True)
class TableErrors:
    """Holds the error on one table, and which rules are worse there than on the first."""

    fidelity_on: str
    residuals: Residuals
    decayed: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class NumberAudit:
    """Holds what `audit` found of rules that give numbers. `fidelity` is their R².

    `model_rmse` and `rules_rmse` are against the truth. `suspect_change` is the mean amount by
    which the model's value moves when only the column `suspect` is changed.
    """

    rmse: float
    rmse_interval: tuple[float, float]
    r2: float
    fidelity: float
    fidelity_on: str
    diagnosis: str
    model_rmse: float | None = None
    rules_rmse: float | None = None
    worst_rules: tuple[RuleError, ...] = ()
    tables: tuple[TableErrors, ...] = ()
    suspect: str | None = None
    suspect_change: float | None = None
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the object that `--json` prints."""
        tables = [
            {
                "fidelity_on": table.fidelity_on,
                **table.residuals.to_dict(),
                "decayed": list(table.decayed),
            }
            for table in self.tables
        ]
        return vars(self) | {"worst_rules": list(map(vars, self.worst_rules)), "tables": tables}

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        yield from [
            *textwrap.wrap(f"{self.diagnosis}.", 92),
            "",
            f"Measured on {self.fidelity_on}:",
        ]
        yield f"  rules against model  RMSE {self.tables[0].residuals}, R² {explained(self.r2)}"
        if self.rules_rmse is not None and self.model_rmse is not None:
            yield f"  rules against truth  RMSE {amount(self.rules_rmse)}"
            yield f"  model against truth  RMSE {amount(self.model_rmse)}"
        yield from (line for note in self.notes for line in textwrap.wrap(note, 92))
        yield from ["", "The rules with most of the squared error:"] if self.worst_rules else []
        for fault in self.worst_rules:
            yield from textwrap.wrap(
                f"rule {fault.rule}: {fault.text}",
                90,
                initial_indent="  ",
                subsequent_indent=" " * 8,
            )
            error = f"an RMSE of {amount(fault.rmse)} on {counted(fault.rows, 'row')}"
            yield f"    has {percent(fault.error_share)} of it, with {error}"
            ours, theirs = told_apart(fault.estimate, fault.model)
            example = f"    it gives {ours} and the model {theirs} for row {fault.row}"
            yield f"{example}:" if fault.values else example
            yield from input_lines(fault.values, " " * 6) if fault.values else []
        if len(self.tables) > 1:
            yield from ["", "RMSE on each table:"]
            for table in self.tables:
                yield f"  {table.residuals} on {table.fidelity_on}"
                yield from (f"    rule {number} decays" for number in table.decayed)
        if self.suspect_change is not None:
            change = f"moves the model's value by {amount(self.suspect_change)} on average"
            yield from ["", *textwrap.wrap(f"Changing only {self.suspect!r} {change}.", 92)]


def audit_numbers(
    comparisons: Sequence[NumberComparison],
    model: Model,
    *,
    truth: Rules | None,
    suspect: str | None,
    seed: int,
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
        suspect, changed = with_changed_column(model, rows.frame, suspect, seed)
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
        worst_rules=tuple(_worst_rules(first)),
        tables=tuple(_table(comparison, first) for comparison in comparisons),
        suspect=suspect,
        suspect_change=change,
        notes=(*filter(None, [rows.caveat]), *notes_on(model, rows.answers)),
    )


def _true_values(truth: Rules, rows: AnsweredRows) -> "pd.Series[float]":
    if not truth.target.is_number:
        raise RulesError("the truth gives classes, and the rules give numbers")
    return pd.Series(estimate(truth, frame_for(truth, rows.frame, "the truth")))


def _table(comparison: NumberComparison, first: NumberComparison) -> TableErrors:
    pairs = enumerate(zip(first.per_rule, comparison.per_rule, strict=True), 1)
    decayed = tuple(number for number, (old, new) in pairs if _decays(old, new))
    return TableErrors(comparison.rows.description, comparison.residuals, decayed)


def _decays(old: RuleResiduals, new: RuleResiduals) -> bool:
    """Tell whether a rule's error rose so far that the two 95% intervals do not meet."""
    if old.residuals is None or new.residuals is None or min(old.rows, new.rows) < _FEWEST_ROWS:
        return False
    return new.residuals.rmse_interval[0] > old.residuals.rmse_interval[1]


def _worst_rules(comparison: NumberComparison) -> Iterator[RuleError]:
    ranked = sorted(enumerate(comparison.per_rule, 1), key=lambda entry: -entry[1].squared_error)
    total = sum(rule.squared_error for _, rule in ranked)
    printer = RulePrinter(comparison.rules, gaps_in(comparison.frame))
    answers, estimates = comparison.rows.answers, comparison.estimates
    for number, rule in ranked[:_WORST_RULES]:
        if rule.residuals and rule.squared_error:
            row = int(
                np.where(comparison.leaves == rule.node, abs(estimates - answers), -1).argmax()
            )
            yield RuleError(
                rule=number,
                text=printer.rule(rule.node),
                rows=rule.rows,
                rmse=rule.residuals.rmse,
                error_share=rule.squared_error / total,
                row=comparison.row_number(row),
                values=values_of(comparison.frame, row, comparison.rules.used_features),
                model=float(answers[row]),
                estimate=float(estimates[row]),
            )
