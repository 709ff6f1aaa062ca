"""The result of an audit, as text and as JSON."""

import textwrap
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from ..core.errors import listing
from ..core.figures import counted, percent, with_interval
from ..core.text import printable
from ..logic.features import Label
from ..logic.spelling import spell_label
from ..logic.verdict import Value, input_lines
from .measure import lines_by_class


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
class Suspect:
    """Holds the changed rows on which the model's answer flips, each with room for a label."""

    column: str
    flips: int
    flip_rate: float
    flip_interval: tuple[float, float]
    rows: pd.DataFrame = field(repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Audit:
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

    fidelity: float
    fidelity_interval: tuple[float, float]
    fidelity_on: str
    diagnosis: str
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
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the object that `--json` prints.

        Returns
        -------
        dict
            Every attribute, without the suspect column's rows.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.audit("f1", lambda x: x[:, 0] == 1, boolean=True, inputs=1).to_dict()["fidelity"]
        1.0
        """
        content = asdict(self)
        for name in ("precision", "recall"):
            content[name] = {str(label): share for label, share in content[name].items()}
        if self.suspect:
            del content["suspect"]["rows"]
        return content

    def __str__(self) -> str:
        lines = [*textwrap.wrap(f"{self.diagnosis}.", 92), "", f"Measured on {self.fidelity_on}:"]
        lines.append(
            f"  rules against model  {with_interval(self.fidelity, self.fidelity_interval)}"
        )
        if self.coverage < 1:
            lines.append(f"    coverage           {percent(self.coverage)} of all rows")
        if self.constant_fidelity is not None:
            lines += lines_by_class("  precision", self.precision, 21)
            lines += lines_by_class("  recall", self.recall, 21)
            lines.append(f"    one class always   {percent(self.constant_fidelity)}")
        if self.truth_agreement is not None and self.truth_agreement_interval:
            agreement = with_interval(self.truth_agreement, self.truth_agreement_interval)
            lines.append(f"  rules against truth  {agreement}")
            lines.append(f"  model against truth  {percent(self.model_truth_agreement or 0)}")
        if self.extra_features:
            lines.append(
                f"The rules use {listing(self.extra_features, 20)}, and the truth does not."
            )
        if self.missed_features:
            lines.append(
                f"The truth uses {listing(self.missed_features, 20)}, and the rules do not."
            )
        lines += [line for note in self.notes for line in textwrap.wrap(note, 92)]
        lines += [*self._worst_lines(), *self._shift_lines(), *self._suspect_lines()]
        return "\n".join(map(printable, lines))

    def _worst_lines(self) -> list[str]:
        lines = ["", "The rules that disagree most with the model:"] if self.worst_rules else []
        for fault in self.worst_rules:
            lines += _rule_lines(fault.rule, fault.text)
            lines.append(
                f"    disagrees on {fault.disagreements:,} of its {counted(fault.rows, 'row')}"
            )
            for example in fault.examples:
                answer = "another class" if example.model is None else spell_label(example.model)
                lines.append(f"    the model gives {answer} for row {example.row}:")
                lines += input_lines(example.values, " " * 6)
        return lines

    def _shift_lines(self) -> list[str]:
        lines = ["", "Fidelity on each table:"] if len(self.tables) > 1 else []
        for table in self.tables if lines else ():
            lines.append(
                f"  {with_interval(table.fidelity, table.fidelity_interval)} on {table.fidelity_on}"
            )
            for decay in table.decayed:
                lines += [f"  {line}" for line in _rule_lines(decay.rule, decay.text)]
                fall = f"{percent(decay.agreement_before)} to {percent(decay.agreement)}"
                lines.append(f"      decays from {fall}")
        return lines

    def _suspect_lines(self) -> list[str]:
        if (suspect := self.suspect) is None:
            return []
        rate = with_interval(suspect.flip_rate, suspect.flip_interval)
        flips = f"flips the model's answer on {counted(suspect.flips, 'row')}: {rate}"
        return ["", *textwrap.wrap(f"Changing only {suspect.column!r} {flips}.", 92)]


def _rule_lines(number: int, text: str) -> list[str]:
    return textwrap.wrap(
        f"rule {number}: {text}", 90, initial_indent="  ", subsequent_indent=" " * 8
    )
