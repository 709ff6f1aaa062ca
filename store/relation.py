"""Stores the facts of one predicate by the round that found them, with indexes on demand."""

from collections import Counter
from collections.abc import Iterator, Sequence
from threading import Lock

import numpy as np

from ..core.arrays import Indices, Mask
from .key_sets import Bitmap, Keys, among, distinct, lie_apart, union
from .universe import Column, HerbrandUniverse

_LARGEST_BITMAP = 1 << 38
_LOOKUPS_FOR_PAGES = 1 << 16  # that pay for the table of the largest bitmap
_BITMAP_BYTES, _BITMAP_BYTES_PER_FACT = 1 << 24, 16
_MOST_LOOKUPS_THAT_PAY = 1 << 23  # for as many bytes as a fact does
_MOST_PENDING = 1 << 22  # keys that may repeat, unless there are more that do not


class Runs:
    """Holds a set of keys as sorted runs, each over four times the next, so adding is cheap."""

    def __init__(self) -> None:
        self.runs: list[Keys] = []
        self._starts: dict[int, Indices] = {}
        self._lookups: Counter[int] = Counter()

    def add(self, run: Keys) -> None:
        """Add a sorted run of new keys, merging it with the runs that are not much longer."""
        parts, size = [run], len(run)
        while self.runs and len(self.runs[-1]) <= 4 * size:
            parts.append(self.runs.pop())
            size += len(parts[-1])
        if len(parts) > 1:
            run = np.concatenate(parts)
            parts.clear()
            run.sort(kind="stable")  # which merges sorted parts in one pass
        if size:
            self._starts.pop(len(self.runs), None)
            self._lookups.pop(len(self.runs), None)
            self.runs.append(run)

    def starts(
        self, at: int, lookups: int, universe: HerbrandUniverse, arity: int
    ) -> Indices | None:
        """Return where each constant's facts begin in one run, and where the last one's end.

        It returns None until the run has had enough lookups to pay for that table.
        """
        constants = len(universe.constants)
        if len(self._starts.get(at, ())) != constants + 1:
            self._lookups[at] += lookups
            if self._lookups[at] <= constants // 8:
                return None
            firsts = universe.pack(
                [np.arange(constants, dtype=np.int32), *[0] * (arity - 1)], constants
            )
            self._starts[at] = np.append(self.runs[at].searchsorted(firsts), len(self.runs[at]))
            self._lookups[at] = 0
        return self._starts[at]


class Relation:
    """Holds the facts of one predicate.

    Nothing that can be read changes before `end_round`, so many threads may read and add at once.
    """

    def __init__(self, universe: HerbrandUniverse, arity: int) -> None:
        self.universe, self.arity = universe, arity
        self.size = 0
        self.rounds: list[tuple[int, Keys]] = []
        self._pending: list[Keys] = []
        self._pending_keys, self._surely_new = 0, 0
        self._bitmap: Bitmap | None = None
        self._lookups, self._next_try = 0, 0
        self._indexes: dict[tuple[int, ...], tuple[Runs, int]] = {}
        self._lock = Lock()

    def add(self, keys: Keys) -> int:
        """Add facts to the open round. Return a number of new facts that it has at least."""
        if not self.size:
            keys = distinct(keys)
        elif self._bitmap is not None:
            keys = distinct(keys.compress(~self.contains(keys)))
        else:  # sorted keys are found more quickly in sorted runs
            keys = distinct(keys)
            keys = keys.compress(~self.contains(keys))
        with self._lock:
            self._pending += [keys] if len(keys) else []
            self._pending_keys += len(keys)
            if self._pending_keys > max(_MOST_PENDING, 2 * self._surely_new):
                if not lie_apart(self._pending):
                    self._pending = [union(self._pending)]
                self._pending_keys = self._surely_new = sum(map(len, self._pending))
            self._surely_new = max(self._surely_new, len(keys))
            return self._surely_new

    def end_round(self, number: int, threads: int = 1) -> Keys | None:
        """Close the open round under this number, and return its facts sorted, if it has any."""
        if not self._pending:
            return None
        keys = union(self._pending, threads)
        self._pending, self._pending_keys, self._surely_new = [], 0, 0
        self.rounds.append((number, keys))
        self.size += len(keys)
        if self._bitmap is not None:
            self._fill(self._bitmap, [keys])
        return keys

    def contains(self, keys: Keys) -> Mask:
        """Tell for each key whether it is a fact."""
        if (bitmap := self._bitmap_for(len(keys))) is not None:
            return bitmap.contains(keys)
        found = np.zeros(len(keys), np.bool_)
        for run in self._index(tuple(range(self.arity))).runs:
            found |= among(keys, run)
        return found

    def _bitmap_for(self, lookups: int) -> Bitmap | None:
        """Return the facts as a bitmap. Building one is tried each time that the lookups double."""
        if self._bitmap is None and (space := self.universe.size**self.arity) <= _LARGEST_BITMAP:
            with self._lock:
                self._lookups += lookups
                cost = max(min(space >> 14, _LOOKUPS_FOR_PAGES), self.size // 8)
                if self._bitmap is None and self._lookups >= max(cost, self._next_try):
                    self._next_try = 2 * self._lookups
                    self._fill(Bitmap(space), self.pieces())
        return self._bitmap

    def _fill(self, bitmap: Bitmap, pieces: Sequence[Keys]) -> None:
        """Add facts to a bitmap and keep it, unless they are too scattered for one."""
        worth = max(self.size, min(self._lookups, _MOST_LOOKUPS_THAT_PAY))
        room = _BITMAP_BYTES + _BITMAP_BYTES_PER_FACT * worth
        self._bitmap = bitmap if all(bitmap.add(piece, room) for piece in pieces) else None

    def pieces(self) -> list[Keys]:
        """Return the facts in sorted pieces."""
        return [keys for _, keys in self.rounds]

    def keys(self) -> Keys:
        """Return the facts, sorted."""
        return union([self.universe.pack([0] * self.arity, 0), *self.pieces()])

    def matches(
        self, order: tuple[int, ...], prefix: Sequence[Column | int], rows: int
    ) -> Iterator[tuple[Keys, Indices, Indices]]:
        """Look up the facts whose first columns, taken in `order`, equal each row of `prefix`.

        Yields each run of the index, with where every row's matches start and end in it.
        """
        universe, free = self.universe, self.arity - len(prefix)
        index, lowest, highest = self._index(order), None, None
        for at, run in enumerate(index.runs):
            is_simple = len(prefix) == 1 and isinstance(prefix[0], np.ndarray)
            if is_simple and (starts := index.starts(at, rows, universe, self.arity)) is not None:
                yield run, starts.take(prefix[0]), starts[1:].take(prefix[0])
                continue
            if lowest is None or highest is None:
                lowest, highest = (
                    universe.pack([*prefix, *[end] * free], rows) for end in (0, universe.size - 1)
                )
            yield run, run.searchsorted(lowest), run.searchsorted(highest, "right")

    def _index(self, order: tuple[int, ...]) -> Runs:
        """Return the facts sorted with their columns in `order`, adding any new rounds first."""
        with self._lock:
            runs, indexed = self._indexes.get(order) or (Runs(), 0)
            if new := [keys for _, keys in self.rounds[indexed:]]:
                if order == tuple(range(self.arity)):
                    runs.add(union(new))
                else:
                    columns = self.universe.unpack(keys := np.concatenate(new), self.arity)
                    runs.add(distinct(self.universe.pack([columns[at] for at in order], len(keys))))
            self._indexes[order] = runs, len(self.rounds)
            return runs
