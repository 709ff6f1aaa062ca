"""One run of grammar learning: takes the examples, finds a machine, and checks it."""

from collections.abc import Iterator
from itertools import takewhile

from ..core import choices
from ..core.choices import GrammarMethod
from ..core.effort import Effort
from ..core.errors import DataError, OptionError, warn
from ..core.figures import counted
from .agreement import Agreement, measure_agreement
from .alphabet import is_code
from .compare import Comparison
from .learners.choosing import Found, Learners
from .learners.search import allowed_errors
from .learners.search_space import SearchSpace
from .learners.task import LearningTask
from .learning import GrammarLearning
from .machine import Machine
from .source import Source
from .verdict import LanguageVerdict, about_tokens, verdict_of


def learn_machine(
    source: Source,
    effort: Effort,
    *,
    method: GrammarMethod,
    stack_symbols: int | None,
    test_top: bool | None,
    max_states: int | None,
    noise: float,
    desired_states: int,
    desired_links: int,
) -> GrammarLearning:
    """Return a machine that fits `source`, or else the nearest one, with its verdict."""
    if method in ("active", "merge") and (stack_symbols or test_top is not None):
        raise OptionError(
            f"--method {method} finds its own stack, and takes only --stack-symbols 0"
        )
    if method == "active" and (source.teacher is None or noise):
        raise OptionError("--method active needs a teacher that is never wrong; try --method merge")
    task = _task(source, method, noise, effort)
    space = SearchSpace(
        len(source.alphabet), stack_symbols, test_top, max_states or choices.MOST_STATES
    )
    desired = desired_states, desired_links
    found = Learners(source, task, space, max_states, noise, desired).run(method)
    stop_reason, notes = effort.stop_reason, tuple(_notes(found, space, effort))
    effort.resume()
    machine = Machine(source.alphabet, found.network)
    if not is_code(source.alphabet.symbols):
        warn("some tokens can be read as several, so the grammar may accept more than the machine")
    wrong: list[int] = task.misclassified(machine.network).tolist()
    # A machine that passed is wrong only on labels that it may overrule as noise.
    overruled, refuting = (wrong, []) if found.fits and noise else ([], wrong)
    verdict, agreement = _checked(machine, source, task, refuting)
    return GrammarLearning(
        machine=machine,
        method=found.method,
        fits=found.fits,
        minimal=found.is_minimal,
        widened=found.solution is not None and found.solution.kind in space.wider,
        verdict=verdict,
        agreement=agreement,
        examples=found.examples,
        overruled=tuple(source.alphabet.text(task.words[at]) for at in overruled),
        history=tuple(task.history),
        stop_reason=stop_reason,
        notes=notes,
    )


def _task(source: Source, method: GrammarMethod, noise: float, effort: Effort) -> LearningTask:
    """Return the learner's task. It has no teacher under noise, or for the method "paper"."""
    teacher = None if method == "paper" or noise else source.teacher
    labels = [label for _, label in source.examples]
    if not any(labels) or (all(labels) and teacher is None and method not in ("auto", "merge")):
        only = "positive" if any(labels) else "negative"
        subject = "the only string has" if len(labels) == 1 else f"all {len(labels):,} strings have"
        advice = "; give some that it accepts as --known" if teacher else ""
        raise DataError(f"{subject} one label, {only}; learning needs both{advice}")
    with effort.off_the_clock():  # building the task compiles a kernel
        return LearningTask(
            source.alphabet, source.examples, effort, teacher, allowed_errors(labels, noise)
        )


def _checked(
    machine: Machine, source: Source, task: LearningTask, refuting: list[int]
) -> tuple[LanguageVerdict, Agreement | None]:
    """Check the machine against its source. `refuting` lists examples known to refute it."""
    teacher, agreement, comparison = source.teacher, None, Comparison(-1)
    if teacher and source.reach:
        agreement, departures = measure_agreement(machine, teacher, source.reach, task.effort)
        lengths = takewhile(
            lambda row: row.is_complete and row.agreeing == row.strings, agreement.by_length
        )
        comparison = Comparison(len(list(lengths)), next(iter(departures), None))
    elif teacher:
        comparison = teacher.final_check(machine)
    word, label = comparison.difference, False
    if teacher and word is not None:
        (label,) = teacher.label([word])
    elif refuting:
        word, label = task.words[refuting[0]], bool(task.labels[refuting[0]])
    replay = {"the machine": machine.network.forward(word or b""), source.name: label}
    obstacle = (
        None if teacher else "it was held against a fixed sample, which other languages fit too"
    )
    comparison = comparison._replace(difference=word)
    verdict = verdict_of(comparison, machine.alphabet.text(word or b""), replay, obstacle)
    if not is_code(machine.alphabet.symbols):
        verdict = about_tokens(verdict)
    return verdict, agreement


def _notes(found: Found, space: SearchSpace, effort: Effort) -> Iterator[str]:
    """Yield sentences on how the search ended, and on what it proved."""
    yield from found.notes
    if not found.fits and not found.notes:
        if effort.stop_reason != "finished":
            cause = effort.why_stopped
        elif found.method == "sat":
            cause = f"none has {counted(space.most_states, 'state')} or fewer"
        else:
            cause = "none evolved" if found.method in ("ga", "paper") else "it would be too large"
        yield f"No machine that fits was found: {cause}. This one came nearest."
    if found.solution and found.solution.kind in space.wider:
        yield f"The search was widened, since it found no small machine with {space.first}."
    if found.is_minimal:
        kind = found.solution.kind if found.solution else "no stack"
        yield f"It is proved that no machine with {kind} fits in fewer states."
