"""Builds our clauses from a Soufflé clause, by its rules for scopes, types and aggregates."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, product
from typing import cast

import lark

from ..core import limits
from ..core.errors import RulesError
from ..logic.scope import require_shallow
from ..logic.syntax import Syntax
from .builder import ClauseBuilder, Tree, operands_of, subtrees, tokens_of
from .declarations import UNSIGNED_VALUES
from .premises import Aggregate, Atom, Function, is_positive
from .terms import (
    Argument,
    Arithmetic,
    Constant,
    Expression,
    Operator,
    Variable,
    variables_among,
)

_OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_ESCAPES = dict(zip("\"'\\abfnrtv", "\"'\\\a\b\f\n\r\t\v", strict=True))


def symbol_of(quoted: str) -> str:
    """Return the text of a string literal, or raise RulesError at an unknown escape."""

    def unescaped(escape: re.Match[str]) -> str:
        if escape[1] not in _ESCAPES:
            raise RulesError(f"unknown escape {escape[0]}; write a backslash as \\\\")
        return _ESCAPES[escape[1]]

    return re.sub(r"\\(.)", unescaped, quoted[1:-1])


def alternatives(tree: Tree, depth: int = 0, *, negated: bool = False) -> Iterator[list[Tree]]:
    """Yield the bodies without `;`, and with `!` only before atoms, that make up a condition."""
    require_shallow(depth // 2)
    if tree.data == "negation":
        yield from alternatives(subtrees(tree)[0], depth + 1, negated=not negated)
    elif tree.data in ("disjunction", "body"):
        parts = (alternatives(part, depth + 1, negated=negated) for part in subtrees(tree))
        if (tree.data == "disjunction") != negated:
            yield from chain.from_iterable(parts)
        else:
            choices = product(*(islice(part, limits.PREMISES + 1) for part in parts))
            yield from (list(chain.from_iterable(chosen)) for chosen in choices)
    elif tree.data == "truth":
        yield from [[]] if (tree.children[0] == "true") != negated else []
    elif negated and tree.data == "comparison":
        left, relation, right = tree.children
        opposite = lark.Token("RELATION", _OPPOSITES[str(relation)])
        yield [Tree("comparison", [left, opposite, right], tree.meta)]
    else:
        yield [Tree("negation", [tree], tree.meta) if negated else tree]


class SouffleBuilder(ClauseBuilder):
    """Builds a clause in which every name is a variable, and types decide how to compute."""

    def __init__(self, whole: Tree, text: str, kinds: Mapping[str, tuple[str, ...]]) -> None:
        # As in our version 2, a sum may merge equal values without saying so.
        super().__init__(whole, text, {name: (len(k), None) for name, k in kinds.items()}, 2)
        self._names: dict[str, str] = {"_": "_"}
        self._floats = _of_kind("float", whole, kinds, lambda number: "." in number)
        self._unsigned = _of_kind("unsigned", whole, kinds, lambda number: "u" in number)

    def expression(self, syntax: Syntax, depth: int) -> Expression:
        if isinstance(syntax, lark.Token) and syntax.type == "NAME":
            syntax = syntax.update("VARIABLE")
        value = super().expression(syntax, depth)
        if not self._is_unsigned(syntax):
            return value
        if isinstance(value, int) and not 0 <= value < UNSIGNED_VALUES:
            raise RulesError(f"{value} is no unsigned number of 32 bits")
        is_sum = isinstance(syntax, lark.Tree) and syntax.children[0] == "sum"
        return _wrapped(value) if isinstance(value, Arithmetic) or is_sum else value

    def constant(self, token: lark.Token) -> Constant:
        if token.type == "STRING":
            return symbol_of(token)
        return super().constant(token.update(value=token.removesuffix("u")))

    def is_bare_aggregate(self, syntax: Syntax) -> bool:
        return super().is_bare_aggregate(syntax) and not self._is_unsigned(syntax)

    def _is_unsigned(self, syntax: Syntax) -> bool:
        return bool(self._unsigned) and not self._unsigned.isdisjoint(
            map(_identity, operands_of(syntax))
        )

    def variable(self, token: lark.Token) -> Variable:
        if token not in self._names:
            bare = token.replace("?", "") or "X"
            name = f"_{bare}" if bare[0].isdigit() else bare[0].upper() + bare[1:]
            while name in self._names.values():
                name += "_"
            self._names[str(token)] = name
        return super().variable(token.update(value=self._names[token]))

    def operator(self, product: Tree, at: int) -> Operator:
        sign = str(product.children[at])
        if sign == "/" and self._floats.isdisjoint(map(_identity, operands_of(product))):
            return "div"
        return "\\" if sign == "%" else cast(Operator, sign)

    def aggregate(self, tree: Tree, result: Argument) -> Aggregate:
        name, *value, body = tree.children
        first, *others = list(islice(alternatives(cast(Tree, body)), 2)) or [[]]
        if others or not first:
            raise RulesError("rulescope does not run Soufflé's aggregates over ; or true")
        shadowed = {name: self._names.get(name) for name in self._shadowing(tree)}
        self._names |= {name: self.fresh_variable().name for name in shadowed}
        self.add_premises(first)
        terms = tuple(map(self.argument, value)) or (1,)
        self._names = {name: ours for name, ours in (self._names | shadowed).items() if ours}
        return Aggregate(result, cast(Function, str(name)), terms, ())

    def _shadowing(self, aggregate: Tree) -> list[str]:
        """Return the variables of an aggregate's value that hide one of the same name outside.

        In `a(x), n = sum x : b(x)`, Soufflé adds up all of b.
        """
        _, *value, body = aggregate.children
        inside = {
            t.start_pos for tree in self.whole.find_data("aggregate") for t in tokens_of(tree)
        }
        outside = {token for token in tokens_of(self.whole) if token.start_pos not in inside}
        names = outside.intersection(tokens_of(cast(Tree, body)), tokens_of(Tree("value", value)))
        return sorted(str(name) for name in names if name.type == "NAME" and name != "_")

    def finished(self, aggregate: Aggregate) -> Aggregate:
        """List the aggregate's own variables as terms, since Soufflé takes every way to match.

        A `_` counts as a variable, except in a sum for which Soufflé first builds a relation.
        """
        if aggregate.function in ("min", "max"):
            return aggregate
        first, *others = [each for each in aggregate.body if isinstance(each, Atom)] or [Atom("")]
        repeats = sum(isinstance(a, Variable) for a in first.arguments) > len(first.variables)
        if aggregate.function == "count" or not (others or repeats):
            matched = (v for atom in filter(is_positive, aggregate.body) for v in atom.variables)
            aggregate = aggregate.given(
                {v: self.fresh_variable() for v in matched if v.is_anonymous}
            )
        inner = variables_among(aggregate.inner_arguments)
        own = [v for v in inner if not v.is_anonymous and v not in aggregate.shared]
        value = aggregate.terms if aggregate.function == "sum" or not own else ()
        return super().finished(replace(aggregate, terms=tuple(dict.fromkeys([*value, *own]))))


def _of_kind(
    kind: str, clause: Tree, kinds: Mapping[str, Sequence[str]], is_literal: Callable[[str], bool]
) -> set[str | int | None]:
    """Return the identities of the tokens in the expressions that have one primitive type."""
    found = {_identity(t) for t in tokens_of(clause) if t.type == "NUMBER" and is_literal(t)}
    for atom in clause.find_data("atom"):
        for own, argument in zip(kinds[str(atom.children[0])], atom.children[1:], strict=False):
            found.update(map(_identity, operands_of(argument)) if own == kind else ())
    # Soufflé converts no types, so all that is compared with a float is one.
    tests = [set(map(_identity, operands_of(test))) for test in clause.find_data("comparison")]
    for test in tests * len(tests):
        found |= test if test & found else set()
    return found


def _wrapped(value: Expression) -> Arithmetic:
    """Return arithmetic that wraps around as unsigned numbers do, also before each division."""
    if isinstance(value, Arithmetic) and not value.is_sum:
        steps: list[tuple[Operator, Expression]] = []
        for step in value.steps:
            steps += [step, ("mod", UNSIGNED_VALUES)] if step[0] == "*" else [step]
        return Arithmetic(value.first, tuple(steps))
    return Arithmetic(value, (("mod", UNSIGNED_VALUES),))


def _identity(token: lark.Token) -> str | int | None:
    """Return a variable's name, which has one type in a clause, or any other token's place."""
    return str(token) if token.type == "NAME" and token != "_" else token.start_pos
