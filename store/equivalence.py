"""Decides whether two programs give the same answers on every set of facts.

Unfolded, a non-recursive positive program is a union of conjunctive queries. Another such program
contains a query just if it gives the query's head on the query's own body, taken as facts (Chandra
and Merlin 1977; Sagiv and Yannakakis 1980). Other programs go to the prover in `containment`, and
where that fails, to a search for a counterexample among small sets of facts.
"""

import math
import random
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, combinations, count, islice, product

from ..core import limits
from ..core.effort import Effort
from ..core.errors import LimitError, RulesError, listing
from ..core.figures import counted
from ..logic.verdict import Verdict
from .clauses import Clause
from .declarations import of_declared_kinds
from .interface import compared_predicates, given_predicates, read_by_others, without_input_files
from .premises import Atom, is_positive, makes_constants, unifier, uses
from .program import Program
from .semi_naive import Database
from .strata import is_recursive, needed_for
from .terms import Argument, Constant, Variable, canonical_number
from .universe import HerbrandUniverse

Atoms = tuple[Atom, ...]

_SEARCH_QUERIES = 60
_SEARCH_TRIALS = 400
_MOST_LISTED = 500  # sets of facts, in the search that leaves none out
_MOST_FAILED = 20  # sets of facts on which a side cannot be run
_MOST_COMPUTED = 2_000  # facts, where rules may count without end


class _TooManyUnfoldings(Exception):
    """Raised when the rules are too many to write out."""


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
        too_many = "no proof was found, and the search met an overflow or too many facts"
        reason = limit.cause if effort.must_stop() else too_many
        return Verdict(status="unknown", claim=comparison.claim, reason=reason)
    return Verdict(status="unknown", claim=comparison.claim, reason=effort.why_stopped)


class _Comparison:
    """Holds two programs, with the predicates that are compared and those that are given."""

    def __init__(self, sides: dict[str, Program], effort: Effort, implies: bool) -> None:
        self.names, self.programs = list(sides), list(map(without_input_files, sides.values()))
        self.effort, self.implies = effort, implies
        first, second = self.programs
        self.both = first + second
        self.outputs = compared_predicates(first, second)
        self.inputs = given_predicates(first, second)
        read = read_by_others(self.both.clauses)
        for name, program, other in zip(
            self.names, self.programs, self.programs[::-1], strict=True
        ):
            if clash := sorted((other.defined - program.defined) & read & program.arities.keys()):
                raise RulesError(
                    f"{name} takes {listing(clash)} as facts, but the other side defines it"
                )
        verb = "gives all answers of" if implies else "gives the same answers as"
        self.claim = (
            f"{self.names[1]} {verb} {self.names[0]} for {listing(self.outputs)} on any facts"
        )
        self.constants = set(HerbrandUniverse([self.both]).constants)
        self._may_count = any(makes_constants(clause.body) for clause in self.both.clauses)

    def decide(self) -> Verdict:
        """Try the proof that suits the programs, and then the searches."""
        if all(map(self._is_conjunctive, self.programs)):
            with suppress(_TooManyUnfoldings):
                return self._by_unfolding()
        # `ord` numbers the texts of a program, so it is another function on each side.
        has_ord = any(uses("ord", clause.body) for clause in self.both.clauses)
        if has_ord or _spell_a_number_differently(self.programs):
            return self._by_search([])
        from .containment import Containment  # loads networkx and the SAT solver

        needed = [
            replace(p, clauses=tuple(needed_for(self.outputs, p.clauses))) for p in self.programs
        ]
        prover = Containment(needed, self.inputs, self.both.arities, self.effort)
        if prover.proves(self.outputs, both_ways=not self.implies):
            side = self.names[0] if self.implies else "either program"
            return self._proved(f"each rule of {side} is shown to follow from the other's rules")
        return self._by_search(prover.near_misses)

    def _by_unfolding(self) -> Verdict:
        """Decide conjunctive programs, by taking the body of each unfolded rule as facts."""
        rules = 0
        for program in self.programs[:1] if self.implies else self.programs:
            for query in self._unfolded_queries(program, limits.UNFOLDINGS):
                rules += 1
                if self._difference(facts := self._frozen(query)) is not None:
                    verdict = self._refutation(facts)  # None if no facts of the declared types do
                    return self._by_search([]) if verdict is None else verdict
        subject = "the one unfolded rule" if rules == 1 else f"each of the {rules:,} unfolded rules"
        return self._proved(f"{subject} is contained in the other program")

    def _proved(self, reason: str) -> Verdict:
        notes = ["Weights play no part."] if any(c.confidence for c in self.both.clauses) else []
        if self.implies and not self._first_side_answers():
            reason = f"no facts were found on which {self.names[0]} gives an answer"
            return Verdict(
                status="unknown", claim=self.claim, reason=f"it may cover no input: {reason}"
            )
        first, second = self.programs
        read = {atom.predicate for clause in self.both.clauses for atom in clause.atoms}
        if derived := sorted((first.defined & second.defined & read).difference(self.inputs)):
            notes.append(f"This assumes that no further facts are stored for {listing(derived)}.")
        if self._may_count:
            notes.append("Facts on which a side overflows or counts without end are left out.")
        return Verdict(status="proved", claim=self.claim, reason=reason, notes=tuple(notes))

    def _first_side_answers(self) -> bool:
        """Tell whether facts are found on which the first side gives an answer.

        Raises RulesError if it is proved to give none, since the claim then covers no input.
        """
        first = self.programs[0]
        queries = self._shortest_queries(first)
        if any(self._answers(first, self._typed(self._frozen(query))) for query in queries[:3]):
            return True
        from .containment import lacks_answers

        is_empty, near_misses = lacks_answers(
            first, self.outputs, self.inputs, self.both.arities, self.effort
        )
        if is_empty:
            raise RulesError(
                f"the claim covers no input: {self.names[0]} gives no answer "
                f"for {listing(self.outputs)} on any facts"
            )
        drawn = islice(self._random_facts(queries), _SEARCH_TRIALS)
        tried = chain(near_misses, self._crowds(queries), drawn)
        return any(self._answers(first, self._typed(facts)) for facts in tried)

    def _crowds(self, queries: Sequence[Clause]) -> Iterator[list[Atom]]:
        """Yield ever more facts, on numbers that arithmetic on the programs' own may lead to."""
        rng = random.Random(self.effort.seed)
        own = [1, *sorted(c for c in self.constants if not isinstance(c, str) and abs(c) < 1e9)]
        made = [
            n for a, b in product(own[:8], repeat=2) for n in (a + b, a - b, a * b, a / (b or 1))
        ]
        for size in (1, 2, 4, 8, 16, 32, 64, 128) * 5 if self.inputs else ():
            pool = [
                canonical_number(n + step) for n in [*made, *range(size)] for step in (-1, 0, 1)
            ]
            facts: list[Atom] = []
            for query in rng.choices(queries, k=size) if queries else ():
                facts += query.given({v: rng.choice(pool) for v in query.variables}).positives
            shared = rng.choice([1, *(a for fact in facts[:1] for a in fact.arguments)])
            for name in rng.choices(self.inputs, k=size):
                row = (
                    rng.choice([shared, rng.choice(pool)]) for _ in range(self.both.arities[name])
                )
                facts.append(Atom(name, tuple(row)))
            yield facts

    def _shortest_queries(self, program: Program) -> list[Clause]:
        queries = []
        with suppress(_TooManyUnfoldings):
            unfolded = self._unfolded_queries(program, 10 * _SEARCH_QUERIES)
            for query in islice(unfolded, _SEARCH_QUERIES):
                queries.append(query)
        return queries

    def _typed(self, facts: list[Atom]) -> list[Atom]:
        return of_declared_kinds(facts, dict(self.both.kinds), self.constants)

    def _by_search(self, near_misses: list[list[Atom]]) -> Verdict:
        queries = [query for each in self.programs for query in self._shortest_queries(each)]
        values, size, small = self._every_small_set()
        drawn = islice(self._random_facts(queries), _SEARCH_TRIALS)
        larger = [*map(self._frozen, queries), *near_misses, *drawn]
        failed = 0
        for facts in (*larger, *small):
            try:
                if (verdict := self._refutation(facts)) is not None:
                    return verdict
            except (LimitError, RulesError) as error:  # an overflow, or text that is no pattern
                if self.effort.must_stop() or (failed := failed + 1) > _MOST_FAILED:
                    raise LimitError(error.cause) from None
        reason = (
            f"no proof was found, and no difference on any set of up to {counted(size, 'fact')} "
            f"over the values {listing(values)}, or on {counted(len(larger), 'other set')} "
            f"of up to {counted(max(map(len, larger), default=0), 'fact')}"
        )
        reason += f"; {failed} of them could not be run" if failed else ""
        return Verdict(status="unknown", claim=self.claim, reason=reason)

    def _frozen(self, query: Clause) -> list[Atom]:
        """Return a rule's body as facts, with a new constant for each variable."""
        names = (f"c{n}" for n in count(1) if f"c{n}" not in self.constants)
        return list(query.given(dict(zip(query.variables, names, strict=False))).positives)

    def _every_small_set(self) -> tuple[list[Constant], int, list[list[Atom]]]:
        """Return three values, a size, and every set of facts over them up to that size."""
        values: list[Constant] = [1, 2, 3]
        rows = (
            (p, row) for p in self.inputs for row in product(values, repeat=self.both.arities[p])
        )
        facts = [Atom(*each) for each in islice(rows, _MOST_LISTED + 1)]
        size, sets = 0, [list[Atom]()]
        while size < len(facts) and len(sets) + math.comb(len(facts), size + 1) <= _MOST_LISTED:
            sets += map(list, combinations(facts, size := size + 1))
        return values, size, sets

    def _is_conjunctive(self, program: Program) -> bool:
        """Tell whether the outputs need no recursion, negation or comparison."""
        clauses = needed_for(self.outputs, program.clauses)
        premises = (premise for clause in clauses for premise in clause.body)
        return not is_recursive(clauses) and all(map(is_positive, premises))

    def _unfolded_queries(self, program: Program, most_steps: int) -> Iterator[Clause]:
        """Yield the rules for the outputs unfolded down to inputs, the shortest first.

        Only positive atoms are kept. It gives up after `most_steps`.
        """
        is_conjunctive = self._is_conjunctive(program)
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
                yield Clause(head if is_conjunctive else Atom(head.predicate), done)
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
            raise _TooManyUnfoldings

    def _random_facts(self, queries: Sequence[Clause]) -> Iterator[list[Atom]]:
        """Yield random sets of facts without end.

        Each holds some queries' bodies on values near the programs' own, and a few unrelated facts.
        """
        rng = random.Random(self.effort.seed)
        tests = [p for c in self.both.clauses for p in c.body if not isinstance(p, Atom)]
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

    def _answers(self, program: Program, facts: Sequence[Atom]) -> set[Atom]:
        whole = program + Program.of_facts(facts)
        most = _MOST_COMPUTED + sum(map(len, whole.facts)) if self._may_count else limits.FACTS
        closed = Database(whole, HerbrandUniverse([whole]), self.effort, most).close(whole.clauses)
        return {a for p in self.outputs if p in closed.relations for a in closed.facts_of(p)}

    def _difference(self, facts: Sequence[Atom]) -> tuple[Atom, int] | None:
        """Return an answer that only one side gives on these facts, and that side, or None."""
        answers = [self._answers(program, facts) for program in self.programs]
        for side in range(1 if self.implies else 2):
            if only := answers[side] - answers[1 - side]:
                return min(only, key=str), side
        return None

    def _refutation(self, facts: list[Atom]) -> Verdict | None:
        """Return a verdict with a minimal subset of the facts, or None if the sides agree."""
        facts = self._typed(facts)
        if (difference := self._difference(facts)) is None:
            return None
        facts = list(dict.fromkeys(facts))
        for fact in list(facts):
            if smaller := self._difference(fewer := [other for other in facts if other != fact]):
                facts, difference = fewer, smaller
        answer, side = difference
        giving, lacking = self.names[side], self.names[1 - side]
        return Verdict(
            status="refuted",
            claim=self.claim,
            reason="the facts were replayed on both sides",
            counterexample=dict.fromkeys(map(str, facts), True),
            answers={
                name: str(answer) if at == side else None for at, name in enumerate(self.names)
            },
            finding=f"on these facts, {giving} gives {answer}, but {lacking} does not",
            exhibit=tuple(f"{fact}." for fact in facts) or ("(no facts)",),
        )


def _spell_a_number_differently(programs: Sequence[Program]) -> bool:
    """Tell whether only one side makes a large number exact, which may else be a float."""
    first, second = (
        {c for c in HerbrandUniverse([each]).constants if isinstance(c, int) and abs(c) >= 2**53}
        for each in programs
    )
    return any(abs(number) < 1e308 and float(number) == number for number in first ^ second)
