"""Numbers the constants of a program, and packs each fact into a single sortable key."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from ..core.arrays import Mask
from .clauses import Atom, Constant, Variable
from .program import Program

Column = npt.NDArray[np.int32]
"""One argument of many facts, as the numbers of its constants."""
Keys = npt.NDArray[Any]
"""Many facts of one predicate, each packed into one value."""


class HerbrandUniverse:
    """Holds every constant of some programs and atoms, numbered in the order that `<` uses.

    Rules make no new constants, so they are numbered once. `values` gives each constant's numeric
    value, which is NaN for text.
    """

    def __init__(self, programs: Iterable[Program], atoms: Iterable[Atom] = ()) -> None:
        found: set[Any] = {argument for atom in atoms for argument in atom.arguments}
        for program in programs:
            for clause in program.clauses:
                found.update(*(part.arguments for part in (clause.head, *clause.body)))
            for facts in program.facts:
                found.update(*facts.columns)
        numbers = sorted(value for value in found if not isinstance(value, str | Variable))
        self.constants: list[Constant] = [*numbers, *sorted(v for v in found if isinstance(v, str))]
        self.id_of = {constant: at for at, constant in enumerate(self.constants)}
        self.size = max(2, len(self.constants))
        self.values = np.full(self.size, np.nan)
        self.values[: len(numbers)] = numbers

    def column(self, constants: Sequence[Constant]) -> Column:
        """Return the number of each constant."""
        return np.fromiter(map(self.id_of.__getitem__, constants), np.int32, len(constants))

    def pack(self, columns: Sequence[Column | int], rows: int) -> Keys:
        """Return one key for each row of these columns. Keys sort as their rows do.

        A key is an integer where 63 bits are enough, and otherwise a string of bytes.
        """
        space = self.size ** len(columns)
        if space >= 2**63:
            table = np.empty((rows, len(columns)), ">u4")
            for at, column in enumerate(columns):
                table[:, at] = column
            return table.view(f"S{4 * len(columns)}").ravel()
        keys: Keys = np.zeros(rows, np.int32 if space < 2**31 else np.int64)
        for at, column in enumerate(columns):
            if at:
                keys *= self.size
            keys += column
        return keys

    def unpack(self, keys: Keys, arity: int, last: int | None = None) -> list[Column]:
        """Return the columns that the keys were packed from, or only the `last` few."""
        wanted = arity if last is None else last
        if keys.dtype.kind == "S":
            table = np.ascontiguousarray(keys).view(">u4").reshape(-1, arity)
            return [table[:, at].astype(np.int32) for at in range(arity - wanted, arity)]
        columns = []
        for taken in range(1, wanted + 1):
            rest = keys // self.size if taken < arity else 0
            columns.append((keys - rest * self.size).astype(np.int32, copy=False))
            keys = rest  # type: ignore[assignment]
        return columns[::-1]

    def atoms(self, predicate: str, keys: Keys, arity: int) -> list[Atom]:
        """Return the facts that the keys stand for."""
        columns = [map(self.constants.__getitem__, c.tolist()) for c in self.unpack(keys, arity)]
        rows = zip(*columns, strict=True) if arity else [()] * len(keys)
        return [Atom(predicate, row) for row in rows]


def distinct(keys: Keys) -> Keys:
    """Return the distinct keys, sorted. `np.unique` hashes first, and is several times slower."""
    keys = np.sort(keys)
    return np.asarray(keys[np.append(True, keys[1:] != keys[:-1])]) if len(keys) else keys


def among(keys: Keys, run: Keys) -> Mask:
    """Tell for each key whether it is in a sorted run."""
    if not len(run):
        return np.zeros(len(keys), np.bool_)
    return np.asarray(run.take(np.searchsorted(run, keys), mode="clip") == keys)
