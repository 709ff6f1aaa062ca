"""Why a fact holds, as a tree of least height, or why it does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .clauses import Atom, Clause, Premise, Substitution
from .database import Database
from .domain import Keys
from .joins import Bindings
from .strata import needed_for
from .unification import unifier

_DEEPEST_INDENT = 30


@dataclass(frozen=True)
class Step:
    """A stored fact has no rule. `premises` are the rule's body with its values put in."""

    height: int
    rule: Clause | None = None
    premises: tuple[Premise, ...] = ()


@dataclass(frozen=True)
class Proof:
    """`steps` has an entry for `fact` and for each positive premise below it."""

    fact: Atom
    steps: dict[Atom, Step]

    def to_dict(self) -> dict[str, Any]:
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
            step = self.steps.get(premise) if isinstance(premise, Atom) else None
            note = "holds" if step is None else "stored" if step.rule is None else "as above"
            if step and step.rule and premise not in shown:
                shown.add(premise)
                note = f"by {step.rule}"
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
class Failure:
    """The rule that came nearest, if any has a fitting head, and how its premises fared."""

    fact: Atom
    rule: Clause | None = None
    held: tuple[Premise, ...] = ()
    failed: tuple[Premise, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        parts = {"held": list(map(str, self.held)), "failed": list(map(str, self.failed))}
        return {
            "fact": str(self.fact),
            "holds": False,
            "rule": self.rule and str(self.rule),
            **parts,
        }

    def __str__(self) -> str:
        if self.rule is None:
            return f"{self.fact} does not hold: it is not stored, and fits the head of no rule."
        lines = [f"{self.fact} does not hold. The nearest rule is", f"  {self.rule}"]
        lines += [f"    {premise}  % holds" for premise in self.held]
        return "\n".join([*lines, *(f"    {premise}  % fails" for premise in self.failed)])


def explain(closed: Database, fact: Atom) -> Proof | Failure:
    """The fact's constants are in the database's domain."""
    if closed.matching(fact):
        return _Prover(closed, fact).proof()
    misses = (_attempt(closed, clause, fact) for clause in closed.program.clauses)
    return min(
        filter(None, misses), key=lambda m: (len(m.failed), -len(m.held)), default=Failure(fact)
    )


class _Prover:
    """Chains forward again with all strata at once, since only then is a round a height."""

    def __init__(self, closed: Database, fact: Atom) -> None:
        self.fact = fact
        self.clauses = needed_for([fact.predicate], closed.program.clauses)
        self.database = Database(closed.program, closed.domain, closed.effort, closed.max_facts)
        self.database.joiner.refuting = closed.relations
        self.database.saturate(self.clauses, until=fact)
        self._sorted: dict[str, tuple[Keys, Keys]] = {}

    def proof(self) -> Proof:
        steps: dict[Atom, Step] = {}
        pending = [self.fact]
        while pending:
            if (fact := pending.pop()) not in steps:
                steps[fact] = step = self._step(fact)
                pending += [p for p in step.premises[::-1] if isinstance(p, Atom) and not p.negated]
        return Proof(self.fact, steps)

    def _step(self, fact: Atom) -> Step:
        height = int(self._heights(fact, Bindings(1, {}))[0])
        for clause in self.clauses if height else ():
            if not clause.body or (values := unifier(clause.head, fact)) is None:
                continue
            instance = clause.given(values)
            for found in self.database.joiner.solutions(instance.body, _bound_in(instance.body)):
                is_lower = np.ones(found.rows, np.bool_)
                for atom in instance.positives:
                    is_lower &= self._heights(atom, found) < height
                if is_lower.any():
                    chosen = _row(self.database, found, int(is_lower.argmax()))
                    return Step(height, clause, instance.given(chosen).body)
        assert height == 0
        return Step(0)

    def _heights(self, atom: Atom, found: Bindings) -> Keys:
        if atom.predicate not in self._sorted:
            numbers, pieces = zip(*self.database.relations[atom.predicate].rounds, strict=True)
            order = np.argsort(keys := np.concatenate(pieces))
            heights = np.array(numbers, np.int32).repeat(list(map(len, pieces)))
            self._sorted[atom.predicate] = keys[order], heights[order]
        keys, heights = self._sorted[atom.predicate]
        return np.asarray(heights[np.searchsorted(keys, self.database.joiner.keys_of(atom, found))])


def _attempt(closed: Database, clause: Clause, fact: Atom) -> Failure | None:
    """Take on premise after premise, passing over each that leaves the others no way to hold."""
    if (values := unifier(clause.head, fact)) is None:
        return None
    body = clause.given(values).body
    held: list[Premise] = []
    failed: list[Premise] = []
    chosen: Substitution = {}
    for premise in _connected_order(body):
        bound = _bound_in([*held, premise])
        if any(v not in bound and not v.is_anonymous for v in premise.variables):
            continue  # a test of what a failed atom would have bound
        if (found := next(closed.joiner.solutions([*held, premise], bound), None)) is None:
            failed.append(premise)
        else:
            held.append(premise)
            chosen = _row(closed, found, 0)
    held, failed = ([premise.given(chosen) for premise in some] for some in (held, failed))
    return Failure(fact, clause, tuple(held), tuple(failed))


def _connected_order(body: Sequence[Premise]) -> list[Premise]:
    """Atoms as they attach to what is known, then the tests."""
    atoms, ordered = [p for p in body if isinstance(p, Atom) and not p.negated], list[Premise]()
    while atoms:
        known = _bound_in(ordered)
        attached = (a for a in atoms if len(set(a.variables) - known) < max(1, len(a.arguments)))
        ordered.append(atom := next(attached, atoms[0]))
        atoms.remove(atom)
    return ordered + [premise for premise in body if premise not in ordered]


def _bound_in(body: Sequence[Premise]) -> set[Any]:
    return {v for p in body if isinstance(p, Atom) and not p.negated for v in p.variables}


def _row(database: Database, found: Bindings, row: int) -> Substitution:
    return {v: database.domain.constants[column[row]] for v, column in found.columns.items()}
