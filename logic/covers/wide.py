"""Minimises a function of any number of variables by putting questions to a SAT solver."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from pysat.solvers import Glucose4

from ...core.effort import Effort
from ..sat.encoder import RuleEncoder
from ..sat.solver import Solver
from .cubes import MOST_CUBES, Cube, CubeIndex, bits_of, literal, literals_of, require_at_most

_POINTS_AT_A_TIME = 100
_MOST_PAIRS = 5_000_000


class WideFunction:
    """Implements `BooleanFunction` on the literals `on` and `off` of a circuit.

    `inputs` are the literals that serve as variables. Variables in one of the `related` groups test
    the same feature, so some of their combinations cannot occur and do not matter. `terms` are
    implicants to start from.
    """

    def __init__(
        self,
        encoder: RuleEncoder,
        solver: Solver,
        inputs: Sequence[int],
        *,
        on: int,
        off: int,
        related: Sequence[Sequence[int]] = (),
        terms: Sequence[Cube] = (),
    ) -> None:
        self.variables = len(inputs)
        self._circuit, self._effort, self._solver = encoder.circuit, encoder.effort, solver
        self._inputs, self._on, self._off = inputs, on, off
        self._related, self._terms = related, terms
        self._cover: list[Cube] = []

    def quick_cover(self) -> list[Cube]:
        found = CubeIndex()
        for term in sorted(self._terms, key=int.bit_count):
            if not found.containing(term):
                found.add(self._expanded(term))
        for _, prime in self._points_outside(found.cubes, self._on):
            found.add(prime)
            require_at_most(len(found.cubes), MOST_CUBES, "terms")
        self._cover = self._irredundant(found)
        return self._cover

    def primes(self) -> list[Cube]:
        cubes = [*self._cover, *(c for group in self._related for c in self._impossible(group))]
        for _, prime in self._points_outside(list(cubes), -self._off):
            cubes.append(prime)
            require_at_most(len(cubes), MOST_CUBES, "prime implicants")
        return all_primes(cubes, self.variables, self._effort)

    def is_on(self, point: Cube) -> bool:
        return self._solver.solve([*self._literals(point), self._on])

    def uncovered(self, cubes: Sequence[Cube], most: int) -> list[Cube]:
        found = islice(self._points_outside(cubes, self._on), min(most, _POINTS_AT_A_TIME))
        return [point for point, _ in found]

    def _points_outside(self, cubes: Sequence[Cube], region: int) -> Iterator[tuple[Cube, Cube]]:
        """Yield points of the region outside the cubes, each with a prime that later ones avoid."""
        solver, switch = self._solver, self._circuit.variable()
        for cube in cubes:
            solver.add([-switch, *(-each for each in self._literals(cube))])
        while solver.solve([region, switch]):
            point = sum(literal(at, solver.holds(each)) for at, each in enumerate(self._inputs))
            prime = self._expanded(point)
            solver.add([-switch, *(-each for each in self._literals(prime))])
            yield point, prime
        solver.add([-switch])

    def _expanded(self, cube: Cube) -> Cube:
        """Return a prime that contains the implicant."""
        cube = self._core_of(cube, self._off)
        for bit in bits_of(cube):
            if cube >> bit & 1 and not self._meets(cube ^ 1 << bit, self._off):
                cube ^= 1 << bit
        return cube

    def _meets(self, cube: Cube, region: int) -> bool:
        return self._solver.solve([region, *self._literals(cube)])

    def _core_of(self, cube: Cube, region: int) -> Cube:
        """Return the literals of a cube that suffice to keep it out of the region."""
        if self._meets(cube, region):
            raise AssertionError("the cube is no implicant")
        core = self._solver.core()
        needed = zip(bits_of(cube), self._literals(cube), strict=True)
        return sum(1 << bit for bit, each in needed if each in core)

    def _irredundant(self, found: CubeIndex) -> list[Cube]:
        """Drop each cube whose points the others cover, trying those with most literals first."""
        kept = found.everything
        for at in sorted(range(len(found.cubes)), key=lambda at: -found.cubes[at].bit_count()):
            cube, switch = found.cubes[at], self._circuit.variable()
            for other in bits_of(found.meeting(cube) & kept ^ 1 << at):
                self._solver.add(
                    [-switch, *(-x for x in self._literals(found.cubes[other] & ~cube))]
                )
            if not self._solver.solve([self._on, switch, *self._literals(cube)]):
                kept ^= 1 << at
            self._solver.add([-switch])
        return [found.cubes[at] for at in bits_of(kept)]

    def _impossible(self, group: Sequence[int]) -> Iterator[Cube]:
        """Yield cubes that cover every combination of these variables that no input can give."""
        with Glucose4([[variable + 1, -variable - 1] for variable in group]) as untried:
            while untried.solve():
                values = set(untried.get_model())
                cube = sum(literal(variable, variable + 1 in values) for variable in group)
                if not self._meets(cube, self._circuit.true):
                    yield (cube := self._core_of(cube, self._circuit.true))
                untried.add_clause([-v - 1 if value else v + 1 for v, value in literals_of(cube)])

    def _literals(self, cube: Cube) -> list[int]:
        """Return a cube as literals of the circuit."""
        return [self._inputs[at] if value else -self._inputs[at] for at, value in literals_of(cube)]


def all_primes(cubes: Iterable[Cube], variables: int, effort: Effort) -> list[Cube]:
    """Return all prime implicants of the union of the cubes, by consensus (Tison 1967)."""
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
