"""`report`: picks the page, and opens what it is about."""

import os
from collections.abc import Sequence
from typing import Any

from ..core.choices import ANSWER_CUTOFF, DecimalMark
from ..core.effort import Effort, Progress
from ..core.errors import OptionError
from ..files.output import require_writable, write
from ..files.paths import FilePath
from ..files.tables import Reading
from ..logic.features import Label
from ..reports.rules import rules_page
from .export import is_machine
from .grammars.report import machine_report
from .inputs.boolean_models import Inputs
from .inputs.boxes import BoxSource
from .inputs.programs import ProgramSource, as_sources, is_program
from .inputs.report_subject import Subject
from .report_program import report_program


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
    facts: ProgramSource | Sequence[ProgramSource] = (),
    queries: FilePath | Sequence[str] | None = None,
    answer_cutoff: float = ANSWER_CUTOFF,
    fixpoint: bool = False,
    why: str | Sequence[str] = (),
    output: FilePath | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
) -> str:
    """One page of HTML that needs no server and no network.

    `rules` are rules, Datalog, a machine or a result that holds one. Rules take the options of
    `audit`, and a proof is tried under `boolean` or a `box`. Datalog takes those of `triad`, and
    `why` names facts to prove. A machine is compared with the grammar in `truth`.
    """
    effort = Effort(seed=seed, time_limit=time_limit, progress=progress)
    reading, facts = Reading(encoding, decimal), as_sources(facts)
    if output is not None:
        require_writable(output, inputs=[rules, model, data, truth, box, queries, *facts])
    of_rules: dict[str, Any] = {"target": target, "boolean": boolean, "inputs": inputs, "box": box}
    of_rules |= {"classes": classes, "argmin": argmin}
    of_datalog = {"facts": facts, "queries": queries, "fixpoint": fixpoint, "why": why}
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
            effort=effort,
            reading=reading,
        )
    else:
        _refuse("rules about rows", of_datalog)
        subject = Subject(
            model, data, target, truth, boolean, inputs, box, classes, argmin, reading
        )
        html = rules_page(rules, subject, effort)
    if output is not None:
        write(output, html.encode(errors="backslashreplace"))
    return html


def _is_grammar(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".lark")


def _refuse(kind: str, options: dict[str, Any]) -> None:
    for name, value in options.items():
        if value is not None and not (isinstance(value, bool | list | tuple) and not value):
            raise OptionError(f"--{name} has no use in a report on {kind}")
