"""The least machine, by SAT. Only the examples that a proposal gets wrong enter the formula.

A search has one kind of machine, and adds a state whenever the formula has no solution. Since
examples only ever add constraints, the first machine that passes is the least of its kind.
"""

from collections.abc import Sequence
from contextlib import suppress

from ...core.errors import LimitError
from ...neural.btrnn import BTRNN
from .encoding import Encoding
from .lesson import Lesson
from .scope import Found, Kind, Scope

_WORK_AT_A_TIME = 1_000_000  # propagations, after which the clock and Ctrl-C are heard
_WORK_OF_A_ROUND = 10_000
_HEAD_START_STATES, _HEAD_START_WORK = 4, 30_000_000
_PLAIN_END_WORK, _POLISHING_WORK = 10_000_000, 1_000_000


class _Search:
    def __init__(self, lesson: Lesson, kind: Kind) -> None:
        self.lesson, self.kind, self.working = lesson, kind, 1
        self._needed: list[int] = []
        self._other_work = 0
        self.encoding, self._wants_plain_end = self._encoded(), True

    @property
    def work(self) -> int:
        return self._other_work + self.encoding.work

    def advance(self) -> BTRNN | None:
        """A bounded step, which may end in a machine that passes."""
        # An end mark that pops nothing reads better, and leaves the solver less to try.
        self._wants_plain_end &= self.encoding.work < _PLAIN_END_WORK
        answer = self._propose(self._plain_end())
        if answer is False and self._wants_plain_end:
            self._wants_plain_end = False
        elif answer is False:
            self._other_work, self.working = self.work, self.working + 1
            self.encoding, self._wants_plain_end = self._encoded(), True
        return answer if isinstance(answer, BTRNN) else None

    def polished(self, network: BTRNN) -> BTRNN:
        """With as few stack symbols as a little more work finds."""
        with suppress(LimitError):
            for most in reversed(range(network.shape.stack_symbols)):
                fewer = self.encoding.at_most_stack_symbols(most) + self._plain_end()
                enough, answer = self.work + _POLISHING_WORK, None
                while answer is None and self.work < enough:
                    answer = self._propose(fewer)
                if not isinstance(answer, BTRNN):
                    break
                network = answer
        return network

    def _plain_end(self) -> list[int]:
        return self.encoding.plain_end_mark() if self._wants_plain_end else []

    def _propose(self, assumptions: Sequence[int]) -> BTRNN | bool | None:
        """A machine that passes, False if there is none, or None if that is still open."""
        lesson = self.lesson
        lesson.effort.check()
        if not (answer := self.encoding.solve(_WORK_AT_A_TIME, assumptions)):
            return answer
        self._other_work += _WORK_OF_A_ROUND
        wrong = lesson.judge(network := self.encoding.solution())
        lesson.record(lesson.accuracy(wrong), self.working + 1)
        if not len(wrong):
            return lesson.pruned(network)
        for label in (True, False):  # the shortest of each
            for example in wrong[lesson.labels[wrong] == label][:1].tolist():
                self._needed.append(example)
                lesson.studied.add(example)
                self.encoding.require(lesson.words[example], label)
        return None

    def _encoded(self) -> Encoding:
        lesson = self.lesson
        encoding = Encoding(len(lesson.alphabet), self.kind.shape(self.working), lesson.effort)
        for example in self._needed:
            encoding.require(lesson.words[example], bool(lesson.labels[example]))
        return encoding


def learn(lesson: Lesson, scope: Scope) -> Found | None:
    """The first kind has a head start. After it, whichever has had the least work goes next."""
    searches, head_start = [_Search(lesson, scope.first)], True
    handicap = 0
    while True:
        first = searches[0]
        is_over = first.working > min(_HEAD_START_STATES, scope.most_states - 1)
        if head_start and (is_over or first.work > _HEAD_START_WORK):
            # Without a stack, the solver reaches many more states.
            others = [Kind(0, False)] * bool(scope.first.stack_symbols) + scope.wider
            searches += [_Search(lesson, kind) for kind in others]
            head_start, handicap = False, first.work
        if not (going := [search for search in searches if search.working < scope.most_states]):
            return None
        search = min(going, key=lambda s: s.work - handicap * (s is first))
        if network := search.advance():
            return Found(search.polished(network), search.kind, is_least=True)
