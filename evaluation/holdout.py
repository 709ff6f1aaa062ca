"""The rows that are kept from a search, to measure its result on."""

import numpy as np

from ..core.arrays import Indices
from ..core.streams import Stream

_ONE_IN = 5


def hold_out(rows: int, seed: int, *, spare: bool = True) -> tuple[Indices, Indices]:
    """The rows to learn from in random order, and the rest. Without `spare` there is no rest."""
    order = Stream.HOLD_OUT.rng(seed).permutation(rows)
    held = max(1, rows // _ONE_IN) if spare else 0
    return order[held:], np.sort(order[:held])
