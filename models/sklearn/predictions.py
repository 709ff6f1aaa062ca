"""The symbols for what the last step of an estimator gives."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..graph import UnreadableModel
from ..symbolic import nonlinear
from ..symbolic.elements import Element, Lookup, compared, largest
from ..symbolic.tensor import Tensor, arithmetic


class Prediction(NamedTuple):
    """Holds the symbols of an estimator's label, and of its responses by the name of the method."""

    label: Element
    responses: dict[str, list[Element]]

    def response(self, method: str) -> list[Element]:
        """Return the response that an outer estimator asks for, or raise UnreadableModel."""
        if method not in self.responses:
            raise UnreadableModel(f"the {method} of an estimator in it cannot be read")
        return self.responses[method]


Read = Callable[[Any, list[Element], Any], Prediction]
"""Reads an inner estimator, from the symbols of its inputs and any rows as they reach it."""


def labelled(step: Any, position: Lookup) -> Lookup:
    """Return the symbol for the class at a position."""
    return Lookup(position.key, np.asarray(step.classes_)[position.values.astype(np.intp)])


def from_logits(step: Any, logits: Tensor) -> Prediction:
    """Return the prediction of one logit for the second class, or of one for each class."""
    if logits.shape[1] > 1:
        probabilities, position = nonlinear.softmax(logits, 1), largest(logits.flat)
    else:
        probabilities = nonlinear.softmax(logits.holding([0.0, *logits.flat], (1, 2)), 1)
        position = compared(logits.flat[0], 0.0, or_equal=False)
    responses = {"decision_function": logits.flat, "predict_proba": probabilities.flat}
    return Prediction(labelled(step, position), responses)


def shares_of_sigmoids(logits: Tensor) -> Tensor:
    """Divide each sigmoid by the sum of all, as a softmax, which bounds can follow."""
    losses = nonlinear.activation(arithmetic(operator.mul, logits, np.array(-1.0)), "softplus")
    return nonlinear.softmax(arithmetic(operator.mul, losses, np.array(-1.0)), 1)


def from_values(values: Tensor) -> Prediction:
    """Return the prediction of a regressor."""
    return Prediction(values.flat[0], {"predict": values.flat})
