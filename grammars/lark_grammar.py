"""A grammar as Lark runs it: rules over terminals, which are regular expressions."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from .grammar import Grammar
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
        matchers = [terminal.pattern.match for terminal in self.terminals]
        states: dict[int, set[int]] = defaultdict(set, {0: {recognizer.start}})
        while states and (at := min(states)) < len(text):
            live = states.pop(at)
            for state in live:
                for symbol in recognizer.symbols_after(state):
                    if symbol < len(matchers) and (found := matchers[symbol](text, at)):
                        states[found.end()].add(recognizer.step(state, symbol))
            for symbol in self.ignored:
                if (found := matchers[symbol](text, at)) and found.end() > at:
                    states[found.end()] |= live
        return any(map(recognizer.is_final, states[len(text)]))

    @cached_property
    def _recognizer(self) -> Recognizer:
        return Recognizer(self.rules)
