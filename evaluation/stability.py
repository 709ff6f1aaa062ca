"""Measures how much of some rules comes back when the search is run with other seeds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from ..core.arrays import Mask
from ..core.figures import amount, counted, percent
from ..core.results import Result
from ..logic.conditions import TRUE, Or
from ..logic.evaluate import Evaluator, classify, estimate, leaves_reached
from ..logic.nodes import leaves_of
from ..logic.rules import Rules
from .residuals import Residuals

_LEAST_OVERLAP = 0.75  # the Jaccard index of two rules' rows from which they count as the same


@dataclass(frozen=True)
class Stability(Result):
    """Compares rules with those of other seeds.

    `difference` is the mean share of rows that get another class or, for numbers, the mean RMSE
    between the two. `recurrences` has, for each leaf, how many other seeds have a like rule.
    """

    seeds: int
    difference: float
    recurrences: dict[int, int]
    is_number: bool

    _left_out, _added = ("recurrences", "is_number"), ("_counts",)
    _renamed: ClassVar = {"seeds": "other_seeds", "_counts": "recurrences"}

    @property
    def _counts(self) -> list[int]:
        return list(self.recurrences.values())

    @classmethod
    def of(cls, rules: Rules, others: Sequence[Rules], frame: pd.DataFrame) -> Self:
        """Compare on the rows of a frame.

        Two rules are alike if they give the same class and share most rows: those that they decide,
        or those that pass their conditions. Rules that give numbers need only share the rows.
        A rule with `or` is also alike to one rule for each of its alternatives.
        """
        own, recurrences = _footprints(rules, frame), dict.fromkeys(leaves_of(rules.nodes), 0)
        for other in others:
            theirs = _footprints(other, frame).values()
            for leaf, footprint in own.items():
                recurrences[leaf] += footprint.is_among(theirs)
        difference = np.mean([_difference(rules, other, frame) for other in others])
        return cls(len(others), float(difference), recurrences, rules.target.is_number)

    def __str__(self) -> str:
        by = (
            f"by an RMSE of {amount(self.difference)}"
            if self.is_number
            else f"on {percent(self.difference)} of the rows"
        )
        always = self._counts.count(self.seeds)
        return (
            f"The rules of {counted(self.seeds, 'other seed')} differ from these {by}, on average. "
            f"Of the {counted(len(self.recurrences), 'rule')}, {always} came back every time."
        )


@dataclass(frozen=True)
class _Footprint:
    """Holds a rule's class, the rows that it decides, and those that pass its condition.

    `alternatives` has the rows that pass each item of an `or`, and otherwise just `passing`.
    """

    label: object
    decided: Mask
    passing: Mask
    alternatives: tuple[Mask, ...]

    def is_among(self, others: Iterable["_Footprint"]) -> bool:
        same_class = [other for other in others if other.label == self.label]
        theirs = [rows for other in same_class for rows in (other.passing, *other.alternatives)]

        def recurs(rows: Mask) -> bool:
            return any(_overlaps(rows, each) for each in theirs)

        return (
            any(_overlaps(self.decided, other.decided) for other in same_class)
            or recurs(self.passing)
            or all(map(recurs, self.alternatives))
        )


def _footprints(rules: Rules, frame: pd.DataFrame) -> dict[int, _Footprint]:
    evaluator, reached = Evaluator(frame, rules.used_concepts), leaves_reached(rules, frame)
    footprints = {}
    for leaf, (condition, label) in zip(leaves_of(rules.nodes), rules.as_list(), strict=True):
        decided = reached == leaf
        # Every row passes an `else`, which says nothing about it.
        passing = decided if condition == TRUE else evaluator.holds(condition)
        items = map(evaluator.holds, condition.items) if isinstance(condition, Or) else [passing]
        footprints[leaf] = _Footprint(
            None if rules.target.is_number else label, decided, passing, tuple(items)
        )
    return footprints


def _overlaps(one: Mask, other: Mask) -> bool:
    return bool((one & other).sum() >= _LEAST_OVERLAP * max((one | other).sum(), 1))


def _difference(one: Rules, other: Rules, frame: pd.DataFrame) -> float:
    if one.target.is_number:
        return Residuals.of(estimate(one, frame), estimate(other, frame)).rmse
    return float((classify(one, frame) != classify(other, frame)).mean())
