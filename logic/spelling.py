"""Spells names, text and numbers in the rule language, and lists the words that tables use."""

import math
import re
from decimal import Decimal

from ..core.errors import RulesError
from ..core.text import printable
from .features import Label

KEYWORDS = frozenset(
    [
        "and",
        "at",
        "bool",
        "else",
        "exactly",
        "false",
        "feature",
        "if",
        "in",
        "is",
        "least",
        "let",
        "missing",
        "most",
        "not",
        "number",
        "of",
        "only",
        "or",
        "target",
        "text",
        "then",
        "true",
    ]
)
_PLAIN_NAME = re.compile(r"[^\W\d]\w*")
_EXACT_INTEGERS = 2**53
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", '"': '"', "'": "'", "`": "`"}

# The usual spellings of true, false and missing in a table, in lower case.
TRUE_WORDS = ("true", "yes", "t", "y", "on")
FALSE_WORDS = ("false", "no", "f", "n", "off")
MISSING_WORDS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "?", "-", "--", ".")


def spell_name(name: str) -> str:
    """Return a name, in backticks if it is a keyword or not a plain word."""
    plain = _PLAIN_NAME.fullmatch(name) and name.casefold() not in KEYWORDS
    return name if plain else quote(name, "`")


def spell_label(label: Label) -> str:
    """Return a class or a category: text in quotes, and an integer as it is."""
    return quote(label) if isinstance(label, str) else str(label)


def spell_number(value: float) -> str:
    """Return the shortest decimal that reads back as the same float."""
    return repr(value).removesuffix(".0")


def read_number(text: str) -> float:
    """Return the float of a decimal. Raise RulesError if that would round a whole number.

    A number that `spell_number` writes, such as 1e+23, is always read.
    """
    value = float(text)
    if _EXACT_INTEGERS <= abs(value) < math.inf:
        written, held = Decimal(text), (Decimal(value), Decimal(repr(value)))
        if written == written.to_integral_value() and written not in held:
            raise RulesError(
                f"rules hold numbers as float64, which would round {text[:40]} "
                f"to {spell_number(value)}"
            )
    return value


def quote(text: str, mark: str = '"') -> str:
    """Put text between two `mark`s, escaping marks, backslashes and unprintable characters."""
    return mark + printable(text.replace("\\", "\\\\").replace(mark, "\\" + mark)) + mark


def unquote(quoted: str) -> str:
    """Undo `quote`. Raise RulesError at an unknown escape."""
    return _ESCAPE.sub(_unescape, quoted[1:-1])


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if code in _ESCAPED:
        return _ESCAPED[code]
    if len(code) > 1 and (point := int(code[1:], 16)) <= 0x10FFFF and not 0xD800 <= point < 0xE000:
        return chr(point)
    raise RulesError(f"unknown escape \\{code}; write a backslash as \\\\")
