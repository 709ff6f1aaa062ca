"""Computes what `closure` reports: counts, answers, a proof, broken constraints and files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..core.effort import Effort
from ..core.errors import LimitError, OptionError, warn
from ..core.figures import counted
from ..core.results import Result
from .clauses import ANSWER, CONTRADICTION, Clause
from .declarations import FactFile
from .misused_text import require_numbers
from .premises import TESTS, Atom, Premise, bound_variables, is_positive
from .program import Program
from .proofs import Failure, Proof, explain
from .relation import Relation
from .semi_naive import Database
from .terms import Argument, spell
from .universe import HerbrandUniverse

_EXAMPLES = 5


@dataclass(frozen=True)
class Violation(Result):
    """Holds a broken constraint, how many cases break it, and its body in the first few."""

    constraint: Clause
    count: int
    examples: tuple[str, ...]

    def __str__(self) -> str:
        some = ", such as" if self.count > len(self.examples) else ""
        lines = [f"broken: {self.constraint}  % in {counted(self.count, 'case')}{some}"]
        return "\n".join([*lines, *(f"  {example}" for example in self.examples)])


@dataclass(frozen=True, kw_only=True)
class Closure(Result):
    """Holds what follows from rules and facts, as `closure` returns it.

    Attributes
    ----------
    counts : dict of str to int
        The number of facts of every predicate, stored facts included.
    answers : tuple of Atom or None
        The facts that fit `query`, sorted, or None without a query. Each has a `predicate` and
        `arguments`. For a query of several premises, the arguments are the values of `variables`.
    variables : tuple of str or None
        The variables of a query of several premises.
    violations : tuple
        Each `constraint` that the facts break, with the `count` of its cases and a few `examples`.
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
    variables: tuple[str, ...] | None = None
    violations: tuple[Violation, ...] = ()

    _left_out = ("variables", "violations")

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `--json` prints it.

        Returns
        -------
        dict
            With the keys `counts`, `answers` and `proof`. A query of several premises adds
            `bindings`, and a broken constraint `violations`.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.closure("p(1). q(X) :- p(X).", query="q(X)").to_dict()
        {'counts': {'p': 1, 'q': 1}, 'answers': ['q(1)'], 'proof': None}
        """
        result = super().to_dict()
        if self.variables is not None:
            result["bindings"] = self._bindings()
        if self.violations:
            result["violations"] = [violation.to_dict() for violation in self.violations]
        return result

    def _bindings(self) -> list[dict[str, Argument]]:
        names = self.variables or ()
        return [dict(zip(names, answer.arguments, strict=True)) for answer in self.answers or ()]

    def _answer_lines(self) -> list[str]:
        if self.variables is None:
            return [f"{answer}." for answer in self.answers or ()]
        return [
            ", ".join(f"{name} = {spell(value)}" for name, value in row.items()) or "true"
            for row in self._bindings()
        ]

    def __str__(self) -> str:
        parts = [str(self.proof)] if self.proof else []
        if self.answers is not None:
            parts.insert(0, "\n".join(self._answer_lines()) or "% no answers")
        table = [f"{count:>12,}  {spell(name)}" for name, count in self.counts.items()]
        shown = "\n\n".join(parts) or "\n".join(table) or "% no rules and no facts"
        return "\n\n".join([shown, *map(str, self.violations)])


def compute_closure(
    program: Program,
    effort: Effort,
    *,
    query: Sequence[Premise] | None,
    why: Atom | None,
    cutoff: float,
    max_facts: int,
) -> tuple[Closure, Database]:
    """Close the facts under the rules at or above `cutoff`, then answer `query` and `why`."""
    kept, questions = program.at_least(cutoff), Program((_as_rule(query),) if query else ())
    universe_of = partial(HerbrandUniverse, [program, questions], [why] if why else [])

    def computed(universe: HerbrandUniverse) -> tuple[Closure, Database]:
        database = Database(kept, universe, effort, max_facts).close(kept.clauses)
        return _closure(program, database, query, why), database

    tight = universe_of(is_tight=True)
    try:
        result = computed(tight)
        if not tight.is_full:
            return result
    except LimitError:
        if not tight.is_full:
            raise
    return computed(universe_of())


def _closure(
    program: Program, database: Database, query: Sequence[Premise] | None, why: Atom | None
) -> Closure:
    """Answer the questions on a closed database. `program` also has the rules that were cut off."""
    kept, universe, asked = database.program, database.universe, [_as_rule(query)] if query else []
    for name in program.arities.keys() - kept.arities.keys():
        database.relations[name] = Relation(universe, program.arities[name])
    answers, variables = None, None
    if query and len(query) == 1 and is_positive(query[0]):
        answers = tuple(database.matching(query[0]))
    elif query:
        (found,) = database.apply_once(asked).values()
        answers = tuple(universe.atoms("answer", found.keys(), found.arity))
        variables = tuple(map(str, asked[0].head.arguments))
    _warn_of_tests_as_atoms(program)
    require_numbers(database, [*kept.clauses, *asked])
    names = sorted(program.arities.keys() - {CONTRADICTION.predicate})
    return Closure(
        counts={name: database.relations[name].size for name in names},
        answers=answers,
        variables=variables,
        proof=explain(database, why) if why else None,
        violations=tuple(_violations(database)),
    )


def _warn_of_tests_as_atoms(program: Program) -> None:
    """Warn of an atom such as `match(P, X)`, which looks like a built-in test and never holds."""
    given = {*(c.head.predicate for c in program.clauses), *(f.predicate for f in program.facts)}
    for test in TESTS:
        if program.arities.get(name := test[1:]) == 2 and name not in given:
            warn(f"{name} has no facts and no rules; the built-in test is written {test}")


def _violations(closed: Database) -> Iterator[Violation]:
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


def _as_rule(query: Sequence[Premise]) -> Clause:
    """Return the rule whose head has the query's named variables."""
    variables = dict.fromkeys(v for premise in query for v in premise.variables)
    named = tuple(variable for variable in variables if not variable.is_anonymous)
    return Clause(Atom(ANSWER, named), tuple(query))


def output_files(program: Program, folder: Path) -> dict[Path, tuple[str, FactFile | None]]:
    """Return the predicate for each file, and what a Soufflé program says of that file."""
    files: dict[Path, tuple[str, FactFile | None]] = {}
    for file in dict.fromkeys(program.output_files):
        if file.unsupported:
            raise OptionError(f"rulescope does not run Soufflé's output with {file.unsupported}")
        if Path(file.name).is_absolute() or ".." in Path(file.name).parts or "\0" in file.name:
            raise OptionError(f"the output {file.name!r} would lie outside the folder of -o")
        if (path := folder / file.name) in files:
            raise OptionError(f"two outputs of the program have the name {file.name!r}")
        files[path] = file.predicate, file
    for name in () if files else sorted(program.defined - {CONTRADICTION.predicate}):
        if not name.replace("?", "_").isidentifier():
            raise OptionError(f"the predicate {name!r} cannot be the name of a file")
        files[folder / f"{name}.csv"] = name, None
    return files
