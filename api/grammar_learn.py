"""`grammar learn`: learns a machine from a grammar, labelled strings or a black box."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core import choices, limits
from ..core.choices import GrammarMethod, require_choice, require_range
from ..core.effort import Effort, Progress
from ..core.errors import OptionError, errors_in
from ..files.output import write, writes
from ..files.paths import FilePath, is_path
from ..grammars.grammar import Grammar
from ..grammars.learn import learn_machine
from ..grammars.learning import GrammarLearning
from ..grammars.sampling import require_strings
from ..grammars.saved import save_machine
from ..grammars.source import Source
from ..grammars.teachers import GrammarTeacher, Teacher
from ..models.options import ModelOptions
from .inputs import grammars as sources


@writes("output", "machine", "plot")
def learn_grammar(
    source: Any,
    *,
    method: GrammarMethod = "auto",
    known: Any = None,
    all_positive: bool = False,
    stack_symbols: int | None = None,
    test_top: bool | None = None,
    max_states: int | None = None,
    max_length: int | None = None,
    noise: float = 0,
    alphabet: sources.Symbols = None,
    scores: choices.Scores | None = None,
    threshold: float | None = None,
    positive: int | str | None = None,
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
    """Find a small pushdown machine for a language, and convert it to a grammar.

    A grammar or a black box acts as a teacher: each string that the machine gets wrong is fed back.
    If no machine fits, the nearest one is returned with `fits` false.

    Parameters
    ----------
    source : str, path-like, Machine, DataFrame, mapping, iterable, ModelProto or callable
        A grammar or a machine; labelled strings, as a file, a frame, a mapping or pairs; or a
        black box, which is a recurrent network in ONNX or PyTorch, or a function from a string to
        a bool. A list of plain strings holds accepted ones.
    method : {"auto", "sat", "active", "merge", "ga", "paper"}, default "auto"
        "sat" proves its machine minimal, "active" asks a teacher, and "merge" merges the states of
        a sample. "auto" picks among these. "ga" is a genetic algorithm, and "paper" is that of
        Jung (2012) as published.
    known : optional
        Labelled strings to start from beside a teacher, in any form that `source` takes. They help
        where accepted strings are too rare to find by asking.
    all_positive : bool
        Whether the files hold one accepted string on each line, and no labels.
    stack_symbols : int, optional
        The number of stack symbols; 0 gives a finite automaton. By default 2, and more if needed.
    test_top : bool, optional
        Whether links may test the top of the stack. By default they do only if needed.
    max_states : int, optional
        The most states, with the final one. By default 32 for "sat" and "ga", 16 for "paper", 64
        for a recurrent network, and else 2,000.
    max_length : int, optional
        The longest strings of a grammar or a black box to learn from. The final check goes beyond.
    noise : float, default 0
        The share of labels that may be wrong, at most 0.4.
    alphabet : str or sequence of str, optional
        The symbols, as "ab", "a,b" or a list, in a network's own order, or mapped to its numbers
        for them. A function needs it.
    scores, threshold, positive : optional
        How a network's output is read, as in `extract`. Class 1 accepts a string.
    desired_states, desired_links : int, default 3 and 6
        The sizes that the fitness of "paper" prefers.
    output : str or path-like, optional
        Where to write the grammar or, if the name ends in .npz, the machine.
    machine : str or path-like, optional
        Where to save the machine, for `load_machine`.
    plot : str or path-like, optional
        Where to write a plot of the search, as SVG.
    seed : int, default 0
        The seed of the random choices.
    time_limit : float or None, default 60
        The seconds after which the search ends with its best machine.
    progress : callable, optional
        Called with the share of the time used and a few words on the search.
    encoding : str, optional
        The encoding of the source's file, if it is not to be detected.

    Returns
    -------
    GrammarLearning
        The machine, its grammar, and the verdict on whether it equals the source.

    Raises
    ------
    GrammarError
        If the grammar cannot be parsed, or its language is empty.
    DataError
        If the strings cannot be read, contradict each other or all have one label.
    ModelError
        If the black box cannot be run, or does not answer true or false.
    OptionError
        If an option is out of range or does not suit the source.
    FileError
        If a file cannot be read or written.

    Examples
    --------
    >>> import rulescope as rs
    >>> learned = rs.learn_grammar(lambda text: "bb" not in text, alphabet="ab")
    >>> print(learned.grammar, end="")
    start: "a"* ("b" ("a" start)?)?
    >>> learned.states, learned.minimal
    (3, True)
    """
    effort = Effort(seed=seed, time_limit=time_limit, progress=progress)
    require_choice(method, GrammarMethod, "a method")
    require_range("--stack-symbols", stack_symbols, 0, limits.STACK_SYMBOLS)
    require_range("--max-states", max_states, 2, limits.STATES)
    require_range("--max-length", max_length, 1, limits.EXAMPLE_LENGTH)
    require_range("--noise", noise, 0, 0.4)
    with errors_in(str(source) if is_path(source) else None):
        name = sources.name_of(source, "the source")
        options = ModelOptions(scores=scores, threshold=threshold, positive=positive)
        network = sources.recurrent_network(source, options)
        grammar = _grammar(network or source, alphabet, max_length, encoding)
        if grammar or network or callable(source):
            teacher: Teacher = (
                GrammarTeacher(grammar, max_length, effort)
                if grammar
                else sources.black_box(network or source, alphabet, max_length, effort)
            )
            given = sources.known_strings(
                known, teacher.alphabet, encoding, all_positive=all_positive
            )
            given = {word: label for word, label in given.items() if word or not network}
            loaded = Source.of_teacher(name, teacher, given, method, seed)
            loaded = loaded._replace(grammar=grammar, is_network=bool(network), longest=max_length)
        elif known is not None:
            raise OptionError("--known goes with a grammar, a network or a function")
        else:
            symbols = None if alphabet is None else sources.as_alphabet(alphabet)
            loaded = Source(
                name,
                *sources.examples_in(
                    source, symbols, encoding, is_noisy=noise > 0, all_positive=all_positive
                ),
            )
        result = learn_machine(
            loaded,
            effort,
            method=method,
            stack_symbols=stack_symbols,
            test_top=test_top,
            max_states=max_states,
            noise=noise,
            desired=(desired_states, desired_links),
        )
    if network is not None:
        result = replace(result, notes=(*result.notes, network.how_read))
    _save(result, output, machine, plot)
    return result


def _grammar(
    source: Any, symbols: sources.Symbols, longest: int | None, encoding: str | None
) -> Grammar | None:
    """Return the grammar that `source` is, or None if it is something else."""
    if not sources.is_language(source, encoding):
        return None
    if symbols is not None:
        raise OptionError("a grammar has its own symbols, and takes no --alphabet")
    grammar = sources.as_grammar(source, encoding)
    require_strings(grammar, longest or limits.EXAMPLE_LENGTH // 2)
    return grammar


def _save(
    result: GrammarLearning,
    output: FilePath | None,
    machine: FilePath | None,
    plot: FilePath | None,
) -> None:
    """Write the files that were asked for. An `output` that ends in .npz gets the machine."""
    if output is not None and Path(output).suffix.lower() == ".npz":
        save_machine(result.machine, output)
    elif output is not None:
        write(output, f"{result}\n")
    if machine is not None:
        save_machine(result.machine, machine)
    if plot is not None:
        write(plot, result.plot())
