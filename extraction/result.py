"""Extracted rules with their figures, as text, as JSON and in a notebook."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ..core.choices import Method
from ..core.effort import StopReason
from ..core.figures import amount, counted, explained, percent, with_interval
from ..core.text import printable
from ..evaluation.measure import RuleFigures, lines_by_class
from ..evaluation.residuals import Residuals, RuleResiduals
from ..evaluation.stability import Stability
from ..logic.features import Label
from ..logic.printer import print_body, print_rules
from ..logic.rules import Rules
from ..logic.verdict import Verdict
from .curve import CurvePoint, curve_lines

_WEIGHT_METHODS = ("exact", "cnet")
_TREE_METHODS = ("trepan", "id3", "regression tree", *_WEIGHT_METHODS)
_MOST_CONDITIONS_SHOWN = 300
_CUT_SHORT = {
    "time limit": "The time limit ended the search",
    "interrupted": "Ctrl-C ended the search",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class MeasuredRules:
    """Holds what a method of extraction found. The public `Extraction` describes each field."""

    rules: Rules
    method: Method | Literal["regression tree"]
    fidelity: float
    fidelity_interval: tuple[float, float]
    fidelity_on: str
    fidelity_rows: int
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
    stop_reason: StopReason
    verdict: Verdict | None = None  # where a proof was tried
    details: Mapping[str, Any] = field(default_factory=dict)  # what only this method reports
    notes: tuple[str, ...] = ()
    excerpt: tuple[str, ...] = ()  # lines of rules, to show beside or for a large tree
    curve: tuple[CurvePoint, ...] = ()
    stability: Stability | None = None

    @property
    def conditions(self) -> int:
        """Return the size of the rules."""
        return self.rules.conditions

    @property
    def rmse(self) -> float | None:
        """Return a regressor's root mean squared error against the model."""
        return None if self.residuals is None else self.residuals.rmse

    @property
    def r2(self) -> float | None:
        """Return the share of a regressor's variance that the rules explain."""
        return None if self.residuals is None else self.residuals.r2

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the object that `--json` prints.

        Returns
        -------
        dict
            The figures, the counts of `rules` and `conditions`, and the rules as `text`.

        Examples
        --------
        >>> import rulescope as rs
        >>> result = rs.extract(lambda x: x[:, 0] == 1, boolean=True, inputs=2, method="dnf")
        >>> result.to_dict()["terms"]
        1
        """
        return {
            **(self.verdict.to_dict() if self.verdict is not None else {}),
            **self.details,
            "method": self.method,
            "rules": self.rules.leaves,
            "conditions": self.conditions,
            **({"nodes": len(self.rules.nodes)} if self.method in _TREE_METHODS else {}),
            "fidelity": self.fidelity,
            "fidelity_interval": list(self.fidelity_interval),
            "fidelity_on": self.fidelity_on,
            "fidelity_rows": self.fidelity_rows,
            **self._figures(),
            "per_rule": [
                r.to_dict() for r in self.per_rule if r.rows or not self._is_too_large_to_show
            ],
            **({"curve": [point.to_dict() for point in self.curve]} if self.curve else {}),
            **({"stability": self.stability.to_dict()} if self.stability else {}),
            "stop_reason": self.stop_reason,
            "notes": [*self.notes, *(() if self.verdict is None else self.verdict.notes)],
            "text": None if self._is_too_large_to_show else str(self.rules),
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

    def _figures(self) -> dict[str, Any]:
        """Return the keys that differ between classifiers and regressors."""
        if self.residuals is not None:
            return self.residuals.to_dict() | {
                "model_rmse": self.model_rmse,
                "rules_rmse": self.rules_rmse,
            }
        return {
            **{
                name: {str(label): share for label, share in getattr(self, name).items()}
                for name in ("jaccard", "precision", "recall")
            },
            "constant_fidelity": self.constant_fidelity,
            "model_accuracy": self.model_accuracy,
            "rules_accuracy": self.rules_accuracy,
        }

    def _as_file(self) -> str:
        """Return the rules with their declarations, and the figures as comments."""
        return f"{print_rules(self.rules, self._rule_notes())}\n{self._summary()}\n"

    def _size(self) -> str:
        return f"{counted(self.rules.leaves, 'rule')}, {counted(self.conditions, 'condition')}"

    def _rule_notes(self) -> dict[int, str]:
        """Return the comment beside each rule, by the position of its leaf."""
        notes = {rule.node: str(rule) for rule in self.per_rule}
        if (stability := self.stability) is None:
            return notes
        return {
            at: f"{notes[at]}, in {count} of {stability.seeds} other seeds"
            for at, count in stability.recurrences.items()
        }

    def _summary(self) -> str:
        return "\n".join(f"# {line}".rstrip() for line in self._summary_lines())

    def _summary_lines(self) -> list[str]:
        rows = counted(sum(rule.rows for rule in self.per_rule), "row")
        beside = (
            "" if self._is_too_large_to_show else f" The figures beside them are over all {rows}."
        )
        lines = [
            *self.excerpt,
            f"{self._size()}.{beside}",
            f"Measured on {self.fidelity_on}:",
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
