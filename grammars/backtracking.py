"""Tells whether Python's `re`, which tries one way after another, might take very long."""

from .characters import size, union
from .regexes import Choice, Look, Loop, Read, Regexes

# About the logarithm of the ways to try: a choice doubles them, and a loop multiplies by a length.
_LOOP_COST, _MOST_COST = 5, 12
_MOST_NODES = 1_000  # as the test takes quadratic time


def may_backtrack_long(regexes: Regexes, start: int) -> bool:
    """Return False if few of a pattern's choices are left open by the next character."""
    nodes, starts = set[int](), {start}
    while starts:
        nodes |= regexes.reachable(starts, reading=True)
        starts = {look.start for at in nodes if isinstance(look := regexes.nodes[at], Look)} - nodes
    if len(nodes) > _MOST_NODES:
        return True
    cost = 0
    for at in nodes:
        if isinstance(node := regexes.nodes[at], Loop):
            return True
        if isinstance(node, Choice) and _overlap(regexes, node.options):
            again = [o for o in node.options if at in regexes.reachable([o], reading=True)]
            if _overlap(regexes, tuple(again)):
                return True
            cost += _LOOP_COST if again else (len(node.options) - 1).bit_length()
    return cost > _MOST_COST


def _overlap(regexes: Regexes, options: tuple[int, ...]) -> bool:
    """Tell whether two of the options can begin with the same character."""
    firsts = []
    for option in options:
        nodes = (regexes.nodes[at] for at in regexes.reachable([option], reading=False))
        firsts.append(union(node.characters for node in nodes if isinstance(node, Read)))
    return size(union(firsts)) < sum(map(size, firsts))
