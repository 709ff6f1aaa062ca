"""Defines Datalog rules as values. `str` gives text that parses back to the same value."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace

from ..core.errors import RulesError
from .premises import Atom, Premise, atoms_of, is_positive, unsafe_variable
from .terms import Substitution, Variable

CONTRADICTION = Atom("#false")
"""The head of a constraint, which is a rule whose body should never hold."""
ANSWER = "#answer"
"""The predicate of the rule that stands for a query."""


@dataclass(frozen=True, slots=True)
class Origin:
    """Records the model and the method that a rule came from, and its fidelity to that model."""

    model: str | None = None
    method: str | None = None
    fidelity: float | None = None

    @classmethod
    def from_json(cls, text: str) -> "Origin":
        """Parse the JSON of an origin comment, or raise RulesError."""
        try:
            origin = cls(**json.loads(text))
            if all(isinstance(name, str | None) for name in (origin.model, origin.method)):
                return origin.checked()
        except (RecursionError, TypeError, ValueError):
            pass
        raise RulesError('an origin is JSON with "model", "method" and "fidelity"')

    def checked(self) -> "Origin":
        """Return this origin, or raise RulesError if its fidelity is not between 0 and 1."""
        if self.fidelity is not None and not 0 <= self.fidelity <= 1:
            raise RulesError(f"a fidelity lies between 0 and 1, not {self.fidelity}")
        return self

    def known(self) -> dict[str, str | float]:
        """Return the fields that are not None."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def __str__(self) -> str:
        return json.dumps(self.known())


@dataclass(frozen=True, slots=True)
class Clause:
    """Holds a rule `head :- body`, or a fact that has a weight or an origin.

    `confidence` is the weight as written before `::`, and need not be a probability.

    Building one raises RulesError unless it is safe: its body must bind every variable.
    """

    head: Atom
    body: tuple[Premise, ...] = ()
    confidence: float | None = None
    origin: Origin = Origin()
    source: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.confidence is not None and not 0 <= self.confidence < float("inf"):
            raise self.error(f"a weight is 0 or more, not {self.confidence}")
        if variable := unsafe_variable(self.head.arguments, self.body):
            raise self.error(unsafe_cause(variable, self.head, self.body))

    @property
    def atoms(self) -> Iterator[Atom]:
        """Yield the atoms of the body, negated or not, and those inside aggregates too."""
        return atoms_of(self.body)

    @property
    def positives(self) -> Iterator[Atom]:
        """Yield the atoms of the body that are not negated."""
        return filter(is_positive, self.body)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """Return the distinct variables of head and body, in order of appearance."""
        return tuple(dict.fromkeys(v for part in (self.head, *self.body) for v in part.variables))

    @property
    def weight(self) -> float:
        """Return the confidence, or 1 if the rule has none."""
        return 1.0 if self.confidence is None else self.confidence

    def given(self, values: Substitution) -> "Clause":
        """Return the rule with `values` substituted for its variables."""
        body = tuple(premise.given(values) for premise in self.body)
        return replace(self, head=self.head.given(values), body=body)

    def error(self, cause: str) -> RulesError:
        """Return an error that names the rule's file and line."""
        return RulesError(cause, source=self.source, line=self.line)

    def __str__(self) -> str:
        confidence = "" if self.confidence is None else f"{self.confidence!r} :: "
        head = "" if self.head == CONTRADICTION and self.body else str(self.head)
        body = f" :- {', '.join(map(str, self.body))}" if self.body else ""
        return f"{confidence}{(head + body).lstrip()}."


def hash_comment(clauses: Sequence[Clause]) -> list[str]:
    """Return the line that ties the rules' fidelity to their text, or none if they have none."""
    if all(clause.origin.fidelity is None for clause in clauses):
        return []
    text = "\n".join(sorted(map(str, clauses)))
    return [f"% rules_hash {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}"]


def unsafe_cause(variable: Variable, head: Atom, body: Sequence[Premise]) -> str:
    """Return the message for a variable that nothing binds."""
    part = next(part for part in (*body, head) if variable in part.arguments)
    return f"{variable} in {part} is unsafe: no positive atom binds it, and no = sets it"
