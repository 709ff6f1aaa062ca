"""The nodes of a rule set, kept in one flat tuple so that no depth can overflow a stack.

A rule list is a chain of splits along `otherwise`. A tree also nests along `then`. A split with
several parents is a shared part, and has a name.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from .conditions import Condition
from .errors import RulesError
from .features import Label


@dataclass(frozen=True, slots=True)
class Leaf:
    label: Label


@dataclass(frozen=True, slots=True)
class Split:
    """Rows that pass `test` go on to the node at `then`, and all others to `otherwise`."""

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
        self.nodes.append(node)
        return len(self.nodes) - 1

    def chain(self, cases: Sequence[tuple[Condition, int]], otherwise: int) -> int:
        """Add splits so that the first case to match decides."""
        for test, then in reversed(cases):
            otherwise = self.add(Split(test, then, otherwise))
        return otherwise

    def rooted_at(self, root: int) -> tuple[Node, ...]:
        """The nodes with a copy of `root` in front, where `Rules` looks for it."""
        return tuple(
            node
            if isinstance(node, Leaf)
            else Split(node.test, node.then + 1, node.otherwise + 1, node.name)
            for node in (self.nodes[root], *self.nodes)
        )


def in_reading_order(nodes: Sequence[Node], taken_names: Collection[str]) -> tuple[Node, ...]:
    """The one form of the rules that start at node 0, so that equal rules compare equal.

    Parents come before children and `then` before `otherwise`. Each leaf has one parent, each
    shared split has a name, and nodes that nothing reaches are gone.
    """
    visits = _children_first(nodes)[::-1]
    position = {index: place for place, (index, _) in enumerate(visits)}
    leaf_position = {edge: place for place, (_, edge) in enumerate(visits)}
    splits = {index: node for index, _ in visits if isinstance(node := nodes[index], Split)}
    parents = Counter(child for node in splits.values() for child in (node.then, node.otherwise))
    used = {*taken_names, *(node.name for node in splits.values())}
    fresh_names = (name for number in count(1) if (name := f"part{number}") not in used)

    def place_of(child: int, edge: tuple[int, bool]) -> int:
        return position[child] if child in splits else leaf_position[edge]

    def renumbered(index: int) -> Node:
        if (node := splits.get(index)) is None:
            return nodes[index]
        name = next(fresh_names) if node.name is None and parents[index] > 1 else node.name
        then = place_of(node.then, (index, True))
        return Split(node.test, then, place_of(node.otherwise, (index, False)), name)

    return tuple(renumbered(index) for index, _ in visits)


def _children_first(nodes: Sequence[Node]) -> list[tuple[int, tuple[int, bool]]]:
    """Each split once and each leaf once per parent, with the edge that led there."""
    visits = []
    finished: dict[int, bool] = {}
    pending = [(0, (-1, True), False)]
    while pending:
        index, edge, children_done = pending.pop()
        if type(index) is not int or not 0 <= index < len(nodes):
            raise RulesError(f"there is no node {index!r}")
        node = nodes[index]
        if isinstance(node, Leaf) or children_done:
            finished[index] = True
            visits.append((index, edge))
        elif index not in finished:
            finished[index] = False
            pending.append((index, edge, True))
            pending.append((node.then, (index, True), False))
            pending.append((node.otherwise, (index, False), False))
        elif not finished[index]:
            raise RulesError(f"node {index} leads back to itself")
    return visits


def splits_of(nodes: Sequence[Node]) -> Iterator[tuple[int, Split]]:
    return ((index, node) for index, node in enumerate(nodes) if isinstance(node, Split))


def nesting(nodes: Sequence[Node]) -> int:
    """How deep blocks and named parts nest. A list of any length is one level."""
    depth = [1] * len(nodes)
    for index, split in splits_of(nodes):
        for child, opens_block in ((split.then, True), (split.otherwise, False)):
            if isinstance(node := nodes[child], Split):
                step = opens_block or node.name is not None
                depth[child] = max(depth[child], depth[index] + step)
    return max(depth)
