"""Chooses and proves the facts that a report on Datalog shows."""

from collections.abc import Iterable, Sequence
from itertools import islice

from ..core import limits
from ..core.effort import Effort
from ..core.errors import LimitError
from .misused_text import require_numbers
from .parser import parse_atom
from .premises import Atom
from .program import Program
from .proofs import Failure, Proof, explain
from .semi_naive import Database
from .triad_result import TriadRow
from .universe import HerbrandUniverse

_EXAMPLES = 5
_FACTS_FOR_EXAMPLES = 2_000_000


def example_proofs(
    whole: Program,
    asked: Sequence[Atom],
    best: TriadRow | None,
    predicates: Iterable[str],
    effort: Effort,
) -> list[Proof | Failure]:
    """Explain the facts `asked` for, with the rules at the cutoff of the row `best` or else all.

    If none is asked for, explain a few of that row's unsound and missed answers, or else a few
    derived facts of `predicates`. Those are left out if the closure meets a limit.
    """
    program = whole.at_least(best.cutoff if best else 0)
    faults = [*best.unsound[:_EXAMPLES], *best.missed[:_EXAMPLES]] if best else []
    facts = asked or list(map(parse_atom, faults))
    most = limits.FACTS if asked else _FACTS_FOR_EXAMPLES
    try:
        closed = Database(program, HerbrandUniverse([whole], facts), effort, most).close(
            program.clauses
        )
        require_numbers(closed, program.clauses)
        return [explain(closed, fact) for fact in facts or _new_facts(closed, predicates)]
    except LimitError:
        if asked:
            raise
        return []


def _new_facts(closed: Database, predicates: Iterable[str]) -> list[Atom]:
    """Return one of the first derived facts for each of a few predicates."""
    relations = ((name, closed.relations.get(name)) for name in predicates)
    firsts = (
        closed.universe.atoms(name, keys[:1], relation.arity)[0]
        for name, relation in relations
        if relation
        for keys in islice((keys for number, keys in relation.rounds if number and len(keys)), 1)
    )
    return list(islice(firsts, _EXAMPLES))
