"""Reads the plain facts of a Datalog text with regular expressions.

A program may hold millions of facts, which the grammar would read far more slowly. Whatever these
patterns do not match, faults included, is left for the grammar.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from ..core.errors import RulesError
from ..logic.dates import spell_date
from ..logic.spelling import unquote
from .program import Facts
from .terms import Constant, canonical_number

_NUMBER = r"-?+[0-9]{1,18}+(?:\.[0-9]{1,30}+)?+"
_SYMBOL = r"(?!not\b)[a-z]\w*+"
_VALUE = rf'(?>{_NUMBER}|{_SYMBOL}|"[^"\\\n]*+")'
_FEW_CHARACTERS = 200  # below which numpy is no quicker at reading whole numbers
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
        key = str(constant(run[1])), arity
        if key not in tables:
            tables[key] = Facts(key[0], [[] for _ in range(arity)], source, line)
        for column, values in zip(tables[key].columns, _columns(run, arity, constant), strict=True):
            column.extend(values)  # type: ignore[attr-defined]
        breaks, kept = run[0].count("\n"), run.end()
        is_line_end = text[kept : kept + 1] in ("\n", "")
        padding = 0 if is_line_end else len(run[0].rpartition("\n")[2])
        rest.append("\n" * breaks + " " * padding)
        line += breaks
    return list(tables.values()), "".join([*rest, text[kept:]])


def _columns(
    run: re.Match[str], arity: int, constant: Callable[[str], Constant]
) -> list[Iterable[Constant]]:
    """Return the arguments of a run of facts, column by column."""
    if '"' in run[0]:
        tokens = _VALUES.findall(run[0])
        return [map(constant, tokens[at :: arity + 1]) for at in range(1, arity + 1)]
    cells = run[0].replace(f"{run[1]}(", " ").replace(").", " ").replace(",", " ")
    if len(cells) > _FEW_CHARACTERS and not cells.encode().translate(None, b"0123456789 \n"):
        import numpy as np  # here, as exporting rules needs this module but not numpy

        return [
            column.tolist()
            for column in np.fromstring(cells, np.int64, sep=" ").reshape(-1, arity).T
        ]
    tokens = cells.split()
    return [map(constant, tokens[at::arity]) for at in range(arity)]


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
