"""The page about Datalog: the triad sweep, the rules, and some proofs."""

import os
from collections.abc import Sequence
from itertools import islice
from typing import Any

from markupsafe import Markup

from ..api.closure import as_fact
from ..api.graphs.model import GraphModel, graph_of
from ..api.inputs.programs import ProgramSource, load_beside, load_program
from ..api.inputs.rule_files import name_of
from ..api.triad import Sweep, Triad
from ..core import limits
from ..core.charts import Chart, to_svg
from ..core.effort import Effort
from ..core.errors import LimitError, OptionError
from ..files.npz import holds_arrays
from ..files.paths import is_path
from ..files.tables import Reading
from ..store.clauses import Atom
from ..store.database import Database
from ..store.domain import Domain
from ..store.parser import parse_atom
from ..store.program import Program
from ..store.proofs import Failure, Proof, explain
from ..store.triad import TriadRow, judged
from .page import MOST_RULES, page

_EXAMPLES = 5
_FACTS_FOR_EXAMPLES = 2_000_000


def program_page(
    source: ProgramSource,
    facts: Sequence[ProgramSource],
    *,
    truth: ProgramSource | None,
    model: Any,
    queries: Any,
    answer_cutoff: float,
    fixpoint: bool,
    why: Sequence[str],
    effort: Effort,
    reading: Reading,
) -> str:
    encoding, decimal = reading.encoding, reading.decimal
    files = [name_of(each, "") for each in (source, *facts, truth, model) if is_path(each)]
    program = load_program(source, encoding=encoding)
    theory = None if truth is None else load_program(truth, encoding=encoding)
    given = load_beside(lambda: program + (theory or Program()), facts, encoding, decimal)
    if isinstance(model, str | os.PathLike) and holds_arrays(model):
        model = GraphModel.load(model)
    if isinstance(model, GraphModel) and not facts:
        given = graph_of(model)
    triad, best = None, None
    if theory is not None or model is not None:
        if not (given.facts or program.facts):
            raise OptionError("give --facts, on which the rules are judged")
        sweep = Sweep(program, given, theory, model, queries, answer_cutoff, encoding, decimal)
        triad = sweep.run(effort, fixpoint=fixpoint)
        best = triad.best if theory else max(triad.rows, key=lambda r: (r.fidelity or 0, r.cutoff))
    whole = program + given
    asked = [as_fact(text, whole) for text in why]
    return page(
        "program.html.jinja",
        "Datalog rules",
        files=files,
        program=program,
        facts=sum(map(len, whole.facts)),
        clauses=sorted(
            sorted(enumerate(program.clauses, 1), key=lambda entry: -entry[1].weight)[:MOST_RULES]
        ),
        triad=triad,
        best=best,
        has_truth=theory is not None,
        chart=triad and _chart(triad),
        proofs=_proofs(whole, asked, best, judged(program, theory), effort),
    )


def _chart(triad: Triad) -> Markup | None:
    cutoffs = [row.cutoff for row in triad.rows]
    lines = {
        name: [
            (row.cutoff, share) for row in triad.rows if (share := getattr(row, name)) is not None
        ]
        for name in ("fidelity", "soundness", "completeness")
    }
    lines = {name: points for name, points in lines.items() if points}
    is_wide = 0 < 30 * min(cutoffs) < max(cutoffs)
    return to_svg(Chart("cutoff", lines, ".1%", is_wide)) if lines else None


def _proofs(
    whole: Program, asked: list[Atom], best: TriadRow | None, predicates: list[str], effort: Effort
) -> list[Proof | Failure]:
    """Of the facts asked for, or else of a few wrong, missed or new answers."""
    program = whole.at_least(best.cutoff if best else 0)
    faults = [*best.unsound[:_EXAMPLES], *best.missed[:_EXAMPLES]] if best else []
    facts = asked or list(map(parse_atom, faults))
    most = limits.FACTS if asked else _FACTS_FOR_EXAMPLES
    try:
        closed = Database(program, Domain([whole], facts), effort, most).close(program.clauses)
        return [explain(closed, fact) for fact in facts or _new_facts(closed, predicates)]
    except LimitError:
        if asked:
            raise
        return []


def _new_facts(closed: Database, predicates: list[str]) -> list[Atom]:
    """For each of a few predicates, one fact from its first round."""
    relations = ((name, closed.relations.get(name)) for name in predicates)
    firsts = (
        closed.domain.atoms(name, keys[:1], relation.arity)[0]
        for name, relation in relations
        if relation
        for keys in islice((keys for number, keys in relation.rounds if number and len(keys)), 1)
    )
    return list(islice(firsts, _EXAMPLES))
