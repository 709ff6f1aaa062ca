"""Defines Datalog rules as values. `str` gives text that parses back to the same value."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import TypeGuard

from ..core.errors import RulesError
from ..core.text import printable
from ..logic.conditions import Relation
from ..logic.spelling import quote

Constant = str | int | float
"""Text or a number. `ann` and `"ann"` are one constant, and so are 1 and 1.0.

A date is spelled as `spell_date` does, so that the rules match the dates of any table.
"""

_SYMBOL = re.compile(r"(?!not$)[a-z][A-Za-z0-9_]*")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,299}")  # any longer would overflow a float


@dataclass(frozen=True, slots=True)
class Variable:
    """Names a variable. Each `_` is a variable of its own, named `_#1`, `_#2` and so on."""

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
    """Holds a predicate applied to arguments, such as `parent(ann, X)` or `not banned(X)`."""

    predicate: str
    arguments: tuple[Argument, ...] = ()
    negated: bool = False

    @property
    def variables(self) -> tuple[Variable, ...]:
        """Return the distinct variables, in order of appearance."""
        return tuple(dict.fromkeys(a for a in self.arguments if isinstance(a, Variable)))

    def given(self, values: Substitution) -> "Atom":
        """Return the atom with `values` substituted for its variables."""
        return Atom(
            self.predicate, tuple(_substitute(a, values) for a in self.arguments), self.negated
        )

    def __str__(self) -> str:
        inside = f"({', '.join(map(spell, self.arguments))})" if self.arguments else ""
        negation = "not " if self.negated else ""
        return f"{negation}{spell(self.predicate)}{inside}"


Sum = tuple[tuple[int | float, Argument], ...]
"""The terms of a sum, each a factor and what it multiplies. They are added left to right."""


@dataclass(frozen=True, slots=True)
class Comparison:
    """Holds a test between two sums, such as `B - A > 25`.

    Numbers come before all text. Arithmetic on text makes the comparison false.
    """

    left: Sum
    relation: Relation
    right: Sum

    @property
    def arguments(self) -> tuple[Argument, ...]:
        """Return the variables and constants of both sides, without their factors."""
        return tuple(argument for _, argument in (*self.left, *self.right))

    @property
    def variables(self) -> tuple[Variable, ...]:
        """Return the distinct variables, in order of appearance."""
        return tuple(dict.fromkeys(a for a in self.arguments if isinstance(a, Variable)))

    @property
    def is_plain(self) -> bool:
        """Tell whether each side is a single variable or constant, with no arithmetic."""
        return all(len(side) == 1 and side[0][0] == 1 for side in (self.left, self.right))

    def given(self, values: Substitution) -> "Comparison":
        """Return the comparison with `values` substituted for its variables."""
        left, right = (
            tuple((f, _substitute(a, values)) for f, a in s) for s in (self.left, self.right)
        )
        return Comparison(left, self.relation, right)

    def __str__(self) -> str:
        return f"{_spell_sum(self.left)} {self.relation} {_spell_sum(self.right)}"


Premise = Atom | Comparison


def is_positive(premise: Premise) -> TypeGuard[Atom]:
    """Tell whether a premise is an atom without negation, the only kind that binds variables."""
    return isinstance(premise, Atom) and not premise.negated


def bound_variables(premises: Iterable[Premise]) -> set[Variable]:
    """Return the variables that the positive atoms among these premises bind."""
    return {variable for atom in filter(is_positive, premises) for variable in atom.variables}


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
    """Holds a rule `head :- body`, or a fact that has a confidence or an origin.

    Building one raises RulesError unless it is safe: a positive atom must bind every variable.
    """

    head: Atom
    body: tuple[Premise, ...] = ()
    confidence: float | None = None
    origin: Origin = Origin()
    source: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.confidence is not None and not 0 <= self.confidence < float("inf"):
            raise self.error(f"a confidence is 0 or more, not {self.confidence}")
        bound = bound_variables(self.body)
        for part in (self.head, *self.body):
            is_negated = isinstance(part, Atom) and part.negated
            for variable in part.variables:
                if variable not in bound and not (is_negated and variable.is_anonymous):
                    raise self.error(f"{variable} in {part} is unsafe: no positive atom binds it")

    @property
    def atoms(self) -> Iterator[Atom]:
        """Yield the atoms of the body, negated or not."""
        return (premise for premise in self.body if isinstance(premise, Atom))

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
        body = f" :- {', '.join(map(str, self.body))}" if self.body else ""
        return f"{confidence}{self.head}{body}."


def canonical_number(value: float) -> int | float:
    """Return a whole float below 2**53 as an int, so that 1 and 1.0 print and sort alike."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value


def name_as_constant(name: str) -> Constant:
    """Return a name from a table or a graph as a constant.

    Only a plain integer becomes a number, so that every name prints as it was written.
    """
    return int(name) if _INTEGER.fullmatch(name) else name


def spell(argument: Argument) -> str:
    """Return an argument or a predicate as Datalog text, quoted unless it is a plain symbol."""
    if isinstance(argument, str):
        return argument if _SYMBOL.fullmatch(argument) else quote(argument)
    return printable(str(argument))


def _substitute(argument: Argument, values: Substitution) -> Argument:
    return values.get(argument, argument) if isinstance(argument, Variable) else argument


def _spell_sum(terms: Sum) -> str:
    text = ""
    for factor, argument in terms:
        plus, minus = (" + ", " - ") if text else ("", "-")
        sign = minus if factor < 0 else plus
        is_bare = abs(factor) == 1 and (factor == 1 or not isinstance(argument, int | float))
        text += sign + ("" if is_bare else f"{abs(factor)} * ") + spell(argument)
    return text
