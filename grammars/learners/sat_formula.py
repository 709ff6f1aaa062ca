"""Encodes a BTRNN of one shape, and its runs on a growing prefix tree, as a SAT formula."""

from collections.abc import Iterable, Sequence
from itertools import combinations, count, product
from typing import NamedTuple

from pysat.solvers import Glucose4

from ...core.effort import Effort
from ...neural.btrnn import BTRNN, NOTHING, Link, Shape, pop, push
from ..alphabet import Word

_TRUE, _FALSE = 1, -1
_WORK_OF_A_CLAUSE = 15  # in propagations


class _LinkVariables(NamedTuple):
    """Holds the variables of one link: whether it exists, and one-hot its target and operation."""

    is_link: int
    next: list[int]
    op: list[int]


class _Run(NamedTuple):
    """Holds the variables of the machine's configuration after a prefix, and its continuations.

    A rejected run is in no state. The stack is listed from its top.
    """

    is_alive: int
    state: list[int]
    stack: list[list[int]]  # by depth and stack symbol; all false below the bottom
    is_empty: int
    after: dict[int, "_Run"]


class MachineFormula:
    """Holds an incremental formula whose models are the machines that fit the required examples.

    Every such machine of at most this shape is a model, up to renaming states and stack symbols.
    """

    def __init__(self, symbols: int, shape: Shape, effort: Effort) -> None:
        self.shape, self._end_mark, self._effort = shape, symbols, effort
        self._solver, self._variables, self._clauses = Glucose4(), count(2), 0
        self._solver.add_clause([_TRUE])
        places = product(range(shape.working), range(symbols + 1), range(shape.tops))
        self._links = {place: self._link_variables(*place[1:]) for place in places}
        self._break_symmetries()
        self._start = _Run(_TRUE, [_TRUE] + [_FALSE] * (shape.working - 1), [], _TRUE, {})

    @property
    def work(self) -> int:
        """The solver's propagations so far, plus a fixed amount for each clause added."""
        return int(self._solver.accum_stats()["propagations"]) + _WORK_OF_A_CLAUSE * self._clauses

    def require(self, word: Word, label: bool) -> None:
        """Add clauses that make the machine accept `word` if `label` is true, or else reject."""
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
        """Return whether the formula is satisfiable, or None after `work` propagations."""
        self._solver.prop_budget(work)
        return self._solver.solve_limited(assumptions)  # type: ignore[no-any-return]

    def solution(self) -> BTRNN:
        """Return the machine in the solver's last model."""
        values, links = self._solver.get_model(), []

        def chosen(literals: list[int]) -> int:
            return next(at for at, v in enumerate(literals) if v > 0 and values[v - 1] > 0)

        for (state, symbol, top), link in self._links.items():
            if values[link.is_link - 1] > 0:
                following = self.shape.working if symbol == self._end_mark else chosen(link.next)
                links.append(Link(symbol, state, top, following, chosen(link.op)))
        return BTRNN.of_links(self._end_mark, self.shape, links)

    def at_most_stack_symbols(self, most: int) -> list[int]:
        """Return the assumptions that only the first `most` stack symbols are used."""
        return [-op for link in self._links.values() for op in link.op[pop(most) + 1 :]]

    def plain_end_mark(self) -> list[int]:
        """Return the assumptions that no link on the end mark changes the stack."""
        return [g.op[NOTHING] for place, g in self._links.items() if place[1] == self._end_mark]

    def _link_variables(self, symbol: int, top: int) -> _LinkVariables:
        """Create and constrain the variables of a link for this symbol and top."""
        is_end, ops = symbol == self._end_mark, self._new_variables(self.shape.ops)
        following = self._new_variables(1 if is_end else self.shape.working)
        for name in range(1, self.shape.stack_symbols + 1):
            if is_end:
                ops[push(name)] = _FALSE
            if self.shape.tests_top and name != top:
                ops[pop(name)] = _FALSE
        is_link = self._disjunction(following)
        self._at_most_one(following, ops)
        self._add(ops, [is_link, ops[NOTHING]])
        return _LinkVariables(is_link, following, ops)

    def _break_symmetries(self) -> None:
        """Require states to be numbered breadth first, and stack symbols in order of first push."""
        inner = [(place[0], g) for place, g in self._links.items() if place[1] != self._end_mark]
        seen = [_TRUE] + [_FALSE] * (self.shape.working - 1)
        for state, link in inner:
            self._add([-link.is_link, seen[state]])
            seen = self._in_order(seen, link.next)
        if not self.shape.tests_top:  # else renaming them would reorder the links
            seen = [_FALSE] * self.shape.stack_symbols
            for _, link in inner:
                seen = self._in_order(seen, link.op[1::2])

    def _in_order(self, seen: list[int], chosen: list[int]) -> list[int]:
        """Allow `chosen` to take a value only if the value before it has been `seen`.

        Return the literals that say which values are seen once `chosen` is counted too.
        """
        self._add(*([-value, before] for value, before in zip(chosen[1:], seen, strict=False)))
        return [self._disjunction(pair) for pair in zip(seen, chosen, strict=True)]

    def _step(self, run: _Run, symbol: int) -> _Run:
        """Return the configuration that follows `run` on `symbol`, tied to the links' variables."""
        is_end, names = symbol == self._end_mark, range(1, self.shape.stack_symbols + 1)
        state = self._new_variables(1 if is_end else self.shape.working)
        ops = self._new_variables(self.shape.ops) if names else [_TRUE]
        top = run.stack[0] if run.stack else [_FALSE] * len(names)
        is_alive, fails = self._disjunction(state), self._new_variables(1)[0] if names else _FALSE
        self._at_most_one(state, ops)
        self._add(ops, [-is_alive, run.is_alive], [-is_alive, -fails], [-fails, *ops[2::2]])
        self._add([run.is_alive, ops[NOTHING]])
        for popping, holds in zip(ops[2::2], top, strict=True):
            self._add([-popping, holds, fails], [-popping, -holds, -fails])
        tops = [run.is_empty, *top] if self.shape.tests_top else [_TRUE]
        for (before, is_in), (seen, is_top) in product(enumerate(run.state), enumerate(tops)):
            if _FALSE in (is_in, is_top):
                continue
            link, unless = self._links[before, symbol, seen], (-is_in, -is_top)
            for planned, taken in zip(link.next, state, strict=True):
                self._add([*unless, -planned, fails, taken], [*unless, planned, -taken])
            for planned, taken in zip(link.op, ops, strict=True):
                self._add([*unless, -planned, taken], [*unless, planned, -taken])
        stack = (
            self._next_stack(run.stack, ops, 1 if is_end else len(run.stack) + 1) if names else []
        )
        return _Run(is_alive, state, stack, -self._disjunction(stack[0]) if names else _TRUE, {})

    def _next_stack(self, stack: list[list[int]], ops: list[int], depth: int) -> list[list[int]]:
        """Return the top `depth` cells of the stack after the one-hot operation `ops`."""
        pushes, nothing = ops[1::2], [_FALSE] * self.shape.stack_symbols
        # A push, no operation and a pop bring cells 0, 1 and 2 to the top.
        cells = [pushes, *stack, nothing, nothing]
        moves = self._disjunction(pushes), ops[NOTHING], self._disjunction(ops[2::2])
        moved = [self._new_variables(len(pushes)) for _ in range(depth)]
        for at, cell in enumerate(moved):
            for move, source in zip(moves, cells[at : at + 3], strict=True):
                for new, old in zip(cell, source, strict=True):
                    self._add([-move, -old, new], [-move, old, -new])
        return moved

    def _new_variables(self, amount: int) -> list[int]:
        return [next(self._variables) for _ in range(amount)]

    def _disjunction(self, literals: Sequence[int]) -> int:
        """Return a literal that is true exactly when one of `literals` is."""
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
