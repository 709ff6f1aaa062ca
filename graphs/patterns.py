"""Defines the body of a rule about a graph as a chain with conditions, and finds what it links."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csc_array, csr_array, vstack

from ..core.arrays import Integers, Mask
from ..neural.chains.graph import Body, Graph, entries_at
from .walks import WALKS_AT_A_TIME, Trie, batches, numbered

ANY = -1


class Condition(NamedTuple):
    """Says that an entity has an edge of `operator` to `entity`, or to any if that is ANY.

    Without an operator it says that it is that entity, and without either it always holds.
    """

    operator: int = ANY
    entity: int = ANY


ALWAYS = Condition()


class Pattern(NamedTuple):
    """Holds a chain from X to Y, or None for no link between them, and a condition on each."""

    chain: Body | None
    on_head: Condition = ALWAYS
    on_tail: Condition = ALWAYS

    @property
    def conditions(self) -> int:
        return (self.on_head != ALWAYS) + (self.on_tail != ALWAYS)

    @property
    def size(self) -> int:
        """Count the steps and the conditions."""
        return max(1, len(self.chain or ()) + self.conditions)


class Conditions:
    """Holds every condition that some entity of a graph meets, and which entities do."""

    _of_graph: ClassVar["WeakKeyDictionary[Graph, Conditions]"] = WeakKeyDictionary()

    def __init__(self, graph: Graph) -> None:
        edges, self._base = graph.edges, graph.size + 1
        linked = np.unique(edges.sources)
        kinds: list[tuple[Any, ...]] = [
            (linked, ANY, ANY),
            (linked, ANY, linked),
            (edges.sources, edges.operators, ANY),
            (edges.sources, edges.operators, edges.targets),
        ]
        rows, operators, entities = np.hstack([np.broadcast_arrays(*kind) for kind in kinds])
        self._keys, columns = np.unique(self._key(operators, entities), return_inverse=True)
        self.operators, self.entities = (part - 1 for part in np.divmod(self._keys, self._base))
        shape = graph.size, len(self._keys) + 1  # the last column is for those that none meets
        self.met = csr_array((np.ones(len(rows)), (rows, columns)), shape=shape).sign()

    @classmethod
    def of(cls, graph: Graph) -> "Conditions":
        """Return a graph's conditions, which are listed only once."""
        if graph not in cls._of_graph:
            cls._of_graph[graph] = cls(graph)
        return cls._of_graph[graph]

    @cached_property
    def members(self) -> csr_array:
        """Return a row for each condition, with the entities that meet it."""
        return self.met.T.tocsr()

    @cached_property
    def counts(self) -> Integers:
        return np.asarray(np.diff(self.members.indptr))

    def columns(self, conditions: Sequence[Condition] | Integers) -> Integers:
        """Return the column of each condition."""
        keys = self._key(*np.array(conditions, np.int64).reshape(-1, 2).T)
        places = np.searchsorted(self._keys, keys)
        return np.where(self._keys.take(places, mode="clip") == keys, places, len(self._keys))

    def at(self, column: int) -> Condition:
        return Condition(int(self.operators[column]), int(self.entities[column]))

    def _key(self, operators: Integers, entities: Integers) -> Integers:
        return (operators + 1) * self._base + entities + 1


class Matches(NamedTuple):
    """Holds pairs of a query and an entity, and for each a row of the patterns that link it."""

    queries: Integers
    ends: Integers
    gives: csr_array


def find_matches(
    graph: Graph, relation: int, patterns: Sequence[Pattern], sources: Integers, *, no_loops: bool
) -> Iterator[Matches]:
    """Yield what the patterns link the sources to, for some sources at a time.

    No chain takes the fact of `relation` that it gives.
    """
    conditions = Conditions.of(graph)
    heads = conditions.columns([pattern.on_head for pattern in patterns])
    tails = conditions.columns([pattern.on_tail for pattern in patterns])
    chains = {p.chain: None for p in patterns if p.chain is not None}
    chain_at = {chain: at for at, chain in enumerate(chains)}
    linked = np.array([at for at, p in enumerate(patterns) if p.chain is not None], np.int64)
    unlinked = np.setdiff1d(np.arange(len(patterns)), linked)
    has_conditions = np.array([pattern.conditions > 0 for pattern in patterns], np.bool_)
    trie, own_chain = (
        Trie(graph, list(chains)),
        [chain_at[patterns[at].chain or ()] for at in linked],
    )
    firing = conditions.met[sources][:, heads[unlinked]]
    costs = graph.walk_counts(trie.length)[sources] + firing @ conditions.counts[tails[unlinked]]
    for rows in batches(costs, WALKS_AT_A_TIME):
        some = sources[rows]
        queries, ends, counts = _paths_without_own_fact(trie, relation, some)
        entries = counts[:, own_chain].tocoo()
        pairs, columns = entries.row, linked[entries.col]
        holds = ~has_conditions[columns]
        tested = np.flatnonzero(~holds)
        holds[tested] = _meets(conditions, some[queries[pairs[tested]]], heads[columns[tested]])
        holds[tested] &= _meets(conditions, ends[pairs[tested]], tails[columns[tested]])
        fired = firing[rows].tocoo()
        reached = conditions.members[tails[unlinked[fired.col]]].tocoo()
        keys = np.append(
            (queries * graph.size + ends)[pairs[holds]],
            fired.row[reached.row].astype(np.int64) * graph.size + reached.col,
        )
        columns = np.append(columns[holds], unlinked[fired.col[reached.row]])
        keys, places = numbered(keys)
        gives = csr_array((np.ones(len(places)), (places, columns)), (len(keys), len(patterns)))
        queries, ends = np.divmod(keys, graph.size)
        kept = (ends != some[queries]) | (not no_loops)
        yield Matches(queries[kept] + rows.start, ends[kept], gives[kept])


def all_matches(
    graph: Graph, relation: int, patterns: Sequence[Pattern], sources: Integers, *, no_loops: bool
) -> tuple[Integers, Integers, csc_array]:
    """Return the matches of all sources at once."""
    none = Matches(sources[:0], sources[:0], csr_array((0, len(patterns))))
    found = [none, *find_matches(graph, relation, patterns, sources, no_loops=no_loops)]
    queries, ends, gives = zip(*found, strict=True)
    return np.concatenate(queries), np.concatenate(ends), csc_array(vstack(gives))


def _meets(conditions: Conditions, entities: Integers, columns: Integers) -> Mask:
    return entries_at(conditions.met, entities, columns) > 0


def _paths_without_own_fact(
    trie: Trie, relation: int, sources: Integers
) -> tuple[Integers, Integers, csr_array]:
    queries, ends, counts = trie.paths(sources)
    if not trie.uses(relation):
        return queries, ends, counts
    facts = trie.graph.rows_of(relation, sources[queries], ends)
    order = np.argsort(is_stored := facts >= 0, kind="stable")
    own = trie.paths_around(facts[is_stored])
    return queries[order], ends[order], vstack([counts[~is_stored], own], "csr")
