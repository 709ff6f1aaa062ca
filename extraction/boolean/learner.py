"""A DNF for a model too wide to enumerate: learn from queries, ask for a counterexample, repeat.

An input that the terms miss is widened into a new term, by freeing each value that the model's
answer does not depend on. A term that claims a wrong input is dropped.
"""

from typing import NamedTuple

import numpy as np

from ...core import limits
from ...core.arrays import Indices, Mask
from ...core.effort import Effort
from ...core.errors import LimitError
from ...core.streams import Stream
from ...logic.conditions import Flag, Not, all_of
from ...logic.covers.minimize import Minimum, minimize_rules
from ...logic.rules import Rules
from ...logic.verdict import Verdict
from ...models.model import Model
from ...models.points import Points, answers_at, random_points
from ...proofs.boolean.verify import Checker, claim_of_fidelity

_SAMPLE = 100_000
_QUERIES_PER_VALUE = 256
_MOST_TERMS = 100
_MOST_ROUNDS = 100
_MOST_SETBACKS = 3
# At first a term may be a little wrong, so that a model's few slips do not hide its formula.
_FIRST_PURITY = 0.9
_LITERAL_WORTH = 0.0002  # the share of the sample that a literal must put right, short of a proof


class _Term(NamedTuple):
    seed: Points
    fixed: Mask
    label: int

    def holds(self, points: Points) -> Mask:
        return np.asarray((points[:, self.fixed] == self.seed[self.fixed]).all(axis=1))


def learn_dnf(model: Model, effort: Effort) -> tuple[Minimum, Verdict]:
    """Rules with a proof or, failing that, the best ones met and what is known of them."""
    learner, branches_left = _Learner(model, effort), limits.PROVER_BRANCHES
    best: list[_Term] = []
    proved: Rules | None = None
    try:
        with effort.interruptible(), effort.reserving(0.25):
            learner.learn(random_points(learner.sample_size, learner.width, learner.rng))
            learner.cover(_FIRST_PURITY)
            for _ in range(_MOST_ROUNDS):
                best = min(best, learner.worthwhile(), key=learner.badness)
                if learner.fits():
                    rules = learner.rules(learner.terms)
                    checker = Checker(claim_of_fidelity(rules, model), rules, model, effort)
                    verdict = checker.verdict(most_branches=branches_left)
                    branches_left -= checker.branches
                    if not isinstance(verdict.counterexample, dict):
                        proved = rules if verdict else None
                        break
                    learner.learn(np.array([list(verdict.counterexample.values())]))
                if not learner.repair():
                    break
    except LimitError:
        best = best or learner.terms
    stop_reason = effort.stop_reason
    effort.resume()
    minimum = _minimized(proved or learner.rules(best), effort)
    if proved is None:
        checker = Checker(claim_of_fidelity(minimum.rules, model), minimum.rules, model, effort)
        verdict = checker.verdict(most_branches=max(branches_left, limits.PROVER_BRANCHES // 10))
    if stop_reason != "finished":
        effort.stop_reason = stop_reason
    return minimum, verdict


def _minimized(rules: Rules, effort: Effort) -> Minimum:
    try:
        with effort.reserving(0.5):
            return minimize_rules(rules, (), effort)
    except LimitError as limit:
        return Minimum(rules, limit.cause)


class _Learner:
    """Class 0 is the default. `points` start with the random sample."""

    def __init__(self, model: Model, effort: Effort) -> None:
        self.model, self.effort = model, effort
        self.width = len(model.features)
        self.sample_size = min(_SAMPLE, 20_000_000 // self.width)
        self.rng = Stream.DNF_QUERIES.rng(effort.seed)
        self.points: Points = np.empty((0, self.width), np.bool_)
        self.answers = np.empty(0, np.intp)
        self.terms: list[_Term] = []
        self._setbacks = 0

    def learn(self, points: Points) -> None:
        self.answers = np.append(self.answers, answers_at(self.model, points, self.effort))
        self.points = np.asfortranarray(np.vstack([self.points, points]))

    def fits(self) -> bool:
        return bool((self._said(self.terms) == self.answers).all())

    def repair(self) -> bool:
        """Fit all that is known again. False once the model seems to have no short DNF."""
        sound = [t for t in self.terms if (self.answers[t.holds(self.points)] == t.label).all()]
        self._setbacks += len(sound) < len(self.terms)
        self.terms = sound
        return self._setbacks <= _MOST_SETBACKS + len(sound) // 4 and self.cover(1.0)

    def cover(self, purity: float) -> bool:
        """Add terms until every known point of a class other than 0 has one, if few enough do."""
        missed = (self.answers > 0) & (self._said(self.terms) == 0)
        while missed.any() and len(self.terms) < _MOST_TERMS:
            self.effort.report(0, f"learning, {len(self.terms)} terms")
            at = int(missed.argmax())
            self.terms.append(term := self._widened(self.points[at], int(self.answers[at]), purity))
            missed &= ~term.holds(self.points)
        return not missed.any()

    def worthwhile(self) -> list[_Term]:
        """The terms that earn their place on the sample, chosen greedily."""
        sample, answers = self.points[: self.sample_size], self.answers[: self.sample_size]
        left = [(term, np.flatnonzero(term.holds(sample))) for term in self.terms]
        chosen, is_free = [], np.ones(len(sample), np.bool_)

        def worth(candidate: tuple[_Term, Indices]) -> float:
            term, rows = candidate
            reached = answers[rows[is_free[rows]]]
            won = np.count_nonzero(reached == term.label) - np.count_nonzero(reached == 0)
            return float(won - _LITERAL_WORTH * len(sample) * term.fixed.sum())

        while left and worth(best := max(left, key=worth)) > 0:
            left = [candidate for candidate in left if candidate is not best]
            chosen.append(best[0])
            is_free[best[1]] = False
        return chosen

    def badness(self, terms: list[_Term]) -> float:
        errors = (self._said(terms) != self.answers)[: self.sample_size].mean()
        return float(errors + _LITERAL_WORTH * sum(term.fixed.sum() for term in terms))

    def rules(self, terms: list[_Term]) -> Rules:
        flags, classes = [Flag(f.name) for f in self.model.features], self.model.target.classes
        cases = [
            (
                all_of(flags[at] if seed[at] else Not(flags[at]) for at in np.flatnonzero(fixed)),
                classes[label],
            )
            for seed, fixed, label in terms
        ]
        return Rules.from_list(self.model.features, self.model.target, cases, classes[0])

    def _said(self, terms: list[_Term]) -> Indices:
        said = np.zeros(len(self.points), np.intp)
        for term in reversed(terms):
            said[term.holds(self.points)] = term.label
        return said

    def _widened(self, seed: Points, label: int, purity: float) -> _Term:
        others = self.points[self.answers != label] if purity == 1 else self.points[:0]
        differences = others != seed
        distances = differences.sum(axis=1)  # among the fixed values; 0 is inside the term
        fixed = np.ones(self.width, np.bool_)
        for at in self.rng.permutation(self.width):
            if (differences[distances == 1, at]).any():
                continue
            queries = np.where(fixed, seed, random_points(_QUERIES_PER_VALUE, self.width, self.rng))
            queries[:, at] = not seed[at]
            if (answers_at(self.model, queries, self.effort) == label).mean() >= purity:
                fixed[at] = False
                distances -= differences[:, at]
        return _Term(seed, fixed, label)
