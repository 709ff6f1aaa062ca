"""Whether two programs give the same answers on every set of facts.

Unfolded, a non-recursive positive program is a union of conjunctive queries. Another such program
contains a query just if it gives the query's head on the query's own body, taken as facts (Chandra
and Merlin 1977; Sagiv and Yannakakis 1980). For other programs such facts are only good guesses.
"""

import random
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import count, islice

from ..core import limits
from ..core.effort import Effort
from ..core.errors import LimitError, RulesError, listing
from ..logic.verdict import Verdict
from .clauses import Argument, Atom, Clause, Comparison, Constant, Variable, number
from .database import Database
from .domain import Domain
from .program import Program
from .strata import is_recursive, needed_for, strata
from .unification import unifier

Atoms = tuple[Atom, ...]

_GUESSED_QUERIES = 60
_GUESSES = 400


def compare_programs(
    sides: dict[str, Program], effort: Effort, *, implies: bool = False
) -> Verdict:
    """With `implies`, only that the second side gives all that the first does."""
    comparison = _Comparison(sides, effort, implies)
    try:
        with effort.interruptible():
            return comparison.decide()
    except LimitError as limit:
        return Verdict(status="unknown", claim=comparison.claim, reason=limit.cause)
    return Verdict(status="unknown", claim=comparison.claim, reason=effort.why_stopped)


class _Comparison:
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
        self.constants = set(Domain([self.both]).constants)

    def decide(self) -> Verdict:
        is_decidable = all(map(self._is_simple, self.programs))
        queries: list[Clause] = []
        for program in self.programs[: 1 if self.implies and is_decidable else 2]:
            unfolded = self._queries(
                program, limits.UNFOLDINGS if is_decidable else 10 * _GUESSED_QUERIES
            )
            try:
                for query in islice(unfolded, None if is_decidable else _GUESSED_QUERIES):
                    queries.append(query)
                    names = (f"c{n}" for n in count(1) if f"c{n}" not in self.constants)
                    facts = query.given(dict(zip(query.variables, names, strict=False))).positives
                    if (verdict := self._refutation(list(facts))) is not None:
                        return verdict
            except LimitError:
                if is_decidable or self.effort.must_stop():
                    raise
        if is_decidable:
            reason = f"each of the {len(queries):,} unfolded rules is contained in the other side"
            notes = ("Confidences play no part.",) * any(c.confidence for c in self.both.clauses)
            return Verdict(status="proved", claim=self.claim, reason=reason, notes=notes)
        for facts_guessed in islice(self._guesses(queries), _GUESSES):
            if (verdict := self._refutation(facts_guessed)) is not None:
                return verdict
        reason = "recursion, negation or comparisons leave only a search, which found no difference"
        return Verdict(status="unknown", claim=self.claim, reason=reason)

    def _is_simple(self, program: Program) -> bool:
        clauses = needed_for(self.outputs, program.clauses)
        return not is_recursive(clauses) and all(
            len(c.body) == len([*c.positives]) for c in clauses
        )

    def _queries(self, program: Program, most_steps: int) -> Iterator[Clause]:
        """The positive parts of the ways to an answer, down to inputs, the shortest first."""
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
                apart = {v: Variable(f"V{n}_{suffix}") for n, v in enumerate(clause.variables)}
                if (values := unifier(clause.head.given(apart), todo[0])) is not None:
                    below = [atom.given(apart) for atom in clause.positives]
                    kept, rest = (
                        tuple(a.given(values) for a in s) for s in (done, [*below, *todo[1:]])
                    )
                    pending.append((head.given(values), kept, rest))
            if len(pending) > most_steps:
                break
        if pending:
            raise LimitError(f"unfolding the rules passed its limit of {most_steps:,} steps")

    def _guesses(self, queries: Sequence[Clause]) -> Iterator[list[Atom]]:
        """A query's body on values near the programs' own, and a few stray facts among those."""
        rng = random.Random(self.effort.seed)
        tests = [p for c in self.both.clauses for p in c.body if isinstance(p, Comparison)]
        numbers = [a for test in tests for a in test.arguments if isinstance(a, int | float)]
        near = (
            [number(n + step) for n in [0, *numbers] for step in (-1, -0.5, 0, 0.5, 1)]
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
        """An answer that only one side gives on these facts, and which side."""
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
