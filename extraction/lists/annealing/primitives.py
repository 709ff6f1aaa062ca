"""Provides the compiled loops over bitsets and the random draws that the search is built from.

They stand in for numpy's slice assignments and operators, which numba is slow to compile.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ....core.compiled import inner_kernel
from ...bitsets import Bits

NO_BITS = np.uint64(0)
ALL_BITS = ~NO_BITS
ONE = np.uint64(1)


@intrinsic  # type: ignore[untyped-decorator]
def popcount(typing_context: Any, word: Any) -> Any:
    """Count the set bits of a word with the processor's own instruction."""
    return types.int64(types.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


@inner_kernel
def count_common(left: Bits, right: Bits) -> int:
    """Count the rows that are in both sets."""
    total = 0
    for word in range(len(left)):
        total += popcount(left[word] & right[word])
    return total


@inner_kernel
def copy_bits(target: Bits, source: Bits) -> None:
    for word in range(len(target)):
        target[word] = source[word]


@inner_kernel
def fill(target: Bits, value: np.uint64) -> None:
    """Set every word of `target` to `value`."""
    for word in range(len(target)):
        target[word] = value


@inner_kernel
def intersect(target: Bits, other: Bits) -> None:
    """Remove from `target` the rows that are not in `other`."""
    for word in range(len(target)):
        target[word] &= other[word]


@inner_kernel
def random_below(limit: int, rng: np.random.Generator) -> int:
    """Draw an integer from 0 to `limit - 1`. A limit of 0 gives 0."""
    return int(rng.random() * limit)


@inner_kernel
def metropolis_accepts(worsening: float, temperature: float, rng: np.random.Generator) -> bool:
    """Accept every improvement, and a worsening with probability exp(-worsening / temperature)."""
    return worsening <= 0 or rng.random() < math.exp(-worsening / temperature)
