"""The symbols for a model's inputs."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...logic.features import Category, Feature
from ..gaps import Gaps
from ..graph import UnreadableModel
from ..runner import code_of
from .builder import Builder
from .curving import filled
from .elements import Element, Gappy, Lookup, Scaled, is_constant
from .tensor import Tensor


def input_tensor(
    builder: Builder,
    columns: Iterable[int],
    dtype: Any,
    code: Callable[[str, Any], float] = lambda _, category: code_of(category),
    gaps: Gaps | None = None,
) -> Tensor:
    """Return one row of these columns in the given type, with the shape (1, columns).

    In text a missing category is its word in `gaps`, or "". In numbers a category is the `code` of
    its feature and value.
    """
    dtype = np.dtype(dtype)

    def symbol(column: int) -> Element:
        feature = builder.inputs.features[column]
        if isinstance(feature, Category) and dtype.kind == "O":
            gap = (gaps or {}).get(feature.name, "")
            states = [state if isinstance(state, str) else gap for state in builder.states(column)]
            return Lookup(column, np.array(states, object))
        has_gap_code = isinstance(feature, Category) and not np.isnan(code(feature.name, np.nan))
        if dtype.kind != "f" and feature.or_missing and not has_gap_code:
            raise UnreadableModel(f"{feature.name!r} may be missing, which its type cannot hold")
        if isinstance(feature, Category):
            codes = [code(feature.name, state) for state in builder.states(column)]
            return Lookup(column, np.array(codes).astype(dtype))
        return Scaled(column, lambda values: values.astype(dtype))

    elements = list(map(symbol, columns))
    return Tensor.of(builder, elements, (1, len(elements)), dtype)


def imputed(builder: Builder, element: Element, marker: float, fill: float) -> Element:
    """Return the element with `fill` in the place of `marker`, which may be NaN.

    Replacing a number breaks a line at one point, so that is read only where it cannot occur.
    """
    if isinstance(element, Scaled | Gappy) and np.isnan(marker):
        return filled(builder, element, float(fill))
    if (lookup := builder.as_lookup(element)) or is_constant(element):
        values = lookup.levels if lookup else np.asarray(element)
        is_marked = (
            values != values if np.isnan(marker) else values == np.asarray(marker, values.dtype)
        )
        values = np.where(is_marked, np.asarray(fill, values.dtype), values)
        return replace(lookup, levels=values) if lookup else values[()]
    if np.isnan(marker):
        return element
    if isinstance(element, Scaled) and element.is_monotone and marker != element.when_missing:
        ends = getattr(builder.inputs.features[element.column], "range", None)
        if ends and not min(reached := element.exact(np.array(ends))) <= marker <= max(reached):
            return element
    raise UnreadableModel(f"it replaces the number {marker:g}, which an input may be")


def restored_inputs(builder: Builder, restore: Callable[[pd.DataFrame], Any]) -> list[Element]:
    """Return a symbol for each column, as a model gets it in the result of `restore`."""
    features = builder.inputs.features
    states = [
        builder.states(at) if isinstance(f, Category) else [0.0] for at, f in enumerate(features)
    ]
    rows = max(map(len, states))
    columns = {
        f.name: pd.Categorical(np.resize(np.array(known, object), rows))
        if isinstance(f, Category)
        else np.zeros(rows)
        for f, known in zip(features, states, strict=True)
    }
    restored = restore(pd.DataFrame(columns))
    if isinstance(restored, np.ndarray):  # with its type, or pandas would turn None into NaN
        restored = pd.DataFrame(restored, dtype=restored.dtype)

    def symbol(at: int, feature: Feature) -> Element:
        column = restored.iloc[:, at]
        if isinstance(feature, Category):
            return Lookup(at, column.to_numpy()[: len(states[at])])
        dtype = np.float32 if column.dtype == np.float32 else np.float64
        return Scaled(at, lambda values: values.astype(dtype), is_integer=column.dtype.kind in "iu")

    return [symbol(at, feature) for at, feature in enumerate(features)]
