"""Implements `report` for Datalog: loads the rules and facts, and runs the triad on them."""

from ..core.effort import Effort
from ..core.errors import OptionError
from ..files.paths import is_path, suffix_of
from ..files.reading import Reading
from ..files.rule_files import name_of
from ..files.sqlite import is_sqlite
from ..graphs.datalog import graph_facts
from ..graphs.iris import with_iris_of
from ..reports.program import count_facts, program_page
from ..store.program import Program
from ..store.questions import as_fact
from ..store.triad import measured_predicates, sweep_cutoffs
from .declaring import Options, settings
from .graph_model import GraphModel, predictor_of
from .inputs.programs import ProgramSource, as_sources, load_beside, load_program
from .inputs.triad_inputs import (
    load_model_answers,
    load_queries,
    open_graph_model,
)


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
        if not count_facts(rules + given):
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
    loaded = ([source], rules), ([truth], theory or Program()), (facts or [model], given)
    shows_facts = options["with_rows"] or not any(_has_data(*each) for each in loaded)
    return program_page(
        rules, given, theory, triad, why=asked, shows_facts=shows_facts, files=files, effort=effort
    )


def _has_data(sources: list[ProgramSource], loaded: Program) -> bool:
    """Tell whether any fact that was loaded may come from elsewhere than written Datalog."""
    is_written = all(
        suffix_of(each) in (".dl", ".lp") and not is_sqlite(each)
        if is_path(each)
        else isinstance(each, str)
        for each in sources
    )
    return count_facts(loaded) > 0 and (bool(loaded.inputs) or not is_written)
