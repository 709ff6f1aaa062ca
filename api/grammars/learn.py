"""`grammar learn`: a grammar, labelled strings or a black box in, a machine and its grammar out."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from ...core import choices, limits
from ...core.choices import GrammarMethod, require_choice, require_range
from ...core.effort import Effort, Progress
from ...core.errors import DataError, OptionError, errors_in
from ...files.output import require_writable, write
from ...files.paths import FilePath, is_path
from ...grammars.alphabet import Alphabet, Word
from ...grammars.compare import Outcome
from ...grammars.learners import paper
from ...grammars.learners.lesson import Lesson
from ...grammars.learners.scope import Found, Scope
from ...grammars.learners.search import allowed_errors, search
from ...grammars.learning import GrammarLearning
from ...grammars.machine import Machine
from ...grammars.teachers import GrammarTeacher, Teacher
from ..inputs import grammars as sources
from .languages import LanguageVerdict, require_strings, verdict_of
from .saved import save_machine


def learn_grammar(
    source: Any,
    *,
    method: GrammarMethod = "sat",
    stack_symbols: int | None = None,
    test_top: bool | None = None,
    max_states: int | None = None,
    max_length: int | None = None,
    noise: float = 0,
    alphabet: sources.Symbols = None,
    desired_states: int = choices.DESIRED_STATES,
    desired_links: int = choices.DESIRED_LINKS,
    output: FilePath | None = None,
    machine: FilePath | None = None,
    plot: FilePath | None = None,
    seed: int = 0,
    time_limit: float | None = choices.GRAMMAR_SECONDS,
    progress: Progress | None = None,
    encoding: str | None = None,
) -> GrammarLearning:
    """Find a small pushdown machine for a language, and read its grammar off it.

    `source` is a grammar, labelled strings (a file, a frame, a mapping or pairs), a recurrent
    network in ONNX, or a function of a string. `stack_symbols` and `test_top` are widened as needed
    unless given. `max_length` bounds the strings that a grammar or a black box is learned from.
    """
    effort = Effort(seed=seed, time_limit=time_limit, progress=progress)
    require_choice(method, GrammarMethod, "a method")
    require_range("--stack-symbols", stack_symbols, 0, limits.STACK_SYMBOLS)
    require_range("--max-states", max_states, 2, limits.STATES)
    require_range("--max-length", max_length, 1, limits.EXAMPLE_LENGTH)
    require_range("--noise", noise, 0, 0.4)
    for path in filter(None, (output, machine, plot)):
        require_writable(path, inputs=[source])
    with errors_in(str(source) if is_path(source) else None):
        teacher = _teacher(source, alphabet, max_length, encoding, effort)
        if teacher is None:
            symbols, examples = sources.examples_in(source, alphabet, encoding, is_noisy=noise > 0)
        else:
            is_published = method == "paper"
            first = (
                paper.published_sample(teacher, Random(seed))
                if is_published
                else teacher.first_examples()
            )
            symbols, examples = teacher.alphabet, list(first.items())
        is_taught = method != "paper" and not noise
        lesson = _lesson(symbols, examples, teacher if is_taught else None, noise, effort)
        most = max_states or (paper.STATES if method == "paper" else choices.MOST_STATES)
        scope = Scope(len(symbols), stack_symbols, test_top, most)
        found = search(lesson, scope, method, (desired_states, desired_links))
        stop_reason, notes = effort.stop_reason, tuple(_notes(found, scope, method, effort))
        effort.resume()
        learned = Machine(symbols, found.network if found else lesson.best)
        wrong = lesson.wrong(learned.network).tolist()
        name = sources.name_of(source, "the source")
        verdict = _verdict(learned, lesson, [] if found else wrong, teacher, name)
    result = GrammarLearning(
        machine=learned,
        method=method,
        fits=found is not None,
        minimal=found is not None and found.is_least,
        widened=found is not None and found.kind in scope.wider,
        verdict=verdict,
        examples=len(lesson.studied),
        overruled=tuple(symbols.text(lesson.words[at]) for at in wrong if found),
        history=tuple(lesson.history),
        stop_reason=stop_reason,
        notes=notes,
    )
    _save(result, output, machine, plot)
    return result


def _teacher(
    source: Any, symbols: sources.Symbols, longest: int | None, encoding: str | None, effort: Effort
) -> Teacher | None:
    if sources.is_black_box(source):
        return sources.black_box(source, symbols, longest, effort)
    if not sources.is_language(source, encoding):
        return None
    if symbols is not None:
        raise OptionError("a grammar has its own symbols, and takes no --alphabet")
    grammar = sources.as_grammar(source, encoding)
    require_strings(grammar, longest or limits.EXAMPLE_LENGTH // 2)
    return GrammarTeacher(grammar, longest, effort)


def _lesson(
    alphabet: Alphabet,
    examples: list[tuple[Word, bool]],
    teacher: Teacher | None,
    noise: float,
    effort: Effort,
) -> Lesson:
    labels = [label for _, label in examples]
    if not any(labels) or (all(labels) and teacher is None):
        said = "positive" if any(labels) else "negative"
        raise DataError(f"all {len(labels):,} strings have one label, {said}; learning needs both")
    with effort.off_the_clock():
        return Lesson(alphabet, examples, effort, teacher, allowed_errors(labels, noise))


def _verdict(
    machine: Machine, lesson: Lesson, wrong: list[int], teacher: Teacher | None, name: str
) -> LanguageVerdict:
    """`wrong` are the examples that count against the machine."""
    outcome = teacher.last_check(machine) if teacher else Outcome(-1)
    word, label = outcome.difference, False
    if teacher and word is not None:
        (label,) = teacher.label([word])
    elif wrong:
        word, label = lesson.words[wrong[0]], bool(lesson.labels[wrong[0]])
    replay = {"the machine": machine.network.forward(word or b""), name: label}
    obstacle = (
        None if teacher else "it was held against a fixed sample, which other languages fit too"
    )
    return verdict_of(outcome._replace(difference=word), machine.alphabet, replay, obstacle)


def _notes(found: Found | None, scope: Scope, method: str, effort: Effort) -> Iterator[str]:
    if found is None:
        cause = (
            f"none has {scope.most_states} states or fewer" if method == "sat" else "none evolved"
        )
        cause = cause if effort.stop_reason == "finished" else effort.why_stopped
        yield f"No machine that fits was found: {cause}. This one came nearest."
        return
    if found.kind in scope.wider:
        yield f"The search was widened, since it found no small machine with {scope.first}."
    if found.is_least:
        yield f"It is proved that no machine with {found.kind} fits in fewer states."


def _save(
    result: GrammarLearning,
    output: FilePath | None,
    machine: FilePath | None,
    plot: FilePath | None,
) -> None:
    if output is not None and Path(output).suffix.lower() == ".npz":
        save_machine(result.machine, output)
    elif output is not None:
        write(output, f"{result}\n")
    if machine is not None:
        save_machine(result.machine, machine)
    if plot is not None:
        write(plot, result.plot())
