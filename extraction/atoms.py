"""The tests (atoms) that a search may use, each as it will be printed, and the forms of rule."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..core import limits
from ..core.arrays import Integers, Mask
from ..logic.conditions import (
    RELATIONS,
    Compare,
    Concept,
    Concepts,
    Condition,
    Flag,
    Member,
    Missing,
    features_read,
    threshold,
)
from ..logic.evaluate import Evaluator
from ..logic.features import Boolean, Category, Feature
from ..logic.privacy import may_be_names
from ..logic.simplify import opposite_or_missing
from ..models.points import to_frame
from .bitsets import Bits, pack
from .sample import Matrix
from .thresholds import Column

_MOST_ATOMS = 8192
_MOST_PER_FEATURE = 256
_FEWEST_PER_FEATURE = 8


@dataclass(frozen=True)
class Atoms:
    """Holds tests in groups, each on one feature. A group's thresholds are in rising order."""

    features: tuple[Feature, ...]
    tests: tuple[Condition, ...]
    group_starts: Integers  # each group's first test, and then the number of tests
    concepts: Concepts = ()

    @classmethod
    def of(
        cls,
        rows: Matrix,
        features: Sequence[Feature],
        concepts: Concepts = (),
        most_cuts: int | None = None,
    ) -> "Atoms":
        """Return the tests that split these rows, and one for each concept.

        `most_cuts` limits the thresholds of one number. By default, wide tables get fewer.
        """
        most = int(np.clip(_MOST_ATOMS // len(features), _FEWEST_PER_FEATURE, _MOST_PER_FEATURE))
        groups = [
            group
            for feature, column in zip(features, rows.T, strict=True)
            for group in _groups(feature, Column(column), most, most_cuts or most)
            if group
        ]
        groups += [[Concept(name)] for name, _ in concepts]
        tests = tuple(test for group in groups for test in group)
        return cls(tuple(features), tests, np.cumsum([0, *map(len, groups)]), concepts)

    def bits(self, rows: Matrix) -> Bits:
        """Return, for each test, the set of rows that pass it."""
        evaluator = Evaluator(to_frame(rows, self.features), dict(self.concepts))
        groups = (self.tests[start:end] for start, end in pairwise(self.group_starts))
        return np.vstack([pack(_passing(group, evaluator)) for group in groups])

    def literal(self, atom: int, *, negated: bool) -> Condition:
        """Return the test at index `atom`, or its opposite."""
        test = self.tests[atom]
        return opposite_or_missing(test, {f.name: f for f in self.features}) if negated else test

    @cached_property
    def has_gaps(self) -> Mask:
        """For each test, whether its opposite must also say "or is missing"."""
        names = {feature.name for feature in self.features if feature.or_missing}
        read = (() if isinstance(test, Missing) else features_read(test) for test in self.tests)
        return np.array([not names.isdisjoint(each) for each in read])

    def summand(self, atom: int) -> str | Condition:
        """Return the term of a sum that is 1 where the test at `atom` holds, and 0 elsewhere."""
        test = self.tests[atom]
        if not isinstance(test, Flag):
            return test
        may_be_missing = any(f.name == test.feature and f.or_missing for f in self.features)
        return threshold(test.feature, "=", 1) if may_be_missing else test.feature


def _passing(group: Sequence[Condition], evaluator: Evaluator) -> Mask:
    """Return which rows pass each test of a group. Thresholds are all compared in one step."""
    thresholds = [test for test in group if isinstance(test, Compare)]
    if len(thresholds) < len(group):
        return np.array([evaluator.holds(test) for test in group])
    bounds = np.array([[test.bound] for test in thresholds], float)
    return np.asarray(
        RELATIONS[thresholds[0].relation](evaluator.total(thresholds[0].terms), bounds)
    )


def _groups(
    feature: Feature, column: Column, most_categories: int, most_cuts: int
) -> Iterator[list[Condition]]:
    """Yield the groups of tests on one feature.

    A comparison with a missing value is false, so a column with gaps is tested in both directions.
    """
    name, values, counts, has_gaps = feature.name, column.values, column.counts, column.has_gaps
    if has_gaps and len(values):
        yield [Missing(name)]
    if len(values) < 2:
        return
    if isinstance(feature, Boolean):
        yield [Flag(name), *([threshold(name, "=", 0)] if has_gaps else [])]
    elif isinstance(feature, Category):
        assert feature.values
        if may_be_names(len(values), len(column.places)):  # a row's own value would name it
            values, counts = values[counts > 1], counts[counts > 1]
        commonest = np.sort(values[np.argsort(-counts, kind="stable")[:most_categories]])
        yield [Member(name, (feature.values[int(code)],)) for code in commonest]
    else:
        cuts = column.spread_thresholds(most_cuts)
        yield [threshold(name, ">", cut) for cut in cuts]
        if has_gaps:
            yield [threshold(name, "<=", cut) for cut in cuts]


@dataclass(frozen=True, kw_only=True)
class Style:
    """Holds whether rules may have sums and m-of-n tests, and the most conditions of one rule.

    `balanced` rules spend their conditions on each class alike.
    """

    linear: bool = False
    balanced: bool = False
    m_of_n: bool = True
    most_per_rule: int = limits.CONDITION_BUDGET
