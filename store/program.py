"""Defines a Datalog program. Its facts are kept column by column, since they can be millions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from ..core.errors import RulesError
from ..core.figures import counted
from .clauses import Clause, Origin, hash_comment
from .declarations import FactFile
from .premises import Atom
from .terms import Constant, is_verbatim

if TYPE_CHECKING:
    import sympy

NEWEST_VERSION = 3


@dataclass(frozen=True)
class Facts:
    """Holds one or more facts of a predicate as columns, with the file and line of the first."""

    predicate: str
    columns: Sequence[Sequence[Constant]]
    source: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 1

    def atoms(self) -> Iterator[Atom]:
        """Yield each fact as an atom."""
        rows = zip(*self.columns, strict=True) if self.columns else [()]
        return (Atom(self.predicate, row) for row in rows)


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """Holds Datalog rules and facts.

    Get one from `load_program`. Programs add up with `+`, and `str` gives text that loads back.
    Building one raises RulesError if a predicate is used with two arities.

    Attributes
    ----------
    clauses : tuple of Clause
        The rules, and the facts that have a weight or an origin.
    facts : tuple of Facts
        The plain facts, column by column. `stated` gives them as atoms.
    outputs, inputs : tuple of str
        The predicates that a Soufflé program marks with `.output` and with `.input`.
    output_files : tuple of FactFile
        Where and how a Soufflé program writes its outputs.
    kinds : tuple
        Each predicate that a Soufflé program declares, with the primitive type of each argument.
    verbatim_texts : frozenset of str
        The constants that are dates in another spelling than the usual one.
    arities : dict of str to int
        The number of arguments of each predicate.
    defined : frozenset of str
        The predicates that rules define.

    Examples
    --------
    >>> import rulescope as rs
    >>> program = rs.load_program("child(X, Y) :- parent(Y, X).")
    >>> program + rs.load_program("parent(ann, bob).")
    <Program: 1 rule, 1 fact>
    """

    clauses: tuple[Clause, ...] = ()
    facts: tuple[Facts, ...] = ()
    outputs: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    output_files: tuple[FactFile, ...] = ()
    kinds: tuple[tuple[str, tuple[str, ...]], ...] = ()

    def __post_init__(self) -> None:
        self.arities  # noqa: B018  (raises if a predicate has two)

    @classmethod
    def of_facts(cls, atoms: Iterable[Atom], source: str | None = None) -> "Program":
        """Build a program that holds only these facts.

        Parameters
        ----------
        atoms : iterable of Atom
            Atoms without variables, such as the answers of a closure.
        source : str, optional
            What to call the facts in messages.

        Returns
        -------
        Program

        Raises
        ------
        RulesError
            If a predicate has two arities.

        Examples
        --------
        >>> import rulescope as rs
        >>> answers = rs.closure("p(1). p(2). q(X) :- p(X).", query="q(X)").answers
        >>> rs.Program.of_facts(answers)
        <Program: 0 rules, 2 facts>
        """
        rows: dict[tuple[str, int], list[Any]] = {}
        for atom in atoms:
            rows.setdefault((atom.predicate, len(atom.arguments)), []).append(atom.arguments)
        tables = (
            Facts(name, list(zip(*some, strict=True)), source) for (name, _), some in rows.items()
        )
        return cls((), tuple(tables))

    @cached_property
    def arities(self) -> dict[str, int]:
        """Return the number of arguments of each predicate."""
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
        """Return the predicates that rules define."""
        return frozenset(clause.head.predicate for clause in self.clauses if clause.body)

    @cached_property
    def verbatim_texts(self) -> frozenset[str]:
        """Return the constants that are dates in another spelling than the usual one."""
        in_rules = (part.arguments for c in self.clauses for part in (c.head, *c.body))
        in_facts = (column for facts in self.facts for column in facts.columns)
        constants: set[Any] = set(chain.from_iterable(chain(in_rules, in_facts)))
        return frozenset(filter(is_verbatim, constants))

    def stated(self) -> Iterator[Atom]:
        """Iterate over the plain facts, without deriving any.

        Returns
        -------
        iterator of Atom

        Examples
        --------
        >>> import rulescope as rs
        >>> [str(fact) for fact in rs.load_program("p(1). q(X) :- p(X).").stated()]
        ['p(1)']
        """
        return (atom for facts in self.facts for atom in facts.atoms())

    def at_least(self, cutoff: float) -> "Program":
        """Return the program without its rules of lower weight.

        Parameters
        ----------
        cutoff : float
            The least weight to keep. A rule that has none counts as 1.

        Returns
        -------
        Program

        Examples
        --------
        >>> import rulescope as rs
        >>> program = rs.load_program("0.9 :: q(X) :- p(X). 0.1 :: q(X) :- r(X).")
        >>> print(*program.at_least(0.5).clauses)
        0.9 :: q(X) :- p(X).
        """
        kept = (
            c for c in self.clauses if c.weight >= cutoff or (c.confidence is None and not c.body)
        )
        return Program(tuple(kept), self.facts)

    def to_sympy(self) -> "dict[sympy.Symbol, sympy.Basic]":
        """Return each predicate that rules define as a sympy formula.

        Returns
        -------
        dict of sympy.Symbol to sympy.Basic
            Each head with its formula, in which an atom is the Boolean symbol of its text. Heads
            have the variables X1, X2, ... Those of a body alone, Y1, Y2, ..., mean "for some".

        Raises
        ------
        RulesError
            If the program is recursive and holds other rules than chain rules.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.load_program("g(X, Y) :- p(X, Z), p(Z, Y).").to_sympy()
        {g(X1, X2): p(X1, Y1) & p(Y1, X2)}
        """
        from .to_sympy import to_sympy

        base_cases = (fact for fact in self.stated() if fact.predicate in self.defined)
        return to_sympy(self.clauses, base_cases)

    def __add__(self, other: "Program") -> "Program":
        return Program(
            self.clauses + other.clauses,
            self.facts + other.facts,
            self.outputs + other.outputs,
            self.inputs + other.inputs,
            self.output_files + other.output_files,
            self.kinds + other.kinds,
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Program):
            return NotImplemented
        return self.clauses == other.clauses and set(self.stated()) == set(other.stated())

    def __hash__(self) -> int:
        return hash(self.clauses)

    def __str__(self) -> str:
        lines = [f"% rulescope datalog {NEWEST_VERSION}"]
        for clause in self.clauses:
            if clause.origin != Origin():
                lines.append(f"%@ {clause.origin}")
            lines.append(str(clause))
        return "\n".join([*lines, *(f"{atom}." for atom in self.stated())]) + "\n"

    def __repr__(self) -> str:
        facts = counted(sum(map(len, self.facts)), "fact")
        return f"<Program: {counted(len(self.clauses), 'rule')}, {facts}>"


def file_text(program: Program) -> str:
    """Return a program's text for a file, which can then tell whether its rules were edited."""
    header, rest = str(program).split("\n", 1)
    return "\n".join([header, *hash_comment(program.clauses), rest])
