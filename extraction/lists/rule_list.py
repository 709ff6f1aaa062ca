"""Extracts a rule list, the default method: queries the model, anneals, and tidies the result."""

import numpy as np

from ...core.arrays import Indices
from ...core.effort import Effort
from ...core.streams import Stream
from ...logic.conditions import Concepts
from ...logic.rules import Rules
from ...models.model import Model
from ...models.points import to_frame
from ..atoms import Atoms, Style
from ..bitsets import WORD
from ..queries import Mixer, answered_queries
from ..sample import Sample, default_rule, search_size
from .annealing.packing import PackedSample
from .annealing.search import search_list
from .tidy import tidy

_ONE_REAL_IN = 8  # at most, in a balanced sample
_SCOUTS = 8  # queries near each real row, which show the classes around it
_MOST_SCOUTED = 12_000
_EVEN_SHARE = 0.15  # of the queries, which are drawn near all rows alike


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
        anchors = _balanced_anchors(model, real, mixer, size - len(kept), rng, effort)
    else:
        kept, anchors = real, np.arange(size - len(real)) % len(real)
    return kept, answered_queries(model, mixer, anchors, rng, effort)


def _balanced_anchors(
    model: Model, real: Sample, mixer: Mixer, count: int, rng: np.random.Generator, effort: Effort
) -> Indices:
    """Return the real rows to draw `count` queries near, with as many for each class.

    A class gets rows by how near it is to them, whatever their own class. So its queries also show
    where it ends, and rules that find more of it are not rewarded for a loss of precision.
    """
    classes = np.unique(real.answers)
    scouted = np.arange(min(len(real), _MOST_SCOUTED))
    nearness = 1.0 * (real.answers == classes[:, None])
    for _ in range(_SCOUTS):
        if not effort.is_half_over():
            answers = model.predict(to_frame(mixer.draw(scouted, rng), model.features))
            nearness[:, scouted] = np.maximum(nearness[:, scouted], answers == classes[:, None])
    chances = (nearness / nearness.sum(axis=1, keepdims=True)).mean(axis=0)
    return rng.choice(len(real), count, p=(1 - _EVEN_SHARE) * chances + _EVEN_SHARE / len(real))
