"""Finds all ways to satisfy a rule's body, on arrays and a bounded number of rows at a time."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ..core.arrays import Indices, Mask
from ..core.threads import in_threads
from ..logic.conditions import RELATIONS
from .aggregates import reduce_groups
from .arithmetic import compare, evaluate
from .key_sets import Keys, distinct
from .planning import Planner, Step
from .premises import Aggregate, Atom, Comparison, Premise, is_positive, makes_constants
from .ranges import Ranges
from .relation import Relation
from .terms import Argument, Call, Computation, Expression, Variable, is_call
from .universe import NO_CONSTANT, Column, HerbrandUniverse

ROWS_AT_A_TIME = 1 << 17
SECONDS_FOR_A_THREAD = 0.003  # with less to do, threads would mostly wait for Python's lock
_USUAL_SECONDS_PER_ROW, _TIMED_ROWS = 4e-7, 100


class Bindings(NamedTuple):
    """Holds partial solutions as a table, with a column for each bound variable."""

    rows: int
    columns: dict[Variable, Column]

    def where(self, chosen: Mask) -> "Bindings":
        """Return the rows that a mask selects."""
        columns = {variable: column.compress(chosen) for variable, column in self.columns.items()}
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
        threads: int = 1,
    ) -> None:
        self.universe, self.relations, self._check = universe, relations, check
        self.threads, self._seconds_per_row = threads, dict[object, float]()
        self._planner = Planner(relations)
        self.complete_relations = relations  # what negation and aggregates look at
        self.mixed_orders: set[Comparison] = set()  # those that ordered text against a number

    def solutions(
        self,
        body: Sequence[Premise],
        wanted: Collection[Variable],
        start: tuple[int, Sequence[Keys]] | None = None,
        given: Bindings | None = None,
    ) -> Iterator[Bindings]:
        """Yield the values of the `wanted` variables that satisfy the body, perhaps with repeats.

        `start` is the position of an atom and the only facts that it may match. Without it, the
        solutions extend the rows that are `given`.
        """
        rest, given = list(body), given or Bindings(1, {})
        begun: Iterable[Bindings] = [given]
        bound = tuple(given.columns)
        if start is not None:
            first = rest.pop(start[0])
            assert isinstance(first, Atom)
            begun, bound = self._scan(first, start[1], given), first.variables
        plan = self._planner.plan(tuple(rest), bound, frozenset(wanted))
        stack = [iter(begun)]
        while stack:
            self._check()
            if (found := next(stack[-1], None)) is None:
                stack.pop()
            elif found.rows and (depth := len(stack) - 1) == len(plan):
                yield found
            elif found.rows:
                step = plan[depth]
                stack.append(self._join(step, self._project(found, step)))

    def collect(
        self,
        head: Atom,
        body: tuple[Premise, ...],
        take: Callable[[Keys], object],
        start: tuple[int, Sequence[Keys]] | None = None,
    ) -> None:
        """Pass `take` what the head becomes in each solution, perhaps with repeats.

        Threads share the facts of the first atom, unless the body numbers constants as it goes.
        How they share them depends on earlier timings, but the set of heads does not.
        """
        start, stopped = start or self._first_scan(body, head.variables), False
        size, began = sum(map(len, start[1])) if start else 0, time.perf_counter()
        task, shares = (body, start and start[0]), [start]
        rows = int(SECONDS_FOR_A_THREAD / self._seconds_per_row.get(task, _USUAL_SECONDS_PER_ROW))
        if start and self.threads > 1 and size > 2 * rows and not makes_constants(body):
            rows = min(ROWS_AT_A_TIME, max(rows, size // (4 * self.threads)) + 1)
            shares = [(start[0], [keys]) for keys in _rechunked(start[1], rows)]

        def join(share: tuple[int, Sequence[Keys]] | None) -> None:
            solutions = self.solutions(body, head.variables, share)
            solutions = takewhile(lambda _: not stopped, solutions)
            for keys in _rechunked(map(partial(self.keys_of, head), solutions), ROWS_AT_A_TIME):
                take(keys)

        try:
            in_threads(join, shares, self.threads)
        finally:
            stopped = True  # after an error or Ctrl-C, the other threads give up
        if size > _TIMED_ROWS:
            self._seconds_per_row[task] = (time.perf_counter() - began) / size + 1e-12

    def _first_scan(
        self, body: tuple[Premise, ...], wanted: Collection[Variable]
    ) -> tuple[int, Sequence[Keys]] | None:
        """Return the position and the facts of the atom that a join begins by reading whole."""
        for step in self._planner.plan(body, (), frozenset(wanted))[:1]:
            atom = step.premise
            if is_positive(atom) and all(isinstance(a, Variable) for a in atom.arguments):
                return body.index(atom), self.relations[atom.predicate].pieces()
        return None

    def members(
        self, aggregate: Aggregate, groups: Bindings, wanted: Collection[Variable]
    ) -> Iterator[Bindings]:
        """Yield the solutions of an aggregate's body, for these values of its shared variables."""
        inner = Joiner(self.universe, self.complete_relations, self._check)
        inner.mixed_orders = self.mixed_orders
        return inner.solutions(aggregate.body, {*aggregate.shared, *wanted}, given=groups)

    def keys_of(self, atom: Atom, found: Bindings) -> Keys:
        """Return the fact that the atom becomes in each row."""
        return self.universe.pack([self._value(a, found) for a in atom.arguments], found.rows)

    def _project(self, found: Bindings, step: Step) -> Bindings:
        """Drop the variables that are no longer needed.

        Rows that become equal are merged if the step would multiply them.
        """
        kept = {v: column for v, column in found.columns.items() if v in step.needed_before}
        if len(kept) == len(found.columns) or not step.may_multiply:
            return Bindings(found.rows, kept)
        keys = distinct(self.universe.pack(list(kept.values()), found.rows))
        return self._unpacked(keys, list(kept))

    def _unpacked(self, keys: Keys, variables: Sequence[Variable]) -> Bindings:
        columns = self.universe.unpack(keys, len(variables))
        return Bindings(len(keys), dict(zip(variables, columns, strict=True)))

    def _join(self, step: Step, found: Bindings) -> Iterator[Bindings]:
        """Yield the rows that satisfy one more premise, extended by the variables it binds."""
        premise = step.premise
        if isinstance(premise, Atom):
            yield from self._match(premise, found, step.needed_after)
        elif isinstance(premise, Aggregate):
            yield self._set(found, premise.result, self._aggregate(premise, found))
        elif is_call(premise.right, "range"):
            yield from self._in_range(premise.left, premise.right, found, step.creates)
        elif assignment := premise.assignment(found.columns):
            variable, value = assignment
            yield self._set(found, variable, self._computed(value, found, step.creates))
        else:
            yield found.where(self._compare(premise, found))

    def _match(
        self, premise: Atom, found: Bindings, needed: frozenset[Variable]
    ) -> Iterator[Bindings]:
        relation = (self.complete_relations if premise.negated else self.relations)[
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
        if not free:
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
            for rows, positions in _expansions(starts, ends):
                columns = {v: column.take(rows) for v, column in carried.items()}
                values = self.universe.unpack(run.take(positions), len(arguments), len(free))
                yield self._unify(Bindings(len(positions), columns), fresh, values)

    def _scan(self, atom: Atom, pieces: Iterable[Keys], only_row: Bindings) -> Iterator[Bindings]:
        """Yield a single row extended by each of these facts that fits the atom."""
        for keys in _rechunked(pieces, ROWS_AT_A_TIME):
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
        if test.is_plain and test.relation in ("=", "!="):
            holds = RELATIONS[test.relation](*(self._value(a, found) for a in test.arguments))
            return np.broadcast_to(holds, found.rows)
        left, right = (evaluate(e, found.columns, self.universe) for e in (test.left, test.right))
        is_mixed = (left.is_text != right.is_text) & left.is_defined & right.is_defined
        if test.relation not in ("=", "!=") and is_mixed.any():
            self.mixed_orders.add(test)
        return np.broadcast_to(compare(left, test.relation, right, self.universe), found.rows)

    def _computed(self, value: Expression, found: Bindings, create: bool) -> Column | int:
        """Return the constant that an expression has in each row, or NO_CONSTANT."""
        if not isinstance(value, Computation):
            return self._value(value, found)
        values = evaluate(value, found.columns, self.universe)
        if isinstance(value, Call) and values.is_text.any():
            return self.universe.column_of(values.constants(self.universe), create=create)
        return self.universe.column_of_numbers(values.numbers, create=create)

    def _in_range(
        self, member: Expression, call: Call, found: Bindings, create: bool
    ) -> Iterator[Bindings]:
        """Yield the rows with each value of a range, or those whose own value is one of them."""
        ranges = Ranges.of(call, found.columns, found.rows, self.universe)
        if not isinstance(member, Variable) or member in found.columns:
            yield found.where(
                ranges.contain(evaluate(member, found.columns, self.universe).numbers)
            )
            return
        for rows, places in _expansions(np.zeros(found.rows, np.int64), ranges.sizes()):
            values = self.universe.column_of_numbers(ranges.values(rows, places), create=create)
            columns = {variable: column.take(rows) for variable, column in found.columns.items()}
            yield self._set(Bindings(len(rows), columns), member, values)

    def _set(self, found: Bindings, argument: Argument, values: Column | int) -> Bindings:
        """Give an argument a value in each row, and drop the rows that have none or another."""
        column = np.broadcast_to(np.asarray(values, np.int32), found.rows)
        is_defined = column != NO_CONSTANT
        return self._unify(found.where(is_defined), [argument], [column[is_defined]])

    def _aggregate(self, aggregate: Aggregate, found: Bindings) -> Column:
        """Return an aggregate's value in each row, which is computed once for each group."""
        universe, shared = self.universe, aggregate.shared
        keys = universe.pack([found.columns[variable] for variable in shared], found.rows)
        groups, member = distinct(keys), Atom("", (*shared, *aggregate.terms))
        tuples = Relation(universe, len(member.arguments))
        for some in self.members(aggregate, self._unpacked(groups, shared), member.variables):
            tuples.add(self.keys_of(member, some))
        tuples.end_round(0)
        columns = universe.unpack(tuples.keys(), tuples.arity)
        starts = np.searchsorted(universe.pack(columns[: len(shared)], tuples.size), groups)
        edges = np.append(starts, tuples.size)
        results = reduce_groups(aggregate.function, columns[len(shared)], edges, universe)
        return results[np.searchsorted(groups, keys)]


def _rechunked(pieces: Iterable[Keys], rows: int) -> Iterator[Keys]:
    """Yield the keys in chunks of about this many rows: small pieces joined, and large ones cut."""
    waiting, size = [], 0
    for piece in pieces:
        for start in range(0, len(piece), rows):
            waiting.append(piece[start : start + rows])
            if (size := size + len(waiting[-1])) >= rows // 2:
                yield _joined(waiting)
                waiting, size = [], 0
    if waiting:
        yield _joined(waiting)


def _joined(pieces: list[Keys]) -> Keys:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def _expansions(starts: Indices, ends: Indices) -> Iterator[tuple[Indices, Indices]]:
    """Yield every position of every range beside the range's number, in chunks of bounded size."""
    counts = ends - starts
    if counts.max() <= 1:
        filled = counts.nonzero()[0]
        yield filled, starts.take(filled)
        return
    totals = counts.cumsum()
    shifts = ends - totals  # from a place among all results to a position in the run
    for first in range(0, int(totals[-1]), ROWS_AT_A_TIME):
        last = min(first + ROWS_AT_A_TIME, int(totals[-1]))
        low, high = totals.searchsorted(first, "right"), totals.searchsorted(last)
        # Counting the ranges that have ended before each place is faster than `repeat`.
        ended = np.bincount(totals[low:high] - first, minlength=last - first)
        ended[0] += low
        rows = ended.cumsum(out=ended)
        positions = shifts.take(rows, mode="wrap")
        positions += np.arange(first, last)
        yield rows, positions
