"""Reads VNN-LIB, the part of SMT-LIB in which properties of neural networks are exchanged.

A file declares inputs and outputs, and asserts what must not happen. The property holds if no input
meets all the asserts. In version 1, which is read here, they are `X_0`, `X_1`, ... and `Y_0`, ....
"""

import re
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import cast

import lark

from ..core import limits
from ..core.errors import RulesError
from ..core.garbage import collector_paused
from .conditions import Condition, Constant, Relation, all_of, any_of, negation
from .decimals import exact
from .properties import CONSTANT, Asserts, Network, Property, Sum, applied, comparison, to_float
from .scope import require_shallow
from .syntax import Syntax, grammar, parse_tree, pointing_at, require_short

_OPENS_VERSION_2 = re.compile(r"(?:\s|;[^\n]*)*+\(\s*(vnnlib-version|declare-network)")
_VARIABLE = re.compile(r"[XY]_(0|[1-9][0-9]{0,8})")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_COMPARISONS = ("<=", ">=", "<", ">", "=")


@collector_paused()
def parse_vnnlib(text: str) -> Property:
    """Parse a VNN-LIB property.

    Raise RulesError, with the line and the column, at anything but linear constraints on declared
    real variables, and if an input lacks a bound or has no possible value.
    """
    require_short(text, limits.VNNLIB_CHARACTERS, "the property")
    if _OPENS_VERSION_2.match(text):
        from .vnnlib2 import parse_version_2

        return parse_version_2(text)
    return _PropertyReader(text).read(parse_tree(grammar("vnnlib.lark"), text, {"WORD": "a word"}))


class _PropertyReader:
    """Collects the declarations and asserts of one file, and the input ranges that they imply."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.declared: dict[str, Syntax] = {}
        self.inputs: set[str] = set()
        self.asserts = Asserts(self.inputs)

    def read(self, start: lark.Tree[lark.Token]) -> Property:
        for command in start.children:
            with pointing_at(command, self.text):
                self._command(command)
        with pointing_at(start, self.text):
            inputs, outputs = self._names("X", "input"), self._names("Y", "output")
        self.asserts.pass_on_ranges()
        box = {}
        for name in inputs:
            with pointing_at(self.declared[name], self.text):
                box[name] = self.asserts.range_of(name)
        return Property((Network(inputs, outputs),), box, self.asserts.violation)

    def _command(self, command: Syntax) -> None:
        match _application(command):
            case "declare-const", [lark.Token() as name, sort]:
                self._declare(name, sort)
            case "declare-const", _:
                raise RulesError("a declaration is written as (declare-const X_0 Real)")
            case "assert", [formula]:
                self.asserts.add(self._condition(formula, 1))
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
        if name.startswith("X"):
            self.inputs.add(str(name))

    def _names(self, letter: str, role: str) -> tuple[str, ...]:
        """Return the inputs or the outputs. Raise RulesError at a gap in their numbering."""
        indices = sorted(int(name[2:]) for name in self.declared if name[0] == letter)
        if not indices:
            raise RulesError(f"no {role} is declared, as in (declare-const {letter}_0 Real)")
        for expected, index in enumerate(indices):
            if index != expected:
                with pointing_at(self.declared[f"{letter}_{index}"], self.text):
                    raise RulesError(
                        f"{letter}_{index} is declared, but {letter}_{expected} is not"
                    )
        return tuple(f"{letter}_{index}" for index in indices)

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
            return all_of([comparison(left, relation, right) for left, right in pairwise(sums)])

    def _sum(self, syntax: Syntax, depth: int) -> Sum:
        with pointing_at(syntax, self.text):
            if isinstance(syntax, lark.Token):
                return self._summand(syntax)
            require_shallow(depth)
            operator, operands = _application(syntax)
            if operator not in ("+", "-", "*"):
                raise RulesError(f"expected one of +, -, *, found {operator[:40]!r}")
            if not operands:
                raise RulesError(f"{operator!r} needs a term")
            return applied(operator, [self._sum(operand, depth + 1) for operand in operands])

    def _summand(self, word: lark.Token) -> Sum:
        if word in self.declared:
            return {str(word): Fraction(1)}
        if _NUMBER.fullmatch(word):
            return {CONSTANT: exact(to_float(word))}
        if _VARIABLE.fullmatch(word):
            raise RulesError(f"{word} is not declared")
        raise RulesError(f"expected a number or a variable, found {_shown(word)}")


def _application(group: Syntax) -> tuple[str, Sequence[Syntax]]:
    """Return the word that opens a bracket, and the items after it."""
    assert isinstance(group, lark.Tree)
    if not group.children or not isinstance(group.children[0], lark.Token):
        raise RulesError("expected a command or an operator after '('")
    return str(group.children[0]), group.children[1:]


def _shown(syntax: Syntax) -> str:
    """Return what a message calls a word or a bracket."""
    return repr(syntax[:40]) if isinstance(syntax, lark.Token) else "'('"
