"""Runs both sides of a claim on inputs, so that no counterexample is shown without a replay."""

from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from ..core.arrays import Indices
from ..core.effort import Effort
from ..logic.claims import Claim, with_features
from ..logic.evaluate import classify
from ..logic.features import Boolean
from ..logic.rules import Rules
from ..logic.verdict import Verdict
from ..models.layers import Network
from ..models.model import Model
from ..models.points import frame_of, in_parts

Inputs = npt.NDArray[Any]
"""A row for each input, and a column for each of the claim's features."""


class Replayer:
    """`allowed` has the pairs of classes that keep the claim."""

    def __init__(
        self, claim: Claim, first: Rules | Model, second: Rules | Model, effort: Effort
    ) -> None:
        self.claim, self.effort = claim, effort
        self.sides = [
            with_features(s, claim.features) if isinstance(s, Rules) else s for s in (first, second)
        ]
        # The last row and column are for a class that a model had not shown before.
        sizes = [len(side.target.classes) + 1 for side in (claim.first, claim.second)]
        self._allowed = np.ones(sizes, np.bool_)
        for one, other in claim.violations:
            self._allowed[one, [other, -1]] = False
        self._allowed[-1] = False
        self.allowed = self._allowed[:-1, :-1]

    def layers(self, model: Model, points: Inputs) -> Network | None:
        """With its inputs in the claim's order, once they give the model's answers at `points`."""
        rows, names = frame_of(points, self.claim.features), [f.name for f in model.features]
        network = model.layers(rows[names])
        return network and network.reading(rows.columns.get_indexer(pd.Index(names)), rows.shape[1])

    def violation(self, points: Inputs) -> Inputs | None:
        """A point that breaks the claim even when run alone, as a user would run it."""
        for part in in_parts(points):
            self.effort.check()
            for assumption in self.claim.assumptions:
                holds = classify(assumption, frame_of(part, self.claim.features))
                part = part[holds == assumption.target.classes.index(1)]
            for point in part[~self._allowed[tuple(self._answers(part))]]:
                if not self._allowed[tuple(self._answers(point[None]))].all():
                    return np.asarray(point)
        return None

    def refuted(self, point: Inputs) -> Verdict:
        values = {
            feature.name: bool(value) if isinstance(feature, Boolean) else float(value)
            for feature, value in zip(self.claim.features, point, strict=True)
        }
        first, second = self._answers(point[None])
        return self.claim.refuted(values, int(first[0]), int(second[0]))

    def _answers(self, points: Inputs) -> list[Indices]:
        frame = frame_of(points, self.claim.features)
        return [
            classify(side, frame)
            if isinstance(side, Rules)
            else side.predict(frame[[feature.name for feature in side.features]])
            for side in self.sides
        ]
