"""Lists the leaves of a model's trees, and finds the most that those within a box can add up to."""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from .document import Rejected
from .domain import Box, Order
from .trees import Forest, Test

_MOST_STEPS = 20_000_000
as_fractions = np.frompyfunc(Fraction, 1, 1)


class Leaves:
    """Holds each leaf's tree, its votes, and the numbers of the tests on the way to it.

    If `paired`, the trees at the same place in two copies count as one, whose leaves are the pairs
    of theirs that some input reaches. Then what the two have in common cancels.
    """

    def __init__(
        self, copies: list[list[Forest]], box: Box, order: Order | None, paired: bool
    ) -> None:
        self._order, self._steps = order, 0
        forests = [forest for own in copies for forest in own]
        ends = np.cumsum([0, *(forest.votes.shape[1] for forest in forests)])
        trees = [[(forest, root) for forest in own for root in forest.roots] for own in copies]
        if paired and len({*map(len, trees)}) == 1:
            groups = list(zip(*trees, strict=True))
        else:
            groups = [(tree,) for own in trees for tree in own]
        self.trees, self.tests = len(groups), dict[Test, int]()
        paths, blocks, counts = [], [], []
        for group in groups:
            found = list(self._reached(group, box))
            paths += [[self.tests.setdefault(t, len(self.tests)) for t in way] for way, _ in found]
            blocks.append(np.zeros((len(found), ends[-1])))
            for at, (forest, _) in enumerate(group):
                outputs = slice(*ends[forests.index(forest) :][:2])
                blocks[-1][:, outputs] = forest.votes[[nodes[at] for _, nodes in found]]
            counts.append(len(found))
        self.votes, self.tree = np.vstack(blocks), np.repeat(np.arange(len(groups)), counts)
        self.paths = np.full((len(paths), max(map(len, paths), default=0)), -1, np.int32)
        for row, path in zip(self.paths, paths, strict=True):
            row[: len(path)] = path
        ends = np.array([[block.min(axis=0), block.max(axis=0)] for block in blocks if len(block)])
        error = abs(ends).sum(axis=(0, 1)) * len(ends) * 2.0**-50
        self.ends = ends.sum(axis=0) + np.array([-error, error])
        self.sizes = abs(ends).max(axis=1).sum(axis=0)  # of the terms, which may cancel
        self._ranked = lru_cache(64)(self._ranked)  # type: ignore[method-assign]

    def within(self, leaves: Any, is_possible: Any) -> Any:
        """Return those of the leaves whose tests are all possible."""
        return leaves[np.append(is_possible, True)[self.paths[leaves]].all(axis=1)]

    def most(self, leaves: Any, coefficients: Any) -> Any:
        """Return, for each row of coefficients on the outputs, the sum of each tree's best leaf."""
        starts = np.flatnonzero(np.diff(self.tree[leaves], prepend=-1))
        if coefficients.dtype != object:
            return np.maximum.reduceat(self.votes[leaves] @ coefficients.T, starts).sum(axis=0)
        ranked = [self._ranked(tuple(row)) for row in coefficients]
        return [sum(values[np.maximum.reduceat(ranks[leaves], starts)]) for values, ranks in ranked]

    def _ranked(self, coefficients: tuple[Fraction, ...]) -> tuple[Any, Any]:
        """Return the leaves' exact values in rising order, and each leaf's position among them."""
        votes, which = np.unique(self.votes, axis=0, return_inverse=True)
        exact = as_fractions(votes) @ np.array(coefficients, object)
        values, ranks = np.unique(exact, return_inverse=True)
        return values, ranks[which.ravel()]

    def _reached(self, group: tuple[tuple[Forest, int], ...], box: Box) -> Iterator[Any]:
        """Yield the tests and the leaves of each way through these trees that the box allows."""
        pending: list[Any] = [(group[0][1], box, (), ())]
        while pending:
            node, box, way, done = pending.pop()
            self._steps += 1
            if self._steps > _MOST_STEPS:
                raise Rejected(f"the model's trees pass the limit of {_MOST_STEPS:,} nodes")
            if branches := group[len(done)][0].branches[node]:
                for (column, values), child in branches:
                    part = box | {column: box[column] & values}
                    if self._order and column in self._order[:2]:
                        part = self._order.narrowed(part)
                    if part[column].count:
                        is_news = not values.holds_all(box[column])
                        pending.append(
                            (child, part, (*way, (column, values))[: len(way) + is_news], done)
                        )
            elif len(done) + 1 < len(group):
                pending.append((group[len(done) + 1][1], box, way, (*done, node)))
            else:
                yield way, (*done, node)
