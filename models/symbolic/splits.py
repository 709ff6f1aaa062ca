"""Turns a tree's tests of its own inputs into tests of the user's columns."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from math import inf, nextafter
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ...core.arrays import Array
from ...logic.features import Category, Feature
from ..forest import ColumnTest
from ..graph import UnreadableModel
from .builder import Builder
from .elements import Choice, Element, Scaled, Values, is_constant

_SIGN_BIT = np.uint64(1 << 63)
_POINTS_PER_ROUND = 2048
_REACHES = (np.finfo(np.float64).max, np.finfo(np.float32).max, 2.0**100, 2.0**62, 2.0**30)


class Split(NamedTuple):
    """Says which values of one input of a tree go left.

    The rising `cuts` divide the numbers into intervals, each of which includes its upper end. The
    first goes left if `starts_left`, and the side changes at each cut.
    """

    input: int
    cuts: tuple[float, ...]
    missing_left: bool
    starts_left: bool = True

    @classmethod
    def among(
        cls, input: int, members: Sequence[float], *, missing_left: bool, truncated: bool = False
    ) -> "Split":
        """Return the split that sends just the members left.

        If the input is `truncated`, it is first rounded towards 0.
        """
        split = cls(input, (), missing_left, starts_left=False)
        for member in map(float, members):
            above = member - 1 if truncated and member <= 0 else nextafter(member, -inf)
            up_to = nextafter(member + 1, -inf) if truncated and member >= 0 else member
            split = split.with_interval(above, up_to, left=True)
        return split

    def with_interval(self, above: float, up_to: float, *, left: bool) -> "Split":
        """Return the split that sends this interval to one side, and all else as before."""
        start, end = bisect_left(self.cuts, above), bisect_right(self.cuts, up_to)
        ends = [cut for cut, at in ((above, start), (up_to, end)) if self._is_left(at) != left]
        cuts = (*self.cuts[:start], *ends, *self.cuts[end:])
        return Split(self.input, cuts, self.missing_left, self.starts_left)

    def sides(self, values: Array) -> list[bool]:
        """Tell for each value whether it goes left."""
        is_left = (np.searchsorted(self.cuts, values) % 2 == 0) == self.starts_left
        return list(np.where(values == values, is_left, self.missing_left).tolist())

    def is_left(self, value: float) -> bool:
        return self._is_left(bisect_left(self.cuts, value)) if value == value else self.missing_left

    def _is_left(self, interval: int) -> bool:
        return self.starts_left == (interval % 2 == 0)


class Route(NamedTuple):
    """Stands for a split as tests that are tried in turn, until one holds.

    The first leads left if `starts_left`, and the side changes with each test that fails, and
    with each None.
    """

    tests: tuple[ColumnTest | None, ...]
    starts_left: bool


def routes_of(
    builder: Builder, inputs: Sequence[Element], splits: Mapping[int, Sequence[Split]]
) -> dict[Split, Route]:
    """Return the route of each split, which `splits` lists by the input that it is about."""
    routes, others = dict[Split, Route](), []
    for at, own in splits.items():
        if (found := _on_a_column(builder, inputs[at], own)) is None:
            others.append(at)
        else:
            routes.update(zip(own, found, strict=True))
    parts = [builder.present(inputs[at]) for at in others]
    columns = builder.columns_for([value for value, _ in parts])
    for at, (value, gaps), column in zip(others, parts, columns, strict=True):
        for each in splits[at]:
            if column is None:  # it is a constant, apart from any gaps
                route = Route((), each.sides(np.array(builder.ends(value)[:1]))[0])
            else:
                cuts = _before_cast(each.cuts) if getattr(value, "is_cast", False) else each.cuts
                route = Route(tuple(ColumnTest(column, cut) for cut in cuts), each.starts_left)
            routes[each] = _after_gaps(route, gaps, each.missing_left) if gaps else route
    return routes


def _before_cast(cuts: Sequence[float]) -> list[float]:
    """Return the largest numbers that a cast to float32 keeps at or below these cuts."""
    with np.errstate(all="ignore"):
        nearest = np.array(cuts).astype(np.float32)
        lower = np.where(nearest > np.array(cuts), np.nextafter(nearest, np.float32(-inf)), nearest)
        middles = (
            lower.astype(np.float64) / 2
            + np.nextafter(lower, np.float32(inf)).astype(np.float64) / 2
        )
        moved = np.where(middles.astype(np.float32) > lower, below(middles), middles)
    return list(np.where(np.isfinite(moved), moved, cuts).tolist())


def _after_gaps(route: Route, gaps: frozenset[int], missing_left: bool) -> Route:
    """Put tests before a route that send these columns' gaps to one side."""
    first: list[ColumnTest | None] = []
    for gap in sorted(gaps):
        first += [ColumnTest(gap, -inf, if_missing=True), None]
    first = first if route.starts_left == missing_left else first[:-1]
    return Route((*first, *route.tests), missing_left)


def _on_a_column(builder: Builder, element: Element, splits: Sequence[Split]) -> list[Route] | None:
    """Return the routes of an input that follows from one column, or None for any other."""
    if is_constant(element):
        return [Route((), split.sides(_numbers([element]))[0]) for split in splits]
    if (lookup := builder.as_lookup(element)) and not isinstance(lookup.key, Choice):
        feature, values = builder.inputs.features[lookup.key], _numbers(lookup.values)
        return [_of_states(lookup.key, feature, split.sides(values)) for split in splits]
    if isinstance(element, Scaled) and element.steps is not None:
        return _of_steps(element, element.steps, builder.inputs.features[element.column], splits)
    if isinstance(element, Scaled) and element.is_monotone:
        return _of_number(element, builder.inputs.features[element.column], splits)
    return None


def below(values: npt.ArrayLike) -> Array:
    """Return the float64 just below each value, which turns `<` into `<=`."""
    return np.nextafter(np.asarray(values, np.float64), -np.inf)


def _of_states(column: int, feature: Feature, sides: list[bool]) -> Route:
    """Return the route that sends each state of a category or a Boolean to its side."""
    if len(set(sides)) < 2:
        return Route((), all(sides))
    # The test lists the fewer categories.
    side = 2 * sum(sides) <= len(sides) if isinstance(feature, Category) else sides[0]
    holds = [each == side for each in sides]
    if_missing = feature.or_missing and holds.pop()
    if isinstance(feature, Category):
        categories = frozenset(at for at, is_held in enumerate(holds) if is_held)
        return Route((ColumnTest(column, np.inf, categories, if_missing),), side)
    return Route((ColumnTest(column, np.inf if holds[1] else 0.0, None, if_missing),), sides[0])


def _of_number(element: Scaled, feature: Feature, splits: Sequence[Split]) -> list[Route]:
    """Return the routes of an input that rises or falls with a numeric column."""
    ends, threshold_of = _crossings(element, feature, [c for split in splits for c in split.cuts])
    first, in_gaps = _exact(element, np.array([ends[0], np.nan if feature.or_missing else ends[0]]))

    def route(split: Split) -> Route:
        thresholds: set[float] = set()
        for cut in threshold_of.keys() & split.cuts:
            thresholds ^= {threshold_of[cut]}  # no value lies between two cuts that fall together
        sides = split.is_left(float(first)), split.is_left(float(in_gaps))
        return _route(element.column, feature, sorted(thresholds), *sides)

    return list(map(route, splits))


def _of_steps(
    element: Scaled, steps: Array, feature: Feature, splits: Sequence[Split]
) -> list[Route]:
    """Return the routes of an input that is constant up to each of these values of its column."""
    values = _exact(element, np.append(steps, np.nan if feature.or_missing else steps[0]))

    def route(split: Split) -> Route:
        *sides, gap_left = split.sides(values)
        thresholds = steps[np.flatnonzero(np.diff(sides))].tolist()
        return _route(element.column, feature, thresholds, sides[0], gap_left)

    return list(map(route, splits))


def _route(
    column: int, feature: Feature, thresholds: list[float], starts_left: bool, gap_left: bool
) -> Route:
    """Return the route whose side changes at each of the rising thresholds."""
    if not thresholds and gap_left != starts_left:
        thresholds = [np.inf]
    # A gap leaves at the first test that leads to its side.
    gap_test = int(gap_left != starts_left) if feature.or_missing else None
    tests = (ColumnTest(column, each, None, at == gap_test) for at, each in enumerate(thresholds))
    return Route(tuple(tests), starts_left)


def steps_between(element: Scaled, feature: Feature, cuts: npt.ArrayLike) -> Array:
    """Return the upper ends of the column's intervals in which a monotone input crosses no cut."""
    ends, threshold_of = _crossings(element, feature, cuts)
    return np.union1d(list(threshold_of.values()), ends[1:])


def _crossings(
    element: Scaled, feature: Feature, cuts: npt.ArrayLike
) -> tuple[Array, dict[float, float]]:
    """Return a range of the column, and its last value before a monotone input crosses each cut."""
    exact = partial(_exact, element)
    ends = _searched_range(element, feature, exact)
    first, last = reached = exact(ends).tolist()
    cuts = np.unique(cuts)
    cuts = cuts[(min(reached) <= cuts) & (cuts < max(reached))]
    if first <= last:
        found = last_at_most(exact, cuts, ends)
    else:
        found = last_at_most(lambda values: -exact(values), below(-cuts), ends)
    return ends, dict(zip(cuts.tolist(), found.tolist(), strict=True))


def _exact(element: Scaled, values: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(element.exact(values), np.float64)


def _searched_range(element: Scaled, feature: Feature, exact: Callable[[Array], Array]) -> Array:
    """Return the ends of a wide range around the domain, in which the run-time cannot overflow."""
    domain = getattr(feature, "range", None)
    for reach in () if element.inner else _REACHES:
        if domain and reach < max(map(abs, domain)):
            break
        ends = np.array([-reach, reach], np.float64)
        with suppress(UnreadableModel), np.errstate(all="ignore"):
            line = ends * element.slope + element.offset
            if np.isfinite(line).all() and np.allclose(exact(ends), line, rtol=1e-3):
                return ends
    if domain is None or np.isnan(exact(np.array(domain))).any():
        raise UnreadableModel(f"it overflows on some values of {feature.name!r}")
    return np.array(domain)


def last_at_most(rising: Callable[[Array], Array], limits: Array, ends: Array) -> Array:
    """Return, for each limit, the largest float64 at which a rising function does not pass it.

    It must pass each at the upper end and none at the lower. A call may run a whole transformer,
    so each round divides every interval into many parts, and not only two.
    """
    low, high = (np.full(len(limits), rank) for rank in _ranks(ends))
    parts = np.uint64(max(2, _POINTS_PER_ROUND // max(1, len(limits))))
    rows = np.arange(len(limits))
    while (high - low > 1).any():
        widths = (high - low)[:, None]
        steps = np.maximum(widths // parts, 1) * np.arange(parts, dtype=np.uint64)
        grid = np.column_stack([low[:, None] + np.minimum(steps, widths), high])
        inner = rising(_floats(grid[:, 1:-1].ravel())).reshape(len(limits), -1)
        last = (inner <= limits[:, None]).sum(axis=1)
        low, high = grid[rows, last], grid[rows, last + 1]
    return _floats(low) + 0.0


def _ranks(values: Array) -> npt.NDArray[np.uint64]:
    """Return integers in the order of the floats, which differ by 1 for neighbours."""
    bits = values.view(np.uint64)
    return np.where(bits & _SIGN_BIT, ~bits, bits | _SIGN_BIT)


def _floats(ranks: npt.NDArray[np.uint64]) -> Array:
    return np.where(ranks & _SIGN_BIT, ranks ^ _SIGN_BIT, ~ranks).view(np.float64)


def _numbers(values: Values | list[Element]) -> Array:
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise UnreadableModel("its trees are given text") from None
