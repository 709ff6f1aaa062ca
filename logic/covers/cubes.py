"""Stores cubes as integers: bit 2v says that variable v is false, and bit 2v + 1 that it is true.

A point is a cube that fixes every variable. A cube contains another if the other has all its bits.
"""

from collections.abc import Iterable, Iterator

Cube = int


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
