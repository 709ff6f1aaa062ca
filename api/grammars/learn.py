"""`grammar learn`: learns a machine from a grammar, labelled strings or a black box."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core import choices, limits
from ...core.choices import GrammarMethod, require_choice, require_range
from ...core.effort import Effort, Progress
from ...core.errors import OptionError, errors_in
from ...files.output import require_writable, write
from ...files.paths import FilePath, is_path
from ...grammars.learn import Source, learn_machine
from ...grammars.learners import paper_ga
from ...grammars.learners.search_space import SearchSpace
from ...grammars.learning import GrammarLearning
from ...grammars.sampling import require_strings
from ...grammars.teachers import GrammarTeacher, Teacher
from ...models.options import ModelOptions
from ..inputs import grammars as sources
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
        black box, which is a recurrent network in ONNX or a function from a string to a bool.
    method : {"sat", "ga", "paper"}, default "sat"
        "sat" proves its machine minimal, "ga" is a genetic algorithm, and "paper" is that of
        Jung (2012) as published.
    stack_symbols : int, optional
        The number of stack symbols; 0 gives a finite automaton. By default 2, and more if needed.
    test_top : bool, optional
        Whether links may test the top of the stack. By default they do only if needed.
    max_states : int, optional
        The most states, with the final one. By default 32, or 16 for "paper".
    max_length : int, optional
        The longest strings of a grammar or a black box to learn from. The final check goes beyond.
    noise : float, default 0
        The share of labels that may be wrong, at most 0.4.
    alphabet : str or sequence of str, optional
        The symbols, as "ab", "a,b" or a list, in a network's own order. A function needs it.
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
    for path in filter(None, (output, machine, plot)):
        require_writable(path, inputs=[source])
    with errors_in(str(source) if is_path(source) else None):
        name = sources.name_of(source, "the source")
        options = ModelOptions(scores=scores, threshold=threshold, positive=positive)
        network = sources.recurrent_network(source, options)
        if teacher := _teacher(
            network or source, alphabet, max_length, encoding, effort, is_network=bool(network)
        ):
            loaded = Source.of_teacher(name, teacher, method, seed)
        else:
            symbols, examples = sources.examples_in(source, alphabet, encoding, is_noisy=noise > 0)
            loaded = Source(name, symbols, examples)
        most = max_states or (paper_ga.STATES if method == "paper" else choices.MOST_STATES)
        space = SearchSpace(len(loaded.alphabet), stack_symbols, test_top, most)
        desired = desired_states, desired_links
        result = learn_machine(loaded, space, effort, method=method, noise=noise, desired=desired)
    if network is not None:
        result = replace(result, notes=(*result.notes, network.how_read))
    _save(result, output, machine, plot)
    return result


def _teacher(
    source: Any,
    symbols: sources.Symbols,
    longest: int | None,
    encoding: str | None,
    effort: Effort,
    *,
    is_network: bool,
) -> Teacher | None:
    """Return a teacher for a grammar or a black box, or None if `source` is labelled strings."""
    if is_network or callable(source):
        return sources.black_box(source, symbols, longest, effort)
    if not sources.is_language(source, encoding):
        return None
    if symbols is not None:
        raise OptionError("a grammar has its own symbols, and takes no --alphabet")
    grammar = sources.as_grammar(source, encoding)
    require_strings(grammar, longest or limits.EXAMPLE_LENGTH // 2)
    return GrammarTeacher(grammar, longest, effort)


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
