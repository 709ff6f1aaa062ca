"""A grammar as Lark runs it: rules over terminals, which are regular expressions."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from .backtracking import may_backtrack_long
from .characters import partition
from .grammar import Grammar
from .matching import Matcher
from .recognizer import Recognizer
from .regexes import DONE, Regexes


class Terminal(NamedTuple):
    """Holds a pattern, its first node, and its `texts` if it only picks one from a list."""

    pattern: re.Pattern[str]
    start: int
    texts: tuple[str, ...] | None


@dataclass(frozen=True, eq=False)
class LarkGrammar:
    """Holds `rules` whose symbols are the numbers of `terminals`, of which some are `ignored`."""

    rules: Grammar
    terminals: tuple[Terminal, ...]
    ignored: tuple[int, ...]
    regexes: Regexes

    @cached_property
    def used(self) -> list[int]:
        """The terminals that the rules name."""
        return sorted({i for bodies in self.rules.rules for body in bodies for i in body if i >= 0})

    @cached_property
    def is_of_literals(self) -> bool:
        """Whether every terminal that the rules name only picks a text from a list."""
        return all(self.terminals[terminal].texts is not None for terminal in self.used)

    @cached_property
    def has_empty_terminal(self) -> bool:
        """Whether a terminal may match no text. Lark refuses that, and `accepts` cannot take it."""
        starts = (self.terminals[terminal].start for terminal in self.used)
        return DONE in self.regexes.reachable(starts, reading=False)

    def accepts(self, text: str) -> bool:
        """Parse as Lark's default parser does: each expected terminal gives its first match."""
        recognizer = self._recognizer
        states: dict[int, set[int]] = defaultdict(set, {0: {recognizer.start}})
        while states and (at := min(states)) < len(text):
            live = states.pop(at)
            for state in live:
                for symbol in recognizer.symbols_after(state):
                    if symbol < len(self.terminals) and (end := self.end_of(symbol, text, at)):
                        states[end].add(recognizer.step(state, symbol))
            for symbol in self.ignored:
                if (end := self.end_of(symbol, text, at)) and end > at:
                    states[end] |= live
        return any(map(recognizer.is_final, states[len(text)]))

    def end_of(self, terminal: int, text: str, at: int = 0) -> int | None:
        """Return where a terminal that begins at a place in a text ends, if it matches there."""
        if terminal in self._backtracking:
            return self._matcher.end_of_match(self.terminals[terminal].start, text, at)
        found = self.terminals[terminal].pattern.match(text, at)
        return found.end() if found else None

    @cached_property
    def _backtracking(self) -> set[int]:
        """The terminals on which `re` might take for ever."""
        starts = {at: each.start for at, each in enumerate(self.terminals) if each.texts is None}
        return {at for at, start in starts.items() if may_backtrack_long(self.regexes, start)}

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.regexes, partition(self.regexes.character_sets))

    @cached_property
    def _recognizer(self) -> Recognizer:
        return Recognizer(self.rules)
