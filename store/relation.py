"""The facts of one predicate, in the rounds that they arrived in, with sorted indexes on demand."""

from collections.abc import Iterator, Sequence

import numpy as np
import numpy.typing as npt

from .domain import Column, Domain, Keys, among, distinct

Positions = npt.NDArray[np.intp]

_LARGEST_BITMAP = 1 << 27
_BITMAP_BYTES_PER_FACT = 512


class Runs:
    """A set of keys as sorted runs, each over twice the next, so that adding stays cheap."""

    def __init__(self) -> None:
        self.runs: list[Keys] = []

    def add(self, run: Keys) -> None:
        parts, size = [run], len(run)
        while self.runs and len(self.runs[-1]) <= 2 * size:
            parts.append(self.runs.pop())
            size += len(parts[-1])
        if len(parts) > 1:
            run = np.concatenate(parts)
            parts.clear()
            run.sort()
        if size:
            self.runs.append(run)


class Relation:
    """A fact that is added stays unseen by joins until `end_round`."""

    def __init__(self, domain: Domain, arity: int) -> None:
        self.domain, self.arity = domain, arity
        self.size = 0
        self.rounds: list[tuple[int, Keys]] = []
        self._pending: list[Keys] = []
        self._known = Runs()
        self._bitmap: npt.NDArray[np.bool_] | None = None
        self._indexes: dict[tuple[int, ...], tuple[Runs, int]] = {}

    def add(self, keys: Keys) -> int:
        """Returns how many were new."""
        if self._bitmap is not None:
            keys = distinct(keys[~self._bitmap[keys]])
            self._bitmap[keys] = True
        else:
            keys = distinct(keys)
            self._known.add(keys := keys[~self.contains(keys)])
        self._pending += [keys] if len(keys) else []
        self.size += len(keys)
        space = self.domain.size**self.arity
        if self._bitmap is None and space <= min(
            _LARGEST_BITMAP, _BITMAP_BYTES_PER_FACT * self.size
        ):
            self._bitmap = np.zeros(space, np.bool_)
            while self._known.runs:
                self._bitmap[self._known.runs.pop()] = True
        return len(keys)

    def end_round(self, number: int) -> list[Keys]:
        """The facts of this round, in sorted pieces."""
        arrived, self._pending = self._pending, []
        self.rounds += [(number, keys) for keys in arrived]
        return arrived

    def contains(self, keys: Keys) -> npt.NDArray[np.bool_]:
        """Counts facts of the open round too."""
        if self._bitmap is not None:
            return np.asarray(self._bitmap[keys])
        found = np.zeros(len(keys), np.bool_)
        for run in self._known.runs:
            found |= among(keys, run)
        return found

    @property
    def is_settled(self) -> bool:
        return not self._pending

    def pieces(self) -> list[Keys]:
        return [keys for _, keys in self.rounds]

    def keys(self) -> Keys:
        """All of them, sorted."""
        return np.sort(np.concatenate([self.domain.pack([0] * self.arity, 0), *self.pieces()]))

    def matches(
        self, order: tuple[int, ...], prefix: Sequence[Column | int], rows: int
    ) -> Iterator[tuple[Keys, Positions, Positions]]:
        """Runs of facts with their columns in `order`, and where each prefix starts and ends."""
        domain, free = self.domain, self.arity - len(prefix)
        lowest = highest = None
        for run in self._index(order).runs:
            if len(prefix) == 1 and rows > domain.size // 4 and isinstance(prefix[0], np.ndarray):
                firsts = domain.pack(
                    [np.arange(domain.size, dtype=np.int32), *[0] * free], domain.size
                )
                edges = np.append(np.searchsorted(run, firsts), len(run))
                yield run, edges[prefix[0]], edges[1:][prefix[0]]
                continue
            if lowest is None or highest is None:
                lowest, highest = (
                    domain.pack([*prefix, *[end] * free], rows) for end in (0, domain.size - 1)
                )
            yield run, np.searchsorted(run, lowest), np.searchsorted(run, highest, "right")

    def _index(self, order: tuple[int, ...]) -> Runs:
        runs, indexed = self._indexes.get(order) or (Runs(), 0)
        if indexed < len(self.rounds):
            keys = np.concatenate([keys for _, keys in self.rounds[indexed:]])
            if order != tuple(range(self.arity)):
                columns = self.domain.unpack(keys, self.arity)
                keys = self.domain.pack([columns[at] for at in order], len(keys))
            keys.sort()
            runs.add(keys)
        self._indexes[order] = runs, len(self.rounds)
        return runs
