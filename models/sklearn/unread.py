"""Stands in for a transformer that cannot be read, but is given just one column."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...logic.features import Number
from ..curves import Unknown
from ..graph import UnreadableModel
from ..symbolic.curving import Exact, of_one_column
from ..symbolic.elements import Choice, Element, Lookup, Scaled, Values
from ..symbolic.trees import stepped
from .transformation import Transformation, output_of

_MOST_LISTED = 256  # whole numbers
_TRIED, _TRIED_ALONE = 1025, 9


def stand_ins(work: Transformation, cause: UnreadableModel) -> list[Element]:
    """Return an exact table of each output if the column has few values, or else unknown curves.

    Raise `cause` unless the step gets one of the user's columns, and gives a row's outputs from it.
    """
    if len(work.inputs) != 1 or not hasattr(work.step, "transform"):
        raise cause
    element, builder = work.inputs[0], work.builder
    if (lookup := builder.as_lookup(element)) and not isinstance(lookup.key, Choice):
        table = _by_row(lambda values: work.varying(0, values), lookup.values, cause)
        return [Lookup(lookup.key, values) for values in table.T]
    feature = builder.inputs.features[element.column] if isinstance(element, Scaled) else None
    if not isinstance(feature, Number) or feature.range is None:
        raise cause

    def run(values: Values) -> Values:
        return work.varying(0, element.exact(values))

    low, high = feature.range
    is_listed = feature.whole and high - low < _MOST_LISTED
    tried = np.arange(low, high + 1) if is_listed else np.linspace(low, high, _TRIED)
    table = _by_row(run, tried.round() if feature.whole else tried, cause)
    in_gaps = run(np.array([np.nan]))[0] if feature.or_missing else np.full(table.shape[1], np.nan)
    if table.dtype.kind not in "biuf" or not np.isfinite(table).all():
        raise cause
    column = Scaled(element.column, lambda values: values.astype(np.float64))
    outputs = (
        _listed(work, column, tried, table)
        if is_listed
        else [_unknown(work, column, output_of(run, at)) for at in range(table.shape[1])]
    )
    return [
        each if np.isnan(fill) else each.filled(fill)
        for each, fill in zip(outputs, map(float, in_gaps), strict=True)
    ]


def _by_row(run: Exact, values: Values, cause: UnreadableModel) -> Values:
    """Return the step's outputs, which must be the same for a row alone as among the others."""
    try:
        table = run(values)
        places = np.unique(np.linspace(0, len(values) - 1, _TRIED_ALONE).astype(int))
        is_same = all(_are_same(run(values[[at]])[0], table[at]) for at in places)
        is_same = is_same and _are_same(run(values[::-1])[::-1], table)
    except UnreadableModel as error:
        raise UnreadableModel(f"{cause.cause}, and {error.cause}") from error
    if not is_same:
        raise UnreadableModel(f"{cause.cause}, and its outputs for a row depend on the other rows")
    return table


def _are_same(first: Values, second: Values) -> bool:
    if first.shape != second.shape or "f" not in (first.dtype.kind, second.dtype.kind):
        return np.array_equal(first.astype(str), second.astype(str))
    return bool(np.allclose(first, second, rtol=1e-12, atol=1e-12, equal_nan=True))


def _keeping_gaps(run: Exact) -> Exact:
    def kept(values: Values) -> Values:
        if (is_gap := np.isnan(values)).all():
            return values
        return np.where(is_gap, np.nan, run(np.where(is_gap, values[~is_gap][0], values)))

    return kept


def _unknown(work: Transformation, column: Scaled, run: Exact) -> Scaled:
    """Return a curve of the user's own column, so that no rounding comes before it."""
    exact = _keeping_gaps(run)
    curve = Unknown(parameters=(work.builder.step_name,), run=exact)
    return of_one_column(work.builder, column, curve, exact)


def _listed(work: Transformation, column: Scaled, values: Array, table: Values) -> list[Any]:
    """Return the outputs as one tree, with a leaf for each whole number."""
    cuts, present = values[:-1] + 0.5, work.builder.present(column)[0]
    levels = stepped(work.builder, present, cuts.tolist(), table, np.float64)

    def output(level: Element, own: Values) -> Element:
        run = _keeping_gaps(lambda values: own[np.searchsorted(cuts, values)])
        rises = np.diff(own.astype(np.float64))
        result = work.function_of(column, run, lambda _: level, rises=False)
        return replace(result, is_monotone=bool((rises >= 0).all() or (rises <= 0).all()))

    return list(map(output, levels, table.T))
