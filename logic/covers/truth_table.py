"""Minimises a function of few variables through its truth table, held in one long integer.

Bit i of a table is the value where variable v equals bit v of i. So the halves of a table are the
two cofactors of its last variable, and equal sub-tables are worked out once.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ...core import limits
from ...core.arrays import Mask
from ...core.effort import Effort
from .cubes import Cube, literal, literals_of, require_at_most


def variable_table(variable: int, variables: int) -> int:
    """Return the truth table of one variable among `variables`."""
    run = 1 << variable
    table = ((1 << run) - 1) << run
    for doubled in range(variable + 1, variables):
        table |= table << (1 << doubled)
    return table


class TruthTable:
    """Implements `BooleanFunction` on the truth tables of the on-set and the off-set."""

    def __init__(self, on: int, off: int, variables: int, effort: Effort) -> None:
        self.variables = variables
        self._on, self._effort = on, effort
        self._full = [(1 << (1 << size)) - 1 for size in range(variables + 1)]
        self._allowed = self._full[-1] ^ off
        self._is_on = _as_array(on, variables)

    @classmethod
    def of_cubes(cls, cubes: Sequence[Cube], variables: int, effort: Effort) -> "TruthTable":
        """Return the function that is on inside the cubes and off elsewhere."""
        on = _table_of(cubes, variables)
        return cls(on, on ^ (1 << (1 << variables)) - 1, variables, effort)

    def quick_cover(self) -> list[Cube]:
        """Return the irredundant sum of products of Minato and Morreale."""

        @cache
        def cover(needed: int, allowed: int, size: int) -> tuple[list[Cube], int]:
            if not needed or allowed == self._full[size]:
                return ([0], allowed) if needed else ([], 0)
            self._effort.check()
            (need0, need1), (may0, may1) = self._halves(needed, size), self._halves(allowed, size)
            cubes0, got0 = cover(need0 & ~may1, may0, size - 1)
            cubes1, got1 = cover(need1 & ~may0, may1, size - 1)
            shared, got = cover((need0 & ~got0) | (need1 & ~got1), may0 & may1, size - 1)
            cubes = [*shared, *_fixed(cubes0, size - 1, False), *_fixed(cubes1, size - 1, True)]
            require_at_most(len(cubes), limits.COVER_TERMS, "terms")
            return cubes, (got0 | got) | (got1 | got) << (1 << (size - 1))

        return cover(self._on, self._allowed, self.variables)[0]

    def primes(self) -> list[Cube]:
        """Return all prime implicants, by recursion on the last variable.

        A prime either lacks that variable, or is a prime of just one cofactor.
        """
        kept = 0

        @cache
        def primes(table: int, size: int) -> frozenset[Cube]:
            nonlocal kept
            if table in (0, self._full[size]):
                return frozenset([0] if table else [])
            self._effort.check()
            low, high = self._halves(table, size)
            shared = primes(low & high, size - 1)
            found = shared.union(
                _fixed(primes(low, size - 1) - shared, size - 1, False),
                _fixed(primes(high, size - 1) - shared, size - 1, True),
            )
            kept += len(found)  # parts count too, since they are what fills the memory
            require_at_most(
                max(len(found), kept // 30), limits.PRIME_IMPLICANTS, "prime implicants"
            )
            return found

        return sorted(primes(self._allowed, self.variables))

    def is_on(self, point: Cube) -> bool:
        index = sum(value << variable for variable, value in literals_of(point))
        return bool(self._is_on[index])

    def uncovered(self, cubes: Sequence[Cube], most: int) -> list[Cube]:
        self._effort.check()
        left = _as_array(self._on & ~_table_of(cubes, self.variables), self.variables)
        indices = np.flatnonzero(left)
        if len(indices) > most:  # neighbours lie in the same primes, so take a few from all over
            indices = np.random.default_rng(len(cubes)).choice(indices, max(1, most // 5))
        variables = np.arange(self.variables)
        points = 1 << (2 * variables + (indices[:, None] >> variables & 1))
        return list(points.sum(axis=1).tolist())

    def _halves(self, table: int, size: int) -> tuple[int, int]:
        """Return the cofactors of a table for its last variable false and true."""
        return table & self._full[size - 1], table >> (1 << (size - 1))


def _as_array(table: int, variables: int) -> Mask:
    packed = np.frombuffer(table.to_bytes((1 << variables) // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, bitorder="little").view(np.bool_)


def _table_of(cubes: Sequence[Cube], size: int) -> int:
    """Return the truth table of the union of the cubes, over `size` variables."""
    if not cubes or size == 0:
        return int(bool(cubes))
    groups: list[list[Cube]] = [[], [], []]  # without the last variable, with it false, and true
    for cube in cubes:
        groups[cube >> 2 * (size - 1) & 3].append(cube)
    both, low, high = [_table_of(group, size - 1) if group else 0 for group in groups]
    return (both | low) | (both | high) << (1 << (size - 1))


def _fixed(cubes: Sequence[Cube] | frozenset[Cube], variable: int, value: bool) -> list[Cube]:
    """Return the cubes with one more literal each."""
    bit = literal(variable, value)
    return [cube | bit for cube in cubes]
