"""Follows a chain of steps on one value, as a formula for each interval of that value.

So a chain may branch, look up and pass through NaN, as exports and users' functions do, and still
be one function of one number. `chaining` adds a step, and `splicing` makes an element of it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Array, Mask
from ..curves import LINE, Curve
from ..graph import UnreadableModel
from .builder import Builder
from .elements import Element, Scaled, Values

Term = tuple[Curve, float, float]
"""Stands for `curve(slope * root + offset)`. The curve only rises or falls within an interval."""
ONE: Term = (LINE, 0.0, 1.0)
ROOT: Term = (LINE, 1.0, 0.0)
Function = Callable[..., Any]

_DOUBLINGS = np.exp2(np.arange(-1.0, 128))


@dataclass(frozen=True, eq=False)
class Root:
    """Holds the value that a chain starts from, its ends, and the most that rounding makes it."""

    builder: Builder
    element: Element
    dtype: np.dtype[Any]
    ends: tuple[float, float]
    top: float


@dataclass(frozen=True, eq=False)
class Piecewise:
    """Stands for `step(*operands)`, which is a weighted sum of terms from each of `starts` on.

    By interval, `error` bounds the run-time's rounding in epsilons, and is NaN where no formula is
    known. The run-time may pass to the next formula up to `slack` epsilons from a start.
    """

    root: Root
    starts: Array
    weights: dict[Term, Array]
    error: Array
    dtype: np.dtype[Any]
    slack: float = 0.0
    step: Function | None = None
    operands: tuple[Any, ...] = ()

    @classmethod
    def of(
        cls, builder: Builder, element: Element, dtype: Any, least: float = -np.inf
    ) -> "Piecewise":
        """Start a chain at an element, which is a float of this type and at least `least`."""
        present, dtype = builder.present(element)[0], np.dtype(dtype)
        feature = builder.inputs.features[present.column] if isinstance(present, Scaled) else None
        if feature and present.is_monotone and (given := getattr(feature, "range", None)):
            values = present.exact(np.array([*given, *[np.nan] * feature.or_missing]))
            low, high, reach = float(values.min()), float(values.max()), 0.0
        else:
            low, high = builder.ends(present)
            low = max(low, least)
            reach = np.nan_to_num(builder.as_affine(present).rounding, posinf=0) * builder.epsilon
        with np.errstate(over="ignore"):
            first, top = np.array([low - reach, high + reach]).astype(dtype).tolist()
        if not np.isfinite([first, top]).all():
            raise UnreadableModel("it is given a value that is not always finite")
        root = Root(builder, element, dtype, (low, high), top)
        whole = cls(
            root, np.array([first]), {ONE: np.zeros(1), ROOT: np.ones(1)}, np.zeros(1), dtype
        )
        # Rounding grows with a value's size, so each size gets an interval of its own.
        return whole.on(with_starts(whole, np.append(_DOUBLINGS, -_DOUBLINGS)))

    @cached_property
    def spans(self) -> Array:
        """Return the first and the last value of the root in each interval, as two rows."""
        later, dtype = self.starts[1:].astype(self.root.dtype), self.root.dtype.type
        return np.array([self.starts, [*np.nextafter(later, dtype(-np.inf)), self.root.top]])

    @cached_property
    def is_fixed(self) -> Mask:
        """Tell by interval whether the run-time gives just one number."""
        return np.asarray((self.error == 0) & self.is_line & (self.slopes == 0))

    @cached_property
    def is_line(self) -> Mask:
        bent = [weights == 0 for term, weights in self.weights.items() if term[0] != LINE]
        return np.asarray(np.all([~np.isnan(self.error), *bent], axis=0))

    @property
    def slopes(self) -> Array:
        return self.weights.get(ROOT, 0 * self.starts)

    @property
    def is_known(self) -> bool:
        return not np.isnan(self.error).any()

    @cached_property
    def sizes(self) -> Array:
        """Bound the size of its values in each interval."""
        parts = self.parts(self.spans)
        line = abs(parts.pop(ONE) + parts.pop(ROOT, 0)).max(axis=0)
        return np.asarray(line + sum(abs(part).max(axis=0) for part in parts.values()))

    def parts(self, points: Array) -> dict[Term, Array]:
        """Return each term times its weight, at a point for each interval."""
        return {
            term: times(weights, term[0](term[1] * points + term[2]))
            for term, weights in self.weights.items()
        }

    def at(self, points: Array) -> Array:
        """Return each interval's formula at a point of its own."""
        return np.asarray(sum(self.parts(points).values()))

    def on(self, starts: Array) -> "Piecewise":
        """Return the same function, with these intervals."""
        if np.array_equal(starts, self.starts):
            return self
        at = np.searchsorted(self.starts, starts, side="right") - 1
        weights = {term: own[at] for term, own in self.weights.items()}
        return replace(self, starts=starts, weights=weights, error=self.error[at])

    def exact(self, roots: Values, done: dict[int, Values] | None = None) -> Values:
        """Run its steps as the run-time does, on values of the root."""
        done = {} if done is None else done
        if self.step is None:
            return roots.astype(self.root.dtype)
        if id(self) not in done:
            inputs = [
                o.exact(roots, done) if isinstance(o, Piecewise) else o for o in self.operands
            ]
            with np.errstate(all="ignore"):
                done[id(self)] = np.asarray(self.step(*inputs))
        return done[id(self)]


def with_starts(x: Piecewise, more: Array) -> Array:
    return np.union1d(x.starts, more[(x.starts[0] < more) & (more <= x.root.top)])


def times(factors: Any, values: Any) -> Array:
    """Multiply, so that a factor of 0 gives 0 even for an infinite value."""
    with np.errstate(all="ignore"):
        return np.where(factors == 0, 0, factors * values)


def fixed_at(like: Piecewise, values: Values) -> Piecewise:
    return Piecewise(
        like.root, like.starts, {ONE: 1.0 * values.astype(float)}, 0 * like.starts, values.dtype
    )


def scaled_by(x: Piecewise, factors: Array) -> Piecewise:
    weights = {term: times(own, factors) for term, own in x.weights.items()}
    error = np.where(np.isnan(x.error) | np.isinf(factors), np.nan, times(abs(factors), x.error))
    return replace(x, weights=weights, error=np.where(np.isnan(factors), x.error, error))


def shifted_by(x: Piecewise, offset: float) -> Piecewise:
    return replace(x, weights=x.weights | {ONE: x.weights[ONE] + offset})


def summed(left: Piecewise, right: Piecewise, sign: int) -> Piecewise:
    weights = {
        term: np.asarray(left.weights.get(term, 0) + sign * right.weights.get(term, 0))
        for term in left.weights | right.weights
    }
    return replace(left, weights=weights, error=left.error + right.error)


def rounded(x: Piecewise) -> Piecewise:
    return replace(x, error=x.error + np.nan_to_num(x.sizes, posinf=np.inf))


def picked_by(holds: Mask, first: Piecewise, second: Piecewise) -> Piecewise:
    weights = {
        term: np.where(holds, first.weights.get(term, 0.0), second.weights.get(term, 0.0))
        for term in first.weights | second.weights
    }
    return replace(first, weights=weights, error=np.where(holds, first.error, second.error))


def chosen_by(positions: Values, parts: list[Piecewise]) -> Piecewise:
    result = parts[0]
    for at in np.unique(positions).tolist():
        result = picked_by(positions == at, parts[at], result)
    return result


def compacted(x: Piecewise) -> Piecewise:
    """Leave out unused terms, and join neighbours that are the same number."""
    weights = {term: own for term, own in x.weights.items() if term == ONE or own.any()}
    values, is_fixed = weights[ONE], x.is_fixed
    is_same = (values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))
    is_joined = np.append(False, is_same & is_fixed[1:] & is_fixed[:-1])
    return replace(x, weights=weights).on(x.starts[~is_joined])
