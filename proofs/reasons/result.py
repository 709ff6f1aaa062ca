"""The result of `why`, in words, as JSON and as a table."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import median
from typing import Any, ClassVar, Literal

import pandas as pd

from ...core.figures import counted, percent, with_interval
from ...core.results import Result
from ...core.text import printable
from ...logic.conditions import Condition
from ...logic.features import Label
from ...logic.printer import condition_lines, print_condition
from ...logic.spelling import spell_label, spell_name
from ...logic.verdict import Value, spell_value, wrapped
from ..stories import change_in_words, joined
from .principal import MOST_REASONS, PrincipalReason

ChangeVerdict = Literal["least", "found", "impossible", "not found", "not needed"]
_CHANGE_WORDS = {
    "found": "A search found it, and a lesser one may exist.",
    "impossible": "It is proved that no change that is allowed gives the answer.",
    "not found": "A search found none, but one may exist.",
    "not needed": "The row has the answer that is wanted.",
}


@dataclass(frozen=True, kw_only=True)
class RowAnswer(Result):
    """Holds a row's answer, and the columns that count most against the one that is `wanted`."""

    row: int
    values: Mapping[str, Value]
    prediction: Label | None
    wanted: Label | None
    principal_reasons: tuple[PrincipalReason, ...]

    _added: ClassVar[tuple[str, ...]] = ("principal",)

    @property
    def principal(self) -> list[str]:
        """Return the columns of the principal reasons, the weightiest first."""
        return [each.column for each in self.principal_reasons]

    @property
    def principal_words(self) -> str:
        """Return the sentence that stands before the principal reasons."""
        wanted = _label(self.wanted)
        if self.wanted == self.prediction:
            return f"Nothing counts against {wanted}, which is the answer that is wanted."
        if not self.principal_reasons:
            return f"No single column was measured to count against {wanted}."
        return f"These count most against {wanted}, as measured on the model:"

    def lines(self, result: "Reasons") -> list[str]:
        """Return the row's part of the text."""
        lines = wrapped(
            [f"Row {self.row:,} gets {_label(self.prediction)}. {self.principal_words}"]
        )
        for place, each in enumerate(self.principal_reasons, 1):
            own = f"{spell_name(each.column)} is {spell_value(each.value)}"
            whose = "on average in" if each.share is None else f"in {percent(each.share)} of"
            others = f"{spell_value(each.typical)} {whose} the rows that get {_label(self.wanted)}"
            rest = (
                "which the model reads although it names the row"
                if each.is_identifier
                else f"but {others}"
            )
            lines += wrapped([f"{place}. {own}, {rest}"], "  ")
        return lines

    def cells(self) -> dict[str, Any]:
        """Return the row's line of the table."""
        names = self.principal + [None] * MOST_REASONS
        principal = {f"principal_{at + 1}": names[at] for at in range(MOST_REASONS)}
        return {"row": self.row, "prediction": self.prediction, **principal}


@dataclass(frozen=True)
class Alternative:
    """Holds new values for columns that no earlier change touches, and their answer."""

    change: Mapping[str, Value]
    prediction: Label | None


@dataclass(frozen=True, kw_only=True)
class RowReason(RowAnswer):
    """Adds one row's reason and change. `whole_condition` adds the bounds that `near` sets."""

    condition: Condition = field(repr=False)
    whole_condition: Condition = field(repr=False)
    features: tuple[str, ...]
    verdict: Literal["proved", "sampled"]
    holds_as_run: bool
    minimal: bool
    precision: float | None
    precision_interval: tuple[float, float] | None
    rows_covered: int
    change: Mapping[str, Value] | None
    change_prediction: Label | None
    change_verdict: ChangeVerdict
    change_tolerance: float
    change_is_among_realistic: bool
    broken_fact: str | None
    alternatives: tuple[Alternative, ...]

    _left_out = "condition", "whole_condition"
    _added = "principal", "reason"

    @property
    def reason(self) -> str:
        """Return the reason as a formula in the rule language."""
        return print_condition(self.condition)

    @property
    def change_text(self) -> str:
        """Return each changed column with its old and its new value."""
        return ", ".join(
            f"{spell_name(name)} {spell_value(self.values[name])} -> {spell_value(value)}"
            for name, value in (self.change or {}).items()
        )

    def change_words(self, result: "Reasons") -> str:
        """Return how far the change can be trusted, and what it had to keep to."""
        words = _CHANGE_WORDS.get(self.change_verdict)
        if words is None:
            among = " that obeys the facts of the table" if self.change_is_among_realistic else ""
            within = f", to within {self.change_tolerance:.1%} of a range" * bool(
                self.change_tolerance
            )
            words = f"It is proved to be the least change{among}{within}."
        if self.broken_fact:
            words += f" It may be impossible, since all rows obey: {self.broken_fact}."
            words += " No change was found that obeys all such facts."
        limits = () if self.change_verdict == "not needed" else result.change_limits
        return " ".join([words, *limits])

    def reason_words(self, result: "Reasons") -> str:
        """Return how far the reason can be trusted, and how many of the data's rows it covers."""
        label = _label(self.prediction)
        covered = f"It covers {self.rows_covered:,} of the {counted(result.data_rows, 'row')}."
        where = "within the table's ranges" if result.near_widths is None else "near this row"
        if self.precision is not None and self.precision_interval is not None:
            share = with_interval(self.precision, self.precision_interval)
            drawn = f"{share} of drawn inputs {where} that meet it"
            return f"Sampled, not proved: {drawn} get {label}. {covered}"
        if not self.features:
            return f"Proved: no change {where} changes the answer. {covered}"
        spare = ", and no column can be spared" if self.minimal else "; a column might be spared"
        return f"Proved: every input {where} that meets it gets {label}{spare}. {covered}"

    def lines(self, result: "Reasons") -> list[str]:
        def told(change: Mapping[str, Value], label: Label | None) -> str:
            moves = joined(
                change_in_words(name, self.values[name], change[name]) for name in change
            )
            return f"with {moves}, the model gives {_label(label)}"

        opening = f"Reason for the model's {_label(self.prediction)}:"
        reason = condition_lines(opening, self.condition)
        change = told(self.change, self.change_prediction) if self.change else "none"
        return [
            *super().lines(result),
            *map(printable, reason if self.features else [f"{opening} no condition is needed."]),
            *wrapped([self.reason_words(result)], "  "),
            *wrapped([f"Change: {change}."]),
            *wrapped([self.change_words(result)], "  "),
            *wrapped(f"Or {told(each.change, each.prediction)}." for each in self.alternatives),
        ]

    def cells(self) -> dict[str, Any]:
        names = ["row", "prediction", "reason", "verdict", "minimal", "precision", "rows_covered"]
        names += ["change_text", "change_prediction", "change_verdict"]
        return {name.removesuffix("_text"): getattr(self, name) for name in names} | super().cells()


@dataclass(frozen=True, kw_only=True)
class Reasons(Result):
    """Holds, for some rows, why the model gives its answer and what would change it.

    Attributes
    ----------
    rows : tuple
        One object for each row, with its number `row`, its `values` and its `prediction`.
        `principal` names at most four columns that count most against the class `wanted`, and
        `principal_reasons` has each one's `column`, `value`, `typical` value and `effect`, and
        the `share` of rows with that value unless it is a mean. One that `is_identifier` has no
        typical value. With `principal_only`, that is all.
        Its `reason` is a formula over the columns `features`, which `rows_covered` of the data's
        rows meet. The `verdict` is "proved", and then `minimal` says that no column can be spared,
        or it is "sampled", with a `precision` and its `precision_interval`. The `change` maps
        columns to new values that give `change_prediction`, or is None. Its `change_verdict` is
        "least", "found", "impossible", "not found" or "not needed", of which the first and the
        third are proved. `broken_fact` is any fact of the table that the change breaks, and
        `change_is_among_realistic` says that only changes which obey all were compared.
        `alternatives` are changes of other columns, each with its `change` and `prediction`.
        Among real numbers, a change is the least to within the share `change_tolerance` of a range.
        `holds_as_run` says that the row's proofs allow for all of the run-time's rounding.
    near : float or None
        The share of each range within which the reasons hold, or None for the whole domain.
    near_widths : dict or None
        How far each number may then move, in its own unit.
    fixed : tuple of str
        The columns that no change may touch.
    change_limits : tuple of str
        Sentences on all that a change must keep to.
    facts : str or None
        With `realistic`, the formula that all changes obey.
    data_rows : int
        How many rows the data has.
    unfinished : int
        How many of the rows that were asked about are left out, since the time was up.
    notes : tuple of str
        How the model was read, and what the proofs leave out.
    certificate : str or None
        The certificate that was written for the reasons.
    certificate_models : tuple of str
        The ONNX file that it is about.
    """

    rows: tuple[RowAnswer, ...]
    near: float | None
    near_widths: Mapping[str, float] | None = None
    fixed: tuple[str, ...] = ()
    change_limits: tuple[str, ...] = ()
    facts: str | None = None
    listings: tuple[tuple[str, str], ...] = ()
    data_rows: int
    unfinished: int = 0
    notes: tuple[str, ...] = ()
    certificate: str | None = None
    certificate_models: tuple[str, ...] = ()

    _left_out = ("listings",)

    @property
    def summary(self) -> str:
        """The counts of each verdict in words, with the notes."""
        lines = []
        if rows := [each for each in self.rows if isinstance(each, RowReason)]:
            reasons, changes = (
                ", ".join(f"{count:,} {word}" for word, count in Counter(words).most_common())
                for words in zip(*((r.verdict, r.change_verdict) for r in rows), strict=True)
            )
            kept = f"{median(len(r.features) for r in rows):g} of {len(self.rows[0].values)}"
            lines = [
                f"Reasons: {reasons}, with a median of {kept} columns.",
                f"Changes: {changes}.",
            ]
        if firsts := Counter(name for each in self.rows for name in each.principal[:1]):
            counts = (f"{spell_name(n)} ({counted(c, 'row')})" for n, c in firsts.most_common(3))
            lines.append(f"The first principal reason is most often {joined(counts)}.")
        return "\n".join([*wrapped(lines), *self._last_lines])

    @property
    def _last_lines(self) -> list[str]:
        lines = []
        for sentence, text in self.listings:
            lines += [*wrapped([sentence]), *(f"  {printable(e)}" for e in text.splitlines())]
        return [*lines, *wrapped(self.notes)]

    def to_frame(self) -> pd.DataFrame:
        """Return the table that `output` writes as CSV.

        Returns
        -------
        DataFrame
            A line for each row, without its values, and with the change as text.

        Examples
        --------
        >>> import rulescope as rs
        >>> model = rs.train_formula("f1 | f2").model
        >>> rs.why(model, [[0, 0], [1, 0], [1, 1]]).to_frame()["change_verdict"].tolist()
        ['least', 'least', 'least']
        """
        cells = [each.cells() for each in self.rows]
        return pd.DataFrame(cells or dict.fromkeys(["row", "prediction"], ()), dtype=object)

    def __str__(self) -> str:
        notes = self.summary if len(self.rows) > 1 else "\n".join(self._last_lines)
        return "\n\n".join([*("\n".join(each.lines(self)) for each in self.rows), notes])


def _label(label: Label | None) -> str:
    return "another class" if label is None else spell_label(label)
