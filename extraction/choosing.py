"""Fits rules of each form, and chooses among them on queries that none of them saw."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..core.arrays import Array, Indices
from ..core.figures import amount, percent
from ..core.streams import Stream
from ..evaluation.residuals import unit_of
from ..logic.conditions import condition_count
from ..logic.evaluate import classify, estimate, leaves_reached
from ..logic.nodes import leaves_of
from ..logic.rules import Rules
from ..logic.ruleset import Rule
from ..models.points import to_frame
from .filling import SearchRows
from .sample import Sample, query_model
from .scorecards.scorecard import ScorecardFitter

_QUERIES = 32_768
_Z_ONE_SIDED = 1.645  # standard errors, which chance passes one time in twenty
_FEWEST_CONDITIONS = 3  # a smaller scorecard says nothing that a list cannot
_AS_GOOD_AS_EXACT = 5e-4  # of the rows, or of a regressor's variance
_SHARE_AHEAD = 0.4  # of the budget, that rules ahead of a scorecard may take
_SCORECARD, _BOTH = "a scorecard", "rules ahead of a scorecard"

Losses = Callable[[Rules, Sample], Array]


def errors(rules: Rules, sample: Sample) -> Array:
    """Return 1 for each row that gets another class than the model's, or else its squared error."""
    frame = to_frame(sample.rows, rules.features)
    if not rules.target.is_number:
        return np.where(classify(rules, frame) == sample.answers, 0.0, 1.0)
    return np.asarray(((estimate(rules, frame) - sample.answers) / unit_of(sample.answers)) ** 2)


class AutoFitter:
    """Prefers the rules of `plain`, a list or a regressor's tree, unless others are clearly better.

    `remarks` gets a sentence on each choice. `losses` judges rules on each row.
    """

    def __init__(
        self,
        rows: SearchRows,
        plain: Callable[[int], Rules],
        remarks: dict[Rules, str],
        losses: Losses = errors,
    ) -> None:
        self._rows, self._plain, self._remarks, self._losses = rows, plain, remarks, losses
        self._cards = ScorecardFitter(rows, for_ranking=losses is not errors)
        self._is_number = rows.model.target.is_number
        self._name = "a tree" if self._is_number else "a list"

    def within(self, budget: int) -> Rules:
        """Return the best form's rules of at most `budget` conditions."""
        effort, sample = self._rows.effort, self._rows.sample
        with effort.reserving(0.5):
            plain = self._plain(budget)
        spread = np.var(sample.answers / unit_of(sample.answers)) if self._is_number else 1
        is_exact = errors(plain, sample).mean() <= _AS_GOOD_AS_EXACT * spread
        if is_exact or budget < _FEWEST_CONDITIONS or effort.must_stop():
            self._remarks[plain] = f"The method auto chose {self._name}, and tried no scorecard."
            return plain
        with effort.interruptible():
            queries, anchors = self._unseen
            found = {self._name: plain, _SCORECARD: self._cards.within(budget)}
            if (
                not self._is_number
                and not effort.must_stop()
                and (head := self._head(plain, found[_SCORECARD], budget))
            ):
                found[_BOTH] = self._cards.behind(head, budget)
            losses = {name: self._losses(rules, queries) for name, rules in found.items()}
            best = min(losses, key=lambda name: losses[name].sum())
            is_clear = _is_beyond_noise(losses[self._name] - losses[best], anchors)
            chosen = best if is_clear else self._name
            self._remarks[found[chosen]] = self._remark(chosen, losses, is_close=chosen != best)
            return found[chosen]
        return plain

    def _head(self, plain: Rules, card: Rules, budget: int) -> list[Rule]:
        """Return the first rules of the list, as far as they do no worse than the scorecard."""
        sample, (*cases, _) = self._rows.sample, plain.as_list()
        leaves = leaves_reached(plain, to_frame(sample.rows, plain.features))
        gains = np.bincount(leaves, errors(card, sample) - errors(plain, sample), len(plain.nodes))
        sizes = np.cumsum(
            [condition_count(rule.condition, plain.feature_by_name) for rule in cases]
        )
        saved = np.cumsum(gains[leaves_of(plain.nodes)[:-1]])[sizes <= _SHARE_AHEAD * budget]
        return cases[: int(saved.argmax()) + 1] if saved.max(initial=0) > 0 else []

    @cached_property
    def _unseen(self) -> tuple[Sample, Indices]:
        rows = self._rows
        count, rng = min(_QUERIES, len(rows.sample)), Stream.CHOOSING.rng(rows.effort.seed)
        drawn, anchors = rows.draw(count, rng)
        return query_model(rows.model, drawn, known_only=False), anchors

    def _remark(self, chosen: str, losses: dict[str, Array], *, is_close: bool) -> str:
        queries = self._unseen[0]
        if self._is_number:
            unit, measure = unit_of(queries.answers), "the RMSE was"
            figures = {name: amount(unit * each.mean() ** 0.5) for name, each in losses.items()}
        else:
            measure = (
                "the share of errors was" if self._losses is errors else "the share unanswered was"
            )
            figures = {name: percent(float(each.mean())) for name, each in losses.items()}
        *others, last = (f"{figure} for {name}" for name, figure in figures.items())
        close = ", as no other form was better beyond noise" if is_close else ""
        return (
            f"The method auto chose {chosen}{close}. On {len(queries):,} new queries {measure} "
            f"{', '.join(others)} and {last}."
        )


def _is_beyond_noise(gains: Array, anchors: Indices) -> bool:
    """Tell whether the mean gain is above 0. Queries near one real row count as one observation."""
    by_anchor = np.bincount(anchors, gains - gains.mean())
    return bool(gains.sum() > _Z_ONE_SIDED * np.sqrt(by_anchor @ by_anchor))
