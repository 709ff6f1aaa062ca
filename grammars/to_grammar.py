"""From a pushdown machine to a grammar of the same language.

The rule (p, q, t) derives the strings that lead from state p to state q and leave the stack as it
was, with t on top, without ever taking t off.
"""

from collections import defaultdict
from collections.abc import Hashable

from ..neural.btrnn import BTRNN, NOTHING, Link
from .alphabet import Alphabet
from .grammar import Grammar

Stretch = tuple[int, int, int]


def grammar_of(network: BTRNN, alphabet: Alphabet) -> Grammar:
    shape, leaving, popping = network.shape, defaultdict(list), defaultdict(list)
    for link in network.links:
        if (link.next == shape.working) == (link.symbol == network.end_mark):
            leaving[link.state, link.top].append(link)
            if link.popped and link.top == link.popped * shape.tests_top:
                popping[link.popped].append(link)

    def reads(link: Link) -> list[Hashable]:
        return [] if link.symbol == network.end_mark else [link.symbol]

    start = 0, shape.working, 0
    draft: dict[Hashable, list[list[Hashable]]] = {}
    todo: list[Stretch] = [start]
    while todo:
        state, goal, top = stretch = todo.pop()
        if stretch in draft:
            continue
        bodies: list[list[Hashable]] = [[]] * (state == goal)
        for link in leaving[state, top]:
            if link.op == NOTHING:
                bodies.append([*reads(link), (link.next, goal, top)])
            for closing in popping[link.pushed]:
                inside = link.next, closing.state, closing.top
                bodies.append([*reads(link), inside, *reads(closing), (closing.next, goal, top)])
        draft[stretch] = bodies
        todo += [item for body in bodies for item in body if isinstance(item, tuple)]
    return Grammar.of(alphabet, draft, start)
