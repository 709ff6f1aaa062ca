"""Reads version 2 of VNN-LIB with the standard's own parser, for one network or two.

Where an assert says that an input of the second network equals one of the first, both become one
variable. The prover can then follow how the two differ, and not just each alone.
"""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import accumulate, product
from typing import Any

import numpy as np
import vnnlib

from ..core import limits
from ..core.errors import RulesError
from .conditions import Condition, Relation, all_of, any_of
from .decimals import exact
from .properties import CONSTANT, Asserts, Network, Property, Sum, applied, comparison, to_float
from .scope import require_shallow

_RELATIONS: dict[str, Relation] = {
    "LessThan": "<",
    "LessEqual": "<=",
    "Equal": "=",
    "NotEqual": "!=",
    "GreaterEqual": ">=",
    "GreaterThan": ">",
}
_OPERATORS = {"Plus": "+", "Minus": "-", "Negate": "-", "Multiply": "*"}
_FLOATS = {"Real": np.float64, "F64": np.float64, "F32": np.float32}
_BRACKET_OR_COMMENT = re.compile(r"[()]|;[^\n]*")
_SYNTAX_ERROR = re.compile(r"line (\d+), column (\d+): (.*)", re.DOTALL)


def parse_version_2(text: str) -> Property:
    """Parse a property. Raises RulesError, with the line, at what is wrong or is not supported."""
    query = _parsed(text)
    networks = _networks(query.networks)
    asserted = [part for each in query.assertions for part in _conjuncts(each.expr)]
    same = _same_inputs(networks, asserted)
    networks = [n._replace(inputs=tuple(same.get(x, x) for x in n.inputs)) for n in networks]
    inputs = dict.fromkeys(name for network in networks for name in network.inputs)
    asserts = Asserts(inputs)
    for expression in asserted:
        with _on_the_line_of(expression):
            asserts.add(_condition(expression, same))
    asserts.pass_on_ranges()
    box = {name: asserts.range_of(name) for name in inputs}
    return Property(tuple(networks), box, asserts.violation)


def _parsed(text: str) -> Any:
    # The parser is compiled code that stops at a zero byte, and has no limit on nesting.
    if "\0" in text:
        raise RulesError("this is a zero byte", line=text.count("\n", 0, text.index("\0")) + 1)
    steps = ({"(": 1, ")": -1}.get(found, 0) for found in _BRACKET_OR_COMMENT.findall(text))
    require_shallow(max(accumulate(steps), default=0) - 1)
    try:
        return vnnlib.parse_query_string(text)
    except vnnlib.VNNLibException as error:
        if found := _SYNTAX_ERROR.search(message := str(error)):
            cause = f"VNN-LIB 2.0 does not allow {found[3][:40]} here"
            raise RulesError(cause, line=int(found[1]), column=int(found[2])) from None
        if not message.startswith("{"):
            raise RulesError(message) from None
        first = json.loads(message)["errors"][0]
        cause = f"{first['offendingSymbol']}: {first['hint'] or first['message']}"
        raise RulesError(cause, line=first["line"] if first["line"] > 0 else None) from None


def _networks(declared: Any) -> list[Network]:
    if len(declared) > 2:
        raise RulesError(f"a property can be about one or two networks, and not {len(declared)}")
    networks = list[Network]()
    for each in declared:
        if len(each.inputs) > 1 or len(each.outputs) > 1:
            raise RulesError(f"the network {each.name} must have one input and one output tensor")
        model, shape = 0 if each.equal_to else len(networks), tuple(each.inputs[0].shape)
        networks.append(Network(_elements(*each.inputs), _elements(*each.outputs), model, shape))
    return networks


def _elements(tensor: Any) -> tuple[str, ...]:
    """Return the names of a declared tensor's numbers, row by row."""
    if tensor.dtype.name not in _FLOATS:
        raise RulesError(f"{tensor.name} must be of the type real, float32 or float64")
    if math.prod(tensor.shape) > limits.VNNLIB_VARIABLES:
        raise RulesError(f"{tensor.name} passes the limit of {limits.VNNLIB_VARIABLES:,} numbers")
    return tuple(_name(tensor.name, place) for place in product(*map(range, tensor.shape)))


def _name(tensor: str, place: Any) -> str:
    return f"{tensor}[{','.join(map(str, place))}]" if place else tensor


def _kind(node: Any) -> str:
    return type(node).__name__


def _conjuncts(expression: Any) -> list[Any]:
    if _kind(expression) != "And":
        return [expression]
    return [part for each in expression.args for part in _conjuncts(each)]


def _same_inputs(networks: list[Network], asserted: list[Any]) -> dict[str, str]:
    """Return the first network's input for those of the second that equal one, each only once."""
    first, second = {*networks[0].inputs}, {name for each in networks[1:] for name in each.inputs}
    same = {}
    for sides in (each.children() for each in asserted if _kind(each) == "Equal"):
        names = {_name(side.name, side.indices) for side in sides if _kind(side) == "Var"}
        if (own := names & second) and (other := names & first):
            first -= other
            second -= own
            same[own.pop()] = other.pop()
    return same


def _condition(node: Any, same: dict[str, str]) -> Condition:
    if _kind(node) in _RELATIONS:
        # A number has the type of the variables that it is compared with.
        types = (_FLOATS.get(side.dtype.name) for side in (node.lhs, node.rhs))
        dtype = next(filter(None, types), np.float64)
        left, right = (_sum(side, same, dtype) for side in (node.lhs, node.rhs))
        return comparison(left, _RELATIONS[_kind(node)], right)
    return (all_of if _kind(node) == "And" else any_of)(_condition(a, same) for a in node.args)


def _sum(node: Any, same: dict[str, str], dtype: type) -> Sum:
    if _kind(node) in _OPERATORS:
        parts = [_sum(each, same, dtype) for each in node.children()]
        return applied(_OPERATORS[_kind(node)], parts)
    if _kind(node) != "Var":
        with np.errstate(over="ignore"):
            typed = float(dtype(to_float(node.lexeme)))
        return {CONSTANT: exact(to_float(typed))}
    if node.kind.name == "Hidden":
        raise RulesError(f"{node.name} is a hidden layer, and only inputs and outputs can be used")
    name = _name(node.name, node.indices)
    return {same.get(name, name): Fraction(1)}


@contextmanager
def _on_the_line_of(node: Any) -> Iterator[None]:
    try:
        yield
    except RulesError as error:
        while node.children():
            node = node.children()[0]
        error.line = node.line
        raise
