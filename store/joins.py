"""Finds all ways to satisfy a rule's body, on arrays and a bounded number of rows at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Indices, Mask
from ..logic.conditions import RELATIONS
from .clauses import (
    Argument,
    Atom,
    Comparison,
    Premise,
    Sum,
    Variable,
    bound_variables,
    is_positive,
)
from .relation import Relation
from .universe import Column, HerbrandUniverse, Keys, distinct

ROWS_AT_A_TIME = 1 << 18


class Bindings(NamedTuple):
    """Holds partial solutions as a table, with a column for each bound variable."""

    rows: int
    columns: dict[Variable, Column]

    def where(self, chosen: Mask) -> "Bindings":
        """Return the rows that a mask selects."""
        columns = {variable: column[chosen] for variable, column in self.columns.items()}
        return Bindings(int(np.count_nonzero(chosen)), columns)


class Joiner:
    """Joins the premises of a body over some relations, depth first.

    `check` is called between steps, and may raise to stop the work.
    """

    def __init__(
        self,
        universe: HerbrandUniverse,
        relations: Mapping[str, Relation],
        check: Callable[[], None],
    ) -> None:
        self.universe, self.relations, self._check = universe, relations, check
        self.negation_relations = relations  # what negated atoms are looked up in

    def solutions(
        self,
        body: Sequence[Premise],
        wanted: Collection[Variable],
        start: tuple[int, Sequence[Keys]] | None = None,
    ) -> Iterator[Bindings]:
        """Yield the values of the `wanted` variables that satisfy the body, perhaps with repeats.

        `start` is the position of an atom and the only facts that it may match.
        """
        rest, bound = list(body), set[Variable]()
        begun: Iterable[Bindings] = [Bindings(1, {})]
        if start is not None:
            first = rest.pop(start[0])
            assert isinstance(first, Atom)
            begun, bound = self._scan(first, start[1], Bindings(1, {})), set(first.variables)
        plan = self.plan(rest, bound)
        needed = [set(wanted)]
        for premise in reversed(plan):
            needed.insert(0, needed[0].union(premise.variables))
        stack = [iter(begun)]
        while stack:
            self._check()
            if (found := next(stack[-1], None)) is None:
                stack.pop()
            elif found.rows and (depth := len(stack) - 1) == len(plan):
                yield found
            elif found.rows:
                found = self._project(found, needed[depth], plan[depth])
                stack.append(self._join(plan[depth], found, needed[depth + 1]))

    def keys_of(self, atom: Atom, found: Bindings) -> Keys:
        """Return the fact that the atom becomes in each row."""
        return self.universe.pack([self._value(a, found) for a in atom.arguments], found.rows)

    def plan(self, body: Sequence[Premise], bound: set[Variable]) -> list[Premise]:
        """Return the premises in the order to join them, given the variables already `bound`.

        Tests run as early as they can. Of the atoms, the one that multiplies rows least is next.
        """
        bindable = bound | bound_variables(body)
        bound, left, plan = set(bound), list(body), []

        def growth(premise: Premise) -> float:
            if not is_positive(premise):
                return -1 if bindable.intersection(premise.variables) <= bound else np.inf
            free = sum(variable not in bound for variable in premise.variables)
            size = self.relations[premise.predicate].size
            return float(size ** (free / len(premise.arguments))) if free and size else 0

        while left:
            plan.append(left.pop(min(range(len(left)), key=lambda at: growth(left[at]))))
            bound |= bound_variables(plan[-1:])
        return plan

    def _project(self, found: Bindings, needed: set[Variable], following: Premise) -> Bindings:
        """Drop the variables that are no longer needed.

        Rows that become equal are merged if the following premise would multiply them.
        """
        kept = {
            variable: column for variable, column in found.columns.items() if variable in needed
        }
        if len(kept) == len(found.columns) or set(following.variables) <= kept.keys():
            return Bindings(found.rows, kept)
        keys = distinct(self.universe.pack(list(kept.values()), found.rows))
        return Bindings(
            len(keys), dict(zip(kept, self.universe.unpack(keys, len(kept)), strict=True))
        )

    def _join(self, premise: Premise, found: Bindings, needed: set[Variable]) -> Iterator[Bindings]:
        """Yield the rows that satisfy one more premise, extended by the variables it binds."""
        if isinstance(premise, Comparison):
            yield found.where(self._compare(premise, found))
            return
        relation = (self.negation_relations if premise.negated else self.relations)[
            premise.predicate
        ]
        arguments = premise.arguments
        free = [
            at
            for at, a in enumerate(arguments)
            if isinstance(a, Variable) and a not in found.columns
        ]
        fixed = [at for at in range(len(arguments)) if at not in free]
        fresh = [arguments[at] for at in free]
        if not free and relation.is_settled:
            yield found.where(relation.contains(self.keys_of(premise, found)) != premise.negated)
            return
        if not fixed and not premise.negated and found.rows == 1:
            yield from self._scan(premise, relation.pieces(), found)
            return
        prefix = [self._value(arguments[at], found) for at in fixed]
        matches = relation.matches((*fixed, *free), prefix, found.rows)
        if premise.negated or (needed.isdisjoint(fresh) and len(set(fresh)) == len(fresh)):
            exists = np.zeros(found.rows, np.bool_)
            for _, starts, ends in matches:
                exists |= starts < ends
            yield found.where(exists != premise.negated)
            return
        carried = {
            variable: column for variable, column in found.columns.items() if variable in needed
        }
        for run, starts, ends in matches:
            for rows, counts, positions in _expansions(starts, ends):
                columns = {v: column[rows].repeat(counts) for v, column in carried.items()}
                values = self.universe.unpack(run[positions], len(arguments), len(free))
                yield self._unify(Bindings(len(positions), columns), fresh, values)

    def _scan(self, atom: Atom, pieces: Iterable[Keys], only_row: Bindings) -> Iterator[Bindings]:
        """Yield a single row extended by each of these facts that fits the atom."""
        for keys in _rechunked(pieces):
            columns = {v: column.repeat(len(keys)) for v, column in only_row.columns.items()}
            values = self.universe.unpack(keys, len(atom.arguments))
            yield self._unify(Bindings(len(keys), columns), atom.arguments, values)

    def _unify(
        self, found: Bindings, arguments: Sequence[Argument], values: list[Column]
    ) -> Bindings:
        """Bind the free arguments to their values, and keep the rows where the others agree."""
        agree = None
        for argument, column in zip(arguments, values, strict=True):
            if isinstance(argument, Variable) and argument not in found.columns:
                found.columns[argument] = column
            else:
                equal = column == self._value(argument, found)
                agree = equal if agree is None else agree & equal
        return found if agree is None else found.where(agree)

    def _value(self, argument: Argument, found: Bindings) -> Column | int:
        """Return a variable's column, or a constant's number."""
        return (
            found.columns[argument]
            if isinstance(argument, Variable)
            else self.universe.id_of[argument]
        )

    def _compare(self, test: Comparison, found: Bindings) -> Mask:
        """Tell for each row whether the comparison holds."""
        if test.is_plain:
            holds = RELATIONS[test.relation](*(self._value(a, found) for a in test.arguments))
        else:
            left, right = self._total(test.left, found), self._total(test.right, found)
            holds = RELATIONS[test.relation](left, right) & ~np.isnan(left) & ~np.isnan(right)
        return np.broadcast_to(holds, found.rows)

    def _total(self, terms: Sum, found: Bindings) -> Any:
        """Return the value of a sum in each row, which is NaN where a term is text."""
        total: Any = 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            for factor, argument in terms:
                total = total + float(factor) * self.universe.values[self._value(argument, found)]
        return total


def _rechunked(pieces: Iterable[Keys]) -> Iterator[Keys]:
    """Yield the keys in chunks of a useful size: small pieces joined, and large ones cut."""
    waiting, size = [], 0
    for piece in pieces:
        for start in range(0, len(piece), ROWS_AT_A_TIME):
            waiting.append(piece[start : start + ROWS_AT_A_TIME])
            if (size := size + len(waiting[-1])) >= ROWS_AT_A_TIME // 2:
                yield np.concatenate(waiting)
                waiting, size = [], 0
    if waiting:
        yield np.concatenate(waiting)


def _expansions(starts: Indices, ends: Indices) -> Iterator[tuple[slice, Indices, Indices]]:
    """Yield every position of every range, in chunks of bounded size.

    A chunk is the slice of ranges that it covers, how many positions each gives, and the positions.
    """
    totals = np.cumsum(ends - starts)
    shifts = ends - totals  # from a place among all results to a position in the run
    for first in range(0, int(totals[-1]), ROWS_AT_A_TIME):
        last = min(first + ROWS_AT_A_TIME, int(totals[-1]))
        rows = slice(np.searchsorted(totals, first, "right"), np.searchsorted(totals, last) + 1)
        counts = np.diff(np.minimum(totals[rows], last), prepend=first)
        yield rows, counts, np.arange(first, last) + shifts[rows].repeat(counts)
