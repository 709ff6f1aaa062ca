"""Stores the facts of one predicate by the round that found them, with sorted indexes on demand."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ..core.arrays import Indices, Mask
from .universe import Column, HerbrandUniverse, Keys, among, distinct

_LARGEST_BITMAP = 1 << 27
_BITMAP_BYTES_PER_FACT = 512


class Runs:
    """Holds a set of keys as sorted runs, each over twice the next, so that adding is cheap."""

    def __init__(self) -> None:
        self.runs: list[Keys] = []
        self._starts: dict[int, Indices] = {}
        self._lookups: Counter[int] = Counter()

    def add(self, run: Keys) -> None:
        """Add a sorted run, merging it with the runs that are not much longer."""
        parts, size = [run], len(run)
        while self.runs and len(self.runs[-1]) <= 2 * size:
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
    """Holds the facts of one predicate. Joins do not see an added fact until `end_round`.

    Membership is looked up in sorted runs, or in a bitmap once the facts are dense enough.
    """

    def __init__(self, universe: HerbrandUniverse, arity: int) -> None:
        self.universe, self.arity = universe, arity
        self.size = 0
        self.rounds: list[tuple[int, Keys]] = []
        self._pending: list[Keys] = []
        self._known = Runs()
        self._bitmap: Mask | None = None
        self._indexes: dict[tuple[int, ...], tuple[Runs, int]] = {}

    def add(self, keys: Keys) -> int:
        """Add facts to the open round, and return how many were new."""
        if self._bitmap is not None:
            keys = distinct(keys.compress(~self._bitmap.take(keys)))
            self._bitmap[keys] = True
        else:
            keys = distinct(keys)
            self._known.add(keys := keys[~self.contains(keys)])
        if len(keys):
            self._pending.append(keys)
        self.size += len(keys)
        space = self.universe.size**self.arity
        is_dense = space <= min(_LARGEST_BITMAP, _BITMAP_BYTES_PER_FACT * self.size)
        if self._bitmap is None and is_dense:
            self._bitmap = np.zeros(space, np.bool_)
            while self._known.runs:
                self._bitmap[self._known.runs.pop()] = True
        return len(keys)

    def end_round(self, number: int) -> list[Keys]:
        """Close the open round under this number, and return its facts in sorted pieces."""
        arrived, self._pending = self._pending, []
        self.rounds += [(number, keys) for keys in arrived]
        return arrived

    def contains(self, keys: Keys) -> Mask:
        """Tell for each key whether it is a fact, counting those of the open round."""
        if self._bitmap is not None:
            return np.asarray(self._bitmap.take(keys))
        found = np.zeros(len(keys), np.bool_)
        for run in self._known.runs:
            found |= among(keys, run)
        return found

    @property
    def is_settled(self) -> bool:
        """Tell whether the open round is empty."""
        return not self._pending

    def pieces(self) -> list[Keys]:
        """Return the facts of the closed rounds, in sorted pieces."""
        return [keys for _, keys in self.rounds]

    def keys(self) -> Keys:
        """Return the facts of the closed rounds, sorted."""
        return np.sort(np.concatenate([self.universe.pack([0] * self.arity, 0), *self.pieces()]))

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
        runs, indexed = self._indexes.get(order) or (Runs(), 0)
        if indexed < len(self.rounds):
            keys = np.concatenate([keys for _, keys in self.rounds[indexed:]])
            if order != tuple(range(self.arity)):
                columns = self.universe.unpack(keys, self.arity)
                keys = self.universe.pack([columns[at] for at in order], len(keys))
            keys.sort()
            runs.add(keys)
        self._indexes[order] = runs, len(self.rounds)
        return runs
