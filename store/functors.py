"""Defines Datalog's built-in functions, such as `cat` and `band`, on single constants."""

import math
import operator
import re
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

from ..core.errors import LimitError, RulesError, suggestion
from ..core.figures import counted
from .terms import Constant, canonical_number

Kind = Literal["text", "number", "whole", "any"]
WORD = 2**32
"""How many values a word has. That is Soufflé's size, unless it is built for 64 bits."""

LARGEST = sys.float_info.max
GIVING_TEXT = ("cat", "substr", "subbytes", "to_string")

_MOST_BITS = 1_000  # of a whole number on the way to a result
_INTEGER = re.compile(r"\s*([+-]?)(0x[0-9a-fA-F]{1,200}|0b[01]{1,900}|[0-9]{1,300})")
_DECIMAL = re.compile(r"\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\s*")
_STRAY_BRACE = re.compile(
    r"\\[pPx]\{\w+\}|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*+\]|\{\d+,?\d*\}|(\{)"
)


class Functor(NamedTuple):
    """Holds what a function takes, and how it computes. It gives None where it has no value.

    The last kind holds for any further operand, up to `most` of them. A `compute` of None is for
    `range`, which gives many values, and `ord`, which asks the program.
    """

    takes: tuple[Kind, ...]
    compute: Callable[..., Constant | None] | None
    most: float = 0

    def kind_at(self, place: int) -> Kind:
        return self.takes[min(place, len(self.takes) - 1)]

    def __call__(self, *operands: Constant | None) -> Constant | None:
        """Compute the function. A number counts as its digits where text is wanted."""
        fitted = [_fitted(value, self.kind_at(at)) for at, value in enumerate(operands)]
        assert self.compute
        if any(not isinstance(value, str | None) and abs(value) > LARGEST for value in fitted):
            raise LimitError("overflow: a function is given a number that is too large")
        result = None if None in fitted else self.compute(*fitted)
        return canonical_number(result) if isinstance(result, float) else result


def require_functor(name: str, operands: int) -> None:
    """Raise RulesError unless a function of this name takes this many operands."""
    if name not in FUNCTORS:
        raise RulesError(
            f"{name!r} is no built-in function, and rulescope has no compound terms"
            f"{suggestion(name, FUNCTORS)}"
        )
    least, most = len(FUNCTORS[name].takes), FUNCTORS[name].most
    if not least <= operands <= max(least, most):
        more = " or more" if most == math.inf else f" or {most}" if most else ""
        raise RulesError(f"{name} takes {counted(least, 'argument')}{more}, not {operands}")


@lru_cache(256)
def regular_expression(pattern: str) -> Any:
    """Compile a pattern with RE2, which matches in linear time. Raise RulesError if it is bad."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        if any(_STRAY_BRACE.findall(pattern)):  # which some engines take as it is, and some refuse
            raise re2.error(b"a { that starts no count is written \\{")
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise RulesError(f"the pattern {pattern[:60]!r} cannot be used: {cause}") from None


def _fitted(value: Constant | None, kind: Kind) -> Constant | None:
    if value is None or kind == "any":
        return value
    if kind == "text":
        return str(value)
    return value if isinstance(value, int if kind == "whole" else int | float) else None


def _part(whole: Any, start: int, length: int) -> Any:
    """Return a slice. A start outside gives an empty one, and a negative length all the rest."""
    return whole[:0] if start < 0 else whole[start : start + length if length >= 0 else None]


def _part_in_bytes(text: str, start: int, length: int) -> str:
    try:
        return str(_part(text.encode(), start, length), "utf-8")
    except UnicodeError:
        raise RulesError(f"counted in bytes, a part of {text[:40]!r} splits a character") from None


def _spelled(value: Constant, decimals: Constant | None = None) -> str | None:
    if decimals is None or isinstance(value, str):
        return str(value)
    return f"{value:.{decimals}f}" if isinstance(decimals, int) and 0 <= decimals < 100 else None


def _number(value: Constant) -> Constant | None:
    if not isinstance(value, str):
        return value
    if not _DECIMAL.fullmatch(value) or not math.isfinite(number := float(value)):
        return None
    return int(value) if _INTEGER.fullmatch(value.rstrip()) else number


def _leading_number(value: Constant) -> Constant | None:
    if not isinstance(value, str):
        return value
    return _number(found[0]) if (found := _DECIMAL.match(value)) else None


def _leading_integer(value: Constant) -> int | None:
    if not isinstance(value, str):
        return int(value) if math.isfinite(value) else None
    if found := _INTEGER.match(value):
        return int(found[1] + found[2], 10 if found[2].isdigit() else 0)
    return None


def _extreme(choose: Callable[..., Constant], *values: Constant) -> Constant | None:
    """Choose among numbers or among texts. As in arithmetic, a mix has no value."""
    return choose(values) if len({isinstance(value, str) for value in values}) == 1 else None


def _power(base: float, exponent: float) -> float | None:
    if base == 0:
        return None if exponent < 0 else int(exponent == 0)
    if exponent * math.log2(abs(base)) > _MOST_BITS:
        raise LimitError("overflow: a result of ^ is too large for a number")
    result = base**exponent
    return None if isinstance(result, complex) else result


def _shifted_left(value: int, places: int) -> int | None:
    if value and value.bit_length() + places > _MOST_BITS:
        raise LimitError("overflow: a result of bshl is too large for a number")
    return value and value << places if places >= 0 else None


_WHOLES: tuple[Kind, ...] = ("whole", "whole")
FUNCTORS: dict[str, Functor] = {
    "cat": Functor(("text", "text"), lambda *parts: "".join(parts), math.inf),
    "strlen": Functor(("text",), len),
    "substr": Functor(("text", *_WHOLES), _part),
    "bytelen": Functor(("text",), lambda text: len(text.encode(errors="replace"))),
    "subbytes": Functor(("text", *_WHOLES), _part_in_bytes),
    "#contains": Functor(("text", "text"), lambda part, text: int(part in text)),
    "#match": Functor(
        ("text", "text"), lambda form, text: int(bool(regular_expression(form).fullmatch(text)))
    ),
    "ord": Functor(("any",), None),
    "to_string": Functor(("any",), _spelled, 2),
    "to_number": Functor(("any",), _number),
    "to_float": Functor(("any",), _leading_number),
    "to_integer": Functor(("any",), _leading_integer),
    "to_unsigned": Functor(("whole",), lambda value: value % WORD),
    "to_signed": Functor(("whole",), lambda value: (value + WORD // 2) % WORD - WORD // 2),
    "range": Functor(("number", "number"), None, 3),
    "min": Functor(("any", "any"), partial(_extreme, min), math.inf),
    "max": Functor(("any", "any"), partial(_extreme, max), math.inf),
    "abs": Functor(("number",), abs),
    "^": Functor(("number", "number"), _power),
    "band": Functor(_WHOLES, operator.and_),
    "bor": Functor(_WHOLES, operator.or_),
    "bxor": Functor(_WHOLES, operator.xor),
    "bnot": Functor(("whole",), operator.invert),
    "bshl": Functor(_WHOLES, _shifted_left),
    "bshr": Functor(_WHOLES, lambda value, places: value >> places if places >= 0 else None),
    "land": Functor(_WHOLES, lambda one, other: int(bool(one and other))),
    "lor": Functor(_WHOLES, lambda one, other: int(bool(one or other))),
    "lxor": Functor(_WHOLES, lambda one, other: int(bool(one) != bool(other))),
    "lnot": Functor(("whole",), lambda value: int(not value)),
}
