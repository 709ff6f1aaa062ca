"""Encodes conditions and rules as literals of a circuit.

A threshold or a sum of real numbers becomes one variable for its half-space. Half-spaces of the
same sum are ordered by clauses; how different sums constrain each other is left to `arithmetic`.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise

from ...core.effort import Effort
from ..conditions import (
    QUANTIFIERS,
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
    Relation,
    features_read,
)
from ..dates import spell_date
from ..decimals import exact
from ..features import Boolean, Category, Feature, Number, is_whole
from ..nodes import Leaf, Split
from ..ratios import multiplied_out
from ..ruleset import RuleSet
from ..scores import Clipped, PlainSource, plain_sum
from .arithmetic import Constraint, LinearForm, Unknown, form_of, tightened
from .circuit import Circuit


class RuleEncoder:
    """Adds rules over one set of features to a circuit, and records what its variables mean.

    The Boolean feature at position i has the variable i + 1.
    """

    def __init__(self, features: Sequence[Feature], effort: Effort) -> None:
        self.features = {feature.name: feature for feature in features}
        self.effort = effort
        self.circuit = Circuit(len(features))
        self.flags = {f.name: at + 1 for at, f in enumerate(features) if isinstance(f, Boolean)}
        self.whole = {feature.name for feature in features if is_whole(feature)}
        self.missing = {
            f.name: self.circuit.variable() if f.or_missing else -self.circuit.true
            for f in features
        }
        self._true_flags = {
            name: self.circuit.all_of([flag, -self.missing[name]])
            for name, flag in self.flags.items()
        }
        self.categories: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self.half_spaces: dict[int, Constraint] = {}
        self._by_form: defaultdict[LinearForm, dict[tuple[Fraction, bool], int]] = defaultdict(dict)
        self._taken = dict(self.missing)  # whether a category has any of the values met so far
        self._clipped: dict[Clipped, str] = {}
        self.definitions: list[int] = []  # literals that must hold, which tie those to features

    @property
    def has_sums(self) -> bool:
        """Whether any half-space has more than one unknown."""
        return any(len(form) > 1 for form in self._by_form)

    def classes(self, rules: RuleSet) -> list[int]:
        """Return a literal for each class, which is true where the rules give that class."""
        concepts, circuit = self.concepts(rules), self.circuit
        ways_in = defaultdict(list, {0: [circuit.true]})
        ways_to = defaultdict(list)
        for index, node in enumerate(rules.nodes):
            if index not in ways_in:
                continue
            reached = circuit.any_of(ways_in.pop(index))
            if isinstance(node, Leaf):
                ways_to[node.label].append(reached)
                continue
            run = _same_outcome(rules, node)
            passed = circuit.any_of([self.literal(split.test, concepts) for split in run])
            ways_in[node.then].append(circuit.all_of([reached, passed]))
            ways_in[run[-1].otherwise].append(circuit.all_of([reached, -passed]))
        return [circuit.any_of(ways_to[label]) for label in rules.target.classes]

    def holds(self, formula: RuleSet) -> int:
        """Return the literal that is true where the rules give the class 1."""
        return self.classes(formula)[formula.target.classes.index(1)]

    def concepts(self, rules: RuleSet) -> dict[str, int]:
        """Return the literal of each concept in use."""
        literals: dict[str, int] = {}
        for name, condition in rules.used_concepts.items():
            literals[name] = self.literal(condition, literals)
        return literals

    def literal(self, condition: Condition, concepts: Mapping[str, int]) -> int:
        """Return the literal that is true where the condition holds."""
        circuit = self.circuit
        match condition:
            case Flag(feature):
                return self._true_flags[feature]
            case Not(item):
                return -self.literal(item, concepts)
            case Constant(value):
                return circuit.constant(value)
            case Missing(feature):
                return self.missing[feature]
            case Concept(name):
                return concepts[name]
        self.effort.check()
        match condition:
            case Member(feature, values, excluded):
                among = circuit.any_of([self._category(feature, value) for value in values])
                return circuit.all_of([-among, -self.missing[feature]]) if excluded else among
            case Ratio():
                return self.literal(multiplied_out(condition), concepts)
            case Highest():
                return self.literal(condition.pairwise, concepts)
            case And(items):
                return circuit.all_of([self.literal(item, concepts) for item in items])
            case Or(items):
                return circuit.any_of([self.literal(item, concepts) for item in items])
            case Count(quantifier, count, items):
                ones = [(self.literal(item, concepts), Fraction(1)) for item in items]
                return self._comparison(ones, QUANTIFIERS[quantifier], Fraction(count))
        assert isinstance(condition, Compare)
        summed, bound = plain_sum(condition, self.features)
        terms = [(self._unknown(source, concepts), exact(weight)) for weight, source in summed]
        present = [-self.missing[name] for name in features_read(condition)]
        compared = self._comparison(terms, condition.relation, exact(bound))
        return circuit.all_of([compared, *present])

    def ordering_clauses(self) -> Iterator[list[int]]:
        """Yield clauses which say that a sum above one bound is above every lower bound."""
        for variables in self._by_form.values():
            ordered = [variables[key] for key in sorted(variables)]
            yield from ([-higher, lower] for lower, higher in pairwise(ordered))

    def range_constraints(self, name: str) -> list[Constraint]:
        """Return the constraints that keep a feature in its range, if it has one."""
        feature = self.features.get(name)
        if not isinstance(feature, Number) or feature.range is None:
            return []
        ends = zip((1, -1), map(exact, feature.range), strict=True)
        return [Constraint(form_of(name), sign, end, False, 0) for sign, end in ends]

    def _unknown(self, source: PlainSource, concepts: Mapping[str, int]) -> Unknown:
        """Return what a term multiplies: a number's name, or a literal that counts as 1 or 0."""
        if isinstance(source, str):
            return self.flags.get(source, source)
        if not isinstance(source, Clipped):
            return self.literal(source, concepts)
        if source not in self._clipped:
            longest = "_" * max(map(len, self.features))  # so that no feature has this name
            self._clipped[source] = name = f"{longest}{len(self._clipped)}"
            own, cell = (name, Fraction(1)), (self._unknown(source.feature, {}), Fraction(-1))
            holds = self.literal(source.test, {})
            follows = self._comparison([own, cell], "=", Fraction(0))
            rests = self._comparison([own], "=", exact(source.test.bound))
            self.definitions += [
                self.circuit.any_of([-holds, follows]),
                self.circuit.any_of([holds, rests]),
            ]
        return self._clipped[source]

    def _category(self, name: str, value: str) -> int:
        """Return the variable that says a feature has this value, and so none of its others."""
        feature, variables, circuit = self.features[name], self.categories[name], self.circuit
        assert isinstance(feature, Category)
        if (value := spell_date(value)) not in variables:
            for new in dict.fromkeys(map(spell_date, feature.values or [value])):
                variables[new] = variable = circuit.variable()
                circuit.clauses.append([-variable, -self._taken[name]])
                self._taken[name] = circuit.any_of([self._taken[name], variable])
            if feature.values:
                circuit.clauses.append([self._taken[name]])
        return variables[value]

    def _comparison(
        self, terms: Iterable[tuple[Unknown, Fraction]], relation: Relation, bound: Fraction
    ) -> int:
        """Return the literal that compares a weighted sum of unknowns with a bound."""
        weights: defaultdict[Unknown, Fraction] = defaultdict(Fraction)
        for unknown, weight in terms:
            if isinstance(unknown, int) and unknown < 0:  # "not v" counts as 1 - v
                unknown, weight, bound = -unknown, -weight, bound - weight
            if unknown == self.circuit.true:
                bound -= weight
            else:
                weights[unknown] += weight
        form = tuple(sorted(((u, w) for u, w in weights.items() if w), key=lambda t: repr(t[0])))
        if relation in ("=", "!="):
            ends = [self._above(form, bound, strict=False), -self._above(form, bound, strict=True)]
            equal = self.circuit.all_of(ends)
            return equal if relation == "=" else -equal
        above = self._above(form, bound, strict=relation in (">", "<="))
        return above if relation in (">", ">=") else -above

    def _above(self, form: LinearForm, bound: Fraction, *, strict: bool) -> int:
        """Return the literal for a sum above a bound. A small sum of literals becomes gates."""
        if all(isinstance(unknown, int) for unknown, _ in form):
            scale = math.lcm(bound.denominator, *(weight.denominator for _, weight in form))
            whole = [(int(weight * scale), int(unknown)) for unknown, weight in form]
            least = int(bound * scale) + (1 if strict else 0)
            if gate := self.circuit.at_least(whole, least):
                return gate
        lead = form[0][1]
        form, bound = tuple((unknown, weight / lead) for unknown, weight in form), bound / lead
        if lead < 0:
            return -self._half_space(form, bound, not strict)
        return self._half_space(form, bound, strict)

    def _half_space(self, form: LinearForm, bound: Fraction, strict: bool) -> int:
        """Return the variable of a half-space, or a constant if the feature's range decides it."""
        variables, name = self._by_form[form], form[0][0]
        constraint = Constraint(form, 1, bound, strict, self.circuit.variables + 1)
        constraint = tightened(constraint, self.whole)
        if (key := (constraint.bound, constraint.strict)) not in variables:
            ends = self.range_constraints(str(name)) if len(form) == 1 else []
            if len(at_ends := {constraint.holds({name: end.bound}) for end in ends}) == 1:
                return self.circuit.constant(at_ends.pop())
            variables[key] = self.circuit.variable()
            self.half_spaces[constraint.reason] = constraint
        return variables[key]


def _same_outcome(rules: RuleSet, first: Split) -> list[Split]:
    """Return the run of rules from `first` on that share its outcome.

    Such a run is a plain OR, which a solver handles better than a chain.
    """
    run = [first]
    while isinstance(following := rules.nodes[run[-1].otherwise], Split):
        if following.name or rules.nodes[following.then] != rules.nodes[first.then]:
            break
        run.append(following)
    return run
