"""Extracts a rule list, the default method: queries the model, anneals, and tidies the result."""

import numpy as np

from ...core.effort import Effort
from ...core.streams import Stream
from ...logic.conditions import Concepts
from ...logic.rules import Rules
from ...models.model import Model
from ..atoms import Atoms
from ..balancing import balanced_anchors
from ..bitsets import WORD
from ..queries import Mixer, answered_queries
from ..sample import Sample, default_rule, search_size
from ..style import Style
from .annealing.packing import PackedSample
from .annealing.search import search_list
from .tidy import tidy

_ONE_REAL_IN = 8  # at most, in a balanced sample


class ListFitter:
    """Holds the user's rows, filled up with queries, and fits a list of any size to them.

    `real` must be in random order.
    """

    def __init__(
        self, model: Model, real: Sample, concepts: Concepts, style: Style, effort: Effort
    ) -> None:
        self._default, self._style, self._effort = default_rule(model, real), style, effort
        self._packed, self._real_rows = None, len(real)
        atoms, rng = (
            Atoms.of(real.rows, model.features, concepts),
            Stream.LIST_QUERIES.rng(effort.seed),
        )
        if not atoms.tests:
            return
        with effort.interruptible():
            effort.report(0, "asking the model")
            kept, queries = _real_and_queries(model, real, style, rng, effort)
            rows = len(kept) + len(queries)
            order = np.resize(rng.permutation(rows), -(-rows // WORD) * WORD)
            self._sample, self._is_real = (kept + queries)[order], order < len(kept)
            self._packed = PackedSample(self._sample, atoms, model.target, style)

    def within(self, budget: int) -> Rules:
        """Return a list of at most `budget` conditions that agrees best with the model."""
        if self._packed is None:
            return self._default
        found = search_list(
            self._packed, budget=budget, real_rows=self._real_rows, effort=self._effort
        )
        return tidy(found, self._sample, self._is_real, self._style)


def _real_and_queries(
    model: Model, real: Sample, style: Style, rng: np.random.Generator, effort: Effort
) -> tuple[Sample, Sample]:
    """Return the real rows to search on, and the queries to add to them."""
    size = search_size(model, len(real))
    if size <= len(real) and not style.balanced:
        return real, real[:0]
    mixer = Mixer(real.rows, model.features)
    if style.balanced:
        # Real rows keep the classes' own shares, so most of them give way to queries too.
        kept = real[: size // _ONE_REAL_IN]
        anchors = balanced_anchors(model, real, mixer, size - len(kept), rng, effort)
    else:
        kept, anchors = real, np.arange(size - len(real)) % len(real)
    return kept, answered_queries(model, mixer, anchors, rng, effort)
