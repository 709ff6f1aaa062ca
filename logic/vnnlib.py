"""Reads VNN-LIB, the part of SMT-LIB in which properties of neural networks are exchanged.

A file declares the inputs `X_0`, `X_1`, ... and the outputs `Y_0`, `Y_1`, ..., and asserts what
must not happen. The property holds if no input meets all the asserts.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import cast

import lark

from ..core import limits
from ..core.errors import RulesError
from .conditions import (
    MIRRORED,
    RELATIONS,
    Compare,
    Condition,
    Constant,
    Relation,
    Term,
    all_of,
    any_of,
    negation,
    threshold,
)
from .decimals import exact
from .intervals import WHOLE_LINE, Interval, implied_intervals
from .scope import require_shallow
from .syntax import Syntax, grammar, parse_tree, pointing_at, require_short

_VARIABLE = re.compile(r"[XY]_(0|[1-9][0-9]{0,8})")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_COMPARISONS = ("<=", ">=", "<", ">", "=")
_CONSTANT = ""
_Sum = dict[str, Fraction]  # the weight of each variable, and the constant under _CONSTANT


@dataclass(frozen=True)
class Property:
    """States what a network must never do.

    `violation` is the conjunction of all asserts, over the features `X_0`, ... and `Y_0`, ....
    `box` has a closed range for each input, and holds every input that can meet `violation`.
    """

    inputs: int
    outputs: int
    box: tuple[tuple[float, float], ...]
    violation: Condition


def parse_vnnlib(text: str) -> Property:
    """Parse a VNN-LIB property.

    Raise RulesError, with the line and the column, at anything but linear constraints on declared
    real variables, and if an input lacks a bound or has no possible value.
    """
    require_short(text, limits.VNNLIB_CHARACTERS, "the property")
    return _PropertyReader(text).read(parse_tree(grammar("vnnlib.lark"), text, {"WORD": "a word"}))


class _PropertyReader:
    """Collects the declarations and asserts of one file, and the input ranges that they imply."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.declared: dict[str, Syntax] = {}
        self.asserts: list[Condition] = []
        self.intervals: dict[str, Interval] = {}

    def read(self, start: lark.Tree[lark.Token]) -> Property:
        for command in start.children:
            with pointing_at(command, self.text):
                self._command(command)
        with pointing_at(start, self.text):
            inputs, outputs = self._count("X", "input"), self._count("Y", "output")
        box = tuple(self._range(f"X_{index}") for index in range(inputs))
        return Property(inputs, outputs, box, all_of(self.asserts))

    def _command(self, command: Syntax) -> None:
        match _application(command):
            case "declare-const", [lark.Token() as name, sort]:
                self._declare(name, sort)
            case "declare-const", _:
                raise RulesError("a declaration is written as (declare-const X_0 Real)")
            case "assert", [formula]:
                self._assert(self._condition(formula, 1))
            case "assert", others:
                raise RulesError(f"'assert' takes one condition, not {len(others)}")
            case other, _:
                raise RulesError(f"expected 'declare-const' or 'assert', found {other[:40]!r}")

    def _declare(self, name: lark.Token, sort: Syntax) -> None:
        with pointing_at(name, self.text):
            if not _VARIABLE.fullmatch(name):
                raise RulesError(f"expected a name such as X_0 or Y_0, found {_shown(name)}")
            if name in self.declared:
                raise RulesError(f"{name} is declared twice")
        with pointing_at(sort, self.text):
            if sort != "Real":
                raise RulesError(f"expected the sort 'Real', found {_shown(sort)}")
        self.declared[str(name)] = name

    def _assert(self, condition: Condition) -> None:
        """Add a condition, and narrow the inputs' ranges to those that it implies."""
        implied = implied_intervals(condition, _is_input)
        if implied is None:
            raise RulesError("the box is empty: no input meets this assert")
        for name, interval in implied.items():
            self.intervals[name] = narrowed = interval & self.intervals.get(name, WHOLE_LINE)
            if narrowed.is_empty:
                cause = f"no value of {name} meets this assert and those before it"
                raise RulesError(f"the box is empty: {cause}")
        self.asserts.append(condition)

    def _count(self, letter: str, role: str) -> int:
        """Return the number of inputs or outputs. Raise RulesError at a gap in their numbering."""
        indices = sorted(int(name[2:]) for name in self.declared if name[0] == letter)
        if not indices:
            raise RulesError(f"no {role} is declared, as in (declare-const {letter}_0 Real)")
        for expected, index in enumerate(indices):
            if index != expected:
                with pointing_at(self.declared[f"{letter}_{index}"], self.text):
                    raise RulesError(
                        f"{letter}_{index} is declared, but {letter}_{expected} is not"
                    )
        return len(indices)

    def _range(self, name: str) -> tuple[float, float]:
        """Return the ends of an input's range. Raise RulesError if one is infinite."""
        low, high = self.intervals.get(name, WHOLE_LINE).ends
        if absent := [side for side, end in (("lower", low), ("upper", high)) if math.isinf(end)]:
            with pointing_at(self.declared[name], self.text):
                raise RulesError(
                    f"{name} has no {' or '.join(absent)} bound; "
                    "each input needs both, and in every branch of an 'or' that bounds it"
                )
        return low, high

    def _condition(self, syntax: Syntax, depth: int) -> Condition:
        with pointing_at(syntax, self.text):
            require_shallow(depth)
            if isinstance(syntax, lark.Token):
                if syntax not in ("true", "false"):
                    raise RulesError(f"expected a condition, found {_shown(syntax)}")
                return Constant(syntax == "true")
            operator, operands = _application(syntax)
            if operator in ("and", "or"):
                join = all_of if operator == "and" else any_of
                return join([self._condition(operand, depth + 1) for operand in operands])
            if operator == "not":
                if len(operands) != 1:
                    raise RulesError(f"'not' takes one condition, not {len(operands)}")
                return negation(self._condition(operands[0], depth + 1))
            if operator not in _COMPARISONS:
                known = ", ".join(("and", "or", "not", *_COMPARISONS))
                raise RulesError(f"expected one of {known}, found {operator[:40]!r}")
            if len(operands) < 2:
                raise RulesError(f"{operator!r} compares two or more terms, not {len(operands)}")
            sums = [self._sum(operand, depth + 1) for operand in operands]
            relation = cast(Relation, operator)
            return all_of([_comparison(left, relation, right) for left, right in pairwise(sums)])

    def _sum(self, syntax: Syntax, depth: int) -> _Sum:
        with pointing_at(syntax, self.text):
            if isinstance(syntax, lark.Token):
                return self._summand(syntax)
            require_shallow(depth)
            operator, operands = _application(syntax)
            if operator not in ("+", "-", "*"):
                raise RulesError(f"expected one of +, -, *, found {operator[:40]!r}")
            if not operands:
                raise RulesError(f"{operator!r} needs a term")
            first, *rest = [self._sum(operand, depth + 1) for operand in operands]
            if operator == "+":
                return _total([first, *rest])
            if operator == "-":
                return _total([first, *map(_negated, rest)]) if rest else _negated(first)
            return _product([first, *rest])

    def _summand(self, word: lark.Token) -> _Sum:
        if word in self.declared:
            return {str(word): Fraction(1)}
        if _NUMBER.fullmatch(word):
            return {_CONSTANT: exact(_to_float(word))}
        if _VARIABLE.fullmatch(word):
            raise RulesError(f"{word} is not declared")
        raise RulesError(f"expected a number or a variable, found {_shown(word)}")


def _application(group: Syntax) -> tuple[str, Sequence[Syntax]]:
    """Return the word that opens a bracket, and the items after it."""
    assert isinstance(group, lark.Tree)
    if not group.children or not isinstance(group.children[0], lark.Token):
        raise RulesError("expected a command or an operator after '('")
    return str(group.children[0]), group.children[1:]


def _comparison(left: _Sum, relation: Relation, right: _Sum) -> Condition:
    """Return the comparison of two sums, as a plain threshold if it has one variable."""
    weights = _total([left, _negated(right)])
    bound = -weights.pop(_CONSTANT, Fraction(0))
    if not weights:
        return Constant(RELATIONS[relation](0, bound))
    if len(weights) == 1:
        ((name, weight),) = weights.items()
        relation = relation if weight > 0 else MIRRORED[relation]
        return threshold(name, relation, _to_float(bound / weight))
    terms = tuple(Term(_to_float(weight), name) for name, weight in weights.items())
    return Compare(terms, relation, _to_float(bound))


def _total(sums: Iterable[_Sum]) -> _Sum:
    """Add sums, and drop the weights that cancel."""
    weights: _Sum = defaultdict(Fraction)
    for summand in sums:
        for name, weight in summand.items():
            weights[name] += weight
    return {name: weight for name, weight in weights.items() if weight}


def _negated(total: _Sum) -> _Sum:
    return {name: -weight for name, weight in total.items()}


def _product(factors: Iterable[_Sum]) -> _Sum:
    """Multiply sums, of which at most one may hold variables.

    Each step is rounded to a float, so that a long product cannot grow without limit.
    """
    *constants, last = sorted(factors, key=_has_variables)
    scale = Fraction(1)
    for factor in constants:
        if _has_variables(factor):
            raise RulesError("variables cannot be multiplied with each other")
        scale = exact(_to_float(scale * factor.get(_CONSTANT, 0)))
    return {name: exact(_to_float(scale * weight)) for name, weight in last.items()}


def _has_variables(total: _Sum) -> bool:
    return any(name != _CONSTANT for name in total)


def _is_input(name: str) -> bool:
    return name.startswith("X")


def _to_float(number: Fraction | str) -> float:
    """Return the nearest float. Raise RulesError if the number is beyond them all."""
    try:
        nearest = float(number)
    except OverflowError:
        nearest = math.inf
    if math.isinf(nearest):
        raise RulesError("this number is too large for a float")
    return nearest


def _shown(syntax: Syntax) -> str:
    """Return what a message calls a word or a bracket."""
    return repr(syntax[:40]) if isinstance(syntax, lark.Token) else "'('"
