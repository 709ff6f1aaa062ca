"""A link predictor: a graph, and for each relation the chain rules that score its links."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from ...neural.chains.graph import Body, Floats, Graph, Indices
from .calibration import Calibration, calibrate
from .unroll import Unrolled
from .walks import batches
from .weighted import Weighted

_WALKS_AT_A_TIME = 1_000_000
_MOST_SOURCES, _FEWEST_SOURCES = 4_000, 20
_CALIBRATION_WALKS = 2_000_000


@dataclass(frozen=True, eq=False)
class Head:
    """All that a model has learned about one relation."""

    rules: Unrolled | Weighted
    is_irreflexive: bool
    calibration: Calibration = Calibration()  # noqa: RUF009  (a tuple)


@dataclass(frozen=True, eq=False)
class Predictor:
    graph: Graph
    method: str
    heads: Mapping[int, Head]

    @cached_property
    def length(self) -> int:
        return max(head.rules.length for head in self.heads.values())

    @cached_property
    def walk_counts(self) -> Floats:
        return self.graph.walk_counts(self.length)

    def scores(self, operator: int, sources: Indices) -> Iterator[tuple[slice, csr_array]]:
        """Some rows at a time. A relation that was not learned scores 0 everywhere."""
        head = self.heads.get(operator // 2)
        for rows in batches(self.walk_counts[sources], _WALKS_AT_A_TIME):
            own = self.graph.one_hot(sources[rows])
            scores = head.rules.scores(self.graph, operator, sources[rows]) if head else 0 * own
            yield rows, scores - scores.multiply(own) if head and head.is_irreflexive else scores

    def answers(self, relation: int, sources: Indices, cutoff: float) -> Indices:
        """Rows of a query's number and a tail that has at least this probability, and some path."""
        found = [np.zeros((0, 2), np.int64)]
        for rows, scores in self.scores(2 * relation, sources):
            entries = scores.tocoo()
            is_said = self.heads[relation].calibration.chances(entries.data) >= cutoff
            found.append(np.stack([entries.row + rows.start, entries.col], axis=1)[is_said])
        return np.concatenate(found)

    def is_idle(self, relation: int, body: Body) -> bool:
        """Whether the body can add no answer."""
        return body == (2 * relation,) or (not body and self.heads[relation].is_irreflexive)

    def idle_mass(self, relation: int) -> float:
        if isinstance(rules := self.heads[relation].rules, Weighted):
            return 0.0
        return sum(rules.confidence(b) for b in ((), (2 * relation,)) if self.is_idle(relation, b))

    def heaviest(self, relation: int, most: int) -> list[tuple[float, Body]]:
        """Confidences and bodies, best first, without the idle ones."""
        bodies = self.heads[relation].rules.bodies()
        return list(islice((b for b in bodies if not self.is_idle(relation, b[1])), most))

    def draw_sources(self, rng: np.random.Generator, walks: int) -> Indices:
        """All entities in a random order, or as many as this much work allows."""
        sources = rng.permutation(self.graph.size)[:_MOST_SOURCES]
        affordable = np.searchsorted(np.cumsum(self.walk_counts[sources]), walks)
        return sources[: max(_FEWEST_SOURCES, int(affordable))]

    def calibrated(self, relation: int, own_scores: Floats, seed: int) -> Head:
        """`own_scores` are those of a sample of facts, each with its own edge hidden."""
        sources = self.draw_sources(np.random.default_rng([seed, relation]), _CALIBRATION_WALKS)
        links = self.graph.links(2 * relation)
        wrong = [
            (scores - scores.multiply(links[sources[rows]])).data
            for rows, scores in self.scores(2 * relation, sources)
        ]
        weights = links.nnz / len(own_scores), self.graph.size / len(sources)
        calibration = calibrate(own_scores, np.concatenate(wrong), weights)
        return replace(self.heads[relation], calibration=calibration)
