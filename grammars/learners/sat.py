"""Learns a minimal machine with a SAT solver, behind `--method sat`.

Only the examples that a proposed machine gets wrong enter the formula. Each search has one kind of
machine, and adds a state whenever the formula is unsatisfiable. Examples only ever add constraints,
so the first machine that passes has the fewest states of its kind.
"""

import math
from collections.abc import Sequence
from contextlib import suppress

from ...core.errors import LimitError
from ...neural.btrnn import BTRNN
from .sat_formula import MachineFormula
from .search_space import MachineKind, SearchSpace, Solution
from .task import LearningTask

_WORK_AT_A_TIME = 1_000_000  # propagations, after which the time limit and Ctrl-C are checked
_WORK_OF_A_ROUND = 10_000
_HEAD_START_STATES, _HEAD_START_WORK = 4, 30_000_000
_PLAIN_END_WORK, _STACK_REDUCTION_WORK = 10_000_000, 1_000_000


class _Search:
    """Searches one kind of machine, from one working state upwards."""

    def __init__(self, task: LearningTask, kind: MachineKind) -> None:
        self.task, self.kind, self.working = task, kind, 1
        self._needed: list[int] = []
        self._other_work = 0
        self.formula, self._wants_plain_end = self._build_formula(), True

    @property
    def work(self) -> int:
        """The propagations so far. They stand in for time, so that results are repeatable."""
        return self._other_work + self.formula.work

    def advance(self) -> BTRNN | None:
        """Do a bounded amount of work, and return a machine if one passes."""
        # An end mark that pops nothing reads better, and leaves the solver less to try.
        self._wants_plain_end &= self.formula.work < _PLAIN_END_WORK
        answer = self._propose(self._plain_end())
        if answer is False and self._wants_plain_end:
            self._wants_plain_end = False
        elif answer is False:
            self._other_work, self.working = self.work, self.working + 1
            self.formula, self._wants_plain_end = self._build_formula(), True
        return answer if isinstance(answer, BTRNN) else None

    def with_fewer_stack_symbols(self, network: BTRNN) -> BTRNN:
        """Return a passing machine with as few stack symbols as a little more work finds."""
        with suppress(LimitError):
            for most in reversed(range(network.shape.stack_symbols)):
                fewer = self.formula.at_most_stack_symbols(most) + self._plain_end()
                enough, answer = self.work + _STACK_REDUCTION_WORK, None
                while answer is None and self.work < enough:
                    answer = self._propose(fewer)
                if not isinstance(answer, BTRNN):
                    break
                network = answer
        return network

    def _plain_end(self) -> list[int]:
        """Return the assumptions that the end mark pops nothing, while that is still tried."""
        return self.formula.plain_end_mark() if self._wants_plain_end else []

    def _propose(self, assumptions: Sequence[int]) -> BTRNN | bool | None:
        """Solve once, and add any counterexamples to the formula.

        Return a machine that passes, False if none exists, or None if that is still open.
        """
        task = self.task
        task.effort.check()
        if not (answer := self.formula.solve(_WORK_AT_A_TIME, assumptions)):
            return answer
        self._other_work += _WORK_OF_A_ROUND
        wrong = task.counterexamples(network := self.formula.solution())
        task.record(task.balanced_accuracy(wrong), self.working + 1)
        if not len(wrong):
            return task.pruned(network)
        for label in (True, False):  # the shortest of each
            for example in wrong[task.labels[wrong] == label][:1].tolist():
                self._needed.append(example)
                task.used.add(example)
                self.formula.require(task.words[example], label)
        return None

    def _build_formula(self) -> MachineFormula:
        """Return a formula for the current number of states, with all counterexamples so far."""
        task = self.task
        formula = MachineFormula(len(task.alphabet), self.kind.shape(self.working), task.effort)
        for example in self._needed:
            formula.require(task.words[example], bool(task.labels[example]))
        return formula


def learn(task: LearningTask, space: SearchSpace, most_work: float = math.inf) -> Solution | None:
    """Return a machine that is minimal for its kind, or None if none is found within the bounds.

    The first kind has a head start. After it, the search that has done the least work goes next.
    """
    searches, head_start = [_Search(task, space.first)], True
    uncounted_work = 0
    while True:
        first = searches[0]
        is_over = first.working > min(_HEAD_START_STATES, space.most_states - 1)
        if head_start and (is_over or first.work > _HEAD_START_WORK):
            # Without a stack, the solver reaches many more states.
            stackless = [MachineKind(0, False)] if space.first.stack_symbols else []
            searches += [_Search(task, kind) for kind in stackless + space.wider]
            head_start, uncounted_work = False, first.work
        active = [search for search in searches if search.working < space.most_states]
        if not active or sum(search.work for search in searches) > most_work:
            return None
        search = min(active, key=lambda s: s.work - uncounted_work if s is first else s.work)
        if network := search.advance():
            return Solution(search.with_fewer_stack_symbols(network), search.kind, is_minimal=True)
