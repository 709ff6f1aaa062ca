"""The nodes of a rule set, kept in one flat tuple so that no depth can overflow a stack.

A rule list is a chain of splits along `otherwise`. A tree also nests along `then`. A split with
several parents is a shared part, and has a name.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from ..core.errors import RulesError
from .conditions import Condition
from .outcomes import Outcome


@dataclass(frozen=True, slots=True)
class Leaf:
    """Gives a class, an amount or a range to the rows that reach it."""

    label: Outcome


@dataclass(frozen=True, slots=True)
class Split:
    """Sends rows that pass `test` to the node at `then`, and all others to `otherwise`."""

    test: Condition
    then: int
    otherwise: int
    name: str | None = None


Node = Leaf | Split


class NodeList:
    """Collects nodes from the leaves up."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []

    def add(self, node: Node) -> int:
        """Append a node and return its index."""
        self.nodes.append(node)
        return len(self.nodes) - 1

    def chain(self, cases: Sequence[tuple[Condition, int]], otherwise: int) -> int:
        """Add splits so that the first case to match decides, and return the index of the first."""
        for test, then in reversed(cases):
            otherwise = self.add(Split(test, then, otherwise))
        return otherwise

    def rooted_at(self, root: int) -> tuple[Node, ...]:
        """Return the nodes with a copy of `root` at index 0, where a rule set starts."""
        return tuple(
            node
            if isinstance(node, Leaf)
            else Split(node.test, node.then + 1, node.otherwise + 1, node.name)
            for node in (self.nodes[root], *self.nodes)
        )


def in_reading_order(nodes: Sequence[Node], taken_names: Collection[str]) -> tuple[Node, ...]:
    """Return the canonical form of the rules that start at node 0, so equal rules compare equal.

    Parents come before children and `then` before `otherwise`. Each leaf has one parent, each
    shared split has a name, and nodes that nothing reaches are gone.
    """
    visits, parents = _children_first(nodes)
    used = {*taken_names, *(node.name for node in nodes if isinstance(node, Split))}
    fresh_names = (name for number in count(1) if (name := f"part{number}") not in used)
    last, ordered = len(visits) - 1, list[Node]()
    for index, then, otherwise in reversed(visits):
        if isinstance(node := nodes[index], Split):
            own = next(fresh_names) if node.name is None and parents[index] > 1 else node.name
            node = Split(node.test, last - then, last - otherwise, own)
        ordered.append(node)
    return tuple(ordered)


def _children_first(nodes: Sequence[Node]) -> tuple[list[tuple[int, int, int]], list[int]]:
    """Return the nodes in post-order, and the number of parents of each split.

    A split comes once, and a leaf once for each parent. An entry holds the node's index and the
    positions of its two children in the returned list.
    """
    visits: list[tuple[int, int, int]] = []
    parents, place_of = [0] * len(nodes), dict[int, int]()
    pending, places = [(0, False)], list[int]()
    while pending:
        index, children_done = pending.pop()
        if children_done:
            visits.append((index, places.pop(), places.pop()))
            place_of[index] = len(visits) - 1
        elif type(index) is not int or not 0 <= index < len(nodes):
            raise RulesError(f"there is no node {index!r}")
        elif isinstance(node := nodes[index], Leaf):
            visits.append((index, 0, 0))
            place_of[index] = len(visits) - 1
        else:
            parents[index] += 1
            if parents[index] == 1:
                pending += (index, True), (node.then, False), (node.otherwise, False)
                continue
            if index not in place_of:
                raise RulesError(f"node {index} leads back to itself")
        places.append(place_of[index])
    return visits, parents


def leaves_of(nodes: Sequence[Node]) -> list[int]:
    """Return the position of each leaf."""
    return [at for at, node in enumerate(nodes) if isinstance(node, Leaf)]


def splits_of(nodes: Sequence[Node]) -> Iterator[tuple[int, Split]]:
    """Yield each split with its index."""
    return ((index, node) for index, node in enumerate(nodes) if isinstance(node, Split))


def nesting(nodes: Sequence[Node]) -> int:
    """Return how deep blocks and named parts nest. A list of any length is one level."""
    depth = [1] * len(nodes)
    for index, split in splits_of(nodes):
        for child, opens_block in ((split.then, True), (split.otherwise, False)):
            if isinstance(node := nodes[child], Split):
                step = 1 if opens_block or node.name is not None else 0
                depth[child] = max(depth[child], depth[index] + step)
    return max(depth)
