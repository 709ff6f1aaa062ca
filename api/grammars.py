"""The `grammar` commands."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from ..core import choices, limits
from ..core.effort import Effort
from ..core.errors import OptionError, errors_in
from ..files.output import write
from ..files.paths import FilePath, is_path, suffix_of
from . import options as shared
from .declaring import Option, Options, command, file, output_file, settings

if TYPE_CHECKING:
    from ..grammars.alphabet import Symbols
    from ..grammars.examples import LabelledStrings
    from ..grammars.learning import GrammarLearning
    from ..grammars.machine import Machine
    from ..grammars.opening import GrammarSource
    from ..grammars.verdict import LanguageVerdict
    from ..models.sequences import SequenceNetwork

_LANGUAGE = "A grammar in Lark's EBNF or a saved machine. Python also takes a Machine."
_COUNTS, _LENGTHS = (0, limits.EXAMPLES // 2), (0, limits.EXAMPLE_LENGTH)


class GrammarOptions(shared.Text, total=False):
    start: Annotated[
        str | None, Option('The first rule, if not "start". `compare` takes A,B too.', "RULE")
    ]


class SampleOptions(GrammarOptions, shared.Seeded, total=False):
    pass


class CompareOptions(SampleOptions, shared.Limited, total=False):
    pass


class LearnOptions(SampleOptions, shared.Meaning, shared.Watched, total=False):
    """What is learned from, and which machines are sought."""

    method: Annotated[
        choices.GrammarMethod,
        Option('The learner. "auto" picks "sat", "active" or "merge".', default="auto"),
    ]
    known: Annotated[Any, file("Labelled strings to start from, beside a teacher.")]
    all_positive: Annotated[
        bool, Option("Each line is an accepted string, with no label.", default=False)
    ]
    stack_symbols: Annotated[
        int | None,
        Option(
            "0 gives a finite automaton. The default is 2, and more if needed.",
            "K",
            between=(0, limits.STACK_SYMBOLS),
        ),
    ]
    test_top: Annotated[
        bool | None, Option("Whether links may test the stack's top. By default only if needed.")
    ]
    max_states: Annotated[
        int | None,
        Option(
            "The most states, with the final one. The default depends on the method.",
            "N",
            between=(2, limits.STATES),
        ),
    ]
    max_length: Annotated[
        int | None,
        Option(
            "The longest strings of a teacher to learn from.",
            "N",
            between=(1, limits.EXAMPLE_LENGTH),
        ),
    ]
    noise: Annotated[
        float, Option("The share of labels that may be wrong.", "RATE", default=0, between=(0, 0.4))
    ]
    alphabet: Annotated[
        "Symbols",
        Option(
            "The symbols, as ab or a,b, or with a network's numbers as a=1,b=2. Python also takes "
            "a list or a dict.",
            "SYMBOLS",
        ),
    ]
    tokenizer: Annotated[Any, Option("That of a Hugging Face model.", is_python_only=True)]
    desired_states: Annotated[
        int, Option('The states that "paper" prefers.', "N", default=choices.DESIRED_STATES)
    ]
    desired_links: Annotated[
        int, Option('The links that "paper" prefers.', "N", default=choices.DESIRED_LINKS)
    ]


@command
def sample_grammar(
    grammar: Annotated["GrammarSource", Option(_LANGUAGE)],
    *,
    positives: Annotated[
        int, Option("How many strings of the language.", "N", between=_COUNTS)
    ] = choices.SAMPLE_SIZE,
    negatives: Annotated[
        int, Option("How many other strings.", "N", between=_COUNTS)
    ] = choices.SAMPLE_SIZE,
    max_length: Annotated[
        int, Option("The most symbols in a string.", "N", between=_LENGTHS)
    ] = choices.SAMPLE_LENGTH,
    output: Annotated[FilePath | None, output_file("Write the sample here, as CSV.")] = None,
    **options: Unpack[SampleOptions],
) -> "LabelledStrings":
    """Draw distinct labelled strings from inside and outside a language.

    Positive strings are drawn evenly by length. Negative ones are mostly near misses of those, and
    otherwise random. A warning says if fewer were found than asked for.

    Returns
    -------
    LabelledStrings
        Its `labels` maps each string to whether it is in the language. `print` shows it as CSV.

    Raises
    ------
    GrammarError
        If the grammar cannot be parsed, or its language is empty.
    OptionError
        If an option is out of range, or the shortest string is longer than `max_length`.
    FileError
        If a file cannot be read or written.

    Examples
    --------
    >>> import rulescope as rs
    >>> grammar = 'start: "a" start "b" | "ab"'
    >>> rs.sample_grammar(grammar, positives=2, negatives=2, max_length=4).labels
    {'': False, 'ab': True, 'aba': False, 'aabb': True}
    """
    from ..grammars.examples import LabelledStrings
    from ..grammars.opening import Language

    language, effort = (
        Language(grammar, options["encoding"], options["start"]),
        settings(Effort, options),
    )
    result = LabelledStrings(language.sample((positives, negatives), max_length, effort.seed))
    if output is not None:
        write(output, f"{result}\n")
    return result


@command
def accepts(
    source: Annotated["GrammarSource", Option(_LANGUAGE)],
    *strings: Annotated[
        str, Option("One that the alphabet cannot spell is rejected.", "STRING...")
    ],
    **options: Unpack[GrammarOptions],
) -> list[bool]:
    """Say whether a grammar or a machine accepts each string.

    Returns
    -------
    list of bool
        One answer for each string.

    Raises
    ------
    GrammarError
        If the grammar cannot be parsed.
    FileError
        If the file cannot be read.

    Examples
    --------
    >>> import rulescope as rs
    >>> rs.accepts('start: ("(" start ")")*', "(())()", "(()")
    [True, False]
    """
    from ..grammars.opening import Language

    return list(map(Language(source, options["encoding"], options["start"]).accepts, strings))


@command
def compare_grammars(
    first: Annotated["GrammarSource", Option(_LANGUAGE, "A")],
    second: Annotated["GrammarSource", Option(_LANGUAGE, "B")],
    *,
    max_length: Annotated[
        int,
        Option("How far to check every string, where no proof is found.", "N", between=_LENGTHS),
    ] = choices.COMPARED_LENGTH,
    **options: Unpack[CompareOptions],
) -> "LanguageVerdict":
    """Prove that two languages are equal, or find a string on which they differ.

    The question is decided if both are regular, or nest the same brackets. Grammars that differ
    only in names and inlining are proved equal too. Otherwise strings are checked shortest first,
    and longer ones are sampled, so the verdict may be unknown.

    Returns
    -------
    Verdict
        Its counterexample is a string. The sides agree on all up to its `checked_to_length`.

    Raises
    ------
    GrammarError
        If a grammar cannot be parsed.
    OptionError
        If an option is out of range.
    FileError
        If a file cannot be read.

    Examples
    --------
    >>> import rulescope as rs
    >>> rs.compare_grammars('start: ("ab")* "a"', 'start: "a" ("ba")*').status
    'proved'
    >>> rs.compare_grammars('start: "a"+ "b"+', 'start: "a" start "b" | "ab"').counterexample
    'aab'
    """
    from ..grammars.opening import Language, name_of
    from ..grammars.verdict import check_equivalence

    effort, (one, _, other) = settings(Effort, options), (options["start"] or "").partition(",")
    sides = [
        Language(first, options["encoding"], one),
        Language(second, options["encoding"], other or one),
    ]
    names = name_of(first, "the first grammar"), name_of(second, "the second grammar")
    if names[0] == names[1]:
        names = "the first grammar", "the second grammar"
    return check_equivalence(sides, names, max_length, effort)


@command
def learn_grammar(
    source: Annotated[
        Any,
        Option(
            "A grammar, a machine, labelled strings, a network in ONNX, or a Hugging Face folder."
        ),
    ],
    *,
    output: Annotated[
        FilePath | None, output_file("Write the grammar here, or the machine if it ends in .npz.")
    ] = None,
    machine: Annotated[FilePath | None, output_file("Save the machine, as npz.")] = None,
    plot: Annotated[FilePath | None, output_file("Plot the search, as SVG.")] = None,
    time_limit: Annotated[
        float | None, Option("Stop then, with the best machine so far.", "SECONDS")
    ] = choices.GRAMMAR_SECONDS,
    **options: Unpack[LearnOptions],
) -> "GrammarLearning":
    """Find a small pushdown machine for a language, and convert it to a grammar.

    A grammar or a black box acts as a teacher: each string that the machine gets wrong is fed back.
    If no machine fits, the nearest one is returned with `fits` false.

    In Python, labelled strings may also be a frame, a mapping or pairs, and a list of plain strings
    holds accepted ones. A black box may be a PyTorch module, a Hugging Face pipeline, or a function
    from a string to a bool, which needs `alphabet`. A network's class 1 accepts a string.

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
    from ..grammars.learn import learn_machine
    from ..grammars.saved import save_machine
    from ..grammars.source import open_source

    effort = settings(Effort, options, time_limit=time_limit)
    with errors_in(str(source) if is_path(source) else None):
        network = _network(source, options)
        opened = settings(open_source, options, source, network, effort)
        result = settings(learn_machine, options, opened, effort)
    if network is not None:
        result = replace(result, notes=(*result.notes, *network.notes))
    if output is not None and Path(output).suffix.lower() == ".npz":
        save_machine(result.machine, output)
    elif output is not None:
        write(output, f"{result}\n")
    if machine is not None:
        save_machine(result.machine, machine)
    if plot is not None:
        write(plot, result.plot())
    return result


@command
def load_machine(path: Annotated[FilePath, file("The npz file.")]) -> "Machine":
    """Read a machine that `learn_grammar` saved.

    Returns
    -------
    Machine
        The machine, with its alphabet.

    Raises
    ------
    FileError
        If the file cannot be opened.
    ModelError
        If it is damaged, or holds something other than a machine.

    Examples
    --------
    >>> import rulescope as rs
    >>> learned = rs.learn_grammar('start: "a" start "b" |', machine="anbn.npz")
    >>> rs.load_machine("anbn.npz").accepts("aabb")
    True
    """
    from ..grammars import saved

    return saved.load_machine(path)


def _network(source: Any, options: Options) -> "SequenceNetwork | None":
    """Open `source` if it is a network in PyTorch, ONNX or a Hugging Face folder."""
    from ..grammars.alphabet import numbered_symbols
    from ..models.options import ModelOptions

    meaning, tokenizer = settings(ModelOptions, options), options["tokenizer"]
    if is_path(source) and Path(source, "config.json").is_file():
        from ..models.hugging_face import load_folder

        source, own = load_folder(source)
        tokenizer = own if tokenizer is None else tokenizer
    elif type(source).__name__ == "TextClassificationPipeline":
        source, tokenizer = source.model, source.tokenizer
    is_module = (torch := sys.modules.get("torch")) and isinstance(source, torch.nn.Module)
    is_onnx = suffix_of(source) == ".onnx" or type(source).__name__ == "ModelProto"
    if tokenizer is not None and not is_module:
        raise OptionError("a tokenizer goes with a PyTorch model")
    if not is_module and not is_onnx:
        if meaning != ModelOptions():
            raise OptionError("--scores and --threshold are for a network")
        return None
    given = numbered_symbols(options["alphabet"])
    if is_onnx:
        from ..files.model_files import read_onnx
        from ..models.onnx.sequences import open_network

        return open_network(read_onnx(source) if is_path(source) else source, given, meaning)
    from ..models.torch.sequences import open_module
    from ..models.torch.tokenized import open_classifier

    if tokenizer is not None:
        return open_classifier(source, tokenizer, given, meaning)
    if hasattr(source, "save_pretrained") and None in (given or {"": None}).values():
        raise OptionError("a Hugging Face model needs its tokenizer, as tokenizer=")
    return open_module(source, given, meaning)
