"""Collects the layers of a graph while a reader runs a model on symbols."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ...core import limits
from ...core.arrays import Array, Indices
from ...logic.features import Boolean, Category, Feature
from ..forest import Forest
from ..graph import (
    FLOAT32_EPSILON,
    FLOAT64_EPSILON,
    FUNCTIONS,
    Function,
    InputUnits,
    Step,
    UnreadableModel,
)
from .elements import Affine, Choice, Element, Lookup, Scaled, Values, is_constant
from .rounding import Ranges, after_function, of_sum
from .sums import TreeSum

_NO_SOURCES, _ONE = np.empty(0, np.intp), np.ones(1)


class Builder:
    """Turns symbols into affine forms over units, and adds a layer for each activation.

    A sum of trees is a layer too. Linear steps add none: they are folded into the forms.
    `step_name` is the model's own name for the step that is being read. `epsilon` is that of the
    coarsest float that the run-time has used so far, and `is_bounded` is false once a value's
    rounding has been lost track of.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        self.inputs = InputUnits(features)
        self.layers: list[Step | TreeSum] = []
        self.starts = [self.inputs.size]  # each layer's first unit, and then the next free one
        self.step_name = ""
        self.epsilon, self.is_bounded = FLOAT64_EPSILON, True
        self._ranges = Ranges(self.inputs)

    def note_type(self, dtype: Any) -> None:
        """Take note that the run-time computes in this type."""
        if dtype == np.float32:
            self.epsilon = FLOAT32_EPSILON

    def states(self, column: int) -> list[Any]:
        """Return the values that a category or a Boolean can take, with NaN for missing."""
        feature = self.inputs.features[column]
        values = list(feature.values or ()) if isinstance(feature, Category) else [0.0, 1.0]
        return [*values, np.nan] if feature.or_missing else values

    def as_lookup(self, element: Element) -> Lookup | None:
        """Return the element as a table of its values, if it has only a few."""
        if isinstance(element, Scaled) and self._is_boolean(element.column):
            return Lookup(element.column, element.exact(np.array(self.states(element.column))))
        return element if isinstance(element, Lookup) else None

    def as_affine(self, element: Element) -> Affine:
        """Return the element as an affine form. Raises UnreadableModel if it is none."""
        if isinstance(element, Affine):
            return element
        if isinstance(element, Lookup):
            return self._of_lookup(element)
        if not isinstance(element, Scaled):
            return Affine(_NO_SOURCES, np.empty(0), float(_numbers([element])[0]))
        units, weights = self.inputs.of(element.column), [element.slope]
        if len(units) > 1:
            weights.append(self._in_gaps(element.column, element.when_missing) - element.offset)
        self.note_type(np.float32 if element.is_float32 else np.float64)
        largest = max(-self._ranges.low[units[0]], self._ranges.high[units[0]])
        rounding = element.roundings * (abs(element.slope) * float(largest) + element.offsets)
        return Affine(units, _numbers(weights), float(_numbers([element.offset])[0]), rounding)

    def stack(self, elements: Iterable[Element]) -> Step:
        """Return a step with one sum for each element."""
        forms = [self.as_affine(element) for element in elements]
        distinct = {id(form.sources): form.sources for form in forms}
        sources = np.unique(np.concatenate([_NO_SOURCES, *distinct.values()]))
        require_few_weights(len(sources) * len(forms))
        places = {key: np.searchsorted(sources, units) for key, units in distinct.items()}
        weights = np.zeros((len(forms), len(sources)))
        for row, form in zip(weights, forms, strict=True):
            row[places[id(form.sources)]] = form.weights
        bias, rounding = np.array([[form.bias, form.rounding] for form in forms]).reshape(-1, 2).T
        return Step(sources, weights.T, bias.copy(), rounding=rounding)

    def unstack(self, step: Step) -> list[Element]:
        """Return each sum of a step as an element, which is a constant if it has no weights."""
        weights, bias = np.ascontiguousarray(_numbers(step.weights).T), _numbers(step.bias)
        rounding = np.broadcast_to(step.rounding, bias.shape).tolist()
        return [
            Affine(step.sources, row, constant, own) if row.any() else constant
            for row, constant, own in zip(weights, bias.tolist(), rounding, strict=True)
        ]

    def mapped(
        self, elements: Iterable[Element], linear: Callable[[Array, Array], Array], weights: Array
    ) -> list[Element]:
        """Return the images of the elements under a linear map that the run-time computes.

        `linear` takes rows of values of the elements and the weights, and gives a row for each.
        """
        step = self.stack(elements)
        varies = np.asarray(step.weights.any(axis=0))
        with np.errstate(all="ignore"):
            images = linear(np.vstack([step.weights, step.bias]), weights)
            own = np.array([step.rounding, self._ranges.sizes(step), varies])
            inherited, sizes, varying = linear(own, abs(weights))
            (terms,) = linear(np.ones((1, len(varies))), 1.0 * (weights != 0))
            rounding = of_sum(inherited, sizes, terms)
        # Terms that cancel leave a constant, which the run-time need not hit.
        self.is_bounded &= not varying[~images[:-1].any(axis=0)].any()
        return self.unstack(Step(step.sources, images[:-1], images[-1], rounding=rounding))

    def weighted_sum(self, *terms: tuple[float, Element]) -> Element:
        """Return the sum of each weight times its element."""
        factors, elements = zip(*terms, strict=True)
        return self.mapped(elements, np.matmul, np.array(factors, np.float64)[:, None])[0]

    def activate(self, elements: Sequence[Element], function: Function) -> list[Element]:
        """Add a layer that applies the function, and return the elements for its units."""
        step = self.stack(elements)
        varies = np.asarray(step.weights.any(axis=0))
        if function == "logsumexp":  # its units depend on each other
            varies[:] = varies.any()
        with np.errstate(over="ignore"):
            results: list[Element] = FUNCTIONS[function](step.bias[None])[0].tolist()
        if varies.any():
            used, first = step.weights.any(axis=1), self.starts[-1]
            weights, bias = step.weights[used][:, varies], step.bias[varies]
            before = np.asarray(step.rounding)[varies]
            layer = Step(step.sources[used], weights, bias, function, self.step_name, before)
            rounding, low, high = after_function(function, before, *self._ranges.of_sums(layer))
            self._append(layer, low, high)
            for place, at in enumerate(np.flatnonzero(varies)):
                results[at] = Affine(np.array([first + place]), _ONE, 0.0, float(rounding[place]))
        return results

    def add_trees(self, forest: Forest, base: Array, dtype: Any) -> list[Element]:
        """Add a layer for a forest that is summed in this type, and return `base` plus each sum."""
        first, half_epsilon = self.starts[-1], float(np.finfo(dtype).eps) / 2
        largest = forest.largest_leaves
        sizes = largest.sum(axis=0)
        self._append(TreeSum(self.inputs, forest, base, half_epsilon), -sizes, sizes)
        rounding = of_sum(0 * sizes, sizes + abs(base), (largest > 0).sum(axis=0) + 1)
        return [
            Affine(np.array([first + at]), _ONE, float(base[at]), float(rounding[at]))
            for at in range(forest.outputs)
        ]

    def layer_of(self, unit: int) -> tuple[Step, int] | None:
        """Return the layer that computes a unit and its place, or None for inputs and trees."""
        at = int(np.searchsorted(self.starts, unit, side="right")) - 1
        if at < 0 or isinstance(layer := self.layers[at], TreeSum):
            return None
        return layer, unit - self.starts[at]

    def single_unit(self, element: Element) -> tuple[Step, Element, float, float] | None:
        """For `slope * function(inner) + offset`, return its layer, inner, slope and offset."""
        if not isinstance(element, Affine) or len(used := np.flatnonzero(element.weights)) != 1:
            return None
        if not (found := self.layer_of(int(element.sources[used[0]]))):
            return None
        layer, at = found
        rounding = float(np.asarray(layer.rounding)[at])
        inner = Affine(layer.sources, layer.weights[:, at], float(layer.bias[at]), rounding)
        return layer, inner, float(element.weights[used[0]]), element.bias

    def _append(self, layer: Step | TreeSum, low: Array, high: Array) -> None:
        self.layers.append(layer)
        self.starts.append(self.starts[-1] + len(low))
        self._ranges.add(low, high)

    def _is_boolean(self, column: int) -> bool:
        return isinstance(self.inputs.features[column], Boolean)

    def _of_lookup(self, lookup: Lookup) -> Affine:
        if isinstance(lookup.key, Choice):
            raise UnreadableModel("it computes with the outcome of a comparison")
        if self.inputs.features[lookup.key].or_missing:
            self._in_gaps(lookup.key, lookup.values[-1])
        units: Indices = self.inputs.of(lookup.key)
        values = _numbers(lookup.values)
        if self._is_boolean(lookup.key):  # false has no unit of its own
            return Affine(units, values[1:] - values[0], float(values[0]))
        return Affine(units, values, 0.0)

    def _in_gaps(self, column: int, value: Any) -> Any:
        if value != value:
            name = self.inputs.features[column].name
            raise UnreadableModel(f"it is given NaN where {name!r} is missing")
        return value


def require_few_weights(count: int) -> None:
    """Raise UnreadableModel if one step would pass the limit of weights."""
    if count > limits.STEP_WEIGHTS:
        raise UnreadableModel(f"it passes the limit of {limits.STEP_WEIGHTS:,} weights")


def _numbers(values: Values | Sequence[Any]) -> Array:
    values = np.asarray(values)
    if values.dtype.kind not in "biuf" and not all(
        is_constant(value) and not isinstance(value, str) for value in values.flat
    ):
        raise UnreadableModel("it computes with text")
    if not np.isfinite(numbers := values.astype(np.float64)).all():
        raise UnreadableModel("some of its numbers are not finite")
    return numbers
