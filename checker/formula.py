"""Builds what must never happen as gates, which a box makes true, false or leaves open."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .document import brief, entries, number, spelled, typed
from .domain import Box, Column, Values
from .symbols import NUMBER, ONE, Sum, minus, total

FALSE, OPEN, TRUE = range(3)
Gate = Callable[[Box, set[int], list[int]], int]
"""Gets a box, the inequalities that are known to hold, and the values of all earlier gates."""


class Formula:
    """Holds gates by number, and numbers the inequalities, with 2n + 1 the opposite of 2n."""

    def __init__(self) -> None:
        self._gates: list[Gate] = []
        self._inequalities: dict[Any, int] = {}

    def may_hold(self, gate: int, box: Box, known: set[int]) -> bool:
        values: list[int] = []
        for each in self._gates[: gate + 1]:
            values.append(each(box, known, values))
        return values[-1] != FALSE

    def add(self, gate: Gate) -> int:
        self._gates.append(gate)
        return len(self._gates) - 1

    def test(self, column: Column, values: Values) -> int:
        """Return the gate that holds where a column has one of these values."""

        def gate(box: Box, *_: Any) -> int:
            left = box[column]
            return TRUE if values.holds_all(left) else OPEN if (values & left).count else FALSE

        return self.add(gate)

    def at_least(self, count: int, gates: Sequence[int]) -> int:
        if not 0 < count <= len(gates):
            return self.add(lambda *_: TRUE if count <= 0 else FALSE)
        return self.add(lambda _, __, values: sorted([values[at] for at in gates])[-count])

    def all_of(self, *gates: int) -> int:
        return self.at_least(len(gates), gates)

    def any_of(self, *gates: int) -> int:
        return self.at_least(1, gates)

    def negation(self, gate: int) -> int:
        return self.add(lambda _, __, values: TRUE - values[gate])

    def inequality(self, form: Sum, *, strict: bool) -> int:
        """Return the number of `form > 0`, or of `form >= 0` unless strict."""
        if (key := (frozenset(form.items()), strict)) not in self._inequalities:
            opposite = frozenset((unit, -weight) for unit, weight in form.items()), not strict
            count = len(self._inequalities)
            self._inequalities |= {key: count, opposite: count + 1}
        return self._inequalities[key]

    def above_zero(self, form: Sum, *, strict: bool) -> int:
        """Return the gate for an inequality. It is open until it is known, or if it is constant."""
        own, constant = self.inequality(form, strict=strict), form.get(ONE, 0)
        holds = constant > 0 if strict else constant >= 0
        unknown = OPEN if form.keys() - {ONE} else TRUE if holds else FALSE
        return self.add(
            lambda _, known, __: TRUE if own in known else FALSE if own ^ 1 in known else unknown
        )


@dataclass
class Conditions:
    """Turns the conditions of one rule set into gates, and at the same time into words.

    A condition that counts as 1 or 0 in a sum gets a Boolean column in `indicators`, and a gate in
    `ties` which says that the two agree. So does a clipped column, with a column of numbers.
    """

    formula: Formula
    columns: dict[str, Column]
    outputs: dict[int, Sum] = field(default_factory=dict)
    indicators: dict[str, Column] = field(default_factory=dict)
    ties: list[int] = field(default_factory=list)
    _concepts: dict[str, int] = field(default_factory=dict)

    def rules(self, rules: Any, outcome: Callable[[Any], tuple[int, str]]) -> tuple[int, list[str]]:
        """Return the gate that holds where that of the leaf that is reached does, and words."""
        formula, lines = self.formula, []
        nodes, concepts = entries(rules, "nodes", concepts={})
        for name, condition in typed(concepts, dict).items():
            self._concepts[name], words = self.read(condition)
            lines.append(f"let {spelled(name)} = {words}")
        tests = {at: self.read(n["if"]) for at, n in enumerate(nodes) if type(n) is dict}
        numbers = {at: place for place, at in enumerate(tests, 1)}
        gates: dict[int, tuple[int, str]] = {}
        for at in reversed(range(len(nodes))):  # a node can lead only to a later one
            if at not in tests:
                gates[at] = outcome(nodes[at])
                continue
            (test, words), (_, *children) = tests[at], entries(nodes[at], "if", "then", "else")
            (then, first), (otherwise, second) = (gates[child] for child in children)
            ways = formula.all_of(test, then), formula.all_of(formula.negation(test), otherwise)
            gates[at] = formula.any_of(*ways), f"see {numbers[at]}"
            lines.insert(len(concepts), f"{numbers[at]}. if {words} then {first} else {second}")
        return formula.all_of(gates[0][0], *self.ties), lines if tests else [gates[0][1]]

    def read(self, condition: Any) -> tuple[int, str]:
        """Return a condition's gate and its words. A test of a missing value is false."""
        formula = self.formula
        match condition:
            case bool():
                return formula.all_of() if condition else formula.any_of(), spelled(condition)
            case ["concept", str(name)]:
                return self._concepts[name], spelled(name)
            case ["flag", str(name)] if (column := self.columns[name]).kind == "bool":
                return formula.test(column, Values(1, 1)), column.title
            case ["missing", str(name)]:
                column = self.columns[name]
                return formula.test(
                    column, Values(states=column.gaps)
                ), f"{column.title} is missing"
            case ["in" | "not in" as word, str(name), list(listed)]:
                column, names = self.columns[name], [typed(each, str) for each in listed]
                states = {
                    at for at, s in enumerate(column.states) if (s in names) == (word == "in")
                }
                gate = formula.test(column, Values(states=frozenset(states - column.gaps)))
                if column.kind == "category":
                    return gate, f"{column.title} {word} {{{', '.join(map(spelled, names))}}}"
            case ["not", item]:
                gate, words = self.read(item)
                return formula.negation(gate), f"not ({words})"
            case ["and" | "or" as word, [_, _, *_] as items]:
                gates, parts = zip(*map(self.read, items), strict=True)
                nested = [type(item) is list and item[0] in ("and", "or") for item in items]
                words = f" {word} ".join(
                    f"({p})" if n else p for p, n in zip(parts, nested, strict=True)
                )
                return formula.at_least(len(gates) if word == "and" else 1, gates), words
            case ["at least" | "at most" | "exactly" as word, int(count), [_, *_] as items]:
                gates, parts = zip(*map(self.read, items), strict=True)
                enough = formula.at_least(0 if word == "at most" else count, gates)
                excess = formula.at_least(
                    len(gates) + 1 if word == "at least" else count + 1, gates
                )
                gate = formula.all_of(enough, formula.negation(excess))
                return gate, f"{word} {count:d} of ({', '.join(parts)})"
            case ["compare", list(terms), "<" | "<=" | "=" | "!=" | ">=" | ">" as relation, bound]:
                gate, words = self._comparison(terms, relation, number(bound))
                return gate, f"{words} {relation} {spelled(number(bound))}"
        raise ValueError(f"{brief(condition)} is no condition on these columns")

    def _comparison(self, terms: list[Any], relation: str, bound: float) -> tuple[int, str]:
        formula, weights = self.formula, [number(weight) for weight, _ in terms]
        new = {}
        for _, source in terms:
            if type(source) is list and spelled(source) not in self.indicators:
                new[spelled(source)] = self.indicators[spelled(source)] = self._helper(source)
        sources = [self._source(source, new) for _, source in terms]
        parts = (
            w if k == 1 else f"{spelled(k)} * {w}"
            for k, (_, w) in zip(weights, sources, strict=True)
        )
        columns = [self.columns[source] for _, source in terms if type(source) is str]
        relations = {"=": ["<=", ">="], "!=": ["<", ">"]}.get(relation, [relation])
        if weights == [1] and columns:
            gates = [formula.test(columns[0], columns[0].where(each, bound)) for each in relations]
        else:
            form = total([*zip(weights, (form for form, _ in sources), strict=True), (-1, bound)])
            sides = {each: total([(1 if ">" in each else -1, form)]) for each in relations}
            gates = [formula.above_zero(sides[each], strict="=" not in each) for each in relations]
        present = [formula.test(column, Values(-math.inf, math.inf)) for column in columns]
        holds = formula.any_of(*gates) if relation == "!=" else formula.all_of(*gates)
        return formula.all_of(holds, *present), " + ".join(parts)

    def _source(self, source: Any, new: dict[str, Column]) -> tuple[Sum, str]:
        """Return the sum and the words for a column, an output of the model, or a condition."""
        if type(source) is int:
            return self.outputs[source], f"Y_{source}"
        if type(source) is str:
            if (column := self.columns[source]).kind == "category":
                raise ValueError(f"{column.title} is no number")
            return number_of(column), column.title
        formula, column = self.formula, self.indicators[spelled(typed(source, list))]
        if source[0] == "clipped":
            _, name, relation, bound = source
            holds, words = self.read(["compare", [[1, name]], relation, bound])
            gap = minus(number_of(column), number_of(self.columns[name]))
            sides = (formula.above_zero(total([(sign, gap)]), strict=False) for sign in (1, -1))
            there = formula.all_of(*sides)
            elsewhere = formula.test(column, Values(number(bound), number(bound)))
            words = f"{self.columns[name].title} if {words} else {spelled(number(bound))}"
        else:
            holds, words = self.read(source)
            elsewhere = formula.negation(there := formula.test(column, Values(1, 1)))
        if new.pop(spelled(source), None):
            self.ties.append(formula.any_of(there, formula.negation(holds)))
            self.ties.append(formula.any_of(elsewhere, holds))
        return number_of(column), f"({words})"

    def _helper(self, source: list[Any]) -> Column:
        """Return the column for a condition in a sum, or for a clipped column."""
        if source[0] != "clipped":
            return Column("", "bool", Values(0, 1))
        (low, high, _), bound = self.columns[source[1]].values, number(source[3])
        return Column.of(
            {"name": "", "kind": "number", "range": [min(low, bound), max(high, bound)]}
        )


def number_of(column: Column) -> Sum:
    """Return the sum that is just a column's number."""
    return total([(1, {(column, NUMBER): 1})])
