"""Runs the learner that was asked for, or tries those that suit the source."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from ...core import choices, limits
from ...core.choices import GrammarMethod
from ...core.errors import LimitError
from ...core.figures import counted, percent
from ...neural.btrnn import BTRNN
from ..determinize import automaton_of
from ..machine import Machine
from ..source import Source
from . import merging, paper_ga
from .querying import Querying
from .search import search
from .search_space import SearchSpace, Solution
from .simplest import USUAL_LENGTH, USUAL_STATES, NetworkStudy
from .task import LearningTask

_FEW_SYMBOLS, _FEW_STATES, _VERY_FEW_STATES = 6, 6, 4  # within which SAT is worth a brief try
_TRUSTED_ACCURACY = 0.95
_SHARE_FOR_CHECK = 0.15  # of the time


class Found(NamedTuple):
    """Holds a machine and its learner. Unless it `is_trusted`, a longer search is worth trying."""

    network: BTRNN
    method: str
    fits: bool
    examples: int
    is_trusted: bool = True
    is_minimal: bool = False
    solution: Solution | None = None
    notes: tuple[str, ...] = ()


class Learners:
    """Holds one source with the user's bounds. `most_states` is None unless the user gave it."""

    def __init__(
        self,
        source: Source,
        task: LearningTask,
        space: SearchSpace,
        most_states: int | None,
        noise: float,
        desired: tuple[int, int],
    ) -> None:
        self.source, self.task, self.space, self.effort = source, task, space, task.effort
        self._most_states, self._noise, self._desired = most_states, noise, desired
        self._with_stack = space.stack_symbols != 0

    def run(self, method: GrammarMethod) -> Found:
        """Return the best machine found, which may not fit."""
        if method == "active":
            return self._reserving(self._active) or self._nearest(method)
        if method == "merge":
            return self._reserving(self._merged) or self._nearest(method)
        if method == "auto":
            # Only the searches can keep to a given kind of stack.
            if not self.space.stack_symbols and self.space.tests_top is None:
                return self._automatic()
            method = "sat"
        return self._searched(method) or self._nearest(method)

    def _automatic(self) -> Found:
        """Prefer a small machine from SAT, but search long for it only if nothing else serves."""
        source = self.source
        if self.task.labels.all() and source.teacher is None:
            return self.run("merge")
        if source.is_network and not self._noise:
            return self._reserving(self._simplest) or self._nearest("active")
        is_small = len(source.alphabet) <= _FEW_SYMBOLS
        quick = self._reserving(self._converted)
        if is_small and quick is None and (small := self._searched("sat", briefly=True)):
            return small
        if quick is None:
            with self.effort.reserving(0.5 if is_small else 0):
                is_taught = source.teacher is not None and not self._noise
                quick = self._reserving(self._active if is_taught else self._merged)
            few_states = 0 if is_small else _VERY_FEW_STATES
        else:
            few_states = _FEW_STATES if is_small else _VERY_FEW_STATES
        if quick is None or not quick.is_trusted:
            return self._searched("sat") or (quick if quick and quick.fits else self._better(quick))
        if quick.network.shape.working < few_states and (
            small := self._searched("sat", briefly=True)
        ):
            return small if quick.method != "convert" or self._is_proved(small) else quick
        return quick

    def _is_proved(self, found: Found) -> bool:
        teacher = self.source.teacher
        return bool(
            teacher and teacher.check(Machine(self.source.alphabet, found.network)).is_proved
        )

    def _reserving(self, learner: Callable[[], Found | None]) -> Found | None:
        """Run a learner with some time kept back. Return None if it meets a limit."""
        with (
            self.effort.interruptible(),
            self.effort.reserving(_SHARE_FOR_CHECK),
            suppress(LimitError),
        ):
            return learner()
        return None

    def _searched(self, method: GrammarMethod, *, briefly: bool = False) -> Found | None:
        states = self._most_states or (
            paper_ga.STATES if method == "paper" else choices.MOST_STATES
        )
        solution = search(
            self.task,
            self.space._replace(most_states=states),
            method,
            self._desired,
            briefly=briefly,
        )
        if solution is None:
            return None
        return Found(
            solution.network, method, True, len(self.task.used), True, solution.is_minimal, solution
        )

    def _nearest(self, method: str) -> Found:
        return Found(self.task.best, method, False, len(self.task.used))

    def _better(self, found: Found | None) -> Found:
        """Return a machine that does not fit, or the search's nearest if that has fewer errors."""
        options = filter(None, [self._nearest("sat"), found])
        return min(options, key=lambda each: len(self.task.misclassified(each.network)))

    def _converted(self) -> Found | None:
        grammar = self.source.grammar
        if grammar is None or self.source.longest or self._noise:
            return None
        if (automaton := automaton_of(grammar, self.effort)) is None:
            return None
        network = automaton.to_network()
        if network.shape.working >= (self._most_states or limits.STATES) or (
            network.shape.stack_symbols and not self._with_stack
        ):
            return None
        return Found(network, "convert", True, 0, is_minimal=not network.shape.stack_symbols)

    def _active(self) -> Found | None:
        source = self.source
        if source.is_network:
            return self._simplest()
        assert source.teacher is not None
        querying = Querying(
            source.teacher,
            dict(source.examples),
            self.effort,
            with_stack=self._with_stack,
            longest=source.longest,
        )
        network, is_passed = querying.learn(self._most_states or limits.STATES - 1)
        for states in querying.states:
            self.task.record(float(is_passed and states == querying.states[-1]), states)
        if network is None or network.shape.working >= (self._most_states or limits.STATES):
            return None
        return Found(network, "active", is_passed, len(querying.answers), is_trusted=is_passed)

    def _simplest(self) -> Found | None:
        source = self.source
        assert source.teacher is not None
        assert source.reach is not None
        longest = source.longest or min(USUAL_LENGTH, source.reach.longest)
        study = NetworkStudy(
            source.teacher, dict(source.examples), source.known, longest, self.effort
        )
        most = self._most_states or USUAL_STATES
        networks = study.hypotheses(most, with_stack=self._with_stack)
        if not (networks := [network for network in networks if network.shape.working < most]):
            return None
        method, network = "active", study.simplest(networks)
        if (
            network.shape.working > _VERY_FEW_STATES
            and len(source.alphabet) <= _FEW_SYMBOLS
            and self._with_stack
        ):
            short = LearningTask(source.alphabet, study.answers.items(), self.effort)
            solution = search(
                short,
                self.space._replace(most_states=_VERY_FEW_STATES + 1),
                "sat",
                self._desired,
                briefly=True,
            )
            if solution and study.simplest([network, solution.network]) is not network:
                method, network = "sat", solution.network
        labels = Machine(source.alphabet, network).labels(list(study.answers)).tolist()
        note = (
            f"It is the simplest that was found for the network's answers up to length {longest}."
        )
        return Found(
            network, method, labels == list(study.answers.values()), len(labels), notes=(note,)
        )

    def _merged(self) -> Found:
        examples, symbols = self.source.examples, len(self.source.alphabet)
        most = self._most_states or limits.STATES
        network, held_out, accuracy = merging.learn(
            examples, symbols, self._noise, most, self.effort, with_stack=self._with_stack
        )
        fits, notes = len(self.task.misclassified(network)) <= self.task.allowed_errors, []
        if accuracy is not None:
            notes.append(
                f"With {counted(held_out, 'string')} set aside, the same search gave them their "
                f"labels with a balanced accuracy of {percent(accuracy)}."
            )
        if self.task.labels.all():
            notes.append(
                "No string is labelled as rejected, so nothing checks what else it accepts."
            )
        is_trusted = (accuracy or 0) >= _TRUSTED_ACCURACY - self._noise
        return Found(network, "merge", fits, len(examples), is_trusted, notes=tuple(notes))
