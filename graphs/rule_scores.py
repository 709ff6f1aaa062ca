"""Scores the links of a graph with any Datalog rules, so that a file of rules can be ranked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np
from scipy.sparse import csr_array

from ..core.arrays import Array, Integers
from ..core.choices import Combine, GraphMethod
from ..core.effort import Effort
from ..core.errors import OptionError
from ..neural.chains.graph import UNKNOWN, Graph, Triple
from ..store.clauses import Clause
from ..store.joins import Bindings
from ..store.premises import bound_variables
from ..store.program import Program
from ..store.semi_naive import Database
from ..store.terms import Variable, name_as_constant
from ..store.universe import HerbrandUniverse
from .datalog import graph_facts

_SOURCES_AT_A_TIME = 500
_TIE_BREAKS = 3  # how many of its heaviest rules decide between answers under "max"
_NETWORKS = ("neural-lp", "drum")


class RuleScorer:
    """Applies each rule once to the facts, and scores a link by the rules that give it.

    Predicates that are no relation of the graph are helpers, and are worked out first.
    """

    def __init__(self, program: Program, graph: Graph, combine: Combine, effort: Effort) -> None:
        self.graph, self._combine = graph, combine
        self.rules: dict[int, list[Clause]] = defaultdict(list)
        number_of, helpers = {name: at for at, name in enumerate(graph.relations)}, list[Clause]()
        for clause in program.clauses:
            relation = number_of.get(clause.head.predicate)
            if relation is not None and len(clause.head.arguments) != 2:
                raise clause.error(f"{clause.head} is about a relation, and so needs two arguments")
            (helpers if relation is None else self.rules[relation]).append(clause)
        universe = HerbrandUniverse([program])
        self._joiner = Database(program, universe, effort).close(helpers).joiner
        self._ids = universe.column(list(map(name_as_constant, graph.entities)))
        self._entity_of = np.full(universe.size, UNKNOWN)
        self._entity_of[self._ids] = np.arange(graph.size)

    def scores(self, operator: int, sources: Integers) -> Iterator[tuple[slice, csr_array]]:
        """Yield slices of the sources, each with its sparse rows of scores."""
        rules = sorted(self.rules.get(operator // 2, ()), key=lambda clause: -clause.weight)
        for start in range(0, len(sources), _SOURCES_AT_A_TIME):
            rows = slice(start, start + _SOURCES_AT_A_TIME)
            distinct, places = np.unique(sources[rows], return_inverse=True)
            found = [self._links(clause, operator % 2, distinct) for clause in rules]
            keys, scores = self._combined(rules, found)
            heads, ends = np.divmod(keys, self.graph.size)
            entries = scores, (np.searchsorted(distinct, heads), ends)
            yield rows, csr_array(entries, shape=(len(distinct), self.graph.size))[places]

    def _links(self, clause: Clause, end: int, sources: Integers) -> tuple[Integers, Integers]:
        """Return the pairs that a rule gives from these sources, and in how many ways each."""
        asked, answer = clause.head.arguments[end], clause.head.arguments[1 - end]
        ids, universe = self._ids[sources], self._joiner.universe
        if isinstance(asked, Variable):
            given = Bindings(len(ids), {asked: ids})
        else:
            given = Bindings(int(universe.id_of[asked] in ids), {})
        named = [v for v in bound_variables(clause.body) if not v.is_anonymous]
        wanted, keys = named if self._combine == "sum" else clause.head.variables, [sources[:0]]
        for found in self._joiner.solutions(clause.body, wanted, given=given):
            source, target = (
                self._entity_of[
                    found.columns[a]
                    if isinstance(a, Variable)
                    else np.full(found.rows, universe.id_of[a])
                ]
                for a in (asked, answer)
            )
            keys.append((source * self.graph.size + target)[target != UNKNOWN])
        return np.unique(np.concatenate(keys), return_counts=True)

    def _combined(
        self, rules: list[Clause], found: list[tuple[Integers, Integers]]
    ) -> tuple[Integers, Array]:
        """Return pairs with parts of their scores. The rules come heaviest first."""
        keys, paths = (
            np.concatenate([np.zeros(0, np.int64), *(f[at] for f in found)]) for at in (0, 1)
        )
        owners = np.arange(len(rules)).repeat([len(each) for each, _ in found])
        weights = np.array([clause.weight for clause in rules])
        if self._combine == "sum":
            counts_each = np.array(
                [clause.origin.method in _NETWORKS for clause in rules], np.bool_
            )
            return keys, weights[owners] * np.where(counts_each[owners], paths, np.log2(1 + paths))
        # A score's digits, in a base above the number of weights, are the ranks of its best rules.
        levels, ranks = np.unique(weights, return_inverse=True)
        order = np.argsort(keys, kind="stable")
        keys, owners = keys[order], owners[order]
        digits = np.arange(len(keys)) - np.searchsorted(keys, keys)
        kept = digits < _TIE_BREAKS
        return keys[kept], (ranks[owners[kept]] + 1) / (len(levels) + 1.0) ** digits[kept]


def scorer_of(
    rules: Program,
    facts: Sequence[Triple],
    asked: Sequence[Triple],
    combine: Combine | None,
    effort: Effort,
) -> tuple[Graph, RuleScorer]:
    """Return the graph of these facts and the program's own, and the rules' scores on it."""
    pairs = (atom for atom in rules.stated() if len(atom.arguments) == 2)
    triples = [*facts, *((str(a.arguments[0]), a.predicate, str(a.arguments[1])) for a in pairs)]
    if not triples:
        raise OptionError("give --facts: the graph that the rules run on")
    graph = Graph.of(triples, sorted({relation for _, relation, _ in (*triples, *asked)}))
    are_ours = any(clause.origin.method in get_args(GraphMethod) for clause in rules.clauses)
    combine = combine or ("sum" if are_ours else "max")
    return graph, RuleScorer(rules + graph_facts(graph), graph, combine, effort)
