"""`closure`: all that follows from rules and facts, and why."""

from dataclasses import dataclass
from typing import Any

from ..core import limits
from ..core.choices import DecimalMark
from ..core.effort import Effort, Progress
from ..core.errors import OptionError
from ..store.clauses import Atom, spell
from ..store.database import Database
from ..store.domain import Domain
from ..store.program import Program
from ..store.proofs import Failure, Proof, explain
from .inputs.programs import ProgramSource, as_atom, load_program


@dataclass(frozen=True, kw_only=True)
class Closure:
    """`counts` covers every predicate, stored facts included. The rest is None unless asked for."""

    counts: dict[str, int]
    answers: tuple[Atom, ...] | None
    proof: Proof | Failure | None

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "counts": self.counts,
            "answers": None if self.answers is None else list(map(str, self.answers)),
            "proof": self.proof and self.proof.to_dict(),
        }

    def __str__(self) -> str:
        parts = [str(self.proof)] if self.proof else []
        if self.answers is not None:
            parts.insert(0, "\n".join(f"{answer}." for answer in self.answers) or "% no answers")
        table = [f"{count:>12,}  {spell(name)}" for name, count in self.counts.items()]
        return "\n\n".join(parts) or "\n".join(table) or "% no rules and no facts"


def closure(
    *sources: ProgramSource,
    query: str | None = None,
    why: str | None = None,
    cutoff: float = 0.0,
    max_facts: int = limits.FACTS,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
) -> Closure:
    """Chain forward from the facts in `sources`, with their rules at or above `cutoff`.

    `query` is an atom whose answers are listed, and `why` a fact to prove or to explain away.
    """
    effort = Effort(time_limit=time_limit, progress=progress)
    whole = load_program(*sources, encoding=encoding, decimal=decimal)
    pattern = None if query is None else as_atom(query, whole, "--query")
    fact = None if why is None else as_fact(why, whole)
    program, domain = whole.at_least(cutoff), Domain([whole], [fact] if fact else [])
    database = Database(program, domain, effort, max_facts).close(program.clauses)
    sizes = {name: relation.size for name, relation in database.relations.items()}
    return Closure(
        counts={name: sizes.get(name, 0) for name in sorted(whole.arities)},
        answers=tuple(database.matching(pattern)) if pattern else None,
        proof=explain(database, fact) if fact else None,
    )


def as_fact(text: str, program: Program) -> Atom:
    fact = as_atom(text, program, "--why")
    if fact.variables:
        raise OptionError(f"--why takes a fact, and {fact} holds a variable; try --query")
    return fact
