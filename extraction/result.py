"""Extracted rules with their figures, as text, as JSON and in a notebook."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core.choices import Method
from ..core.effort import StopReason
from ..core.figures import counted, percent, with_interval
from ..core.text import printable
from ..evaluation.measure import RuleFigures
from ..logic.features import Label
from ..logic.printer import print_body, print_rules
from ..logic.rules import Rules
from ..logic.spelling import spell_label
from ..logic.verdict import Verdict

_WEIGHT_METHODS = ("exact", "cnet")
_TREE_METHODS = ("trepan", "id3", *_WEIGHT_METHODS)
_MOST_CONDITIONS_SHOWN = 300
_CUT_SHORT = {
    "time limit": "The time limit ended the search",
    "interrupted": "Ctrl-C ended the search",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class MeasuredRules:
    """Holds what a method of extraction found. The public `Extraction` describes each field."""

    rules: Rules
    method: Method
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
    per_rule: tuple[RuleFigures, ...]
    stop_reason: StopReason
    verdict: Verdict | None = None  # where a proof was tried
    details: Mapping[str, Any] = field(default_factory=dict)  # what only this method reports
    notes: tuple[str, ...] = ()
    excerpt: tuple[str, ...] = ()  # lines of rules, to show beside or for a large tree

    @property
    def conditions(self) -> int:
        """Return the size of the rules."""
        return self.rules.conditions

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
            **{
                name: {str(label): share for label, share in getattr(self, name).items()}
                for name in ("jaccard", "precision", "recall")
            },
            "constant_fidelity": self.constant_fidelity,
            "model_accuracy": self.model_accuracy,
            "rules_accuracy": self.rules_accuracy,
            "per_rule": [
                {"class": r.label, "rows": r.rows, "share": r.share, "agreement": r.agreement}
                for r in self.per_rule
                if r.rows or not self._is_too_large_to_show
            ],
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
        return f"<Extraction: {self._size()}, fidelity {percent(self.fidelity)}>"

    def _repr_html_(self) -> str:
        from ..logic.exports.html import to_html

        return to_html(self.rules, self._rule_notes(), "\n".join(self._summary_lines()))

    @property
    def _is_too_large_to_show(self) -> bool:
        return self.method in _WEIGHT_METHODS and self.conditions > _MOST_CONDITIONS_SHOWN

    def _as_file(self) -> str:
        """Return the rules with their declarations, and the figures as comments."""
        return f"{print_rules(self.rules, self._rule_notes())}\n{self._summary()}\n"

    def _size(self) -> str:
        return f"{counted(self.rules.leaves, 'rule')}, {counted(self.conditions, 'condition')}"

    def _rule_notes(self) -> dict[int, str]:
        """Return the comment beside each rule, by the position of its leaf."""
        return {
            rule.node: "no rows"
            if rule.agreement is None
            else f"{percent(rule.share):>5} of rows, {percent(rule.agreement):>5} agree"
            for rule in self.per_rule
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
            f"  fidelity  {with_interval(self.fidelity, self.fidelity_interval)}, "
            f"against {percent(self.constant_fidelity)} for one class always",
            *_by_class("precision", self.precision),
            *_by_class("recall", self.recall),
            *_by_class("Jaccard", self.jaccard),
        ]
        if self.model_accuracy is not None and self.rules_accuracy is not None:
            model, rules = percent(self.model_accuracy), percent(self.rules_accuracy)
            lines.append(f"  accuracy  model {model}, rules {rules}")
        if self.stop_reason in _CUT_SHORT:
            lines.append(f"{_CUT_SHORT[self.stop_reason]}, so these are the best rules so far.")
        lines += [line for note in self.notes for line in textwrap.wrap(note, 90)]
        lines += [] if self.verdict is None else str(self.verdict).splitlines()
        return list(map(printable, lines))


def _by_class(name: str, shares: Mapping[Label, float | None]) -> list[str]:
    """Return the lines of a figure that has a share for each class."""
    known = ", ".join(f"{spell_label(c)} {percent(s)}" for c, s in shares.items() if s is not None)
    return textwrap.wrap(known, 90, initial_indent=f"  {name:<10}", subsequent_indent=" " * 12)
