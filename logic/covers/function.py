"""The interface through which the minimiser sees a Boolean function with don't-cares."""

from collections.abc import Sequence
from typing import Protocol

from ...core.errors import LimitError
from .cubes import Cube

MOST_CUBES = 20_000  # for functions too wide for a truth table, where each cube costs more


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
