"""Converts a pushdown machine to a grammar of the same language, by the triple construction.

The rule (p, Q, t) derives the strings that lead from state p to one of the states Q and leave the
stack as it was, with t on top, without ever popping t.
"""

from collections import defaultdict
from collections.abc import Hashable

from ..neural.btrnn import BTRNN, NOTHING, Link
from .alphabet import Alphabet
from .grammar import Grammar

Triple = tuple[int, frozenset[int], int]
_LEAST_CLASS = 3  # symbols or states that act alike, from which on they share a rule


def grammar_of(network: BTRNN, alphabet: Alphabet) -> Grammar:
    """Return a grammar of the strings that `network` accepts."""
    shape, leaving = network.shape, defaultdict(list)
    # By stack symbol: each link that pops it, whatever its state, with the states that have it.
    popping: dict[int, dict[Link, set[int]]] = defaultdict(lambda: defaultdict(set))
    for link in network.links:
        if (link.next == shape.working) == (link.symbol == network.end_mark):
            leaving[link.state, link.top].append(link)
            if link.popped and link.top == (link.popped if shape.tests_top else 0):
                popping[link.popped][link._replace(state=0)].add(link.state)

    def reads(link: Link) -> list[Hashable]:
        return [] if link.symbol == network.end_mark else [link.symbol]

    start = 0, frozenset([shape.working]), 0
    draft: dict[Hashable, list[list[Hashable]]] = {}
    todo: list[Triple] = [start]
    while todo:
        state, goal, top = triple = todo.pop()
        if triple in draft:
            continue
        bodies: list[list[Hashable]] = [[]] if state in goal else []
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
            for closing, states in popping[link.pushed].items():
                for ends in [states] if len(states) >= _LEAST_CLASS else [{s} for s in states]:
                    inside, rest = (
                        (link.next, frozenset(ends), closing.top),
                        (closing.next, goal, top),
                    )
                    bodies.append([*reads(link), inside, *reads(closing), rest])
        draft[triple] = bodies
        todo += [item for body in bodies for item in body if isinstance(item, tuple)]
    return Grammar.of(alphabet, draft, start)
