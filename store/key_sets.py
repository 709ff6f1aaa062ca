"""Holds sets of packed facts: as sorted arrays or as bits."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import numpy.typing as npt

from ..core.arrays import Mask
from ..core.threads import in_threads

Keys = npt.NDArray[Any]
"""Many facts of one predicate, each packed into one value."""

_LARGEST_WITHOUT_PAGES = 1 << 26
_PAGE_NUMBER_BITS = 21
_KEYS_FOR_A_THREAD = 1 << 15
_SPACE_PER_MARKED_KEY = 16  # up to which marking keys in an array is quicker than sorting them
_FEW_KEYS = 2_000
_KEYS_PER_MERGED_RUN = 64  # from which merging runs is quicker than sorting anew


def distinct(keys: Keys) -> Keys:
    """Return the distinct keys, sorted. A join often gives them in order, or in a narrow range."""
    if len(keys) < 2 or not (descents := int(np.count_nonzero(keys[1:] <= keys[:-1]))):
        return keys
    if keys.dtype.kind == "i" and len(keys) > _FEW_KEYS:
        lowest = keys.min()
        if (span := int(keys.max()) - int(lowest) + 1) <= _SPACE_PER_MARKED_KEY * len(keys):
            marks = np.zeros(span, np.bool_)
            marks[np.subtract(keys, lowest, dtype=np.intp)] = True
            return np.asarray(marks.nonzero()[0].astype(keys.dtype) + lowest)
    has_long_runs = descents < 16 or descents * _KEYS_PER_MERGED_RUN < len(keys)
    keys = np.sort(keys, kind="stable" if has_long_runs else None)
    is_first = np.ones(len(keys), np.bool_)
    is_first[1:] = keys[1:] != keys[:-1]
    return keys if is_first.all() else keys.compress(is_first)


def union(pieces: Sequence[Keys], threads: int = 1) -> Keys:
    """Return the distinct keys of sorted pieces, sorted. The threads share the range of keys."""
    pieces = sorted((piece for piece in pieces if len(piece)), key=lambda p: p[0]) or pieces[:1]
    if len(pieces) == 1:
        return pieces[0]
    size = sum(map(len, pieces))
    if lie_apart(pieces):
        return np.concatenate(pieces)
    if size < 2 * _KEYS_FOR_A_THREAD:
        return distinct(np.concatenate(pieces))
    parts = max(min(threads, size // _KEYS_FOR_A_THREAD), size >> 19)
    sample = np.sort(np.concatenate([piece[:: size // (64 * parts) + 1] for piece in pieces]))
    bounds = sample[np.arange(1, parts) * len(sample) // parts]
    edges = [[0, *piece.searchsorted(bounds).tolist(), len(piece)] for piece in pieces]

    def merged(part: int) -> Keys:
        shares = [p[at[part] : at[part + 1]] for p, at in zip(pieces, edges, strict=True)]
        return distinct(np.concatenate(shares))

    return np.concatenate(in_threads(merged, range(parts), threads))


def lie_apart(pieces: Sequence[Keys]) -> bool:
    """Tell whether sorted pieces, none of them empty, cover ranges that do not overlap."""
    ranges = sorted((piece[0], piece[-1]) for piece in pieces)
    return all(last < first for (_, last), (first, _) in pairwise(ranges))


def among(keys: Keys, run: Keys) -> Mask:
    """Tell for each key whether it is in a sorted run."""
    if not len(run):
        return np.zeros(len(keys), np.bool_)
    return np.asarray(run.take(run.searchsorted(keys), mode="clip") == keys)


class Bitmap:
    """Holds a bit for every key below `space`.

    A large space is cut into pages, and only those that hold a key are stored. All others share
    page 0, which stays empty.
    """

    def __init__(self, space: int) -> None:
        self._shift = max(space.bit_length() - _PAGE_NUMBER_BITS, 3)
        is_paged = space > _LARGEST_WITHOUT_PAGES
        self._start_of = np.zeros((space >> self._shift) + 1, np.int32) if is_paged else None
        self._used = 1 << self._shift - 3 if is_paged else space // 8 + 1
        self._bytes = np.zeros(self._used, np.uint8)

    def add(self, keys: Keys, most_bytes: int) -> bool:
        """Add keys that are sorted, distinct and new, and tell whether there was room for them."""
        if self._start_of is not None:
            pages, page_bytes = keys >> self._shift, 1 << self._shift - 3
            missing = distinct(pages.compress(self._start_of.take(pages) == 0))
            if (used := self._used + len(missing) * page_bytes) > min(most_bytes, 2**30):
                return False
            self._start_of[missing], self._used = np.arange(self._used, used, page_bytes), used
            if used > len(self._bytes):
                self._bytes = np.pad(self._bytes, (0, used * 3 // 2 - len(self._bytes)))
        np.add.at(self._bytes, self._byte_of(keys), _bit_of(keys))
        return True

    def contains(self, keys: Keys) -> Mask:
        return np.asarray((self._bytes.take(self._byte_of(keys), mode="wrap") & _bit_of(keys)) != 0)

    def _byte_of(self, keys: Keys) -> Keys:
        if self._start_of is None:
            return keys >> 3
        starts = self._start_of.take(keys >> self._shift, mode="wrap")
        return np.asarray(starts + ((keys & (1 << self._shift) - 1) >> 3))


def _bit_of(keys: Keys) -> npt.NDArray[np.uint8]:
    return np.asarray(np.uint8(1) << (keys.astype(np.uint8) & 7))
