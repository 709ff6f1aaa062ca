"""Measures of agreement between two lists of classes, overall and for each rule."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..core.arrays import Indices, Mask
from ..core.figures import percent
from ..core.results import Result
from ..logic.features import Label
from ..logic.nodes import Leaf
from ..logic.outcomes import Outcome
from ..logic.rules import Rules
from ..logic.spelling import spell_label

_FEWEST_ROWS, _LEAST_RECALL = 5, 1 / 3


@dataclass(frozen=True)
class RuleFigures(Result):
    """Counts the rows that one rule, or one leaf of a tree, decides and gets wrong."""

    node: int
    label: Outcome
    rows: int
    disagreements: int
    share: float

    _left_out, _added = ("node", "disagreements"), ("agreement",)
    _renamed: ClassVar = {"label": "class"}

    @property
    def agreement(self) -> float | None:
        """Return the share of its rows on which the model agrees, or None if it answers none."""
        return None if self.label is None else _ratio(self.rows - self.disagreements, self.rows)

    def __str__(self) -> str:
        if self.agreement is None:
            return f"{percent(self.share):>5} of rows" if self.rows else "no rows"
        return f"{percent(self.share):>5} of rows, {percent(self.agreement):>5} agree"


def jaccard_by_class(
    classes: tuple[Label, ...], first: Indices, second: Indices
) -> dict[Label, float | None]:
    """For each class, divide the rows where both sides give it by those where either does."""

    def index(position: int) -> float | None:
        one, other = first == position, second == position
        return _ratio((one & other).sum(), (one | other).sum())

    return {label: index(position) for position, label in enumerate(classes)}


def figures_by_class(
    classes: Sequence[Label], predicted: Indices, answers: Indices
) -> dict[str, Any]:
    """Return each class's precision and recall, and the fidelity of one class always."""
    agrees = predicted == answers

    def shares(side: Indices) -> dict[Label, float | None]:
        return {
            c: _ratio(agrees[side == at].sum(), (side == at).sum()) for at, c in enumerate(classes)
        }

    constant = int(np.unique(answers, return_counts=True)[1].max()) / len(answers)
    return {
        "precision": shares(predicted),
        "recall": shares(answers),
        "constant_fidelity": constant,
    }


def answered_by_class(
    classes: Sequence[Label], is_answered: Mask, answers: Indices
) -> dict[Label, float | None]:
    """Return the share that is answered of the rows to which the model gives each class."""
    return {
        c: _ratio(is_answered[answers == at].sum(), (answers == at).sum())
        for at, c in enumerate(classes)
    }


def lines_by_class(name: str, shares: Mapping[Label, float | None], width: int = 10) -> list[str]:
    """Return the lines of a figure that has a share for each class. Its name is `width` wide."""
    known = ", ".join(f"{spell_label(c)} {percent(s)}" for c, s in shares.items() if s is not None)
    opening = f"  {name:<{width}}"
    return textwrap.wrap(known, 90, initial_indent=opening, subsequent_indent=" " * len(opening))


def lost_classes(predicted: Indices, answers: Indices) -> list[int]:
    """Return the positions of the classes, but for the very rarest, that are mostly missed."""
    counts = np.bincount(answers[answers >= 0])
    hits = np.bincount(answers[(answers == predicted) & (answers >= 0)], minlength=len(counts))
    return list(np.flatnonzero((counts >= _FEWEST_ROWS) & (hits < _LEAST_RECALL * counts)).tolist())


def rule_figures(rules: Rules, leaves: Indices, agrees: Mask) -> tuple[RuleFigures, ...]:
    """Count each rule's rows and disagreements, given the leaf that each row reaches."""
    rows, wrong = (
        np.bincount(leaves[chosen & (leaves >= 0)], minlength=len(rules.nodes)).tolist()
        for chosen in (True, ~agrees)
    )
    return tuple(
        RuleFigures(
            at, node.label, rows[at], 0 if node.label is None else wrong[at], rows[at] / len(leaves)
        )
        for at, node in enumerate(rules.nodes)
        if isinstance(node, Leaf)
    )


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
