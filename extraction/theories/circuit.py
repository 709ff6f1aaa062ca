"""Turns a theory into a circuit of named AND and OR gates, and such a circuit into rules."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...logic.conditions import Concept, Condition, Not, all_of, any_of, negation
from ...logic.evaluate import Evaluator
from ...logic.features import Feature, Label, Target
from ...logic.rules import Rules
from ...logic.theory import TheoryClause
from ...neural.kbann import Gate


class Unit(NamedTuple):
    """Holds a named gate: the AND of a clause's body, or the OR of one head's clauses."""

    name: str
    literals: tuple[Condition, ...]
    needs_all: bool

    @property
    def condition(self) -> Condition:
        return all_of(self.literals) if self.needs_all else any_of(self.literals)


def units_of(clauses: Sequence[TheoryClause], taken: Sequence[str]) -> list[Unit]:
    """Return the units of a theory, in order of depth.

    The clauses of a head that has several get numbered names, which avoid those in `taken`.
    """
    counts = Counter(c.head for c in clauses)
    names = {*taken, *(c.head for c in clauses)}
    units = []
    for head, count in counts.items():
        stem = f"{head}_"
        while any(f"{stem}{number}" in names for number in range(1, count + 1)):
            stem += "_"
        own = [clause.literals for clause in clauses if clause.head == head]
        parts = [Unit(f"{stem}{at}", body, True) for at, body in enumerate(own, 1)]
        names.update(part.name for part in parts)
        choice = Unit(head, tuple(Concept(part.name) for part in parts), False)
        units += [*parts, choice] if count > 1 else [Unit(head, own[0], True)]
    depths: dict[Condition, int] = {}
    for unit in units:
        depths[Concept(unit.name)] = 1 + max(
            depths.get(_unnegated(each), 0) for each in unit.literals
        )
    return sorted(units, key=lambda unit: depths[Concept(unit.name)])


@dataclass(frozen=True)
class Circuit:
    """Holds a theory's units, and the tests of a row that are their network's inputs."""

    units: Sequence[Unit]
    tests: Sequence[Condition]

    @classmethod
    def of(cls, units: Sequence[Unit], more_tests: Sequence[Condition]) -> "Circuit":
        """Return the circuit whose inputs are `more_tests` and the units' own tests."""
        own = (_unnegated(literal) for unit in units for literal in unit.literals)
        return cls(
            units, [t for t in dict.fromkeys([*more_tests, *own]) if not isinstance(t, Concept)]
        )

    @property
    def sources(self) -> list[Condition]:
        """The conditions that a gate can read: the tests, and then the units."""
        return [*self.tests, *(Concept(unit.name) for unit in self.units)]

    def gates(self) -> list[Gate]:
        """Return the units with their literals numbered as in `sources`."""
        numbers = {source: at for at, source in enumerate(self.sources)}
        numbers |= {negation(source): ~at for source, at in numbers.items()}
        return [Gate(tuple(numbers[each] for each in u.literals), u.needs_all) for u in self.units]

    def inputs(self, frame: pd.DataFrame) -> Array:
        """Return the value, 0 or 1, of each test (column) on each row."""
        return np.column_stack(list(map(Evaluator(frame).holds, self.tests))).astype(np.float64)


def as_rules(
    units: Sequence[Unit],
    conditions: Sequence[Condition],
    features: Sequence[Feature],
    target: Target,
) -> Rules:
    """Return rules in which each unit has the matching one of `conditions`.

    The last unit gives the target's second class. The others become concepts of the same names.
    """
    *concepts, (_, conclusion) = zip((unit.name for unit in units), conditions, strict=True)
    negative, positive = target.classes
    rule: tuple[Condition, Label] = conclusion, positive
    return Rules.from_list(features, target, [rule], negative, concepts=concepts)


def _unnegated(literal: Condition) -> Condition:
    return literal.item if isinstance(literal, Not) else literal
