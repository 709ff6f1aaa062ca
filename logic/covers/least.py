"""Finds the least cover of a function by its prime implicants.

This is a set cover with a row for each point. A point gets its row only once a cover misses it. A
cover that is least for the rows so far, and misses no point, is least for all.
"""

from dataclasses import dataclass, replace

from ...core.effort import Effort
from ...core.errors import LimitError
from .cubes import BooleanFunction, Cube, CubeIndex, bits_of, literal, require_at_most

_POINTS_AT_A_TIME = 5_000
_MOST_ROUNDS = 200
_MOST_ENTRIES = 1_000_000
_MOST_NODES = 5_000
_MOST_ENTRIES_FOR_LITERALS = 5_000


@dataclass(frozen=True)
class Cover:
    """Holds the cubes of a cover.

    `limit` says why it is not known to have the fewest terms, and is None if that is proved.
    """

    cubes: tuple[Cube, ...]
    limit: str | None


def least_cover(function: BooleanFunction, effort: Effort) -> Cover:
    """Return the smallest cover found. Raise LimitError only if none is found in the limits."""
    best = Cover(tuple(function.quick_cover()), "")
    try:
        with effort.interruptible():
            search = _Search(function, effort)
            best = _better(best, search.run(best.cubes))
            if best.limit is None and search.may_save_literals():
                best = _better(best, search.run(best.cubes, terms=len(best.cubes)))
    except LimitError as error:
        return best if best.limit is None else replace(best, limit=error.cause)
    return replace(best, limit=effort.why_stopped) if best.limit == "" else best


def _better(old: Cover, new: Cover) -> Cover:
    """Return the cover with fewer terms, then fewer literals, keeping a proof that either has."""
    cubes = min(old.cubes, new.cubes, key=lambda some: (len(some), sum(map(int.bit_count, some))))
    return Cover(cubes, None if old.limit is None else new.limit)


class _Search:
    """Solves the set cover, adding rows as needed. A row is the set of primes around a point."""

    def __init__(self, function: BooleanFunction, effort: Effort) -> None:
        self.function, self.effort = function, effort
        self.index = CubeIndex(function.primes())
        self.rows: set[int] = set()

    def run(self, known: tuple[Cube, ...], terms: int | None = None) -> Cover:
        """Search for the fewest terms or, given their number in `terms`, for few literals.

        `known` is any cover of the function.
        """
        if not self.rows:
            seeds = self.index.cubes if len(self.index.cubes) <= _POINTS_AT_A_TIME else known
            points = filter(self.function.is_on, map(self._least_covered_point, seeds))
            self.rows.update(map(self.index.containing, points))
            essential = [self.index.cubes[at] for at in bits_of(self._forced())]
            self._add_rows(self.function.uncovered(essential, _POINTS_AT_A_TIME))
        for _ in range(_MOST_ROUNDS):
            chosen, least = self._solve(terms)
            cubes = tuple(self.index.cubes[at] for at in chosen)
            missed = self.function.uncovered(cubes, _POINTS_AT_A_TIME)
            if not missed or (terms is None and least >= len(known)):
                cubes = known if missed else cubes
                limit = f"the search for a cover ended between {least} and {len(cubes)} terms"
                limit = self.effort.why_stopped if self.effort.must_stop() else limit
                return Cover(cubes, None if least >= min(len(cubes), len(known)) else limit)
            self._add_rows(missed)
        raise LimitError(f"the search for a cover passed its limit of {_MOST_ROUNDS} rounds")

    def _add_rows(self, points: list[Cube]) -> None:
        for point in points:
            self.effort.check()
            self.rows.add(self.index.containing(point))

    def may_save_literals(self) -> bool:
        """Return whether the primes left to choose from are few, and of unequal lengths."""
        forced = self._forced()
        entries = [prime for row in self.rows if not row & forced for prime in bits_of(row)]
        lengths = {self.index.cubes[prime].bit_count() for prime in entries}
        return len(lengths) > 1 and len(entries) <= _MOST_ENTRIES_FOR_LITERALS

    def _forced(self) -> int:
        """Return the set of essential primes: those that are alone in a row."""
        return sum(row for row in self.rows if row.bit_count() == 1)

    def _least_covered_point(self, cube: Cube) -> Cube:
        """Return a point of the cube that lies in few primes, and so makes a tight row."""
        self.effort.check()
        overlapping, having = self.index.meeting(cube), self.index.having
        for variable in range(self.function.variables):
            if not cube >> 2 * variable & 3:
                false, true = (
                    overlapping & having.get(2 * variable + value, 0) for value in (0, 1)
                )
                value = false.bit_count() > true.bit_count()
                cube |= literal(variable, value)
                overlapping ^= false if value else true
        return cube

    def _solve(self, terms: int | None) -> tuple[list[int], int]:
        """Return primes that meet every row, and a lower bound on the size of any such choice."""
        forced = self._forced()
        rows, chosen = sorted(row for row in self.rows if not row & forced), list(bits_of(forced))
        if not rows:
            return chosen, len(chosen)
        require_at_most(
            sum(map(int.bit_count, rows)), _MOST_ENTRIES, "entries in its covering table"
        )
        more, least = self._integer_program(rows, None if terms is None else terms - len(chosen))
        return chosen + more, len(chosen) + least

    def _integer_program(self, rows: list[int], terms: int | None) -> tuple[list[int], int]:
        """Solve the set cover with HiGHS. Return the chosen primes and the bound on the cost."""
        import numpy as np
        from scipy.optimize import LinearConstraint, milp
        from scipy.sparse import csr_array

        entries = np.array([(at, prime) for at, row in enumerate(rows) for prime in bits_of(row)])
        primes, columns = np.unique(entries[:, 1], return_inverse=True)
        constraints = [
            LinearConstraint(csr_array((np.ones(len(entries)), (entries[:, 0], columns))), lb=1)
        ]
        costs = np.ones(len(primes))
        if terms is not None:
            constraints.append(LinearConstraint(costs[None], ub=terms))
            costs = np.array([self.index.cubes[prime].bit_count() for prime in primes])
        self.effort.check()
        options = {
            "mip_rel_gap": 0,
            "node_limit": _MOST_NODES,
            "time_limit": self.effort.seconds_left,
        }
        result = milp(costs, constraints=constraints, integrality=1, bounds=(0, 1), options=options)
        if result.x is None:
            self.effort.check()
            raise LimitError("the integer program found no cover within its limit")
        least = max(0, result.mip_dual_bound or 0)  # there is none if time ran out at the start
        return primes[result.x > 0.5].tolist(), int(np.ceil(least - 1e-6))
