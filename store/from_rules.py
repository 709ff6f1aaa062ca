"""Translates rule lists, trees and formulas to Datalog.

A table's rows are the facts `row(R)`, `number(R, Column, Value)` and `text(R, Column, Value)`. A
missing cell has no fact, and a Boolean is the number 1 or 0. The rules give `prediction(R, Class)`.

The facts `declared_category(Tag, Column, Value)` and `may_be_missing(Tag, Column)` carry the
declarations of text features, so that a table is read for the program as it is for `predict`. Tag
names the rule set, so that removing one from a store leaves the declarations of the others.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from ..logic import conditions as c
from ..logic.categories import Categories, categories_of, reads_gap_words
from ..logic.dates import spell_date
from ..logic.exports.provenance import Provenance
from ..logic.features import Category, Feature, Number, is_whole
from ..logic.nodes import Leaf, splits_of
from ..logic.outcomes import Amount
from ..logic.rules import Rules
from ..logic.ruleset import require_amounts
from .clauses import Clause, Origin
from .premises import Atom, Comparison, Premise, is_positive
from .program import Program
from .terms import Argument, Arithmetic, Variable, canonical_number, weighted_sum

ROW, NUMBER, TEXT, PREDICTION = "row", "number", "text", "prediction"
DECLARED_CATEGORY, MAY_BE_MISSING = "declared_category", "may_be_missing"
_R = Variable("R")
_MOST_INLINE = 50


def from_rules(rules: Rules, origin: Origin | None = None) -> Program:
    """Return a program that gives each row the class or the number that the rules give it."""
    require_amounts(rules)
    writer = _Writer(rules, origin or Origin())
    paths_to: dict[int, list[list[Premise]]] = {0: [writer.premises(rules.domain)]}
    for index, split in splits_of(rules.nodes):
        reached = writer.define("at", paths_to.pop(index))
        passed = writer.define("test", [writer.premises(split.test)])
        paths_to.setdefault(split.then, []).append([reached, passed])
        paths_to.setdefault(split.otherwise, []).append([reached, _negated(passed)])
    for index, (body,) in sorted(paths_to.items()):
        leaf = rules.nodes[index]
        assert isinstance(leaf, Leaf)
        if isinstance(leaf.label, Amount):
            value, premises = writer.amount(leaf.label)
            writer.add(Atom(PREDICTION, (_R, value)), [*body, *premises])
        elif leaf.label is not None:
            assert isinstance(leaf.label, str | int)
            writer.add(Atom(PREDICTION, (_R, leaf.label)), body)
    return Program(tuple(writer.clauses)) + Program.of_facts(_declarations(rules, writer.tag))


class TextColumn(NamedTuple):
    """Holds what a program says of a column of text that it reads."""

    categories: Categories
    may_be_missing: bool


def text_columns(program: Program) -> dict[str, TextColumn]:
    """Return the columns that the program's `text` atoms read, by name."""
    tested: defaultdict[str, list[str]] = defaultdict(list)
    for atom in (atom for clause in program.clauses for atom in clause.atoms):
        match atom:
            case Atom(predicate, (_, str(column), cell)) if predicate == TEXT:
                tested[column] += [cell] if isinstance(cell, str) else []
    declared: defaultdict[str, list[str]] = defaultdict(list)
    optional = set()
    tables = [t for t in program.facts if t.predicate in (DECLARED_CATEGORY, MAY_BE_MISSING)]
    for fact in (fact for table in tables for fact in table.atoms()):
        match fact:
            case Atom(predicate, (_, str(column), str(value))) if predicate == DECLARED_CATEGORY:
                declared[column].append(value)
            case Atom(predicate, (_, str(column))) if predicate == MAY_BE_MISSING:
                optional.add(column)
    columns = {}
    for name, cells in tested.items():
        # Other rules of the program may test a category that these declarations lack.
        categories = Categories([*declared[name], *cells], declared=bool(declared[name]))
        columns[name] = TextColumn(categories, name in optional)
    return columns


def _declarations(rules: Rules, tag: str) -> Iterator[Atom]:
    """Yield the facts that `text_columns` reads back."""
    for name, categories in categories_of(rules).items():
        if categories.declared:
            yield from (Atom(DECLARED_CATEGORY, (tag, name, value)) for value in categories.names)
        if reads_gap_words(rules, name):
            yield Atom(MAY_BE_MISSING, (tag, name))


class _Writer:
    """Collects the clauses of one rule set, and invents its helper predicates."""

    def __init__(self, rules: Rules, origin: Origin) -> None:
        self.features, self.origin = rules.feature_by_name, origin
        self.clauses: list[Clause] = []
        # Helpers of different rule sets must not mix in one store.
        self.tag = _tag(rules)
        self._numbers = count(1)
        self._concepts: dict[str, Atom] = {}
        for name, condition in rules.used_concepts.items():
            self._concepts[name] = self.define("concept", [self.premises(condition)])
        self._scores = {score: self._score(score) for score in rules.scores}

    def add(self, head: Atom, body: list[Premise]) -> None:
        """Add a clause, with `row(R)` first if no positive atom would bind the row."""
        is_bound = any(map(is_positive, body))
        premises = body if is_bound else [Atom(ROW, (_R,)), *body]
        self.clauses.append(Clause(head, tuple(premises), origin=self.origin))

    def define(self, kind: str, bodies: Iterable[list[Premise]]) -> Atom:
        """Add a helper predicate that holds where any of the bodies does, and return its atom."""
        head = Atom(self._name(kind), (_R,))
        for body in bodies:
            self.add(head, body)
        return head

    def premises(self, condition: c.Condition) -> list[Premise]:
        """Return premises that together hold on just the rows that meet the condition."""
        match condition:
            case c.Constant(value):
                return [] if value else [Atom(ROW, (_R,), negated=True)]
            case c.Flag(feature):
                return [self._cell(feature, 1)]
            case c.Missing(feature):
                return [_negated(self.define("has", [[self._cell(feature, self._variable())]]))]
            case c.Member(feature, (value,), False):
                return [self._cell(feature, value)]
            case c.Member(feature, values, excluded):
                among = self.define("among", [[self._cell(feature, value)] for value in values])
                return (
                    [self._cell(feature, self._variable()), _negated(among)]
                    if excluded
                    else [among]
                )
            case c.Concept(name):
                return [self._concepts[name]]
            case c.Highest():
                return self.premises(condition.pairwise)
            case c.Not(item):
                return [_negated(self.define("test", [self.premises(item)]))]
            case c.And(items):
                body = [premise for item in items for premise in self.premises(item)]
                if len(body) <= _MOST_INLINE or len(items) < 3:
                    return body
                halves = items[: len(items) // 2], items[len(items) // 2 :]
                return [self.define("all", [self.premises(c.all_of(half))]) for half in halves]
            case c.Or(items):
                return [self.define("any", [self.premises(item) for item in items])]
            case c.Count(quantifier, needed, items):
                return self._sum([(1, item) for item in items], c.QUANTIFIERS[quantifier], needed)
            case c.Ratio(dividend, divisor, relation, bound):
                (body, above), (more, below) = self._terms(dividend), self._terms(divisor)
                # A division by 0 has no value, so the comparison fails.
                ratio = Arithmetic(weighted_sum(above), (("/", weighted_sum(below)),))
                return [*body, *more, Comparison(ratio, relation, canonical_number(bound))]
        assert isinstance(condition, c.Compare)
        return self._sum(condition.terms, condition.relation, condition.bound)

    def _sum(
        self, terms: Iterable[tuple[float, c.Source]], relation: c.Relation, bound: float
    ) -> list[Premise]:
        """Return premises that compare a weighted sum with a bound."""
        body, total = self._terms(terms)
        return [*body, Comparison(weighted_sum(total), relation, canonical_number(bound))]

    def amount(self, amount: Amount) -> tuple[Argument, list[Premise]]:
        """Return a leaf's number, or else a variable and the premises that set it to its sum."""
        constant = canonical_number(amount.constant)
        if not amount.terms:
            return constant, []
        (body, total), value = self._terms(amount.terms), self._variable()
        return value, [*body, Comparison(value, "=", weighted_sum([(1, constant), *total]))]

    def _terms(
        self, terms: Iterable[tuple[float, c.Source] | float]
    ) -> tuple[list[Premise], list[tuple[int | float, Argument]]]:
        """Return premises that bind a variable for each term, and those with their weights.

        A condition counts 1 or 0, and a plain number needs no variable.
        """
        body: list[Premise] = []
        total: list[tuple[int | float, Argument]] = []
        for term in terms:
            if not isinstance(term, tuple):
                total.append((-1 if term < 0 else 1, canonical_number(abs(term))))
                continue
            weight, source = term
            total.append((canonical_number(weight), value := self._variable()))
            if isinstance(source, str):
                body.append(self._cell(source, value))
            elif isinstance(source, c.Score):
                body.append(Atom(self._scores[source], (_R, value)))
            else:
                body.append(Atom(self._first_of("count", [(source, 1, [])]), (_R, value)))
        return body, total

    def _first_of(
        self, kind: str, cases: Iterable[tuple[c.Condition, Argument, list[Premise]]]
    ) -> str:
        """Add a predicate that gives a row the value of the first test that holds, or else 0.

        Each case may have premises that set its value.
        """
        tested = [
            (self.define("test", [self.premises(t)]), value, body) for t, value, body in cases
        ]
        name, failed = self._name(kind), list[Premise]()
        for holds, value, premises in tested:
            self.add(Atom(name, (_R, value)), [holds, *failed, *premises])
            failed.append(_negated(holds))
        self.add(Atom(name, (_R, 0)), failed)
        return name

    def _score(self, score: c.Score) -> str:
        """Add a predicate that gives each row its score, and return its name."""
        body: list[Premise] = []
        total: list[tuple[int | float, Argument]] = [(1, canonical_number(score.base))]
        for line in score.lines:
            total.append((1, value := self._variable()))
            body.append(Atom(self._first_of("line", self._cases(line)), (_R, value)))
        name, value = self._name("score"), self._variable()
        self.add(
            Atom(name, (_R, value)),
            [Atom(ROW, (_R,)), *body, Comparison(value, "=", weighted_sum(total))],
        )
        return name

    def _cases(self, line: c.Line) -> list[tuple[c.Condition, Argument, list[Premise]]]:
        if not isinstance(line, c.Slope):
            return [(band.test, canonical_number(band.points), []) for band in line]
        cell, points = self._variable(), self._variable()
        units = weighted_sum([(line.sign, cell), (-line.sign, canonical_number(line.knot))])
        product = Arithmetic(canonical_number(line.points), (("*", units),))
        return [
            (line.test, points, [self._cell(line.feature, cell), Comparison(points, "=", product)])
        ]

    def _cell(self, feature: str, value: Argument) -> Atom:
        """Return the atom that says the row has this value in this column."""
        predicate = TEXT if isinstance(self.features[feature], Category) else NUMBER
        return Atom(
            predicate, (_R, feature, spell_date(value) if isinstance(value, str) else value)
        )

    def _variable(self) -> Variable:
        return Variable(f"V{next(self._numbers)}")

    def _name(self, kind: str) -> str:
        return f"{kind}{next(self._numbers)}_{self.tag}"


def _negated(atom: Atom) -> Atom:
    return Atom(atom.predicate, atom.arguments, negated=True)


def cells_read_by(program: Program) -> dict[str, type[Feature]]:
    """Return the columns that the `number` and `text` atoms of exported rules read."""
    kinds: dict[str, type[Feature]] = {NUMBER: Number, TEXT: Category}
    return {
        atom.arguments[1]: kinds[atom.predicate]
        for clause in program.clauses
        for atom in clause.atoms
        if atom.predicate in kinds
        and len(atom.arguments) == 3
        and isinstance(atom.arguments[1], str)
    }


def _tag(rules: Rules) -> str:
    """Return the ending of the helpers' names. Saved stores hold it, so it must never change."""
    needs_2 = rules.target.is_number or any(map(is_whole, rules.features))
    body = str(rules).partition("\n")[2]
    return hashlib.sha256(f"# rulescope rules {1 + needs_2}\n{body}".encode()).hexdigest()[:6]


def program_of(rules: Rules, provenance: Provenance | None) -> Program:
    """Return rules as Datalog, with the part of their provenance that a store keeps."""
    if provenance is None:
        return from_rules(rules)
    return from_rules(rules, Origin(provenance.model, provenance.method, provenance.fidelity))
