"""Builds a Boolean circuit together with its CNF (Tseitin's encoding).

A literal is a non-zero integer, as in DIMACS.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

_MOST_SUM_STATES = 300_000


class Circuit:
    """Holds AND gates and their clauses, and builds equal gates only once.

    Every gate is defined in both directions, so the inputs fix all other variables.
    """

    def __init__(self, inputs: int = 0) -> None:
        """Start a circuit in which the variables 1 to `inputs` are left to the caller."""
        self.variables = inputs
        self.true = self.variable()
        self.clauses: list[list[int]] = [[self.true]]
        self.conjunctions: dict[int, tuple[int, ...]] = {}
        self._built: dict[tuple[int, ...], int] = {}

    def variable(self) -> int:
        """Return a fresh variable."""
        self.variables += 1
        return self.variables

    def constant(self, value: bool) -> int:
        """Return the literal that always has this value."""
        return self.true if value else -self.true

    def all_of(self, literals: Iterable[int]) -> int:
        """Return a literal for the conjunction."""
        distinct = set(literals) - {self.true}
        if -self.true in distinct or any(-literal in distinct for literal in distinct):
            return -self.true
        if len(distinct) < 2:
            return distinct.pop() if distinct else self.true
        key = tuple(sorted(distinct))
        if key not in self._built:
            self._built[key] = gate = self.variable()
            self.conjunctions[gate] = key
            self.clauses += [[-gate, literal] for literal in key]
            self.clauses.append([gate, *(-literal for literal in key)])
        return self._built[key]

    def any_of(self, literals: Iterable[int]) -> int:
        """Return a literal for the disjunction."""
        return -self.all_of(-literal for literal in literals)

    def at_least(self, terms: Sequence[tuple[int, int]], bound: int) -> int | None:
        """Return a literal for whether the weights of the true literals reach `bound`.

        `terms` are pairs of a weight and a literal. The gates form a decision diagram. Return None
        if the sum takes too many values for that.
        """
        bound -= sum(weight for weight, _ in terms if weight < 0)
        positive = [(abs(w), literal if w > 0 else -literal) for w, literal in terms]
        positive.sort(key=lambda term: (-term[0], abs(term[1])))
        rest, states = sum(weight for weight, _ in positive), 0
        levels = [{bound} if 0 < bound <= rest else set()]  # the weight still needed, if undecided
        for weight, _ in positive:
            rest -= weight
            needs = (need - gained for need in levels[-1] for gained in (0, weight))
            levels.append({need for need in needs if 0 < need <= rest})
            if (states := states + len(levels[-1])) > _MOST_SUM_STATES:
                return None
        gates: dict[int, int] = {}

        def reaches(need: int) -> int:
            return gates.get(need) or self.constant(need <= 0)

        def step(need: int, weight: int, literal: int) -> int:
            without, with_it = reaches(need), reaches(need - weight)
            if without == with_it:
                return without
            return self.any_of([without, self.all_of([literal, with_it])])

        for (weight, literal), level in zip(positive[::-1], levels[-2::-1], strict=True):
            gates = {need: step(need, weight, literal) for need in sorted(level)}
        return reaches(bound)

    def justification(
        self,
        roots: Iterable[int],
        holds: Callable[[int], bool],
        below: Callable[[int], Iterable[int]],
    ) -> Iterator[int]:
        """Yield literals that are true in a solution and suffice to make `roots` true.

        `holds` reads the solution. `below` gives the variables on which a variable that is no gate
        depends.
        """
        pending, seen = list(roots), set()
        while pending:
            if (literal := pending.pop()) in seen:
                continue
            seen.add(literal)
            yield literal
            if (inputs := self.conjunctions.get(abs(literal))) is None:
                pending += [part if holds(part) else -part for part in below(abs(literal))]
            elif literal > 0:
                pending += inputs
            else:
                pending.append(
                    min((-part for part in inputs if not holds(part)), key=lambda x: x not in seen)
                )
