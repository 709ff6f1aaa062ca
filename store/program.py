"""A Datalog program: rules, and facts kept column by column since they can be millions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..core.errors import RulesError
from .clauses import Atom, Clause, Constant, Origin

if TYPE_CHECKING:
    import sympy

VERSION = 1


@dataclass(frozen=True)
class Facts:
    """One or more facts of a predicate, with the place of the first."""

    predicate: str
    columns: Sequence[Sequence[Constant]]
    source: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 1

    def atoms(self) -> Iterator[Atom]:
        rows = zip(*self.columns, strict=True) if self.columns else [()]
        return (Atom(self.predicate, row) for row in rows)


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """Checked when built: each predicate has one arity. Programs add up with `+`."""

    clauses: tuple[Clause, ...] = ()
    facts: tuple[Facts, ...] = ()

    def __post_init__(self) -> None:
        self.arities  # noqa: B018

    @classmethod
    def of_facts(cls, atoms: Iterable[Atom], source: str | None = None) -> "Program":
        rows: dict[tuple[str, int], list[Any]] = {}
        for atom in atoms:
            rows.setdefault((atom.predicate, len(atom.arguments)), []).append(atom.arguments)
        tables = (
            Facts(name, list(zip(*some, strict=True)), source) for (name, _), some in rows.items()
        )
        return cls((), tuple(tables))

    @cached_property
    def arities(self) -> dict[str, int]:
        uses: list[tuple[str, int, Clause | Facts]] = [
            (atom.predicate, len(atom.arguments), clause)
            for clause in self.clauses
            for atom in (clause.head, *clause.atoms)
        ]
        uses += [(facts.predicate, len(facts.columns), facts) for facts in self.facts]
        first: dict[str, tuple[int, Clause | Facts]] = {}
        for predicate, arity, user in uses:
            known, other = first.setdefault(predicate, (arity, user))
            if arity != known:
                place = ", ".join(
                    filter(None, [other.source, f"line {other.line}" if other.line else None])
                )
                place = place or "another place"
                cause = f"{predicate!r} has arity {arity} here, but {known} in {place}"
                raise RulesError(cause, source=user.source, line=user.line)
        return {predicate: arity for predicate, (arity, _) in first.items()}

    @cached_property
    def defined(self) -> frozenset[str]:
        """The predicates that rules define."""
        return frozenset(clause.head.predicate for clause in self.clauses if clause.body)

    def stated(self) -> Iterator[Atom]:
        return (atom for facts in self.facts for atom in facts.atoms())

    def at_least(self, cutoff: float) -> "Program":
        """Without the rules of lower confidence. A rule that has none counts as 1."""
        return Program(tuple(c for c in self.clauses if c.weight >= cutoff), self.facts)

    def to_sympy(self) -> "dict[sympy.Symbol, sympy.Basic]":
        """Each defined atom with its formula. Variables of a body alone mean "for some"."""
        from .to_sympy import to_sympy

        return to_sympy(self)

    def __add__(self, other: "Program") -> "Program":
        return Program(self.clauses + other.clauses, self.facts + other.facts)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Program):
            return NotImplemented
        return self.clauses == other.clauses and set(self.stated()) == set(other.stated())

    def __hash__(self) -> int:
        return hash(self.clauses)

    def __str__(self) -> str:
        lines = [f"% rulescope datalog {VERSION}"]
        for clause in self.clauses:
            lines += [f"%@ {clause.origin}"] * (clause.origin != Origin()) + [str(clause)]
        return "\n".join([*lines, *(f"{atom}." for atom in self.stated())]) + "\n"

    def __repr__(self) -> str:
        return f"<Program: {len(self.clauses)} rules, {sum(map(len, self.facts))} facts>"
