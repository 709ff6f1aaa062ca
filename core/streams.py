"""The random streams of one seed, so that no two steps of a run draw the same numbers.

Chain models number their streams by relation instead, and share no run with these.
"""

from enum import Enum, unique

import numpy as np


@unique
class Stream(Enum):
    """Names one use of randomness. Changing a number changes the results of every seed."""

    HOLD_OUT = 0
    ANNEALING = 1
    LIST_QUERIES = 2
    TREPAN_QUERIES = 3
    DNF_QUERIES = 5
    BOOLEAN_MEASURING = 6
    BOOLEAN_SEARCH = 7
    PROOF = 8
    BOX_SAMPLE = 9
    KBANN_TRAINING = 10
    FOLDS = 11
    SUSPECT_VALUES = 12
    FORMULA_ROWS = 13
    PROBES = 14
    REASONS = 15
    DIFF_QUERIES = 16
    SCORECARD = 17
    CHOOSING = 18
    TIGHTENING = 19

    def rng(self, seed: int) -> np.random.Generator:
        """Return a new generator for this stream of `seed`."""
        return np.random.default_rng([seed, self.value])
