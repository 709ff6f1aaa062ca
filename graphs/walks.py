"""Counts the paths that rule bodies have in a graph, for many bodies and sources at once."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..core.arrays import Array, Integers, Mask
from ..neural.chains.graph import Body, Graph, backwards

WALKS_AT_A_TIME = 1_000_000
_STEPS_AT_A_TIME = 1 << 18
_MOST_SOURCES, _FEWEST_SOURCES = 4_000, 20


class Walks(NamedTuple):
    """Holds bundles of `counts` walks of one query that took the same operators to one end."""

    queries: Integers
    states: Integers
    ends: Integers
    counts: Array

    def where(self, chosen: Integers | Mask | slice) -> "Walks":
        """Return the chosen bundles."""
        return Walks._make(column[chosen] for column in self)


class Paths(NamedTuple):
    """Holds path counts: a row for each pair of a query and an end, and a column for each body."""

    queries: Integers
    ends: Integers
    counts: csr_array


class Trie:
    """Walks many bodies at once, sharing the work on common prefixes. State 0 is the empty body."""

    def __init__(self, graph: Graph, bodies: Sequence[Body]) -> None:
        self.graph, self.size = graph, len(bodies)
        self.length = max(map(len, bodies), default=0)
        states: dict[Body, int] = {(): 0}
        for body in bodies:
            for length in range(1, len(body) + 1):
                states.setdefault(body[:length], len(states))
        self._following = np.full((len(states), graph.operator_count), -1, np.int32)
        for body, state in list(states.items())[1:]:
            self._following[states[body[:-1]], body[-1]] = state
        self._goes_on = (self._following >= 0).any(axis=1)
        self._body_at = np.full(len(states), -1)
        self._body_at[[states[body] for body in bodies]] = range(len(bodies))

    def walks(self, sources: Integers) -> Iterator[Walks]:
        """Yield the walks that complete a body, perhaps repeated. A state is then that body."""
        count = len(sources)
        start = Walks(np.arange(count), np.zeros(count, np.int64), sources, np.ones(count))
        stack = [iter([start])]
        while stack:
            if (walks := next(stack[-1], None)) is None:
                stack.pop()
                continue
            bodies = self._body_at[walks.states]
            yield walks._replace(states=bodies).where(bodies >= 0)
            stack.append(
                self._extended(self._merged(walks.where(self._goes_on.take(walks.states))))
            )

    def paths(self, sources: Integers) -> Paths:
        """Count the paths of each body from each source to each end."""
        walks = Walks(*map(np.concatenate, zip(*self.walks(sources), strict=True)))
        pairs, rows = numbered(walks.queries * self.graph.size + walks.ends)
        counts = csr_array((walks.counts, (rows, walks.states)), shape=(len(pairs), self.size))
        return Paths(*np.divmod(pairs, self.graph.size), counts)

    def uses(self, relation: int) -> bool:
        """Tell whether any body takes a step along a relation, in either direction."""
        return bool((self._following[:, 2 * relation : 2 * relation + 2] >= 0).any())

    def paths_around(self, facts: Integers) -> csr_array:
        """Count each body's paths from the head to the tail of each fact, without that fact."""
        edges, (heads, _, tails) = self.graph.edges, self.graph.facts[facts].T

        def arrivals(walks: Walks, steps_left: int) -> Iterator[Walks]:
            bodies = self._body_at[walks.states]
            yield walks._replace(states=bodies).where(
                (bodies >= 0) & (walks.ends == tails[walks.queries])
            )
            walks = walks.where(np.flatnonzero(self._goes_on.take(walks.states)))
            ranges = edges.starts[walks.ends], edges.starts[walks.ends + 1]
            if steps_left == 1:
                ranges = self.graph.edges_between(walks.ends, tails[walks.queries])
            for rows, taken in spans(*ranges):
                states: Any = self._following[walks.states[rows], edges.operators[taken]]
                longer = Walks(
                    walks.queries[rows], states, edges.targets[taken], walks.counts[rows]
                )
                is_allowed = (states >= 0) & (edges.facts[taken] != facts[longer.queries])
                yield from arrivals(longer.where(is_allowed), steps_left - 1)

        count = len(facts)
        start = Walks(np.arange(count), np.zeros(count, np.int64), heads, np.ones(count))
        walks = Walks(*map(np.concatenate, zip(*arrivals(start, self.length), strict=True)))
        return csr_array((walks.counts, (walks.queries, walks.states)), shape=(count, self.size))

    def _extended(self, walks: Walks) -> Iterator[Walks]:
        """Yield the walks that are one step longer and still follow some body."""
        edges = self.graph.edges
        for rows, taken in spans(edges.starts[walks.ends], edges.starts[walks.ends + 1]):
            states = self._following[walks.states[rows], edges.operators[taken]]
            kept = np.flatnonzero(states >= 0)
            rows = rows[kept]
            ends = edges.targets[taken[kept]]
            yield Walks._make((walks.queries[rows], states[kept], ends, walks.counts[rows]))

    def _merged(self, walks: Walks) -> Walks:
        """Add up the bundles that have the same query, state and end."""
        shape = int(walks.queries.max(initial=0)) + 1, len(self._following), self.graph.size
        keys, rows = numbered(np.ravel_multi_index(walks[:3], shape))
        queries, states, ends = np.unravel_index(keys, shape)
        return Walks(queries, states, ends, np.bincount(rows, walks.counts).astype(np.float64))


def oriented(bodies: Sequence[Body], operator: int) -> Sequence[Body]:
    """Return a relation's bodies as walked from the operator's source: backwards for an inverse."""
    return list(map(backwards, bodies)) if operator % 2 else bodies


def linking_bodies(
    graph: Graph, pairs: Integers, hidden: Integers, length: int
) -> tuple[list[Body], csr_array]:
    """Return all bodies of up to `length` steps that link any pair, and their paths for each pair.

    No path of a pair uses that pair's `hidden` fact.
    """
    edges, base = graph.edges, graph.operator_count + 1  # a state is its body in this base

    def stepped(walks: Walks, starts: Integers, stops: Integers) -> Iterator[Walks]:
        for rows, taken in spans(starts, stops):
            before = walks.where(rows)
            states = before.states * base + edges.operators[taken] + 1
            after = before._replace(states=states, ends=edges.targets[taken])
            yield after.where(edges.facts[taken] != hidden[before.queries])

    def arrivals(walks: Walks, steps: int) -> Iterator[Walks]:
        yield from stepped(walks, *graph.edges_between(walks.ends, pairs[walks.queries, 1]))
        if steps > 1:
            for longer in stepped(walks, edges.starts[walks.ends], edges.starts[walks.ends + 1]):
                yield from arrivals(longer, steps - 1)

    count = len(pairs)
    start = Walks(np.arange(count), np.zeros(count, np.int64), pairs[:, 0], np.ones(count))
    found = [start.where(pairs[:, 0] == pairs[:, 1]), *arrivals(start, length)]
    walks = Walks(*map(np.concatenate, zip(*found, strict=True)))
    codes, columns = numbered(walks.states)
    counts = csr_array((walks.counts, (walks.queries, columns)), shape=(count, len(codes)))
    return [_decode_body(code, base) for code in codes.tolist()], counts


def draw_sources(graph: Graph, length: int, rng: np.random.Generator, walks: int) -> Integers:
    """Return entities in a random order, as many as a budget of `walks` of this length allows."""
    sources = rng.permutation(graph.size)[:_MOST_SOURCES]
    affordable = np.searchsorted(np.cumsum(graph.walk_counts(length)[sources]), walks)
    return sources[: max(_FEWEST_SOURCES, int(affordable))]


def spans(starts: Integers, stops: Integers) -> Iterator[tuple[Integers, Integers]]:
    """Yield every position of every range, beside its range's number, in chunks of bounded size."""
    sizes = stops - starts
    for rows in batches(sizes, _STEPS_AT_A_TIME):
        counts = sizes[rows]
        shifts = (stops[rows] - np.cumsum(counts)).repeat(counts)
        yield np.arange(rows.start, rows.stop).repeat(counts), np.arange(len(shifts)) + shifts


def batches(costs: Array | Integers, budget: float) -> Iterator[slice]:
    """Cut items into consecutive slices that each cost about the budget."""
    cuts = np.flatnonzero(np.diff(np.floor(np.cumsum(costs) / budget), prepend=-1)).tolist()
    return map(slice, cuts, [*cuts[1:], len(costs)])


def numbered(keys: Integers) -> tuple[Integers, Integers]:
    """Return the distinct keys, and where each key stands among them."""
    if not len(keys) or keys.max() > 8 * len(keys):
        return np.unique(keys, return_inverse=True)
    is_used = np.bincount(keys) > 0
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[keys]


def _decode_body(code: int, base: int) -> Body:
    """Return the body whose operators, each plus 1, are the digits of `code`."""
    return (*_decode_body(code // base, base), code % base - 1) if code else ()
