"""Datalog rules as values. `str` gives text that parses back to the same value."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace

from ..core.errors import RulesError
from ..core.text import printable
from ..logic.conditions import Relation
from ..logic.spelling import quote

Constant = str | int | float
"""A symbol and the quoted string of the same letters are one constant, and so are 1 and 1.0."""

_SYMBOL = re.compile(r"(?!not$)[a-z][A-Za-z0-9_]*")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True, slots=True)
class Variable:
    """Each `_` is a variable of its own, named `_#1`, `_#2` and so on."""

    name: str

    @property
    def is_anonymous(self) -> bool:
        return self.name.startswith("_#")

    def __str__(self) -> str:
        return "_" if self.is_anonymous else self.name


Argument = Variable | Constant
Substitution = Mapping[Variable, Argument]


@dataclass(frozen=True, slots=True)
class Atom:
    predicate: str
    arguments: tuple[Argument, ...] = ()
    negated: bool = False

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(dict.fromkeys(a for a in self.arguments if isinstance(a, Variable)))

    def given(self, values: Substitution) -> "Atom":
        return Atom(self.predicate, tuple(_given(a, values) for a in self.arguments), self.negated)

    def __str__(self) -> str:
        inside = f"({', '.join(map(spell, self.arguments))})" if self.arguments else ""
        return f"{'not ' * self.negated}{spell(self.predicate)}{inside}"


Sum = tuple[tuple[int | float, Argument], ...]
"""Factors and what they multiply, added left to right."""


@dataclass(frozen=True, slots=True)
class Comparison:
    """Numbers come before all text. Arithmetic on text fails the comparison."""

    left: Sum
    relation: Relation
    right: Sum

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return tuple(argument for _, argument in (*self.left, *self.right))

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(dict.fromkeys(a for a in self.arguments if isinstance(a, Variable)))

    @property
    def is_plain(self) -> bool:
        return all(len(side) == 1 and side[0][0] == 1 for side in (self.left, self.right))

    def given(self, values: Substitution) -> "Comparison":
        left, right = (tuple((f, _given(a, values)) for f, a in s) for s in (self.left, self.right))
        return Comparison(left, self.relation, right)

    def __str__(self) -> str:
        return f"{_spell_sum(self.left)} {self.relation} {_spell_sum(self.right)}"


Premise = Atom | Comparison


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a rule came from."""

    model: str | None = None
    method: str | None = None
    fidelity: float | None = None

    @classmethod
    def from_json(cls, text: str) -> "Origin":
        try:
            origin = cls(**json.loads(text))
            if all(isinstance(name, str | None) for name in (origin.model, origin.method)):
                return origin.checked()
        except (RecursionError, TypeError, ValueError):
            pass
        raise RulesError('an origin is JSON with "model", "method" and "fidelity"')

    def checked(self) -> "Origin":
        if self.fidelity is not None and not 0 <= self.fidelity <= 1:
            raise RulesError(f"a fidelity lies between 0 and 1, not {self.fidelity}")
        return self

    def known(self) -> dict[str, str | float]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def __str__(self) -> str:
        return json.dumps(self.known())


@dataclass(frozen=True, slots=True)
class Clause:
    """Checked when built: every variable is bound by a positive atom."""

    head: Atom
    body: tuple[Premise, ...] = ()
    confidence: float | None = None
    origin: Origin = Origin()
    source: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.confidence is not None and not 0 <= self.confidence < float("inf"):
            raise self.error(f"a confidence is 0 or more, not {self.confidence}")
        bound = {variable for atom in self.positives for variable in atom.variables}
        for part in (self.head, *self.body):
            is_negated = isinstance(part, Atom) and part.negated
            for variable in part.variables:
                if variable not in bound and not (is_negated and variable.is_anonymous):
                    raise self.error(f"{variable} in {part} is unsafe: no positive atom binds it")

    @property
    def atoms(self) -> Iterator[Atom]:
        return (premise for premise in self.body if isinstance(premise, Atom))

    @property
    def positives(self) -> Iterator[Atom]:
        return (atom for atom in self.atoms if not atom.negated)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(dict.fromkeys(v for part in (self.head, *self.body) for v in part.variables))

    @property
    def weight(self) -> float:
        return 1.0 if self.confidence is None else self.confidence

    def given(self, values: Substitution) -> "Clause":
        body = tuple(premise.given(values) for premise in self.body)
        return replace(self, head=self.head.given(values), body=body)

    def error(self, cause: str) -> RulesError:
        return RulesError(cause, source=self.source, line=self.line)

    def __str__(self) -> str:
        confidence = "" if self.confidence is None else f"{self.confidence!r} :: "
        body = f" :- {', '.join(map(str, self.body))}" if self.body else ""
        return f"{confidence}{self.head}{body}."


def number(value: float) -> int | float:
    """The one form of a number."""
    return (
        int(value)
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53
        else value
    )


def name_as_constant(name: str) -> Constant:
    """Only a plain integer is a number, so that every name prints as it was written."""
    return int(name) if _INTEGER.fullmatch(name) else name


def spell(argument: Argument) -> str:
    if isinstance(argument, str):
        return argument if _SYMBOL.fullmatch(argument) else quote(argument)
    return printable(str(argument))


def _given(argument: Argument, values: Substitution) -> Argument:
    return values.get(argument, argument) if isinstance(argument, Variable) else argument


def _spell_sum(terms: Sum) -> str:
    text = ""
    for factor, argument in terms:
        sign = (" - " if text else "-") if factor < 0 else " + " if text else ""
        is_bare = abs(factor) == 1 and (factor == 1 or not isinstance(argument, int | float))
        text += sign + ("" if is_bare else f"{abs(factor)} * ") + spell(argument)
    return text
