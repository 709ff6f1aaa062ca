"""Decides whether two programs give the same answers on every set of facts.

Unfolded, a non-recursive positive program is a union of conjunctive queries. Another such program
contains a query just if it gives the query's head on the query's own body, taken as facts (Chandra
and Merlin 1977; Sagiv and Yannakakis 1980). For other programs, such facts only guide a search for
a counterexample.
"""

import random
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import count, islice

from ..core import limits
from ..core.effort import Effort
from ..core.errors import LimitError, RulesError, listing
from ..logic.verdict import Verdict
from .clauses import (
    Argument,
    Atom,
    Clause,
    Comparison,
    Constant,
    Variable,
    canonical_number,
    is_positive,
)
from .program import Program
from .semi_naive import Database
from .strata import is_recursive, needed_for, strata
from .unification import unifier
from .universe import HerbrandUniverse

Atoms = tuple[Atom, ...]

_SEARCH_QUERIES = 60
_SEARCH_TRIALS = 400


def compare_programs(
    sides: dict[str, Program], effort: Effort, *, implies: bool = False
) -> Verdict:
    """Prove or refute that two programs, given by name, have the same answers.

    With `implies`, the claim is only that the second gives every answer of the first.
    """
    comparison = _Comparison(sides, effort, implies)
    try:
        with effort.interruptible():
            return comparison.decide()
    except LimitError as limit:
        return Verdict(status="unknown", claim=comparison.claim, reason=limit.cause)
    return Verdict(status="unknown", claim=comparison.claim, reason=effort.why_stopped)


class _Comparison:
    """Holds two programs, with the predicates that are compared and those that are given."""

    def __init__(self, sides: dict[str, Program], effort: Effort, implies: bool) -> None:
        self.names, self.programs = list(sides), list(sides.values())
        self.effort, self.implies = effort, implies
        first, second = self.programs
        self.both = first + second
        for program in self.programs:
            strata(program.clauses)
        read = {
            a.predicate
            for c in self.both.clauses
            for a in c.atoms
            if a.predicate != c.head.predicate
        }
        # A predicate that only one side defines, and reads itself, is that side's helper.
        shared = first.defined & second.defined
        self.outputs = sorted(shared | (self.both.defined - read) or self.both.arities)
        for name, program, other in zip(
            self.names, self.programs, self.programs[::-1], strict=True
        ):
            if clash := sorted((other.defined - program.defined) & read & program.arities.keys()):
                raise RulesError(
                    f"{name} takes {listing(clash)} as facts, but the other side defines it"
                )
        grounded = {c.head.predicate for c in self.both.clauses if c.body and not _reads_itself(c)}
        self.inputs = sorted(self.both.arities.keys() - grounded)
        verb = "gives all answers of" if implies else "gives the same answers as"
        self.claim = (
            f"{self.names[1]} {verb} {self.names[0]} for {listing(self.outputs)} on any facts"
        )
        self.constants = set(HerbrandUniverse([self.both]).constants)

    def decide(self) -> Verdict:
        """Try each unfolded rule's body as facts, then random facts if that proves nothing."""
        is_decidable = all(map(self._is_conjunctive, self.programs))
        queries: list[Clause] = []
        needs_one_direction = self.implies and is_decidable
        for program in self.programs[:1] if needs_one_direction else self.programs:
            unfolded = self._unfolded_queries(
                program, limits.UNFOLDINGS if is_decidable else 10 * _SEARCH_QUERIES
            )
            try:
                for query in islice(unfolded, None if is_decidable else _SEARCH_QUERIES):
                    queries.append(query)
                    names = (f"c{n}" for n in count(1) if f"c{n}" not in self.constants)
                    facts = query.given(dict(zip(query.variables, names, strict=False))).positives
                    if (verdict := self._refutation(list(facts))) is not None:
                        return verdict
            except LimitError:
                if is_decidable or self.effort.must_stop():
                    raise
        if is_decidable:
            unfolded_rules = f"each of the {len(queries):,} unfolded rules"
            subject = "the one unfolded rule" if len(queries) == 1 else unfolded_rules
            reason = f"{subject} is contained in the other side"
            has_confidences = any(clause.confidence for clause in self.both.clauses)
            notes = ("Confidences play no part.",) if has_confidences else ()
            return Verdict(status="proved", claim=self.claim, reason=reason, notes=notes)
        for trial in islice(self._random_facts(queries), _SEARCH_TRIALS):
            if (verdict := self._refutation(trial)) is not None:
                return verdict
        reason = "recursion, negation or comparisons leave only a search, which found no difference"
        return Verdict(status="unknown", claim=self.claim, reason=reason)

    def _is_conjunctive(self, program: Program) -> bool:
        """Tell whether the outputs need no recursion, negation or comparison."""
        clauses = needed_for(self.outputs, program.clauses)
        premises = (premise for clause in clauses for premise in clause.body)
        return not is_recursive(clauses) and all(map(is_positive, premises))

    def _unfolded_queries(self, program: Program, most_steps: int) -> Iterator[Clause]:
        """Yield the rules for the outputs unfolded down to inputs, the shortest first.

        Only positive atoms are kept. Raises LimitError after `most_steps`.
        """
        by_head, renamings = defaultdict(list), count()
        for clause in (*program.clauses, *map(Clause, program.stated())):
            by_head[clause.head.predicate].append(clause)
        goals = [
            Atom(p, tuple(Variable(f"A{n}") for n in range(self.both.arities[p])))
            for p in self.outputs
        ]
        pending: deque[tuple[Atom, Atoms, Atoms]] = deque((goal, (), (goal,)) for goal in goals)
        for _ in range(most_steps):
            if not pending:
                return
            self.effort.check()
            head, done, todo = pending.popleft()
            if not todo:
                yield Clause(head, done)
                continue
            if todo[0].predicate in self.inputs:
                pending.appendleft((head, (*done, todo[0]), todo[1:]))
            for clause in by_head[todo[0].predicate]:
                suffix = next(renamings)
                renamed = {v: Variable(f"V{n}_{suffix}") for n, v in enumerate(clause.variables)}
                if (values := unifier(clause.head.given(renamed), todo[0])) is not None:
                    below = [atom.given(renamed) for atom in clause.positives]
                    kept, rest = (
                        tuple(a.given(values) for a in s) for s in (done, [*below, *todo[1:]])
                    )
                    pending.append((head.given(values), kept, rest))
            if len(pending) > most_steps:
                break
        if pending:
            raise LimitError(f"unfolding the rules passed its limit of {most_steps:,} steps")

    def _random_facts(self, queries: Sequence[Clause]) -> Iterator[list[Atom]]:
        """Yield random sets of facts without end.

        Each holds some queries' bodies on values near the programs' own, and a few unrelated facts.
        """
        rng = random.Random(self.effort.seed)
        tests = [p for c in self.both.clauses for p in c.body if isinstance(p, Comparison)]
        numbers = [a for test in tests for a in test.arguments if isinstance(a, int | float)]
        near = (
            [canonical_number(n + step) for n in [0, *numbers] for step in (-1, -0.5, 0, 0.5, 1)]
            if tests
            else []
        )
        pool: list[Constant] = ["c1", "c2", "c3", *sorted(self.constants, key=repr)[:20], *near]
        while self.inputs:
            values = rng.sample(pool, min(len(pool), rng.randint(2, 5)))
            facts: list[Atom] = []
            for query in rng.sample(queries, min(len(queries), rng.randint(1, 2))):
                chosen: dict[Variable, Argument] = {v: rng.choice(values) for v in query.variables}
                facts += query.given(chosen).positives
            for name in rng.choices(self.inputs, k=rng.randrange(6)):
                facts.append(Atom(name, tuple(rng.choices(values, k=self.both.arities[name]))))
            yield facts

    def _difference(self, facts: Sequence[Atom]) -> tuple[Atom, int] | None:
        """Return an answer that only one side gives on these facts, and that side, or None."""
        answers = []
        for program in self.programs:
            closed = Database.closure(program + Program.of_facts(facts), self.effort)
            answers.append(
                {a for p in self.outputs if p in closed.relations for a in closed.facts_of(p)}
            )
        for side in range(1 if self.implies else 2):
            if only := answers[side] - answers[1 - side]:
                return min(only, key=str), side
        return None

    def _refutation(self, facts: list[Atom]) -> Verdict | None:
        """Return a verdict with a minimal subset of the facts, or None if the sides agree."""
        if (difference := self._difference(facts)) is None:
            return None
        facts = list(dict.fromkeys(facts))
        for fact in list(facts):
            if smaller := self._difference(fewer := [other for other in facts if other != fact]):
                facts, difference = fewer, smaller
        answer, side = difference
        story = [f"  {fact}." for fact in facts] or ["  (no facts)"]
        story.append(f"{self.names[side]} gives {answer}, and {self.names[1 - side]} does not")
        return Verdict(
            status="refuted",
            claim=self.claim,
            reason="the facts were replayed on both sides",
            counterexample=dict.fromkeys(map(str, facts), True),
            answers={
                name: str(answer) if at == side else None for at, name in enumerate(self.names)
            },
            story=tuple(story),
        )


def _reads_itself(clause: Clause) -> bool:
    return any(atom.predicate == clause.head.predicate for atom in clause.atoms)
