"""Runs both sides of a claim on inputs, so that no counterexample is shown without a replay."""

from dataclasses import replace
from typing import Any

import numpy as np
import numpy.typing as npt

from ..core.arrays import Indices
from ..core.effort import Effort
from ..logic.claims import Claim, with_features
from ..logic.evaluate import classify
from ..logic.features import Boolean
from ..logic.rules import Rules
from ..logic.verdict import Verdict
from ..models.model import Model
from ..models.network import Network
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

    def layers(self, model: Model) -> Network:
        """Return the model's layers, with the claim's order of inputs and its own of classes."""
        claimed = {feature.name: at for at, feature in enumerate(self.claim.features)}
        positions = [claimed[feature.name] for feature in model.features]
        network = Network.of(model.graph([self.claim.features[at] for at in positions]))
        first, *rest = network.layers
        weights = np.zeros((len(claimed), len(first.bias)))
        weights[positions] = first.weights
        *hidden, last = replace(first, weights=weights), *rest
        order = np.argsort(network.classes)
        if len(order) > 2:
            last = replace(last, weights=last.weights[:, order], bias=last.bias[order])
        elif order[0]:
            last = replace(last, weights=-last.weights, bias=-last.bias)
        return Network((*hidden, last))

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
