"""Fills the user's rows up with queries, to give a search enough rows to work on."""

from functools import cached_property

import numpy as np

from ..core.arrays import Indices
from ..core.effort import Effort
from ..core.streams import Stream
from ..logic.conditions import Concepts
from ..models.model import Model
from ..models.points import to_frame
from .atoms import Atoms, Style
from .queries import Mixer, answered_queries
from .sample import Matrix, Sample, search_size

_ONE_REAL_IN = 8  # at most, in a balanced sample
_SCOUTS = 8  # queries near each real row, which show the classes around it
_MOST_SCOUTED = 12_000
_EVEN_SHARE = 0.15  # of the queries, which are drawn near all rows alike
_MOST_MIXED = 1 << 14  # of the rows of a table that needs no filling


class SearchRows:
    """Holds the real rows and queries in random order, and the tests that a search may use.

    `real` must be in random order too.
    """

    def __init__(
        self, model: Model, real: Sample, concepts: Concepts, style: Style, effort: Effort
    ) -> None:
        self.model, self.real, self.style, self.effort = model, real, style, effort
        self.atoms = Atoms.of(real.rows, model.features, concepts)
        size, rng = search_size(model, len(real)), Stream.LIST_QUERIES.rng(effort.seed)
        self.has_queries = bool(self.atoms.tests) and (size > len(real) or style.balanced)
        kept, queries, self._anchors = real, real[:0], np.arange(min(len(real), _MOST_MIXED))
        with effort.interruptible():
            if self.has_queries:
                effort.report(0, "asking the model")
                if style.balanced:
                    # Real rows keep the classes' own shares, so most of them give way to queries.
                    kept = real[: size // _ONE_REAL_IN]
                    self._anchors = self._balanced_anchors(size - len(kept), rng)
                else:
                    self._anchors = np.arange(size - len(real)) % len(real)
                queries = answered_queries(model, self._mixer, self._anchors, rng, effort)
        order = rng.permutation(len(kept) + len(queries))
        self.sample, self.is_real = (kept + queries)[order], order < len(kept)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Matrix, Indices]:
        """Return new queries like those of the sample, and the real row that each lies near."""
        is_even = self.has_queries and not self.style.balanced
        anchors = rng.choice(len(self.real) if is_even else self._anchors, count)
        return self._mixer.draw(anchors, rng), anchors

    @cached_property
    def _mixer(self) -> Mixer:
        rows = self.real.rows if self.has_queries else self.real.rows[:_MOST_MIXED]
        return Mixer(rows, self.model.features)

    def _balanced_anchors(self, count: int, rng: np.random.Generator) -> Indices:
        """Return the real rows to draw `count` queries near, with as many for each class.

        A class gets rows by how near it is to them, whatever their own class. So its queries also
        show where it ends, and rules that find more of it are not rewarded for a loss of precision.
        """
        model, real = self.model, self.real
        classes = np.unique(real.answers)
        scouted = np.arange(min(len(real), _MOST_SCOUTED))
        nearness = 1.0 * (real.answers == classes[:, None])
        for _ in range(_SCOUTS):
            if not self.effort.is_half_over():
                answers = model.predict(to_frame(self._mixer.draw(scouted, rng), model.features))
                nearness[:, scouted] = np.maximum(nearness[:, scouted], answers == classes[:, None])
        chances = (nearness / nearness.sum(axis=1, keepdims=True)).mean(axis=0)
        return rng.choice(len(real), count, p=(1 - _EVEN_SHARE) * chances + _EVEN_SHARE / len(real))
