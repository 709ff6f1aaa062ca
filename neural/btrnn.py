"""The binary third-order recurrent network of Jung (2012). Without a stack it is a BSRNN.

Each input symbol, and the end mark after them, has a subnet of binary weights from a state to a
next state and a stack operation. State 0 is the start, and the last state is the final one, which
no link leaves. Stack symbols count from 1, and a top of 0 is the empty stack.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ..core.errors import ModelError

Genes = npt.NDArray[np.int16]
"""By symbol, state and top: `NO_LINK`, or the next state above `OP_BITS` bits of operation."""

NO_LINK = -1
OP_BITS = 5
OP_MASK = (1 << OP_BITS) - 1
NOTHING = 0


def push(stack_symbol: int) -> int:
    return 2 * stack_symbol - 1


def pop(stack_symbol: int) -> int:
    return 2 * stack_symbol


class Shape(NamedTuple):
    """`working` states are all but the final one."""

    working: int
    stack_symbols: int
    tests_top: bool = False

    @property
    def ops(self) -> int:
        return 1 + 2 * self.stack_symbols

    @property
    def tops(self) -> int:
        return 1 + self.stack_symbols * self.tests_top


class Link(NamedTuple):
    symbol: int
    state: int
    top: int
    next: int
    op: int

    @property
    def pushed(self) -> int:
        return (self.op + 1) // 2 * (self.op % 2)

    @property
    def popped(self) -> int:
        return self.op // 2 * (1 - self.op % 2)


@dataclass(frozen=True, eq=False)
class BTRNN:
    """`weights[symbol, state, top, next, op]`. With only one top, links do not test it."""

    weights: npt.NDArray[np.bool_]

    def __post_init__(self) -> None:
        _, states, tops, following, ops = self.weights.shape
        if states < 2 or states != following or ops % 2 == 0 or tops not in (1, 1 + ops // 2):
            raise ModelError(f"no BTRNN has weights of the shape {self.weights.shape}")
        if self.weights[:, -1].any():
            raise ModelError("a link leaves the final state")
        for symbol, state, _ in np.argwhere(self.weights.sum(axis=(3, 4)) > 1):
            raise ModelError(f"state {state} has two links for symbol {symbol}")

    @classmethod
    def of_links(cls, symbols: int, shape: Shape, links: Iterable[Link]) -> "BTRNN":
        """`symbols` does not count the end mark."""
        states = shape.working + 1
        weights = np.zeros((symbols + 1, states, shape.tops, states, shape.ops), np.bool_)
        for link in links:
            weights[link] = True
        return cls(weights)

    @classmethod
    def of_chromosome(cls, genes: Genes, shape: Shape) -> "BTRNN":
        places, present = np.argwhere(genes != NO_LINK), genes[genes != NO_LINK]
        rows = np.column_stack([places, present >> OP_BITS, present & OP_MASK])
        return cls.of_links(len(genes) - 1, shape, map(Link._make, rows.tolist()))

    @property
    def end_mark(self) -> int:
        return len(self.weights) - 1

    @property
    def shape(self) -> Shape:
        _, states, tops, _, ops = self.weights.shape
        return Shape(states - 1, ops // 2, tops > 1)

    @cached_property
    def links(self) -> list[Link]:
        return list(map(Link._make, np.argwhere(self.weights).tolist()))

    @cached_property
    def chromosome(self) -> Genes:
        genes = np.full(self.weights[:, :-1].shape[:3], NO_LINK, np.int16)
        for link in self.links:
            genes[link[:3]] = link.next << OP_BITS | link.op
        return genes

    def forward(self, word: Iterable[int]) -> bool:
        """The network as the paper defines it: every neuron is an OR of ANDs."""
        symbols, states, tops, _, _ = map(np.arange, self.weights.shape)
        active, stack = states == 0, [0]
        for symbol in (*word, self.end_mark):
            top = tops == (stack[-1] if self.shape.tests_top else 0)
            enabled = (symbols == symbol)[:, None, None] & active[:, None] & top
            fired = (self.weights & enabled[..., None, None]).any(axis=(0, 1, 2))
            active = fired.any(axis=1)
            for op in np.flatnonzero(fired.any(axis=0)).tolist():
                if op % 2:
                    stack.append((op + 1) // 2)
                elif op and stack.pop() != op // 2:
                    return False
        return bool(active[-1]) and stack == [0]

    def trimmed(self) -> "BTRNN":
        """Without what the start cannot reach, with states and stack symbols in order of use."""
        final, order, kept = self.shape.working, [0], []
        for state in order:
            for link in self.links:
                if link.state == state and (link.next == final) == (link.symbol == self.end_mark):
                    kept.append(link)
                    order += [link.next] * (link.next not in (*order, final))
        stack = list(dict.fromkeys([0, *(link.pushed for link in kept)]))
        order.append(final)
        links = (
            Link(
                link.symbol,
                order.index(link.state),
                stack.index(link.top),
                order.index(link.next),
                (push if link.pushed else pop)(stack.index(link.pushed or link.popped)),
            )
            for link in kept
            if link.top in stack and link.popped in stack
        )
        shape = Shape(len(order) - 1, len(stack) - 1, self.shape.tests_top)
        return BTRNN.of_links(self.end_mark, shape, links)
