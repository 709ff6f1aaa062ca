"""Converts a pushdown machine to a grammar of the same language, by the triple construction.

The rule (p, q, t) derives the strings that lead from state p to state q and leave the stack as it
was, with t on top, without ever popping t.
"""

from collections import defaultdict
from collections.abc import Hashable

from ..neural.btrnn import BTRNN, NOTHING, Link
from .alphabet import Alphabet
from .grammar import Grammar

Triple = tuple[int, int, int]
_LEAST_CLASS = 3  # symbols that act alike in a state, from which on they get a rule of their own


def grammar_of(network: BTRNN, alphabet: Alphabet) -> Grammar:
    """Return a grammar of the strings that `network` accepts."""
    shape, leaving, popping = network.shape, defaultdict(list), defaultdict(list)
    for link in network.links:
        if (link.next == shape.working) == (link.symbol == network.end_mark):
            leaving[link.state, link.top].append(link)
            if link.popped and link.top == (link.popped if shape.tests_top else 0):
                popping[link.popped].append(link)

    def reads(link: Link) -> list[Hashable]:
        return [] if link.symbol == network.end_mark else [link.symbol]

    start = 0, shape.working, 0
    draft: dict[Hashable, list[list[Hashable]]] = {}
    todo: list[Triple] = [start]
    while todo:
        state, goal, top = triple = todo.pop()
        if triple in draft:
            continue
        bodies: list[list[Hashable]] = [[]] if state == goal else []
        alike = defaultdict(list)  # by the next state, the symbols that leave the stack alone
        for link in leaving[state, top]:
            if link.op == NOTHING and link.symbol != network.end_mark:
                alike[link.next].append(link.symbol)
        for link in leaving[state, top]:
            if link.symbol in (symbols := alike[link.next]) and len(symbols) >= _LEAST_CLASS:
                draft[name := frozenset(symbols)] = [[symbol] for symbol in symbols]
                bodies.append([name, (link.next, goal, top)])
            elif link.op == NOTHING:
                bodies.append([*reads(link), (link.next, goal, top)])
            for closing in popping[link.pushed]:
                inside = link.next, closing.state, closing.top
                bodies.append([*reads(link), inside, *reads(closing), (closing.next, goal, top)])
        draft[triple] = bodies
        todo += [item for body in bodies for item in body if isinstance(item, tuple)]
    return Grammar.of(alphabet, draft, start)
