"""Defines Datalog's variables, constants and expressions, and their spelling."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, TypeGuard

from ..core.text import printable
from ..logic.dates import spell_date
from ..logic.spelling import quote

Constant = str | int | float
"""Text or a number. `ann` and `"ann"` are one constant, and so are 1 and 1.0.

A date is spelled as `spell_date` does, so that the rules match the dates of any table. Other
spellings, which Soufflé's symbols may have, are written `r"2024-01-05T00:00:00"`.
"""
Operator = Literal["+", "-", "*", "/", "div", "\\", "mod"]
PRECEDENCE = {"lor": 1, "lxor": 2, "land": 3, "bor": 4, "bxor": 5, "band": 6, "bshl": 7, "bshr": 7}
"""The functions that stand between their operands, and bind more loosely than `+`."""

_SYMBOL = re.compile(r"(?!not$)[a-z][A-Za-z0-9_]*")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,299}")  # any longer would overflow a float


@dataclass(frozen=True, slots=True)
class Variable:
    """Names a variable. Each `_` is a variable of its own, named `_#1`, `_#2` and so on."""

    name: str

    @property
    def is_anonymous(self) -> bool:
        return self.name.startswith("_#")

    def __str__(self) -> str:
        return "_" if self.is_anonymous else self.name


Argument = Variable | Constant
Substitution = Mapping[Variable, Argument]


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """Holds a sum or a product, whose steps are taken from left to right."""

    first: "Expression"
    steps: tuple[tuple[Operator, "Expression"], ...]

    @property
    def is_sum(self) -> bool:
        return self.steps[0][0] in ("+", "-")

    @property
    def operands(self) -> tuple["Expression", ...]:
        return (self.first, *(operand for _, operand in self.steps))

    def __str__(self) -> str:
        steps = (f"{operator} {self._spell(operand)}" for operator, operand in self.steps)
        return " ".join([self._spell(self.first), *steps])

    def _spell(self, operand: "Expression") -> str:
        is_bare = isinstance(operand, Arithmetic) and self.is_sum and not operand.is_sum
        return spell(operand) if is_bare else _enclosed(operand)


@dataclass(frozen=True, slots=True)
class Call:
    """Holds a built-in function applied to operands, such as `cat(First, Last)` or `X band 1`."""

    function: str
    operands: tuple["Expression", ...]

    @property
    def is_infix(self) -> bool:
        return self.function == "^" or self.function in PRECEDENCE

    def __str__(self) -> str:
        if not self.is_infix:
            return f"{self.function}({', '.join(map(spell, self.operands))})"
        left, right = map(_enclosed, self.operands)
        return f"{f'({left})' if left[0] == '-' else left} {self.function} {right}"


Computation = Arithmetic | Call
Expression = Argument | Computation


def _enclosed(operand: Expression) -> str:
    """Spell an operand, in brackets if it has an operator of its own."""
    is_open = isinstance(operand, Arithmetic) or (isinstance(operand, Call) and operand.is_infix)
    return f"({operand})" if is_open else spell(operand)


def is_call(expression: Expression, *functions: str) -> TypeGuard[Call]:
    """Tell whether an expression is a call of one of these functions."""
    return isinstance(expression, Call) and expression.function in functions


def chained(first: Expression, steps: Iterable[tuple[Operator, Expression]]) -> Expression:
    """Return `first` followed by the steps, or alone if there are none."""
    steps = tuple(steps)
    return Arithmetic(first, steps) if steps else first


def weighted_sum(terms: Iterable[tuple[int | float, Argument]]) -> Expression:
    """Return the sum of one or more arguments, each times its weight."""

    def times(weight: int | float, argument: Argument) -> Expression:
        return argument if weight == 1 else Arithmetic(weight, (("*", argument),))

    first, *others = terms
    return chained(times(*first), (("-" if w < 0 else "+", times(abs(w), a)) for w, a in others))


def linear_terms(expression: Expression) -> list[tuple[int | float, Argument]] | None:
    """Multiply out to weights and arguments, or return None if the expression is not linear.

    A number becomes the weight of the argument 1.
    """
    if isinstance(expression, Call):
        return None
    if not isinstance(expression, Arithmetic):
        return [(expression, 1) if isinstance(expression, int | float) else (1, expression)]
    terms = linear_terms(expression.first)
    for operator, operand in expression.steps:
        other = linear_terms(operand)
        if terms is None or other is None or operator not in ("+", "-", "*"):
            return None
        if operator != "*":
            terms += [(weight if operator == "+" else -weight, each) for weight, each in other]
            continue
        factor, rest = (terms, other) if [each for _, each in terms] == [1] else (other, terms)
        if [each for _, each in factor] != [1] or max(abs(w) for w, _ in terms + other) > 1e150:
            return None
        terms = [(canonical_number(weight * factor[0][0]), each) for weight, each in rest]
    return terms


def arguments_of(expression: Expression) -> Iterator[Argument]:
    """Yield the variables and constants of an expression, from left to right."""
    if isinstance(expression, Computation):
        for operand in expression.operands:
            yield from arguments_of(operand)
    else:
        yield expression


def computations_in(expression: Expression) -> Iterator[Computation]:
    """Yield each sum, product and call in an expression, the outermost first."""
    if isinstance(expression, Computation):
        yield expression
        for operand in expression.operands:
            yield from computations_in(operand)


def variables_among(arguments: Iterable[Argument]) -> tuple[Variable, ...]:
    """Return the distinct variables, in order of appearance."""
    return tuple(dict.fromkeys(each for each in arguments if isinstance(each, Variable)))


def value_of(argument: Argument, values: Substitution) -> Argument:
    """Return a variable's value if it has one, and any other argument as it is."""
    return values.get(argument, argument) if isinstance(argument, Variable) else argument


def substituted(expression: Expression, values: Substitution) -> Expression:
    """Return an expression with `values` in the place of its variables."""
    if isinstance(expression, Call):
        operands = tuple(substituted(each, values) for each in expression.operands)
        return Call(expression.function, operands)
    if not isinstance(expression, Arithmetic):
        return value_of(expression, values)
    steps = tuple((operator, substituted(each, values)) for operator, each in expression.steps)
    return Arithmetic(substituted(expression.first, values), steps)


def in_order(constant: Constant) -> tuple[bool, Constant]:
    """Return a key that sorts constants as `<` does, with numbers before all text."""
    return isinstance(constant, str), constant


def canonical_number(value: float) -> int | float:
    """Return a whole float below 2**53 as an int, so that 1 and 1.0 print and sort alike."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value


def name_as_constant(name: str) -> Constant:
    """Return a name from a table or a graph as a constant.

    Only a plain integer becomes a number, so that every name prints as it was written.
    """
    return int(name) if name < ":" and _INTEGER.fullmatch(name) else name


def is_verbatim(value: object) -> bool:
    """Tell whether a value is a date in another spelling than the one that dates are given."""
    return isinstance(value, str) and spell_date(value) != value


def spell(expression: Expression) -> str:
    """Return an expression or a predicate as Datalog. Text is quoted unless it is a symbol."""
    if isinstance(expression, str):
        if _SYMBOL.fullmatch(expression):
            return expression
        return f"r{quote(expression)}" if is_verbatim(expression) else quote(expression)
    return printable(str(expression))
