"""Lifts runs of plain facts out of a program's text, far faster than the grammar reads them."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache

from ..core.errors import RulesError
from ..logic.spelling import unquote
from .clauses import Constant, number
from .program import Facts

_NUMBER = r"-?[0-9]{1,18}(?:\.[0-9]{1,30})?"
_SYMBOL = r"(?!not\b)[a-z]\w*+"
_VALUE = rf'(?:{_SYMBOL}|{_NUMBER}|"[^"\\\n]*+")'
_VALUES = re.compile(_VALUE)
_GAP = re.compile(r"(?:\s+|%(?!@)[^\n]*|#show\b[^\n]*)*+")
_FACT = re.compile(rf'({_SYMBOL}|"[^"\\\n]*+")\( *({_VALUE}(?: *, *{_VALUE})*+) *\)\.')
_STATEMENT = re.compile(
    r"""(?:[^."'%]+|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|%[^\n]*|(?<=[0-9])\.(?=[0-9]))*+\.?"""
)


def constant_of(token: str) -> Constant:
    if token[0] in "\"'":
        return unquote(token)
    if token[0] not in "+-0123456789":
        return token
    if len(token) < 400 and token.lstrip("+-").isdigit() and math.isfinite(float(token)):
        return int(token)
    if not math.isfinite(float(token)):
        raise RulesError(f"the number {token[:40]} is too large")
    return number(float(token))


def lift_facts(text: str, source: str | None) -> tuple[list[Facts], str]:
    """The facts, and the rest of the text with every line and column where it was."""
    tables: dict[tuple[str, int], Facts] = {}
    constant, rest, kept, line = lru_cache(None)(constant_of), [], 0, 1
    for run, arity in _runs(text):
        rest.append(text[kept : run.start()])
        line += rest[-1].count("\n")
        tokens = list(map(constant, _VALUES.findall(run[0])))
        key = str(tokens[0]), arity
        if key not in tables:
            tables[key] = Facts(key[0], [[] for _ in range(arity)], source, line)
        for at, column in enumerate(tables[key].columns, 1):
            column.extend(tokens[at :: arity + 1])  # type: ignore[attr-defined]
        breaks, kept = run[0].count("\n"), run.end()
        is_line_end = text[kept : kept + 1] in ("\n", "")
        rest.append("\n" * breaks + " " * (not is_line_end) * len(run[0].rpartition("\n")[2]))
        line += breaks
    return list(tables.values()), "".join([*rest, text[kept:]])


def _runs(text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Statement by statement, so that the last atom of a rule is never taken for a fact."""
    at = 0
    while (at := _end(_GAP, text, at)) < len(text):
        if fact := _FACT.match(text, at):
            arity = len(_VALUES.findall(fact[2]))
            run = _run_pattern(arity).match(text, at)
            assert run
            yield run, arity
            at = run.end()
        elif at == (at := _end(_STATEMENT, text, at)) or text[at - 1] != ".":
            return  # a fault, which the grammar will name


@lru_cache(64)
def _run_pattern(arity: int) -> re.Pattern[str]:
    inside = rf"\( *{_VALUE}(?: *, *{_VALUE}){{{arity - 1}}} *\)\."
    return re.compile(rf'({_SYMBOL}|"[^"\\\n]*+"){inside}(?:\s*+\1{inside}){{0,50000}}+')


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at
