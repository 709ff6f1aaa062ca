"""Stores sets of rows as arrays of 64-bit words: row i is bit i % 64 of word i // 64."""

from typing import Any

import numpy as np
import numpy.typing as npt

from ..core.arrays import Mask

Bits = npt.NDArray[np.uint64]
WORD = 64


def pack(mask: Mask) -> Bits:
    """Pack the last axis of a mask into words, and pad the last word with zeros."""
    packed = np.packbits(mask, axis=-1, bitorder="little")
    words = np.zeros((*mask.shape[:-1], -(-mask.shape[-1] // WORD) * 8), np.uint8)
    words[..., : packed.shape[-1]] = packed
    return words.view("<u8")


def unpack(bits: Bits, rows: int) -> Mask:
    """Return the first `rows` bits of each set as a mask."""
    return np.unpackbits(bits.view(np.uint8), axis=-1, count=rows, bitorder="little").view(np.bool_)


def sizes(bits: Bits) -> npt.NDArray[Any]:
    """Count the rows in each set."""
    return np.asarray(np.bitwise_count(bits).sum(axis=-1, dtype=np.int64))
