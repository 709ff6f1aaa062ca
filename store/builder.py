"""Builds a clause from parse trees. Our own Datalog and Soufflé's share this part."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import cast

import lark

from ..core import limits
from ..core.errors import RulesError
from ..logic.conditions import Relation
from ..logic.scope import require_shallow
from ..logic.spelling import unquote
from ..logic.syntax import Syntax, pointing_at
from .bulk_facts import constant_of
from .clauses import CONTRADICTION, Clause, unsafe_cause
from .functors import FUNCTORS, regular_expression, require_functor
from .premises import Aggregate, Atom, Comparison, Function, Premise, is_positive, unsafe_variable
from .program import NEWEST_VERSION
from .terms import (
    PRECEDENCE,
    Argument,
    Arithmetic,
    Call,
    Computation,
    Constant,
    Expression,
    Operator,
    Variable,
    canonical_number,
    is_call,
    variables_among,
)

Tree = lark.Tree[lark.Token]
_RELATIONS = {"=<": "<=", "≤": "<=", "≥": ">="}
_RELATIONS |= dict.fromkeys(["==", "=:=", "is"], "=")
_RELATIONS |= dict.fromkeys(["\\=", "\\==", "=\\=", "<>", "≠"], "!=")


class ClauseBuilder:
    """Builds one clause of the statement `whole` in `text`.

    A computation inside an atom, and an aggregate or a range inside one, become premises of their
    own.
    `arities` has the arity and first line of each predicate so far, and is added to. `version` is
    that of the text's format.
    """

    def __init__(
        self,
        whole: Tree,
        text: str,
        arities: dict[str, tuple[int, int | None]],
        version: int = NEWEST_VERSION,
    ) -> None:
        self._version = version
        self.whole, self.text, self._arities = whole, text, arities
        self._anonymous, self._fresh = count(1), self._fresh_variables()
        self._places: dict[Variable, Syntax] = {}
        self._premises: list[Premise] = []
        self._is_in_aggregate = False

    def clause(self, head: Tree | None, body: Sequence[Tree], source: str | None) -> Clause:
        """Return the rule with this head and these premises. Without a head it is a constraint."""
        if len(body) > limits.PREMISES:
            raise RulesError(f"the rule passes the limit of {limits.PREMISES:,} premises")
        conclusion = CONTRADICTION if head is None else self.atom(head)
        of_head, self._premises = self._premises, []
        self.add_premises(body)
        premises = self.with_shared_variables(conclusion, [*self._premises, *of_head])
        if variable := unsafe_variable(conclusion.arguments, premises):
            with pointing_at(self._places.get(variable, self.whole), self.text):
                raise RulesError(unsafe_cause(variable, conclusion, premises))
        return Clause(conclusion, premises, source=source, line=(head or body[0]).meta.line)

    def add_premises(self, body: Iterable[Tree]) -> None:
        for tree in body:
            is_negated = tree.data == "negation"
            tree = subtrees(tree)[0] if is_negated else tree
            if tree.data == "comparison":
                self._add_comparison(tree)
            elif tree.data == "test":
                test = self.expression(tree, 0)
                self._premises.append(Comparison(test, "=", int(not is_negated)))
            else:
                atom = self.atom(tree)
                self._premises.append(replace(atom, negated=is_negated))

    def atom(self, tree: Tree) -> Atom:
        name, *arguments = tree.children
        predicate = self.predicate(cast(lark.Token, name))
        arity, line = self._arities.setdefault(predicate, (len(arguments), tree.meta.line))
        if arity != len(arguments):
            place = f" in line {line}" if line else ""
            cause = f"{predicate!r} has arity {len(arguments)} here, but {arity}{place}"
            with pointing_at(tree, self.text):
                raise RulesError(cause)
        return Atom(predicate, tuple(map(self.argument, arguments)))

    def predicate(self, name: lark.Token) -> str:
        return str(constant_of(str(name)))

    def argument(self, syntax: Syntax) -> Argument:
        """Return a variable or a constant, or else a new variable that is set to the value."""
        return self._named(self.expression(syntax, 0))

    def _named(self, value: Expression) -> Argument:
        if not isinstance(value, Computation):
            return value
        self._premises.append(Comparison(variable := next(self._fresh), "=", value))
        return variable

    def expression(self, syntax: Syntax, depth: int) -> Expression:
        if isinstance(syntax, lark.Token):
            if syntax.type != "VARIABLE":
                with pointing_at(syntax, self.text):
                    return self.constant(syntax)
            self._places.setdefault(variable := self.variable(syntax), syntax)
            return variable
        require_shallow(depth)
        if syntax.data == "aggregate":
            self._add_aggregate(syntax, variable := next(self._fresh))
            return variable
        if syntax.data == "signed":
            value = self.expression(syntax.children[1], depth + 1)
            if syntax.children[0] == "+":
                return value
            is_number = isinstance(value, int | float)
            return canonical_number(-cast(float, value)) if is_number else _negative(value)
        if syntax.data in ("sum", "product"):
            first, *others = (self.expression(each, depth + 1) for each in syntax.children[::2])
            operators = (self.operator(syntax, at) for at in range(1, len(syntax.children), 2))
            return Arithmetic(first, tuple(zip(operators, others, strict=True)))
        function, operands = function_and_operands(syntax)
        with pointing_at(syntax, self.text):
            value = self.call(
                syntax, function, [self._operand(o, function, depth + 1) for o in operands]
            )
        return self._named(value) if is_call(value, "range") else value

    def _operand(self, syntax: Syntax, function: str, depth: int) -> Expression:
        """Build an operand. A function of text gets a quoted date as it is written."""
        takes_text = function in FUNCTORS and FUNCTORS[function].takes[0] == "text"
        if takes_text and isinstance(syntax, lark.Token) and syntax.type == "STRING":
            with pointing_at(syntax, self.text):
                return self.verbatim(syntax)
        return self.expression(syntax, depth)

    def verbatim(self, token: lark.Token) -> Constant:
        return unquote(token.removeprefix("r"))

    def call(self, tree: Tree, function: str, operands: Sequence[Expression]) -> Expression:
        """Return a function applied to operands, or raise RulesError if that cannot work."""
        require_functor(function, len(operands))
        if function == "#match" and isinstance(operands[0], str):
            regular_expression(operands[0])
        return Call(function, tuple(operands))

    def constant(self, token: lark.Token) -> Constant:
        return constant_of(str(token))

    def variable(self, token: lark.Token) -> Variable:
        return Variable(f"_#{next(self._anonymous)}" if token == "_" else str(token))

    def operator(self, product: Tree, at: int) -> Operator:
        """Return the operator at a position.

        Before version 3, `/` was `div` unless it stood beside a number such as 2.0.
        """
        sign = str(product.children[at])
        if sign == "/" and self._version < 3:
            operands = _operands_of(Tree("operands", product.children[: at + 2 : 2]))
            return "/" if any(t.type == "NUMBER" and "." in t for t in operands) else "div"
        return cast(Operator, "/" if sign == "over" else sign)

    def aggregate(self, tree: Tree, result: Argument) -> Aggregate:
        """Build an aggregate. Its premises are to be collected by `add_premises`."""
        name, *terms, body = tree.children
        self.add_premises(subtrees(cast(Tree, body)))
        function = cast(Function, str(name).removeprefix("#"))
        return Aggregate(result, function, tuple(map(self.argument, terms)), ())

    def finished(self, aggregate: Aggregate) -> Aggregate:
        """Return an aggregate whose shared variables are known.

        A sum that may merge equal values must say so by naming the value twice, from version 3 on.
        """
        counted = {*aggregate.terms, *aggregate.shared}
        if aggregate.function not in ("sum", "mean") or len(aggregate.terms) > 1:
            return aggregate
        atoms = filter(is_positive, aggregate.body)
        if all(variable in counted for atom in atoms for variable in atom.variables):
            return aggregate
        if self._version < 3:
            return replace(aggregate, terms=aggregate.terms * 2)
        raise RulesError(
            f"this #{aggregate.function} would add equal values only once; to add each, list what "
            "tells them apart, as in { Price, Item : price(Item, Price) }, "
            "or else write { Price, Price : ... }"
        )

    def is_bare_aggregate(self, syntax: Syntax) -> bool:
        """Tell whether an expression is an aggregate whose value is used as it is."""
        return isinstance(syntax, lark.Tree) and syntax.data == "aggregate"

    def fresh_variable(self) -> Variable:
        return next(self._fresh)

    def _add_comparison(self, tree: Tree) -> None:
        left, sign, right = tree.children
        relation = cast(Relation, _RELATIONS.get(str(sign), str(sign)))
        for one, other in ((left, right), (right, left)):
            if relation == "=" and self.is_bare_aggregate(other):
                return self._add_aggregate(cast(Tree, other), self.argument(one))
            if relation == "=" and _is_range(other):
                operands = [self.expression(each, 1) for each in cast(Tree, other).children[1:]]
                with pointing_at(other, self.text):
                    values = self.call(cast(Tree, other), "range", operands)
                return self._premises.append(Comparison(self.argument(one), "=", values))
        test = Comparison(self.expression(left, 0), relation, self.expression(right, 0))
        return self._premises.append(test)

    def _add_aggregate(self, tree: Tree, result: Argument) -> None:
        if self._is_in_aggregate:
            with pointing_at(tree, self.text):
                raise RulesError("an aggregate cannot hold another; give the inner one a rule")
        outer, self._premises, self._is_in_aggregate = self._premises, [], True
        aggregate = self.aggregate(tree, result)
        body = tuple(each for each in self._premises if not isinstance(each, Aggregate))
        self._premises, self._is_in_aggregate = [*outer, replace(aggregate, body=body)], False

    def with_shared_variables(self, head: Atom, body: list[Premise]) -> tuple[Premise, ...]:
        """Tell each aggregate which of its variables also occur outside all aggregates."""
        outer = {variable for part in (head, *body) for variable in part.variables}

        def shared(aggregate: Aggregate) -> Aggregate:
            inner = variables_among(aggregate.inner_arguments)
            return self.finished(replace(aggregate, shared=tuple(v for v in inner if v in outer)))

        return tuple(shared(each) if isinstance(each, Aggregate) else each for each in body)

    def _fresh_variables(self) -> Iterator[Variable]:
        taken = {token.strip("?_").upper() for token in tokens_of(self.whole)}
        yield from (Variable(name) for n in count(1) if (name := f"V{n}") not in taken)


def function_and_operands(tree: Tree) -> tuple[str, Sequence[Syntax]]:
    """Take a call, a power or a row of infix operators apart, the last at its loosest operator."""
    children = tree.children
    if tree.data == "power":
        return "^", children
    if tree.data != "infix":
        return str(children[0]), children[1:]
    places = range(len(children) - 2, 0, -2)
    at = min(places, key=lambda at: PRECEDENCE[str(children[at]).removesuffix("u")])
    sides = (children[:at], children[at + 1 :])
    return str(children[at]), [Tree("infix", s, tree.meta) if s[1:] else s[0] for s in sides]


def _is_range(syntax: Syntax) -> bool:
    return isinstance(syntax, lark.Tree) and syntax.data == "call" and syntax.children[0] == "range"


def _negative(value: Expression) -> Arithmetic:
    return Arithmetic(-1, (("*", value),))


def subtrees(tree: Tree) -> list[Tree]:
    """Return the children of a parse tree that are not tokens."""
    return [child for child in tree.children if isinstance(child, lark.Tree)]


def tokens_of(tree: Tree) -> Iterator[lark.Token]:
    """Yield the tokens of a parse tree, however deep it is."""
    for below in tree.iter_subtrees():
        yield from (child for child in below.children if isinstance(child, lark.Token))


def _operands_of(syntax: Syntax) -> Iterator[lark.Token]:
    """Yield the tokens of an expression. Of an aggregate, only those of its value count."""
    if isinstance(syntax, lark.Token):
        yield syntax
    elif next(syntax.find_data("aggregate"), None) is None:
        yield from tokens_of(syntax)
    else:
        for child in syntax.children[:-1] if syntax.data == "aggregate" else syntax.children:
            yield from _operands_of(child)
