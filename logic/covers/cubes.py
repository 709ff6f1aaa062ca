"""Cubes as integers: bit 2v says that variable v is false, and bit 2v + 1 that it is true.

A point is a cube that fixes every variable. One cube contains another if its bits are among theirs.
"""

from collections.abc import Iterable, Iterator

Cube = int


def literal(variable: int, value: bool) -> Cube:
    return 1 << (2 * variable + value)


def bits_of(number: int) -> Iterator[int]:
    while number:
        lowest = number & -number
        yield lowest.bit_length() - 1
        number ^= lowest


def literals_of(cube: Cube) -> Iterator[tuple[int, bool]]:
    return ((bit >> 1, bool(bit & 1)) for bit in bits_of(cube))


class CubeIndex:
    """Cubes by the literals that they have. Sets of them are integers with a bit per cube."""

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
        excluded = 0
        for bit, members in self.having.items():
            if not cube >> bit & 1:
                excluded |= members
        return self.everything ^ excluded

    def meeting(self, cube: Cube) -> int:
        excluded = 0
        for bit in bits_of(cube):
            excluded |= self.having.get(bit ^ 1, 0)
        return self.everything ^ excluded
