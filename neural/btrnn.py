"""The binary third-order recurrent network of Jung (2012). Without a stack it is a BSRNN.

Each input symbol, and the end mark after them, has a subnet of binary weights from a state to a
next state and a stack operation. State 0 is the start, and the last state is the final one, which
no link leaves. Stack symbols count from 1, and a top of 0 is the empty stack.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ..core.arrays import Mask
from ..core.errors import ModelError

Genes = npt.NDArray[np.int32]
"""A network's links, indexed by symbol, state and top of the stack.

A gene is `NO_LINK`, or `next_state << OP_BITS | operation`.
"""

NO_LINK = -1
OP_BITS = 8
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
    """Holds a deterministic network by its `links`, which are its weights of 1.

    `end_mark` is the symbol that follows every string, and equals the size of the alphabet.
    """

    end_mark: int
    shape: Shape
    links: list[Link]

    def __post_init__(self) -> None:
        working, tops = self.shape.working, self.shape.tops
        sizes = self.end_mark + 1, working, tops, working + 1, self.shape.ops
        table = np.array(self.links, np.int64).reshape(-1, len(sizes))
        if working < 1 or (table < 0).any() or (table >= sizes).any():
            raise ModelError("a link leaves the final state, or lies outside the network")
        if len({link[:3] for link in self.links}) < len(self.links):
            raise ModelError("a state has two links for one symbol")

    @classmethod
    def of_links(cls, symbols: int, shape: Shape, links: Iterable[Link]) -> "BTRNN":
        """Return the network with these links. `symbols` does not count the end mark."""
        return cls(symbols, shape, sorted(set(links)))

    @classmethod
    def of_weights(cls, weights: Mask) -> "BTRNN":
        """Return the network with these `weights`."""
        symbols, states, tops, following, ops = weights.shape
        if states != following or ops % 2 == 0 or tops not in (1, 1 + ops // 2):
            raise ModelError(f"no BTRNN has weights of the shape {weights.shape}")
        links = list(map(Link._make, np.argwhere(weights).tolist()))
        return cls(symbols - 1, Shape(states - 1, ops // 2, tops > 1), links)

    @classmethod
    def of_chromosome(cls, genes: Genes, shape: Shape) -> "BTRNN":
        """Return the network that `genes` encode."""
        places, present = np.argwhere(genes != NO_LINK), genes[genes != NO_LINK]
        rows = np.column_stack([places, present >> OP_BITS, present & OP_MASK])
        return cls.of_links(len(genes) - 1, shape, map(Link._make, rows.tolist()))

    @cached_property
    def weights(self) -> Mask:
        """The weights, indexed by symbol, state, top of the stack, next state and operation.

        If the axis of tops has length 1, links do not test the stack.
        """
        states, shape = self.shape.working + 1, self.shape
        weights = np.zeros((self.end_mark + 1, states, shape.tops, states, shape.ops), np.bool_)
        for link in self.links:
            weights[link] = True
        return weights

    @cached_property
    def chromosome(self) -> Genes:
        """The links as genes, the form that the compiled kernels run."""
        genes = np.full((self.end_mark + 1, self.shape.working, self.shape.tops), NO_LINK, np.int32)
        for link in self.links:
            genes[link[:3]] = link.next << OP_BITS | link.op
        return genes

    def forward(self, word: Iterable[int]) -> bool:
        """Return whether `word` is accepted. This is the plain version of `populations.accepted`.

        In the paper's forward pass every neuron is an OR of ANDs, of which here at most one is on.
        """
        links, state, stack = {link[:3]: link for link in self.links}, 0, [0]
        for symbol in (*word, self.end_mark):
            link = links.get((symbol, state, stack[-1] if self.shape.tests_top else 0))
            if link is None or (link.popped and stack.pop() != link.popped):
                return False
            state = link.next
            stack += [link.pushed] if link.pushed else []
        return state == self.shape.working and stack == [0]

    def trimmed(self) -> "BTRNN":
        """Return the reachable part, with states and stack symbols numbered in order of use."""
        final, leaving = self.shape.working, defaultdict(list)
        for link in self.links:
            if (link.next == final) == (link.symbol == self.end_mark):
                leaving[link.state].append(link)
        order, states, kept = [0], {0: 0}, []
        for state in order:
            kept += leaving[state]
            for link in leaving[state]:
                if link.next != final and states.setdefault(link.next, len(order)) == len(order):
                    order.append(link.next)
        states[final] = len(order)
        stack = {old: new for new, old in enumerate(dict.fromkeys([0, *(k.pushed for k in kept)]))}
        links = (
            Link(
                link.symbol,
                states[link.state],
                stack[link.top],
                states[link.next],
                (push if link.pushed else pop)(stack[link.pushed or link.popped]),
            )
            for link in kept
            if link.top in stack and link.popped in stack
        )
        shape = Shape(len(order), len(stack) - 1, self.shape.tests_top and len(stack) > 1)
        return BTRNN.of_links(self.end_mark, shape, links)
