"""The `report` command."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.choices import ANSWER_CUTOFF, DecimalMark, Scores
from ..core.effort import Effort, Progress
from ..core.errors import ModelError, OptionError, errors_in
from ..evaluation.comparison import Comparison, against_truth
from ..evaluation.labels import NO_LABEL
from ..evaluation.number_audit import NumberComparison, audit_numbers
from ..evaluation.rows import notes_on
from ..evaluation.seen import flagged_if_searched
from ..files.output import write, writes
from ..files.paths import FilePath
from ..files.rule_files import as_rules, as_rules_with_provenance, name_of
from ..files.tables import Reading
from ..logic.exports.provenance import Provenance
from ..logic.features import Label
from ..logic.rules import Rules
from ..logic.ruleset import require_amounts
from ..models.model import require_same_kind
from ..models.options import Inputs, ModelOptions
from ..reports.numbers import NumberFindings, numbers_page
from ..reports.rules import Findings, rules_page
from .export import is_machine
from .inputs.boxes import BoxSource
from .inputs.models import name_of_model
from .inputs.programs import ProgramSource, as_sources, is_program
from .inputs.subject import labelled_rows, model_with_rows
from .report_machine import machine_report
from .report_program import report_program
from .report_review import Reviewer
from .verify import verify


@writes("output")
def report(
    rules: Any,
    model: Any = None,
    data: Any = None,
    *,
    target: str | None = None,
    truth: Any = None,
    boolean: bool = False,
    inputs: Inputs = None,
    box: BoxSource | None = None,
    classes: Sequence[Label] | None = None,
    argmin: bool = False,
    scores: Scores | None = None,
    threshold: float | None = None,
    positive: Label | None = None,
    categorical: str | Sequence[str] = (),
    claims: FilePath | None = None,
    row: int | Sequence[int] = (),
    fixed: str | Sequence[str] = (),
    near: float | None = None,
    old: Any = None,
    facts: ProgramSource | Sequence[ProgramSource] = (),
    queries: FilePath | Sequence[str] | None = None,
    answer_cutoff: float = ANSWER_CUTOFF,
    fixpoint: bool = False,
    why: str | Sequence[str] = (),
    with_rows: bool = False,
    output: FilePath | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    totals: bool | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    min_confidence: float | None = None,
) -> str:
    """Write one HTML page, which needs no server or network, on rules and how far they hold.

    Parameters
    ----------
    rules : Rules, Program, Machine, path, str or a result that holds one
        What the page is about: rules on rows, Datalog or a machine.
    model : optional
        The model that the rules stand for: as `extract` takes it, or for Datalog as `triad` does.
    data : path, DataFrame or array, optional
        The rows to measure on.
    target : str, optional
        The column of true labels.
    truth : optional
        The right answer: rules, Datalog, or for a machine a grammar.
    boolean : bool
        Whether every input is 0 or 1. A proof is then tried.
    inputs : int or sequence of str, optional
        How many inputs a Boolean model has, or their names, if it does not say.
    box : path, DataFrame or dict, optional
        Each input's range, as the columns feature, low and high or as name to (low, high).
        A proof on it is then tried.
    classes : sequence, optional
        Names for the model's classes, in the order of its outputs.
    argmin : bool
        Whether the model's least output wins, rather than its largest.
    scores : {"probability", "logit", "label", "value"}, optional
        What the model's output is, where its structure does not say.
    threshold, positive : optional
        Of two classes, give `positive` (the second by default) from this probability on.
    categorical : str or sequence of str
        Columns whose numbers are codes of categories, and so have no order.
    claims : path, optional
        A file of named claims about the model, as `verify` takes it.
    row, fixed, near : optional
        The rows whose reasons and changes to show, and the options of `why` for those.
    old : optional
        An earlier model, to show what has changed since.
    facts, queries, answer_cutoff, fixpoint
        For Datalog, as in `triad`.
    why : str or sequence of str
        For Datalog, the facts whose proofs to show.
    with_rows : bool
        Whether to put values of the data's rows on the page. Otherwise it has their numbers.
    output : path, optional
        The file to write.
    seed : int
        One seed gives one result.
    time_limit : float, optional
        Seconds after which the work stops.
    progress : callable, optional
        Called with the share of the work that is done and a few words.
    encoding, decimal : str, optional
        The files' encoding and the tables' decimal mark, where they are ambiguous.
    totals : bool, optional
        Whether rows that look like totals are left out. By default such a row is an error.
    sheet : str, optional
        The sheet to read, in a workbook that has several.
    header : bool, optional
        Whether tables of facts or triples have a header. By default their content decides.
    min_confidence : float, optional
        Keep the triples whose confidence reaches this. With 0, further columns are passed over.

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
    effort = Effort(seed=seed, time_limit=time_limit, progress=progress)
    reading = Reading(encoding, decimal, header, totals, sheet, min_confidence)
    facts = as_sources(facts)
    of_rules: dict[str, Any] = {"target": target, "boolean": boolean, "inputs": inputs, "box": box}
    of_rules |= {"classes": classes, "argmin": argmin, "scores": scores, "threshold": threshold}
    of_rules |= {"positive": positive, "categorical": categorical}
    of_rules |= {"claims": claims, "row": row, "fixed": fixed, "near": near, "old": old}
    of_datalog: dict[str, Any] = {
        "facts": facts,
        "queries": queries,
        "fixpoint": fixpoint,
        "why": why,
    }
    of_datalog["min-confidence"] = min_confidence
    of_datalog["header" if header else "no-header"] = header is not None
    rules = getattr(rules, "program", rules)
    if is_machine(getattr(rules, "machine", rules)) or _is_grammar(rules):
        _refuse("a machine", {"model": model, "data": data, **of_rules, **of_datalog})
        html = machine_report(rules, truth, effort, encoding)
    elif is_program(rules):
        _refuse("Datalog", of_rules)
        html = report_program(
            rules,
            facts if data is None else [*facts, data],
            truth=truth,
            model=model,
            queries=queries,
            answer_cutoff=answer_cutoff,
            fixpoint=fixpoint,
            why=[why] if isinstance(why, str) else why,
            with_rows=with_rows,
            effort=effort,
            reading=reading,
        )
    else:
        _refuse("rules about rows", of_datalog)
        files = [name for each in (rules, model) if (name := name_of(each, ""))]
        held = getattr(rules, "rules", None)
        is_plain_result = isinstance(held, Rules) and not hasattr(rules, "provenance")
        loaded, origin = as_rules_with_provenance(
            held if is_plain_result else rules, encoding, None
        )
        effort.report(0, "measuring the rules")
        is_for_claims = claims is not None and threshold is None and scores != "value"
        options = ModelOptions(
            scores=scores,
            threshold=threshold,
            positive=None if is_for_claims else positive,
            categorical=categorical,
            classes=classes,
            argmin=argmin,
            inputs=inputs,
        )
        shared: dict[str, Any] = vars(options) | {"target": target, "seed": seed}
        shared |= {"encoding": encoding, "decimal": decimal, "totals": totals, "sheet": sheet}
        reviewer = Reviewer(
            rules=rules,
            model=model,
            data=data,
            truth=truth,
            domain={"boolean": boolean, "inputs": shared.pop("inputs"), "box": box},
            shared=shared,
            claims=claims,
            positive=positive,
            row=row,
            fixed=fixed,
            near=near,
            old=old,
            output=output,
            with_rows=with_rows,
            time_limit=time_limit,
            effort=effort,
        )
        found = _findings(
            loaded, origin, model, data, target, truth, boolean, box, options, reading, effort
        )
        frame = found.comparison.all_rows.frame if found.comparison else None
        review = reviewer.review(found.reading, found.fingerprint, frame)
        if isinstance(found, NumberFindings):
            html = numbers_page(loaded, found, review, files)
        else:
            html = rules_page(loaded, found, review, files)
    if output is not None:
        write(output, html.encode(errors="backslashreplace"))
    return html


def _findings(
    rules: Rules,
    origin: Provenance | None,
    model: Any,
    data: Any,
    target: str | None,
    truth: Any,
    boolean: bool,
    box: BoxSource | None,
    options: ModelOptions,
    reading: Reading,
    effort: Effort,
) -> Findings | NumberFindings:
    """Measure the rules against the model or else the labels, and try a proof on a domain."""
    if data is None and target is not None:
        raise OptionError("--target names a column of --data, so give that too")
    if model is None:
        if truth is not None or boolean or box is not None:
            raise OptionError("--truth, --boolean and --box judge a --model, so give that too")
        require_amounts(rules)
        if data is None:
            return NumberFindings() if rules.target.is_number else Findings()
        rows = labelled_rows(rules, data, target, reading)
        if rules.target.is_number:
            return NumberFindings(
                NumberComparison(rules, rows), "the true values" if target else None
            )
        if target is None:  # no row then has a class, least of all "any"
            rows = replace(rows, answers=np.full(len(rows), NO_LABEL))
        return Findings(
            Comparison(rules, "the rules", rules, rows), "the labels" if target else None
        )
    with errors_in(name_of_model(model), ModelError):
        opened, (rows,) = model_with_rows(
            model,
            options,
            [] if data is None else [data],
            target=target,
            boolean=boolean,
            box=box,
            like=rules,
            reading=reading,
            effort=effort,
        )
        rows = flagged_if_searched(rows, origin)
        digest = None if name_of_model(model) else opened.fingerprint()
        if truth is not None:
            truth = as_rules(truth, reading.encoding, features=opened.features)
        require_same_kind(rules, opened)
        if rules.target.is_number:
            errors = NumberComparison(rules, rows)
            judged = audit_numbers([errors], opened, truth=truth, suspect=None, seed=effort.seed)
            return NumberFindings(errors, "the model", judged, opened.how_read(), digest)
        comparison, verdict = Comparison(rules, "the rules", opened, rows), None
        audit = against_truth(comparison, truth, opened)
    if boolean or box is not None:
        verdict = verify(
            rules,
            model,
            implies=comparison.is_policy,
            boolean=boolean,
            box=box,
            **vars(replace(options, categorical=())),
            seed=effort.seed,
            time_limit=effort.limit_left,
            encoding=reading.encoding,
            decimal=reading.decimal,
            totals=reading.totals,
            sheet=reading.sheet,
        )
    how_read, *warnings = notes_on(opened, rows.answers)
    notes = (*comparison.weak_class(), *comparison.notes, *warnings)
    return Findings(comparison, "the model", audit, verdict, notes, how_read, digest)


def _is_grammar(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".lark")


def _refuse(kind: str, options: dict[str, Any]) -> None:
    """Raise OptionError if any of these options, which this kind of report lacks, is given."""
    for name, value in options.items():
        if value is not None and not (isinstance(value, bool | list | tuple) and not value):
            raise OptionError(f"--{name} has no use in a report on {kind}")
