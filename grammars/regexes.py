"""Turns Python's regular expressions into one automaton whose choices are in order of preference.

Lark ends a terminal where `re` does, so greed and the order of alternatives decide the language.
The libraries for automata drop both. Here `re` parses each pattern and says what its classes match.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from re import _compiler, _parser  # type: ignore[attr-defined]  # private, as Lark uses them too
from typing import Any, NamedTuple

from ..core import limits
from ..core.errors import GrammarError
from .characters import Characters, matched_by, members, only, size

DONE = 0
"""The node at which a pattern has matched."""

_CLASSES = (_parser.LITERAL, _parser.NOT_LITERAL, _parser.ANY, _parser.IN)
_REPEATS = (_parser.MAX_REPEAT, _parser.MIN_REPEAT)
_ANCHORS = {  # as lookarounds, without and with the flag m
    _parser.AT_BEGINNING_STRING: [r"(?<![\s\S])"] * 2,
    _parser.AT_END_STRING: [r"(?![\s\S])"] * 2,
    _parser.AT_BEGINNING: [r"(?<![\s\S])", r"(?<![^\n])"],
    _parser.AT_END: [r"(?=\n?\Z)", r"(?![^\n])"],
    _parser.AT_BOUNDARY: [r"(?<=\w)(?!\w)|(?<!\w)(?=\w)"] * 2,
    _parser.AT_NON_BOUNDARY: [r"(?<=\w)(?=\w)|(?<!\w)(?!\w)"] * 2,
}
_FEW_QUOTES = 8


class Read(NamedTuple):
    characters: Characters
    next: int


class Choice(NamedTuple):
    """Holds ways to go on, the preferred one first."""

    options: tuple[int, ...]


class Loop(NamedTuple):
    """Holds a choice to repeat a body that may be empty. `re` leaves after an empty round."""

    options: tuple[int, ...]
    exit: int


class Exit(NamedTuple):
    """Ends a `Loop`."""

    next: int


class Look(NamedTuple):
    """Holds a lookahead from `start`, or a lookbehind of `width` characters that ends at `end`."""

    is_positive: bool
    start: int
    next: int
    end: int = DONE
    width: int = 0


Node = Read | Choice | Loop | Exit | Look


class Regexes:
    """Holds the `nodes` of several patterns."""

    def __init__(self) -> None:
        self.nodes: list[Node] = [Choice(())]

    def add(self, pattern: str) -> int:
        """Return the first node of a pattern. Raise GrammarError if it is bad or not regular."""
        try:
            re.compile(pattern)
            parsed = _parser.parse(pattern)
            return self._sequence(list(parsed), parsed.state.flags, DONE, {})
        except (re.error, OverflowError, RecursionError) as error:
            raise GrammarError(f"the regular expression cannot be read: {error}") from None

    def successors(self, node: int) -> Sequence[int]:
        """Return the nodes that can follow one, as if every lookaround held."""
        found = self.nodes[node]
        return found.options if isinstance(found, Choice | Loop) else (found.next,)

    def reachable(self, starts: Iterable[int], *, reading: bool) -> set[int]:
        """Return the nodes that some lead to. Unless `reading`, the way ends at each `Read`."""
        pending = list(found := set(starts))
        while pending:
            if reading or not isinstance(self.nodes[pending[-1]], Read):
                pending += (new := set(self.successors(pending.pop())) - found)
                found |= new
            else:
                pending.pop()
        return found

    @property
    def character_sets(self) -> set[Characters]:
        return {node.characters for node in self.nodes if isinstance(node, Read)}

    def _node(self, node: Node) -> int:
        if len(self.nodes) > limits.GRAMMAR_CHARACTERS:
            most = limits.GRAMMAR_CHARACTERS
            raise GrammarError(f"written out, this passes the limit of {most:,}")
        self.nodes.append(node)
        return len(self.nodes) - 1

    def _sequence(self, items: list[Any], flags: int, then: int, quotes: Mapping[int, str]) -> int:
        """Add the nodes of some items, which lead to `then`. `quotes` are the groups' texts."""
        for at, (kind, value) in enumerate(items):
            if kind is _parser.SUBPATTERN and (marks := _quotes_of(value, flags, items[at + 1 :])):
                options = []
                for mark in marks:
                    rest = self._sequence(items[at + 1 :], flags, then, {**quotes, value[0]: mark})
                    options.append(self._node(Read(only(mark), rest)))
                items, then = items[:at], self._node(Choice(tuple(options)))
                break
        for kind, value in reversed(items):
            then = self._item(kind, value, flags, then, quotes)
        return then

    def _item(self, kind: Any, value: Any, flags: int, then: int, quotes: Mapping[int, str]) -> int:
        def part(items: Iterable[Any], then: int, flags: int = flags) -> int:
            return self._sequence(list(items), flags, then, quotes)

        if kind in _CLASSES:
            return self._node(Read(_characters(kind, value, flags), then))
        if kind is _parser.BRANCH:
            return self._node(Choice(tuple(part(option, then) for option in value[1])))
        if kind is _parser.SUBPATTERN:
            return part(value[3], then, _compiler._combine_flags(flags, value[1], value[2]))
        if kind in _REPEATS:
            return self._repeat(value, kind is _parser.MAX_REPEAT, then, part)
        if kind is _parser.POSSESSIVE_REPEAT:
            if value[0] > 1 and len(set(value[2].getwidth())) > 1:
                raise GrammarError("versions of Python differ on such a possessive count")
            kind, value = _parser.ATOMIC_GROUP, [(_parser.MAX_REPEAT, value)]
        if kind is _parser.ATOMIC_GROUP:
            return self._atomic(len(self.nodes), part(value, DONE), then)
        if kind is _parser.AT:
            return part(_parser.parse(_ANCHORS[value][bool(flags & re.MULTILINE)]), then)
        if kind is _parser.FAILURE:
            return self._node(Choice(()))
        if kind in (_parser.ASSERT, _parser.ASSERT_NOT) and value[0] > 0:
            return self._node(Look(kind is _parser.ASSERT, part(value[1], DONE), then))
        if kind in (_parser.ASSERT, _parser.ASSERT_NOT):
            start = part(value[1], end := self._node(Choice(())))
            if any(isinstance(node, Look) for node in self.nodes[end:]):
                raise GrammarError("a lookbehind cannot hold an anchor or another lookaround")
            return self._node(
                Look(kind is _parser.ASSERT, start, then, end, value[1].getwidth()[1])
            )
        if kind is _parser.GROUPREF and value in quotes:
            return self._node(Read(only(quotes[value]), then))
        raise GrammarError("it refers back to a group, which no automaton can; write it as rules")

    def _repeat(self, repeat: Any, is_greedy: bool, then: int, part: Any) -> int:
        least, most, body = repeat
        may_be_empty = body.getwidth()[0] == 0
        leave = then = self._node(Exit(then)) if may_be_empty and most > least else then
        for _ in range(1 if most == _parser.MAXREPEAT else most - least):
            choice = self._node(Choice(()))
            again = part(body, choice if most == _parser.MAXREPEAT else then)
            options = (again, leave) if is_greedy else (leave, again)
            self.nodes[then := choice] = Loop(options, leave) if may_be_empty else Choice(options)
        for _ in range(least if body.getwidth()[1] else min(least, 1)):
            then = part(body, then)
        return then

    def _atomic(self, first: int, start: int, then: int) -> int:
        """Copy the nodes from `first` on, and allow an option only where the earlier ones fail."""
        own = self.nodes[first:]
        copy = {DONE: then} | {first + at: self._node(node) for at, node in enumerate(own)}
        for at, node in enumerate(own, first):
            if isinstance(node, Loop):
                raise GrammarError("an atomic group cannot repeat something that may be empty")
            if isinstance(node, Choice):
                options = [copy[option] for option in node.options]
                for place in range(1, len(options)):
                    earlier = self._node(Choice(node.options[:place]))
                    options[place] = self._node(Look(False, earlier, options[place]))
                self.nodes[copy[at]] = Choice(tuple(options))
            else:
                self.nodes[copy[at]] = node._replace(next=copy[node.next])
        return copy[start]


def literal_texts(pattern: str) -> list[str] | None:
    """Return the texts of a pattern that only picks one from a list, or else None."""

    def texts(items: Sequence[Any], flags: int) -> list[str] | None:
        *start, (kind, value) = items or [(None, None)]
        if any(each is not _parser.LITERAL for each, _ in start) or flags & re.IGNORECASE:
            return None
        options: list[list[str] | None] = [None if kind else [""]]
        if kind is _parser.BRANCH:
            options = [texts(list(option), flags) for option in value[1]]
        elif kind is _parser.SUBPATTERN:
            options = [texts(list(value[3]), _compiler._combine_flags(flags, *value[1:3]))]
        elif kind in _CLASSES and is_listable(characters := _characters(kind, value, flags)):
            options = [list(members(characters))]
        prefix = "".join(chr(point) for _, point in start)
        return None if None in options else [prefix + t for some in options for t in some or ()]

    parsed = _parser.parse(pattern)
    return texts(list(parsed), parsed.state.flags)


def is_listable(characters: Characters) -> bool:
    """Tell whether a set is small, and has no rare characters beside ASCII's as `\\s` has."""
    return size(characters) <= limits.SYMBOLS and not min(characters, default=0) < 128 < max(
        characters, default=0
    )


def _quotes_of(group: Any, flags: int, rest: list[Any]) -> list[str]:
    """Return the few signs that a group such as `(['"])` may hold, if the rest refers to it."""
    number, added, _, body = group
    if number is None or added or len(body) != 1 or body[0][0] not in _CLASSES:
        return []
    characters = _characters(body[0][0], body[0][1], flags)
    if size(characters) > _FEW_QUOTES or f"(GROUPREF, {number})" not in repr(rest):
        return []
    marks = list(members(characters))
    return [] if flags & re.IGNORECASE and any(map(str.isalpha, marks)) else marks


def _characters(kind: Any, value: Any, flags: int) -> Characters:
    if kind is _parser.LITERAL and not flags & re.IGNORECASE:
        return value, value + 1
    return _asked(kind, tuple(value) if kind is _parser.IN else value, flags)


@cache
def _asked(kind: Any, value: Any, flags: int) -> Characters:
    one = _parser.SubPattern(state := _parser.State(), [(kind, value)])
    run = _parser.SubPattern(state, [(_parser.MAX_REPEAT, (1, _parser.MAXREPEAT, one))])
    return matched_by(_compiler.compile(run, flags))
