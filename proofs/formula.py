"""Builds what must not happen as a formula over tests of columns and inequalities over units."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Integers
from ..models.forest import ColumnTest
from .forests import columns_of
from .joining import Joined
from .search import arrays
from .search.arrays import AT_LEAST, INEQUALITY, TEST, Problem

Literal = int
"""Twice the number of a gate, plus 1 if it is negated."""

ALWAYS, NEVER = 0, 1


class Score(NamedTuple):
    """Names the score that one of the joined models gives to the class at a position."""

    model: int
    of: int


@dataclass(frozen=True)
class HiddenUnit:
    """Names a unit by its number among the hidden ones."""

    number: int


class Inequality(NamedTuple):
    """States that a weighted sum of scores, units and numbered columns passes or reaches 0."""

    terms: tuple[tuple[float, Score | HiddenUnit | int], ...]
    constant: float
    strict: bool

    @property
    def opposite(self) -> "Inequality":
        terms = tuple((-weight, source) for weight, source in self.terms)
        return Inequality(terms, 0 - self.constant, not self.strict)


def negated(literal: Literal) -> Literal:
    return literal ^ 1


class Formula:
    """Collects gates over joined graphs. Equal gates are made once, and constants are folded."""

    def __init__(self, joined: Joined) -> None:
        self.joined, self.domain = joined, joined.domain
        self._gates: dict[tuple[int, int, tuple[Literal, ...]], int] = {(AT_LEAST, 0, ()): 0}
        self._of_trees = joined.forest.tests if joined.forest else ()
        self._tests = {test: at for at, test in enumerate(self._of_trees)}
        self._forms: dict[tuple[bytes, float, bool, float], int] = {}
        self.inequalities: list[Inequality] = []
        self._roundings: list[float] = []
        self.is_thin = False  # whether an outcome that rounding may change was taken as constant

    def test(self, test: ColumnTest) -> Literal:
        """Return the literal for a test of one column, which a range of numbers may decide."""
        low, high = self.domain.ends[:, test.column]
        is_plain = not (
            self.domain.is_category[test.column] or self.domain.may_be_missing[test.column]
        )
        if is_plain and not low <= test.threshold < high:
            return ALWAYS if test.threshold >= high else NEVER
        return self._gate(TEST, self._tests.setdefault(test, len(self._tests)))

    def is_missing(self, column: int) -> Literal:
        if not self.domain.may_be_missing[column]:
            return NEVER
        categories: frozenset[int] | None = frozenset() if self.domain.is_category[column] else None
        return self.test(ColumnTest(column, -np.inf, categories, if_missing=True))

    def above_zero(self, inequality: Inequality, slack: float = 0) -> Literal:
        """Return the literal for an inequality, which every proof must let move by `slack`.

        A slack beyond all that the models' rounding can do counts as just that.
        """
        (weights, constant), strict = self._over_units(inequality), inequality.strict
        if rounding := self._rounding_of(inequality):
            slack = min(slack, rounding)
        if not weights.any() and not (slack and abs(constant) <= slack):
            self.is_thin |= bool(rounding) and abs(constant) <= rounding
            return ALWAYS if constant > 0 or (constant == 0 and not strict) else NEVER
        if weights[(weights != 0).argmax()] < 0:  # so that an inequality and its opposite are one
            return negated(self.above_zero(inequality.opposite, slack))
        if (key := ((weights + 0.0).tobytes(), constant, strict, slack)) not in self._forms:
            self._forms[key] = len(self.inequalities)
            self.inequalities.append(inequality)
            self._roundings.append(slack)
        self._roundings[self._forms[key]] = max(self._roundings[self._forms[key]], rounding)
        return self._gate(INEQUALITY, self._forms[key])

    def at_least(self, count: int, literals: Iterable[Literal]) -> Literal:
        """Return the literal that holds where at least `count` of these do."""
        listed = list(literals)
        count -= listed.count(ALWAYS)
        children = tuple(literal for literal in listed if literal not in (ALWAYS, NEVER))
        if not 0 < count <= len(children):
            return ALWAYS if count <= 0 else NEVER
        return children[0] if len(children) == 1 else self._gate(AT_LEAST, count, children)

    def all_of(self, *literals: Literal) -> Literal:
        return self.at_least(len(literals), literals)

    def any_of(self, *literals: Literal) -> Literal:
        return self.at_least(1, literals)

    def gives(self, model: int, classes: Collection[int]) -> Literal:
        """Return the literal that holds where a model gives a class at one of these positions."""
        own = self.joined.scores[model].classes
        others = [at for at in own if at not in classes]
        if len(others) < len(own) - len(others):
            return negated(self.gives(model, others))
        return self.any_of(*(self._wins(model, winner) for winner in own if winner in classes))

    def give_pair(self, one: int, other: int) -> Literal:
        """Return the literal that holds where the first model gives `one` and the second `other`.

        Then the lead of `one` over `other` is larger in the first model. Saying so as well lets
        the search bound the difference of the two, and not just each alone.
        """
        literals = [self.gives(0, [one]), self.gives(1, [other])]
        if one != other and all({one, other} <= {*s.classes} for s in self.joined.scores):
            ahead, behind = self._lead(0, one, other), self._lead(1, other, one)
            both = Inequality(ahead.terms + behind.terms, 0, ahead.strict or behind.strict)
            literals.append(self.above_zero(both))
        return self.all_of(*literals)

    def problem(self, root: Literal) -> Problem:
        """Return the arrays for a search for an input on which the literal holds.

        Each column that stands for a unit is tied to that.
        """
        ties = []
        for tested in self.joined.tested:
            low, high = self.domain.ends[:, tested.column]
            self.is_thin |= 3 * tested.rounding >= high - low  # its range cannot hold that much
            unit = HiddenUnit(tested.unit - self.joined.first_hidden)
            for sign in (1, -1):
                tie = Inequality(((sign, tested.column), (-sign, unit)), tested.slack, strict=False)
                ties.append(self.above_zero(tie))
        root = self.all_of(root, *ties)
        joined, own = self.joined, list(self._tests)[len(self._of_trees) :]
        columns = columns_of(self.domain, joined.order, self._of_trees, own)
        return Problem(columns, joined.trees, joined.hidden, self._gate_arrays(root))

    @property
    def roundings(self) -> Array:
        """Return, for each inequality, the slack that allows for all of the models' rounding."""
        return np.array(self._roundings, np.float64)

    def _rounding_of(self, inequality: Inequality) -> float:
        def of(source: Score | HiddenUnit) -> float:
            if isinstance(source, HiddenUnit):
                unit = self.joined.first_hidden + source.number
                return next(each.rounding for each in self.joined.tested if each.unit == unit)
            scores = self.joined.scores[source.model]
            return float(scores.rounding[scores.classes.index(source.of)])

        return sum(abs(w) * of(s) for w, s in inequality.terms if w and not isinstance(s, int))

    def _wins(self, model: int, winner: int) -> Literal:
        scores = self.joined.scores[model]
        leads = [self._lead(model, winner, rival) for rival in scores.classes if rival != winner]
        return self.all_of(*(self.above_zero(lead, scores.slack) for lead in leads))

    def _lead(self, model: int, winner: int, rival: int) -> Inequality:
        """State that one class's score beats another's. Of equal scores the first wins."""
        order = self.joined.scores[model].classes
        terms = (1, Score(model, winner)), (-1, Score(model, rival))
        return Inequality(terms, 0, order.index(rival) < order.index(winner))

    def _over_units(self, inequality: Inequality) -> tuple[Array, float]:
        """Return the sum's weights and constant. Each model is added up alone, so copies cancel."""
        sums = np.zeros((len(self.joined.scores) + 1, self.joined.size + 1))
        for weight, source in inequality.terms:
            if isinstance(source, Score):
                scores = self.joined.scores[source.model]
                at = scores.classes.index(source.of)
                sums[source.model] += weight * np.append(scores.weights[at], scores.bias[at])
            elif isinstance(source, HiddenUnit):
                sums[-1, self.joined.first_hidden + source.number] += weight
            else:
                sums[-1, self.domain.inputs.starts[source]] += weight
        total = sums.sum(axis=0)
        return total[:-1], float(total[-1] + inequality.constant)

    def _gate(self, kind: int, argument: int, children: tuple[Literal, ...] = ()) -> Literal:
        return 2 * self._gates.setdefault((kind, argument, children), len(self._gates))

    def _gate_arrays(self, root: Literal) -> arrays.Gates:
        kinds, arguments, children = zip(*self._gates, strict=True)
        forms = [np.frombuffer(key[0]) for key in self._forms]
        units = [np.flatnonzero(form) for form in forms]
        return arrays.Gates(
            _integers(kinds),
            _integers(arguments),
            _integers([0, *accumulate(map(len, children))]),
            _integers([child for some in children for child in some]),
            root,
            _integers([0, *accumulate(map(len, units))]),
            _integers(np.concatenate([[], *units])),
            np.concatenate([[], *(form[at] for form, at in zip(forms, units, strict=True))]),
            np.array([key[1] for key in self._forms], np.float64),
            np.array([key[2] for key in self._forms], np.bool_),
            np.array([key[3] for key in self._forms], np.float64),
        )


def _integers(values: object) -> Integers:
    return np.array(values, np.int64)
