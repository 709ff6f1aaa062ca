"""How well rules agree with a model, or with labels, on given rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..logic.evaluate import Indices, classes_at
from ..logic.features import Label
from ..logic.nodes import Leaf
from ..logic.rules import Rules

_Z_95 = 1.959963984540054


@dataclass(frozen=True)
class RuleFigures:
    """One rule, or one leaf of a tree. `agreement` is None if it decides no row."""

    node: int
    label: Label
    rows: int
    share: float
    agreement: float | None


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """The 95% score interval (Wilson 1927), which stays sound near 0% and 100%."""
    middle = (hits + _Z_95**2 / 2) / (trials + _Z_95**2)
    radius = _Z_95 * math.sqrt(hits * (trials - hits) / trials + _Z_95**2 / 4) / (trials + _Z_95**2)
    return (middle - radius if hits else 0.0), (middle + radius if hits < trials else 1.0)


def jaccard_by_class(
    classes: tuple[Label, ...], first: Indices, second: Indices
) -> dict[Label, float | None]:
    """Of the rows where either side gives a class, the share where both do."""

    def index(position: int) -> float | None:
        one, other = first == position, second == position
        return _ratio((one & other).sum(), (one | other).sum())

    return {label: index(position) for position, label in enumerate(classes)}


def rule_figures(rules: Rules, leaves: Indices, answers: Indices) -> tuple[RuleFigures, ...]:
    """`leaves` says where each row ends in the rules, and `answers` what the model says there."""
    decided = leaves >= 0
    rows = np.bincount(leaves[decided], minlength=len(rules.nodes))
    agreeing = np.bincount(
        leaves[decided & (classes_at(rules, leaves) == answers)], minlength=len(rows)
    )
    return tuple(
        RuleFigures(
            at,
            node.label,
            int(rows[at]),
            float(rows[at] / len(leaves)),
            _ratio(agreeing[at], rows[at]),
        )
        for at, node in enumerate(rules.nodes)
        if isinstance(node, Leaf)
    )


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
