"""One run of grammar learning: takes the examples, searches for a machine, and checks it."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from ..core.choices import GrammarMethod
from ..core.effort import Effort
from ..core.errors import DataError
from ..core.figures import counted
from .alphabet import Alphabet, Word
from .compare import Comparison
from .learners import paper_ga
from .learners.search import allowed_errors, search
from .learners.search_space import SearchSpace, Solution
from .learners.task import LearningTask
from .learning import GrammarLearning
from .machine import Machine
from .teachers import Teacher
from .verdict import LanguageVerdict, verdict_of


class Source(NamedTuple):
    """Holds what a language is learned from. `name` is how the verdict refers to it."""

    name: str
    alphabet: Alphabet
    examples: list[tuple[Word, bool]]
    teacher: Teacher | None = None

    @classmethod
    def of_teacher(cls, name: str, teacher: Teacher, method: GrammarMethod, seed: int) -> "Source":
        """Return a source that starts with the sample that `method` takes from a teacher."""
        if method == "paper":
            examples = paper_ga.published_sample(teacher, Random(seed))
        else:
            examples = teacher.first_examples()
        return cls(name, teacher.alphabet, list(examples.items()), teacher)


def learn_machine(
    source: Source,
    space: SearchSpace,
    effort: Effort,
    *,
    method: GrammarMethod,
    noise: float,
    desired: tuple[int, int],
) -> GrammarLearning:
    """Return a machine that fits `source`, or else the nearest one, with its verdict.

    `desired` holds the numbers of states and of links that the method "paper" aims for.
    """
    task = _task(source, method, noise, effort)
    solution = search(task, space, method, desired)
    stop_reason, notes = effort.stop_reason, tuple(_notes(solution, space, method, effort))
    effort.resume()
    machine = Machine(source.alphabet, solution.network if solution else task.best)
    wrong: list[int] = task.misclassified(machine.network).tolist()
    # A machine that passed is wrong only on labels that it may overrule as noise.
    overruled, refuting = (wrong, []) if solution else ([], wrong)
    return GrammarLearning(
        machine=machine,
        method=method,
        fits=solution is not None,
        minimal=solution is not None and solution.is_minimal,
        widened=solution is not None and solution.kind in space.wider,
        verdict=_verdict(machine, source, task, refuting),
        examples=len(task.used),
        overruled=tuple(source.alphabet.text(task.words[at]) for at in overruled),
        history=tuple(task.history),
        stop_reason=stop_reason,
        notes=notes,
    )


def _task(source: Source, method: GrammarMethod, noise: float, effort: Effort) -> LearningTask:
    """Return the learner's task. It has no teacher under noise, or for the method "paper"."""
    teacher = None if method == "paper" or noise else source.teacher
    labels = [label for _, label in source.examples]
    if not any(labels) or (all(labels) and teacher is None):
        only = "positive" if any(labels) else "negative"
        subject = "the only string has" if len(labels) == 1 else f"all {len(labels):,} strings have"
        raise DataError(f"{subject} one label, {only}; learning needs both")
    with effort.off_the_clock():  # building the task compiles a kernel
        return LearningTask(
            source.alphabet, source.examples, effort, teacher, allowed_errors(labels, noise)
        )


def _verdict(
    machine: Machine, source: Source, task: LearningTask, refuting: list[int]
) -> LanguageVerdict:
    """Check the machine against its source. `refuting` lists examples known to refute it."""
    teacher = source.teacher
    comparison = teacher.final_check(machine) if teacher else Comparison(-1)
    word, label = comparison.difference, False
    if teacher and word is not None:
        (label,) = teacher.label([word])
    elif refuting:
        word, label = task.words[refuting[0]], bool(task.labels[refuting[0]])
    replay = {"the machine": machine.network.forward(word or b""), source.name: label}
    obstacle = (
        None if teacher else "it was held against a fixed sample, which other languages fit too"
    )
    return verdict_of(comparison._replace(difference=word), machine.alphabet, replay, obstacle)


def _notes(
    solution: Solution | None, space: SearchSpace, method: GrammarMethod, effort: Effort
) -> Iterator[str]:
    """Yield sentences on how the search ended, and on what it proved."""
    if solution is None:
        if effort.stop_reason != "finished":
            cause = effort.why_stopped
        elif method == "sat":
            cause = f"none has {counted(space.most_states, 'state')} or fewer"
        else:
            cause = "none evolved"
        yield f"No machine that fits was found: {cause}. This one came nearest."
        return
    if solution.kind in space.wider:
        yield f"The search was widened, since it found no small machine with {space.first}."
    if solution.is_minimal:
        yield f"It is proved that no machine with {solution.kind} fits in fewer states."
