"""Learns a DNF of a model too wide to enumerate, from queries and the prover's counterexamples.

An input that the terms miss is generalised to a term, by freeing each value that the model's answer
does not depend on. A term that covers an input of another class is dropped.
"""

from typing import NamedTuple

import numpy as np

from ...core import limits
from ...core.arrays import Indices, Mask
from ...core.effort import Effort
from ...core.errors import LimitError
from ...core.figures import counted
from ...core.streams import Stream
from ...logic.conditions import Flag, Not, all_of
from ...logic.covers.minimize import Minimization, minimize_rules
from ...logic.rules import Rules
from ...logic.verdict import Verdict
from ...models.model import Model
from ...models.points import Points, random_points
from ...proofs.claims.agreement import Agreement
from ...proofs.prover import Prover

_SAMPLE = 100_000
_QUERIES_PER_VALUE = 256
_MOST_TERMS = 100
_MOST_ROUNDS = 100
_MOST_RETRACTIONS = 3
# At first a term may be a little wrong, so that a model's few errors do not hide its formula.
_FIRST_PURITY = 0.9
_LITERAL_COST = 0.0002  # the share of the sample that a literal must correct, without a proof


class _Term(NamedTuple):
    """Holds a conjunction that gives `label`: the inputs marked `fixed` equal those of `seed`."""

    seed: Points
    fixed: Mask
    label: int

    def holds(self, points: Points) -> Mask:
        return np.asarray((points[:, self.fixed] == self.seed[self.fixed]).all(axis=1))


def learn_dnf(model: Model, effort: Effort) -> tuple[Minimization, Verdict]:
    """Return rules proved equal to the model, or else the best ones found, with their verdict."""
    learner, branches_left = _Learner(model, effort), limits.PROVER_BRANCHES
    best: list[_Term] = []
    proved: Rules | None = None
    try:
        with effort.interruptible(), effort.reserving(0.25):
            learner.query(random_points(learner.sample_size, learner.width, learner.rng))
            learner.cover(_FIRST_PURITY)
            for _ in range(_MOST_ROUNDS):
                best = min(best, learner.useful_terms(), key=learner.cost)
                if learner.fits():
                    rules = learner.rules(learner.terms)
                    prover = Prover(Agreement.of_fidelity(rules, model), effort)
                    verdict = prover.verdict(most_branches=branches_left)
                    branches_left -= prover.branches
                    if not isinstance(verdict.counterexample, dict):
                        proved = rules if verdict else None
                        break
                    learner.query(np.array([list(verdict.counterexample.values())]))
                if not learner.repair():
                    break
    except LimitError:
        best = best or learner.terms
    stop_reason = effort.stop_reason
    effort.resume()
    minimum = _minimized(proved or learner.rules(best), effort)
    if proved is None:
        prover = Prover(Agreement.of_fidelity(minimum.rules, model), effort)
        verdict = prover.verdict(most_branches=max(branches_left, limits.PROVER_BRANCHES // 10))
    if stop_reason != "finished":
        effort.stop_reason = stop_reason
    return minimum, verdict


def _minimized(rules: Rules, effort: Effort) -> Minimization:
    """Return the rules minimised, or unchanged with the cause if a limit is hit."""
    try:
        with effort.reserving(0.5):
            return minimize_rules(rules, (), effort)
    except LimitError as limit:
        return Minimization(rules, limit.cause)


class _Learner:
    """Holds the terms so far, and the model's `answers` at all `points` kept for checking them.

    Class 0 is the default. `points` start with the random sample, followed by counterexamples.
    """

    def __init__(self, model: Model, effort: Effort) -> None:
        self.model, self.effort = model, effort
        self.width = len(model.features)
        self.sample_size = min(_SAMPLE, 20_000_000 // self.width)
        self.rng = Stream.DNF_QUERIES.rng(effort.seed)
        self.points: Points = np.empty((0, self.width), np.bool_)
        self.answers = np.empty(0, np.intp)
        self.terms: list[_Term] = []
        self._retractions = 0

    def query(self, points: Points) -> None:
        """Ask the model about `points`, and keep them with its answers."""
        self.answers = np.append(self.answers, self.model.predict_points(points, self.effort))
        self.points = np.asfortranarray(np.vstack([self.points, points]))

    def fits(self) -> bool:
        """Return whether the terms agree with the model on every known point."""
        return bool((self._predictions(self.terms) == self.answers).all())

    def repair(self) -> bool:
        """Drop refuted terms and cover again. Return False if no short DNF seems to exist."""
        sound = [t for t in self.terms if (self.answers[t.holds(self.points)] == t.label).all()]
        self._retractions += len(sound) < len(self.terms)
        self.terms = sound
        return self._retractions <= _MOST_RETRACTIONS + len(sound) // 4 and self.cover(1.0)

    def cover(self, purity: float) -> bool:
        """Add terms for the known points outside class 0. Return whether few enough cover all."""
        missed = (self.answers > 0) & (self._predictions(self.terms) == 0)
        while missed.any() and len(self.terms) < _MOST_TERMS:
            self.effort.report(0, f"learning, {counted(len(self.terms), 'term')}")
            at = int(missed.argmax())
            self.terms.append(
                term := self._generalised(self.points[at], int(self.answers[at]), purity)
            )
            missed &= ~term.holds(self.points)
        return not missed.any()

    def useful_terms(self) -> list[_Term]:
        """Return the terms that gain more on the sample than they cost, chosen greedily."""
        sample, answers = self.points[: self.sample_size], self.answers[: self.sample_size]
        left = [(term, np.flatnonzero(term.holds(sample))) for term in self.terms]
        chosen, is_free = [], np.ones(len(sample), np.bool_)

        def net_gain(candidate: tuple[_Term, Indices]) -> float:
            term, rows = candidate
            reached = answers[rows[is_free[rows]]]
            gain = np.count_nonzero(reached == term.label) - np.count_nonzero(reached == 0)
            return float(gain - _LITERAL_COST * len(sample) * term.fixed.sum())

        while left and net_gain(best := max(left, key=net_gain)) > 0:
            left = [candidate for candidate in left if candidate is not best]
            chosen.append(best[0])
            is_free[best[1]] = False
        return chosen

    def cost(self, terms: list[_Term]) -> float:
        """Return the terms' error rate on the sample, plus a penalty for each literal."""
        errors = (self._predictions(terms) != self.answers)[: self.sample_size].mean()
        return float(errors + _LITERAL_COST * sum(term.fixed.sum() for term in terms))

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

    def _predictions(self, terms: list[_Term]) -> Indices:
        """Return the class that the first matching term gives each known point, or 0."""
        predicted = np.zeros(len(self.points), np.intp)
        for term in reversed(terms):
            predicted[term.holds(self.points)] = term.label
        return predicted

    def _generalised(self, seed: Points, label: int, purity: float) -> _Term:
        """Return a term around `seed`, freeing in random order each input that does not matter.

        An input is freed if at least the share `purity` of random queries with it flipped keep
        `label`. At a purity of 1, the term must also exclude every known point of another class.
        """
        others = self.points[self.answers != label] if purity == 1 else self.points[:0]
        differences = others != seed
        distances = differences.sum(axis=1)  # among the fixed values; 0 is inside the term
        fixed = np.ones(self.width, np.bool_)
        for at in self.rng.permutation(self.width):
            if (differences[distances == 1, at]).any():
                continue
            queries = np.where(fixed, seed, random_points(_QUERIES_PER_VALUE, self.width, self.rng))
            queries[:, at] = not seed[at]
            if (self.model.predict_points(queries, self.effort) == label).mean() >= purity:
                fixed[at] = False
                distances -= differences[:, at]
        return _Term(seed, fixed, label)
