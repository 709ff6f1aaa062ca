"""Stores cubes as integers: bit 2v says that variable v is false, and bit 2v + 1 that it is true.

A point is a cube that fixes every variable. A cube contains another if the other has all its bits.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from ...core.errors import LimitError

Cube = int
MOST_CUBES = 20_000  # for functions too wide for a truth table, where each cube costs more


def literal(variable: int, value: bool) -> Cube:
    """Return the cube that fixes only this variable."""
    return 1 << (2 * variable + value)


def bits_of(number: int) -> Iterator[int]:
    """Yield the positions of the set bits, lowest first."""
    while number:
        lowest = number & -number
        yield lowest.bit_length() - 1
        number ^= lowest


def literals_of(cube: Cube) -> Iterator[tuple[int, bool]]:
    """Yield each variable that the cube fixes, with its value."""
    return ((bit >> 1, bool(bit & 1)) for bit in bits_of(cube))


class CubeIndex:
    """Indexes cubes by their literals.

    A set of cubes is an integer with a bit for each position in `cubes`. `having` maps the bit of a
    literal to the set of cubes that have it.
    """

    def __init__(self, cubes: Iterable[Cube] = ()) -> None:
        self.cubes: list[Cube] = []
        self.having: dict[int, int] = {}
        self.everything = 0
        for cube in cubes:
            self.add(cube)

    def add(self, cube: Cube) -> None:
        member = 1 << len(self.cubes)
        self.cubes.append(cube)
        self.everything |= member
        for bit in bits_of(cube):
            self.having[bit] = self.having.get(bit, 0) | member

    def containing(self, cube: Cube) -> int:
        """Return the set of cubes that contain this one."""
        excluded = 0
        for bit, members in self.having.items():
            if not cube >> bit & 1:
                excluded |= members
        return self.everything ^ excluded

    def meeting(self, cube: Cube) -> int:
        """Return the set of cubes that share a point with this one."""
        excluded = 0
        for bit in bits_of(cube):
            excluded |= self.having.get(bit ^ 1, 0)
        return self.everything ^ excluded


class BooleanFunction(Protocol):
    """Sorts points into on, off and don't-care. An implicant is a cube with no off point."""

    variables: int

    def quick_cover(self) -> list[Cube]:
        """Return an irredundant cover of the on-set by primes, which need not be the least."""

    def primes(self) -> list[Cube]:
        """Return all prime implicants."""

    def is_on(self, point: Cube) -> bool:
        """Return whether the point is in the on-set."""

    def uncovered(self, cubes: Sequence[Cube], most: int) -> list[Cube]:
        """Return up to `most` points that are on and in no cube, and at least one if any exist."""


def require_at_most(count: int, limit: int, what: str) -> None:
    """Raise LimitError if `count` passes `limit`. `what` names the things that were counted."""
    if count > limit:
        raise LimitError(f"the function has more than the limit of {limit:,} {what}")
