"""Finds the cases in which a closure breaks the constraints of its program."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..core.figures import counted
from .clauses import CONTRADICTION, Clause
from .premises import Atom, bound_variables
from .semi_naive import Database

_EXAMPLES = 5


@dataclass(frozen=True)
class Violation:
    """Holds a broken constraint, how many cases break it, and its body in the first few."""

    constraint: Clause
    count: int
    examples: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        examples = list(self.examples)
        return {"constraint": str(self.constraint), "count": self.count, "examples": examples}

    def __str__(self) -> str:
        some = ", such as" if self.count > len(self.examples) else ""
        lines = [f"broken: {self.constraint}  % in {counted(self.count, 'case')}{some}"]
        return "\n".join([*lines, *(f"  {example}" for example in self.examples)])


def violations(closed: Database) -> Iterator[Violation]:
    """Yield each constraint whose body holds in a closed database."""
    for constraint in (c for c in closed.program.clauses if c.head == CONTRADICTION):
        bound = bound_variables(constraint.body)
        variables = tuple(v for v in constraint.variables if v in bound and not v.is_anonymous)
        (cases,) = closed.apply_once([Clause(Atom("", variables), constraint.body)]).values()
        if cases.size:
            rows = closed.universe.rows(cases.keys()[:_EXAMPLES], cases.arity)
            values = (dict(zip(variables, row, strict=True)) for row in rows)
            bodies = (", ".join(str(p.given(each)) for p in constraint.body) for each in values)
            yield Violation(constraint, cases.size, tuple(bodies))
