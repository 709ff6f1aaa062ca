"""The result of `diff`, in words and as JSON."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...core.figures import counted, percent, with_interval
from ...core.text import printable
from ...logic.nodes import leaves_of
from ...logic.printer import Place, print_body
from ...logic.spelling import spell_label
from ...proofs.verdict import ModelVerdict
from ..result import RulesResult, as_comments
from .regions import scatter_in_words

SAME = "same"


class ChangeRule(NamedTuple):
    """Holds how many rows a rule decides, on how many it is right, and whether it always is."""

    rows: int
    right: int
    verdict: ModelVerdict

    @property
    def status_words(self) -> str:
        """Return whether the rule is right for every input. One with exceptions is still of use."""
        words = {"proved": "proved", "refuted": "has exceptions", "unknown": "not proved"}
        return words[self.verdict.status]


@dataclass(frozen=True, kw_only=True)
class Diff(RulesResult):
    """Holds how often and where a new model answers otherwise than an old one.

    Attributes
    ----------
    changed : float
        The share of the rows whose answer changed.
    pairs : dict
        How many rows changed from one class to another, under keys such as "deny -> grant".
    rows : int
        How many rows there are.
    source : str
        The name of their table.
    rules : Rules
        Where the answer changes. Their classes are the keys of such changes, and "same".
    conditions : int
        The size of the rules.
    per_rule : tuple
        For each rule, and last for the rest, the `rows` that it decides, on how many it is `right`,
        and the `verdict` on whether it is right for every input of the data's domain. In JSON,
        `rest` is the last of these verdicts.
    precision, recall : float or None
        Of the rows that the rules call changed, the share that did change, and of those that did,
        the share that the rules find. Each is None if there are no such rows.
    precision_interval, recall_interval : tuple or None
        Their 95% intervals.
    measured_on : str
        The rows that these two are measured on.
    changed_unseen : int
        How many of those changed.
    borderline : float or None
        Of the changed rows, the share among the fifth of all rows that the old model was least
        sure of. It is None if no row changed, or the old model gives no scores.
    cut_short : str or None
        Why the search for rules ended early, if it did. If it had found none by then,
        `has_rules` is false, and there is neither precision nor recall.
    old_accuracy, new_accuracy, old_accuracy_changed, new_accuracy_changed : float or None
        Each model's accuracy on all rows and on the changed ones, if the data has labels.
    notes : tuple of str
        How the models were read.
    """

    per_rule: tuple[ChangeRule, ...]
    rows: int
    source: str
    pairs: Mapping[str, int]
    precision: float | None
    recall: float | None
    precision_interval: tuple[float, float] | None
    recall_interval: tuple[float, float] | None
    measured_on: str
    changed_unseen: int
    borderline: float | None = None
    cut_short: str | None = None
    old_accuracy: float | None = None
    new_accuracy: float | None = None
    old_accuracy_changed: float | None = None
    new_accuracy_changed: float | None = None
    notes: tuple[str, ...] = ()

    _left_out, _added = ("per_rule",), (*RulesResult._added, "changed")

    @property
    def changed(self) -> float:
        """The share of the rows whose answer changed."""
        return sum(self.pairs.values()) / self.rows

    @property
    def has_rules(self) -> bool:
        """Whether the search had the time to give a result."""
        return not self.cut_short or self.rules.leaves > 1

    def to_dict(self) -> dict[str, Any]:
        per_rule = [
            {"class": rule.label, "rows": own.rows, "right": own.right, **own.verdict.to_dict()}
            for rule, own in zip(self.rules.as_list(), self.per_rule, strict=True)
        ]
        return super().to_dict() | {"per_rule": per_rule, "rest": self.per_rule[-1].verdict.status}

    def __str__(self) -> str:
        notes: dict[Place, str] = {
            leaf: f"{counted(rule.rows, 'row')}, {rule.right:,} right, {rule.status_words}"
            for leaf, rule in zip(leaves_of(self.rules.nodes), self.per_rule, strict=True)
        }
        lines = [line for text in summary_of(self) for line in textwrap.wrap(printable(text), 90)]
        body = [print_body(self.rules, notes)] if self.has_rules else []
        return "\n".join([*body, as_comments(lines)])


def summary_of(diff: Diff) -> list[str]:
    """Return the findings as sentences."""
    pairs = ", ".join(f"{count:,} {spell_label(name)}" for name, count in diff.pairs.items())
    table = f"{counted(diff.rows, 'row')} of {diff.source}"
    lines = [f"The answer changed on {percent(diff.changed)} of the {table}"]
    lines[0] += f": {pairs}." if pairs else "."
    if diff.cut_short:
        outcome = "so better rules may exist" if diff.has_rules else "so there are no rules"
        lines.append(f"The search for where it changed ended early, {outcome}: {diff.cut_short}.")
    shares = [
        f"{name} is {with_interval(share, interval)}"
        for name, share, interval in (
            ("precision", diff.precision, diff.precision_interval),
            ("recall", diff.recall, diff.recall_interval),
        )
        if share is not None and interval is not None
    ]
    if shares:
        rows = f"{diff.measured_on}, of which {diff.changed_unseen:,} changed"
        lines.append(f"On {rows}, the rules' {' and their '.join(shares)}.")
    if scattered := scatter_in_words(diff.precision, diff.changed, "changes"):
        lines += scattered
        if diff.borderline is not None:
            lines.append(
                f"Of the changed rows, {percent(diff.borderline)} are among the fifth of all rows "
                "that the old model was least sure of."
            )
    for rows, old, new in (
        ("all rows", diff.old_accuracy, diff.new_accuracy),
        ("the changed rows", diff.old_accuracy_changed, diff.new_accuracy_changed),
    ):
        if old is not None and new is not None:
            lines.append(
                f"On {rows}, the old model is right on {percent(old)}, the new {percent(new)}."
            )
    rest = diff.per_rule[-1].verdict
    where = "in the data's domain" + (" where no rule says so" if len(diff.per_rule) > 1 else "")
    lines.append(
        {
            "proved": f"It is proved that no answer changes {where}.",
            "refuted": f"Some answers change {where}.",
            "unknown": f"It is unknown whether any answer changes {where}: {rest.reason}.",
        }[rest.status]
    )
    # What each proof assumes. Its first note counts its rows, unless it speaks of all.
    proofs = [rule.verdict for rule in diff.per_rule if rule.verdict]
    proofs = [each for each in proofs if not each.holds_as_run] or proofs  # the weaker decide
    assumed = (note for each in proofs for note in each.notes[each.rows_in_scope != diff.rows :])
    return [*lines, *dict.fromkeys(assumed), *diff.notes]
