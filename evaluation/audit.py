"""Audits rules: their fidelity on each table, their worst rules, and a suspect column's effect."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.streams import Stream
from ..logic.features import Boolean, Label
from ..logic.frames import match_columns
from ..logic.printer import RulePrinter
from ..logic.rules import Rules
from ..models.model import Model
from .audit_report import Audit, Decay, Example, RuleFault, Suspect, TableFidelity
from .comparison import Comparison, against_truth, gaps_in
from .diagnosis import decays
from .measure import RuleFigures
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
) -> Audit:
    """Audit the rules on the first table, and compare their fidelity on the others with it."""
    comparisons = [Comparison(rules, "the rules", model, rows) for rows in tables]
    first = comparisons[0]
    fidelities = [_fidelity(comparison, first) for comparison in comparisons]
    return Audit(
        fidelity=fidelities[0].fidelity,
        fidelity_interval=fidelities[0].fidelity_interval,
        fidelity_on=fidelities[0].fidelity_on,
        rows_in_scope=len(first.rows),
        coverage=first.coverage,
        **({} if first.is_policy else first.by_class()),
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


def with_changed_column(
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
    rows, printer = comparison.rows, RulePrinter(comparison.rules, gaps_in(comparison.frame))
    agreeing = int(comparison.agrees.sum())
    decayed = tuple(
        Decay(at, printer.rule(new.node), old.agreement or 0, new.agreement or 0)
        for at, (old, new) in enumerate(zip(first.per_rule, comparison.per_rule, strict=True), 1)
        if decays(old, new)
    )
    return TableFidelity(agreeing / len(rows), rows.interval(agreeing), rows.description, decayed)


def _worst_rules(comparison: Comparison) -> tuple[RuleFault, ...]:
    ranked = sorted(enumerate(comparison.per_rule, 1), key=lambda entry: -entry[1].disagreements)
    printer = RulePrinter(comparison.rules, gaps_in(comparison.frame))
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
    features, answers = comparison.rules.used_features, comparison.rows.answers
    return tuple(
        Example(comparison.row_number(row), comparison.values(row, features), names[answers[row]])
        for row in wrong[:_EXAMPLES].tolist()
    )


def _flips(
    model: Model, table: AnsweredRows, names: Sequence[Label], suspect: str, seed: int
) -> Suspect:
    """Change only the column `suspect` in every row, and collect the rows whose answer flips."""
    frame, before = table.frame, table.answers
    name, changed = with_changed_column(model, frame, suspect, seed)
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
