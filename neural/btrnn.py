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

from ..core.arrays import Mask
from ..core.errors import ModelError

Genes = npt.NDArray[np.int16]
"""A network's links, indexed by symbol, state and top of the stack.

A gene is `NO_LINK`, or `next_state << OP_BITS | operation`.
"""

NO_LINK = -1
OP_BITS = 5
OP_MASK = (1 << OP_BITS) - 1
NOTHING = 0  # the operation that leaves the stack as it is


def push(stack_symbol: int) -> int:
    """Return the number of the operation that pushes `stack_symbol`."""
    return 2 * stack_symbol - 1


def pop(stack_symbol: int) -> int:
    """Return the number of the operation that pops `stack_symbol`."""
    return 2 * stack_symbol


class Shape(NamedTuple):
    """Holds the dimensions of a network. `working` counts the states without the final one."""

    working: int
    stack_symbols: int
    tests_top: bool = False

    @property
    def ops(self) -> int:
        """The number of stack operations: nothing, and a push and a pop for each stack symbol."""
        return 1 + 2 * self.stack_symbols

    @property
    def tops(self) -> int:
        """The number of tops that links tell apart, with the empty stack. It is 1 without tests."""
        return 1 + self.stack_symbols if self.tests_top else 1


class Link(NamedTuple):
    """Holds a transition: on `symbol` in `state` under `top`, go to `next` and apply `op`."""

    symbol: int
    state: int
    top: int
    next: int
    op: int

    @property
    def pushed(self) -> int:
        """The stack symbol that the link pushes, or 0."""
        return (self.op + 1) // 2 if self.op % 2 else 0

    @property
    def popped(self) -> int:
        """The stack symbol that the link pops, or 0."""
        return 0 if self.op % 2 else self.op // 2


@dataclass(frozen=True, eq=False)
class BTRNN:
    """Holds a deterministic network as `weights[symbol, state, top, next, op]`.

    If the axis of tops has length 1, links do not test the stack.
    """

    weights: Mask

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
        """Return the network with these links. `symbols` does not count the end mark."""
        states = shape.working + 1
        weights = np.zeros((symbols + 1, states, shape.tops, states, shape.ops), np.bool_)
        for link in links:
            weights[link] = True
        return cls(weights)

    @classmethod
    def of_chromosome(cls, genes: Genes, shape: Shape) -> "BTRNN":
        """Return the network that `genes` encode."""
        places, present = np.argwhere(genes != NO_LINK), genes[genes != NO_LINK]
        rows = np.column_stack([places, present >> OP_BITS, present & OP_MASK])
        return cls.of_links(len(genes) - 1, shape, map(Link._make, rows.tolist()))

    @property
    def end_mark(self) -> int:
        """The symbol that follows every string. It equals the size of the alphabet."""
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
        """The links as genes, the form that the compiled kernels run."""
        genes = np.full(self.weights[:, :-1].shape[:3], NO_LINK, np.int16)
        for link in self.links:
            genes[link[:3]] = link.next << OP_BITS | link.op
        return genes

    def forward(self, word: Iterable[int]) -> bool:
        """Return whether `word` is accepted, by the paper's forward pass.

        Every neuron is an OR of ANDs. This is the plain version of `populations.accepted`.
        """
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
        """Return the reachable part, with states and stack symbols numbered in order of use."""
        final, order, kept = self.shape.working, [0], []
        for state in order:
            for link in self.links:
                if link.state == state and (link.next == final) == (link.symbol == self.end_mark):
                    kept.append(link)
                    if link.next not in (*order, final):
                        order.append(link.next)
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
