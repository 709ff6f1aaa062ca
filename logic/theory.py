"""Parses a propositional theory of clauses, such as `contact :- minus_35, not p-12=t.`"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import Any, NamedTuple

import lark

from ..core import limits
from ..core.errors import RulesError, listing, suggestion
from .conditions import Concept, Condition, Flag, Member, Relation, negation, threshold
from .features import Boolean, Category, Feature, Number
from .spelling import unquote
from .syntax import grammar, parse_tree, pointing_at, require_short

_TERMINALS = {"WORD": "a name", "QUOTED": "a name", "RELATION": "a comparison", "_NOT": "'not'"}
_SPELLINGS: dict[str, Any] = {"=<": "<=", "==": "=", "\\=": "!="}
_REQUIRED_KINDS: dict[Relation | None, type[Feature] | None] = {
    None: Boolean,
    "=": None,
    "!=": None,
}
_TRUTH_VALUES = {"true": "1", "false": "0"}


class TheoryClause(NamedTuple):
    """Holds `head :- literals`, where a literal is a test or a concept, or `Not` of one."""

    head: str
    literals: tuple[Condition, ...]


class _Literal(NamedTuple):
    """Holds a literal as written, before its name is matched to a column or a head."""

    name: str
    relation: Relation | None
    value: str
    is_negated: bool
    line: int


@dataclass(frozen=True)
class Theory:
    """Holds the bodies of each head as written, before they are matched to a table.

    Each head comes after those that it uses, so the last is the conclusion.
    """

    bodies: Mapping[str, list[list[_Literal]]]

    @property
    def conclusion(self) -> str:
        """The one head that no clause uses."""
        return list(self.bodies)[-1]

    def kinds(self, columns: Iterable[str]) -> dict[str, type[Feature] | None]:
        """Return the tested columns, each with the kind that its test requires, or None for any."""
        columns = list(columns)
        if clash := self.bodies.keys() & set(columns):
            raise RulesError(f"{listing(clash)} is both a head and a column")
        kinds: dict[str, type[Feature] | None] = {}
        for literal in chain.from_iterable(chain.from_iterable(self.bodies.values())):
            if literal.relation or literal.name not in self.bodies:
                kinds[self._column(literal, columns)] = _REQUIRED_KINDS.get(
                    literal.relation, Number
                )
        return kinds

    def clauses(self, features: Iterable[Feature]) -> list[TheoryClause]:
        """Return the clauses, with their literals as conditions on `features`."""
        by_name = {feature.name: feature for feature in features}
        return [
            TheoryClause(
                head, tuple(dict.fromkeys(self._condition(each, by_name) for each in body))
            )
            for head, bodies in self.bodies.items()
            for body in bodies
        ]

    def _condition(self, literal: _Literal, features: Mapping[str, Feature]) -> Condition:
        test: Condition = Concept(literal.name)
        if literal.relation or literal.name not in self.bodies:
            test = _column_test(literal, features[self._column(literal, list(features))])
        return negation(test) if literal.is_negated else test

    def _column(self, literal: _Literal, columns: list[str]) -> str:
        """Return the column that a literal tests, or raise RulesError."""
        if found := _matching_name(literal.name, columns):
            return found
        hint = suggestion(literal.name, [*columns, *self.bodies])
        raise RulesError(
            f"{literal.name!r} is neither a column nor a head{hint}", line=literal.line
        )


def parse_theory(text: str) -> Theory:
    """Return the theory in `text`. Raise RulesError unless it is acyclic, with one conclusion."""
    require_short(text, limits.THEORY_CHARACTERS, "the theory")
    bodies: dict[str, list[list[_Literal]]] = {}
    clause: Any
    for clause in parse_tree(grammar("theory.lark"), text, _TERMINALS).children:
        with pointing_at(clause, text):
            head, *literals = clause.children
            bodies.setdefault(_text(head), []).append(list(map(_literal, literals)))
    uses = {
        head: [each.name for body in own for each in body if each.name in bodies]
        for head, own in bodies.items()
    }
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        line = next(e.line for body in bodies[cycle[0]] for e in body if e.name == cycle[1])
        raise RulesError(f"the theory has a cycle: {' -> '.join(cycle)}", line=line) from None
    unused = [head for head in bodies if not any(head in names for names in uses.values())]
    if len(unused) != 1:
        found = f"no clause uses {listing(unused)}" if unused else "this one has no clauses"
        raise RulesError(f"a theory has one conclusion, but {found}")
    return Theory({head: bodies[head] for head in order})


def _literal(tree: Any) -> _Literal:
    is_negated = tree.data == "negated"
    name, *test = (tree.children[0] if is_negated else tree).children
    relation = _SPELLINGS.get(test[0], str(test[0])) if test else None
    return _Literal(_text(name), relation, _text(test[1]) if test else "", is_negated, name.line)


def _text(token: lark.Token) -> str:
    return unquote(token) if token.type == "QUOTED" else str(token)


def _column_test(literal: _Literal, feature: Feature) -> Condition:
    """Return a literal's test of `feature` without its negation, or raise RulesError if unfit."""
    if literal.relation is None and isinstance(feature, Boolean):
        return Flag(feature.name)
    if isinstance(feature, Category) and literal.relation in ("=", "!="):
        if (value := _matching_name(literal.value, list(feature.values or ()))) is None:
            hint = suggestion(literal.value, feature.values or ())
            raise RulesError(
                f"no row has {feature.name} = {literal.value!r}{hint}", line=literal.line
            )
        return Member(feature.name, (value,), excluded=literal.relation == "!=")
    try:
        bound = float(_TRUTH_VALUES.get(literal.value.casefold(), literal.value))
        if literal.relation and not isinstance(feature, Category):
            return threshold(feature.name, literal.relation, bound)
    except ValueError:
        pass
    raise RulesError(f"this test does not fit the values of {feature.name!r}", line=literal.line)


def _matching_name(name: str, known: list[str]) -> str | None:
    """Return the one known name that equals `name` up to case, spaces and underscores, or None.

    Other signs are significant, since p-5 and p5 are two columns.
    """

    def normalised(text: str) -> str:
        return "".join(text.casefold().replace("_", " ").split())

    matches = (
        [name]
        if name in known
        else [each for each in known if normalised(each) == normalised(name)]
    )
    return matches[0] if len(matches) == 1 else None
