"""Finds prime implicants by consensus on one variable at a time (Tison 1967)."""

from collections.abc import Iterable

from ...core.effort import Effort
from .cubes import Cube, CubeIndex, bits_of
from .function import MOST_CUBES, require_at_most

_MOST_PAIRS = 5_000_000


def all_primes(cubes: Iterable[Cube], variables: int, effort: Effort) -> list[Cube]:
    """Return all prime implicants of the union of the cubes, sorted."""
    index, pairs = _largest(cubes, CubeIndex(), effort), 0
    for variable in range(variables):
        both = 3 << 2 * variable
        found: set[Cube] = set()
        false, true = (index.having.get(2 * variable + value, 0) for value in (0, 1))
        for member in bits_of(true if false else 0):
            effort.check()
            rest = index.cubes[member] & ~both
            partners = false & index.meeting(rest)
            found.update(rest | index.cubes[other] & ~both for other in bits_of(partners))
            pairs += partners.bit_count()
            require_at_most(pairs, _MOST_PAIRS, "pairs of cubes to combine")
        if new := _largest(found, index, effort).cubes:
            index = _largest([*new, *index.cubes], CubeIndex(), effort)
    return sorted(index.cubes)


def _largest(cubes: Iterable[Cube], known: CubeIndex, effort: Effort) -> CubeIndex:
    """Return the cubes that lie in no other one and in none of the `known` ones."""
    kept = CubeIndex()
    for cube in sorted(cubes, key=lambda cube: (cube.bit_count(), cube)):
        effort.check()
        if not known.containing(cube) and not kept.containing(cube):
            kept.add(cube)
            require_at_most(len(kept.cubes), MOST_CUBES, "prime implicants")
    return kept
