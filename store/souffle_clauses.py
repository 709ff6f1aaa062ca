"""Builds our clauses from a Soufflé clause, by its rules for scopes, types and aggregates."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, product
from typing import cast

import lark

from ..core import limits
from ..core.errors import RulesError
from ..logic.scope import require_shallow
from ..logic.syntax import Syntax
from .builder import ClauseBuilder, Tree, subtrees, tokens_of
from .functors import WORD
from .premises import Aggregate, Atom, Comparison, Function, Premise, bound_variables, is_positive
from .souffle_types import Types
from .terms import (
    Argument,
    Arithmetic,
    Call,
    Constant,
    Expression,
    Operator,
    Variable,
    is_call,
    variables_among,
)

_OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_SAME = "cat ord to_string to_float range min max ^ band bor bxor bnot land lor lxor lnot"
_FUNCTORS = {name: name for name in _SAME.split()} | {
    "strlen": "bytelen",
    "substr": "subbytes",
    "match": "#match",
    "contains": "#contains",
    "to_number": "to_integer",
    "to_unsigned": "to_integer",
}
"""Our function for each of Soufflé's."""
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
    """Builds a clause in which every name is a variable, and types decide how to compute.

    `relation` gives the full name of a relation, which must be one of `arities`.
    """

    def __init__(
        self,
        whole: Tree,
        text: str,
        arities: dict[str, tuple[int, int | None]],
        relation: Callable[[Syntax], str],
        types: Types,
    ) -> None:
        super().__init__(whole, text, arities, 2)  # in which a sum may merge equal values
        self._names: dict[str, str] = {"_": "_"}
        self._relation, self._types = relation, types

    def predicate(self, name: lark.Token) -> str:
        return self._relation(name)

    def expression(self, syntax: Syntax, depth: int) -> Expression:
        kind = self._types.of(syntax)
        if isinstance(syntax, lark.Token):
            is_name = syntax.type == "NAME"
            value = super().expression(syntax.update("VARIABLE") if is_name else syntax, depth)
        elif syntax.data == "call" and syntax.children[0] == "as":
            value = self._cast(syntax, depth)
        else:
            value = super().expression(syntax, depth)
        if kind == "symbol" and isinstance(value, Arithmetic):
            is_joined = all(sign == "+" for sign, _ in value.steps)
            return Call("cat", value.operands) if is_joined else value
        if kind != "unsigned":
            return value
        if isinstance(value, int) and not 0 <= value < WORD:
            raise RulesError(f"{value} is no unsigned number of 32 bits")
        is_sum = isinstance(syntax, lark.Tree) and syntax.children[0] == "sum"
        may_leave = isinstance(value, Arithmetic) or is_call(value, "to_integer", "bnot") or is_sum
        return _wrapped(value) if may_leave else value

    def call(self, tree: Tree, function: str, operands: Sequence[Expression]) -> Expression:
        kind = self._types.of(tree)
        if function in ("bshl", "bshr", "bshru"):
            return _shifted(function, *operands, is_signed=kind != "unsigned")
        if function not in _FUNCTORS:
            raise RulesError(f"rulescope does not run Soufflé's functor: {function}")
        value = super().call(tree, _FUNCTORS[function], operands)
        if function == "to_string" and self._types.of(tree.children[1]) == "float":
            return Call("to_string", (*operands, 6))
        if function == "^" and kind != "float":
            return Call("to_integer", (value,))
        if function == "to_number" and self._types.of(tree.children[1]) == "unsigned":
            return Call("to_signed", tuple(operands))
        return Call("to_unsigned", (value,)) if function == "to_unsigned" else value

    def _cast(self, tree: Tree, depth: int) -> Expression:
        """Build `as(value, Type)`, which keeps the bits of the value."""
        require_shallow(depth)
        value, *_ = operands = tree.children[1:]
        kinds = self._types.of(value), self._types.of(tree)
        if len(operands) == 2 and kinds[0] == kinds[1]:
            return self.expression(value, depth + 1)
        if len(operands) == 2 and set(kinds) == {"number", "unsigned"}:
            function = "to_signed" if kinds[1] == "number" else "to_unsigned"
            return Call(function, (self.expression(value, depth + 1),))
        raise RulesError("rulescope does not run Soufflé's cast from {} to {}".format(*kinds))

    def constant(self, token: lark.Token) -> Constant:
        if token.type == "STRING":
            return symbol_of(token)
        digits = token.removesuffix("u")
        if digits[:2] not in ("0x", "0b"):
            return super().constant(token.update(value=digits))
        if (value := int(digits, 0)) >= WORD:
            raise RulesError(f"{digits[:40]} has more than 32 bits")
        return value - WORD * (value >= WORD // 2 and self._types.of(token) == "number")

    verbatim = constant

    def is_bare_aggregate(self, syntax: Syntax) -> bool:
        return super().is_bare_aggregate(syntax) and self._types.of(syntax) != "unsigned"

    def variable(self, token: lark.Token) -> Variable:
        if "." in token:
            raise RulesError(f"{token} is no variable; put a space after the end of a rule")
        if token not in self._names:
            bare = token.replace("?", "") or "X"
            name = f"_{bare}" if bare[0].isdigit() else bare[0].upper() + bare[1:]
            while name in self._names.values():
                name += "_"
            self._names[str(token)] = name
        return super().variable(token.update(value=self._names[token]))

    def operator(self, product: Tree, at: int) -> Operator:
        sign = str(product.children[at])
        if sign == "/" and self._types.of(product) != "float":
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
        premises = subtrees(self.whole)[1:]
        outside = {t for part in premises for t in tokens_of(part) if t.start_pos not in inside}
        names = outside.intersection(tokens_of(cast(Tree, body)), tokens_of(Tree("value", value)))
        return sorted(str(name) for name in names if name.type == "NAME" and name != "_")

    def with_shared_variables(self, head: Atom, body: list[Premise]) -> tuple[Premise, ...]:
        """Also bind each witness: a variable that gets its value from inside a min or a max."""
        premises = list(super().with_shared_variables(head, body))
        for at, extreme in enumerate(premises):
            if not isinstance(extreme, Aggregate) or extreme.function not in ("min", "max"):
                continue
            # Only what no other premise could bind, even after another aggregate, is a witness.
            others = [p for p in premises if p is not extreme]
            results = (p.result for p in others if isinstance(p, Aggregate))
            bound = bound_variables(others, variables_among(results))
            if witnesses := [v for v in extreme.shared if v not in bound]:
                result = self.fresh_variable()
                hidden = extreme.given({v: self.fresh_variable() for v in witnesses})
                shared = tuple(v for v in extreme.shared if v in bound)
                premises[at] = replace(hidden, result=result, shared=shared)
                inner = variables_among(extreme.inner_arguments)
                own = (v for v in inner if v not in extreme.shared)
                attained = extreme.given({v: self._another(v) for v in own})
                premises += [*attained.body, Comparison(attained.terms[0], "=", result)]
                if not (isinstance(extreme.result, Variable) and extreme.result.is_anonymous):
                    premises.append(Comparison(extreme.result, "=", result))
        return tuple(premises)

    def _another(self, variable: Variable) -> Variable:
        is_named = not variable.is_anonymous
        return self.fresh_variable() if is_named else self.variable(lark.Token("VARIABLE", "_"))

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
        value = aggregate.terms if aggregate.function != "count" or not own else ()
        return super().finished(replace(aggregate, terms=tuple(dict.fromkeys([*value, *own]))))


def _shifted(function: str, value: Expression, places: Expression, *, is_signed: bool) -> Call:
    """Return a shift within a word. Only `bshr` of a signed number keeps the sign."""
    places = Arithmetic(places, (("mod", 32),))
    if function == "bshr":
        return Call("bshr", (value, places))
    shifted = Call(function.removesuffix("u"), (Call("to_unsigned", (value,)), places))
    return Call("to_signed" if is_signed else "to_unsigned", (shifted,))


def _wrapped(value: Expression) -> Arithmetic:
    """Return arithmetic that wraps around as unsigned numbers do, also before each division."""
    if isinstance(value, Arithmetic) and not value.is_sum:
        steps: list[tuple[Operator, Expression]] = []
        for step in value.steps:
            steps += [step, ("mod", WORD)] if step[0] == "*" else [step]
        return Arithmetic(value.first, tuple(steps))
    return Arithmetic(value, (("mod", WORD),))
