"""Constants as numbers, and facts as single sortable keys."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .clauses import Atom, Constant, Variable
from .program import Program

Column = npt.NDArray[np.int32]
Keys = npt.NDArray[Any]


class Domain:
    """Rules make no new constants, so all are numbered once, in the order that `<` uses."""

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
        return np.fromiter(map(self.id_of.__getitem__, constants), np.int32, len(constants))

    def pack(self, columns: Sequence[Column | int], rows: int) -> Keys:
        """Keys sort as their rows do. They are integers where those are wide enough, else bytes."""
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
        """The columns of the keys, or only the `last` few."""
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
        columns = [map(self.constants.__getitem__, c.tolist()) for c in self.unpack(keys, arity)]
        rows = zip(*columns, strict=True) if arity else [()] * len(keys)
        return [Atom(predicate, row) for row in rows]


def distinct(keys: Keys) -> Keys:
    """Sorted. `np.unique` hashes first, which is several times slower here."""
    keys = np.sort(keys)
    return np.asarray(keys[np.append(True, keys[1:] != keys[:-1])]) if len(keys) else keys


def among(keys: Keys, run: Keys) -> npt.NDArray[np.bool_]:
    """Whether each key is in a sorted run."""
    if not len(run):
        return np.zeros(len(keys), np.bool_)
    return np.asarray(run.take(np.searchsorted(run, keys), mode="clip") == keys)
