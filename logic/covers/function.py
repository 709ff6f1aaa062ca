"""What the minimiser asks of a Boolean function with don't-cares."""

from collections.abc import Sequence
from typing import Protocol

from ...core.errors import LimitError
from .cubes import Cube

MOST_CUBES = 20_000  # for wide functions, where each costs more


class Function(Protocol):
    """Each point is on, off, or does not matter. An implicant is a cube with no point off."""

    variables: int

    def quick_cover(self) -> list[Cube]:
        """Primes that cover the on-set, none of them spare."""

    def primes(self) -> list[Cube]: ...

    def is_on(self, point: Cube) -> bool: ...

    def uncovered(self, cubes: Sequence[Cube], most: int) -> list[Cube]:
        """Some points that are on and in none of the cubes. None only if there are none."""


def require_few(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LimitError(f"the function has more than the limit of {limit:,} {what}")
