"""Implements `report` for Datalog: loads the rules and facts, and runs the triad on them."""

from ..core.effort import Effort
from ..core.errors import OptionError
from ..files.paths import is_path, suffix_of
from ..files.reading import Reading
from ..files.rule_files import name_of
from ..graphs.datalog import graph_facts
from ..graphs.iris import with_iris_of
from ..reports.program import program_page
from ..store.program import Program
from ..store.questions import as_fact
from ..store.triad import measured_predicates, sweep_cutoffs
from .declaring import Options, settings
from .graph_model import GraphModel, predictor_of
from .inputs.programs import as_sources, load_beside, load_program
from .inputs.triad_inputs import (
    load_model_answers,
    load_queries,
    open_graph_model,
)

_TABLES_OF_ROWS = (".csv", ".tsv", ".xlsx", ".parquet")


def report_program(options: Options, effort: Effort) -> str:
    """Return the page about a program. Without `facts`, a graph model's own graph is used."""
    source, truth, model, data = (options[name] for name in ("rules", "truth", "model", "data"))
    facts = as_sources(options["facts"]) + ([] if data is None else [data])
    reading, answer_cutoff = settings(Reading, options), options["answer_cutoff"]
    files = [name_of(each, "") for each in (source, *facts, truth, model) if is_path(each)]
    rules = load_program(source, encoding=reading.encoding)
    theory = None if truth is None else load_program(truth, encoding=reading.encoding)
    given = load_beside(lambda: rules + (theory or Program()), facts, reading)
    model = None if model is None else open_graph_model(model)
    if isinstance(model, GraphModel) and not facts:
        given = graph_facts(predictor_of(model).graph)
    rules, triad = with_iris_of(rules, given), None
    if theory is not None or model is not None:
        if not (given.facts or rules.facts) and all(c.body for c in (rules + given).clauses):
            raise OptionError("give --facts, on which the rules are judged")
        arities = measured_predicates(rules, theory)
        triad = sweep_cutoffs(
            rules,
            given,
            theory,
            effort,
            queries=load_queries(options["queries"], arities, reading.encoding),
            model_answers=load_model_answers(model, given, list(arities), answer_cutoff, reading),
            answer_cutoff=answer_cutoff,
            fixpoint=options["fixpoint"],
        )
    asked = [as_fact(text, rules + given) for text in as_sources(options["why"])]
    shows_facts = options["with_rows"] or not any(
        suffix_of(each) in _TABLES_OF_ROWS for each in facts
    )
    return program_page(
        rules, given, theory, triad, why=asked, shows_facts=shows_facts, files=files, effort=effort
    )
