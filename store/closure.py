"""Computes what `closure` reports: the number of facts, a query's answers and a fact's proof."""

from dataclasses import dataclass
from typing import Any

from ..core.effort import Effort
from .clauses import Atom, spell
from .program import Program
from .proofs import Failure, Proof, explain
from .semi_naive import Database
from .universe import HerbrandUniverse


@dataclass(frozen=True, kw_only=True)
class Closure:
    """Holds what follows from rules and facts, as `closure` returns it.

    Attributes
    ----------
    counts : dict of str to int
        The number of facts of every predicate, stored facts included.
    answers : tuple of Atom or None
        The facts that fit `query`, sorted, or None without a query. Each has a `predicate` and
        `arguments`.
    proof : Proof, Failure or None
        A proof of the fact `why`, or the rule that came nearest if it does not hold, or None if
        no fact was asked about.

    Examples
    --------
    >>> import rulescope as rs
    >>> result = rs.closure("p(1). p(2). q(X) :- p(X), X > 1.", query="q(X)")
    >>> result.counts, result.answers[0].arguments
    ({'p': 2, 'q': 1}, (2,))
    """

    counts: dict[str, int]
    answers: tuple[Atom, ...] | None
    proof: Proof | Failure | None

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `--json` prints it.

        Returns
        -------
        dict
            With the keys `counts`, `answers` and `proof`.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.closure("p(1). q(X) :- p(X).", query="q(X)").to_dict()
        {'counts': {'p': 1, 'q': 1}, 'answers': ['q(1)'], 'proof': None}
        """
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


def compute_closure(
    program: Program,
    effort: Effort,
    *,
    query: Atom | None,
    why: Atom | None,
    cutoff: float,
    max_facts: int,
) -> Closure:
    """Close the facts under the rules at or above `cutoff`, then answer `query` and `why`."""
    kept, universe = program.at_least(cutoff), HerbrandUniverse([program], [why] if why else [])
    database = Database(kept, universe, effort, max_facts).close(kept.clauses)
    sizes = {name: relation.size for name, relation in database.relations.items()}
    return Closure(
        counts={name: sizes.get(name, 0) for name in sorted(program.arities)},
        answers=tuple(database.matching(query)) if query else None,
        proof=explain(database, why) if why else None,
    )
