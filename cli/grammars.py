"""The `grammar` commands: sample, accepts, compare and learn."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ..core import choices
from ..logic.spelling import quote
from . import options
from .console import show, show_json, show_text, show_verdict, showing_progress

_LANGUAGE = "A grammar in Lark's EBNF, or a saved machine."

grammar = Typer(
    help="Learn pushdown machines, and read their grammars.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@grammar.command()
def sample(
    source: Annotated[str, Argument(metavar="GRAMMAR", help=_LANGUAGE, show_default=False)],
    positives: Annotated[
        int, Option(metavar="N", help="Strings of the language.")
    ] = choices.SAMPLE_SIZE,
    negatives: Annotated[int, Option(metavar="N", help="Other strings.")] = choices.SAMPLE_SIZE,
    max_length: Annotated[int, Option(metavar="N", help="In symbols.")] = choices.SAMPLE_LENGTH,
    output: options.Output = None,
    seed: options.Seed = 0,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Draw labelled strings, as CSV."""
    from ..api.grammar_languages import sample_grammar

    result = sample_grammar(
        source,
        positives=positives,
        negatives=negatives,
        max_length=max_length,
        output=output,
        seed=seed,
        encoding=encoding,
    )
    if as_json or output is None:
        show(result, as_json=as_json)


@grammar.command()
def accepts(
    source: Annotated[str, Argument(metavar="SOURCE", help=_LANGUAGE, show_default=False)],
    strings: Annotated[list[str], Argument(metavar="STRING...", show_default=False)],
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Say of each string whether it is in the language."""
    from ..api.grammar_languages import accepts

    answers = accepts(source, *strings, encoding=encoding)
    if as_json:
        show_json({"strings": strings, "accepts": answers})
        return
    for text, answer in zip(strings, answers, strict=True):
        show_text(f"{'accepted' if answer else 'rejected'}  {quote(text)}\n")


@grammar.command()
def compare(
    first: Annotated[str, Argument(metavar="A", help=_LANGUAGE, show_default=False)],
    second: Annotated[str, Argument(metavar="B", help=_LANGUAGE, show_default=False)],
    max_length: Annotated[
        int, Option(metavar="N", help="How far to check, where no proof is found.")
    ] = choices.COMPARED_LENGTH,
    seed: options.Seed = 0,
    time_limit: options.TimeLimit = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Prove that two languages are equal, or show a string on which they differ."""
    from ..api.grammar_languages import compare_grammars

    verdict = compare_grammars(
        first, second, max_length=max_length, seed=seed, time_limit=time_limit, encoding=encoding
    )
    show_verdict(verdict, as_json=as_json)


@grammar.command()
def learn(
    source: Annotated[
        str,
        Argument(
            metavar="SOURCE",
            help="A grammar, labelled strings, or a recurrent network in ONNX.",
            show_default=False,
        ),
    ],
    method: Annotated[choices.GrammarMethod, Option(help="The learner.")] = "auto",
    known: Annotated[
        Path | None,
        Option(metavar="FILE", help="Labelled strings to start from, beside a teacher."),
    ] = None,
    all_positive: Annotated[
        bool, Option("--all-positive", help="Each line is an accepted string, with no label.")
    ] = False,
    stack_symbols: Annotated[
        int | None, Option(metavar="K", help="0 gives a finite automaton.  [default: 2, or more]")
    ] = None,
    test_top: Annotated[
        bool | None,
        Option(
            "--test-top/--no-test-top", help="Let links test the stack's top.  [default: if needed]"
        ),
    ] = None,
    max_states: Annotated[
        int | None,
        Option(metavar="N", help="With the final one.  [default: by the method]"),
    ] = None,
    max_length: Annotated[
        int | None, Option(metavar="N", help="Learn from a grammar or network only up to here.")
    ] = None,
    noise: Annotated[
        float, Option(metavar="RATE", help="The share of labels that may be wrong.")
    ] = 0,
    alphabet: Annotated[
        str | None, Option(metavar="SYMBOLS", help="In the network's order: ab, or a,b.")
    ] = None,
    scores: options.Scores = None,
    threshold: options.Threshold = None,
    positive: options.Positive = None,
    desired_states: Annotated[
        int, Option(metavar="N", help="For --method paper.")
    ] = choices.DESIRED_STATES,
    desired_links: Annotated[
        int, Option(metavar="N", help="For --method paper.")
    ] = choices.DESIRED_LINKS,
    output: options.Output = None,
    machine: Annotated[
        Path | None, Option(metavar="FILE", help="Save the weights, as npz.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Plot the search, as SVG.")] = None,
    seed: options.Seed = 0,
    time_limit: options.TimeLimit = choices.GRAMMAR_SECONDS,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Find a small machine for a language, and write its grammar."""
    from ..api.grammar_learn import learn_grammar

    with showing_progress() as progress:
        result = learn_grammar(
            source,
            method=method,
            known=known,
            all_positive=all_positive,
            stack_symbols=stack_symbols,
            test_top=test_top,
            max_states=max_states,
            max_length=max_length,
            noise=noise,
            alphabet=alphabet,
            scores=scores,
            threshold=threshold,
            positive=positive,
            desired_states=desired_states,
            desired_links=desired_links,
            output=output,
            machine=machine,
            plot=plot,
            seed=seed,
            time_limit=time_limit,
            progress=progress,
            encoding=encoding,
        )
    show(result, as_json=as_json)
