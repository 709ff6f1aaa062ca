"""A rule set: a list, a tree or a formula, with the features and classes that it speaks of."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

from ..core import limits
from ..core.errors import RulesError, suggestion
from .conditions import (
    Compare,
    Concept,
    Concepts,
    Condition,
    all_of,
    distinct_parts,
    features_read,
    negation,
    threshold,
)
from .features import Feature, Label, Number, Target
from .nodes import Leaf, Node, Split, in_reading_order, nesting, splits_of
from .scope import Scope
from .size import condition_count


class Rule(NamedTuple):
    condition: Condition
    label: Label


@dataclass(frozen=True, repr=False)
class RuleSet:
    """An immutable rule set, checked when built. `str` gives text that parses back to it."""

    features: tuple[Feature, ...]
    target: Target
    nodes: tuple[Node, ...]
    concepts: Concepts = ()
    only_within_ranges: bool = False
    # False for a formula, or other text whose features were implied by their use.
    declares_features: bool = field(default=True, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "features", tuple(self.features))
        object.__setattr__(self, "concepts", tuple(self.concepts))
        scope = Scope(self.features)
        for name, condition in self.concepts:
            scope.define(name, condition)
        object.__setattr__(self, "nodes", in_reading_order(self.nodes, scope.names))
        for node in self.nodes:
            if isinstance(node, Leaf):
                require_class(node.label, self.target)
                continue
            scope.check(node.test)
            if node.name is not None:
                scope.claim(node.name)
        if nesting(self.nodes) > limits.TREE_NESTING:
            raise RulesError(f"the tree nests deeper than the limit of {limits.TREE_NESTING}")

    @cached_property
    def conditions(self) -> int:
        """The size of the rules, as `docs/language.md` counts it."""
        return sum(condition_count(test, self.feature_by_name) for test in self._tests_in_use())

    @property
    def leaves(self) -> int:
        """The number of rules, the default one included."""
        return sum(isinstance(node, Leaf) for node in self.nodes)

    @property
    def default(self) -> Label:
        """The class of the last `else`."""
        node = self.nodes[0]
        while isinstance(node, Split):
            node = self.nodes[node.otherwise]
        return node.label

    def complement(self) -> Self:
        """The same rules with the classes 0 and 1 exchanged."""
        swapped: dict[Label, Label] = {0: 1, 1: 0}
        nodes = [
            Leaf(swapped.get(n.label, n.label)) if isinstance(n, Leaf) else n for n in self.nodes
        ]
        return replace(self, nodes=tuple(nodes))

    def without_idle_concepts(self) -> Self:
        return replace(self, concepts=tuple(self.used_concepts.items())) if self.concepts else self

    def true_class(self, needed_by: str) -> Label:
        """The class 1, or else the second of two."""
        classes = self.target.classes
        if len(classes) != 2:
            raise RulesError(f"{needed_by} has two classes, and these rules have {len(classes)}")
        return 1 if set(classes) == {0, 1} else classes[1]

    @cached_property
    def feature_by_name(self) -> dict[str, Feature]:
        return {feature.name: feature for feature in self.features}

    @cached_property
    def used_concepts(self) -> dict[str, Condition]:
        """The concepts that a prediction can depend on, in the order of their definitions."""
        used = set(_concepts_in(split.test for _, split in splits_of(self.nodes) if self.concepts))
        for name, condition in reversed(self.concepts):
            if name in used:
                used.update(_concepts_in([condition]))
        return {name: condition for name, condition in self.concepts if name in used}

    @cached_property
    def used_features(self) -> tuple[Feature, ...]:
        """The features that a prediction can depend on."""
        tests = [*self.parts_in_use, *distinct_parts([self.domain])]
        names = {name for test in tests for name in features_read(test)}
        return tuple(feature for feature in self.features if feature.name in names)

    @property
    def has_sums(self) -> bool:
        return any(isinstance(test, Compare) and not test.feature for test in self.parts_in_use)

    @cached_property
    def parts_in_use(self) -> tuple[Condition, ...]:
        return tuple(distinct_parts(self._tests_in_use()))

    @cached_property
    def domain(self) -> Condition:
        """Where the rules give a prediction."""
        bounds: list[Condition] = []
        for feature in self.features if self.only_within_ranges else ():
            if isinstance(feature, Number) and feature.range:
                name, (low, high) = feature.name, feature.range
                if feature.or_missing:
                    bounds += map(negation, (threshold(name, "<", low), threshold(name, ">", high)))
                else:
                    bounds += (threshold(name, ">=", low), threshold(name, "<=", high))
        return all_of(bounds)

    def as_list(self) -> Iterator[Rule]:
        """The same rules as a flat list of which the first to match decides."""
        return self._routes(with_failed_tests=False)

    def paths(self) -> Iterator[Rule]:
        """One rule per way to a leaf. No two overlap, so their order does not matter."""
        return self._routes(with_failed_tests=True)

    def _routes(self, *, with_failed_tests: bool) -> Iterator[Rule]:
        pending: list[tuple[int, tuple[Condition, ...]]] = [(0, ())]
        while pending:
            index, passed = pending.pop()
            match self.nodes[index]:
                case Leaf(label):
                    yield Rule(all_of(passed), label)
                case Split(test, then, otherwise):
                    failed = (*passed, negation(test)) if with_failed_tests else passed
                    pending += [(otherwise, failed), (then, (*passed, test))]

    def _tests_in_use(self) -> list[Condition]:
        return [*self.used_concepts.values(), *(split.test for _, split in splits_of(self.nodes))]


def require_class(label: Label, target: Target) -> None:
    if type(label) not in (str, int) or label not in target.classes:
        hint = suggestion(label, target.classes)
        raise RulesError(f"{label!r} is not a class of {target.name!r}{hint}")


def _concepts_in(conditions: Iterable[Condition]) -> Iterator[str]:
    return (part.name for part in distinct_parts(conditions) if isinstance(part, Concept))
