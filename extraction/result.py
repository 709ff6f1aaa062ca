"""Extracted rules with their figures, as text, as JSON, in a file and in a notebook."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from ..core import limits
from ..core.choices import Method
from ..core.effort import StopReason
from ..core.figures import amount, counted, explained, percent, with_interval
from ..core.results import Result, as_json
from ..core.text import printable
from ..evaluation.measure import RuleFigures, lines_by_class
from ..evaluation.residuals import Residuals, RuleResiduals
from ..evaluation.stability import Stability
from ..files.output import write
from ..files.paths import FilePath
from ..logic.exports.provenance import Provenance, origin_line
from ..logic.features import Label
from ..logic.printer import Place, print_body, print_rules
from ..logic.rules import Rules
from ..logic.verdict import Verdict
from .curve import CurvePoint, curve_lines
from .exports import as_json_instead, form_of, loadable, save_rules

_WEIGHT_METHODS = ("exact", "cnet")
_TREE_METHODS = ("trepan", "id3", "regression tree", *_WEIGHT_METHODS)
_OF_CLASSES = (
    "jaccard",
    "precision",
    "recall",
    "constant_fidelity",
    "model_accuracy",
    "rules_accuracy",
)
_OF_NUMBERS = "model_rmse", "rules_rmse"
_OF_THE_ORIGIN = "model_name", "model_hash", "data_hash"
_MOST_CONDITIONS_SHOWN = 300
_CUT_SHORT = {
    "time limit": "The time limit ended the search",
    "interrupted": "Ctrl-C ended the search",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class RulesResult(Result):
    """Holds rules that were found. Its JSON has them as `text`, and their number as `rules`."""

    rules: Rules

    _added: ClassVar[tuple[str, ...]] = ("conditions", "_rule_count")
    _renamed: ClassVar = {"rules": "text", "_rule_count": "rules"}

    @property
    def conditions(self) -> int:
        """The size of the rules."""
        return self.rules.conditions

    @property
    def _rule_count(self) -> int:
        return self.rules.leaves


def as_comments(lines: Iterable[str]) -> str:
    """Return lines as they stand below printed rules."""
    return "\n".join(f"# {printable(line)}".rstrip() for line in lines)


@dataclass(frozen=True, kw_only=True, repr=False)
class Extraction(RulesResult):
    """Holds extracted rules and how far they can be trusted.

    Every figure is computed on the rules as printed.

    Attributes
    ----------
    rules : Rules
        The rules.
    conditions : int
        Their size.
    method : str
        The method that found them. For "auto" it is the form that was chosen.
    fidelity, fidelity_interval
        The share of rows on which rules and model agree, and its 95% interval. For a regressor
        it is R².
    rmse, r2 : float or None
        For a regressor, the root mean squared error against the model, and the share of the
        model's variance that the rules explain.
    residuals : optional
        For a regressor, the `rmse_interval`, and the `constant_rmse` of always giving the mean.
    model_rmse, rules_rmse : float or None
        The RMSE of each against the true numbers, if there are any.
    coverage, coverage_interval, coverage_by_class
        The share of the rows that the rules answer, its 95% interval, and the share of each of the
        model's classes. All other figures are over the rows that are answered.
    fidelity_on, fidelity_rows
        Which rows fidelity, Jaccard and the accuracies were measured on, and how many.
    jaccard : dict
        For each class, the rows to which both sides give it as a share of those to which either
        does.
    precision, recall : dict
        For each class, the rows to which both sides give it, as a share of those to which the rules
        do, and of those to which the model does. A share of no rows is None.
    constant_fidelity : float
        The fidelity of the rule that always gives the commonest class.
    model_accuracy, rules_accuracy : float or None
        The agreement of each with the true labels, if there are any.
    per_rule : tuple
        Each rule's `rows`, `share` and `agreement`, over all rows of the data. For a regressor its
        `residuals` and `bias` stand in the place of the agreement.
    curve : tuple
        If asked for, the `rules` that each `budget` gives, with their `fidelity` or `rmse`.
    stability : optional
        If asked for, the `difference` from the rules of other seeds, and each rule's `recurrences`.
    stop_reason : {"finished", "time limit", "interrupted"}
        Why the search ended.
    verdict : Verdict or None
        Whether the rules equal the model, where a proof was tried.
    details : dict
        What only this method reports.
    notes : tuple of str
        Remarks that are printed below the rules.
    model_name : str or None
        The name of the model's file.
    model_hash : str or None
        The SHA-256 of the model's file, in hexadecimal.
    data_hash : str or None
        A hash of the rows of the data, by which an audit knows them again.
    """

    method: Method | Literal["regression tree"]
    fidelity: float
    fidelity_interval: tuple[float, float]
    fidelity_on: str
    fidelity_rows: int
    coverage: float = 1.0
    coverage_interval: tuple[float, float] | None = None
    coverage_by_class: dict[Label, float | None] | None = None
    jaccard: dict[Label, float | None]
    precision: dict[Label, float | None] = field(default_factory=dict)
    recall: dict[Label, float | None] = field(default_factory=dict)
    constant_fidelity: float = 0
    model_accuracy: float | None = None
    rules_accuracy: float | None = None
    residuals: Residuals | None = None
    model_rmse: float | None = None
    rules_rmse: float | None = None
    per_rule: tuple[RuleFigures | RuleResiduals, ...]
    band_shares: Mapping[Place, float] = field(default_factory=dict)
    stop_reason: StopReason
    verdict: Verdict | None = None  # where a proof was tried
    details: Mapping[str, Any] = field(default_factory=dict)  # what only this method reports
    notes: tuple[str, ...] = ()
    excerpt: tuple[str, ...] = ()  # lines of rules, to show beside or for a large tree
    curve: tuple[CurvePoint, ...] = ()
    stability: Stability | None = None
    model_name: str | None = None
    model_hash: str | None = None
    data_hash: str | None = None

    _left_out = (
        "rules",
        "per_rule",
        "band_shares",
        "residuals",
        "verdict",
        "details",
        "excerpt",
        *_OF_THE_ORIGIN,
    )

    @property
    def rmse(self) -> float | None:
        """Return a regressor's root mean squared error against the model."""
        return None if self.residuals is None else self.residuals.rmse

    @property
    def r2(self) -> float | None:
        """Return the share of a regressor's variance that the rules explain."""
        return None if self.residuals is None else self.residuals.r2

    @property
    def origin(self) -> dict[str, Any]:
        """Return what a store keeps with the rules: their model, method and fidelity."""
        fidelity = self.fidelity if self.rmse is None else None
        return {"model": self.model_name, "method": self.method, "fidelity": fidelity}

    @property
    def provenance(self) -> Provenance:
        """Return the model and the fidelity as a saved file records them and exports state them."""
        return Provenance(
            **self.origin,
            fidelity_interval=self.fidelity_interval if self.rmse is None else None,
            rmse=self.rmse,
            fidelity_on=self.fidelity_on,
            fidelity_rows=self.fidelity_rows,
            model_hash=self.model_hash,
            data_hash=self.data_hash,
        )

    def save(self, path: FilePath) -> None:
        """Write the rules with their figures as comments, or the export that the suffix names.

        Parameters
        ----------
        path : path
            The file to write, such as `loans.rules`, `loans.sql` or `loans.py`.

        Raises
        ------
        FileError
            If the file cannot be written.

        Examples
        --------
        >>> import rulescope as rs
        >>> result = rs.extract(lambda x: x[:, 0] > x[:, 1], boolean=True, inputs=2, method="dnf")
        >>> result.save("first.rules")
        >>> rs.load_rules("first.rules") == result.rules
        True
        """
        if form_of(path) != "text":
            save_rules(path, self.rules, self.provenance)
        elif self.conditions > limits.RULES_CHARACTERS // 10:
            write(path, as_json_instead(self.rules, self.provenance))
        else:
            text = f"{print_rules(self.rules, self._rule_notes())}\n{self._summary()}\n"
            text += origin_line(self.provenance, self.rules)
            write(path, loadable(text, self.rules, self.provenance))

    def to_dict(self) -> dict[str, Any]:
        content, is_cut = super().to_dict(), self._is_too_large_to_show
        unasked = [
            name
            for name in ("curve", "stability", "coverage_interval", "coverage_by_class")
            if not content[name]
        ]
        for name in (*unasked, *(_OF_CLASSES if self.residuals else _OF_NUMBERS)):
            del content[name]
        verdict = {} if self.verdict is None else self.verdict.to_dict()
        return {
            **verdict,
            **as_json(self.details),
            **content,
            **({"nodes": len(self.rules.nodes)} if self.method in _TREE_METHODS else {}),
            **(self.residuals.to_dict() if self.residuals else {}),
            "per_rule": [rule.to_dict() for rule in self.per_rule if rule.rows or not is_cut],
            "notes": [*self.notes, *verdict.get("notes", ())],
            "text": None if is_cut else str(self.rules),
        }

    def __str__(self) -> str:
        if self._is_too_large_to_show:
            nodes = counted(len(self.rules.nodes), "node")
            return f"# The tree has {nodes}, too many to show; -o saves it.\n{self._summary()}"
        return f"{print_body(self.rules, self._rule_notes())}\n{self._summary()}"

    def __repr__(self) -> str:
        figure = (
            f"fidelity {percent(self.fidelity)}"
            if self.rmse is None
            else f"RMSE {amount(self.rmse)}"
        )
        return f"<Extraction: {self._size()}, {figure}>"

    def _repr_html_(self) -> str:
        from ..logic.exports.html import to_html

        return to_html(self.rules, self._rule_notes(), "\n".join(self._summary_lines()))

    @property
    def _is_too_large_to_show(self) -> bool:
        return self.method in _WEIGHT_METHODS and self.conditions > _MOST_CONDITIONS_SHOWN

    def _size(self) -> str:
        return f"{counted(self.rules.leaves, 'rule')}, {counted(self.conditions, 'condition')}"

    def _rule_notes(self) -> dict[Place, str]:
        """Return the comment beside each rule, and beside each line of a score."""
        notes = {at: f"{percent(share):>5} of rows" for at, share in self.band_shares.items()}
        notes |= {rule.node: str(rule) for rule in self.per_rule}
        if stability := self.stability:
            for at, count in stability.recurrences.items():
                notes[at] += f", in {count} of {stability.seeds} other seeds"
        return notes

    def _summary(self) -> str:
        return as_comments(self._summary_lines())

    def _summary_lines(self) -> list[str]:
        rows = counted(sum(rule.rows for rule in self.per_rule), "row")
        beside = (
            "" if self._is_too_large_to_show else f" The figures beside them are over all {rows}."
        )
        lines = [
            *self.excerpt,
            f"{self._size()}.{beside}",
            *textwrap.wrap(f"Measured on {self.fidelity_on}:", 98),
            *(
                self._class_lines()
                if self.residuals is None
                else self._number_lines(self.residuals)
            ),
            *(curve_lines(self.curve) if self.curve else ()),
            *(textwrap.wrap(str(self.stability), 90) if self.stability else ()),
        ]
        if self.stop_reason in _CUT_SHORT:
            lines.append(f"{_CUT_SHORT[self.stop_reason]}, so these are the best rules so far.")
        lines += [line for note in self.notes for line in textwrap.wrap(note, 90)]
        lines += [] if self.verdict is None else str(self.verdict).splitlines()
        return list(map(printable, lines))

    def _class_lines(self) -> Iterator[str]:
        fidelity = with_interval(self.fidelity, self.fidelity_interval)
        constant = percent(self.constant_fidelity)
        if self.coverage_interval and self.coverage_by_class:
            answered = with_interval(self.coverage, self.coverage_interval)
            yield f"  answered  {answered}, and by the model's class"
            yield from lines_by_class("", self.coverage_by_class)
        yield f"  fidelity  {fidelity}, against {constant} for one class always"
        yield from lines_by_class("precision", self.precision)
        yield from lines_by_class("recall", self.recall)
        yield from lines_by_class("Jaccard", self.jaccard)
        if self.model_accuracy is not None and self.rules_accuracy is not None:
            model, rules = percent(self.model_accuracy), percent(self.rules_accuracy)
            yield f"  accuracy  model {model}, rules {rules}"

    def _number_lines(self, residuals: Residuals) -> Iterator[str]:
        constant = amount(residuals.constant_rmse)
        yield f"  RMSE      {residuals}, against {constant} for the mean always"
        yield f"  R²        {explained(residuals.r2)}"
        if self.model_rmse is not None and self.rules_rmse is not None:
            errors = f"model {amount(self.model_rmse)}, rules {amount(self.rules_rmse)}"
            yield f"  RMSE against the true values: {errors}"
