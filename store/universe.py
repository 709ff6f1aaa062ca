"""Numbers the constants of a program, and packs each fact into a single sortable key."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import chain, count
from typing import Any

import numpy as np
import numpy.typing as npt

from ..core import limits
from ..core.errors import LimitError
from .clauses import ANSWER, Clause
from .key_sets import Keys, distinct
from .premises import Atom, Premise, comparisons_of, makes_constants
from .program import Facts, Program
from .terms import Constant, Variable, canonical_number, in_order

Column = npt.NDArray[np.int32]
"""One argument of many facts, as the numbers of its constants."""
NO_CONSTANT = -1
_TIGHT_ROOM = 1_000


class HerbrandUniverse:
    """Numbers every constant of some programs and atoms, at first in the order that `<` uses.

    Constants that rules make come after those, up to `size` constants in all. `values` gives each
    constant's numeric value, which is NaN for text. One that `is_tight` has little room for new
    constants, so its keys are shorter and far quicker.
    """

    def __init__(
        self, programs: Iterable[Program], atoms: Iterable[Atom] = (), *, is_tight: bool = False
    ) -> None:
        columns: list[Iterable[Any]] = list(map(_constants, atoms))
        self._programs, self._made_characters = list(programs), 0
        stored, may_grow, bounds = 0, False, [0]
        for program in self._programs:
            for clause in program.clauses:
                columns += (_constants(part) for part in (clause.head, *clause.body))
                may_grow = may_grow or makes_constants(clause.body)
                stated = (a for test in comparisons_of(clause.body) for a in test.arguments)
                bounds += (abs(a) for a in stated if isinstance(a, int) and abs(a) <= limits.FACTS)
            for facts in program.facts:
                columns += facts.columns
                stored += len(facts)
        # Unlike a set, a dict keeps the order of the file, which is far quicker to sort.
        self.id_of: dict[Any, int] = dict.fromkeys(chain.from_iterable(columns), NO_CONSTANT)
        numbers = sorted([value for value in self.id_of if not isinstance(value, str)])
        if numbers and max(-numbers[0], numbers[-1]) >= 2**53:
            # A number that is written both ways is whole and so exact, whichever comes first.
            whole = {value: value for value in chain(*columns) if isinstance(value, int)}
            numbers = [whole.get(number, number) for number in numbers]
        texts = sorted([value for value in self.id_of if isinstance(value, str)])
        self.constants: list[Constant] = [*numbers, *texts]
        self.id_of.update(zip(self.constants, count()))
        self.stored_constants = len(self.constants)
        room = max(limits.NEW_CONSTANTS, 10 * stored, 2 * max(bounds)) if may_grow else 0
        room = min(room, max(_TIGHT_ROOM, len(self.constants))) if is_tight else room
        self._may_grow = may_grow
        self.size = max(2, len(self.constants) + room)
        self.values = np.empty(self.size)
        self.values[: len(self.constants)] = np.nan
        self.values[: len(numbers)] = numbers

    @property
    def is_in_order(self) -> bool:
        """Tell whether constants still compare as their numbers do."""
        return len(self.constants) == self.stored_constants

    @property
    def is_full(self) -> bool:
        """Tell whether rules have made as many constants as there is room for."""
        return self._may_grow and len(self.constants) == self.size

    @property
    def texts_are_in_order(self) -> bool:
        """Tell whether that holds of the texts, at least."""
        return not self._made_characters

    def column_of_numbers(self, numbers: npt.NDArray[Any], *, create: bool) -> Column:
        """Return the constant for each number. NaN has none, nor has a new one without `create`."""
        places: Any = slice(None)
        if numbers.dtype != object and len(numbers) > 1:
            with np.errstate(invalid="ignore"):
                wholes = numbers.astype(np.int32)
            present = distinct(wholes) if (wholes == numbers).all() else np.unique(numbers)
            numbers, places = present, present.searchsorted(numbers)
        values = (None if each != each else canonical_number(each) for each in numbers.tolist())
        return np.asarray(self.column_of(values, create=create)[places])

    def column_of(self, values: Iterable[Constant | None], *, create: bool) -> Column:
        """Return the constant for each value. None has none, nor has a new one without `create`."""
        if not create:
            return np.array([self.id_of.get(value, NO_CONSTANT) for value in values], np.int32)
        return np.array([NO_CONSTANT if v is None else self._made(v) for v in values], np.int32)

    def _made(self, value: Constant) -> int:
        """Return the number of a constant that a rule made, which may be new."""
        if not isinstance(value, str) and not _fits_64_bits(value):
            shown = f"{Decimal(value):.3e}" if isinstance(value, int) else "a number"
            raise LimitError(f"overflow: {shown} does not fit in 64 bits")
        if value not in self.id_of:
            if (at := len(self.constants)) == self.size:
                made = at - self.stored_constants
                raise LimitError(f"the rules made {made:,} new values, which is the limit")
            if isinstance(value, str):
                self._made_characters += len(value) + 1
                require_few_characters(self._made_characters)
            self.id_of[value], self.values[at] = at, np.nan if isinstance(value, str) else value
            self.constants.append(value)
        elif type(self.constants[self.id_of[value]]) is not type(value):
            # Whichever form were kept, the order of the rules would decide how it is computed with.
            raise LimitError(f"overflow: {value} is both a whole number and a float, which rounds")
        return self.id_of[value]

    def ordinal(self, value: Constant | None) -> Constant | None:
        """Number the texts as they were loaded. Any other gets a large number, from its hash."""
        if not isinstance(value, str) or value in self._ordinals:
            return self._ordinals.get(value, value)
        digest = hashlib.blake2b(value.encode(errors="surrogatepass"), digest_size=8).digest()
        return 2**62 + int.from_bytes(digest) // 4

    @cached_property
    def _ordinals(self) -> dict[Any, int]:
        parts: list[Facts | Clause] = []
        for program in self._programs:
            parts += [*program.facts, *(c for c in program.clauses if c.head.predicate != ANSWER)]
        parts.sort(key=lambda part: part.line or math.inf)  # the program's text, then its files
        rows = chain.from_iterable(
            zip(*part.columns, strict=True)
            if isinstance(part, Facts)
            else (each.arguments for each in (part.head, *part.body))
            for part in parts
        )
        texts = dict.fromkeys(value for row in rows for value in row if isinstance(value, str))
        return dict(zip(texts, count()))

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


def _constants(premise: Premise) -> list[Constant]:
    return [argument for argument in premise.arguments if not isinstance(argument, Variable)]


def _fits_64_bits(number: float) -> bool:
    return -(2**63) <= number < 2**63 if isinstance(number, int) else math.isfinite(number)


def require_few_characters(characters: int) -> None:
    """Raise LimitError if rules have made too much text."""
    if characters > limits.NEW_CHARACTERS:
        most = f"{limits.NEW_CHARACTERS:,} characters"
        raise LimitError(f"the rules made over {most} of text, which is the limit")
