"""Sets rows aside from a search, so that its result can be measured on them."""

import numpy as np

from ..core.arrays import Indices
from ..core.streams import Stream

_ONE_IN = 5


def hold_out(rows: int, seed: int, *, spare: bool = True) -> tuple[Indices, Indices]:
    """Return the rows to learn from, in random order, and the fifth that is held out.

    Without `spare`, no row is held out.
    """
    order = Stream.HOLD_OUT.rng(seed).permutation(rows)
    held = max(1, rows // _ONE_IN) if spare else 0
    return order[held:], np.sort(order[:held])
