"""Reads the plain facts of a Datalog text with regular expressions.

A program may hold millions of facts, which the grammar would read far more slowly. Whatever these
patterns do not match, faults included, is left for the grammar.
"""

import math
import re
from collections.abc import Iterator
from functools import lru_cache

from ..core.errors import RulesError
from ..logic.dates import spell_date
from ..logic.spelling import unquote
from .program import Facts
from .terms import Constant, canonical_number

_NUMBER = r"-?+[0-9]{1,18}+(?:\.[0-9]{1,30}+)?+"
_SYMBOL = r"(?!not\b)[a-z]\w*+"
_VALUE = rf'(?>{_NUMBER}|{_SYMBOL}|"[^"\\\n]*+")'
_VALUES = re.compile(_VALUE)
_GAP = re.compile(r"(?:\s+|%(?!@)[^\n]*|#show\b(?:[^.\n]|\.(?=\d))*+\.?)*+")
_FACT = re.compile(rf'({_SYMBOL}|"[^"\\\n]*+")\( *({_VALUE}(?: *, *{_VALUE})*+) *\)\.')
_STATEMENT = re.compile(
    r"""(?:[^."'%]+|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|%[^\n]*|(?<=[0-9])\.(?=[0-9]))*+\.?"""
)


def constant_of(token: str) -> Constant:
    """Return the constant that a symbol, a quoted string or a number in Datalog text denotes."""
    if token[0] in "\"'":
        return spell_date(unquote(token))
    if token.startswith('r"'):
        return unquote(token[1:])
    if token[0] not in "+-0123456789":
        return token
    if len(token) < 400 and token.lstrip("+-").isdigit() and math.isfinite(float(token)):
        return int(token)
    if not math.isfinite(float(token)):
        raise RulesError(f"the number {token[:40]} is too large")
    return canonical_number(float(token))


def split_off_facts(text: str, source: str | None) -> tuple[list[Facts], str]:
    """Return the plain facts of a text, and the text without them.

    What remains keeps its lines and columns, so that messages about it name the right place.
    """
    tables: dict[tuple[str, int], Facts] = {}
    constant, rest, kept, line = lru_cache(None)(constant_of), [], 0, 1
    for run, arity in _runs(text):
        rest.append(text[kept : run.start()])
        line += rest[-1].count("\n")
        tokens = _VALUES.findall(run[0]) if '"' in run[0] else _unquoted_tokens(run[0])
        key = str(constant(tokens[0])), arity
        if key not in tables:
            tables[key] = Facts(key[0], [[] for _ in range(arity)], source, line)
        for at, column in enumerate(tables[key].columns, 1):
            cells = tokens[at :: arity + 1]
            column.extend(map(int if _are_digits(cells) else constant, cells))  # type: ignore[attr-defined]
        breaks, kept = run[0].count("\n"), run.end()
        is_line_end = text[kept : kept + 1] in ("\n", "")
        padding = 0 if is_line_end else len(run[0].rpartition("\n")[2])
        rest.append("\n" * breaks + " " * padding)
        line += breaks
    return list(tables.values()), "".join([*rest, text[kept:]])


def _are_digits(tokens: list[str]) -> bool:
    return tokens[0].isdigit() and "".join(tokens).isdigit()


def _unquoted_tokens(facts: str) -> list[str]:
    return facts.replace(").", " ").replace("(", " ").replace(",", " ").split()


def _runs(text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Yield each run of consecutive facts of one predicate, with its arity.

    The scan goes statement by statement, so that the last atom of a rule is never taken for a fact.
    """
    at = 0
    while (at := _end(_GAP, text, at)) < len(text):
        if fact := _FACT.match(text, at):
            arity = len(_VALUES.findall(fact[2]))
            run = _run_pattern(arity).match(text, at)
            assert run
            yield run, arity
            at = run.end()
            continue
        end = _end(_STATEMENT, text, at)
        if end == at or text[end - 1] != ".":
            return  # a syntax error, which the grammar will report
        at = end


@lru_cache(64)
def _run_pattern(arity: int) -> re.Pattern[str]:
    """Return the pattern for consecutive facts of one predicate with this arity."""
    inside = r"\( *+" + " *+, *+".join([_VALUE] * arity) + r" *+\)\."
    return re.compile(rf'({_SYMBOL}|"[^"\\\n]*+"){inside}(?:\s*+\1{inside}){{0,50000}}+')


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    """Return where a match that starts at `at` ends, or `at` if there is none."""
    match = pattern.match(text, at)
    return match.end() if match else at
