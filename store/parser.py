"""Parses Datalog text into programs and atoms."""

import re
from functools import cache
from itertools import count
from typing import cast

import lark

from ..core import limits
from ..core.errors import RulesError, errors_in
from ..logic.conditions import Relation
from ..logic.scope import require_shallow
from ..logic.syntax import Syntax, parse_tree, pointing_at
from .bulk_facts import constant_of, split_off_facts
from .clauses import (
    Argument,
    Atom,
    Clause,
    Comparison,
    Origin,
    Premise,
    Sum,
    Variable,
    canonical_number,
)
from .program import VERSION, Facts, Program

Tree = lark.Tree[lark.Token]
_HEADER = re.compile(r"\s*% rulescope datalog (\d{1,9})\b")
_TERMINALS = {
    "NUMBER": "a number",
    "ORIGIN": "a name",
    "RELATION": "a comparison",
    "SIGN": "a sign",
    "STRING": "quoted text",
    "SYMBOL": "a name",
    "VARIABLE": "a variable",
}
_RELATIONS = {"=<": "<=", "≤": "<=", "≥": ">=", "==": "=", "=:=": "="} | dict.fromkeys(
    ["\\=", "\\==", "=\\=", "<>", "≠"], "!="
)


def parse_program(text: str, source: str | None = None, *, bulk: bool = True) -> Program:
    """Parse a program. `source` names it in messages.

    Without `bulk`, plain facts go through the grammar too, which gives the same program slowly.
    """
    with errors_in(source):
        if (header := _HEADER.match(text)) and int(header[1]) != VERSION:
            raise RulesError(f"this Datalog has format version {header[1]}; upgrade rulescope")
        facts, text = split_off_facts(text, source) if bulk else ([], text)
        if len(text) - text.count("\n") - text.count(" ") > limits.PROGRAM_CHARACTERS:
            raise RulesError(
                f"the rules pass the limit of {limits.PROGRAM_CHARACTERS:,} characters"
            )
        clauses = []
        for tree in _trees(parse_tree(_grammar(), text, _TERMINALS, "program")):
            with pointing_at(tree, text):
                clause = _ClauseBuilder().clause(tree, source)
            if clause.body or clause.confidence is not None or clause.origin != Origin():
                clauses.append(clause)
            else:
                columns = [
                    [value] for value in clause.head.arguments if not isinstance(value, Variable)
                ]
                facts.append(Facts(clause.head.predicate, columns, source, clause.line))
        return Program(tuple(clauses), tuple(facts))


def parse_atom(text: str) -> Atom:
    """Parse one atom, with or without `?-` before it and a full stop after it."""
    tree = _trees(parse_tree(_grammar(), text, _TERMINALS, "query"))[0]
    with pointing_at(tree, text):
        return _ClauseBuilder().atom(tree)


@cache
def _grammar() -> lark.Lark:
    options = {"parser": "lalr", "propagate_positions": True, "start": ["program", "query"]}
    return lark.Lark.open("datalog.lark", rel_to=__file__, **options)


class _ClauseBuilder:
    """Builds one clause from its parse tree, and numbers its anonymous variables."""

    def __init__(self) -> None:
        self._anonymous = count(1)

    def clause(self, tree: Tree, source: str | None) -> Clause:
        marks = {token.type: token for token in tree.children if isinstance(token, lark.Token)}
        head, *body = _trees(tree)
        if len(body) > limits.PREMISES:
            raise RulesError(f"the rule passes the limit of {limits.PREMISES:,} premises")
        return Clause(
            self.atom(head),
            tuple(map(self._premise, body)),
            float(marks["NUMBER"]) if "NUMBER" in marks else None,
            Origin.from_json(marks["ORIGIN"][2:]) if "ORIGIN" in marks else Origin(),
            source,
            head.meta.line,
        )

    def atom(self, tree: Tree, *, negated: bool = False) -> Atom:
        name, *arguments = tree.children
        return Atom(str(constant_of(str(name))), tuple(map(self._argument, arguments)), negated)

    def _premise(self, tree: Tree) -> Premise:
        if tree.data == "atom":
            return self.atom(tree)
        if tree.data == "negation":
            return self.atom(_trees(tree)[0], negated=True)
        left, right = (self._sum(side, 1) for side in _trees(tree))
        relation = str(tree.children[1])
        return Comparison(left, cast(Relation, _RELATIONS.get(relation, relation)), right)

    def _argument(self, syntax: Syntax) -> Argument:
        if isinstance(syntax, lark.Tree):
            return constant_of("".join(map(str, syntax.children)))
        if syntax.type == "VARIABLE":
            return Variable(f"_#{next(self._anonymous)}" if syntax == "_" else str(syntax))
        return constant_of(str(syntax))

    def _sum(self, syntax: Syntax, depth: int) -> Sum:
        """Multiply out an arithmetic expression, or raise RulesError if it is not linear."""
        if isinstance(syntax, lark.Token):
            return ((1, self._argument(syntax)),)
        require_shallow(depth // 3)
        operands, sign = [], 1
        for child in syntax.children:
            if isinstance(child, lark.Token) and child.type == "SIGN":
                sign = -1 if child == "-" else 1
            else:
                operands.append((sign, self._sum(child, depth + 1)))
                sign = 1
        if syntax.data == "sum":
            return tuple(term for sign, terms in operands for term in _scaled(terms, sign))
        (sign, terms), *other = operands
        if not other:
            is_number = (
                len(terms) == 1 and terms[0][0] == 1 and isinstance(terms[0][1], int | float)
            )
            return ((1, sign * cast(float, terms[0][1])),) if is_number else _scaled(terms, sign)
        for factor, rest in ((terms, other[0][1]), (other[0][1], terms)):
            if len(factor) == 1 and isinstance(value := factor[0][1], int | float):
                return _scaled(rest, sign * factor[0][0] * value)
        raise RulesError("arithmetic is linear: one side of * must be a number")


def _scaled(terms: Sum, factor: float) -> Sum:
    return tuple((canonical_number(weight * factor), argument) for weight, argument in terms)


def _trees(tree: Tree) -> list[Tree]:
    """Return the children of a parse tree that are not tokens."""
    return [child for child in tree.children if isinstance(child, lark.Tree)]
