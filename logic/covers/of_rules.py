"""Views rules as Boolean functions of their own tests, and turns cubes back into rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, reduce
from operator import and_

from ...core.effort import Effort
from ...core.errors import RulesError
from ..claims import with_features
from ..conditions import (
    Compare,
    Condition,
    Flag,
    Missing,
    Not,
    Or,
    Ratio,
    Slope,
    all_of,
    conjuncts,
    features_read,
)
from ..features import Boolean, Category, Feature, Label, Number
from ..rules import Rules
from ..ruleset import Rule
from ..sat.encoder import RuleEncoder
from ..sat.solver import Solver
from ..simplify import opposite
from .cubes import BooleanFunction, Cube, literal, literals_of
from .truth_table import TruthTable, variable_table
from .wide import WideFunction

_MOST_TABLE_VARIABLES = 16
_MORE_FROM_CUBES = 8  # cubes give their table directly, and not one table for each gate


class RuleSpace:
    """Treats each single test of some rules as a Boolean variable.

    Answers matter only where all of `care` give 1. Ranges and lists of categories are ignored, so
    that a cover predicts the same as the rules on every row.
    """

    def __init__(self, rules: Rules, care: Sequence[Rules], effort: Effort) -> None:
        self._rules, self._effort = rules, effort
        scores = (score for side in (rules, *care) for score in side.scores)
        if any(isinstance(line, Slope) for score in scores for line in score.lines):
            raise RulesError("a score with a slope is no function of tests, so it has no cover")
        features = list(map(_unbounded, rules.features))
        self._encoder = encoder = RuleEncoder(features, effort)
        self._classes = encoder.classes(with_features(rules, features))
        self._care = encoder.circuit.all_of(
            [encoder.holds(with_features(part, features)) for part in care]
        )
        self._literal_of: dict[Condition, int] = {}
        for side in (rules, *care):
            concepts = encoder.concepts(with_features(side, features))
            for test in dict.fromkeys(self._atoms(side)):
                self._literal_of[test] = encoder.literal(test, concepts)
        order = {feature.name: at for at, feature in enumerate(features)}
        by_variable: dict[int, Condition] = {}
        for test in sorted(self._literal_of, key=lambda test: order[features_read(test)[0]]):
            by_variable.setdefault(abs(self._literal_of[test]), test)
        by_variable.pop(encoder.circuit.true, None)
        self.tests = list(by_variable.values())
        self._sides = [(opposite(test, encoder.features), test) for test in self.tests]
        self._position = {variable: at for at, variable in enumerate(by_variable)}
        # How sums constrain each other is not used, so a cover by them may not be the least.
        sums = [test for test in self.tests if isinstance(test, Compare) and len(test.terms) > 1]
        ratios = [test for test in self.tests if isinstance(test, Ratio)]
        self.is_complete = not sums and not ratios and not encoder.has_sums

    @contextmanager
    def function(self, label: Label) -> Iterator[BooleanFunction]:
        """Yield the Boolean function that is on where the rules give this class."""
        circuit = self._encoder.circuit
        gives = self._classes[self._rules.target.classes.index(label)]
        on, off = (circuit.all_of([self._care, side]) for side in (gives, -gives))
        inputs = [self._literal_of[test] for test in self.tests]
        are_free = set(inputs) <= set(self._encoder.flags.values()) and self.is_complete
        if are_free and len(inputs) <= _MOST_TABLE_VARIABLES:
            yield TruthTable(*self._tables(inputs, on, off), len(inputs), self._effort)
            return
        terms = self.terms_as_written(label)
        is_plain = are_free and terms is not None and self._care == circuit.true
        if is_plain and len(inputs) <= _MOST_TABLE_VARIABLES + _MORE_FROM_CUBES:
            yield TruthTable.of_cubes(terms or (), len(inputs), self._effort)
            return
        by_feature = defaultdict(list)
        for at, test in enumerate(self.tests):
            by_feature[features_read(test)].append(at)
        related = [group for group in by_feature.values() if len(group) > 1]
        with Solver(self._encoder) as solver:
            yield WideFunction(
                self._encoder, solver, inputs, on=on, off=off, related=related, terms=terms or ()
            )

    def terms_as_written(self, label: Label) -> list[Cube] | None:
        """Return the cubes of a class if the rules are just their list and a default, else None."""
        if len(self._rules.nodes) != 2 * self._rules.leaves - 1 or self._rules.default == label:
            return None
        *cases, _ = self._rules.as_list()
        cubes, bit_of = [], cache(self._bit)
        for test, given in cases:
            for term in test.items if isinstance(test, Or) else [test]:
                bits = set(map(bit_of, conjuncts(term)))
                if given != label or 0 in bits:
                    return None
                variables = {(bit.bit_length() - 1) >> 1 for bit in bits}
                if len(variables) == len(bits):  # else the term holds a test and its negation
                    cubes.append(sum(bits))
        return cubes

    def rule(self, cube: Cube, label: Label) -> Rule:
        """Return the rule that gives `label` where the cube's tests hold."""
        tests = [self._sides[at][value] for at, value in literals_of(cube)]
        return Rule(all_of(tests), label)

    def _bit(self, test: Condition) -> Cube:
        """Return the cube of a single test or its negation, and 0 for any other condition."""
        inner = test.item if isinstance(test, Not) else test
        plain = self._literal_of.get(inner, 0)
        signed = -plain if isinstance(test, Not) else plain
        if (at := self._position.get(abs(signed))) is None:
            return 0
        return literal(at, signed == self._literal_of[self.tests[at]])

    def _atoms(self, rules: Rules) -> Iterator[Condition]:
        """Yield the tests that become variables.

        A sum of Booleans is a function of those Booleans. A sum with a number in it stays whole.
        """
        for test in rules.parts_in_use:
            read = [self._rules.feature_by_name[name] for name in features_read(test)]
            if isinstance(test, Compare | Ratio) and all(isinstance(f, Boolean) for f in read):
                yield from (Flag(f.name) for f in read)
                yield from (Missing(f.name) for f in read if f.or_missing)
            elif read:
                yield test

    def _tables(self, inputs: list[int], on: int, off: int) -> tuple[int, int]:
        """Return the truth tables of the literals `on` and `off` over the `inputs`."""
        circuit, full = self._encoder.circuit, (1 << (1 << len(inputs))) - 1
        tables = {each: variable_table(at, len(inputs)) for at, each in enumerate(inputs)}
        tables[circuit.true] = full

        def table(each: int) -> int:
            return tables[each] if each > 0 else full ^ tables[-each]

        for gate, items in circuit.conjunctions.items():
            self._effort.check()
            if all(abs(item) in tables for item in items):  # else part of a name that is not used
                tables[gate] = reduce(and_, map(table, items), full)
        return table(on), table(off)


def _unbounded(feature: Feature) -> Feature:
    """Return the feature as any real number, or without its list of categories."""
    if isinstance(feature, Number):
        return replace(feature, range=None, whole=False)
    return replace(feature, values=None) if isinstance(feature, Category) else feature
