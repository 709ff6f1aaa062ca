"""The plain value behind `Rules`: a list, a tree or a formula, with its features and classes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

from ..core import limits
from ..core.errors import RulesError, suggestion
from .conditions import (
    Compare,
    Concept,
    Concepts,
    Condition,
    Highest,
    Ratio,
    Score,
    all_of,
    condition_count,
    distinct_parts,
    features_read,
    negation,
    scores_read,
    threshold,
)
from .features import Feature, Label, Number, Target
from .nodes import Leaf, Node, Split, in_reading_order, nesting, splits_of
from .outcomes import Amount, Outcome, Range
from .scope import Scope

FORMAT_VERSION = 3
"""The version in which the text and the JSON are written. All earlier ones are read."""


class Rule(NamedTuple):
    """Pairs a condition with the class, or the amount, that it gives."""

    condition: Condition
    label: Outcome


@dataclass(frozen=True, repr=False)
class RuleSet:
    """Holds validated rules in canonical form, and answers questions about their structure.

    The printer, the evaluator and the exports take this class. `Rules` adds the methods that call
    them, and documents the fields.
    """

    features: tuple[Feature, ...]
    target: Target
    nodes: tuple[Node, ...]
    concepts: Concepts = ()
    only_within_ranges: bool = False
    # False for a formula, or other text whose features were inferred from their use.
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
                require_outcome(node.label, self.target)
                if isinstance(node.label, Amount):
                    scope.check(node.label.as_test)
                continue
            scope.check(node.test)
            if node.name is not None:
                scope.reserve(node.name)
        for score in self.scores:
            scope.add_score(score)
        for test in self.parts_in_use if self.scores else ():
            if isinstance(test, Highest) and {*scores_read(test)} != {*self.scores}:
                raise RulesError(f"to be highest, {test.score.name!r} must meet all other scores")
        if nesting(self.nodes) > limits.TREE_NESTING:
            raise RulesError(f"the tree nests deeper than the limit of {limits.TREE_NESTING}")

    @cached_property
    def conditions(self) -> int:
        """The size of the rules: each comparison, item of an m-of-n and term of a sum counts 1."""
        return sum(condition_count(test, self.feature_by_name) for test in self._tests_in_use())

    @cached_property
    def scores(self) -> tuple[Score, ...]:
        """The scores that the rules use, in the order of their first use."""
        read = list(filter(None, map(scores_read, distinct_parts(self._tests_of_nodes()))))
        return tuple(dict.fromkeys([*(each[0] for each in read), *chain.from_iterable(read)]))

    @cached_property
    def abstains(self) -> bool:
        """Whether a rule gives no answer."""
        return any(isinstance(node, Leaf) and node.label is None for node in self.nodes)

    @property
    def leaves(self) -> int:
        """The number of rules, the default one included."""
        return sum(isinstance(node, Leaf) for node in self.nodes)

    @property
    def default(self) -> Outcome:
        """The outcome of the last `else`."""
        node = self.nodes[0]
        while isinstance(node, Split):
            node = self.nodes[node.otherwise]
        return node.label

    def complement(self) -> Self:
        """Return the same rules with the classes 0 and 1 exchanged.

        Returns
        -------
        Rules
            Any other class stays as it is.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.parse_rules("x > 5").complement().predict([[3], [7]]).tolist()
        [1, 0]
        """
        swapped: dict[Outcome, Outcome] = {0: 1, 1: 0}
        nodes = [
            Leaf(swapped.get(n.label, n.label)) if isinstance(n, Leaf) else n for n in self.nodes
        ]
        return replace(self, nodes=tuple(nodes))

    def without_idle_concepts(self) -> Self:
        """Return the same rules without the named conditions that no prediction depends on.

        Returns
        -------
        Rules

        Examples
        --------
        >>> import rulescope as rs
        >>> rules = rs.parse_rules("let both = a & b  let either = a | b  both")
        >>> [name for name, _ in rules.without_idle_concepts().concepts]
        ['both']
        """
        return replace(self, concepts=tuple(self.used_concepts.items())) if self.concepts else self

    def true_class(self, needed_by: str) -> Label:
        """Return the class that stands for true: 1, or else the second of two.

        Parameters
        ----------
        needed_by : str
            What needs two classes, such as "a PLA", for the error's message.

        Returns
        -------
        str or int

        Raises
        ------
        RulesError
            If the rules do not have exactly two classes.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.parse_rules('if x > 5 then "yes" else "no"').true_class("a PLA")
        'yes'
        """
        self.require_classes(needed_by)
        classes = self.target.classes
        if len(classes) != 2:
            raise RulesError(f"{needed_by} has two classes, and these rules have {len(classes)}")
        return 1 if set(classes) == {0, 1} else classes[1]

    def require_classes(self, needed_by: str) -> None:
        """Refuse rules that give numbers, or give some rows no answer.

        Parameters
        ----------
        needed_by : str
            What needs classes, such as "a PLA", for the error's message.

        Raises
        ------
        RulesError
            If the target is a number, or a rule gives no answer.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.parse_rules('if x > 5 then "yes" else "no"').require_classes("a PLA")
        """
        if self.target.is_number:
            raise RulesError(f"{needed_by} takes rules that give classes, and these give numbers")
        if self.abstains:
            raise RulesError(f"{needed_by} takes rules that always answer, and these do not")

    @property
    def has_ranges(self) -> bool:
        """Whether a rule gives a range, which makes the rules a claim and not a predictor."""
        return any(isinstance(node, Leaf) and isinstance(node.label, Range) for node in self.nodes)

    @cached_property
    def feature_by_name(self) -> dict[str, Feature]:
        """The features, keyed by their names."""
        return {feature.name: feature for feature in self.features}

    @cached_property
    def used_concepts(self) -> dict[str, Condition]:
        """The concepts that a prediction can depend on, in the order of their definitions."""
        used = set(_concepts_in(self._tests_of_rules() if self.concepts else ()))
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
        """Whether a test in use compares a sum or a ratio, and not one feature, with a bound."""
        return any(
            isinstance(test, Ratio | Highest) or (isinstance(test, Compare) and not test.feature)
            for test in self.parts_in_use
        )

    @cached_property
    def parts_in_use(self) -> tuple[Condition, ...]:
        """The conditions that a prediction can depend on, with all those inside them."""
        return tuple(distinct_parts(self._tests_in_use()))

    @cached_property
    def domain(self) -> Condition:
        """The condition under which the rules give a prediction."""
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
        """Return the same rules as a flat list, in which the first rule that matches decides.

        Returns
        -------
        iterator of Rule
            Each has a `condition` and a `label`. The last one is the default, and always holds.

        Examples
        --------
        >>> import rulescope as rs
        >>> tree = rs.parse_rules("if a then if b then 2 else 1 else 0")
        >>> [rule.label for rule in tree.as_list()]
        [2, 1, 0]
        """
        return self._routes(with_failed_tests=False)

    def paths(self) -> Iterator[Rule]:
        """Return one rule for each path from the root to a leaf, with the tests that fail on it.

        Returns
        -------
        iterator of Rule
            Each has a `condition` and a `label`. No two overlap, so their order does not matter.

        Examples
        --------
        >>> import rulescope as rs
        >>> list(rs.parse_rules("if a then 1 else 0").paths())[-1]
        Rule(condition=Not(item=Flag(feature='a')), label=0)
        """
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
        return [*self.used_concepts.values(), *self._tests_of_rules()]

    def _tests_of_rules(self) -> list[Condition]:
        return [*self._tests_of_nodes(), *(test for score in self.scores for test in score.tests)]

    def _tests_of_nodes(self) -> Iterator[Condition]:
        yield from (split.test for _, split in splits_of(self.nodes))
        for node in self.nodes if self.target.is_number else ():
            if isinstance(node, Leaf) and isinstance(node.label, Amount):
                yield node.label.as_test


def require_outcome(label: Outcome, target: Target) -> None:
    """Raise RulesError unless the outcome is one of the target's classes, or fits a number."""
    if target.is_number:
        if not isinstance(label, Amount | Range):
            given = "no answer" if label is None else repr(label)
            raise RulesError(f"{target.name!r} is a number, so a rule cannot give {given}")
    elif label is not None and (type(label) not in (str, int) or label not in target.classes):
        hint = suggestion(label, target.classes)
        raise RulesError(f"{label!r} is not a class of {target.name!r}{hint}")


def require_amounts(rules: RuleSet) -> None:
    """Raise RulesError if a rule gives a range, where one number is needed."""
    if rules.has_ranges:
        raise RulesError(
            "these rules give ranges, so they predict nothing; verify takes such a claim"
        )


def _concepts_in(conditions: Iterable[Condition]) -> Iterator[str]:
    return (part.name for part in distinct_parts(conditions) if isinstance(part, Concept))


def require_known_version(version: int) -> None:
    """Raise RulesError if this release cannot read rules of that format version."""
    if version not in range(1, FORMAT_VERSION + 1):
        raise RulesError(
            f"these rules have format version {version}, and this rulescope reads up to version "
            f"{FORMAT_VERSION}; upgrade rulescope"
        )
