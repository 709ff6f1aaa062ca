"""Runs rules on many rows at once. Every export is tested against the meaning given here."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from ..core.arrays import Array, Indices, Mask
from .conditions import (
    QUANTIFIERS,
    RELATIONS,
    And,
    Compare,
    Concept,
    Condition,
    Constant,
    Count,
    Flag,
    Highest,
    Member,
    Missing,
    Not,
    Or,
    Ratio,
    Score,
    Slope,
    Summand,
    Term,
)
from .dates import spell_date
from .features import Label
from .frames import as_frame, typed_frame
from .nodes import Leaf
from .outcomes import Amount, Outcome
from .ruleset import RuleSet, require_amounts

NO_PREDICTION = -1


class Evaluator:
    """Tests conditions on the rows of a typed frame."""

    def __init__(
        self, frame: pd.DataFrame, concepts: Mapping[str, Condition] | None = None
    ) -> None:
        self._size = len(frame)
        self._columns: dict[Any, npt.NDArray[Any]] = {}
        self._categories: dict[Any, pd.Index] = {}
        for name, column in frame.items():
            if isinstance(column.dtype, pd.CategoricalDtype):
                self._categories[name] = column.cat.categories
                column = column.cat.codes
            self._columns[name] = column.to_numpy()
        self._concepts: dict[str, Mask] = {}
        self._scores: dict[Score, Array] = {}
        for name, condition in (concepts or {}).items():
            self._concepts[name] = self.holds(condition)

    def holds(self, condition: Condition, rows: Indices | slice = slice(None)) -> Mask:
        """Return where the condition holds, among `rows`."""
        result: Mask
        match condition:
            case Constant(value):
                result = np.broadcast_to(value, self._size)[rows].copy()
            case Flag(feature):
                result = self._columns[feature][rows] == 1
            case Missing(feature):
                values = self._columns[feature][rows]
                result = values < 0 if feature in self._categories else np.isnan(values)
            case Member(feature, wanted, excluded):
                spellings = {*wanted, *map(spell_date, wanted)}
                passing = self._categories[feature].isin(spellings) != excluded
                result = np.append(passing, False)[self._columns[feature][rows]]
            case Compare(terms, relation, bound):
                total = self.total(terms, rows)
                result = RELATIONS[relation](total, bound) & ~np.isnan(total)
            case Ratio(dividend, divisor, relation, bound):
                above, below = self.total(dividend, rows), self.total(divisor, rows)
                with np.errstate(all="ignore"):
                    ratio = above / below
                result = RELATIONS[relation](ratio, bound) & ~np.isnan(ratio) & (below != 0)
            case Highest():
                result = self.holds(condition.pairwise, rows)
            case Concept(name):
                result = self._concepts[name][rows]
            case Not(item):
                result = ~self.holds(item, rows)
            case And(items):
                result = self._passed(items, rows) == len(items)
            case Or(items):
                result = self._passed(items, rows) > 0
            case Count(quantifier, count, items):
                result = RELATIONS[QUANTIFIERS[quantifier]](self._passed(items, rows), count)
        return result

    def total(
        self, terms: tuple[Summand, ...], rows: Indices | slice = slice(None), start: float = 0.0
    ) -> Array:
        """Add the terms to `start` on `rows`. The sum is NaN where a feature in it is missing."""
        total: Any = start
        with np.errstate(over="ignore", invalid="ignore"):
            for term in terms:
                if not isinstance(term, Term):
                    total = total + term
                elif isinstance(term.source, str):
                    total = total + term.weight * self._columns[term.source][rows]
                elif isinstance(term.source, Score):
                    total = total + term.weight * self.points(term.source)[rows]
                else:
                    total = total + term.weight * self.holds(term.source, rows)
        return np.asarray(total)

    def points(self, score: Score) -> Array:
        """Return each row's score."""
        if score not in self._scores:
            self._scores[score] = total = np.full(self._size, score.base)
            with np.errstate(over="ignore", invalid="ignore"):
                for rows, points in self.awards(score):
                    np.add(total, points, out=total, where=rows)
        return self._scores[score]

    def awards(self, score: Score) -> Iterator[tuple[Mask, Array | float]]:
        """Yield, for each band and slope of a score, the rows that it gives points and how many."""
        for line in score.lines:
            if isinstance(line, Slope):
                cells = self._columns[line.feature].astype(np.float64)
                yield self.holds(line.test), line.points * (line.sign * (cells - line.knot))
                continue
            is_open = np.ones(self._size, np.bool_)
            for band in line:
                yield (rows := is_open & self.holds(band.test)), band.points
                is_open = is_open & ~rows

    def _passed(self, items: tuple[Condition, ...], rows: Indices | slice) -> npt.NDArray[np.int32]:
        """Count, for each row, the items that hold."""
        passed = self.holds(items[0], rows).astype(np.int32)
        for item in items[1:]:
            passed += self.holds(item, rows)
        return passed


def leaves_reached(rules: RuleSet, frame: pd.DataFrame) -> Indices:
    """Return the index of the leaf that each row of a typed frame reaches.

    A row outside the rules' domain gets NO_PREDICTION.
    """
    evaluator = Evaluator(frame, rules.used_concepts)
    reached = np.full(len(frame), NO_PREDICTION, np.intp)
    arriving = defaultdict(list, {0: [np.flatnonzero(evaluator.holds(rules.domain))]})
    for index, node in enumerate(rules.nodes):
        if index not in arriving:
            continue
        rows = np.concatenate(arriving.pop(index))
        if isinstance(node, Leaf):
            reached[rows] = index
        elif len(rows):
            passed = evaluator.holds(node.test, rows)
            arriving[node.then].append(rows[passed])
            arriving[node.otherwise].append(rows[~passed])
    return reached


def classes_at(rules: RuleSet, leaves: Indices) -> Indices:
    """Return the position of each leaf's label among the target's classes, or NO_PREDICTION."""
    position: dict[Outcome, int] = {
        label: index for index, label in enumerate(rules.target.classes)
    }
    position[None] = NO_PREDICTION
    by_node = [position[node.label] if isinstance(node, Leaf) else 0 for node in rules.nodes]
    return np.array([*by_node, NO_PREDICTION], np.intp)[leaves]


def classify(rules: RuleSet, frame: pd.DataFrame) -> Indices:
    """Return the position of each row's class among the target's classes, or NO_PREDICTION."""
    return classes_at(rules, leaves_reached(rules, frame))


def amounts_at(rules: RuleSet, frame: pd.DataFrame, leaves: Indices) -> Array:
    """Return the number that each row gets at its leaf, or NaN for no prediction."""
    require_amounts(rules)
    evaluator, amounts = Evaluator(frame, rules.used_concepts), np.full(len(frame), np.nan)
    for leaf in np.unique(leaves[leaves != NO_PREDICTION]).tolist():
        rows, node = np.flatnonzero(leaves == leaf), rules.nodes[leaf]
        assert isinstance(node, Leaf)
        assert isinstance(node.label, Amount)
        amounts[rows] = evaluator.total(node.label.terms, rows, node.label.constant)
    return amounts


def estimate(rules: RuleSet, frame: pd.DataFrame) -> Array:
    """Return the number that the rules give each row of a typed frame, or NaN."""
    return amounts_at(rules, frame, leaves_reached(rules, frame))


def classify_one(rules: RuleSet, values: Mapping[str, object]) -> int:
    """Classify one row, given as a mapping from feature name to value."""
    row = pd.DataFrame([values], dtype=object)
    return int(classify(rules, typed_frame(row, rules.used_features, needed_by="the rules"))[0])


def predict(rules: RuleSet, rows: "pd.DataFrame | npt.ArrayLike") -> npt.NDArray[Any]:
    """Return the class or number of each of a user's rows."""
    frame = as_frame(rows, [feature.name for feature in rules.features])
    frame = typed_frame(frame, rules.used_features, needed_by="the rules")
    return (
        estimate(rules, frame)
        if rules.target.is_number
        else labels_at(rules, classify(rules, frame))
    )


def labels_at(rules: RuleSet, classes: Indices) -> npt.NDArray[Any]:
    """Return the labels at these positions, with None for NO_PREDICTION.

    The array holds integers if every possible answer is one, and objects otherwise.
    """
    labels: list[Label | None] = list(rules.target.classes)
    if rules.only_within_ranges or rules.abstains:
        labels.append(None)
    integers = all(isinstance(label, int) for label in labels)
    return np.array(labels, None if integers else object)[classes]
