"""Collects the layers of a graph while a reader runs a model on symbols."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from ...core import limits
from ...core.arrays import Array
from ...core.effort import heed_time
from ...logic.features import Boolean, Category, Feature
from ..curves import LINE, PRODUCT, RELU, Curve
from ..forest import LEAF, ColumnTest, Forest
from ..graph import FLOAT32_EPSILON, FLOAT64_EPSILON, InputUnits, Step, UnreadableModel
from ..matrices import Entries, Matrix, any_along, compact, dense, entries_of, of_entries
from .elements import Affine, Choice, Element, Gappy, Lookup, Scaled, Values, is_constant
from .rounding import Ranges, after_curve, of_sum, of_table
from .sums import TreeSum

_NO_SOURCES, _ONE = np.empty(0, np.intp), np.ones(1)
_NO_GAPS = frozenset[int]()
_MOST_RIVALS = 12


class Builder:
    """Turns symbols into affine forms over units, and adds a layer for each curve or product.

    A sum of trees is a layer too. Linear steps add none: they are folded into the forms.
    `step_name` is the model's own name for the step that is being read. `epsilon` is that of the
    coarsest float that the run-time has used so far, and `is_bounded` is false once a value's
    rounding has been lost track of. `tested` are the units that trees test, as the columns after
    the features.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        self.inputs = InputUnits(features)
        self.layers: list[Step | TreeSum] = []
        self.starts = [self.inputs.size]  # each layer's first unit, and then the next free one
        self.step_name = ""
        self.epsilon, self.is_bounded = FLOAT64_EPSILON, True
        self.tested: list[int] = []
        self._chosen: dict[Choice, list[Element]] = {}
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
        if isinstance(element, Gappy):
            self._in_gaps(min(element.columns), np.nan)
        if not isinstance(element, Scaled):
            return Affine(_NO_SOURCES, _ONE[:0], _number(element))
        self.note_type(np.float32 if element.is_float32 else np.float64)
        if element.inner:
            return self._of_curved(element, *element.inner())
        units, weights = self.inputs.of(element.column), [element.slope]
        if len(units) > 1:
            weights.append(self._in_gaps(element.column, element.when_missing) - element.offset)
        largest = max(-self._ranges.low[units[0]], self._ranges.high[units[0]])
        rounding = element.roundings * (abs(element.slope) * float(largest) + element.offsets)
        return Affine(units, _numbers(weights), _number(element.offset), rounding)

    def present(self, element: Element) -> tuple[Element, frozenset[int]]:
        """Return an element that is never NaN, and the columns in whose gaps this one is NaN."""
        if isinstance(element, Gappy):
            return element.value, element.columns
        may_be_nan = isinstance(element, Scaled) and math.isnan(element.when_missing)
        if not (may_be_nan and self.inputs.features[element.column].or_missing):
            return element, _NO_GAPS
        usual = self._ranges.high[self.inputs.starts[[element.column]]]
        return element.filled(float(element.exact(usual)[0])), frozenset([element.column])

    def gap(self, column: int) -> Affine:
        """Return the form that is 1 where a column is missing, and else 0."""
        return Affine(self.inputs.of(column)[-1:], _ONE, 0.0)

    def ends(self, element: Element) -> tuple[float, float]:
        """Return bounds on an element's values in the domain, gaps aside."""
        (low,), (high,) = self._ranges.of_sums(self.stack([self.present(element)[0]]))
        return float(low), float(high)

    def stack(self, elements: Iterable[Element]) -> Step:
        """Return a step with one sum for each element."""
        heed_time()
        forms = [self.as_affine(element) for element in elements]
        distinct = {id(form.sources): form.sources for form in forms}
        bias, rounding = np.array([(form.bias, form.rounding) for form in forms]).reshape(-1, 2).T
        if len(distinct) == 1:
            sources, weights = forms[0].sources, np.array([form.weights for form in forms]).T
            return Step(sources, weights, bias.copy(), rounding=rounding)
        units = np.concatenate([_NO_SOURCES, *(form.sources for form in forms)])
        require_few_weights(len(units))
        is_used = np.bincount(units) > 0
        entries = Entries(
            (np.cumsum(is_used) - 1)[units],
            np.repeat(np.arange(len(forms)), [len(form.sources) for form in forms]),
            np.concatenate([[], *(form.weights for form in forms)]),
        )
        weights = of_entries(entries, (int(is_used.sum()), len(forms)))
        return Step(np.flatnonzero(is_used), weights, bias.copy(), rounding=rounding)

    def unstack(self, step: Step) -> list[Element]:
        """Return each sum of a step as an element, which is a constant if it has no weights."""
        heed_time()
        bias = _numbers(step.bias).tolist()
        rounding = np.broadcast_to(step.rounding, len(bias)).tolist()
        if isinstance(step.weights, np.ndarray):
            weights = np.ascontiguousarray(_numbers(step.weights).T)
            return [
                Affine(step.sources, row, constant, own) if varies else constant
                for row, varies, constant, own in zip(
                    weights, np.count_nonzero(weights, axis=1), bias, rounding, strict=True
                )
            ]
        rows, columns, values = entries_of(step.weights)
        sources, values = step.sources[rows], _numbers(values)
        spans = pairwise(np.searchsorted(columns, np.arange(len(bias) + 1)).tolist())
        return [
            Affine(sources[start:end], values[start:end], constant, own)
            if start < end
            else constant
            for (start, end), constant, own in zip(spans, bias, rounding, strict=True)
        ]

    def mapped(self, elements: Iterable[Element], factors: Matrix) -> list[Element]:
        """Return the sums that the run-time computes, one for each column of the factors."""
        step, factors = self.stack(elements), compact(factors)
        with np.errstate(all="ignore"):
            weights = compact(compact(step.weights) @ factors)
            own = np.array([step.rounding, self._ranges.sizes(step), any_along(step.weights, 0)])
            inherited, sizes, varying = own @ abs(factors)
            rounding = of_sum(inherited, sizes, (factors != 0).sum(axis=0))
            images = Step(step.sources, weights, step.bias @ factors, rounding=rounding)
        # Terms that cancel leave a constant, which the run-time need not hit.
        self.is_bounded &= not varying[~any_along(weights, 0)].any()
        return self.unstack(images)

    def weighted_sum(self, *terms: tuple[float, Element]) -> Element:
        """Return the sum of each weight times its element."""
        return self.weighted_sums([terms])[0]

    def weighted_sums(self, sums: Sequence[Sequence[tuple[float, Element]]]) -> list[Element]:
        """Do as `weighted_sum` for many sums at once."""
        parts = [[self.present(element) for _, element in terms] for terms in sums]
        factors = np.array([factor for terms in sums for factor, _ in terms], np.float64)
        owners = np.repeat(np.arange(len(sums)), list(map(len, sums)))
        entries = Entries(np.arange(len(factors)), owners, factors)
        elements = (element for own in parts for element, _ in own)
        results = self.mapped(elements, of_entries(entries, (len(factors), len(sums))))
        return [
            self._with_gaps(result, *(gaps for _, gaps in own))
            for result, own in zip(results, parts, strict=True)
        ]

    def activate(self, elements: Sequence[Element], curve: Curve) -> list[Element]:
        """Add a layer that applies the curve, and return the elements for its units."""
        if not len(elements):
            return []
        present, gaps = zip(*map(self.present, elements), strict=True)
        step = self.stack(present)
        varies = any_along(step.weights, 0)
        results: list[Element] = [0.0] * len(elements)
        for at in np.flatnonzero(~varies):
            results[at] = float(curve(step.bias[at : at + 1])[0])
        if varies.any():
            used, first = any_along(step.weights, 1), self.starts[-1]
            weights = step.weights if used.all() else step.weights[used]
            weights, bias = weights if varies.all() else weights[:, varies], step.bias[varies]
            before = np.asarray(step.rounding)[varies]
            layer = Step(step.sources[used], weights, bias, curve, self.step_name, before)
            ends = np.array(self._ranges.of_sums(layer))
            if (after := after_curve(curve, before, ends[0], ends[1], self.epsilon)) is None:
                raise UnreadableModel(_undefined(curve, ends[0].min(), ends[1].max()))
            rounding, low, high = after
            self._append(replace(layer, ends=ends), low, high)
            places, units = np.flatnonzero(varies).tolist(), np.arange(first, self.starts[-1])
            for place, unit, own in zip(places, units[:, None], rounding.tolist(), strict=True):
                results[place] = Affine(unit, _ONE, 0.0, own)
        return list(map(self._with_gaps, results, gaps)) if any(gaps) else results

    def multiply(self, pairs: Sequence[tuple[Element, Element]]) -> list[Element]:
        """Add layers for the products of these pairs, and return the elements for them."""
        given = {id(each): each for pair in pairs for each in pair}
        parts = {key: self.present(each) for key, each in given.items()}
        lines = self.activate([value for value, _ in parts.values()], LINE)
        factors = [[lines[at] for at in map(list(given).index, map(id, pair))] for pair in pairs]
        results: list[Element] = [None] * len(pairs)
        squares, others = list[int](), list[int]()
        for at, (one, other) in enumerate(factors):
            if is_constant(one) or is_constant(other):
                results[at] = self.weighted_sum((one, other) if is_constant(one) else (other, one))
            else:
                (squares if one is other else others).append(at)
        made = self.activate([factors[at][0] for at in squares], Curve("power", (2.0,)))
        made += self._products([factors[at] for at in others])
        for at, element in zip([*squares, *others], made, strict=True):
            results[at] = element
        gaps = ([parts[id(each)][1] for each in pair] for pair in pairs)
        return [self._with_gaps(result, *both) for result, both in zip(results, gaps, strict=True)]

    def columns_for(self, elements: Sequence[Element]) -> list[int | None]:
        """Return, for each element, a new column that trees can test, or None for a constant."""
        columns: list[int | None] = []
        for unit in self.activate(elements, LINE):
            columns.append(
                None if is_constant(unit) else len(self.inputs.features) + len(self.tested)
            )
            self.tested += [] if is_constant(unit) else unit.sources.tolist()
        return columns

    def add_trees(self, forest: Forest, base: Array, dtype: Any) -> list[Element]:
        """Add a layer for a forest that is summed in this type, and return `base` plus each sum."""
        first, half_epsilon = self.starts[-1], float(np.finfo(dtype).eps) / 2
        largest = forest.largest_leaves
        sizes = largest.sum(axis=0)
        self._append(
            TreeSum(self.inputs, forest, base, half_epsilon, (*self.tested,)), *forest.ends
        )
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
        """For `slope * curve(inner) + offset`, return its layer, inner, slope and offset."""
        if not isinstance(element, Affine) or len(used := np.flatnonzero(element.weights)) != 1:
            return None
        if not (found := self.layer_of(int(element.sources[used[0]]))):
            return None
        layer, at = found
        if layer.function == PRODUCT:
            return None
        rounding = float(np.asarray(layer.rounding)[at])
        inner = Affine(layer.sources, layer.weights_of(at), float(layer.bias[at]), rounding)
        return layer, inner, float(element.weights[used[0]]), element.bias

    def _products(self, pairs: Sequence[Sequence[Affine]]) -> list[Element]:
        """Add a layer that multiplies pairs of different units of a LINE."""
        if not pairs:
            return []
        units = np.array([[each.sources[0] for each in pair] for pair in pairs]).T
        sources, first = np.unique(units), self.starts[-1]
        owners = np.tile(np.arange(len(pairs)), 2)
        marks = Entries(np.searchsorted(sources, units.ravel()), owners, np.ones(len(owners)))
        weights = of_entries(marks, (len(sources), len(pairs)))
        ends = np.array([self._ranges.low[units], self._ranges.high[units]])
        corners = (ends[:, None, 0] * ends[None, :, 1]).reshape(4, -1)
        layer = Step(sources, weights, np.zeros(len(pairs)), PRODUCT, self.step_name)
        self._append(layer, corners.min(axis=0), corners.max(axis=0))
        own = np.array([[each.rounding for each in pair] for pair in pairs]).T
        with np.errstate(all="ignore"):
            sizes = abs(ends).max(axis=0) + own * self.epsilon
            rounding = (own * sizes[::-1]).sum(axis=0) + sizes.prod(axis=0)
        return [
            Affine(np.array([at]), _ONE, 0.0, r) for at, r in enumerate(rounding.tolist(), first)
        ]

    def _with_gaps(self, element: Element, *gaps: frozenset[int]) -> Element:
        columns = frozenset().union(*gaps)
        return Gappy(self.as_affine(element), columns) if columns else element

    def _of_curved(self, element: Scaled, inner: Affine, in_gaps: float) -> Affine:
        terms = [(element.slope, inner), (element.offset, 1.0)]
        if self.inputs.features[element.column].or_missing:
            fill = self._in_gaps(element.column, element.when_missing)
            terms.append(
                (fill - element.slope * in_gaps - element.offset, self.gap(element.column))
            )
        form = self.as_affine(self.weighted_sum(*terms))
        size = abs(element.slope) * max(map(abs, self.ends(inner))) + element.offsets
        return replace(form, rounding=form.rounding + element.roundings * size)

    def _wins(self, scores: Sequence[Element]) -> list[Element]:
        """Return, for each score but the first, the form that is 1 just where it is chosen."""
        if (of_leaves := self._wins_in_one_tree(self.stack(scores))) is not None:
            return of_leaves
        beats: dict[tuple[int, int], Element] = {}
        for first, later in combinations(range(len(scores)), 2):
            margin = self.as_affine(self.weighted_sum((-1, scores[first]), (1, scores[later])))
            if (column := self.columns_for([margin])[0]) is None:
                beats[later, first] = float(margin.bias > 0)
            else:
                tree = Forest.of_one_test(ColumnTest(column, 0.0), np.array([0.0, 1.0]))
                (beats[later, first],) = self.add_trees(tree, np.zeros(1), np.float64)
            beats[first, later] = self.weighted_sum((1, 1), (-1, beats[later, first]))
        counts = [
            self.weighted_sum(
                (2 - len(scores), 1), *((1, b) for (a, _), b in beats.items() if a == at)
            )
            for at in range(1, len(scores))
        ]
        return counts if len(scores) == 2 else self.activate(counts, RELU)

    def _wins_in_one_tree(self, scores: Step) -> list[Element] | None:
        """Do as `_wins` by leaf, if the scores are one tree's and rounding cannot swap them."""
        layers = set((np.searchsorted(self.starts, scores.sources, side="right") - 1).tolist())
        if len(layers) != 1 or (at := layers.pop()) < 0:
            return None
        if not isinstance(layer := self.layers[at], TreeSum) or len(layer.forest.roots) > 1:
            return None
        is_leaf = (layer.forest.test_of == LEAF)[:, None]
        weights = dense(scores.weights)
        values = layer.forest.values[:, scores.sources - self.starts[at]] @ weights + scores.bias
        behind = values.max(axis=1, keepdims=True) - values
        is_close = is_leaf & (behind <= 2 * np.max(scores.rounding) * self.epsilon)
        if np.isin([*weights.flat, *scores.bias], (-1, 0, 1)).all():  # which keeps a tie
            is_close &= (behind > 0) | (
                behind.argmin(axis=1)[:, None] == np.arange(behind.shape[1])
            )
        if (is_close.sum(axis=1) > 1).any():
            return None
        wins = is_leaf * np.eye(len(scores.bias))[values.argmax(axis=1), 1:]
        return self.add_trees(
            replace(layer.forest, values=wins), np.zeros(wins.shape[1]), np.float64
        )

    def _append(self, layer: Step | TreeSum, low: Array, high: Array) -> None:
        self.layers.append(layer)
        self.starts.append(self.starts[-1] + len(low))
        self._ranges.add(low, high)

    def _is_boolean(self, column: int) -> bool:
        return isinstance(self.inputs.features[column], Boolean)

    def _of_lookup(self, lookup: Lookup) -> Affine:
        if isinstance(lookup.key, Choice):
            if len(lookup.key.scores) > _MOST_RIVALS:
                raise UnreadableModel(f"it computes with the largest of over {_MOST_RIVALS} scores")
            if lookup.key not in self._chosen:
                self._chosen[lookup.key] = self._wins(lookup.key.scores)
            first, *others = _numbers(lookup.values).tolist()
            gains = zip(np.subtract(others, first), self._chosen[lookup.key], strict=True)
            return self.as_affine(self.weighted_sum((first, 1), *gains))
        if self.inputs.features[lookup.key].or_missing:
            self._in_gaps(lookup.key, lookup.values[-1])
        values = _numbers(lookup.levels)
        if lookup.exceptions is not None:
            units = self.inputs.starts[lookup.key] + lookup.exceptions
            return Affine(units, values[1:] - values[0], float(values[0]), of_table(values))
        units = self.inputs.of(lookup.key)
        if self._is_boolean(lookup.key):  # false has no unit of its own
            return Affine(units, values[1:] - values[0], float(values[0]), of_table(values))
        return Affine(units, values, 0.0, of_table(values))

    def _in_gaps(self, column: int, value: Any) -> Any:
        if value != value:
            name = self.inputs.features[column].name
            raise UnreadableModel(f"it is given NaN where {name!r} is missing")
        return value


def _undefined(curve: Curve, low: float, high: float) -> str:
    name = f"the power {curve.parameters[0]:g}" if curve.name == "power" else curve.name
    name = "the reciprocal" if curve == Curve("power", (-1.0,)) else name
    return f"it takes {name} of a value from {low:.3g} to {high:.3g}, which is not always finite"


def require_few_weights(count: int) -> None:
    """Raise UnreadableModel if one step would pass the limit of weights."""
    if count > limits.STEP_WEIGHTS:
        raise UnreadableModel(f"it passes the limit of {limits.STEP_WEIGHTS:,} weights")


def _number(value: Any) -> float:
    is_plain = isinstance(value, float | np.floating) and math.isfinite(value)
    return float(value if is_plain else _numbers([value])[0])


def _numbers(values: Values | Sequence[Any]) -> Array:
    values = np.asarray(values)
    if values.dtype.kind not in "biuf" and not all(
        is_constant(value) and not isinstance(value, str) for value in values.flat
    ):
        raise UnreadableModel("it computes with text")
    if not np.isfinite(numbers := values.astype(np.float64)).all():
        raise UnreadableModel("some of its numbers are not finite")
    return numbers
