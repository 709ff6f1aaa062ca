"""Measures rules against a model's answers and against the closure of a true theory.

H is what the rules at or above a cutoff give, S the model's answers and C the truth's closure.
Fidelity is |H & S| / |H | S|, soundness |H & C| / |H|, and completeness |H & C| / |C|.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..core import limits
from ..core.effort import Effort
from ..core.errors import RulesError, listing
from .clauses import CONTRADICTION, Clause
from .key_sets import Keys, among
from .misused_text import require_numbers
from .premises import Atom
from .program import Program
from .relation import Relation
from .semi_naive import Database
from .strata import components, dependencies, needed_for
from .triad_result import Triad, TriadRow, diagnose
from .universe import HerbrandUniverse

_MOST_CUTOFFS = 12
_EXAMPLES = 10
Answers = dict[str, Keys]
"""The sorted facts of each measured predicate."""


def sweep_cutoffs(
    rules: Program,
    facts: Program,
    truth: Program | None,
    effort: Effort,
    *,
    model_answers: Sequence[Atom] | None,
    answer_cutoff: float,
    queries: Sequence[Atom] | None,
    cutoffs: Sequence[float] = (),
    fixpoint: bool = False,
    max_facts: int = limits.FACTS,
) -> Triad:
    """Measure the rules at each cutoff, by default at their own weights.

    `model_answers` are those that reached `answer_cutoff`. Without them there is no fidelity, and
    without `truth` there is nothing else.
    """
    sets = _AnswerSets(rules, facts, truth, model_answers, queries, effort, max_facts)
    cutoffs = cutoffs or sets.default_cutoffs()
    return Triad(
        rows=tuple(sets.measure(cutoff, fixpoint=fixpoint) for cutoff in cutoffs),
        queries=None if queries is None else tuple(map(str, queries)),
        answer_cutoff=None if model_answers is None else answer_cutoff,
        fixpoint=fixpoint,
        has_truth=truth is not None,
    )


def measured_predicates(rules: Program, truth: Program | None) -> dict[str, int]:
    """Return the predicates whose answers count, with their arities: those the truth defines.

    With no truth they are those that the rules define, and with a truth of only facts those of them
    that it has facts of. If some rules have a weight, the others only define helpers.
    """
    weighted = {c.head.predicate for c in rules.clauses if c.body and c.confidence is not None}
    constraints = {CONTRADICTION.predicate}
    if truth is not None and (theirs := truth.defined - constraints):
        return {name: truth.arities[name] for name in sorted(theirs)}
    own = (weighted - constraints) or (rules.defined - constraints)
    names = own & (truth or rules).arities.keys()
    if truth is not None and not names:
        defined = listing(sorted(own)) or "anything that the rules define"
        raise RulesError(f"the truth has no rules, and no facts of {defined}")
    return {name: rules.arities[name] for name in sorted(names)}


class _AnswerSets:
    """Holds the sets S and C, and computes H for any cutoff.

    All three hold only facts of the measured predicates that fit some query.
    """

    def __init__(
        self,
        rules: Program,
        facts: Program,
        truth: Program | None,
        model_answers: Sequence[Atom] | None,
        queries: Sequence[Atom] | None,
        effort: Effort,
        max_facts: int,
    ) -> None:
        predicted = Program.of_facts(model_answers or (), "the model's answers")
        everything = rules + facts + (truth or Program()) + predicted
        self.rules, self.facts, self.queries = rules, facts, queries
        self.effort, self.max_facts = effort, max_facts
        self.arities = measured_predicates(rules, truth)
        self.universe = HerbrandUniverse([everything], queries or ())
        self.true: Answers | None = None
        self.predicted: Answers | None = None
        if truth is not None:
            theory = facts + truth
            closed = self._database(theory).close(theory.clauses)
            require_numbers(closed, theory.clauses)
            self.true = self._answers(closed.relations)
        if model_answers is not None:
            self.predicted = self._answers(self._database(predicted).relations)

    def default_cutoffs(self) -> list[float]:
        """Return the weights, thinned out evenly if they are many. The lowest keeps everything."""
        own = sorted({c.weight for c in self.rules.clauses if c.head.predicate in self.arities})
        needed = needed_for(self.arities, (*self.rules.clauses, *self.facts.clauses))
        weights = {clause.weight for clause in needed}
        levels = sorted(weight for weight in weights if own and weight <= own[-1])
        if all(c.confidence is None for c in self.rules.clauses if c.weight not in own):
            levels = sorted(
                {*levels[:1], *own}
            )  # the weights of facts do not crowd out those of rules
        places = np.linspace(0, len(levels) - 1, min(len(levels), _MOST_CUTOFFS)).round()
        top = own[-_MOST_CUTOFFS // 2 :]  # where the best cutoff usually lies
        return sorted({*(levels[int(place)] for place in places), *top}) or [0.0]

    def measure(self, cutoff: float, *, fixpoint: bool) -> TriadRow:
        """Compare the answers of the rules at or above `cutoff` with S and C."""
        kept, facts = self.rules.at_least(cutoff), self.facts.at_least(cutoff)
        database = self._database(facts + kept)
        # Predicates with no facts of their own are helpers, which even one application needs.
        given = {each.predicate for each in database.program.facts}
        given |= {c.head.predicate for c in facts.clauses if not c.body} & self.arities.keys()
        given |= _recursive(kept) & self.arities.keys()
        helpers = [
            c for c in kept.clauses if fixpoint or not c.body or c.head.predicate not in given
        ]
        database.close([*facts.clauses, *helpers])
        answering = [c for c in kept.clauses if c.head.predicate in self.arities]
        derived = self._answers(database.apply_once(answering, circular=False))
        require_numbers(database, [*facts.clauses, *helpers, *answering])
        true = self.true or derived
        unsound, missed = _without(derived, true), _without(true, derived)
        right, fidelity = _size(derived) - _size(unsound), None
        if self.predicted is not None:
            shared = _size(derived) - _size(_without(derived, self.predicted))
            fidelity = _share(shared, _size(derived) + _size(self.predicted) - shared)
        shares = fidelity, _share(right, _size(derived)), _share(right, _size(true))
        if self.true is None:
            shares = fidelity, None, None
        return TriadRow(
            cutoff,
            len(answering),
            _size(derived),
            *shares,
            diagnose(*shares) if self.true else "",
            _size(unsound),
            self._examples(unsound),
            _size(missed),
            self._examples(missed),
        )

    def _database(self, program: Program) -> Database:
        return Database(program, self.universe, self.effort, self.max_facts)

    def _answers(self, relations: Mapping[str, Relation]) -> Answers:
        """Return the facts of these relations that count as answers."""
        answers = {}
        for name, arity in self.arities.items():
            relation = relations.get(name) or Relation(self.universe, arity)
            if self.queries is not None:
                relation = self._matching(
                    name, relation, (q for q in self.queries if q.predicate == name)
                )
            answers[name] = relation.keys()
        return answers

    def _matching(self, name: str, relation: Relation, queries: Iterable[Atom]) -> Relation:
        """Return the facts of a relation that fit any of the queries."""
        database = self._database(Program())
        database.relations[name] = relation
        matches = database.apply_once(Clause(query, (query,)) for query in queries)
        return matches.get(name) or Relation(self.universe, relation.arity)

    def _examples(self, answers: Answers) -> tuple[str, ...]:
        """Return the first few answers as text."""
        atoms = (
            self.universe.atoms(p, keys[:_EXAMPLES], self.arities[p]) for p, keys in answers.items()
        )
        return tuple(str(atom) for some in atoms for atom in some)[:_EXAMPLES]


def _recursive(program: Program) -> set[str]:
    """Return the predicates that depend on themselves."""
    graph = dependencies(program.clauses)
    return {n for group in components(graph) for n in group if len(group) > 1 or n in graph[n]}


def _without(answers: Answers, others: Answers) -> Answers:
    return {name: keys[~among(keys, others[name])] for name, keys in answers.items()}


def _size(answers: Answers) -> int:
    return sum(map(len, answers.values()))


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
