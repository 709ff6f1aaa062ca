"""Runs regular expressions one class of characters at a time, and ends them where `re` does.

The ways to go on are kept in order of preference, as in Pike's matcher. A match may end only if no
way that it prefers matches later. That is a demand on the text that follows, as a lookahead is,
so both are carried along until that text settles them.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from ..core.effort import heed_time
from ..core.errors import GrammarError
from .characters import Characters, class_of, contains, representative
from .regexes import DONE, Exit, Look, Loop, Read, Regexes

_PASSED = -1  # the node of a way that matched earlier, provided that its demands hold
_MOST_WORK, _BETWEEN_CLOCKS = 10_000_000, 1_000


class Demand(NamedTuple):
    """Says that some of the ways must match the following text, or that none may."""

    is_positive: bool
    ways: frozenset["Way"]


Demands = frozenset[Demand]
Way = tuple[int, Demands]
"""A node, and what the following text must satisfy besides."""
Ways = tuple[Way, ...]
History = frozenset[int]
"""The nodes of lookbehinds that the text so far leads to."""
NO_DEMANDS: Demands = frozenset()


class Matcher:
    """Steps ways and demands. A symbol is the number of one of the `classes`."""

    def __init__(self, regexes: Regexes, classes: Sequence[Characters]) -> None:
        self._regexes, self._nodes, self._work = regexes, regexes.nodes, 0
        self._signs = list(map(representative, classes))
        behind = [node for node in self._nodes if isinstance(node, Look) and node.end != DONE]
        self._widest_behind = max((look.width for look in behind), default=0)
        self.no_history = frozenset(regexes.reachable((b.start for b in behind), reading=False))
        self.symbol_of = cache(partial(class_of, classes))
        self.symbols_in = cache(self._symbols_in)
        self.history_after = cache(self._history_after)
        self.demands_after = cache(self._demands_after)
        self.ways_after = cache(self._ways_after)
        self.start = cache(self._start)

    def symbols_read(self, nodes: Iterable[int]) -> set[int]:
        """Return the symbols that any of the nodes reads."""
        reads = (
            read for node in nodes if node > DONE and isinstance(read := self._nodes[node], Read)
        )
        return set().union(*(self.symbols_in(read.characters) for read in reads))

    def endings(self, ways: Ways) -> Iterator[Demands]:
        """Yield what the following text must satisfy for each way that can end the match here."""
        for at, (node, demands) in enumerate(ways):
            if node == DONE and (preferred := _demanded(False, ways[:at])) is not None:
                yield demands | preferred

    def end_of_match(self, start: int, text: str, at: int) -> int | None:
        """Return where a pattern that begins at a place ends, in time linear in the text."""
        history, ends = self.no_history, dict[Demands, int]()
        for character in text[max(0, at - self._widest_behind) : at]:
            history = self.history_after(history, self.symbol_of(character))
        ways = self.start(start, history)
        while True:
            ends |= dict.fromkeys(self.endings(ways), at)
            is_over = not ends and all(node <= DONE for node, _ in ways)
            if is_over or NO_DEMANDS in ends or at == len(text):
                return next((end for demands, end in ends.items() if hold_at_end(demands)), None)
            history = self.history_after(history, symbol := self.symbol_of(text[at]))
            left = ((self.demands_after(d, symbol, history), end) for d, end in ends.items())
            ends = {demands: end for demands, end in left if demands is not None}
            ways, at = self.ways_after(ways, symbol, history), at + 1

    def count(self, work: int) -> None:
        """Add to the work done, and raise GrammarError past the limit."""
        if self._work // _BETWEEN_CLOCKS < (self._work + work) // _BETWEEN_CLOCKS:
            heed_time()
        self._work += work
        if self._work > _MOST_WORK:
            raise GrammarError("the terminals can end in too many ways; write some as rules")

    def _start(self, node: int, history: History) -> Ways:
        """Return the ways with which a pattern begins."""
        return self._expanded([(node, NO_DEMANDS)], history)

    def _symbols_in(self, characters: Characters) -> frozenset[int]:
        return frozenset(at for at, sign in enumerate(self._signs) if contains(characters, sign))

    def _history_after(self, history: History, symbol: int) -> History:
        moved = (n for node in history for n in self._read(node, symbol))
        return self.no_history.union(self._regexes.reachable(moved, reading=False))

    def _demands_after(self, demands: Demands, symbol: int, after: History) -> Demands | None:
        """Return what is left to demand once a symbol is read, or None if it breaks a demand."""
        left: Demands = NO_DEMANDS
        for is_positive, ways in demands:
            if (own := _demanded(is_positive, self.ways_after(tuple(ways), symbol, after))) is None:
                return None
            left |= own
        return left

    def _ways_after(self, ways: Ways, symbol: int, after: History) -> Ways:
        moved: list[Way] = []
        for node, demands in ways:
            targets = [_PASSED] if node <= DONE else self._read(node, symbol)
            if targets and (left := self.demands_after(demands, symbol, after)) is not None:
                moved.append((targets[0], left))
        return self._expanded(moved, after)

    def _read(self, node: int, symbol: int) -> list[int]:
        read = self._nodes[node]
        return (
            [read.next]
            if isinstance(read, Read) and symbol in self.symbols_in(read.characters)
            else []
        )

    def _expanded(self, ways: Sequence[Way], history: History) -> Ways:
        """Follow the ways until each reads or has matched. None counts after a sure match."""
        pending = [(*way, frozenset[int]()) for way in reversed(ways)]
        seen, found = set(), dict[Way, None]()
        while pending:
            self.count(1)
            if (visit := pending.pop()) in seen:
                continue
            seen.add(visit)
            at, demands, empty_loops = visit
            if at <= DONE or isinstance(node := self._nodes[at], Read):
                found[at, demands] = None
                if at <= DONE and not demands:
                    break
            elif isinstance(node, Look):
                if (own := self._looked(node, history)) is not None:
                    pending.append((node.next, demands | own, empty_loops))
            elif isinstance(node, Exit):
                pending.append((node.next, demands, empty_loops - {at}))
            elif isinstance(node, Loop):
                options = (node.exit,) if node.exit in empty_loops else node.options
                pending += ((o, demands, empty_loops | {node.exit}) for o in reversed(options))
            else:
                pending += ((option, demands, empty_loops) for option in reversed(node.options))
        return tuple(found)

    def _looked(self, look: Look, history: History) -> Demands | None:
        if look.end == DONE:
            return _demanded(look.is_positive, self.start(look.start, history))
        return NO_DEMANDS if (look.end in history) == look.is_positive else None


def hold_at_end(demands: Demands) -> bool:
    """Tell whether the demands hold if no text follows."""
    return all(
        is_positive == any(node == DONE and hold_at_end(own) for node, own in ways)
        for is_positive, ways in demands
    )


def _demanded(is_positive: bool, ways: Iterable[Way]) -> Demands | None:
    """Return the demands that some of the ways match or that none does, or None if that fails."""
    ways = frozenset((max(node, DONE), demands) for node, demands in ways)
    if not ways or (DONE, NO_DEMANDS) in ways:
        return NO_DEMANDS if bool(ways) == is_positive else None
    groups = [ways] if is_positive else [frozenset([way]) for way in ways]
    return frozenset(Demand(is_positive, group) for group in groups)
