"""Defines a link predictor: a graph, and for each relation the chain rules that score its links."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from ...core.arrays import Array, Integers
from ...neural.chains.graph import Body, Graph
from .calibration import Calibration, calibrate
from .unroll import Unrolled
from .walks import WALKS_AT_A_TIME, batches
from .weighted import Weighted

_MOST_SOURCES, _FEWEST_SOURCES = 4_000, 20
_CALIBRATION_WALKS = 2_000_000


@dataclass(frozen=True, eq=False)
class RelationModel:
    """Holds all that was learned about one relation."""

    rules: Unrolled | Weighted
    is_irreflexive: bool
    calibration: Calibration = Calibration()  # noqa: RUF009  (a tuple)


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
        model = self.learned.get(operator // 2)
        for rows in batches(self.walk_counts[sources], WALKS_AT_A_TIME):
            own = self.graph.one_hot(sources[rows])
            scores = model.rules.scores(self.graph, operator, sources[rows]) if model else 0 * own
            yield rows, scores - scores.multiply(own) if model and model.is_irreflexive else scores

    def answers(self, relation: int, sources: Integers, cutoff: float) -> Integers:
        """Return the answers that have a path and a probability of at least `cutoff`.

        Each is a row of the query's position in `sources` and the tail.
        """
        found = [np.zeros((0, 2), np.int64)]
        for rows, scores in self.scores(2 * relation, sources):
            entries = scores.tocoo()
            is_answer = self.learned[relation].calibration.probabilities(entries.data) >= cutoff
            found.append(np.stack([entries.row + rows.start, entries.col], axis=1)[is_answer])
        return np.concatenate(found)

    def is_idle(self, relation: int, body: Body) -> bool:
        """Tell whether a body can add no answer: the relation itself, or empty under `X != Y`."""
        return body == (2 * relation,) or (not body and self.learned[relation].is_irreflexive)

    def idle_mass(self, relation: int) -> float:
        """Return the total confidence of the bodies that can add no answer."""
        if isinstance(rules := self.learned[relation].rules, Weighted):
            return 0.0
        return sum(rules.confidence(b) for b in ((), (2 * relation,)) if self.is_idle(relation, b))

    def heaviest(self, relation: int, most: int) -> list[tuple[float, Body]]:
        """Return up to `most` confidences and bodies, the highest first, without idle bodies."""
        bodies = self.learned[relation].rules.bodies()
        return list(islice((b for b in bodies if not self.is_idle(relation, b[1])), most))

    def draw_sources(self, rng: np.random.Generator, walks: int) -> Integers:
        """Return entities in a random order, as many as a budget of `walks` allows."""
        sources = rng.permutation(self.graph.size)[:_MOST_SOURCES]
        affordable = np.searchsorted(np.cumsum(self.walk_counts[sources]), walks)
        return sources[: max(_FEWEST_SOURCES, int(affordable))]

    def calibrated(self, relation: int, leave_one_out_scores: Array, seed: int) -> RelationModel:
        """Return a relation's model with its calibration fitted.

        `leave_one_out_scores` are those of a sample of its facts, each with its own edge hidden.
        """
        sources = self.draw_sources(np.random.default_rng([seed, relation]), _CALIBRATION_WALKS)
        links = self.graph.links(2 * relation)
        wrong = [
            (scores - scores.multiply(links[sources[rows]])).data
            for rows, scores in self.scores(2 * relation, sources)
        ]
        weights = links.nnz / len(leave_one_out_scores), self.graph.size / len(sources)
        calibration = calibrate(leave_one_out_scores, np.concatenate(wrong), weights)
        return replace(self.learned[relation], calibration=calibration)
