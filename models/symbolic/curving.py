"""Applies curves to symbols, and fills their gaps. A function of one column stays known as such."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..curves import RELU, Curve, Unknown
from ..tabulating import table_of
from .builder import Builder
from .elements import Affine, Choice, Element, Gappy, Lookup, Scaled, Values, is_constant
from .rounding import of_scaled

Exact = Callable[[Values], Values]
"""Computes a step with the run-time's own rounding."""


@dataclass(frozen=True, eq=False)
class GapTest(Affine):
    """Stands for 1 where any of the columns `gaps` is missing, and for 0 elsewhere."""

    gaps: frozenset[int] = frozenset()


def curved(
    builder: Builder, elements: Sequence[Element], curve: Curve, exact: Exact | None = None
) -> list[Element]:
    """Apply a curve to each element. NaN stays NaN.

    Without `exact`, the run-time is taken to round the curve's true value to its own type.
    """

    def run(values: Values) -> Values:
        return exact(values) if exact else curve(values).astype(np.result_type(values, np.float32))

    results = list(elements)
    for at, element in enumerate(elements):
        if (lookup := builder.as_lookup(element)) and not isinstance(lookup.key, Choice):
            results[at] = lookup.then(run)
        elif isinstance(element, Scaled):
            results[at] = of_one_column(builder, element, curve, run)
    others = [at for at, result in enumerate(results) if result is elements[at]]
    for at, unit in zip(
        others, builder.activate([elements[at] for at in others], curve), strict=True
    ):
        results[at] = unit
    return results


def of_one_column(
    builder: Builder,
    element: Scaled,
    curve: Curve,
    exact: Exact,
    lower: Callable[[Element], Element] | None = None,
) -> Scaled:
    """Return the symbol for a curve of one column. `lower` may build its units in another way."""
    present, name = builder.present(element)[0], builder.step_name

    @cache
    def inner() -> tuple[Affine, float]:
        later, builder.step_name = builder.step_name, name
        unit = lower(present) if lower else builder.activate([present], curve)[0]
        builder.step_name = later
        form, in_gaps = builder.as_affine(unit), present.when_missing
        if not present.inner and not lower:
            own = of_scaled(curve, *builder.ends(present), present.roundings, present.offsets)
            form = replace(form, rounding=min(form.rounding, own))
        return form, float(curve([in_gaps])[0]) if in_gaps == in_gaps else 0.0

    def run(values: Values) -> Values:
        with np.errstate(all="ignore"):
            return exact(element.exact(values))

    in_gaps = element.when_missing
    return Scaled(
        element.column,
        run,
        when_missing=float(curve([in_gaps])[0]) if in_gaps == in_gaps else np.nan,
        roundings=2,
        was_float32=element.is_float32,
        inner=inner,
        is_monotone=element.is_monotone and _is_monotone(builder, element, curve),
    )


def filled(builder: Builder, element: Element, value: float) -> Element:
    """Return the element with `value` in the place of NaN."""
    if isinstance(element, Scaled):
        return element.filled(value)
    if isinstance(element, Gappy):
        excess = builder.weighted_sum((value, 1), (-1, element.value))
        (change,) = builder.multiply([(gap_test(builder, element.columns), excess)])
        return builder.weighted_sum((1, element.value), (1, change))
    if isinstance(element, Lookup) or is_constant(element):
        values = np.asarray(getattr(element, "levels", element))
        values = np.where(values != values, np.asarray(value, values.dtype), values)
        return replace(element, levels=values) if isinstance(element, Lookup) else values[()]
    return element


def gap_test(builder: Builder, columns: frozenset[int]) -> GapTest:
    """Return the symbol that is 1 just where any of the columns is missing."""
    test = builder.weighted_sum(*((1, builder.gap(column)) for column in sorted(columns)))
    if len(columns) > 1:
        (none,) = builder.activate([builder.weighted_sum((1, 1), (-1, test))], RELU)
        test = builder.weighted_sum((1, 1), (-1, none))
    return GapTest(test.sources, test.weights, test.bias, gaps=columns)


def _is_monotone(builder: Builder, element: Scaled, curve: Curve) -> bool:
    """Tell whether the curve only rises or only falls on the values of a monotone element."""
    ends = getattr(builder.inputs.features[element.column], "range", None)
    if ends is None or isinstance(curve, Unknown):
        return False
    low, high = np.sort(element.exact(np.array(ends, np.float64))).tolist()
    table = table_of(curve, low, high)
    return table is not None and bool((table.slopes >= 0).all() or (table.slopes <= 0).all())
