"""A BTRNN of one shape as a SAT formula, with its runs on a growing tree of prefixes."""

from collections.abc import Iterable, Sequence
from itertools import combinations, count, product
from typing import NamedTuple

from pysat.solvers import Glucose4

from ...core.effort import Effort
from ...neural.btrnn import BTRNN, NOTHING, Link, Shape, pop, push
from ..alphabet import Word

_TRUE, _FALSE = 1, -1
_WORK_OF_A_CLAUSE = 15  # in propagations


class _Gene(NamedTuple):
    is_link: int
    next: list[int]
    op: list[int]


class _Run(NamedTuple):
    """After a prefix. A run that was rejected is in no state. The stack is listed from its top."""

    is_alive: int
    state: list[int]
    stack: list[list[int]]  # by depth and stack symbol; all false below the bottom
    is_empty: int
    after: dict[int, "_Run"]


class Encoding:
    """Every machine with at most this many states has a solution, up to the names of things."""

    def __init__(self, symbols: int, shape: Shape, effort: Effort) -> None:
        self.shape, self._end_mark, self._effort = shape, symbols, effort
        self._solver, self._variables, self._clauses = Glucose4(), count(2), 0
        self._solver.add_clause([_TRUE])
        places = product(range(shape.working), range(symbols + 1), range(shape.tops))
        self._genes = {place: self._gene(*place[1:]) for place in places}
        self._break_symmetries()
        self._start = _Run(_TRUE, [_TRUE] + [_FALSE] * (shape.working - 1), [], _TRUE, {})

    @property
    def work(self) -> int:
        return int(self._solver.accum_stats()["propagations"]) + _WORK_OF_A_CLAUSE * self._clauses

    def require(self, word: Word, label: bool) -> None:
        run = self._start
        for symbol in (*word, self._end_mark):
            if symbol not in run.after:
                self._effort.check()
                run.after[symbol] = self._step(run, symbol)
            run = run.after[symbol]
        if label:
            self._add([run.is_alive], [run.is_empty])
        else:
            self._add([-run.is_alive, -run.is_empty])

    def solve(self, work: int, assumptions: Sequence[int] = ()) -> bool | None:
        """None if the work runs out first."""
        self._solver.prop_budget(work)
        return self._solver.solve_limited(assumptions)  # type: ignore[no-any-return]

    def solution(self) -> BTRNN:
        values, links = self._solver.get_model(), []

        def chosen(literals: list[int]) -> int:
            return next(at for at, v in enumerate(literals) if v > 0 and values[v - 1] > 0)

        for (state, symbol, top), gene in self._genes.items():
            if values[gene.is_link - 1] > 0:
                following = self.shape.working if symbol == self._end_mark else chosen(gene.next)
                links.append(Link(symbol, state, top, following, chosen(gene.op)))
        return BTRNN.of_links(self._end_mark, self.shape, links)

    def at_most_stack_symbols(self, most: int) -> list[int]:
        return [-op for gene in self._genes.values() for op in gene.op[pop(most) + 1 :]]

    def plain_end_mark(self) -> list[int]:
        return [g.op[NOTHING] for place, g in self._genes.items() if place[1] == self._end_mark]

    def _gene(self, symbol: int, top: int) -> _Gene:
        is_end, ops = symbol == self._end_mark, self._new(self.shape.ops)
        following = self._new(1 if is_end else self.shape.working)
        for name in range(1, self.shape.stack_symbols + 1):
            if is_end:
                ops[push(name)] = _FALSE
            if self.shape.tests_top and name != top:
                ops[pop(name)] = _FALSE
        is_link = self._any(following)
        self._at_most_one(following, ops)
        self._add(ops, [is_link, ops[NOTHING]])
        return _Gene(is_link, following, ops)

    def _break_symmetries(self) -> None:
        """States are numbered breadth first, and stack symbols in the order of their pushes."""
        inner = [(place[0], g) for place, g in self._genes.items() if place[1] != self._end_mark]
        seen = [_TRUE] + [_FALSE] * (self.shape.working - 1)
        for state, gene in inner:
            self._add([-gene.is_link, seen[state]])
            seen = self._in_order(seen, gene.next)
        if not self.shape.tests_top:  # else renaming them would reorder the genes
            seen = [_FALSE] * self.shape.stack_symbols
            for _, gene in inner:
                seen = self._in_order(seen, gene.op[1::2])

    def _in_order(self, seen: list[int], chosen: list[int]) -> list[int]:
        """A value may be chosen only once the one before it was seen. Returns what is seen now."""
        self._add(*([-value, before] for value, before in zip(chosen[1:], seen, strict=False)))
        return [self._any(pair) for pair in zip(seen, chosen, strict=True)]

    def _step(self, run: _Run, symbol: int) -> _Run:
        is_end, names = symbol == self._end_mark, range(1, self.shape.stack_symbols + 1)
        state = self._new(1 if is_end else self.shape.working)
        ops = self._new(self.shape.ops) if names else [_TRUE]
        top = run.stack[0] if run.stack else [_FALSE] * len(names)
        is_alive, fails = self._any(state), self._new(1)[0] if names else _FALSE
        self._at_most_one(state, ops)
        self._add(ops, [-is_alive, run.is_alive], [-is_alive, -fails], [-fails, *ops[2::2]])
        self._add([run.is_alive, ops[NOTHING]])
        for popping, holds in zip(ops[2::2], top, strict=True):
            self._add([-popping, holds, fails], [-popping, -holds, -fails])
        tops = [run.is_empty, *top] if self.shape.tests_top else [_TRUE]
        for (before, is_in), (seen, is_top) in product(enumerate(run.state), enumerate(tops)):
            if _FALSE in (is_in, is_top):
                continue
            gene, unless = self._genes[before, symbol, seen], (-is_in, -is_top)
            for planned, taken in zip(gene.next, state, strict=True):
                self._add([*unless, -planned, fails, taken], [*unless, planned, -taken])
            for planned, taken in zip(gene.op, ops, strict=True):
                self._add([*unless, -planned, taken], [*unless, planned, -taken])
        stack = self._moved(run.stack, ops, 1 if is_end else len(run.stack) + 1) if names else []
        return _Run(is_alive, state, stack, -self._any(stack[0]) if names else _TRUE, {})

    def _moved(self, stack: list[list[int]], ops: list[int], depth: int) -> list[list[int]]:
        pushes, nothing = ops[1::2], [_FALSE] * self.shape.stack_symbols
        cells = [
            pushes,
            *stack,
            nothing,
            nothing,
        ]  # what a push, nothing and a pop bring to the top
        moves = self._any(pushes), ops[NOTHING], self._any(ops[2::2])
        moved = [self._new(len(pushes)) for _ in range(depth)]
        for at, cell in enumerate(moved):
            for move, source in zip(moves, cells[at : at + 3], strict=True):
                for new, old in zip(cell, source, strict=True):
                    self._add([-move, -old, new], [-move, old, -new])
        return moved

    def _new(self, amount: int) -> list[int]:
        return [next(self._variables) for _ in range(amount)]

    def _any(self, literals: Sequence[int]) -> int:
        if len(literals) == 1:
            return literals[0]
        result = next(self._variables)
        self._add([-result, *literals], *([-literal, result] for literal in literals))
        return result

    def _at_most_one(self, *groups: Iterable[int]) -> None:
        self._add(*([-a, -b] for group in groups for a, b in combinations(group, 2)))

    def _add(self, *clauses: list[int]) -> None:
        self._clauses += len(clauses)
        for clause in clauses:
            self._solver.add_clause(clause)
