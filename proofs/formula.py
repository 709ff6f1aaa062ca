"""Builds what must not happen as a formula over tests of columns and inequalities over units."""

from collections.abc import Collection, Iterable
from itertools import accumulate

import numpy as np

from ..core.arrays import Array, Integers
from ..models.forest import LEAF, ColumnTest
from .joining import Joined, Scores
from .search import arrays
from .search.arrays import AT_LEAST, CATEGORY, INEQUALITY, NONE, REAL, TEST, WHOLE, Problem

Literal = int
"""Twice the number of a gate, plus 1 if it is negated."""

ALWAYS, NEVER = 0, 1


def negated(literal: Literal) -> Literal:
    return literal ^ 1


class Formula:
    """Collects gates over joined graphs. Equal gates are made once, and constants are folded."""

    def __init__(self, joined: Joined) -> None:
        self.joined, self.domain = joined, joined.domain
        self._gates: dict[tuple[int, int, tuple[Literal, ...]], int] = {(AT_LEAST, 0, ()): 0}
        # The search sweeps the trees' tests in this order.
        of_trees = joined.forest.tests if joined.forest else ()
        in_order = sorted(
            set(of_trees),
            key=lambda t: (t.column, t.threshold, t.if_missing, sorted(t.categories or ())),
        )
        self._tests = {test: at for at, test in enumerate(in_order)}
        self._tree_tests = np.searchsorted(
            [t.column for t in in_order], np.arange(len(self.domain.features) + 1)
        )
        self._inequalities: dict[tuple[bytes, float, bool, float], int] = {}

    def test(self, test: ColumnTest) -> Literal:
        """Return the literal for a test of one column."""
        return self._gate(TEST, self._tests.setdefault(test, len(self._tests)))

    def is_missing(self, column: int) -> Literal:
        if not self.domain.may_be_missing[column]:
            return NEVER
        categories: frozenset[int] | None = frozenset() if self.domain.is_category[column] else None
        return self.test(ColumnTest(column, -np.inf, categories, if_missing=True))

    def above_zero(
        self, weights: Array, constant: float, *, strict: bool, slack: float = 0
    ) -> Literal:
        """Return the literal for `weights @ units + constant > 0`, or for `>= 0` unless strict."""
        if not weights.any() and not (slack and abs(constant) <= slack):
            return ALWAYS if constant > 0 or (constant == 0 and not strict) else NEVER
        if weights[(weights != 0).argmax()] < 0:  # so that an inequality and its opposite are one
            return negated(self.above_zero(-weights, -constant, strict=not strict, slack=slack))
        key = (weights + 0.0).tobytes(), float(constant), strict, slack
        return self._gate(INEQUALITY, self._inequalities.setdefault(key, len(self._inequalities)))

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

    def gives(self, scores: Scores, classes: Collection[int]) -> Literal:
        """Return the literal that holds where a model gives a class at one of these positions."""
        others = [at for at in scores.classes if at not in classes]
        if len(others) < len(scores.classes) - len(others):
            return negated(self.gives(scores, others))
        return self.any_of(
            *(
                self.all_of(
                    *(
                        self._beats(scores, winner, rival)
                        for rival in scores.classes
                        if rival != winner
                    )
                )
                for winner in scores.classes
                if winner in classes
            )
        )

    def give_pair(self, first: Scores, one: int, second: Scores, other: int) -> Literal:
        """Return the literal that holds where one model gives the class `one` and another `other`.

        Then the lead of `one` over `other` is larger in the first model. Saying so as well lets
        the search bound the difference of the two, and not just each alone.
        """
        literals = [self.gives(first, [one]), self.gives(second, [other])]
        if one != other and {one, other} <= {*first.classes} & {*second.classes}:
            ahead, constant, is_strict = _lead(first, one, other)
            behind, other_constant, is_other_strict = _lead(second, other, one)
            literals.append(
                self.above_zero(
                    ahead + behind, constant + other_constant, strict=is_strict or is_other_strict
                )
            )
        return self.all_of(*literals)

    def problem(self, root: Literal) -> Problem:
        """Return the arrays for a search for an input on which the literal holds."""
        return Problem(
            self._columns(), self._trees(), self.joined.hidden(), self._gate_arrays(root)
        )

    def _beats(self, scores: Scores, winner: int, rival: int) -> Literal:
        weights, constant, is_strict = _lead(scores, winner, rival)
        return self.above_zero(weights, constant, strict=is_strict, slack=scores.slack)

    def _gate(self, kind: int, argument: int, children: tuple[Literal, ...] = ()) -> Literal:
        return 2 * self._gates.setdefault((kind, argument, children), len(self._gates))

    def _columns(self) -> arrays.Columns:
        domain, order, starts = self.domain, self.joined.order, self.domain.inputs.starts
        marks = np.zeros((len(self._tests), np.diff(starts).max()), np.bool_)
        for row, test in zip(marks, self._tests, strict=True):
            row[list(test.categories or ())] = True
            if domain.may_be_missing[test.column]:
                row[starts[test.column + 1] - starts[test.column] - 1] = test.if_missing
        return arrays.Columns(
            _integers(np.select([domain.is_category, domain.is_real], [CATEGORY, REAL], WHOLE)),
            _integers(starts),
            _integers(starts[[order.lower, order.upper]] if order else [NONE, NONE]),
            float(order.step if order else 0),
            _integers([test.column for test in self._tests]),
            np.array([test.threshold for test in self._tests], np.float64),
            marks,
            _integers(self._tree_tests),
        )

    def _trees(self) -> arrays.Trees:
        if (forest := self.joined.forest) is None:
            return arrays.Trees(*(_integers([]) for _ in range(3)), np.zeros((0, 0)), _integers([]))  # type: ignore[call-arg, arg-type]
        test_of = _integers([*map(self._tests.__getitem__, forest.tests), LEAF])[forest.test_of]
        left, right, roots = map(_integers, (forest.left, forest.right, forest.roots))
        return arrays.Trees(
            test_of, left, right, np.array(forest.values, np.float64, order="C"), roots
        )

    def _gate_arrays(self, root: Literal) -> arrays.Gates:
        kinds, arguments, children = zip(*self._gates, strict=True)
        forms = [np.frombuffer(key[0]) for key in self._inequalities]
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
            np.array([key[1] for key in self._inequalities], np.float64),
            np.array([key[2] for key in self._inequalities], np.bool_),
            np.array([key[3] for key in self._inequalities], np.float64),
        )


def _lead(scores: Scores, winner: int, rival: int) -> tuple[Array, float, bool]:
    """Return one class's score minus another's, and whether it needs more than a tie to win."""
    one, other = scores.classes.index(winner), scores.classes.index(rival)
    return (
        scores.weights[one] - scores.weights[other],
        scores.bias[one] - scores.bias[other],
        other < one,
    )


def _integers(values: object) -> Integers:
    return np.array(values, np.int64)
