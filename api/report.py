"""The `report` command."""

from collections.abc import Sequence
from typing import Annotated, Any, Unpack

from ..core.effort import Effort
from ..core.errors import OptionError
from ..files.output import write
from ..files.paths import FilePath, suffix_of
from . import options as shared
from .declaring import Option, Options, command, declared, file, of_group, output_file, settings
from .triad import AnswerCutoff, Fixpoint, Queries
from .why import ReasonOptions


class OfRules(shared.Models, shared.Domains, ReasonOptions, total=False):
    """What only a page on rules about rows takes."""

    claims: Annotated[FilePath | None, file("A TOML file of named claims about the model.")]
    old: Annotated[Any, file("An earlier model, to show what has changed since.")]


class OfDatalog(shared.Triples, total=False):
    """What only a page on Datalog takes."""

    facts: Annotated[Any, Option("Facts or triples for Datalog.", "FILE", default=())]
    queries: Queries
    answer_cutoff: AnswerCutoff
    fixpoint: Fixpoint
    why: Annotated[str | Sequence[str], Option("Show this fact's proof.", "ATOM", default=())]


class ReportOptions(OfRules, OfDatalog, shared.Seeded, shared.Timed, total=False):
    pass


@command
def report(
    rules: Annotated[Any, Option("Rules, Datalog or a machine. Python also takes a result.")],
    model: Annotated[Any, file("The model that the rules stand for.", flag="--model")] = None,
    data: Annotated[Any, file("The rows to measure on.", flag="--data")] = None,
    *,
    output: Annotated[
        FilePath | None, output_file("The HTML file to write.", is_required=True)
    ] = None,
    truth: Annotated[Any, Option("The right answer: rules, Datalog or a grammar.", "RULES")] = None,
    with_rows: Annotated[bool, Option("Put the data's values and facts on the page.")] = False,
    **options: Unpack[ReportOptions],
) -> str:
    """Write one HTML page that shows rules and how far they hold.

    The page needs no server or network. With `boolean` or `box`, a proof is tried too.

    Returns
    -------
    str
        The page.

    Raises
    ------
    OptionError
        If an option has no use for this kind of page.
    RulescopeError
        If an input cannot be read, or the inputs do not fit each other.

    Examples
    --------
    >>> import rulescope as rs
    >>> page = rs.report("a & ~b", output="rules.html")
    >>> "These rules have not been held against a model." in page
    True
    """
    from .export import is_machine
    from .inputs.programs import is_program

    effort, rules = settings(Effort, options), getattr(rules, "program", rules)
    given = {"rules": rules, "model": model, "data": data, "truth": truth, **options}
    given |= {"with_rows": with_rows, "output": output or "report.html"}
    if is_machine(getattr(rules, "machine", rules)) or suffix_of(rules) == ".lark":
        from .report_machine import machine_report

        _without(given, "a machine", "model", "data", *of_group(OfRules), *of_group(OfDatalog))
        html = machine_report(rules, truth, effort, options["encoding"])
    elif is_program(rules):
        from .report_program import report_program

        html = report_program(_without(given, "Datalog", *of_group(OfRules)), effort)
    else:
        from .report_rules import report_rules

        given = _without(given, "rules about rows", *of_group(OfDatalog))
        html = report_rules(report, given, effort)
    if output is not None:
        write(output, html.encode(errors="backslashreplace"))
    return html


def _without(given: Options, kind: str, *unfit: str) -> dict[str, Any]:
    """Leave out the options that this kind of page lacks. Raise OptionError if any is given."""
    own, names = declared(report), [name for name in unfit if name not in of_group(shared.Tables)]
    for name in names:
        value, default, flag = given[name], own[name].parameter.default, own[name].flag
        is_plain = value is None or isinstance(value, int | float)
        if not (value == default if is_plain else isinstance(value, list | tuple) and not value):
            flag = flag.replace("--", "--no-") if value is False else flag
            raise OptionError(f"{flag} has no use in a report on {kind}")
    return {name: value for name, value in given.items() if name not in names}
