"""Defines a link predictor: a graph, and for each relation the chain rules that score its links."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from ...core.arrays import Array, Integers
from ...neural.chains.graph import UNKNOWN, Body, Graph
from ..calibration import Calibration, calibrate
from ..patterns import Pattern
from ..walks import WALKS_AT_A_TIME, Trie, batches, draw_sources
from .constants import NO_CONSTANT_RULES, ConstantRules
from .repeats import NO_REPEATS, Repeats
from .unroll import Unrolled
from .weighted import Weighted

_BODIES_AROUND_A_FACT = 10_000
_CALIBRATION_FACTS = 2_000
_CALIBRATION_WALKS = 2_000_000


@dataclass(frozen=True, eq=False)
class RelationModel:
    """Holds all that was learned about one relation."""

    rules: Unrolled | Weighted
    is_irreflexive: bool
    calibration: Calibration = Calibration()  # noqa: RUF009  (a tuple)
    constants: ConstantRules = NO_CONSTANT_RULES
    repeats: Repeats = NO_REPEATS


@dataclass(frozen=True, eq=False)
class Predictor:
    """Holds a graph and, by the relations' numbers, what `method` learned about them."""

    graph: Graph
    method: str
    learned: Mapping[int, RelationModel]

    @cached_property
    def length(self) -> int:
        """Return the most steps that a rule can have."""
        return max(model.rules.length for model in self.learned.values())

    @cached_property
    def walk_counts(self) -> Array:
        """Return the cost of a query from each entity."""
        return self.graph.walk_counts(self.length)

    def scores(self, operator: int, sources: Integers) -> Iterator[tuple[slice, csr_array]]:
        """Yield slices of the sources, each with its sparse rows of scores.

        A relation that was not learned scores 0 everywhere.
        """
        if (model := self.learned.get(operator // 2)) is None:
            yield slice(len(sources)), csr_array((len(sources), self.graph.size))
            return
        has_constants = len(model.constants.weights) > 0
        near, far = (model.repeats.of_entities(self.graph, operator ^ end) for end in (0, 1))
        # A rule with a constant may link that one entity to all others.
        costs = self.walk_counts[sources] + (self.graph.size / 8 if has_constants else 0)
        for rows in batches(costs, WALKS_AT_A_TIME):
            scores = model.rules.scores(self.graph, operator, sources[rows])
            if has_constants:
                scores += model.constants.scores(self.graph, operator % 2, sources[rows])
            own = sources[rows].repeat(np.diff(scores.indptr))
            if model.repeats != NO_REPEATS:
                scores.data *= near[own] * far[scores.indices]
            if model.is_irreflexive:
                scores.data[own == scores.indices] = 0
                scores.eliminate_zeros()
            yield rows, scores

    def answers(self, relation: int, sources: Integers, cutoff: float) -> Integers:
        """Return the answers that have a path and a probability of at least `cutoff`.

        Each is a row of the query's position in `sources` and the tail. A stored fact is no
        evidence for itself.
        """
        calibration, graph = self.learned[relation].calibration, self.graph

        def reaching(queries: Integers, ends: Integers, scores: Array) -> Integers:
            near = np.flatnonzero(scores > 0.999 * calibration.score_at(cutoff))
            kept = near[calibration.probabilities(scores[near]) >= cutoff]
            return np.stack([queries[kept], ends[kept]], axis=1).astype(np.int64)

        found = [np.zeros((0, 2), np.int64)]
        for rows, scores in self.scores(2 * relation, sources):
            entries = scores.tocoo()
            found.append(reaching(entries.row + rows.start, entries.col, entries.data))
        queries, ends = (pairs := np.concatenate(found)).T
        found = [pairs[graph.rows_of(relation, sources[queries], ends) == UNKNOWN]]
        queries, ends = graph.links(2 * relation)[sources].nonzero()
        facts = graph.rows_of(relation, sources[queries], ends)
        for rows in batches(self.walk_counts[sources[queries]] / 8, WALKS_AT_A_TIME):
            found.append(
                reaching(queries[rows], ends[rows], self.scores_around(relation, facts[rows]))
            )
        pairs = np.concatenate(found)
        return np.asarray(pairs[np.lexsort(pairs.T[::-1])])

    def scores_around(self, relation: int, facts: Integers) -> Array:
        """Return the scores of stored facts of a relation, each without any path through itself."""
        model, (heads, _, tails) = self.learned[relation], self.graph.facts[facts].T
        trie, weights = self._heaviest_trie(relation)
        paths = trie.paths_around(facts)
        paths.data = model.rules.evidence(paths.data)
        scores = paths @ weights
        if len(model.constants.weights):
            scores += model.constants.pair_scores(self.graph, heads, tails)
        for end, entities in enumerate((heads, tails)):
            scores *= model.repeats.of_entities(self.graph, 2 * relation + end, own=1)[entities]
        return np.asarray(scores * ((heads != tails) | (not model.is_irreflexive)))

    def _heaviest_trie(self, relation: int) -> tuple[Trie, Array]:
        if relation not in self._tries:
            rules = self.heaviest(relation, _BODIES_AROUND_A_FACT)
            trie = Trie(self.graph, [body for _, body in rules])
            self._tries[relation] = trie, np.array([weight for weight, _ in rules])
        return self._tries[relation]

    @cached_property
    def _tries(self) -> dict[int, tuple[Trie, Array]]:
        return {}

    def is_irreflexive(self, relation: int) -> bool:
        return self.learned[relation].is_irreflexive

    def candidates(
        self, relation: int, sources: Integers, cutoff: float, most: int
    ) -> list[tuple[float, Pattern]]:
        """Return up to `most` of the model's own rules, the heaviest first, whatever the queries.

        Chains and rules with constants may each claim half of the places. Thousands of the latter,
        with a few answers each, can outweigh a chain that gives all of those answers.
        """
        chains = [(weight, Pattern(body)) for weight, body in self.heaviest(relation, most)]
        room = max(most // 2, most - len(chains))
        constants = list(self.learned[relation].constants.patterns(slice(room)))
        chains = chains[: most - len(constants)]
        return list(heapq.merge(chains, constants, key=lambda rule: -rule[0]))

    def mass(self, relation: int) -> float:
        """Return the total weight of a relation's rules."""
        model = self.learned[relation]
        return model.rules.mass + float(model.constants.weights.sum())

    def body_count(self, relation: int) -> int:
        model = self.learned[relation]
        return model.rules.body_count + len(model.constants.weights)

    def is_idle(self, relation: int, body: Body) -> bool:
        """Tell whether a body can add no answer: the relation itself, or empty under `X != Y`."""
        return body == (2 * relation,) or (not body and self.learned[relation].is_irreflexive)

    def idle_mass(self, relation: int) -> float:
        """Return the total weight of the bodies that can add no answer."""
        if isinstance(rules := self.learned[relation].rules, Weighted):
            return 0.0
        return sum(rules.confidence(b) for b in ((), (2 * relation,)) if self.is_idle(relation, b))

    def heaviest(self, relation: int, most: int) -> list[tuple[float, Body]]:
        """Return up to `most` weights and chains, the heaviest first, without idle bodies."""
        bodies = self.learned[relation].rules.bodies()
        return list(islice((b for b in bodies if not self.is_idle(relation, b[1])), most))

    def calibrated(self, relation: int, leave_one_out_scores: Array, seed: int) -> RelationModel:
        """Return a relation's model with its calibration fitted.

        `leave_one_out_scores` are those of a sample of its facts, each with its own edge hidden.
        """
        rng = np.random.default_rng([seed, relation])
        sources = draw_sources(self.graph, self.length, rng, _CALIBRATION_WALKS)
        model = self.learned[relation]
        if len(model.constants.weights) or model.repeats != NO_REPEATS:  # those scores lack both
            facts = rng.permutation(np.flatnonzero(self.graph.facts[:, 1] == relation))
            leave_one_out_scores = self.scores_around(relation, facts[:_CALIBRATION_FACTS])
        links = self.graph.links(2 * relation)
        wrong = [
            (scores - scores.multiply(links[sources[rows]])).data
            for rows, scores in self.scores(2 * relation, sources)
        ]
        weights = links.nnz / len(leave_one_out_scores), self.graph.size / len(sources)
        calibration = calibrate(leave_one_out_scores, np.concatenate(wrong), weights)
        return replace(model, calibration=calibration)
