"""Numbers the constants of a program, and packs each fact into a single sortable key."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain, count
from typing import Any

import numpy as np
import numpy.typing as npt

from ..core import limits
from ..core.arrays import Mask
from ..core.errors import LimitError
from .premises import Atom, makes_numbers
from .program import Program
from .terms import Constant, Variable, canonical_number, in_order

Column = npt.NDArray[np.int32]
"""One argument of many facts, as the numbers of its constants."""
Keys = npt.NDArray[Any]
"""Many facts of one predicate, each packed into one value."""
NO_CONSTANT = -1


class HerbrandUniverse:
    """Numbers every constant of some programs and atoms, at first in the order that `<` uses.

    Numbers that rules make come after those, up to `size` constants in all. `values` gives each
    constant's numeric value, which is NaN for text.
    """

    def __init__(self, programs: Iterable[Program], atoms: Iterable[Atom] = ()) -> None:
        columns: list[Iterable[Any]] = [atom.arguments for atom in atoms]
        stored, may_grow = 0, False
        for program in programs:
            for clause in program.clauses:
                columns += (part.arguments for part in (clause.head, *clause.body))
                may_grow = may_grow or makes_numbers(clause.body)
            for facts in program.facts:
                columns += facts.columns
                stored += len(facts)
        # Unlike a set, a dict keeps the order of the file, which is far quicker to sort.
        self.id_of: dict[Any, int] = dict.fromkeys(chain.from_iterable(columns), NO_CONSTANT)
        others = [value for value in self.id_of if not isinstance(value, str)]
        for variable in (value for value in others if isinstance(value, Variable)):
            del self.id_of[variable]
        numbers = sorted(value for value in others if not isinstance(value, Variable))
        if numbers and max(-numbers[0], numbers[-1]) >= 2**53:
            # A number that is written both ways is whole and so exact, whichever comes first.
            whole = {value: value for value in chain(*columns) if isinstance(value, int)}
            numbers = [whole.get(number, number) for number in numbers]
        texts = sorted([value for value in self.id_of if isinstance(value, str)])
        self.constants: list[Constant] = [*numbers, *texts]
        self.id_of.update(zip(self.constants, count()))
        self.stored_constants = len(self.constants)
        room = max(limits.NEW_NUMBERS, 10 * stored) if may_grow else 0
        self.size = max(2, len(self.constants) + room)
        self.values = np.empty(self.size)
        self.values[: len(self.constants)] = np.nan
        self.values[: len(numbers)] = numbers

    @property
    def is_in_order(self) -> bool:
        """Tell whether constants still compare as their numbers do."""
        return len(self.constants) == self.stored_constants

    def column_of_numbers(self, numbers: npt.NDArray[Any], *, create: bool) -> Column:
        """Return the constant for each number. NaN has none, nor has a new one without `create`."""
        places: Any = slice(None)
        if numbers.dtype != object and len(numbers) > 1:
            numbers, places = np.unique(numbers, return_inverse=True)
        ids = [self._id_of_number(canonical_number(each), create) for each in numbers.tolist()]
        return np.array(ids, np.int32)[places]  # type: ignore[no-any-return]

    def _id_of_number(self, number: float, create: bool) -> int:
        if number != number or not create:
            return self.id_of.get(number, NO_CONSTANT)
        if not (-(2**63) <= number < 2**63 if isinstance(number, int) else math.isfinite(number)):
            shown = f"{Decimal(number):.3e}" if isinstance(number, int) else "a number"
            raise LimitError(f"overflow: {shown} does not fit in 64 bits")
        if number not in self.id_of:
            if (at := len(self.constants)) == self.size:
                made = at - self.stored_constants
                raise LimitError(f"the rules made {made:,} new numbers, which is the limit")
            self.id_of[number], self.values[at] = at, number
            self.constants.append(number)
        elif isinstance(number, int):
            self.constants[self.id_of[number]] = number
        return self.id_of[number]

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
        """Return the facts that sorted keys stand for, in the order of their arguments."""
        return [Atom(predicate, row) for row in self.rows(keys, arity)]

    def rows(self, keys: Keys, arity: int) -> Iterable[tuple[Constant, ...]]:
        """Return the arguments that sorted keys stand for, in order."""
        columns = [map(self.constants.__getitem__, c.tolist()) for c in self.unpack(keys, arity)]
        rows = zip(*columns, strict=True) if arity else [()] * len(keys)
        return rows if self.is_in_order else sorted(rows, key=lambda row: list(map(in_order, row)))


def distinct(keys: Keys) -> Keys:
    """Return the distinct keys, sorted. `np.unique` hashes first, and is several times slower."""
    keys = np.sort(keys)
    is_first = np.ones(len(keys), np.bool_)
    is_first[1:] = keys[1:] != keys[:-1]
    return keys if is_first.all() else keys.compress(is_first)


def among(keys: Keys, run: Keys) -> Mask:
    """Tell for each key whether it is in a sorted run."""
    if not len(run):
        return np.zeros(len(keys), np.bool_)
    return np.asarray(run.take(run.searchsorted(keys), mode="clip") == keys)
