"""A deterministic automaton for nested words, which converts to a BTRNN.

It is a visibly pushdown automaton with a single entry (Alur and others 2005): it reads what stands
between two brackets from its start state again. Without brackets it is a finite automaton.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..core import limits
from ..core.errors import LimitError
from ..neural.btrnn import BTRNN, NOTHING, Link, Shape, pop, push
from .brackets import Brackets

Move = tuple[int, ...]
"""A state and a symbol. Or a state, an opening bracket, the state inside and a closing bracket."""
Returns = frozenset[tuple[int, int, int]]
"""What a stack symbol stands for: each state inside and closing bracket, with the state after."""


@dataclass(frozen=True)
class NestedAutomaton:
    """Holds the state after each move. State 0 is the start, and a missing move rejects."""

    symbols: int
    brackets: Brackets
    accepting: frozenset[int]
    moves: Mapping[Move, int]

    def minimized(self) -> "NestedAutomaton":
        """Return the automaton without useless states, and with those merged that act alike."""
        useful = _leading_to(
            self.accepting, ((s, t) for m, t in self.moves.items() for s in m[::2])
        )
        moves = {move: target for move, target in self.moves.items() if target in useful}
        group = dict.fromkeys(sorted(useful | {0}), 0)
        while True:
            roles = defaultdict(list)
            for move, target in moves.items():
                for at in range(0, len(move), 2):
                    roles[move[at]].append((at, *move[:at], *move[at + 1 :], group[target]))
            numbers: dict[object, int] = {}
            finer = {
                s: numbers.setdefault((g, s in self.accepting, frozenset(roles[s])), len(numbers))
                for s, g in group.items()
            }
            if finer == group:
                break
            group = finer
        merged = {
            tuple(item if at % 2 else group[item] for at, item in enumerate(move)): group[target]
            for move, target in moves.items()
        }
        accepting = frozenset(group[state] for state in self.accepting)
        return NestedAutomaton(self.symbols, self.brackets, accepting, merged)

    def to_network(self) -> BTRNN:
        """Return a BTRNN of the same language. Raise LimitError if it would be too large."""
        least = self.minimized()
        final = 1 + max(least.moves.values(), default=0)
        opened: dict[tuple[int, int], set[tuple[int, int, int]]] = defaultdict(set)
        for (state, symbol, *inside), target in least.moves.items():
            if inside:
                opened[state, symbol].add((inside[0], inside[1], target))
        stack: dict[Returns, int] = {}
        pushed = {
            call: stack.setdefault(frozenset(r), len(stack) + 1) for call, r in opened.items()
        }
        if final >= limits.STATES or len(stack) > limits.HELD_STACK_SYMBOLS:
            raise LimitError(
                f"{final + 1:,} states with {len(stack):,} stack symbols pass the limit"
            )
        endings = [[Link(self.symbols, state, 0, final, NOTHING) for state in least.accepting]]
        endings += [
            [Link(symbol, inside, top, target, pop(top)) for inside, symbol, target in returns]
            for returns, top in stack.items()
        ]
        links = {link for top, own in enumerate(endings) for link in least._level(top, own, pushed)}
        untested = {link._replace(top=0) for link in links}
        tests_top = len({link[:2] for link in untested}) < len(untested)
        shape = Shape(final, len(stack), tests_top)
        return BTRNN.of_links(self.symbols, shape, links if tests_top else untested).trimmed()

    def _level(
        self, top: int, endings: list[Link], pushed: Mapping[tuple[int, int], int]
    ) -> list[Link]:
        """Return the links under one top of the stack that can lead to one of its endings."""
        edges = ((move[0], target) for move, target in self.moves.items())
        live = _leading_to((link.state for link in endings), edges)
        return endings + [
            Link(symbol, state, top, 0, push(pushed[state, symbol]))
            if inside
            else Link(symbol, state, top, target, NOTHING)
            for (state, symbol, *inside), target in self.moves.items()
            if target in live
        ]


def _leading_to(goals: Iterable[int], edges: Iterable[tuple[int, int]]) -> set[int]:
    """Return the goals, and the states from which some edges lead to one."""
    sources = defaultdict(set)
    for source, target in edges:
        sources[target].add(source)
    pending = list(found := set(goals))
    while pending:
        pending += (new := sources[pending.pop()] - found)
        found |= new
    return found
