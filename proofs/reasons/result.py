"""The result of `why`, in words, as JSON and as a table."""

import textwrap
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import median
from typing import Literal

import pandas as pd

from ...core.figures import counted, with_interval
from ...core.results import Result
from ...core.text import printable
from ...logic.conditions import Condition
from ...logic.features import Label
from ...logic.printer import print_condition
from ...logic.spelling import spell_label, spell_name
from ...logic.verdict import Value, input_lines, spell_input

_WIDTH = 92
_CHANGE_WORDS = {
    "least": "It is proved that no lesser change flips the answer.",
    "found": "A search found it, and a lesser one may exist.",
    "impossible": "It is proved that no change of the columns that may change flips the answer.",
    "not found": "A search found none, but one may exist.",
}


@dataclass(frozen=True, kw_only=True)
class RowReason(Result):
    """Holds one row's reason and change. `whole_condition` adds the bounds that `near` sets."""

    row: int
    values: Mapping[str, Value]
    prediction: Label | None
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
    change_verdict: Literal["least", "found", "impossible", "not found"]
    change_tolerance: float

    _left_out = "condition", "whole_condition"
    _added = ("reason",)

    @property
    def reason(self) -> str:
        """Return the reason as a formula in the rule language."""
        return print_condition(self.condition)

    @property
    def change_text(self) -> str:
        """Return each changed column with its old and its new value."""
        return ", ".join(
            f"{spell_name(name)} {_spelled(self.values[name])} -> {_spelled(value)}"
            for name, value in (self.change or {}).items()
        )

    @property
    def change_words(self) -> str:
        """Return how far the change can be trusted."""
        if self.change_verdict == "least" and self.change_tolerance:
            share = f"{self.change_tolerance:.1%} of a range"
            return f"It is proved to be the least change, to within {share}."
        return _CHANGE_WORDS[self.change_verdict]

    def reason_words(self, near: float | None, rows: int) -> str:
        """Return how far the reason can be trusted, and how many of the data's rows it covers."""
        label, covered = (
            _label(self.prediction),
            f"It covers {self.rows_covered:,} of the {counted(rows, 'row')}.",
        )
        where = (
            "of the domain"
            if near is None
            else f"near this row (within {100 * near:g}% of each range)"
        )
        if self.precision is not None and self.precision_interval is not None:
            share = with_interval(self.precision, self.precision_interval)
            drawn = f"{share} of drawn inputs {where} that meet it"
            return f"Sampled, not proved: {drawn} get {label}. {covered}"
        if not self.features:
            return f"Proved: every input {where} gets {label}. {covered}"
        spare = ", and no column can be spared" if self.minimal else "; a column might be spared"
        return f"Proved: every input {where} that meets it gets {label}{spare}. {covered}"


@dataclass(frozen=True, kw_only=True)
class Reasons(Result):
    """Holds, for some rows, why the model gives its answer and what would change it.

    Attributes
    ----------
    rows : tuple
        One object for each row, with its number `row`, its `values` and its `prediction`.
        Its `reason` is a formula over the columns `features`, which `rows_covered` of the data's
        rows meet. The `verdict` is "proved", and then `minimal` says that no column can be spared,
        or it is "sampled", with a `precision` and its `precision_interval`. The `change` maps
        columns to new values that give `change_prediction`, or is None. Its `change_verdict` is
        "least", "found", "impossible" or "not found", of which the first and the third are proved.
        Among real numbers, a change is the least to within the share `change_tolerance` of a range.
        `holds_as_run` says that the row's proofs allow for all of the run-time's rounding.
    near : float or None
        The share of each range within which the reasons hold, or None for the whole domain.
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

    rows: tuple[RowReason, ...]
    near: float | None
    data_rows: int
    unfinished: int = 0
    notes: tuple[str, ...] = ()
    certificate: str | None = None
    certificate_models: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        """The counts of each verdict in words, with the notes."""
        lines = []
        if self.rows:
            reasons, changes = (
                ", ".join(f"{count:,} {word}" for word, count in Counter(words).most_common())
                for words in zip(*((r.verdict, r.change_verdict) for r in self.rows), strict=True)
            )
            kept = f"{median(len(r.features) for r in self.rows):g} of {len(self.rows[0].values)}"
            lines = [
                f"Reasons: {reasons}, with a median of {kept} columns.",
                f"Changes: {changes}.",
            ]
        return "\n".join(_wrapped([*lines, *self.notes]))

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
        names = ["row", "prediction", "reason", "verdict", "minimal", "precision", "rows_covered"]
        names += ["change_text", "change_prediction", "change_verdict"]
        cells = {n.removesuffix("_text"): [getattr(r, n) for r in self.rows] for n in names}
        return pd.DataFrame(cells, dtype=object)

    def __str__(self) -> str:
        notes = self.summary if len(self.rows) > 1 else "\n".join(_wrapped(list(self.notes)))
        return "\n\n".join([*map(self._story, self.rows), notes])

    def _story(self, row: RowReason) -> str:
        change = (
            f"{row.change_text} gives {_label(row.change_prediction)}" if row.change else "none"
        )
        lines = [f"Row {row.row:,} gets {_label(row.prediction)}.", *input_lines(row.values)]
        lines += [
            f"Reason: {row.reason}",
            *_wrapped([row.reason_words(self.near, self.data_rows)], "  "),
        ]
        return "\n".join([*lines, f"Change: {change}", f"  {row.change_words}"])


def _spelled(value: Value) -> str:
    return "missing" if value is None else spell_input(value)


def _label(label: Label | None) -> str:
    return "another class" if label is None else spell_label(label)


def _wrapped(paragraphs: list[str], indent: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(_WIDTH, initial_indent=indent, subsequent_indent=indent)
    return [line for text in paragraphs for line in wrapper.wrap(printable(text))]
