"""Chooses the symbols of a parsed grammar, and gives `%ignore` the meaning that it has in Lark.

Lark skips ignored text around terminals, and never inside one. If each terminal is one literal and
only whitespace is ignored, the literals become tokens. Otherwise the ignored text is written into
the rules, and its characters become symbols like any other.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .alphabet import Alphabet
from .ebnf import without_repeats
from .grammar import Grammar
from .matching import Body, with_first_matches
from .recognizer import Recognizer

START = ("", "start")
_SKIPPED, _WHOLE = ("ignored", 0), ("ignored", 1)


class Draft(NamedTuple):
    """Holds a grammar's expanded rules, which of them lie within terminals, and what is ignored."""

    rules: Mapping[Hashable, list[Body]]
    in_terminals: set[Hashable]
    ignored: list[Body]


def grammar_from(draft: Draft) -> Grammar:
    """Return the grammar that accepts the same texts as Lark does with these rules."""
    literals = set(literals_of(draft, [[START]]))
    spaces = "".join(sorted(set(literals_of(draft, draft.ignored))))
    are_plain = _is_any_run_of(spaces, draft) and set(spaces).isdisjoint("".join(literals))
    if are_plain:
        draft = draft._replace(ignored=[[space] for space in spaces])
    rules, start = (_with_skips(draft), _WHOLE) if draft.ignored else (draft.rules, START)
    if matched := with_first_matches(rules, start, draft.in_terminals):
        used = literals_of(draft._replace(rules=matched), [[start]])
        return without_repeats(_spelled(matched, start, Alphabet.of_literals(used)))
    if are_plain and all(is_one_literal(draft.rules, [n]) for n in _terminals_of_rules(draft)):
        return _spelled(draft.rules, START, Alphabet(tuple(sorted(literals - {""})), spaces))
    used = literals_of(draft._replace(rules=rules), [[start]])
    return _spelled(rules, start, Alphabet.of_literals(used))


def _with_skips(draft: Draft) -> dict[Hashable, list[Body]]:
    """Return the rules with the ignored text before each terminal, and at the end."""

    def skipping(body: Body) -> Iterator[Hashable]:
        for item in body:
            is_terminal = isinstance(item, str) or item in draft.in_terminals
            yield from (_SKIPPED, item) if is_terminal else (item,)

    rules: dict[Hashable, list[Body]] = {
        name: bodies if name in draft.in_terminals else [list(skipping(b)) for b in bodies]
        for name, bodies in draft.rules.items()
    }
    rules[_SKIPPED] = [[], *([*body, _SKIPPED] for body in draft.ignored)]
    rules[_WHOLE] = [[START, _SKIPPED]]
    return rules


def _spelled(rules: Mapping[Hashable, list[Body]], start: Hashable, alphabet: Alphabet) -> Grammar:
    def symbols(body: Body) -> Body:
        return [p for i in body for p in (alphabet.word(i) or b"" if isinstance(i, str) else [i])]

    return Grammar.of(
        alphabet, {n: list(map(symbols, bodies)) for n, bodies in rules.items()}, start
    )


def literals_of(draft: Draft, bodies: Sequence[Body]) -> Iterator[str]:
    """Yield the literals that these bodies lead to."""
    pending, seen = [item for body in bodies for item in body], set()
    while pending:
        if isinstance(item := pending.pop(), str):
            yield item
        elif item not in seen:
            seen.add(item)
            pending += (each for body in draft.rules[item] for each in body)


def _terminals_of_rules(draft: Draft) -> set[Hashable]:
    outside = (bodies for name, bodies in draft.rules.items() if name not in draft.in_terminals)
    return {item for bodies in outside for body in bodies for item in body} & draft.in_terminals


def is_one_literal(rules: Mapping[Hashable, list[Body]], body: Body) -> bool:
    """Tell whether a body always derives a single literal."""
    pending, seen = [body], set()
    while pending:
        if len(body := pending.pop()) != 1:
            return False
        if not isinstance(body[0], str) and body[0] not in seen:
            seen.add(body[0])
            pending += rules[body[0]]
    return True


def _is_any_run_of(spaces: str, draft: Draft) -> bool:
    """Tell whether the ignored characters are whitespace, of which each is ignored on its own."""
    if not spaces.isspace():
        return False
    alphabet = Alphabet(tuple(dict.fromkeys(spaces)))
    ignored = Recognizer(_spelled({**draft.rules, _SKIPPED: draft.ignored}, _SKIPPED, alphabet))
    return all(map(ignored.accepts, alphabet.words(1)))
