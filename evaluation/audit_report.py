"""The results of audits of classes and of numbers, as text and as JSON."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..core.errors import listing
from ..core.figures import amount, counted, explained, percent, with_interval
from ..core.results import Result
from ..core.text import printable
from ..logic.features import Label
from ..logic.spelling import spell_label
from ..logic.verdict import Value, input_lines
from .measure import lines_by_class
from .residuals import Residuals, told_apart


@dataclass(frozen=True)
class Example:
    """Holds a row on which a rule and the model disagree, with the model's class."""

    row: int  # counted from 1
    values: dict[str, Value]
    model: Label | None


@dataclass(frozen=True)
class RuleFault:
    """Describes a rule that disagrees with the model on some of its rows."""

    rule: int  # counted from 1
    text: str
    rows: int
    disagreements: int
    examples: tuple[Example, ...]


@dataclass(frozen=True)
class Decay:
    """Describes a rule whose agreement fell from the first table to another."""

    rule: int
    text: str
    agreement_before: float
    agreement: float


@dataclass(frozen=True)
class TableFidelity:
    """Holds the fidelity on one table, and the rules that agree less there than on the first."""

    fidelity: float
    fidelity_interval: tuple[float, float]
    fidelity_on: str
    decayed: tuple[Decay, ...]


@dataclass(frozen=True)
class Suspect(Result):
    """Holds the changed rows on which the model's answer flips, each with room for a label."""

    column: str
    flips: int
    flip_rate: float
    flip_interval: tuple[float, float]
    rows: pd.DataFrame = field(repr=False, compare=False)

    _left_out = ("rows",)


@dataclass(frozen=True, kw_only=True)
class _Audited(Result, ABC):
    """Holds what the audits of classes and of numbers share."""

    fidelity: float
    fidelity_on: str
    diagnosis: str
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [*textwrap.wrap(f"{self.diagnosis}.", 92), "", f"Measured on {self.fidelity_on}:"]
        notes = (line for note in self.notes for line in textwrap.wrap(note, 92))
        lines += [*self._figure_lines(), *notes, *self._fault_lines()]
        return "\n".join(map(printable, lines))

    @abstractmethod
    def _figure_lines(self) -> Iterator[str]: ...

    @abstractmethod
    def _fault_lines(self) -> Iterator[str]: ...


@dataclass(frozen=True, kw_only=True)
class Audit(_Audited):
    """Holds what `audit` found. All but `tables` is measured on the rows that `fidelity_on` names.

    Attributes
    ----------
    fidelity, fidelity_interval, fidelity_on
        The share of rows on which rules and model agree, its 95% interval, and which rows.
    diagnosis : str
        A sentence on whether the rules, the model, both or neither are at fault.
    rows_in_scope, coverage
        How many rows the rules speak of, and their share of all. Only a policy leaves some out.
    precision, recall : dict
        For each class, the rows to which both sides give it, as a share of those to which the rules
        do, and of those to which the model does. A policy has neither.
    constant_fidelity : float or None
        The fidelity of the rule that always gives the commonest class.
    truth_agreement, truth_agreement_interval, model_truth_agreement
        How often the rules, and the model, give the true class. None without a truth.
    extra_features, missed_features : tuple of str
        The features that only the rules use, and those that only the true rules use.
    worst_rules : tuple
        The rules that disagree most with the model, each with examples.
    tables : tuple
        The fidelity on each table, and the rules whose agreement fell from the first.
    suspect : Suspect or None
        How often changing the suspect column alone flips the model's answer.
    notes : tuple of str
        How the model was read, and how its classes were matched with those of the rules.
    """

    fidelity_interval: tuple[float, float]
    rows_in_scope: int
    coverage: float
    precision: dict[Label, float | None] = field(default_factory=dict)
    recall: dict[Label, float | None] = field(default_factory=dict)
    constant_fidelity: float | None = None
    truth_agreement: float | None = None
    truth_agreement_interval: tuple[float, float] | None = None
    model_truth_agreement: float | None = None
    extra_features: tuple[str, ...] = ()
    missed_features: tuple[str, ...] = ()
    worst_rules: tuple[RuleFault, ...] = ()
    tables: tuple[TableFidelity, ...] = ()
    suspect: Suspect | None = None

    def _figure_lines(self) -> Iterator[str]:
        yield f"  rules against model  {with_interval(self.fidelity, self.fidelity_interval)}"
        if self.coverage < 1:
            yield f"    coverage           {percent(self.coverage)} of all rows"
        if self.constant_fidelity is not None:
            yield from lines_by_class("  precision", self.precision, 21)
            yield from lines_by_class("  recall", self.recall, 21)
            yield f"    one class always   {percent(self.constant_fidelity)}"
        if self.truth_agreement is not None and self.truth_agreement_interval:
            agreement = with_interval(self.truth_agreement, self.truth_agreement_interval)
            yield f"  rules against truth  {agreement}"
            yield f"  model against truth  {percent(self.model_truth_agreement or 0)}"
        if self.extra_features:
            yield f"The rules use {listing(self.extra_features, 20)}, and the truth does not."
        if self.missed_features:
            yield f"The truth uses {listing(self.missed_features, 20)}, and the rules do not."

    def _fault_lines(self) -> Iterator[str]:
        yield from ["", "The rules that disagree most with the model:"] if self.worst_rules else []
        for fault in self.worst_rules:
            yield from _rule_lines(fault.rule, fault.text)
            yield f"    disagrees on {fault.disagreements:,} of its {counted(fault.rows, 'row')}"
            for example in fault.examples:
                answer = "another class" if example.model is None else spell_label(example.model)
                yield f"    the model gives {answer} for row {example.row}:"
                yield from input_lines(example.values, " " * 6)
        if len(self.tables) > 1:
            yield from ["", "Fidelity on each table:"]
            for table in self.tables:
                fidelity = with_interval(table.fidelity, table.fidelity_interval)
                yield f"  {fidelity} on {table.fidelity_on}"
                for decay in table.decayed:
                    yield from (f"  {line}" for line in _rule_lines(decay.rule, decay.text))
                    fall = f"{percent(decay.agreement_before)} to {percent(decay.agreement)}"
                    yield f"      decays from {fall}"
        if suspect := self.suspect:
            rate = with_interval(suspect.flip_rate, suspect.flip_interval)
            flips = f"flips the model's answer on {counted(suspect.flips, 'row')}: {rate}"
            yield from ["", *textwrap.wrap(f"Changing only {suspect.column!r} {flips}.", 92)]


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
class TableErrors(Result):
    """Holds the error on one table, and which rules are worse there than on the first."""

    fidelity_on: str
    residuals: Residuals
    decayed: tuple[int, ...]

    _left_out = ("residuals",)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | self.residuals.to_dict()


@dataclass(frozen=True, kw_only=True)
class NumberAudit(_Audited):
    """Holds what `audit` found of rules that give numbers. `fidelity` is their R².

    `model_rmse` and `rules_rmse` are against the truth. `suspect_change` is the mean amount by
    which the model's value moves when only the column `suspect` is changed.
    """

    rmse: float
    rmse_interval: tuple[float, float]
    r2: float
    model_rmse: float | None = None
    rules_rmse: float | None = None
    worst_rules: tuple[RuleError, ...] = ()
    tables: tuple[TableErrors, ...] = ()
    suspect: str | None = None
    suspect_change: float | None = None

    def _figure_lines(self) -> Iterator[str]:
        yield f"  rules against model  RMSE {self.tables[0].residuals}, R² {explained(self.r2)}"
        if self.rules_rmse is not None and self.model_rmse is not None:
            yield f"  rules against truth  RMSE {amount(self.rules_rmse)}"
            yield f"  model against truth  RMSE {amount(self.model_rmse)}"

    def _fault_lines(self) -> Iterator[str]:
        yield from ["", "The rules with most of the squared error:"] if self.worst_rules else []
        for fault in self.worst_rules:
            yield from _rule_lines(fault.rule, fault.text)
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


def _rule_lines(number: int, text: str) -> list[str]:
    return textwrap.wrap(
        f"rule {number}: {text}", 90, initial_indent="  ", subsequent_indent=" " * 8
    )
