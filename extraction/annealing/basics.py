"""Small compiled steps on bitsets and random numbers.

The search uses loops where numpy would use slices and operators, which numba is slow to compile.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ...core.compiled import kernel
from ..bitsets import Bits

NONE = np.uint64(0)
ALL = ~NONE
ONE = np.uint64(1)


@intrinsic  # type: ignore[untyped-decorator]
def popcount(typing_context: Any, word: Any) -> Any:
    """The processor's own count of set bits."""
    return types.int64(types.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


@kernel
def size_of(bits: Bits) -> int:
    total = 0
    for word in range(len(bits)):
        total += popcount(bits[word])
    return total


@kernel
def overlap(left: Bits, right: Bits) -> int:
    total = 0
    for word in range(len(left)):
        total += popcount(left[word] & right[word])
    return total


@kernel
def assign(target: Bits, source: Bits) -> None:
    for word in range(len(target)):
        target[word] = source[word]


@kernel
def fill(target: Bits, value: np.uint64) -> None:
    for word in range(len(target)):
        target[word] = value


@kernel
def intersect(target: Bits, other: Bits) -> None:
    for word in range(len(target)):
        target[word] &= other[word]


@kernel
def new_bits(words: int) -> Bits:
    return np.empty(words, np.uint64)


@kernel
def below(limit: int, rng: np.random.Generator) -> int:
    return int(rng.random() * limit)


@kernel
def accepts(worsening: float, temperature: float, rng: np.random.Generator) -> bool:
    """The Metropolis rule."""
    return bool(worsening <= 0 or rng.random() < np.exp(-worsening / temperature))
