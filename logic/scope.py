"""Checks that conditions use only declared names, each as the kind that it was declared."""

from collections.abc import Iterable
from operator import itemgetter

from ..core import limits
from ..core.errors import RulesError, suggestion
from .conditions import (
    Compare,
    Concept,
    Condition,
    Flag,
    Member,
    Missing,
    Ratio,
    Score,
    distinct_parts,
    features_read,
    parts,
    scores_read,
)
from .features import Boolean, Category, Feature, Number

KIND_NAMES = {Number: "a number", Category: "a category", Boolean: "a Boolean"}
_SOURCE = itemgetter(1)
_READABLE_KINDS: dict[type, tuple[type, ...]] = {
    Flag: (Boolean,),
    Member: (Category,),
    Compare: (Number, Boolean),
    Ratio: (Number, Boolean),
    Missing: (Number, Category, Boolean),
}


class Scope:
    """Holds the features, concepts, scores and named parts of rules, which share their names."""

    def __init__(self, features: Iterable[Feature] = ()) -> None:
        self.features: dict[str, Feature] = {}
        self.concepts: dict[str, Condition] = {}
        self.scores: dict[str, Score] = {}
        self.names: set[str] = set()
        self._summable: set[object] = set()
        self._checked: dict[int, tuple[int, Condition]] = {}
        for feature in features:
            self.declare(feature)

    def reserve(self, name: str) -> None:
        """Take a name. Raise RulesError if it is empty, is not text, or is already taken."""
        if not isinstance(name, str) or not name:
            raise RulesError(f"a name must be non-empty text, not {name!r}")
        if name in self.names:
            raise RulesError(f"the name {name!r} is given twice")
        self.names.add(name)

    def declare(self, feature: Feature) -> None:
        """Add a feature."""
        self.reserve(feature.name)
        self.features[feature.name] = feature
        if isinstance(feature, _READABLE_KINDS[Compare]):
            self._summable.add(feature.name)

    def define(self, name: str, condition: Condition) -> None:
        """Add a concept. It may use only earlier ones, which rules out cycles."""
        self._check_without_scores(name, condition)
        self.reserve(name)
        self.concepts[name] = condition

    def add_score(self, score: Score) -> None:
        """Add a score. It may use the concepts."""
        for test in score.tests:
            self._check_without_scores(score.name, test)
        self.reserve(score.name)
        self.scores[score.name] = score

    def _check_without_scores(self, name: str, condition: Condition) -> None:
        self.check(condition)
        for score in (score for part in distinct_parts([condition]) for score in scores_read(part)):
            raise RulesError(f"only a rule can use the score {score.name!r}, and {name!r} cannot")

    def feature(self, name: str) -> Feature:
        """Return the feature of this name. Raise RulesError if there is none."""
        if name not in self.features:
            known = [*self.features, *self.concepts, *self.scores]
            raise RulesError(f"{name!r} is not a declared feature{suggestion(name, known)}")
        return self.features[name]

    def check(self, condition: Condition) -> None:
        """Raise RulesError if the condition or a part of it misuses a name or nests too deep."""
        if isinstance(condition, Compare) and self._is_plain_sum(condition):
            return
        pending = [(condition, 1)]
        while pending:
            current, depth = pending.pop()
            # Large formulas share their few literals, so each object is looked at once.
            if self._checked.get(id(current), (0,))[0] < depth:
                require_shallow(depth)
                self.check_outermost(current)
                self._checked[id(current)] = depth, current
                pending += [(part, depth + 1) for part in parts(current)]

    def _is_plain_sum(self, test: Compare) -> bool:
        """Return whether every term is a declared number or Boolean.

        This is the fast path for the many tests of an exact tree.
        """
        return self._summable.issuperset(map(_SOURCE, test.terms))

    def check_outermost(self, condition: Condition) -> None:
        """Raise RulesError if the condition itself misuses a name. Its parts are not checked."""
        if isinstance(condition, Concept) and condition.name not in self.concepts:
            raise RulesError(f"{condition.name!r} is used before it is defined")
        for name in features_read(condition):
            feature = self.feature(name)
            kinds = _READABLE_KINDS[type(condition)]
            if not isinstance(feature, kinds):
                actual, expected = KIND_NAMES[type(feature)], KIND_NAMES[kinds[0]]
                raise RulesError(f"{name!r} is {actual}, but is used as {expected}")
            if isinstance(condition, Member) and isinstance(feature, Category) and feature.values:
                for value in condition.values:
                    if value not in feature.values:
                        hint = suggestion(value, feature.values)
                        raise RulesError(f"{value!r} is not a category of {name!r}{hint}")


def require_shallow(depth: int) -> None:
    """Raise RulesError if `depth` passes the limit on the nesting of conditions."""
    if depth > limits.CONDITION_NESTING:
        raise RulesError(f"conditions nest deeper than the limit of {limits.CONDITION_NESTING}")
