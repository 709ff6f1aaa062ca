"""Extracts a rule list: anneals it, and tidies the result.

Sixteen searches start, and the best go on. If even the best is wrong on over about 5% of rows,
later rounds without sums aim at their vote wherever 70% agree, so that seeds agree more.
"""

import numpy as np

from ...logic.rules import Rules
from ..bitsets import WORD
from ..filling import SearchRows
from ..sample import default_rule
from .annealing.packing import PackedSample
from .annealing.search import search_list
from .tidy import tidy


class ListFitter:
    """Fits a list of any size to the rows."""

    def __init__(self, rows: SearchRows) -> None:
        self._rows, self._packed = rows, None
        whole_words = np.resize(np.arange(len(rows.sample)), -(-len(rows.sample) // WORD) * WORD)
        self._sample, self._is_real = rows.sample[whole_words], rows.is_real[whole_words]
        if rows.atoms.tests and rows.effort.stop_reason != "interrupted":
            with rows.effort.interruptible():
                self._packed = PackedSample(self._sample, rows.atoms, rows.model.target, rows.style)

    def within(self, budget: int) -> Rules:
        """Return a list of at most `budget` conditions that agrees best with the model."""
        rows = self._rows
        if self._packed is None:
            return default_rule(rows.model, rows.real)
        found = search_list(
            self._packed, budget=budget, real_rows=len(rows.real), effort=rows.effort
        )
        return tidy(found, self._sample, self._is_real, rows.style)
