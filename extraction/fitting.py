"""Chooses the search that suits a model and a method, and keeps its rules within a budget."""

from typing import Protocol

from ..core.choices import Method
from ..core.effort import Effort
from ..logic.conditions import Concepts
from ..logic.rules import Rules
from ..logic.size import condition_count
from ..models.model import Model
from .sample import Sample
from .style import Style


class Fitter(Protocol):
    """Fits rules of any size to the rows that it was made with."""

    def within(self, budget: int) -> Rules:
        """Return the best rules found with at most `budget` conditions."""


def fitter_for(
    model: Model, method: Method, real: Sample, concepts: Concepts, style: Style, effort: Effort
) -> Fitter:
    """Return the search for a list, a TREPAN tree or a regression tree. Each loads only if used."""
    if method == "trepan":
        from .trepan import TrepanFitter

        return TrepanFitter(model, real, concepts, style, effort)
    if concepts:
        return _LeavingRoomForConcepts(model, real, concepts, style, effort)
    return _counting_only_uses(model, real, (), style, effort)


def _counting_only_uses(
    model: Model, real: Sample, concepts: Concepts, style: Style, effort: Effort
) -> Fitter:
    if model.target.is_number:
        from .regression.tree import RegressionFitter

        return RegressionFitter(model, real, concepts, style, effort)
    from .rule_list import ListFitter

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
                return rules
            definitions = sum(condition_count(c, rules.feature_by_name) for _, c in rules.concepts)
            for_uses = min(for_uses - 1, budget - definitions)
        plain = _counting_only_uses(self._model, self._real, (), self._style, self._effort)
        return plain.within(budget)
