"""Writes the page about Datalog: the triad sweep, the rules, and some proofs."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from ..core import limits
from ..core.charts import Chart, to_svg
from ..core.effort import Effort
from ..core.figures import exact
from ..store.clauses import CONTRADICTION
from ..store.closure import Violation, compute_closure
from ..store.example_proofs import example_proofs
from ..store.premises import Atom
from ..store.program import Program
from ..store.triad import measured_predicates
from ..store.triad_result import Triad
from .page import MOST_RULES, page


def program_page(
    rules: Program,
    facts: Program,
    truth: Program | None,
    triad: Triad | None,
    *,
    why: Sequence[Atom],
    shows_facts: bool,
    files: Sequence[str],
    effort: Effort,
) -> str:
    """Return the page as HTML. It proves the facts in `why`, and names `files` as its sources.

    Unless it `shows_facts`, it only counts the other facts, and gives no examples of them.
    """
    whole = rules + facts
    best = triad.best if triad else None
    predicates = measured_predicates(rules, truth)
    is_cut = best is not None and any(clause.weight < best.cutoff for clause in whole.clauses)
    broken = _broken_constraints(whole, effort)
    proofs = example_proofs(whole, why, None if why else best, predicates, effort)
    proofs = proofs if why or shows_facts else []
    at_cutoff = example_proofs(whole, why, best, predicates, effort) if why and is_cut else proofs
    listed = [(n, c) for n, c in enumerate(rules.clauses, 1) if c.body or shows_facts]
    most_confident = sorted(listed, key=lambda entry: -entry[1].weight)
    return page(
        "program.html.jinja",
        "Datalog rules",
        files=files,
        listed=len(listed),
        hidden=len(rules.clauses) - len(listed),
        facts=count_facts(whole),
        rule_count=sum(bool(c.body) and c.head != CONTRADICTION for c in rules.clauses),
        lightest=min((clause.weight for clause in whole.clauses), default=1),
        broken=broken,
        shows_facts=shows_facts,
        constraint=CONTRADICTION,
        exact=exact,
        clauses=sorted(most_confident[:MOST_RULES]),
        triad=triad,
        best=best,
        has_truth=truth is not None,
        chart=triad and _chart(triad),
        fullest=triad and min(triad.rows, key=lambda row: row.cutoff),
        is_cut=is_cut,
        is_asked=bool(why),
        proofs=list(zip(proofs, at_cutoff, strict=True)),
    )


def count_facts(program: Program) -> int:
    """Return how many facts a program states, with a weight or without."""
    return sum(map(len, program.facts)) + sum(not clause.body for clause in program.clauses)


def _broken_constraints(whole: Program, effort: Effort) -> Sequence[Violation]:
    """Return the constraints that `closure` finds broken."""
    if all(clause.head != CONTRADICTION for clause in whole.clauses):
        return ()
    options: dict[str, Any] = {"query": None, "why": None, "cutoff": 0, "max_facts": limits.FACTS}
    return compute_closure(whole, effort, **options)[0].violations


def _chart(triad: Triad) -> Markup | None:
    """Draw each share against the cutoff, or return None if none is defined."""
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
