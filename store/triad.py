"""Rules against a model's answers and against the closure of a true theory.

H is what the rules at or above a cutoff give, S the model's answers and C the truth's closure.
Fidelity is |H & S| / |H | S|, soundness |H & C| / |H|, and completeness |H & C| / |C|.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.effort import Effort
from ..core.errors import RulesError
from .clauses import Atom, Clause
from .database import Database
from .domain import Domain, Keys, among
from .program import Program
from .relation import Relation

_MOST_CUTOFFS = 12
_EXAMPLES = 10
_HIGH = 0.9
Answers = dict[str, Keys]  # sorted, for each predicate of the true theory


@dataclass(frozen=True)
class TriadRow:
    """A share is None where it is undefined. `unsound` and `missed` hold the first few."""

    cutoff: float
    rules: int
    answers: int
    fidelity: float | None
    soundness: float | None
    completeness: float | None
    diagnosis: str
    unsound_count: int
    unsound: tuple[str, ...]
    missed_count: int
    missed: tuple[str, ...]


class Judge:
    """All three sets hold only facts of the `judged` predicates that fit some query."""

    def __init__(
        self,
        rules: Program,
        facts: Program,
        truth: Program | None,
        *,
        model: Sequence[Atom] | None,
        queries: Sequence[Atom] | None,
        effort: Effort,
        max_facts: int,
    ) -> None:
        if truth is not None and not truth.defined:
            raise RulesError("the true theory has no rules, so it defines nothing to judge")
        said = Program.of_facts(model or (), "the model's answers")
        everything = rules + facts + (truth or Program()) + said
        self.rules, self.facts, self.queries = rules, facts, queries
        self.effort, self.max_facts = effort, max_facts
        self.arities = {name: everything.arities[name] for name in judged(rules, truth)}
        self.domain = Domain([everything], queries or ())
        theory = truth and facts + truth
        self.true = theory and self._answers(self._database(theory).close(theory.clauses).relations)
        self.said = None if model is None else self._answers(self._database(said).relations)

    def cutoffs(self) -> list[float]:
        """The rules' own confidences, thinned out evenly if they are many."""
        levels = sorted({c.weight for c in self.rules.clauses if c.head.predicate in self.arities})
        places = np.linspace(0, len(levels) - 1, min(len(levels), _MOST_CUTOFFS)).round()
        top = levels[-_MOST_CUTOFFS // 2 :]  # where the best cutoff usually lies
        return sorted({*(levels[int(place)] for place in places), *top}) or [0.0]

    def row(self, cutoff: float, *, fixpoint: bool) -> TriadRow:
        kept = self.rules.at_least(cutoff)
        database = self._database(self.facts + kept)
        # Predicates with no facts of their own are helpers, which even one application needs.
        given = {facts.predicate for facts in database.program.facts} | self.arities.keys()
        helpers = [c for c in kept.clauses if fixpoint or c.head.predicate not in given]
        database.close([*self.facts.clauses, *helpers])
        answering = [c for c in kept.clauses if c.head.predicate in self.arities]
        ours = self._answers(database.applied_once(answering))
        true = self.true or ours
        unsound, missed = _without(ours, true), _without(true, ours)
        right, fidelity = _size(ours) - _size(unsound), None
        if self.said is not None:
            shared = _size(ours) - _size(_without(ours, self.said))
            fidelity = _share(shared, _size(ours) + _size(self.said) - shared)
        shares = fidelity, _share(right, _size(ours)), _share(right, _size(true))
        if self.true is None:
            shares = fidelity, None, None
        return TriadRow(
            cutoff,
            len(kept.clauses),
            _size(ours),
            *shares,
            diagnose(*shares) if self.true else "",
            _size(unsound),
            self._examples(unsound),
            _size(missed),
            self._examples(missed),
        )

    def _database(self, program: Program) -> Database:
        return Database(program, self.domain, self.effort, self.max_facts)

    def _answers(self, relations: Mapping[str, Relation]) -> Answers:
        answers = {}
        for name, arity in self.arities.items():
            relation = relations.get(name) or Relation(self.domain, arity)
            if self.queries is not None:
                relation = self._asked(
                    name, relation, (q for q in self.queries if q.predicate == name)
                )
            answers[name] = relation.keys()
        return answers

    def _asked(self, name: str, relation: Relation, queries: Iterable[Atom]) -> Relation:
        database = self._database(Program())
        database.relations[name] = relation
        asked = database.applied_once(Clause(query, (query,)) for query in queries)
        return asked.get(name) or Relation(self.domain, relation.arity)

    def _examples(self, answers: Answers) -> tuple[str, ...]:
        atoms = (
            self.domain.atoms(p, keys[:_EXAMPLES], self.arities[p]) for p, keys in answers.items()
        )
        return tuple(str(atom) for some in atoms for atom in some)[:_EXAMPLES]


def judged(rules: Program, truth: Program | None) -> list[str]:
    """The predicates whose answers count. With no truth, rules without a confidence are helpers."""
    weighted = {c.head.predicate for c in rules.clauses if c.body and c.confidence is not None}
    return sorted(truth.defined if truth else weighted or rules.defined)


def diagnose(fidelity: float | None, soundness: float | None, completeness: float | None) -> str:
    if soundness is None:
        return "the rules give no answers"
    is_sound, is_complete = soundness >= _HIGH, completeness is None or completeness >= _HIGH
    is_faithful = fidelity is not None and fidelity >= _HIGH
    if is_sound and not is_complete:
        return "a cautious partial theory"
    if is_sound and fidelity is None:
        return "the rules are right"
    if is_sound:
        both = "the model is right and the rules capture it"
        return both if is_faithful else "the rules are right, but they are not the model's"
    if is_faithful:
        return "faithfully wrong: the model is at fault"
    return (
        "too many rules: raise the cutoff"
        if is_complete
        else "the rules are unsound and incomplete"
    )


def _without(answers: Answers, others: Answers) -> Answers:
    return {name: keys[~among(keys, others[name])] for name, keys in answers.items()}


def _size(answers: Answers) -> int:
    return sum(map(len, answers.values()))


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
