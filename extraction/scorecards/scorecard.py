"""Extracts a scorecard, alone or behind the first rules of a list.

The search adds the line with the best Newton gain for each condition, and then drops and regrows
lines many times. Rows on which the model's own scores are close count less. For its last rounds it
asks the model about more rows where it is unsure.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from ...core.arrays import Array, Indices, Mask
from ...core.compiled import compiling
from ...core.streams import Stream
from ...evaluation.residuals import spread_of
from ...logic.conditions import TRUE, Compare, Highest, Term, any_of, condition_count
from ...logic.evaluate import Evaluator
from ...logic.outcomes import Amount
from ...logic.rules import Rules
from ...logic.ruleset import Rule
from ...models.points import to_frame
from ..filling import SearchRows
from ..lists.annealing.search import least_penalty
from ..sample import Matrix, Sample, default_rule, query_model
from .bins import Binned
from .card import Card
from .losses import Loss, ManyClassLoss, TwoClassLoss
from .points import Scale, pruned, short_amounts, whole_points
from .search import STAGES, first_card, focused, improved, near_its_boundary
from .writing import score_names, score_of

_MOST_CLASSES = 40  # each has a total on every row
_CLOSE_SHARE = 0.03  # of the rows, which the model is least sure of and which count for less
_FULL_SEARCH_ROWS, _LEAST_SHARE_OF_ROUNDS = 32_768, 0.25  # a small table has fewer cards to try
_LEAST_ERROR_SAVED = 0.001  # by a condition, as a share of a regressor's squared error
_RANKING_EXPONENT = 0.15


class ScorecardFitter:
    """Fits a scorecard of any size to the rows.

    With `for_ranking` its margins are to rank its answers, so the loss stays near the likelihood.
    """

    def __init__(self, rows: SearchRows, *, for_ranking: bool = False) -> None:
        self._rows, self._model, self._effort = rows, rows.model, rows.effort
        share = np.clip(len(rows.sample) / _FULL_SEARCH_ROWS, _LEAST_SHARE_OF_ROUNDS, 1)
        self._stages = [stage._replace(rounds=round(stage.rounds * share)) for stage in STAGES]
        if for_ranking:
            self._stages = [stage._replace(exponent=_RANKING_EXPONENT) for stage in self._stages]
        self._last: Card | None = None

    def within(self, budget: int) -> Rules:
        """Return a scorecard of at most `budget` conditions that agrees best with the model."""
        return self.behind((), budget)

    def behind(self, head: Sequence[Rule], budget: int) -> Rules:
        """Return these rules, and then a scorecard for the other rows, within the budget in all.

        Behind any rules, the search starts from the card that it found last.
        """
        model, sample = self._model, self._rows.sample
        features = {feature.name: feature for feature in model.features}
        budget -= sum(condition_count(rule.condition, features) for rule in head)
        left = np.flatnonzero(self._reach(head, sample.rows))
        ending = list(default_rule(model, sample[left] if len(left) else sample).as_list())
        if self._rows.atoms.tests and budget > 0 and len(np.unique(sample.answers[left])) > 1:
            # One thread adds numbers in one order, and leaves the cores to the chains.
            with self._effort.interruptible(), threadpool_limits(1, "blas"):
                ending = self._ending(self._searched(head, left, budget)) or ending
        *cases, default = list(head) + ending
        rules = Rules.from_list(
            model.features, model.target, cases, default.label, concepts=self._rows.atoms.concepts
        )
        return rules.without_idle_concepts()

    def _searched(self, head: Sequence[Rule], left: Indices, budget: int) -> Card:
        rows, effort = self._rows, self._effort
        rng, stages = Stream.SCORECARD.rng(effort.seed), self._stages
        binned, loss = self._binned[left], self._loss(rows.sample[left], np.ones(len(left)))
        with compiling("the search", effort):
            binned.best_literals(left[:0], loss.weights)
        if head and self._last:
            cards = [Card.of(binned, loss, self._last.lines, self._last.weights).fitted(3)]
            stages = [stage._replace(chains=1, rounds=stage.rounds // 2) for stage in stages]
        else:
            cards = [first_card(Card.empty(binned, loss), budget, rows.style, rng, effort)]
        for number, stage in enumerate(stages):
            if stage is stages[-1] and rows.has_queries and not effort.must_stop():
                cards = [self._with_new_queries(cards[0], head, stage.rows // 2, rng)]
            cards = improved(cards, stage, budget, rows.style, rng, effort, number / len(stages))
        self._last = card = focused(cards[0], 2 * stages[-1].rows, rng).fitted(3)
        if self._model.target.is_number:
            return pruned(card, _LEAST_ERROR_SAVED * card.errors + 1e-10)
        return pruned(card, least_penalty(budget, len(rows.real)) * len(rows.sample) / len(left))

    def _with_new_queries(
        self, card: Card, head: Sequence[Rule], count: int, rng: np.random.Generator
    ) -> Card:
        """Ask the model about more rows where the card is unsure, which is where it errs."""
        drawn = self._rows.draw(len(self._rows.sample), rng)[0]
        if not len(drawn := drawn[self._reach(head, drawn)]):
            return card
        binned, even = (
            Binned.of(self._rows.atoms, drawn),
            np.full(len(drawn), 1 / len(drawn), np.float32),
        )
        unasked = replace(
            card.loss, wanted=np.full((card.constants, len(drawn)), 0.5, np.float32), weights=even
        )
        chosen, weights = near_its_boundary(
            Card.of(binned, unasked, card.lines, card.weights), count, rng
        )
        new = self._loss(query_model(self._model, drawn[chosen], known_only=False), weights)
        wanted, weights = (
            np.hstack([card.loss.wanted, new.wanted]),
            np.append(card.loss.weights, new.weights),
        )
        loss = replace(card.loss, wanted=wanted, weights=(weights / 2).astype(np.float32))
        return Card.of(card.binned + binned[chosen], loss, card.lines, card.weights)

    def _loss(self, sample: Sample, weights: Array) -> Loss:
        """Return the loss on some rows, in which those that the model is unsure of count less."""
        if self._model.target.is_number:
            kind, wanted = Loss, (sample.answers[None] - self._scale.origin) / self._scale.size
        else:
            wanted = sample.answers == self._classes[:, None]
            kind, wanted = (
                (TwoClassLoss, wanted[1:]) if len(wanted) == 2 else (ManyClassLoss, wanted)
            )
            weights = weights * np.maximum(np.tanh(sample.leads / self._small_lead), 0.01)
        return kind(
            wanted.astype(np.float32),
            (weights / weights.sum()).astype(np.float32),
            STAGES[0].exponent,
        )

    def _ending(self, card: Card) -> list[Rule]:
        """Return the rules that give a card's answers, or none if it has no use for its lines."""
        if not card.conditions:
            return []
        target, atoms = self._model.target, self._rows.atoms
        taken = [*(feature.name for feature in atoms.features), *dict(atoms.concepts)]
        if target.is_number:
            score = score_of(card, short_amounts(card, self._scale), 0, *score_names([], taken))
            return [Rule(TRUE, Amount(0, (Term(1, score),)))]
        labels, points = [target.classes[at] for at in self._classes], whole_points(card)
        if card.constants == 1:
            score = score_of(card, points, 0, *score_names([], taken))
            passes = Compare((Term(1, replace(score, base=0)),), ">=", -score.base)
            return [Rule(passes, labels[1]), Rule(TRUE, labels[0])]
        winners = np.unique((card.by_total(points) @ card.in_own_units()).argmax(axis=0)).tolist()
        names = score_names(labels, taken)
        scores = {labels[at]: score_of(card, points, at, names[at]) for at in winners}
        least = min(score.base for score in scores.values())
        scores = {label: replace(score, base=score.base - least) for label, score in scores.items()}
        return [
            Rule(
                Highest(score, tuple(other for other in scores.values() if other is not score)),
                label,
            )
            for label, score in scores.items()
            if len(scores) > 1
        ]

    def _reach(self, head: Sequence[Rule], rows: Matrix) -> Mask:
        """Tell which rows get past these rules."""
        evaluator = Evaluator(to_frame(rows, self._model.features), dict(self._rows.atoms.concepts))
        return ~evaluator.holds(any_of(rule.condition for rule in head))

    @cached_property
    def _binned(self) -> Binned:
        return Binned.of(self._rows.atoms, self._rows.sample.rows)

    @cached_property
    def _classes(self) -> Indices:
        """The classes that get a total."""
        present, counts = np.unique(self._rows.sample.answers, return_counts=True)
        return np.sort(present[np.argsort(-counts, kind="stable")[:_MOST_CLASSES]])

    @cached_property
    def _scale(self) -> Scale:
        answers = self._rows.sample.answers
        return Scale(float(answers.mean()), spread_of(answers))

    @cached_property
    def _small_lead(self) -> float:
        known = self._rows.sample.leads[np.isfinite(self._rows.sample.leads)]
        return (float(np.quantile(known, _CLOSE_SHARE)) if len(known) else 0.0) or 1e-30
