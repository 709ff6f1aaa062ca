"""What must not happen, in the one form that the search and the replay both take."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ..core.arrays import Array, Indices, Mask
from ..logic.conditions import Condition
from ..logic.evaluate import classify
from ..logic.features import Feature, Label
from ..logic.rules import Rules
from ..logic.scores import Clipped
from ..models.model import GraphScores, Model
from ..models.points import to_frame
from .certificates.entries import Entry
from .conditions import Translator, helper_feature, helpers_in
from .domain import Domain
from .formula import ALWAYS, Formula, Literal, Score
from .joining import Joined, Part
from .nearness import Near
from .search.arrays import Problem


class Query(ABC):
    """Holds a domain, a claim about it in words, and the assumptions that narrow it.

    With two copies of the input, the second has its own value in each of the `varied` columns, and
    shares all others. A query's point holds the first copy, and then those values.
    """

    failure = "the claim fails"  # what happens on a counterexample, as a clause

    def __init__(
        self,
        domain: Domain,
        text: str,
        models: Sequence[Model],
        *,
        assumptions: Sequence[Rules] = (),
        notes: Sequence[str] = (),
        varied: Sequence[int] = (),
    ) -> None:
        self.domain, self.text, self.models, self.notes = domain, text, models, tuple(notes)
        self.evident = ""  # why the claim holds, if that needs no search
        self.unread = False  # whether the claim is known to vary only columns that no weight reads
        self.assumptions, self.varied = tuple(assumptions), list(varied)
        self._assumed_columns = {f.name for rules in assumptions for f in rules.used_features}

    def obeying(self, facts: Rules) -> Self:
        """Return the same claim, about only the inputs on which the facts give 1."""
        narrower = copy(self)
        for name in vars(self):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(narrower, name)
        narrower.assumptions = (*self.assumptions, facts)
        return narrower

    @abstractmethod
    def violations(self) -> Iterator[tuple[Formula, Literal]]:
        """Yield the cases in which the claim fails. Raises UnreadableModel without a graph."""

    @abstractmethod
    def fails_on(self, copies: list[pd.DataFrame]) -> Mask:
        """Run the real sides on each copy of some inputs, and tell where the claim fails."""

    @abstractmethod
    def answers(self, copies: list[pd.DataFrame]) -> dict[str, Label | None]:
        """Return what each side gives for one input."""

    @abstractmethod
    def claim_entry(self) -> Entry:
        """Return the claim as a certificate states it."""

    @property
    def row_entries(self) -> Entry:
        """Return what a certificate states beside each row that the claim is proved near."""
        return {}

    @property
    def rule_sets(self) -> Sequence[Rules]:
        """Return the rules that are sides of the claim."""
        return ()

    def applies(self, copies: list[pd.DataFrame]) -> Mask:
        """Tell which inputs the claim itself speaks of, whatever is assumed."""
        return np.ones(len(copies[0]), np.bool_)

    def scope(self) -> tuple[Formula, Literal]:
        """Return where the claim `applies`. Raises UnreadableModel if that needs a graph."""
        return Formula(self.joined()), ALWAYS

    @property
    def named_columns(self) -> set[str]:
        """Return the columns that say whether the claim speaks of an input."""
        return self._assumed_columns | {self.domain.names[at] for at in self.varied}

    def rows_in_scope(self, rows: Array) -> Mask:
        """Tell which rows of a table the claim speaks of."""
        return self.covers(rows)

    def by_rows(self, rows: Array) -> list[tuple["Query", Indices]]:
        """Return the queries to decide near the rows of a table, each with its rows."""
        return [(self, np.arange(len(rows)))]

    @property
    def other_values(self) -> Array:
        """Return rows of values to try in the varied columns."""
        return np.empty((1, 0))

    @property
    def has_all_values(self) -> bool:
        """Tell whether the varied columns can have no more than the `other_values`."""
        varied = Domain(tuple(self.domain.features[at] for at in self.varied))
        return not self.varied or varied.size == len(self.other_values)

    def pairs(self, rows: Array, others: Array) -> Array:
        """Return the point that each row makes with other values of the varied columns."""
        return np.hstack([rows, others])

    def boxes_around(self, points: Array, near: Near, free: Iterable[int]) -> tuple[Array, Array]:
        """Return the search's box around each point, in which the `free` columns take any value."""
        helpers = range(len(self.space.features), len(self.searched.features))
        padded = np.pad(points, [(0, 0), (0, len(helpers))])
        return self.searched.boxes_around(padded, near.reach(self.searched), [*free, *helpers])

    @cached_property
    def space(self) -> Domain:
        """Return the domain of the query's points."""
        return Domain((*self.domain.features, *(self.domain.features[at] for at in self.varied)))

    @cached_property
    def copy_columns(self) -> list[Indices]:
        """Return, for each copy, where a point holds its features."""
        first = np.arange(len(self.domain.features))
        second = first.copy()
        second[self.varied] = len(first) + np.arange(len(self.varied))
        return [first, second] if self.varied else [first]

    @cached_property
    def searched(self) -> Domain:
        """Return the space with a column for each helper of a sum, in each copy."""
        features = dict(zip(self.domain.names, self.domain.features, strict=True))
        helpers = (each for rules, _ in self._translated for each in helpers_in(rules))
        return Domain((*self.space.features, *(helper_feature(each, features) for each in helpers)))

    def copies(self, points: Array) -> list[pd.DataFrame]:
        """Return each copy of the points as a typed frame."""
        return [to_frame(points[:, columns], self.domain.features) for columns in self.copy_columns]

    def to_points(self, units: Array) -> Array:
        """Decode the search's inputs, and leave out its columns for helpers."""
        return self.searched.to_points(units)[:, : len(self.space.features)]

    def to_units(self, points: Array) -> Array:
        """Encode points as the search's inputs, with every helper at 0."""
        helpers = len(self.searched.features) - len(self.space.features)
        return self.searched.to_units(np.pad(points, [(0, 0), (0, helpers)]))

    def admits(self, points: Array) -> Mask:
        """Tell which points lie in the domain and meet the assumptions."""
        is_open = self.space.holds(points)
        for assumption in self.assumptions:
            for columns in self.copy_columns:
                frame = to_frame(points[is_open][:, columns], self.domain.features)
                is_open[is_open] = classify(assumption, frame) == assumption.target.classes.index(1)
        return is_open

    def covers(self, points: Array) -> Mask:
        """Tell which points the claim speaks of."""
        return self._admitted_where(self.applies, points)

    def breaks(self, points: Array) -> Mask:
        """Tell which points lie in the domain, meet the assumptions and break the claim."""
        return self._admitted_where(self.fails_on, points)

    def require_repeatable(self, points: Array) -> None:
        """Raise ModelError if a model answers these points in another way when asked again."""
        for frame in self.copies(points):
            for model in self.models:
                model.require_repeatable(frame[[feature.name for feature in model.features]])

    def problem(self, formula: Formula, literal: Literal) -> Problem:
        """Return the search for an input on which the literal and the assumptions hold."""
        given = []
        for at in range(len(self.rule_sets), len(self._translated)):
            rules, translator = self._translated[at][0], self.translator(formula, at)
            given += [
                translator.classes(rules)[rules.target.classes.index(1)],
                translator.definitions(),
            ]
        return formula.problem(formula.all_of(literal, *given))

    def translator(
        self, formula: Formula, at: int, outputs: Mapping[str, Score] | None = None
    ) -> Translator:
        """Return the translator for one of `rule_sets`, which the assumptions follow."""
        rules, columns = self._translated[at]
        return Translator(
            formula,
            {**dict(zip(self.domain.names, columns.tolist(), strict=True)), **self._helpers[at]},
            rules.used_concepts,
            outputs,
        )

    def part(self, model: Model, scores: GraphScores = "classes") -> Part:
        """Read a model's graph over the domain, and place it on the first copy's columns."""
        places = {name: at for at, name in enumerate(self.domain.names)}
        positions = [places[feature.name] for feature in model.features]
        features: list[Feature] = [self.domain.features[at] for at in positions]
        return Part(model, scores, model.graph(features, scores), positions)

    def joined(self, *parts: Part) -> Joined:
        return Joined(self.searched, parts)

    def _admitted_where(self, test: Callable[[list[pd.DataFrame]], Mask], points: Array) -> Mask:
        is_open = self.admits(points)
        if is_open.any():
            is_open[is_open] = test(self.copies(points[is_open]))
        return is_open

    @cached_property
    def _translated(self) -> list[tuple[Rules, Indices]]:
        """Return each rule set with its columns. An assumption is there once for each copy."""
        sides = [(rules, self.copy_columns[0]) for rules in self.rule_sets]
        return sides + [
            (rules, columns) for rules in self.assumptions for columns in self.copy_columns
        ]

    @cached_property
    def _helpers(self) -> list[dict[Condition | Clipped, int]]:
        columns = iter(range(len(self.space.features), len(self.searched.features)))
        return [
            {helper: next(columns) for helper in helpers_in(rules)} for rules, _ in self._translated
        ]


def predictions(model: Model, frame: pd.DataFrame) -> Indices:
    """Run a model on its own columns of a frame."""
    return model.predict(frame[[feature.name for feature in model.features]])


def label_at(classes: Sequence[Label], position: int) -> Label | None:
    return classes[position] if position >= 0 else None
