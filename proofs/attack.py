"""Looks for an input that makes a formula true, by projected gradients from many starts.

Each start picks one way for the formula to hold: a box, and some inequalities. It then follows the
gradient of those that it does not meet yet (Madry and others 2018). What it finds is only a
candidate, for the real model to decide.
"""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Array, Indices, Mask
from ..core.effort import Effort
from ..models.curves import PRODUCT, RELU
from ..models.graph import Step
from .joining import Joined
from .search.arrays import AT_LEAST, NONE, TEST, Node, Problem
from .search.boxes import restrict

_MOST_STARTS, _LEAST_STARTS, _STEPS = 64, 2, 40
_OF_A_GLANCE = 8, 3  # starts and steps
_FIRST_STEP, _LAST_STEP, _MOMENTUM = 0.5, 0.01, 0.6  # the steps are shares of a range
_SPARSE_COST = 20  # of a product, over that in a dense layer
_NUDGE = 1e-6


class Attack:
    """Holds a problem without trees, and the layers that it was made from."""

    def __init__(self, joined: Joined, problem: Problem, rng: np.random.Generator) -> None:
        self._joined, self._problem, self._rng, domain = joined, problem, rng, joined.domain
        self._columns, self._starts = domain.unit_columns, domain.inputs.starts[:-1]
        self._is_number = np.isin(np.arange(domain.inputs.size), self._starts[~domain.is_category])
        self._is_whole = self._is_number & ~domain.is_real[self._columns]
        costs = (1 if isinstance(s.weights, np.ndarray) else _SPARSE_COST for s in joined.layers)
        sizes = sum(s.weights.size * cost for s, cost in zip(joined.layers, costs, strict=True))
        self._cost_of_a_step = 2 * (sizes + 200 * joined.size)

    def run(
        self,
        boxes: Sequence[tuple[Array, Array]],
        products: float,
        effort: Effort,
        slacks: Array | None = None,
    ) -> tuple[Indices, Array]:
        """Spend about this many products on some boxes. Return each find's box and input units.

        With `slacks` it takes only a glance, for an input that misses no inequality by more.
        """
        most, steps = (_MOST_STARTS, _STEPS) if slacks is None else _OF_A_GLANCE
        count = min(most, int(products / (steps * self._cost_of_a_step)))
        owners = self._rng.permutation(max(count, len(boxes)))[
            : count * (count >= _LEAST_STARTS)
        ] % len(boxes)
        cases = [(at, case) for at in owners.tolist() if (case := self._case(*boxes[at]))]
        if not cases:
            return owners[:0], np.empty((0, len(self._columns)))
        low, high, signs = map(np.array, zip(*(case for _, case in cases), strict=True))
        slacks = np.zeros(signs.shape[1]) if slacks is None else slacks
        points, is_found = self._climb(low, high, signs, slacks, steps, effort)
        return np.array([at for at, _ in cases])[is_found], points[is_found]

    def _case(self, low: Array, high: Array) -> tuple[Array, Array, Array] | None:
        """Draw a part of the box and a sign for some inequalities, which make the formula true."""
        gates, columns = self._problem.gates, self._problem.columns
        node = Node.of_box(low, high, inequalities=len(gates.constants))
        pending, seen = [gates.root], set[int]()
        while pending:
            if (literal := pending.pop()) in seen:
                continue
            if literal ^ 1 in seen:
                return None
            seen.add(literal)
            gate, holds, own = literal >> 1, not literal & 1, gates.arguments[literal >> 1]
            if gates.kinds[gate] == AT_LEAST:
                children = gates.children[gates.child_starts[gate] : gates.child_starts[gate + 1]]
                needed = own if holds else len(children) - own + 1
                pending += (self._rng.permutation(children)[:needed] ^ (not holds)).tolist()
            elif gates.kinds[gate] == TEST:
                test = columns.test_columns[own], columns.thresholds[own], columns.marks[own]
                restrict(columns, node, *test, holds)
            else:
                node.inequality_signs[own] = 1 if holds else -1
        is_empty = not np.logical_or.reduceat(
            self._possible(node.low, node.high), self._starts
        ).all()
        return None if is_empty else (node.low, node.high, node.inequality_signs)

    def _climb(
        self, low: Array, high: Array, signs: Array, slacks: Array, steps: int, effort: Effort
    ) -> tuple[Array, Mask]:
        """Return the last input of each start, and whether it meets its inequalities."""
        rng, is_possible, gates = self._rng, self._possible(low, high), self._problem.gates
        low, high = (np.where(is_possible, ends, 0) for ends in (low, high))
        used = np.flatnonzero(signs.any(axis=0))
        forms, signs = np.zeros((len(used), self._joined.size)), signs[:, used]
        for form, at in zip(forms, used.tolist(), strict=True):
            terms = slice(*gates.term_starts[at : at + 2])
            form[gates.term_units[terms]] = gates.term_weights[terms]
        is_chosen = self._best(rng.random(low.shape) * (1 + 3 * self._is_number), is_possible)
        values, trend = low + rng.random(low.shape) * (high - low), np.zeros(low.shape)
        points, is_found, scales = low.copy(), np.zeros(len(low), np.bool_), None
        for step in np.geomspace(_FIRST_STEP, _LAST_STEP, steps):
            points[~is_found] = self._input(values, is_chosen)[~is_found]
            units, sums = self._run(points)
            margins = signs * ((forms @ units).T + gates.constants[used]) + slacks[used]
            is_unmet = (margins <= 0) & (signs != 0)
            if (is_found := ~is_unmet.any(axis=1)).any() or effort.must_stop():
                break
            scales = 1 / (margins.std(axis=0) + 1e-30) if scales is None else scales
            gradient = self._gradient(forms.T @ (signs * is_unmet * scales).T, units, sums)
            trend = _MOMENTUM * trend + gradient / (
                abs(gradient).sum(axis=1, keepdims=True) + 1e-300
            )
            values = np.clip(values + step * (high - low) * np.sign(trend), low, high)
            switches = (
                rng.random((len(low), len(self._starts))) < step
            ) & self._joined.domain.is_category
            if switches.any():
                is_chosen = np.where(
                    switches[:, self._columns], self._best(trend, is_possible), is_chosen
                )
        return points, is_found

    def _possible(self, low: Array, high: Array) -> Mask:
        return np.where(self._is_number, low <= high, high > 0)

    def _best(self, keys: Array, is_possible: Mask) -> Mask:
        """Mark, in each column, the first possible unit with the largest key."""
        keys, units = np.where(is_possible, keys, -np.inf), np.arange(keys.shape[1])
        is_largest = keys == np.maximum.reduceat(keys, self._starts, axis=1)[:, self._columns]
        first = np.minimum.reduceat(np.where(is_largest, units, len(units)), self._starts, axis=1)
        return np.asarray(units == first[:, self._columns])

    def _input(self, values: Array, is_chosen: Mask) -> Array:
        points = is_chosen * np.where(
            self._is_whole, values.round(), np.where(self._is_number, values, 1)
        )
        if (pair := self._problem.columns.ordered)[0] != NONE:
            points[:, pair] = np.sort(points[:, pair], axis=1)
        return np.asarray(points)

    def _layers(self) -> list[tuple[Step, slice]]:
        starts = self._problem.hidden.layers.tolist()
        return list(zip(self._joined.layers, map(slice, starts, starts[1:]), strict=True))

    def _run(self, points: Array) -> tuple[Array, Array]:
        """Return the values and the sums, by unit and then by start."""
        units, sums = np.empty((2, self._joined.size, len(points)))
        units[: points.shape[1]] = points.T
        with np.errstate(all="ignore"):
            for layer, own in self._layers():
                if layer.function == PRODUCT:
                    units[own] = units[layer.factors].prod(axis=0)
                else:
                    sums[own] = layer.weights.T @ units[layer.sources] + layer.bias[:, None]
                    units[own] = layer.function(sums[own])
        return units, sums

    def _gradient(self, on_units: Array, units: Array, sums: Array) -> Array:
        """Return, for each start, the gradient over the inputs of a form over the units."""
        with np.errstate(all="ignore"):
            for layer, own in reversed(self._layers()):
                if layer.function == PRODUCT:
                    np.add.at(on_units, layer.factors, on_units[own] * units[layer.factors[::-1]])
                    continue
                slopes = sums[own] > 0
                if layer.function != RELU:
                    nudge = _NUDGE * np.maximum(abs(sums[own]), 1)
                    slopes = np.nan_to_num((layer.function(sums[own] + nudge) - units[own]) / nudge)
                on_units[layer.sources] += layer.weights @ (on_units[own] * slopes)
        return np.nan_to_num(on_units[: len(self._columns)].T)
