"""Explains why a fact holds, by a proof tree of least height, or why it does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import LimitError
from ..core.figures import counted
from ..core.results import Result
from .clauses import Clause
from .joins import Bindings
from .key_sets import Keys
from .premises import (
    Aggregate,
    Atom,
    Premise,
    bound_variables,
    is_positive,
    matched_variables,
    unifier,
)
from .semi_naive import Database
from .strata import needed_for
from .terms import Substitution, value_of

_DEEPEST_INDENT = 30
_MOST_MEMBERS = 20  # of an aggregate, that a proof shows


@dataclass(frozen=True)
class Step:
    """Holds how one fact was derived: the rule, and its body with the values put in.

    A stored fact has height 0 and no rule. So has an aggregate, whose premises are those of the
    first few of its `members`.
    """

    height: int
    rule: Clause | None = None
    premises: tuple[Premise, ...] = ()
    members: int | None = None

    @property
    def reason(self) -> str:
        """Say in a few words why the fact or the aggregate holds."""
        if self.members is None:
            return f"by {self.rule}" if self.rule else "stored"
        shown = ", such as" if self.members > _MOST_MEMBERS else ""
        return f"over {counted(self.members, 'tuple')}{shown}"


@dataclass(frozen=True)
class Proof(Result):
    """Holds a proof tree. `steps` has `fact`, and each fact and aggregate below it."""

    fact: Atom
    steps: dict[Premise, Step]

    def to_dict(self) -> dict[str, Any]:
        """Return the proof as `--json` prints it."""
        steps = [
            {
                "fact": str(fact),
                "height": step.height,
                "rule": step.rule and str(step.rule),
                "premises": list(map(str, step.premises)),
            }
            for fact, step in self.steps.items()
        ]
        return {"fact": str(self.fact), "holds": True, "height": steps[0]["height"], "steps": steps}

    def __str__(self) -> str:
        lines, shown = [], set()
        pending: list[tuple[Premise, int]] = [(self.fact, 0)]
        while pending:
            premise, depth = pending.pop()
            step = self.steps.get(premise)
            if step is None:
                note = "holds"
            elif premise in shown and step.premises:
                note = "as above"
            else:
                shown.add(premise)
                note = step.reason
                pending += [(below, depth + 1) for below in reversed(step.premises)]
            indent = (
                "  " * depth if depth <= _DEEPEST_INDENT else f"{'  ' * _DEEPEST_INDENT}[{depth}] "
            )
            lines.append(f"{indent}{premise}  % {note}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from ..core.templates import render

        return render(__file__, "proof.html.jinja", proof=self, shown=[])


@dataclass(frozen=True)
class Failure(Result):
    """Holds the rule that came nearest to giving a fact, and which premises held and failed.

    `rule` is None if the fact fits the head of no rule.
    """

    fact: Atom
    rule: Clause | None = None
    held: tuple[Premise, ...] = ()
    failed: tuple[Premise, ...] = ()

    holds = False
    _added = ("holds",)

    def __str__(self) -> str:
        if self.rule is None:
            return f"{self.fact} does not hold: it is not stored, and fits the head of no rule."
        lines = [f"{self.fact} does not hold. The nearest rule is", f"  {self.rule}"]
        lines += [f"    {premise}  % holds" for premise in self.held]
        return "\n".join([*lines, *(f"    {premise}  % fails" for premise in self.failed)])


def explain(closed: Database, fact: Atom) -> Proof | Failure:
    """Return a proof of a fact in a closed database, or else the nearest failure.

    The fact's constants must be in the database's universe.
    """
    if closed.matching(fact):
        return _Prover(closed, fact).proof()
    misses = (_attempt(closed, clause, fact) for clause in closed.program.clauses)
    return min(
        filter(None, misses), key=lambda m: (len(m.failed), -len(m.held)), default=Failure(fact)
    )


class _Prover:
    """Rebuilds a proof from the round in which each fact was found.

    It chains forward again with all strata at once, since only then is a fact's round its height.
    """

    def __init__(self, closed: Database, fact: Atom) -> None:
        self.fact = fact
        self.clauses = needed_for([fact.predicate], closed.program.clauses)
        self.database = Database(closed.program, closed.universe, closed.effort, closed.max_facts)
        self.database.joiner.complete_relations = closed.relations
        # The members of an aggregate may have greater heights than the fact.
        has_aggregates = any(isinstance(p, Aggregate) for c in self.clauses for p in c.body)
        self.database.saturate(self.clauses, until=None if has_aggregates else fact)
        self._sorted: dict[str, tuple[Keys, Keys]] = {}

    def proof(self) -> Proof:
        steps: dict[Premise, Step] = {}
        pending: list[Premise] = [self.fact]
        while pending:
            premise = pending.pop()
            if premise not in steps and isinstance(premise, Aggregate):
                steps[premise] = self._members(premise)
            elif premise not in steps and is_positive(premise):
                steps[premise] = self._step(premise)
            else:
                continue
            pending += reversed(steps[premise].premises)
        return Proof(self.fact, steps)

    def _members(self, aggregate: Aggregate) -> Step:
        """Return the premises behind the tuples that decide an aggregate."""
        joiner, member = self.database.joiner, Atom("", aggregate.terms)
        seen: set[Any] = set()
        shown: list[Substitution] = []
        for found in joiner.members(aggregate, Bindings(1, {}), bound_variables(aggregate.body)):
            for row, key in enumerate(joiner.keys_of(member, found).tolist()):
                if key not in seen and len(shown) < _MOST_MEMBERS:
                    values = row_of(self.database, found, row)
                    decides = value_of(aggregate.terms[0], values) == aggregate.result
                    shown += [values] if decides or aggregate.function not in ("min", "max") else []
                seen.add(key)
        premises = tuple(each.given(values) for values in shown for each in aggregate.body)
        return Step(0, None, premises, len(seen))

    def _step(self, fact: Atom) -> Step:
        """Return a rule that gives the fact from premises of lower height."""
        height = int(self._heights(fact, Bindings(1, {}))[0])
        for clause in self.clauses if height else ():
            if not clause.body or (values := unifier(clause.head, fact)) is None:
                continue
            instance = clause.given(values)
            for found in self.database.joiner.solutions(
                instance.body, bound_variables(instance.body)
            ):
                is_lower = np.ones(found.rows, np.bool_)
                for atom in instance.positives:
                    is_lower &= self._heights(atom, found) < height
                if is_lower.any():
                    chosen = row_of(self.database, found, int(is_lower.argmax()))
                    return Step(height, clause, instance.given(chosen).body)
        assert height == 0
        return Step(0)

    def _heights(self, atom: Atom, found: Bindings) -> Keys:
        """Return the height of the fact that the atom becomes in each row."""
        if atom.predicate not in self._sorted:
            numbers, pieces = zip(*self.database.relations[atom.predicate].rounds, strict=True)
            order = np.argsort(keys := np.concatenate(pieces))
            heights = np.array(numbers, np.int32).repeat(list(map(len, pieces)))
            self._sorted[atom.predicate] = keys[order], heights[order]
        keys, heights = self._sorted[atom.predicate]
        return np.asarray(heights[np.searchsorted(keys, self.database.joiner.keys_of(atom, found))])


def _attempt(closed: Database, clause: Clause, fact: Atom) -> Failure | None:
    """Return how near a rule comes to giving the fact, or None if its head does not fit.

    Premises are added one by one. One fails if it cannot hold together with those before it.
    """
    if (values := unifier(clause.head, fact)) is None:
        return None
    body = clause.given(values).body
    held: list[Premise] = []
    failed: list[Premise] = []
    chosen: Substitution = {}
    for premise in _connected_order(body):
        bound = bound_variables([*held, premise])
        lost = matched_variables(body) - matched_variables([*held, premise])
        if any((v not in bound or v in lost) and not v.is_anonymous for v in premise.variables):
            continue  # a test of what a failed atom would have bound
        if (found := _first_solution(closed, [*held, premise])) is None:
            failed.append(premise)
        else:
            held.append(premise)
            chosen = row_of(closed, found, 0)
    held, failed = ([premise.given(chosen) for premise in some] for some in (held, failed))
    return Failure(fact, clause, tuple(held), tuple(failed))


def _first_solution(closed: Database, body: Sequence[Premise]) -> Bindings | None:
    """Return some solutions of a body, or None if it has none or its arithmetic overflows."""
    try:
        return next(closed.joiner.solutions(body, bound_variables(body)), None)
    except LimitError:
        closed.effort.check()
        return None


def _connected_order(body: Sequence[Premise]) -> list[Premise]:
    """Return the atoms in an order where each attaches to those before it, then the tests."""
    atoms = list(filter(is_positive, body))
    ordered: list[Premise] = []
    while atoms:
        known = bound_variables(ordered)
        attached = (a for a in atoms if len(set(a.variables) - known) < max(1, len(a.arguments)))
        ordered.append(atom := next(attached, atoms[0]))
        atoms.remove(atom)
    others = [premise for premise in body if premise not in ordered]
    while others:
        ready = (p for p in others if bound_variables([*ordered, p]).issuperset(p.variables))
        ordered.append(premise := next(ready, others[0]))
        others.remove(premise)
    return ordered


def row_of(database: Database, found: Bindings, row: int) -> Substitution:
    """Return one row of the bindings as constants."""
    return {v: database.universe.constants[column[row]] for v, column in found.columns.items()}
