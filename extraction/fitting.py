"""Chooses the search that suits a model and a method, and keeps its rules within a budget."""

from typing import Protocol

import numpy as np

from ..core.choices import Method
from ..core.effort import Effort
from ..evaluation.residuals import Residuals
from ..logic.conditions import Concepts, condition_count
from ..logic.evaluate import classify, estimate
from ..logic.rules import Rules
from ..models.model import Model
from ..models.points import to_frame
from .sample import Sample
from .style import Style

_FAR_LESS = 2 / 3  # of the loss; a smaller gain is not worth giving up the user's own words


class Fitter(Protocol):
    """Fits rules of any size to the rows that it was made with."""

    def within(self, budget: int) -> Rules:
        """Return the best rules found with at most `budget` conditions."""


def fitter_for(
    model: Model, method: Method, real: Sample, concepts: Concepts, style: Style, effort: Effort
) -> Fitter:
    """Return the search for a list, a TREPAN tree or a regression tree. Each loads only if used."""
    if method == "trepan":
        from .trees.trepan import TrepanFitter

        return TrepanFitter(model, real, concepts, style, effort)
    if concepts:
        return _LeavingRoomForConcepts(model, real, concepts, style, effort)
    return _counting_only_uses(model, real, (), style, effort)


def _counting_only_uses(
    model: Model, real: Sample, concepts: Concepts, style: Style, effort: Effort
) -> Fitter:
    if model.target.is_number:
        from .trees.regression.tree import RegressionFitter

        return RegressionFitter(model, real, concepts, style, effort)
    from .lists.rule_list import ListFitter

    return ListFitter(model, real, concepts, style, effort)


class _LeavingRoomForConcepts:
    """Repeats a search that counts the uses of concepts, until their definitions fit in too."""

    def __init__(
        self, model: Model, real: Sample, concepts: Concepts, style: Style, effort: Effort
    ) -> None:
        self._model, self._real, self._style, self._effort = model, real, style, effort
        self._fitter = _counting_only_uses(model, real, concepts, style, effort)

    def within(self, budget: int) -> Rules:
        for_uses = budget
        while for_uses >= 1:
            with self._effort.reserving(0.5):
                rules = self._fitter.within(for_uses)
            if rules.conditions <= budget:
                return rules if for_uses == budget else self._or_plain(rules, budget)
            definitions = sum(condition_count(c, rules.feature_by_name) for _, c in rules.concepts)
            for_uses = min(for_uses - 1, budget - definitions)
        return self._plain(budget)

    def _or_plain(self, rules: Rules, budget: int) -> Rules:
        """Return the rules, or those without concepts if these are far nearer to the model."""
        plain = self._plain(budget)
        return plain if self._loss(plain) < _FAR_LESS * self._loss(rules) else rules

    def _plain(self, budget: int) -> Rules:
        fitter = _counting_only_uses(self._model, self._real, (), self._style, self._effort)
        return fitter.within(budget)

    def _loss(self, rules: Rules) -> float:
        """Return how far rules are from the model on the real rows."""
        frame, answers = to_frame(self._real.rows, self._model.features), self._real.answers
        if rules.target.is_number:
            return Residuals.of(estimate(rules, frame), answers).rmse
        weights = 1 / np.bincount(answers)[answers] if self._style.balanced else None
        return float(np.average(classify(rules, frame) != answers, weights=weights))
